// Package database runs one dialect of SQL on SQLite and on PostgreSQL.
//
// Statements take $1, $2, … and values that are integers, strings or bytes; no column is NULL.
// Two kinds of hint steer the planners: only SQLite sees INDEXED BY, and only PostgreSQL sees
// the text in a comment that begins with /*pg.
package database

import (
	"context"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/bug"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// DB is an open database.
type DB interface {
	// Read begins a transaction that sees one snapshot.
	Read(ctx context.Context) (Tx, error)
	// Write begins a transaction whose Commit returns once its changes are on disk, and on
	// the synchronous standbys if there are any.
	Write(ctx context.Context) (Tx, error)
	// Listen calls heard for each Notify of another process, until ctx ends or the connection fails.
	Listen(ctx context.Context, heard func()) error
	// Shared reports whether several servers can use the database at once.
	Shared() bool
	Close() error
}

// Tx is a transaction. Its statements are queued, so that PostgreSQL gets many in one round trip:
// a statement has run, and its rows have been passed on, only once Flush or Commit has returned.
// After an error, later statements are skipped and both return that error. It has the code
// "unavailable" only if the same statements may succeed later.
type Tx interface {
	Exec(sql string, args ...any)
	Query(each Scanner, sql string, args ...any)
	// ExecAll and QueryAll run sql once for each list of arguments, as a single statement on
	// PostgreSQL. So the lists given to an UPDATE or an upsert must name distinct rows.
	ExecAll(sql string, args Args)
	QueryAll(each Scanner, sql string, args Args)
	// Script runs several statements without arguments.
	Script(sql string)
	// Clock reads the clock that all nodes share, in Unix microseconds.
	Clock(micros *int64)
	// Notify tells other nodes, on commit, that there is work.
	Notify()
	Flush() error
	Commit() error
	// Close rolls back what was not committed.
	Close()
}

// Row is one row of a result.
type Row interface {
	Scan(dest ...any) error
	Values() ([]any, error)
}

// Scanner takes the rows of a result in turn. It must not use the transaction.
type Scanner func(Row) error

// take passes a row on. A panic becomes an error, so that the connection is left in good order.
func (each Scanner) take(row Row) (err error) {
	defer bug.Catch(&err)
	return each(row)
}

// Into scans a result of at most one row. Without a row, dest keeps its values.
func Into(dest ...any) Scanner {
	return func(row Row) error { return row.Scan(dest...) }
}

// Collect appends the single column of each row to list.
func Collect[T any](list *[]T) Scanner {
	return func(row Row) error {
		var value T
		err := row.Scan(&value)
		*list = append(*list, value)
		return err
	}
}

// Args holds one list of arguments for each run of a statement.
type Args [][]any

// Add appends the arguments of one run.
func (a *Args) Add(args ...any) { *a = append(*a, args) }

// Each returns one run for each value.
func Each[T any](values []T) Args {
	args := make(Args, len(values))
	for i, value := range values {
		args[i] = []any{value}
	}
	return args
}

// With returns the rows, each followed by the same further arguments.
func (a Args) With(rest ...any) Args {
	args := make(Args, len(a))
	for i, row := range a {
		args[i] = slices.Concat(row, rest)
	}
	return args
}

// IsPostgres reports whether a --db value is a PostgreSQL URL rather than a file.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Open opens a PostgreSQL URL or a SQLite file, which it creates if need be.
func Open(ctx context.Context, location string) (DB, error) {
	if IsPostgres(location) {
		return openPostgres(ctx, location)
	}
	return openSQLite(location)
}

func unavailable(cause error) error {
	return &webhook.Error{Code: webhook.CodeUnavailable, Message: "the database is not available; try again shortly", Cause: cause}
}
