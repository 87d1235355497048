package store

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// People bill from the usage, so each count commits with what it counts, and no crash or second node can lose or
// repeat it. That needs no statement of its own: the counts go into the lane's row, which every commit writes anyway.
// A lane that has gathered those of many tenants or days stores them as one batch, and many batches are added to the
// table usage_days together. With thousands of tenants, each event would otherwise update that table twice.

const (
	// maxRecentUsage is how many entries a lane's row holds. It keeps the row to a few hundred bytes.
	maxRecentUsage = 16
	// usageBatches is how many batches are added up together. More would delay the round that does it.
	usageBatches = 64
)

// usageDay is a day in UTC, as in 20270131.
type usageDay int64

// wholeMonth, in place of a day of the month, stands for the sum of them all. It comes after each of them.
const wholeMonth = 99

func usageDayOf(at time.Time) usageDay {
	year, month, day := at.UTC().Date()
	return usageDay(year*10000 + int(month)*100 + day)
}

// month is as in 202701.
func (d usageDay) month() int64 { return int64(d) / 100 }

func (d usageDay) time() time.Time {
	return time.Date(int(d/10000), time.Month(d/100%100), int(d%100), 0, 0, 0, 0, time.UTC)
}

type usageKey struct {
	tenant stamp.Stamp
	day    usageDay
}

func (k usageKey) compare(other usageKey) int {
	return cmp.Or(cmp.Compare(k.tenant, other.tenant), cmp.Compare(k.day, other.day))
}

// usageEntry is a tenant's figures for a day, or a change to them, which can be negative.
type usageEntry struct {
	usageKey
	accepted   int64
	deliveries [delivery.FigureFailed + 1]int64 // by figure; that of NoFigure is not stored
}

// usageFigures are the columns of usageEntry.figures.
const usageFigures = "accepted, pending, succeeded_at_once, succeeded_later, failed"

// figures lists the counts in the order in which they are stored.
func (e *usageEntry) figures() [5]*int64 {
	return [...]*int64{
		&e.accepted, &e.deliveries[delivery.FigurePending], &e.deliveries[delivery.FigureAtOnce],
		&e.deliveries[delivery.FigureLater], &e.deliveries[delivery.FigureFailed],
	}
}

// sumUsage sorts the entries, and makes one of those that have the same key.
func sumUsage(entries []usageEntry) []usageEntry {
	slices.SortFunc(entries, func(a, b usageEntry) int { return a.compare(b.usageKey) })
	sums := entries[:0]
	for _, e := range entries {
		if len(sums) == 0 || sums[len(sums)-1].usageKey != e.usageKey {
			sums = append(sums, e)
			continue
		}
		added := e.figures()
		for i, sum := range sums[len(sums)-1].figures() {
			*sum += *added[i]
		}
	}
	return sums
}

// encodeUsage writes a batch, or the column recent_usage of a lane.
func encodeUsage(entries []usageEntry) []byte {
	const usualSize = 24
	stored := make([]byte, 0, usualSize*len(entries))
	for i := range entries {
		e := &entries[i]
		stored = binary.AppendVarint(binary.AppendVarint(stored, int64(e.tenant)), int64(e.day))
		for _, figure := range e.figures() {
			stored = binary.AppendVarint(stored, *figure)
		}
	}
	return stored
}

// appendUsage appends the entries that encodeUsage has written.
func appendUsage(entries []usageEntry, stored []byte) []usageEntry {
	next := func() int64 {
		number, size := binary.Varint(stored)
		stored = stored[min(max(size, 1), len(stored)):] // Damaged bytes must not stop the lane's deliveries.
		return number
	}
	for len(stored) > 0 {
		e := usageEntry{usageKey: usageKey{stamp.Stamp(next()), usageDay(next())}}
		for _, figure := range e.figures() {
			*figure = next()
		}
		entries = append(entries, e)
	}
	return entries
}

