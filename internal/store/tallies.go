package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ObservationKind says what was committed.
type ObservationKind int

// The kinds of observation.
const (
	EventAccepted ObservationKind = iota
	AttemptSucceeded
	attemptFailed
)

// Observation is one committed event or attempt.
type Observation struct {
	Kind       ObservationKind
	FromSource bool          // of an event
	Answered   bool          // of a failed attempt
	Duration   time.Duration // of an attempt
	Age        time.Duration // of its event, when an attempt ended

	tenant stamp.Stamp
}

// Env is the environment in which it happened.
func (o Observation) Env() webhook.Environment { return o.tenant.Env() }

type activityKey struct {
	tenant stamp.Stamp
	hour   int64
}

type refusalKey struct {
	source stamp.Stamp
	cause  webhook.RefusalCause
}

func (k activityKey) compare(other activityKey) int {
	return cmp.Or(cmp.Compare(k.tenant, other.tenant), cmp.Compare(k.hour, other.hour))
}

func (k refusalKey) compare(other refusalKey) int {
	return cmp.Or(cmp.Compare(k.source, other.source), cmp.Compare(k.cause, other.cause))
}

// tallies are counts that gather in memory and are written now and then. No rule depends on them, so they
// are not worth a write for each event, and a flood of refusals must not cause one for each request.
type tallies struct {
	sync.Mutex
	activity map[activityKey][attemptFailed + 1]int64
	refusals map[refusalKey]webhook.Refusal
	signed   map[stamp.Stamp]signedTally // by source
	turn     int
}

func (s *Store) observe(now time.Time, observations []Observation) {
	if len(observations) == 0 {
		return
	}
	hour := now.Truncate(time.Hour).UnixMicro()
	s.tallies.Lock()
	defer s.tallies.Unlock()
	if s.tallies.activity == nil {
		s.tallies.activity = map[activityKey][attemptFailed + 1]int64{}
	}
	for _, o := range observations {
		for _, owner := range []stamp.Stamp{o.tenant, stamp.At(o.Env(), 0)} {
			key := activityKey{owner, hour}
			counts := s.tallies.activity[key]
			counts[o.Kind]++
			s.tallies.activity[key] = counts
		}
		if s.options.Observe != nil {
			s.options.Observe(o)
		}
	}
}

// CountRefusal notes that a source turned a request away.
func (s *Store) CountRefusal(source *Source, cause webhook.RefusalCause, detail string, at time.Time) {
	s.tallies.Lock()
	defer s.tallies.Unlock()
	if s.tallies.refusals == nil {
		s.tallies.refusals = map[refusalKey]webhook.Refusal{}
	}
	key := refusalKey{source.Ref, cause}
	s.tallies.refusals[key] = webhook.Refusal{
		Cause: cause, Count: s.tallies.refusals[key].Count + 1, LastAt: webhook.Time(at), Detail: detail,
	}
}

// activityLock makes nodes take turns to add their counts. Otherwise one could miss a row whose generation
// another is raising, and insert a second.
const activityLock = 0x6163746976697479

const addToActivity = ` DO UPDATE SET accepted = activity.accepted + excluded.accepted,
	succeeded = activity.succeeded + excluded.succeeded, failed = activity.failed + excluded.failed`

var addActivity = database.Bulk{
	SQLite: `INSERT INTO activity (tenant, hour, accepted, succeeded, failed) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (tenant, hour)` + addToActivity,
	Postgres: `INSERT INTO activity (tenant, hour, accepted, succeeded, failed, generation)
		SELECT a.*, COALESCE((
			SELECT generation FROM activity WHERE tenant = a.tenant AND hour = a.hour` + newest + `), 0)
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[]) AS a(tenant, hour)
		ON CONFLICT (tenant, hour, generation)` + addToActivity +
		", generation = activity.generation + " + generationIncrement,
}

// When more than crowdOfTallies tenants have counts, they take tallyTurns turns to be written. Writing all each time
// would come to a row for every other event.
const (
	crowdOfTallies = 256
	tallyTurns     = 8
)

// SaveTallies writes the counts that have gathered. If it fails they are lost.
func (s *Store) SaveTallies(ctx context.Context) error { return s.saveTallies(ctx, false) }

// SaveDueTallies is SaveTallies for a timer. It leaves the tenants of a crowd whose turn has not come.
func (s *Store) SaveDueTallies(ctx context.Context) error { return s.saveTallies(ctx, true) }

func (s *Store) saveTallies(ctx context.Context, inTurns bool) error {
	var activity, refusals database.Args
	s.tallies.Lock()
	inTurns = inTurns && len(s.tallies.activity) > crowdOfTallies
	s.tallies.turn = (s.tallies.turn + 1) % tallyTurns
	// No lane is locked, so every node takes the rows in one order, which rules deadlocks out.
	for _, key := range slices.SortedFunc(maps.Keys(s.tallies.activity), activityKey.compare) {
		isTotal := key.tenant == stamp.At(key.tenant.Env(), 0)
		if inTurns && !isTotal && key.tenant.Lane()%tallyTurns != s.tallies.turn {
			continue
		}
		counts := s.tallies.activity[key]
		activity.Add(key.tenant, key.hour, counts[EventAccepted], counts[AttemptSucceeded], counts[attemptFailed])
		delete(s.tallies.activity, key)
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.tallies.refusals), refusalKey.compare) {
		refusal := s.tallies.refusals[key]
		refusals.Add(key.source, key.cause, refusal.Count, refusal.LastAt.Std().UnixMicro(), refusal.Detail)
	}
	signed := s.tallies.signed
	s.tallies.refusals, s.tallies.signed = nil, nil
	s.tallies.Unlock()
	if len(activity)+len(refusals)+len(signed) == 0 {
		return nil
	}
	return s.Write(ctx, 0, func(t *Txn) error {
		if t.Postgres {
			t.Exec("SELECT pg_advisory_xact_lock($1)", activityLock)
		}
		t.apply(addActivity, activity)
		t.ExecEach(`INSERT INTO refusals (source, cause, count, last_at, detail) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (source, cause) DO UPDATE SET count = refusals.count + excluded.count,
			last_at = excluded.last_at, detail = excluded.detail`, refusals)
		for _, source := range slices.Sorted(maps.Keys(signed)) {
			signed[source].save(t, source)
		}
		return nil
	})
}

// hasUnsavedRefusals reports whether SaveTallies would change what a source shows.
func (s *Store) hasUnsavedRefusals() bool {
	s.tallies.Lock()
	defer s.tallies.Unlock()
	return len(s.tallies.refusals) > 0
}
