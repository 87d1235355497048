package testdb

import (
	"context"
	"sync/atomic"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

// Counting is a database that counts its work, so that a test can bound that and not time.
type Counting struct {
	database.DB
	rows, queries atomic.Int64
}

// Rows returns how many rows some work has read, and how many lists of arguments it has sent.
func (c *Counting) Rows(work func()) int {
	before := c.rows.Load()
	work()
	return int(c.rows.Load() - before)
}

// Queries returns how often some work has called Query or QueryEach, each of which is a round trip on PostgreSQL.
func (c *Counting) Queries(work func()) int {
	before := c.queries.Load()
	work()
	return int(c.queries.Load() - before)
}

// Read implements database.DB.
func (c *Counting) Read(ctx context.Context) (database.Tx, error) {
	tx, err := c.DB.Read(ctx)
	return countingTx{tx, &c.rows, &c.queries}, err
}

// Write implements database.DB.
func (c *Counting) Write(ctx context.Context) (database.Tx, error) {
	tx, err := c.DB.Write(ctx)
	return countingTx{tx, &c.rows, &c.queries}, err
}

type countingTx struct {
	database.Tx
	rows, queries *atomic.Int64
}

func (tx countingTx) count(each database.Scanner, runs int) database.Scanner {
	if tx.rows.Add(int64(runs)); each == nil {
		return nil
	}
	return func(row database.Row) error {
		tx.rows.Add(1)
		return each(row)
	}
}

func (tx countingTx) Query(each database.Scanner, sql string, args ...any) error {
	tx.queries.Add(1)
	return tx.Tx.Query(tx.count(each, 1), sql, args...)
}

func (tx countingTx) QueryEach(each database.Scanner, sql string, args database.Args) error {
	if len(args) > 0 {
		tx.queries.Add(1)
	}
	return tx.Tx.QueryEach(tx.count(each, len(args)), sql, args)
}

func (tx countingTx) ExecEach(sql string, args database.Args) {
	tx.count(nil, len(args))
	tx.Tx.ExecEach(sql, args)
}

func (tx countingTx) Bulk(each database.Scanner, statement database.Bulk, args database.Args) {
	tx.Tx.Bulk(tx.count(each, len(args)), statement, args)
}
