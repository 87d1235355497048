package store

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

// A random id lands on a page of its own in each index on ids. Once those indexes outgrow memory, a writer waits for
// the disk several times for each event, one page after another. So while its lookups are slow, other connections read
// the pages of the events that wait for a round, several at once. They only fill the caches: nothing waits for them
// and nothing uses their rows.

const (
	// Lookups are slow if they take slowLookup for each event, beside a round trip, in slowRunLength rounds in a row.
	// A round with fewer than leastTimedEvents says too little, and shows that the writer keeps up.
	slowLookup, slowRoundTrip = 50 * time.Microsecond, 500 * time.Microsecond
	slowRunLength             = 4
	leastTimedEvents          = 16
	// largeDatabase is the size in bytes below which slow lookups are blamed on busy processors, which reading ahead
	// would only make busier.
	largeDatabase = 1 << 30
	// aheadStretch is how many events are read ahead before the writer's lookups are left to show again whether they
	// are slow.
	aheadStretch = 20_000
	// aheadChunk is how many events one transaction reads. Half as many are worth starting one.
	aheadChunk = 16
	// aheadBacklog is how many events can wait to be read. The writer reads the pages of any more itself.
	aheadBacklog = 4000
)

const idPages = `SELECT (SELECT 1 FROM events e WHERE e.id = a.id LIMIT 1),
	(SELECT 1 FROM removed_events r WHERE r.id = a.id
		AND r.tenant = (SELECT t.ref FROM tenants t WHERE t.id = a.tenant AND t.env = a.env) LIMIT 1),
	(SELECT 1 FROM resources r WHERE r.id = a.resource LIMIT 1),
	(SELECT 1 FROM events e WHERE e.resource_id = a.resource AND e.resource_id <> '' LIMIT 1) FROM `

// touchIDs reads the page of each index in which an event's id and its resource's id belong.
var touchIDs = database.Bulk{
	SQLite:   idPages + "(SELECT ? AS id, ? AS resource, ? AS tenant, ? AS env) a",
	Postgres: idPages + "unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS a(id, resource, tenant, env)",
}

// readAhead is the state of reading ahead on one node.
type readAhead struct {
	leastSize int64 // is largeDatabase, except in tests
	slowRun   atomic.Int64
	left      atomic.Int64 // of the current stretch

	mu      sync.Mutex
	waiting database.Args
	readers int
}

// noteLookups takes the time that a transaction has needed to look up the ids of some events.
func (a *readAhead) noteLookups(events int, took time.Duration) {
	switch {
	case events < leastTimedEvents:
	case took > slowRoundTrip+time.Duration(events)*slowLookup:
		a.slowRun.Add(1)
	default:
		a.slowRun.Store(0)
	}
}

// ReadAhead starts to read the pages that a submission will need, if the writer would have to wait for them. It does
// not wait for those reads.
func (s *Store) ReadAhead(ctx context.Context, submission *Submission) {
	a := &s.ahead
	if a.slowRun.Load() >= slowRunLength && a.slowRun.Swap(0) >= slowRunLength && s.isLarge(ctx) {
		a.left.Store(aheadStretch)
	}
	if a.left.Load() <= 0 {
		return
	}
	a.left.Add(-int64(len(submission.Entries)))
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, entry := range submission.Entries[:min(len(submission.Entries), aheadBacklog-len(a.waiting))] {
		a.waiting.Add(entry.ID, submission.resourceID(entry), submission.Tenant.ID, submission.Tenant.Env)
	}
	// Half of the connections stay free for the reads that someone waits for.
	for range min(len(a.waiting)/(aheadChunk/2), cap(s.readers)/2-a.readers) {
		a.readers++
		go s.readWaiting()
	}
}

// isLarge reports false if the size cannot be read. The writer will then meet the same fault, and report it.
func (s *Store) isLarge(ctx context.Context) bool {
	query := "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
	if s.db.Dialect().Postgres {
		query = "SELECT pg_total_relation_size('events') + pg_total_relation_size('removed_events') + " +
			"pg_total_relation_size('resources')"
	}
	var size int64
	err := s.Read(ctx, func(r *Reader) error { return r.Query(database.Into(&size), query) })
	return err == nil && size >= s.ahead.leastSize
}

// readWaiting reads until no event waits. A read that fails only leaves its pages to the writer.
func (s *Store) readWaiting() {
	for ids := s.ahead.next(); len(ids) > 0; ids = s.ahead.next() {
		_ = s.Read(context.Background(), func(r *Reader) error {
			r.Bulk(nil, touchIDs, ids)
			return nil
		})
	}
}

// next takes the newest of the waiting events, since the writer may already be at the oldest. If there are none, its
// caller no longer counts as a reader.
func (a *readAhead) next() database.Args {
	a.mu.Lock()
	defer a.mu.Unlock()
	rest := max(len(a.waiting)-aheadChunk, 0)
	ids := slices.Clone(a.waiting[rest:])
	if a.waiting = slices.Delete(a.waiting, rest, len(a.waiting)); len(ids) == 0 {
		a.readers--
	}
	return ids
}
