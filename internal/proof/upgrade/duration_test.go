//go:build unix

package upgrade

import (
	"flag"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

var eventCount = flag.Int("events", 200, "how many events to add to the fixture before its migration is timed")

// TestMigrationOfManyEvents logs its time, of which docs/operator/upgrades.md has the figures.
func TestMigrationOfManyEvents(t *testing.T) {
	for _, c := range []struct {
		name, url        string
		masked, payments int
	}{
		{"plain", "https://shop.example/hook", 0, 0},
		{"tokens", "https://shop.example/hook?token=hunter22", *eventCount, 0},
		{"payments", "https://shop.example/hook", 0, *eventCount / 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			testdb.OnBoth(t, func(t *testing.T, db string) {
				loadRelease(t, firstRelease, db, startOutside(t).url)
				addEvents(t, db, c.url)
				addPayments(t, db, c.payments)
				timeMigration(t, db)

				const added = "SELECT COUNT(*) FROM attempts WHERE url LIKE 'https://shop.example/%"
				if all, masked := count(t, db, added+"'"), count(t, db, added+"xxxxx'"); all != *eventCount ||
					masked != c.masked {
					t.Errorf("%d attempts are left, of which %d are masked", all, masked)
				}
				const watched = `SELECT COUNT(*) FROM payments p JOIN sources s ON s.id = p.source_id AND s.tenant = p.tenant
					JOIN watches w ON w.source = s.ref AND w.payment_id = p.id WHERE p.id LIKE 'copy%' AND p.status = 'approved'`
				if payments := count(t, db, watched); payments != c.payments {
					t.Errorf("%d of %d payments have their status and their watch", payments, c.payments)
				}
			})
		})
	}
}

func timeMigration(t *testing.T, db string) {
	opened, err := database.Open(t.Context(), db)
	servertest.Must(t, err)
	began, spent := time.Now(), processorTime(t)
	servertest.Must(t, schema.Migrate(t.Context(), opened))
	t.Logf("migrated %d events in %s, with %s of this process's CPU", *eventCount,
		time.Since(began).Round(time.Millisecond), (processorTime(t) - spent).Round(time.Millisecond))
	servertest.Must(t, opened.Close())
}

func processorTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	servertest.Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// numbers begins a statement with a table that counts down from its first argument to 1.
const numbers = "WITH RECURSIVE numbers(n) AS (SELECT CAST($1 AS BIGINT) UNION ALL SELECT n - 1 FROM numbers WHERE n > 1)"

// addEvents adds earlier copies of the fixture's event "plain", each with a delivery and one attempt at a URL.
func addEvents(t *testing.T, db, url string) {
	const copies = numbers + ", original AS (SELECT * FROM events WHERE id = 'plain') "
	const stamp = "e.seq - 16000000 * (n + 1)" // one second apart, in the same lane
	const from = " FROM original e JOIN deliveries d ON d.event = e.seq CROSS JOIN numbers"
	write(t, db, func(tx database.Tx) {
		tx.Exec(copies+"INSERT INTO events SELECT "+stamp+
			", tenant, 'copy' || n, type, 'pay_copy' || n, '', digest, $2"+from,
			*eventCount, []byte(strings.Repeat("x", 500)))
		tx.Exec(copies+"INSERT INTO deliveries SELECT "+stamp+
			", endpoint, '', 500, 'succeeded', '', at, 0, 0, '', 'schedule', 1, 1, 200, 1"+from, *eventCount)
		tx.Exec(copies+"INSERT INTO attempts SELECT "+stamp+
			", endpoint, 1, 'schedule', $2, at, 1000, 200, '', '', 'ok'"+
			from, *eventCount, url)
	})
}

// addPayments adds earlier copies of the fixture's payment 102 and its watch. Their ids are in no order, as Stripe's
// are.
func addPayments(t *testing.T, db string, payments int) {
	const id, stamp = "'copy' || (n * 2654435761 % 4294967296)", "seq - 16000000 * n"
	write(t, db, func(tx database.Tx) {
		tx.Exec(numbers+" INSERT INTO resources SELECT "+id+", tenant, type, source_id, version, "+stamp+
			" FROM resources CROSS JOIN numbers WHERE id = '102' AND n > 0", payments)
		tx.Exec(numbers+" INSERT INTO watches SELECT source, "+id+", "+stamp+
			`, open, due_at, lease, hints, cause, status, mark,
			provider_version, unchanged, failures, last_error, checked_at, changed_at, found_by, silent_changes
			FROM watches CROSS JOIN numbers WHERE payment_id = '102' AND n > 0`, payments)
	})
}
