package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// idMemory is how long a removed event's id still counts as seen. The extra day covers a
	// provider whose own 90 days began a little after ours.
	idMemory       = 91 * webhook.Day
	activityMemory = 2 * webhook.Day
)

// Retention looks at each event once, when it is as old as the retention period. One that must
// stay goes to kept_events with the time that its period counts from, so that even a million
// old, pending deliveries are not read again at every pass.

// candidate is an event that retention is looking at.
type candidate struct {
	seq, tenant Stamp
	fromSource  bool
	since       int64 // the time that its period counts from
	wasKept     bool
}

// Expire removes some of what is older than the retention period, and reports whether there may be more.
func (s *Store) Expire(ctx context.Context, retention time.Duration) (more bool, err error) {
	err = s.write(ctx, allLanes, func(t *txn) error {
		cutoff := t.now - retention.Microseconds()
		candidates, err := t.findCandidates(cutoff)
		if err != nil {
			return err
		}
		var gone []*candidate
		var kept, unkept database.Args
		for _, c := range candidates {
			if c.wasKept {
				unkept.Add(c.seq)
			}
			if c.since <= cutoff {
				gone = append(gone, c)
			} else {
				kept.Add(c.seq, c.since)
			}
		}
		t.ExecAll("DELETE FROM kept_events WHERE seq = $1", unkept)
		t.ExecAll("INSERT INTO kept_events (seq, since) VALUES ($1, $2)", kept)
		if err := t.removeEvents(gone); err != nil {
			return err
		}
		more, err = t.forgetOld()
		more = more || len(candidates) >= stepSize
		return err
	})
	return more, err
}

func (t *txn) findCandidates(cutoff int64) ([]*candidate, error) {
	var list []*candidate
	collect := func(wasKept bool) database.Scanner {
		return func(row database.Row) error {
			c := &candidate{wasKept: wasKept}
			var sourceID string
			err := row.Scan(&c.seq, &c.tenant, &sourceID)
			c.fromSource, c.since = sourceID != "", c.seq.micros()
			list = append(list, c)
			return err
		}
	}
	t.Query(collect(true), `SELECT e.seq, e.tenant, e.source_id FROM kept_events k INDEXED BY kept_events_by_since CROSS JOIN events e
		WHERE k.since <= $1 AND e.seq = k.seq ORDER BY k.since LIMIT $2`, cutoff, stepSize)
	for _, env := range environments {
		t.Query(collect(false), `SELECT seq, tenant, source_id FROM events
			WHERE seq > COALESCE((SELECT seq FROM sweeps WHERE env = $1), $2) AND seq < $3 ORDER BY seq LIMIT $4`,
			env, stampAt(env, 0), stampAt(env, cutoff), stepSize)
	}
	if err := t.Flush(); err != nil {
		return nil, err
	}

	bySeq, swept := map[Stamp]*candidate{}, map[webhook.Environment]Stamp{}
	var seqs database.Args
	for _, c := range list {
		bySeq[c.seq] = c
		seqs.Add(c.seq)
		if !c.wasKept {
			swept[c.seq.env()] = c.seq
		}
	}
	for env, seq := range swept {
		t.Exec("INSERT INTO sweeps (env, seq) VALUES ($1, $2) ON CONFLICT (env) DO UPDATE SET seq = excluded.seq", env, seq)
	}
	t.QueryAll(func(row database.Row) error {
		var d delivery
		if err := row.Scan(&d.event, &d.state, &d.at); err != nil {
			return err
		}
		c := bySeq[d.event]
		// The provider was told that its event is safe, so that one stays until it is delivered or dismissed.
		if d.state.status() == webhook.Pending || d.state == failed && c.fromSource {
			d.at = t.now
		}
		c.since = max(c.since, d.at)
		return nil
	}, "SELECT event, state, at FROM deliveries WHERE event = $1", seqs)
	err := t.Flush()
	return list, err
}

func (t *txn) removeEvents(list []*candidate) error {
	var seqs, tenants database.Args
	newest := map[Stamp]Stamp{}
	for _, c := range list {
		seqs.Add(c.seq)
		newest[c.tenant] = max(newest[c.tenant], c.seq)
	}
	for owner, seq := range newest {
		tenants.Add(owner, seq)
	}

	var ids database.Args
	t.QueryAll(func(row database.Row) error {
		var seq, owner Stamp
		var id string
		var digest []byte
		err := row.Scan(&seq, &owner, &id, &digest)
		ids.Add(seq, owner, id, digest)
		return err
	}, "SELECT seq, tenant, id, digest FROM events WHERE seq = $1", seqs)
	if err := t.keepStates(seqs); err != nil {
		return err
	}
	t.ExecAll("INSERT INTO removed_events (seq, tenant, id, digest) VALUES ($1, $2, $3, $4)", ids)
	t.ExecAll("DELETE FROM attempts WHERE event = $1", seqs)
	t.ExecAll("DELETE FROM deliveries WHERE event = $1", seqs)
	t.ExecAll("DELETE FROM events WHERE seq = $1", seqs)
	t.ExecAll("UPDATE tenants SET removed = $2 WHERE ref = $1 AND removed < $2", tenants)
	return nil
}

// keepStates copies the data of the events that are a resource's state, a few megabytes at a time.
func (t *txn) keepStates(events database.Args) error {
	var seqs []Stamp
	t.QueryAll(database.Collect(&seqs), `SELECT e.seq FROM events e CROSS JOIN resources r
		WHERE e.seq = $1 AND e.resource_id <> '' AND r.id = e.resource_id AND r.tenant = e.tenant AND r.seq = e.seq`, events)
	err := t.Flush()
	for err == nil && len(seqs) > 0 {
		var some []Stamp
		if some, err = t.fitPage(seqs); err != nil {
			break
		}
		var states database.Args
		t.QueryAll(func(row database.Row) error {
			var seq Stamp
			var body []byte
			if err := row.Scan(&seq, &body); err != nil {
				return err
			}
			envelope, err := webhook.ParseEnvelope(body)
			states.Add(seq, envelope.ID, []byte(envelope.Data))
			return err
		}, "SELECT seq, body FROM events WHERE seq = $1", database.Each(some))
		err, seqs = t.Flush(), seqs[len(some):]
		t.ExecAll("INSERT INTO states (seq, event_id, data) VALUES ($1, $2, $3)", states)
	}
	return err
}

// forgetOld removes old ids, counts and passes, and reports whether there may be more.
func (t *txn) forgetOld() (bool, error) {
	var ids []Stamp
	var hashes [][]byte
	var hours []int64
	for _, env := range environments {
		t.Query(database.Collect(&ids), "SELECT seq FROM removed_events WHERE seq >= $1 AND seq < $2 ORDER BY seq LIMIT $3",
			stampAt(env, 0), stampAt(env, t.now-idMemory.Microseconds()), stepSize)
	}
	t.Query(database.Collect(&hashes), "SELECT hash FROM passes INDEXED BY passes_by_expiry WHERE expires_at < $1 LIMIT $2", t.now, stepSize)
	t.Query(database.Collect(&hours), "SELECT hour FROM activity INDEXED BY activity_by_hour WHERE hour < $1 LIMIT 1", t.now-activityMemory.Microseconds())
	err := t.Flush()
	t.ExecAll("DELETE FROM removed_events WHERE seq = $1", database.Each(ids))
	t.ExecAll("DELETE FROM passes WHERE hash = $1", database.Each(hashes))
	t.ExecAll("DELETE FROM activity WHERE hour = $1", database.Each(hours))
	return len(ids) >= stepSize || len(hashes) == stepSize || len(hours) > 0, err
}
