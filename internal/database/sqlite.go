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
		readers: newSQLitePool(path, max(4, runtime.GOMAXPROCS(0))+2, queryOnly),
	}
	conn, err := db.writer.take(context.Background())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.writer.give(conn)
	db.checkpoints = startCheckpointer(path, db.writer)
	return db, nil
}

// OpenMemory returns an empty SQLite database that lasts until it is closed. It has one connection,
// so its transactions take turns.
func OpenMemory() DB {
	pool := newSQLitePool(":memory:", 1, "journal_mode(MEMORY)")
	return &sqliteDB{writer: pool, readers: pool}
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

func (db *sqliteDB) Dialect() Dialect { return Dialect{} }

func (db *sqliteDB) Connections() int { return cap(db.readers.idle) }

func (db *sqliteDB) Close() error {
	if db.checkpoints == nil {
		return db.writer.close()
	}
	return errors.Join(db.checkpoints.stop(), db.readers.close(), db.writer.close())
}

// sqliteTx holds statements back as PostgreSQL's transaction does, although it has no round trips to spare.
type sqliteTx struct {
	db     *sqliteDB
	pool   *sqlitePool
	conn   *sqliteConn // nil once the transaction has ended
	queued []func() error
	err    error
}

func (tx *sqliteTx) queue(each Scanner, sql string, args Args) {
	if len(args) > 0 {
		tx.queued = append(tx.queued, func() error { return tx.conn.run(each, sql, args) })
	}
}

func (tx *sqliteTx) Query(each Scanner, sql string, args ...any) error {
	return tx.QueryEach(each, sql, Args{args})
}

func (tx *sqliteTx) QueryEach(each Scanner, sql string, args Args) error {
	tx.queue(each, sql, args)
	return tx.Flush()
}

func (tx *sqliteTx) Exec(sql string, args ...any) { tx.queue(nil, sql, Args{args}) }

func (tx *sqliteTx) ExecEach(sql string, args Args) { tx.queue(nil, sql, args) }

func (tx *sqliteTx) Queue(each Scanner, statement Bulk, args Args) {
	tx.queue(each, statement.SQLite, args)
}

func (tx *sqliteTx) QueueClock(micros *int64) {
	tx.queued = append(tx.queued, func() error {
		*micros = time.Now().UnixMicro()
		return nil
	})
}

func (tx *sqliteTx) Script(sql string) { tx.Exec(sql) }

func (tx *sqliteTx) Notify() {}

func (tx *sqliteTx) Flush() error {
	for i := 0; tx.err == nil && i < len(tx.queued); i++ {
		tx.err = tx.queued[i]()
	}
	tx.queued = nil
	return tx.err
}

func (tx *sqliteTx) Commit() error {
	if tx.Exec("COMMIT"); tx.Flush() != nil {
		return tx.err
	}
	if tx.pool == tx.db.writer && tx.db.checkpoints != nil {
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
