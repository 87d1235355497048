package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// StateSweep removes the states that have not changed for a period. An index by age would cost every write of
// every installation, so it reads the table resources from end to end, and locks only the lanes that have such a state.
// Its position is not stored: a node that starts begins again.
type StateSweep struct {
	Store  *Store
	Period time.Duration

	after string // the last id that it has read
}

// oldState is a resource whose state is to go.
type oldState struct {
	resourceKey
	seq stamp.Stamp
}

// Step looks at the next resources, and reports whether there are more.
func (s *StateSweep) Step(ctx context.Context) (more bool, err error) {
	now, err := s.Store.retentionTime(ctx)
	if err != nil {
		return false, err
	}
	var last string
	var old [stamp.Lanes][]oldState
	err = s.Store.Read(ctx, func(r *Reader) (err error) {
		if last, err = lastOfPage(r, "resources", s.after, StepSize); err != nil {
			return err
		}
		return r.Query(func(row database.Row) error {
			var state oldState
			var ahead stamp.Stamp
			err := row.Scan(&state.ID, &state.Tenant, &state.Kind, &state.SourceID, &state.seq, &ahead)
			if (state.seq - ahead).Time().Std().Before(now.Add(-s.Period)) {
				old[state.seq.Lane()] = append(old[state.seq.Lane()], state)
			}
			return err
		}, "SELECT id, tenant, type, source_id, seq, ahead FROM resources WHERE id > $1 AND id <= $2 AND seq > 0",
			s.after, last)
	})
	for lane, states := range old {
		if err == nil && len(states) > 0 {
			err = s.Store.Write(ctx, 1<<lane, func(t *Txn) error { return removeStates(t, states) })
		}
	}
	if err == nil {
		s.after = last
	}
	return err == nil && last != "", err
}

// removeStates leaves a state that has changed since the sweep read it. It also leaves one whose event is still
// pending, because a payment's event is retried without end only while it is known to be the newest.
func removeStates(t *Txn, states []oldState) error {
	var args database.Args
	for _, state := range states {
		args.Add(state.ID, state.Tenant, state.Kind, state.SourceID, state.seq)
	}
	var removed []stamp.Stamp
	err := t.QueryEach(database.Collect(&removed),
		`UPDATE resources SET seq = -seq, detached = 1
		WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = $4 AND seq = $5
		AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.event = $5 AND d.state || '' IN ('waiting', 'held', 'sending'))
		AND NOT EXISTS (SELECT 1 FROM fan_outs f WHERE f.tenant = $2 AND f.event = $5)
		RETURNING -seq`, args)
	t.ExecEach("DELETE FROM states WHERE seq = $1", database.Each(removed))
	if len(removed) > 0 {
		removeAbandonedOrders(t, states)
		t.Purge()
	}
	return err
}

// lastOfPage returns the id at which a page of a table ends, in the order of its column id, or "" if the page is empty.
func lastOfPage(r *Reader, table, after string, size int) (last string, err error) {
	err = r.Query(database.Into(&last),
		"SELECT COALESCE(MAX(id), '') FROM (SELECT id FROM "+table+" WHERE id > $1 ORDER BY id LIMIT $2) page", after,
		size)
	return last, err
}
