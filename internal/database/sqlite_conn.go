package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"slices"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const queryOnly = "query_only(1)"

// sqlitePool holds the driver's own connections. It serves waiters in order, which database/sql
// does not, and spares each statement that package's locking and conversions.
type sqlitePool struct {
	dsn       string
	queryOnly bool
	idle      chan *sqliteConn // nil stands for a connection that has not been opened yet
}

func newSQLitePool(path string, size int, pragmas ...string) *sqlitePool {
	// On macOS a plain fsync leaves the data in the drive's cache. Other systems ignore fullfsync.
	common := []string{"busy_timeout(10000)", "fullfsync(1)", "checkpoint_fullfsync(1)"}
	common = append(common, "secure_delete(1)") // It zeroes what is deleted or overwritten, and the VFS does the rest.
	query := url.Values{"_pragma": append(common, pragmas...), "vfs": {wipingVFS}}
	if path != ":memory:" {
		// A connection that opens after the file has been moved must not create an empty one, since SQLite would then
		// delete the log beside it.
		query.Set("mode", "rw")
	}
	p := &sqlitePool{dsn: "file:" + url.PathEscape(path) + "?" + query.Encode(), idle: make(chan *sqliteConn, size)}
	p.queryOnly = slices.Contains(pragmas, queryOnly)
	for range size {
		p.idle <- nil
	}
	return p
}

func (p *sqlitePool) take(ctx context.Context) (*sqliteConn, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case conn, open := <-p.idle:
		if !open {
			return nil, errors.New("the database is closed")
		}
		if conn != nil {
			return conn, nil
		}
	}
	opened, err := p.open()
	if err != nil {
		p.give(nil)
		return nil, err
	}
	return &sqliteConn{Conn: opened, queryOnly: p.queryOnly, prepared: map[string]*sqliteStatement{}}, nil
}

func (p *sqlitePool) open() (driver.Conn, error) {
	if err := registerVFS(); err != nil {
		return nil, err
	}
	return new(sqlite.Driver).Open(p.dsn)
}

func (p *sqlitePool) give(conn *sqliteConn) { p.idle <- conn }

// close waits for every connection to come back.
func (p *sqlitePool) close() (err error) {
	for range cap(p.idle) {
		if conn := <-p.idle; conn != nil {
			for _, statement := range conn.prepared {
				err = errors.Join(err, statement.Close())
			}
			err = errors.Join(err, conn.Close())
		}
	}
	close(p.idle)
	return err
}

type sqliteConn struct {
	driver.Conn
	queryOnly bool
	prepared  map[string]*sqliteStatement
}

type sqliteStatement struct {
	driver.Stmt
	bound []driver.NamedValue
}

func (c *sqliteConn) prepare(sql string) (*sqliteStatement, error) {
	if statement := c.prepared[sql]; statement != nil {
		return statement, nil
	}
	prepared, err := c.Prepare(sql)
	if err != nil {
		return nil, err
	}
	statement := &sqliteStatement{prepared, make([]driver.NamedValue, arity(sql))}
	for i := range statement.bound {
		statement.bound[i].Ordinal = i + 1
	}
	c.prepared[sql] = statement
	return statement, nil
}

func (c *sqliteConn) run(each Scanner, sql string, args Args) error {
	statement, err := c.prepare(sql)
	for i := 0; err == nil && i < len(args); i++ {
		if err := statement.bind(args[i]); err != nil {
			return inStatement(err, sql)
		}
		err = statement.run(each)
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_READONLY:
		if !c.queryOnly { // A reader that writes is a bug.
			return unavailable(err)
		}
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY,
		sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_PROTOCOL:
		return unavailable(err)
	}
	return inStatement(err, sql)
}

func (s *sqliteStatement) bind(args []any) error {
	err := checkArity(len(args), len(s.bound))
	for i := 0; err == nil && i < len(args); i++ {
		s.bound[i].Value, err = driverValue(args[i])
	}
	return err
}

// run executes the statement with its bound arguments. It gives the driver a context that never ends: the driver would
// start a goroutine to watch any other, and would watch it only until the first row. sqliteRead cancels reads instead.
func (s *sqliteStatement) run(each Scanner) error {
	defer func() {
		for i := range s.bound {
			s.bound[i].Value = nil
		}
	}()
	if each == nil {
		_, err := s.Stmt.(driver.StmtExecContext).ExecContext(context.Background(), s.bound)
		return err
	}
	rows, err := s.Stmt.(driver.StmtQueryContext).QueryContext(context.Background(), s.bound)
	if err != nil {
		return err
	}
	defer rows.Close()
	row := make(sqliteRow, len(rows.Columns()))
	for err == nil {
		if err = rows.Next(row); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = each.take(&row)
		}
	}
	return err
}

// isOutOfRoom reports whether a file could not grow. A quota or a limit on a file's size shows as a failed write.
func isOutOfRoom(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code() == sqlite3.SQLITE_FULL || failure.Code() == sqlite3.SQLITE_IOERR_WRITE ||
		failure.Code() == sqlite3.SQLITE_IOERR_SHMSIZE)
}

// rollBack ends the transaction. It ignores the error, which comes only where SQLite has already rolled back by itself,
// as on a full disk.
func (c *sqliteConn) rollBack() { _ = c.run(nil, "ROLLBACK", Args{nil}) }

// handle is the connection as SQLite's C interface takes it, for the functions that the driver does not export.
func (c *sqliteConn) handle() uintptr {
	return uintptr(reflect.ValueOf(c.Conn).Elem().FieldByName("db").Uint())
}

// interrupt makes the statement that another goroutine is running fail.
func (c *sqliteConn) interrupt() {
	tls := libc.NewTLS()
	defer tls.Close()
	sqlite3.Xsqlite3_interrupt(tls, c.handle())
}

// pagesWritten counts the pages that went to the log since the last call.
func (c *sqliteConn) pagesWritten() int {
	pages, _, _ := c.Conn.(sqlite.DBStatus).Status(sqlite.DBStatusCacheWrite, true)
	return pages
}

type sqliteRow []driver.Value

func (r *sqliteRow) Scan(dest ...any) error {
	if len(dest) != len(*r) {
		return fmt.Errorf("a row of %d columns is scanned into %d values", len(*r), len(dest))
	}
	for i, value := range *r {
		switch target := reflect.ValueOf(dest[i]).Elem(); v := value.(type) {
		case int64:
			target.SetInt(v)
		case string:
			target.SetString(v)
		case []byte:
			target.SetBytes(v)
		default:
			return fmt.Errorf("column %d holds a %T", i+1, value)
		}
	}
	return nil
}

func (r *sqliteRow) Values() ([]any, error) {
	values := slices.Grow([]any(nil), len(*r))
	for _, value := range *r {
		values = append(values, value)
	}
	return values, nil
}
