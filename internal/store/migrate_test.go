package store

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/testdb"
)

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, db string) {
		var nodes errgroup.Group
		for range 6 {
			nodes.Go(func() error {
				s, err := Open(ctx, db, Options{})
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		if err := nodes.Wait(); err != nil {
			t.Fatal(err)
		}
		f := newFixture(t, db)
		f.want(len(strings.Fields(f.dump()["schema_versions"])), len(ok(migrationFiles.ReadDir("migrations"))(f)))
	})
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.must(f.write(ctx, allLanes, func(t *txn) error {
			t.Exec("INSERT INTO schema_versions (version) VALUES (999)")
			return nil
		}))
		if _, err := Open(ctx, f.db, Options{}); err == nil || !strings.Contains(err.Error(), "newer version") {
			f.t.Errorf("got %v", err)
		}
	})
}
