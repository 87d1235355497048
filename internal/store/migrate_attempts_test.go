package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// storeUnderSchema1 makes a database with so many attempts, of which two in three have a token in their URL.
func storeUnderSchema1(tb testing.TB, location string, count int) {
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	db, err := database.Open(ctx, location)
	must(err)
	defer db.Close()
	files, err := migrationFiles.ReadDir("migrations")
	must(err)
	must(migrateThrough(ctx, db, files[:1]))
	var rows database.Args
	for i := range count {
		if i%3 == 0 {
			rows.Add(1+i/7, i%7, "https://shop.example/hook", "", "what? 100%")
		} else {
			rows.Add(1+i/7, i%7, "https://shop.example/hook?token=hunter22-of-the-shop", "/new?token=hunter22-of-the-shop", "no hunter22-of-the-shop here")
		}
	}
	tx, err := db.Write(ctx)
	must(err)
	defer tx.Close()
	tx.ExecAll(`INSERT INTO attempts (event, endpoint, number, triggered, url, started_at, duration, status_code, error, location, response)
		VALUES ($1, 1, $2, 'schedule', $3, 1, 1, 302, '', $4, $5)`, rows)
	must(tx.Commit())
}

func TestMigrationMasksStoredAttempts(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, db string) {
		storeUnderSchema1(t, db, 3*maskingBatch+3)
		s, err := Open(ctx, db, Options{})
		f := &fixture{Store: s, t: t}
		f.must(err)
		var kinds []string
		f.must(f.read(ctx, func(r *reader) error {
			r.Query(database.Collect(&kinds), `SELECT COUNT(*) || ' ' || url || ' ' || location || ' ' || response FROM attempts
				GROUP BY url, location, response ORDER BY url`)
			return nil
		}))
		f.must(s.Close())
		f.want(strings.Join(kinds, "\n"), fmt.Sprintf("%d https://shop.example/hook  what? 100%%\n"+
			"%d https://shop.example/hook?token=xxxxx /new?token=xxxxx no xxxxx here", maskingBatch+1, 2*maskingBatch+2))
	})
}

func TestWhatAnOlderNodeStoresIsUsedAndMasked(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const older = "https://shop.example/hook ?token=hunter22#top"
		ok(f.CreateEndpoint(ctx, act, "ep", EndpointConfig{EndpointChange: webhook.EndpointChange{
			EndpointSettings: webhook.EndpointSettings{URL: older}, Secret: webhook.NewSecret(),
		}}))(f)
		claims := f.publish("a")
		f.want(claims[0].Endpoint.URL.RequestURI(), "/hook%20?token=hunter22")
		f.answer(200, claims...)
		f.want(strings.Contains(f.dump()["attempts"], "token=xxxxx"), true)

		f.must(f.write(ctx, allLanes, func(t *txn) error {
			t.Exec("UPDATE attempts SET url = $1, response = 'got hunter22'", older)
			return nil
		}))
		attempt := f.delivery("a").Attempts[0]
		f.want(attempt.URL+" "+attempt.Response, "https://shop.example/hook ?token=xxxxx#xxxxx got xxxxx")
	})
}

func BenchmarkMigrationOf100000Attempts(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		db := filepath.Join(b.TempDir(), "chasqui.db")
		storeUnderSchema1(b, db, 100_000)
		b.StartTimer()
		s, err := Open(ctx, db, Options{})
		if err != nil {
			b.Fatal(err)
		}
		s.Close()
	}
}
