package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

// usageMonths is for how long the figures outlast the retention of their events.
const usageMonths = 13

// firstKeptMonth returns the beginning of the oldest month whose figures are kept. A month goes whole, since a part
// of one could be taken for all of it.
func firstKeptMonth(now time.Time, retention time.Duration) time.Time {
	return monthOf(now.Add(-retention)).AddDate(0, -usageMonths, 0)
}

func monthOf(at time.Time) time.Time {
	year, month, _ := at.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// forgetUsage removes some figures of the months that are no longer kept, and reports whether there may be more.
func (s *Store) forgetUsage(ctx context.Context, now time.Time, retention time.Duration) (more bool, err error) {
	var old database.Args
	var last usageKey
	err = s.Read(ctx, func(r *Reader) error {
		return r.Query(func(row database.Row) error {
			err := row.Scan(&last.tenant, &last.day)
			old.Add(last.day.month(), last.tenant, last.day)
			return err
		}, "SELECT tenant, day FROM usage_days WHERE month < $1 ORDER BY month, tenant, day LIMIT $2",
			usageDayOf(firstKeptMonth(now, retention)).month(), StepSize)
	})
	if err != nil || len(old) == 0 {
		return false, err
	}
	err = s.Write(ctx, operatorLane, func(t *Txn) error {
		t.ExecEach("DELETE FROM usage_days WHERE month = $1 AND tenant = $2 AND day = $3", old)
		// Under a longer retention, the month would otherwise pass for one without events.
		t.Exec(`INSERT INTO usage_start (id, at) VALUES (0, $1)
			ON CONFLICT (id) DO UPDATE SET at = excluded.at WHERE usage_start.at < excluded.at`,
			monthOf(last.day.time()).AddDate(0, 1, 0).UnixMicro())
		t.Purge()
		return nil
	})
	return err == nil && len(old) == StepSize, err
}