// usageOf returns the entry that takes the transaction's counts for one of a tenant's events. It is valid until the
// next call.
func (t *Txn) usageOf(tenant stamp.Stamp, event stamp.Timed) *usageEntry {
	key, entries := usageKey{tenant, usageDayOf(event.Time().Std())}, &t.usage[tenant.Lane()]
	if len(*entries) == 0 || (*entries)[len(*entries)-1].usageKey != key {
		*entries = append(*entries, usageEntry{usageKey: key})
	}
	return &(*entries)[len(*entries)-1]
}

// saveUsage adds the transaction's counts to the lanes' rows, which saveLanes then writes.
func (t *Txn) saveUsage() error {
	for _, change := range t.Rules.Recounts {
		d := change.Delivery
		e := t.usageOf(d.Queue.Tenant, stamp.Timed{Stamp: d.Event, Ahead: d.Ahead})
		e.deliveries[change.From]--
		e.deliveries[change.To]++
	}
	var batches database.Args
	for number, entries := range t.usage {
		if len(entries) == 0 {
			continue
		}
		l := t.lane(entries[0].tenant)
		entries = sumUsage(appendUsage(entries, l.recentUsage))
		if l.recentUsage = encodeUsage(entries); len(entries) <= maxRecentUsage {
			continue
		}
		if (l.usageBatch+1)%usageBatches != 0 {
			batches.Add(number, l.usageBatch, l.recentUsage)
		} else if err := t.addUpUsage(number, l.usageBatch+1-usageBatches, entries); err != nil {
			return err
		}
		l.recentUsage, l.usageBatch = []byte{}, l.usageBatch+1
	}
	t.apply(insertUsageBatches, batches)
	return nil
}

// addUpUsage moves a lane's batches into usage_days, together with some further entries. It is given the number of the
// first, so that PostgreSQL need not pass the removed ones that an open snapshot keeps.
func (t *Txn) addUpUsage(lane int, first int64, entries []usageEntry) error {
	err := t.Query(collectUsage(&entries),
		"DELETE FROM usage_batches WHERE lane = $1 AND number >= $2 RETURNING counts", lane, first)
	var rows database.Args
	for _, e := range sumUsage(entries) {
		f := e.figures()
		rows.Add(e.day.month(), e.tenant, e.day, *f[0], *f[1], *f[2], *f[3], *f[4])
	}
	t.apply(addUsage, rows)
	return err
}

// collectUsage reads rows whose one column encodeUsage has written.
func collectUsage(entries *[]usageEntry) database.Scanner {
	return func(row database.Row) error {
		var stored []byte
		err := row.Scan(&stored)
		*entries = appendUsage(*entries, stored)
		return err
	}
}

var insertUsageBatches = database.Bulk{
	SQLite: "INSERT INTO usage_batches (lane, number, counts) VALUES (?, ?, ?)",
	Postgres: `INSERT INTO usage_batches (lane, number, counts)
		SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bytea[])`,
}

const addToUsage = ` DO UPDATE SET accepted = u.accepted + excluded.accepted, pending = u.pending + excluded.pending,
	succeeded_at_once = u.succeeded_at_once + excluded.succeeded_at_once,
	succeeded_later = u.succeeded_later + excluded.succeeded_later, failed = u.failed + excluded.failed`

// The tenant's lane is locked, so no other node can raise a row's generation between the search for it and the write.
var addUsage = database.Bulk{
	SQLite: "INSERT INTO usage_days AS u (month, tenant, day, " + usageFigures + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (month, tenant, day)` + addToUsage,
	Postgres: "INSERT INTO usage_days AS u (month, tenant, day, " + usageFigures + `, generation)
		SELECT a.*, COALESCE((SELECT generation FROM usage_days
			WHERE month = a.month AND tenant = a.tenant AND day = a.day` + newest + `), 0)
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bigint[],
		$8::bigint[]) AS a(month, tenant, day)
		ON CONFLICT (month, tenant, day, generation)` + addToUsage +
		", generation = u.generation + " + generationIncrement,
}
