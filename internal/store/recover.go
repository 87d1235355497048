package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// recovery mirrors the table recoveries.
type recovery struct {
	ref, endpoint Stamp
	events        span
	remaining     int
}

const inSpan = "AND " + listedEvent + " >= $3 AND " + listedEvent + " < $4"

var recoverable = []state{failed, waiting, held}

// Recover counts what an endpoint has missed and, unless it is a dry run, starts sending it again.
// The first step is taken here, and ContinueRecoveries takes the rest.
func (s *Store) Recover(ctx context.Context, act Act, endpointID string, request webhook.Recovery) (int, error) {
	job := recovery{events: spanOf(act.Tenant.Env, request.Since, request.Until)}
	err := s.read(ctx, func(r *reader) error {
		e, err := r.endpoint(act.Tenant, endpointID)
		if err != nil {
			return err
		}
		if e.closed() != "" && !request.DryRun {
			return errDisabled(endpointID)
		}
		var laneClock int64
		r.Query(database.Into(&laneClock), "SELECT last_stamp FROM lanes WHERE lane = $1", e.Ref.lane())
		if err := r.Flush(); err != nil {
			return err
		}
		job.endpoint, job.events.high = e.Ref, min(job.events.high, stampAt(act.Tenant.Env, laneClock+1))
		r.QueryAll(func(row database.Row) error {
			var count int
			err := row.Scan(&count)
			job.remaining += count
			return err
		}, "SELECT COUNT(*) FROM deliveries d "+inState+inSpan, job.args())
		return nil
	})
	count := job.remaining
	if err != nil || request.DryRun {
		return count, err
	}
	return count, s.write(ctx, laneOf(job.endpoint), func(t *txn) error {
		job.ref = t.stamp(job.endpoint)
		t.Exec("INSERT INTO recoveries (ref, endpoint, next_event, end_event, remaining) VALUES ($1, $2, $3, $4, $5)",
			job.ref, job.endpoint, job.events.low, job.events.high, job.remaining)
		t.audit(act, "endpoint.recover", endpointID, fmt.Sprintf("%d deliveries since %s", count, request.Since))
		var inFlight []*delivery
		t.Query(collectDeliveries(&inFlight), selectSending, job.endpoint)
		if err := t.stepRecovery(job); err != nil {
			return err
		}
		for _, d := range inFlight {
			if job.events.low <= d.event && d.event < job.events.high {
				t.revive(d, wishRecover)
			}
		}
		return nil
	})
}

func (job recovery) args(more ...any) (args database.Args) {
	for _, s := range recoverable {
		args.Add(append([]any{job.endpoint, s, job.events.low, job.events.high}, more...)...)
	}
	return args
}

// stepRecovery revives the oldest deliveries that the recovery has not reached.
func (t *txn) stepRecovery(job recovery) error {
	var list []*delivery
	t.QueryAll(collectDeliveries(&list), selectDeliveries+inState+inSpan+" ORDER BY "+listedEvent+" LIMIT $5", job.args(stepSize))
	if err := t.loadQueues(job.endpoint); err != nil {
		return err
	}
	if t.queue(job.endpoint).endpoint.closed() != "" {
		list = nil
	}
	slices.SortFunc(list, func(a, b *delivery) int { return cmp.Compare(a.event, b.event) })
	list = list[:min(len(list), stepSize)]
	for _, d := range list {
		t.revive(d, wishRecover)
	}
	if len(list) < stepSize {
		t.Exec("DELETE FROM recoveries WHERE ref = $1", job.ref)
	} else {
		t.Exec("UPDATE recoveries SET next_event = $2, remaining = $3 WHERE ref = $1", job.ref, list[stepSize-1].event+1, max(job.remaining-stepSize, 0))
	}
	return nil
}

// ContinueRecoveries takes one step of each recovery, and reports whether there were any.
func (s *Store) ContinueRecoveries(ctx context.Context) (more bool, err error) {
	var refs []Stamp
	err = s.read(ctx, func(r *reader) error {
		r.Query(database.Collect(&refs), "SELECT ref FROM recoveries ORDER BY ref")
		return nil
	})
	for i := 0; err == nil && i < len(refs); i++ {
		err = s.write(ctx, laneOf(refs[i]), func(t *txn) error {
			var job recovery
			t.Query(database.Into(&job.ref, &job.endpoint, &job.events.low, &job.events.high, &job.remaining),
				"SELECT ref, endpoint, next_event, end_event, remaining FROM recoveries WHERE ref = $1", refs[i])
			if err := t.Flush(); err != nil || job.ref == 0 { // another node may have finished it
				return err
			}
			return t.stepRecovery(job)
		})
	}
	return len(refs) > 0, err
}
