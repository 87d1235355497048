package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/durable"
)

// createFile makes an empty database if there is none. SQLite would make it readable by all,
// and its own errors do not name the cause.
func createFile(path string) error {
	// A mistyped URL or a connection string would otherwise become the name of a new file, with its password.
	if strings.Contains(path, "://") || strings.Contains(path, "password=") {
		return errors.New("the database must be a SQLite file or a URL that starts with postgres://")
	}
	// A file that exists is not opened. If this process has the database open, closing any other descriptor of it would
	// drop SQLite's locks.
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	return file.Close()
}

// Backup writes a consistent copy of a SQLite database, which may be in use, to a new file.
func Backup(ctx context.Context, path, to string) (err error) {
	resolved, err := canonicalPath(path)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	// A copy of the mixture would pass for the latest good backup, and a daily job would remove the real ones.
	if err := refuseOverwritten(resolved); err != nil {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists already; name a new file", to)
	}
	// The copy is written under a temporary name, so that a backup that was cut short is never taken for a whole one.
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
	return durable.Rename(partial.Name(), to)
}

// Rewrite builds a SQLite database anew, so that its free space holds nothing that was deleted without being zeroed.
// If it is cut short, the database is as it was. Its old bytes go with the next purge.
func Rewrite(ctx context.Context, path string) (err error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	pool := newSQLitePool(path, 1, "synchronous(FULL)")
	defer func() { err = errors.Join(err, pool.close()) }()
	conn, err := pool.take(ctx)
	if err != nil {
		return err
	}
	defer pool.give(conn)
	// The temporary copy goes beside the database, since under a read-only root nothing else may be writable.
	// The setting holds for the whole process, so it is put back.
	directory := strings.ReplaceAll(filepath.Dir(resolved), "'", "''")
	if _, err := conn.Conn.(driver.ExecerContext).ExecContext(ctx, setTempDirectory+"'"+directory+"'",
		nil); err != nil {
		return err
	}
	return errors.Join(conn.run(nil, "VACUUM", Args{nil}), conn.run(nil, setTempDirectory+"''", Args{nil}))
}

const setTempDirectory = "PRAGMA temp_store_directory = "
