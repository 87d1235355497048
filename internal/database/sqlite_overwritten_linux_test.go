package database

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAFileThatIsOverwrittenInUseIsRefusedUntilItIsRestored(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chasqui.db")
	db, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	r := &logRig{sqliteDB: db.(*sqliteDB), t: t, path: path}
	r.check(commit(t.Context(), db, "CREATE TABLE notes (body BLOB)"))
	r.check(Backup(t.Context(), path, path+".backup"))
	backup, err := os.ReadFile(path + ".backup")
	r.check(err)

	// Another's checkpoint, a VACUUM and a touch change the file too, and do no harm.
	other, err := Open(t.Context(), path)
	r.check(err)
	r.check(Rewrite(t.Context(), path))
	other.(*sqliteDB).checkpoints.askForPurge()
	r.check(other.Close())
	r.check(os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	r.check(r.write())

	for _, content := range [][]byte{nil, backup} {
		r.check(os.WriteFile(path, content, 0o600))
		if err := r.write(); !errors.Is(err, errOverwritten) {
			t.Fatalf("with %d bytes, a write gives %v", len(content), err)
		}
		if _, err := db.Read(t.Context()); !errors.Is(err, errOverwritten) {
			t.Fatalf("with %d bytes, a read gives %v", len(content), err)
		}
	}
	// A restart may follow the copy before any write has looked.
	r.check(os.Remove(path + overwrittenSuffix))
	if err := db.Close(); !errors.Is(err, errOverwritten) {
		t.Errorf("closing gives %v", err)
	}
	if _, err := Reserve(path); err == nil || !strings.Contains(err.Error(), path+overwrittenSuffix) {
		t.Fatalf("the next server gets %v", err)
	}
	err = Backup(t.Context(), path, path+".later")
	if err == nil || !strings.Contains(err.Error(), path+overwrittenSuffix) {
		t.Fatalf("a backup gives %v", err)
	}
	r.check(os.Remove(path + overwrittenSuffix))
	release, err := Reserve(path)
	r.check(err)
	r.check(release())
}
