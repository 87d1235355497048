package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
)

// txTimeout bounds a transaction, from the wait for its connection and its locks to its commit.
const txTimeout = 10 * time.Second

// Reader is a transaction that only reads, or the reading half of a Txn.
type Reader struct {
	database.Tx
	database.Dialect
	store *Store
}

// Read runs queries on one snapshot. It locks nothing.
func (s *Store) Read(ctx context.Context, body func(*Reader) error) (err error) {
	defer bug.Catch(&err)
	if r := joinedReader(ctx); r != nil {
		return body(r)
	}
	ctx, cancel := context.WithTimeout(ctx, s.options.TxTimeout)
	defer cancel()
	if err := acquire(ctx, s.readers); err != nil {
		return err
	}
	defer func() { <-s.readers }()
	tx, err := s.db.Read(ctx)
	if err != nil {
		return err
	}
	defer tx.Close()
	if err := body(&Reader{tx, s.db.Dialect(), s}); err != nil {
		return err
	}
	return tx.Commit()
}

// acquire waits for a place in a semaphore. The caller gives it back by receiving from the channel.
func acquire(ctx context.Context, places chan<- struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return &apperr.Error{
			Code: apperr.CodeUnavailable, Message: "the database is too busy; try again shortly", Cause: ctx.Err(),
		}
	}
}

// fetch sends a bulk query, after any statements that are queued, and waits for its rows. Without arguments it sends
// nothing.
func (r *Reader) fetch(each database.Scanner, query database.Bulk, args database.Args) error {
	if len(args) == 0 {
		return nil
	}
	r.Bulk(each, query, args)
	return r.Flush()
}

// conditions builds a WHERE clause and its arguments.
type conditions struct {
	terms []string
	args  []any
}

// add appends a term in which ? stands for the value.
func (c *conditions) add(term string, value any) {
	c.terms = append(c.terms, strings.Replace(term, "?", c.place(value), 1))
}

func (c *conditions) addIfSet(term, value string) {
	if value != "" {
		c.add(term, value)
	}
}

func (c *conditions) place(value any) string {
	c.args = append(c.args, value)
	return fmt.Sprint("$", len(c.args))
}

func (c *conditions) String() string { return strings.Join(c.terms, " AND ") }
