package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// createFile makes an empty database if there is none. SQLite would make it readable by all,
// and its own errors do not name the cause.
func createFile(path string) error {
	// Either would otherwise become the name of a file, password and all.
	if strings.Contains(path, "://") || strings.Contains(path, "password=") {
		return errors.New("the database must be a SQLite file or a URL that starts with postgres://")
	}
	if _, err := os.Stat(path); err == nil { // closing a descriptor of an open database would drop its locks
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return file.Close()
}

// Reserve keeps every other server off a SQLite file until release is called or the process ends.
func Reserve(path string) (release func() error, err error) {
	if err := createFile(path); err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	lock := flock.New(resolved + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the database: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another chasqui server is using %s: stop it first, or use PostgreSQL to run several", path)
	}
	return lock.Unlock, nil
}

// Backup writes a consistent copy of a SQLite database, which may be in use, to a new file.
func Backup(ctx context.Context, path, to string) (err error) {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists already; name a new file", to)
	}
	// The copy gets its name only when it is whole.
	partial, err := os.CreateTemp(filepath.Dir(to), filepath.Base(to)+".partial-*")
	if err != nil {
		return fmt.Errorf("create the backup: %w", err)
	}
	defer os.Remove(partial.Name())
	defer partial.Close()

	pool := newSQLitePool(path, 1)
	defer func() { err = errors.Join(err, pool.close()) }()
	conn, err := pool.take(ctx)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	defer pool.give(conn)
	if err := conn.run(nil, "VACUUM INTO $1", Args{{partial.Name()}}); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	if err := errors.Join(partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	return os.Rename(partial.Name(), to)
}

// Compact rewrites a SQLite database that no server is using, which leaves nothing in its files that has been
// deleted or overwritten. Then it runs a statement to note that. If it is cut short, the database is as it was.
func Compact(path, then string) (err error) {
	pool := newSQLitePool(path, 1, "synchronous(FULL)")
	defer func() { err = errors.Join(err, pool.close()) }()
	conn, err := pool.take(context.Background())
	if err != nil {
		return err
	}
	defer pool.give(conn)
	if err := conn.run(nil, "VACUUM", Args{{}}); err != nil {
		return err
	}
	var busy, pages, copied int
	if err := conn.run(Into(&busy, &pages, &copied), "PRAGMA wal_checkpoint(TRUNCATE)", Args{{}}); err != nil || busy != 0 {
		return cmp.Or(err, errors.New("another program is reading the database"))
	}
	return conn.run(nil, then, Args{{}})
}
