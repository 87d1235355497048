package store

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// touchingDB reports the ids of each read ahead that succeeds.
type touchingDB struct {
	database.DB
	touched chan []string
}

func (db touchingDB) Read(ctx context.Context) (database.Tx, error) {
	tx, err := db.DB.Read(ctx)
	return touchingTx{tx, db.touched}, err
}

type touchingTx struct {
	database.Tx
	touched chan []string
}

func (tx touchingTx) Bulk(each database.Scanner, statement database.Bulk, args database.Args) {
	if tx.Tx.Bulk(each, statement, args); statement != touchIDs {
		return
	}
	var ids []string
	for _, row := range args {
		ids = append(ids, fmt.Sprint(row))
	}
	if err := tx.Flush(); err != nil {
		ids = []string{err.Error()}
	}
	tx.touched <- ids
}

func TestReadsAheadOnlyWhileLookupsInALargeDatabaseAreSlow(t *testing.T) {
	onBoth(t, func(f *fixture) {
		steady := time.Now()
		db := touchingDB{f.Store.db, make(chan []string, aheadChunk)}
		f.Store.db = db
		published := 0
		lookUp := func(rounds int, each time.Duration) {
			f.options.Steady = func() time.Time {
				steady = steady.Add(each * leastTimedEvents)
				return steady
			}
			for range rounds {
				published += leastTimedEvents
				f.publish(numbered(published)[published-leastTimedEvents:]...)
			}
		}
		var events []webhook.Publication
		var want []string
		for i := range aheadChunk {
			events = append(events, event(fmt.Sprintf("pay%02d:1", i)))
			want = append(want, fmt.Sprintf("[pay%02[1]d:1 pay%02[1]d shop live]", i))
		}
		readsAhead := func() bool {
			f.ReadAhead(ctx, f.submission(events...))
			return f.ahead.left.Load() > 0
		}

		lookUp(slowRunLength, 2*slowLookup)
		f.want(readsAhead(), false) // The database is small.

		f.ahead.leastSize = 1
		lookUp(slowRunLength-1, 2*slowLookup)
		lookUp(1, slowLookup/2)
		lookUp(slowRunLength-1, 2*slowLookup)
		f.want(readsAhead(), false) // A fast round has ended the run.

		lookUp(1, 2*slowLookup)
		if !readsAhead() {
			f.t.Fatal("slow lookups in a large database do not start reading ahead")
		}
		f.want(<-db.touched, want)

		f.ahead.left.Store(aheadChunk) // The next submission is the last of the stretch.
		f.want(readsAhead(), false)
		f.want(<-db.touched, want)
		f.want(readsAhead(), false)
		f.want(f.ahead.left.Load(), 0)
	})
}

func TestReadingAheadScansNoTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, filepath.Join(t.TempDir(), "chasqui.db"))
	searches := 0
	f.must(f.Read(ctx, func(r *Reader) error {
		return r.Query(func(row database.Row) error {
			var unused int
			var step string
			err := row.Scan(&unused, &unused, &unused, &step)
			if strings.HasPrefix(step, "SEARCH") {
				searches++
			}
			return err
		}, "EXPLAIN QUERY PLAN "+touchIDs.SQLite, "event", "payment", shop.ID, shop.Env)
	}))
	f.want(searches, strings.Count(touchIDs.SQLite, " WHERE "))
}
