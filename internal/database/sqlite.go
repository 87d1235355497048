package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"modernc.org/sqlite"
)

type sqliteDB struct {
	path        string // of the file itself; "" in memory
	writer      *sqlitePool
	readers     *sqlitePool
	reads       *readGate
	checkpoints *checkpointer // nil in memory
	files       openFiles
	canary      canary
}

func openSQLite(path string, room func(path string) int64) (DB, error) {
	if err := createFile(path); err != nil {
		return nil, err
	}
	resolved, err := canonicalPath(path)
	if err != nil {
		return nil, err
	}
	// Sync with fdatasync where the system has it, as SQLite's own builds do. An fsync would also wait for the file's
	// timestamps to be written.
	_, _ = sqlite.Fdatasync(true)
	borrowed := spareFile(resolved).lendToOpen()
	db := &sqliteDB{
		path: resolved,
		// FULL syncs the log at every commit, so a power cut loses no accepted event. Automatic checkpoints are off,
		// because they would run inside a commit and delay it; the checkpointer makes them instead.
		writer: newSQLitePool(path, 1,
			"journal_mode(WAL)", "synchronous(FULL)", "wal_autocheckpoint(0)", "cache_size(-8192)",
			"temp_store(MEMORY)"),
		readers: newSQLitePool(path, max(4, runtime.GOMAXPROCS(0))+2, queryOnly),
		reads:   newReadGate(),
		canary:  canary{path: resolved},
	}
	conn, err := db.writer.take(context.Background())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	db.canary.place(conn)
	db.writer.give(conn)
	db.checkpoints = newCheckpointer(resolved, db.writer, db.reads, func() int64 { return room(resolved) })
	if borrowed {
		db.checkpoints.askForPurge()
	}
	db.checkpoints.start()
	return db, nil
}

// OpenMemory returns an empty SQLite database that lasts until it is closed. It has one connection,
// so its transactions take turns.
func OpenMemory() DB {
	pool := newSQLitePool(":memory:", 1, "journal_mode(MEMORY)")
	return &sqliteDB{writer: pool, readers: pool, reads: newReadGate()}
}

func (db *sqliteDB) Read(ctx context.Context) (Tx, error) {
	if err := db.canary.check(); err != nil {
		return nil, err
	}
	read, conn, err := beginRead(ctx, db.readers, db.reads)
	if err != nil {
		return nil, unavailable(err)
	}
	tx := &sqliteTx{db: db, read: read, conn: conn}
	tx.Exec("BEGIN")
	return tx, nil
}

func (db *sqliteDB) Write(ctx context.Context) (Tx, error) {
	if db.checkpoints != nil {
		if err := db.checkpoints.admitWrite(ctx); err != nil {
			return nil, unavailable(err)
		}
	}
	conn, err := db.writer.take(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	if err := cmp.Or(db.files.requireInPlace(), db.canary.check()); err != nil {
		db.writer.give(conn)
		return nil, err
	}
	tx := &sqliteTx{db: db, conn: conn}
	tx.Exec("BEGIN IMMEDIATE")
	if !db.disk().hasAmpleRoom() {
		tx.queue(Into(&tx.pagesBefore), "PRAGMA page_count", Args{nil})
	}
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

func (db *sqliteDB) Writers() int { return 1 }

func (db *sqliteDB) Close() error {
	if db.checkpoints == nil {
		return db.writer.close()
	}
	return errors.Join(db.checkpoints.stop(), db.readers.close(), db.writer.close(), db.canary.check(),
		db.canary.close())
}

// sqliteTx is a transaction on SQLite. It holds statements back until the next query, flush or commit. That gains
// nothing here, but code that forgets to wait for its rows then fails on SQLite as it would on PostgreSQL.
type sqliteTx struct {
	db     *sqliteDB
	read   *sqliteRead // nil for a writer
	conn   *sqliteConn // nil once the transaction has ended
	queued []func() error
	purge  bool
	err    error

	pagesBefore   int64 // of the database when a write began; 0 if its growth is not watched
	usesSpareRoom bool
	borrowed      bool // The spare file has lent its room, which a purge gives back.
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

func (tx *sqliteTx) Bulk(each Scanner, statement Bulk, args Args) {
	tx.queue(each, statement.SQLite, args)
}

func (tx *sqliteTx) QueueClock(micros *int64) {
	tx.queued = append(tx.queued, func() error {
		*micros = time.Now().UnixMicro()
		return nil
	})
}

// QueueLockTimeout does nothing, since only the beginning of a transaction can wait.
func (tx *sqliteTx) QueueLockTimeout(time.Duration) {}

func (tx *sqliteTx) CheckWritable() error {
	return cmp.Or(tx.Flush(), tx.db.files.requireInPlace(), RequireRoom(tx))
}

func (tx *sqliteTx) Script(sql string) { tx.Exec(sql) }

func (tx *sqliteTx) Notify() {}

func (tx *sqliteTx) Purge() {
	if !tx.purge {
		// Room is borrowed now and not at the commit, because a large removal outgrows the page cache and is written to
		// the log before it commits.
		tx.borrow()
	}
	tx.purge = true
}

func (tx *sqliteTx) Flush() error {
	switch {
	case tx.err != nil || len(tx.queued) == 0:
	case tx.read != nil:
		tx.err = tx.read.run(tx.runQueued)
	default:
		tx.err = tx.runQueued()
	}
	tx.queued = nil
	return tx.err
}

func (tx *sqliteTx) runQueued() error {
	for _, statement := range tx.queued {
		if err := statement(); err != nil {
			return err
		}
	}
	return nil
}

func (tx *sqliteTx) Commit() error {
	tx.err = tx.checkGrowth()
	if tx.Exec("COMMIT"); tx.Flush() == nil {
		tx.end(true)
	}
	return tx.err
}

func (tx *sqliteTx) Close() {
	if tx.conn != nil {
		tx.end(false)
	}
}

func (tx *sqliteTx) end(committed bool) {
	conn, checkpoints := tx.conn, tx.db.checkpoints
	if tx.conn = nil; tx.read != nil {
		tx.read.end(committed)
		return
	}
	defer tx.db.writer.give(conn)
	if !committed {
		conn.rollBack()
	}
	switch pages := conn.pagesWritten(); {
	case checkpoints == nil:
	case committed:
		checkpoints.wrote(pages)
		tx.db.files.note(tx.db.path)
	case isOutOfRoom(tx.err):
		checkpoints.diskIsFull()
	}
	if checkpoints != nil && (committed && tx.purge || tx.borrowed) {
		checkpoints.askForPurge()
	}
}
