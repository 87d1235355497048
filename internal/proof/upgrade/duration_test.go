package upgrade

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/ledger/schema"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

var eventCount = flag.Int("events", 1500, "how many events to add to the fixture before its migration is timed")

// TestMigrationOfManyEvents logs its time, of which docs/production.md has the figures.
func TestMigrationOfManyEvents(t *testing.T) {
	for _, c := range []struct {
		name, url string
		masked    int
	}{
		{"plain", "https://shop.example/hook", 0},
		{"tokens", "https://shop.example/hook?token=hunter22", *eventCount},
	} {
		t.Run(c.name, func(t *testing.T) {
			testdb.OnBoth(t, func(t *testing.T, db string) {
				loadRelease(t, db, startOutside(t).url)
				addEvents(t, db, c.url)
				opened, err := database.Open(t.Context(), db)
				servertest.Must(t, err)
				began := time.Now()
				servertest.Must(t, schema.Migrate(t.Context(), opened))
				t.Logf("migrated %d events in %s", *eventCount, time.Since(began).Round(time.Millisecond))
				servertest.Must(t, opened.Close())

				const added = "SELECT COUNT(*) FROM attempts WHERE url LIKE 'https://shop.example/%"
				if all, masked := count(t, db, added+"'"), count(t, db, added+"xxxxx'"); all != *eventCount || masked != c.masked {
					t.Errorf("%d attempts are left, of which %d are masked", all, masked)
				}
			})
		})
	}
}

// addEvents adds earlier copies of the fixture's event "plain", each with a delivery and one attempt at a URL.
func addEvents(t *testing.T, db, url string) {
	const copies = `WITH RECURSIVE numbers(n) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT n - 1 FROM numbers WHERE n > 1),
		original AS (SELECT * FROM events WHERE id = 'plain') `
	const stamp = "e.seq - 16000000 * (n + 1)" // one second apart, in the same lane
	const from = " FROM original e JOIN deliveries d ON d.event = e.seq CROSS JOIN numbers"
	write(t, db, func(tx database.Tx) {
		tx.Exec(copies+"INSERT INTO events SELECT "+stamp+", tenant, 'copy' || n, type, 'pay_copy' || n, '', digest, $2"+from,
			*eventCount, []byte(strings.Repeat("x", 500)))
		tx.Exec(copies+"INSERT INTO deliveries SELECT "+stamp+", endpoint, '', 500, 'succeeded', '', at, 0, 0, '', 'schedule', 1, 1, 200, 1"+from, *eventCount)
		tx.Exec(copies+"INSERT INTO attempts SELECT "+stamp+", endpoint, 1, 'schedule', $2, at, 1000, 200, '', '', 'ok'"+from, *eventCount, url)
	})
}
