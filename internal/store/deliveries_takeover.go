package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// TakeOver frees the deliveries whose leases have ended, so that any node can attempt them again.
// It reports whether there may be more.
func (s *Store) TakeOver(ctx context.Context) (more bool, err error) { return s.takeOver(ctx, 0) }

// TakeOverAll frees every leased delivery, lookup and job. It is for the start of a server that is alone on its
// database.
func (s *Store) TakeOverAll(ctx context.Context) (err error) {
	for more := true; more; {
		if more, err = s.takeOver(ctx, micros.Never); err != nil {
			return err
		}
	}
	return s.Write(ctx, allLanes, func(t *Txn) error {
		t.Exec("UPDATE watches SET lease = 0, due_at = $1 WHERE lease <> 0", t.Now.UnixMicro())
		t.Exec("UPDATE reconcilers SET lease = 0, catch_up_at = $1 WHERE lease <> 0", t.Now.UnixMicro())
		t.Exec("UPDATE reconcilers SET due_from = $1 WHERE due_from > $1", t.Now.UnixMicro())
		t.Exec("UPDATE jobs SET leased_until = 0 WHERE leased_until > 0")
		t.Purge() // The last server may have been killed between an erasure and its purge.
		return nil
	})
}

// takeOver frees some of the leases that have ended, or that end by the given time. It locks one lane at a time.
func (s *Store) takeOver(ctx context.Context, endingBy int64) (more bool, err error) {
	var byLane [stamp.Lanes]database.Args
	var look *pollRun
	count := 0
	err = s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if err != nil {
			return err
		}
		look = s.leasesFloor.begin(clock)
		return look.query(r, "deliveries", func(row database.Row) error {
			var event, endpoint, lease stamp.Stamp
			var endsAt int64
			err := row.Scan(&event, &endpoint, &lease, &endsAt)
			look.found(endsAt)
			byLane[endpoint.Lane()].Add(event, endpoint, lease)
			count++
			return err
		}, "SELECT d.event, d.endpoint, d.lease, d.at FROM deliveries d"+r.IndexedBy("deliveries_sending")+
			"WHERE d.state = 'sending' AND d.lease >= 0 AND d.at >= $1 AND d.at <= $2 ORDER BY d.at LIMIT $3",
			look.from, max(clock.Now.UnixMicro(), endingBy), StepSize)
	})
	s.leasesFloor.end(look, err)
	for number, ended := range byLane {
		if err != nil || len(ended) == 0 {
			continue
		}
		err = s.writeUnlessBusy(ctx, 1<<number, func(t *Txn) error {
			// A result may have been recorded since the reading, and then the lease is no longer found.
			deliveries, err := t.fetchDeliveries(selectLeased, ended)
			for _, d := range deliveries {
				t.Rules.Abandon(d)
				// No attempt is logged, but a retraction must know that the receiver may have the event.
				t.Exec("UPDATE deliveries SET lease_lost = 1 WHERE event = $1 AND endpoint = $2", d.Event,
					d.Queue.Endpoint)
			}
			return err
		})
		if isBusy(err) {
			count, err = 0, nil
		}
	}
	return count == StepSize, err
}
