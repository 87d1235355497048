package database

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// limitFiles keeps every file of this process below a size, until the test ends.
func limitFiles(t *testing.T, bytes uint64) {
	var before unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &before); err != nil {
		t.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: before.Max}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Setrlimit(unix.RLIMIT_FSIZE, &before) })
}

const (
	fileLimit = 2 << 20
	// overwrite makes the log grow, and not the database.
	overwrite = "REPLACE INTO notes (rowid, body) VALUES (1, randomblob(100000))"
)

func TestCheckpointerEmptiesALogThatHasHitALimit(t *testing.T) {
	r := newLogRig(t)
	r.room.Store(1 << 40) // it has no warning
	r.checkpoints.fitToRoom()
	r.checkpoints.dueAt = longestLap
	r.snapshot(r)
	limitFiles(t, fileLimit)
	var err error
	for err == nil {
		err = commit(t.Context(), r, overwrite)
	}
	if !isOutOfRoom(err) {
		t.Fatal(err)
	}
	r.check(commit(t.Context(), r, overwrite))
	if size := fileSize(r.path + "-wal"); size > fileLimit/10 {
		t.Errorf("the log still has %d bytes", size)
	}
}

func TestCheckpointerFitsTheLogToALimitThatItKnows(t *testing.T) {
	limitFiles(t, fileLimit)
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), "chasqui.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = commit(t.Context(), db, "CREATE TABLE notes (body BLOB)")
	for written := 0; err == nil && written < 3*fileLimit; written += 100000 {
		err = commit(t.Context(), db, overwrite)
	}
	if err != nil {
		t.Error(err)
	}
}
