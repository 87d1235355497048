package store

import (
	"context"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const hourMicros = int64(time.Hour / time.Microsecond)

// ObservationKind says what was committed.
type ObservationKind int

// The kinds of observation.
const (
	EventAccepted ObservationKind = iota
	AttemptSucceeded
	AttemptFailed
)

// Observation is one committed event or attempt.
type Observation struct {
	Kind       ObservationKind
	FromSource bool          // of an event
	Answered   bool          // of a failed attempt
	Duration   time.Duration // of an attempt
	Age        time.Duration // of its event, when an attempt ended

	tenant Stamp
}

// Env is the environment in which it happened.
func (o Observation) Env() webhook.Environment { return o.tenant.env() }

type activityKey struct {
	tenant Stamp
	hour   int64
}

type refusalKey struct {
	source Stamp
	cause  webhook.RefusalCause
}

// tallies are counts that gather in memory and are written now and then. They only inform, so they
// are not worth a write for each event, and a flood of refusals must not cause one for each request.
type tallies struct {
	sync.Mutex
	activity map[activityKey][AttemptFailed + 1]int64
	refusals map[refusalKey]webhook.Refusal
}

func (s *Store) observe(now int64, observations []Observation) {
	s.tallies.Lock()
	defer s.tallies.Unlock()
	if s.tallies.activity == nil {
		s.tallies.activity = map[activityKey][AttemptFailed + 1]int64{}
	}
	for _, o := range observations {
		for _, owner := range []Stamp{o.tenant, stampAt(o.Env(), 0)} {
			key := activityKey{owner, now - now%hourMicros}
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
	s.tallies.refusals[key] = webhook.Refusal{Cause: cause, Count: s.tallies.refusals[key].Count + 1, LastAt: webhook.Time(at), Detail: detail}
}

// SaveTallies writes the counts that have gathered. If it fails they are lost.
func (s *Store) SaveTallies(ctx context.Context) error {
	var activity, refusals database.Args
	s.tallies.Lock()
	for key, counts := range s.tallies.activity {
		activity.Add(key.tenant, key.hour, counts[EventAccepted], counts[AttemptSucceeded], counts[AttemptFailed])
	}
	for key, refusal := range s.tallies.refusals {
		refusals.Add(key.source, key.cause, refusal.Count, refusal.LastAt.Std().UnixMicro(), refusal.Detail)
	}
	s.tallies.activity, s.tallies.refusals = nil, nil
	s.tallies.Unlock()
	if len(activity)+len(refusals) == 0 {
		return nil
	}
	return s.write(ctx, allLanes, func(t *txn) error {
		t.ExecAll(`INSERT INTO activity (tenant, hour, accepted, succeeded, failed) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (tenant, hour) DO UPDATE SET accepted = activity.accepted + excluded.accepted,
			succeeded = activity.succeeded + excluded.succeeded, failed = activity.failed + excluded.failed`, activity)
		t.ExecAll(`INSERT INTO refusals (source, cause, count, last_at, detail) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (source, cause) DO UPDATE SET count = refusals.count + excluded.count, last_at = excluded.last_at, detail = excluded.detail`, refusals)
		return nil
	})
}

// hasRefusals reports whether SaveTallies would change what a source shows.
func (t *tallies) hasRefusals() bool {
	t.Lock()
	defer t.Unlock()
	return len(t.refusals) > 0
}
