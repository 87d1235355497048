package store

import "context"

// TakeOver frees the deliveries whose leases have ended, so that any node can attempt them again.
// It reports whether there may be more.
func (s *Store) TakeOver(ctx context.Context) (more bool, err error) {
	return s.takeOver(ctx, 0)
}

// TakeOverAll frees every leased delivery and lookup. It is for the start of a server that is alone on its database.
func (s *Store) TakeOverAll(ctx context.Context) (err error) {
	for more := true; more; {
		if more, err = s.takeOver(ctx, never); err != nil {
			return err
		}
	}
	return s.write(ctx, allLanes, func(t *txn) error {
		t.Exec("UPDATE watches SET lease = 0, due_at = $1 WHERE lease <> 0", t.now)
		t.Exec("UPDATE reconcilers SET lease = 0, catch_up_at = $1 WHERE lease <> 0", t.now)
		return nil
	})
}

// takeOver frees the leases that have ended, or that end by the given time.
func (s *Store) takeOver(ctx context.Context, endingBy int64) (more bool, err error) {
	const selectEnded = selectDeliveries + "INDEXED BY deliveries_sending WHERE d.state = 'sending' AND d.at <= $1 ORDER BY d.endpoint, d.event LIMIT $2"
	var ended []*delivery
	err = s.read(ctx, func(r *reader) error {
		now, err := r.currentTime()
		r.Query(collectDeliveries(&ended), selectEnded, max(now, endingBy), 1)
		return err
	})
	if err != nil || len(ended) == 0 {
		return false, err
	}
	ended = nil
	err = s.write(ctx, allLanes, func(t *txn) error {
		t.Query(collectDeliveries(&ended), selectEnded, max(t.now, endingBy), stepSize)
		if err := t.loadQueuesOf(&ended); err != nil {
			return err
		}
		for _, d := range ended {
			t.abandon(d)
		}
		return nil
	})
	return len(ended) == stepSize, err
}
