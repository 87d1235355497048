package store

import (
	"context"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// This file measures the work of a read, for the tests of what must not grow with the database.

// onBothUndisturbed is onBoth for a test that calls wantFlat. It gets a PostgreSQL server of its own, because on the
// shared one the count of pages would depend on chance: autovacuum changes plans at a time of its choosing, and any
// other test's transaction keeps old versions of rows alive.
func onBothUndisturbed(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(newFixture(t, migrated.SQLite(t))) })
	t.Run("postgres", func(t *testing.T) {
		cluster, err := testdb.NewCluster("fsync=off", "autovacuum=off", "search_path=public,chasqui")
		testdb.Check(t, err)
		t.Cleanup(func() { _ = cluster.Close() })
		test(newFixture(t, cluster.URL))
	})
}

// wantFlat fails if a read takes half as much work again after the database has grown. Work is pages on PostgreSQL, and
// rows on SQLite. PostgreSQL is measured with its statistics and plans from before the growth, which are all that it
// has when an outage or an import begins, and then with new ones.
func (f *fixture) wantFlat(grow func(), read func(*Store)) {
	f.t.Helper()
	work := func() int { return f.counted.Rows(func() { read(f.Store) }) }
	if f.Shared() {
		var pages int
		s := New(pagedDB{f.peer().Store.db, &pages}, Options{Now: f.now})
		ok(s.Unlock(ctx, f.keys))(f)
		work = func() int {
			read(s) // The first read also plans its queries, and marks old versions of rows as dead.
			pages = 0
			read(s)
			return pages
		}
	}
	f.analyze()
	before := work()
	grow()
	stale := work()
	f.analyze()
	if after := work(); before == 0 || max(stale, after) > before*3/2+20 {
		f.t.Errorf("the work has grown from %d to %d, and to %d with new statistics", before, stale, after)
	}
}

// analyze gathers PostgreSQL's statistics as autovacuum would, which leaves out a table of up to 50 rows.
func (f *fixture) analyze() {
	if f.Shared() {
		testdb.Exec(f.t, f.db, `DO $$ DECLARE t text; n int; BEGIN
			FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = 'chasqui' LOOP
				EXECUTE format('SELECT COUNT(*) FROM %I', t) INTO n;
				IF n > 50 THEN EXECUTE format('ANALYZE %I', t); END IF;
			END LOOP; END $$`)
	}
}

// pagedDB counts the pages that PostgreSQL visits for reading transactions, which shows a search that returns little.
type pagedDB struct {
	database.DB
	pages *int
}

type pagedTx struct {
	database.Tx
	pages *int
}

func (db pagedDB) Read(ctx context.Context) (database.Tx, error) {
	tx, err := db.DB.Read(ctx)
	if err != nil {
		return nil, err
	}
	paged := pagedTx{tx, db.pages}
	return paged, paged.add(-1)
}

func (tx pagedTx) add(sign int) error {
	var pages int
	err := tx.Query(database.Into(&pages), `SELECT CAST(SUM(pg_stat_get_xact_blocks_fetched(oid)) AS bigint)
		FROM pg_class WHERE relnamespace = CAST(current_schema() AS regnamespace)`)
	*tx.pages += sign * pages
	return err
}

func (tx pagedTx) Commit() error {
	if err := tx.add(1); err != nil {
		return err
	}
	return tx.Tx.Commit()
}
