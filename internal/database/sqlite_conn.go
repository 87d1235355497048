package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sqlitePool holds the driver's own connections. It serves waiters in order, which database/sql
// does not, and spares each statement that package's locking and conversions.
type sqlitePool struct {
	dsn  string
	idle chan *sqliteConn // nil stands for a connection that has not been opened yet
}

func newSQLitePool(path string, size int, pragmas ...string) *sqlitePool {
	query := url.Values{"_pragma": append([]string{"busy_timeout(10000)"}, pragmas...)}
	p := &sqlitePool{dsn: "file:" + url.PathEscape(path) + "?" + query.Encode(), idle: make(chan *sqliteConn, size)}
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
	opened, err := new(sqlite.Driver).Open(p.dsn)
	if err != nil {
		p.give(nil)
		return nil, err
	}
	return &sqliteConn{Conn: opened, prepared: map[string]*sqliteStatement{}}, nil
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
	prepared map[string]*sqliteStatement
}

type sqliteStatement struct {
	driver.Stmt
	order []int // which argument each ? takes; the driver binds ? faster than $1
	bound []driver.NamedValue
}

var placeholder = regexp.MustCompile(`\$\d+`)

func (c *sqliteConn) prepare(sql string) (*sqliteStatement, error) {
	if statement := c.prepared[sql]; statement != nil {
		return statement, nil
	}
	statement := &sqliteStatement{}
	positional := placeholder.ReplaceAllStringFunc(sql, func(name string) string {
		number, _ := strconv.Atoi(name[1:])
		statement.order = append(statement.order, number-1)
		statement.bound = append(statement.bound, driver.NamedValue{Ordinal: len(statement.order)})
		return "?"
	})
	// The writer already has the whole database to itself.
	positional = strings.TrimSuffix(positional, " FOR UPDATE")
	var err error
	if statement.Stmt, err = c.Prepare(positional); err != nil {
		return nil, err
	}
	c.prepared[sql] = statement
	return statement, nil
}

func (c *sqliteConn) run(each Scanner, sql string, args Args) error {
	statement, err := c.prepare(sql)
	for i := 0; err == nil && i < len(args); i++ {
		err = statement.run(each, args[i])
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY,
		sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_PROTOCOL:
		return unavailable(err)
	}
	return fmt.Errorf("%w, in %.80q", err, sql)
}

// run passes no context that can end, since the driver would start a goroutine to watch it.
func (s *sqliteStatement) run(each Scanner, args []any) error {
	for i, from := range s.order {
		s.bound[i].Value = plain(args[from])
	}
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
		if err = rows.Next(row); err == nil {
			err = each(&row)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// pagesWritten counts the pages that went to the log since the last call.
func (c *sqliteConn) pagesWritten() int {
	pages, _, _ := c.Conn.(sqlite.DBStatus).Status(sqlite.DBStatusCacheWrite, true)
	return pages
}

type sqliteRow []driver.Value

func (r *sqliteRow) Scan(dest ...any) error {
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
