package database

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ErrLockTimeout marks a transaction that waited too long for another and can be tried again at once.
var ErrLockTimeout = errors.New("timed out waiting for another node")

type postgresTx struct {
	ctx   context.Context
	db    *postgresDB
	conn  *pgxpool.Conn // nil once the transaction has ended
	batch pgx.Batch
	err   error
}

func (tx *postgresTx) Exec(sql string, args ...any) { tx.Query(nil, sql, args...) }

func (tx *postgresTx) Query(each Scanner, sql string, args ...any) {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = plain(arg)
	}
	tx.queue(each, forPostgres(sql), values)
}

func (tx *postgresTx) ExecAll(sql string, args Args) { tx.QueryAll(nil, sql, args) }

func (tx *postgresTx) QueryAll(each Scanner, sql string, args Args) {
	if len(args) > 0 {
		tx.queue(each, overArrays(sql, args[0]), transpose(args))
	}
}

func (tx *postgresTx) queue(each Scanner, sql string, args []any) {
	queued := tx.batch.Queue(sql, args...)
	if each == nil {
		return
	}
	queued.Query(func(rows pgx.Rows) error {
		for tx.err == nil && rows.Next() {
			tx.err = each(rows)
		}
		return tx.err
	})
}

func (tx *postgresTx) Script(sql string) {
	if tx.Flush() == nil {
		_, err := tx.conn.Exec(tx.ctx, forPostgres(sql), pgx.QueryExecModeSimpleProtocol)
		tx.fail(err)
	}
}

func (tx *postgresTx) Clock(micros *int64) {
	tx.Query(Into(micros), "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")
}

func (tx *postgresTx) Notify() { tx.Exec("NOTIFY " + notifyChannel) }

func (tx *postgresTx) Flush() error {
	if tx.err == nil && tx.batch.Len() > 0 {
		tx.fail(tx.conn.SendBatch(tx.ctx, &tx.batch).Close())
		tx.batch = pgx.Batch{}
	}
	return tx.err
}

func (tx *postgresTx) Commit() error {
	tx.Exec("COMMIT")
	return tx.Flush()
}

func (tx *postgresTx) Close() {
	if tx.conn == nil {
		return
	}
	// The pool discards a connection that is still in a transaction, so these errors need no handling.
	if tx.conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = tx.conn.Exec(tx.ctx, "ROLLBACK")
	}
	if errors.Is(tx.err, ErrLockTimeout) {
		_, _ = tx.conn.Exec(tx.ctx, evictStalled)
	}
	tx.conn.Release()
	tx.conn = nil
}

// fail keeps the first error, and tells an outage from a fault in the statement.
func (tx *postgresTx) fail(err error) {
	if tx.err != nil || err == nil {
		return
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case answered && refusal.Code == "55P03":
		tx.err = unavailable(ErrLockTimeout)
	case answered && refusal.Code == "22021":
		tx.err = webhook.Errorf(webhook.CodeInvalid, "an id or a filter holds bytes that are not text")
	case answered && !isOutage(refusal.Code):
		tx.err = err
	default:
		tx.err = unavailable(err)
		if tx.ctx.Err() == nil && tx.conn.Conn().IsClosed() {
			tx.db.pool.Reset() // the idle connections are likely to be dead too
		}
	}
}

// isOutage matches the SQLSTATE classes of a lost connection, a read-only or timed-out transaction,
// a rollback, a lack of resources, an operator's intervention and a system error.
func isOutage(code string) bool {
	return slices.ContainsFunc([]string{"08", "25", "40", "53", "57", "58"}, func(class string) bool { return strings.HasPrefix(code, class) })
}
