package database

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"modernc.org/sqlite"
)

type sqliteDB struct {
	writer      *sqlitePool
	readers     *sqlitePool
	checkpoints *checkpointer
}

func openSQLite(path string) (DB, error) {
	if err := createFile(path); err != nil {
		return nil, err
	}
	// As SQLite's own builds do where there is one: fsync would also wait for the file's timestamps.
	_, _ = sqlite.Fdatasync(true)
	db := &sqliteDB{
		// FULL syncs the log at every commit. The checkpointer takes checkpoints off the commit's path.
		writer: newSQLitePool(path, 1,
			"journal_mode(WAL)", "synchronous(FULL)", "wal_autocheckpoint(0)", "cache_size(-8192)",
			"journal_size_limit(134217728)", "temp_store(MEMORY)"),
		readers: newSQLitePool(path, max(4, runtime.GOMAXPROCS(0)), queryOnly),
	}
	conn, err := db.writer.take(context.Background())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.writer.give(conn)
	db.checkpoints = startCheckpointer(path, db.writer)
	return db, nil
}

func (db *sqliteDB) Read(ctx context.Context) (Tx, error) {
	return db.begin(ctx, db.readers, "BEGIN")
}

func (db *sqliteDB) Write(ctx context.Context) (Tx, error) {
	return db.begin(ctx, db.writer, "BEGIN IMMEDIATE")
}

func (db *sqliteDB) begin(ctx context.Context, pool *sqlitePool, begin string) (Tx, error) {
	conn, err := pool.take(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	tx := &sqliteTx{db: db, pool: pool, conn: conn}
	tx.Exec(begin)
	return tx, nil
}

// Listen has nothing to hear: one process does all the delivering.
func (db *sqliteDB) Listen(ctx context.Context, _ func()) error {
	<-ctx.Done()
	return ctx.Err()
}

func (db *sqliteDB) Shared() bool { return false }

func (db *sqliteDB) Close() error {
	return errors.Join(db.checkpoints.stop(), db.readers.close(), db.writer.close())
}

// sqliteTx runs each statement as it is queued.
type sqliteTx struct {
	db   *sqliteDB
	pool *sqlitePool
	conn *sqliteConn // nil once the transaction has ended
	err  error
}

func (tx *sqliteTx) Exec(sql string, args ...any) { tx.Query(nil, sql, args...) }

func (tx *sqliteTx) Query(each Scanner, sql string, args ...any) { tx.QueryAll(each, sql, Args{args}) }

func (tx *sqliteTx) ExecAll(sql string, args Args) { tx.QueryAll(nil, sql, args) }

func (tx *sqliteTx) QueryAll(each Scanner, sql string, args Args) {
	if tx.err == nil && len(args) > 0 {
		tx.err = tx.conn.run(each, sql, args)
	}
}

func (tx *sqliteTx) Script(sql string) { tx.Exec(sql) }

func (tx *sqliteTx) Clock(micros *int64) { *micros = time.Now().UnixMicro() }

func (tx *sqliteTx) Notify() {}

func (tx *sqliteTx) Flush() error { return tx.err }

func (tx *sqliteTx) Commit() error {
	if tx.Exec("COMMIT"); tx.err != nil {
		return tx.err
	}
	if tx.pool == tx.db.writer {
		tx.db.checkpoints.wrote(tx.conn.pagesWritten())
	}
	tx.pool.give(tx.conn)
	tx.conn = nil
	return nil
}

func (tx *sqliteTx) Close() {
	if tx.conn != nil {
		// This fails only where SQLite has already rolled back by itself, as on a full disk.
		_ = tx.conn.run(nil, "ROLLBACK", Args{nil})
		tx.pool.give(tx.conn)
		tx.conn = nil
	}
}
