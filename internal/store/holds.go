package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A hold stops every attempt of an environment, except those for the operator's own tenant. It is one row, which a
// queue reads when it is loaded, so a round that finds its queues in the cache pays nothing for it. Placing or lifting
// a hold therefore visits each lane, to drop the cached queues and to store anew when each is due.

// holdOfQueue is the FROM and WHERE of a subquery for the latest hold h in the environment of the queue q.
var holdOfQueue = fmt.Sprintf("FROM holds h WHERE h.env = (q.endpoint & %d)", stamp.At(webhook.Live, 0))

// queueIsHeld is a column that is 1 if a hold stands in the environment of the queue q.
var queueIsHeld = "COALESCE((SELECT 1 " + holdOfQueue + " AND h.lifted_at = 0), 0)"

// notHeldBetween is the condition that no hold has stopped the queue q between two times, the later of which is now.
// Without it, an endpoint that failed once before a hold would count as failing for all the time that it was not tried.
func notHeldBetween(from, now string) string {
	return fmt.Sprintf(`COALESCE((SELECT 1 %s AND (h.lifted_at = 0 OR h.lifted_at > %s AND h.lifted_at <= %s)
		AND (SELECT t.id FROM tenants t WHERE t.ref = q.tenant) <> '%s'), 0) = 0`,
		holdOfQueue, from, now, webhook.OperatorTenant)
}

// Hold returns the hold that stands in an environment, or the zero value.
func (r *Reader) Hold(env webhook.Environment) (hold webhook.Hold, err error) {
	err = r.Query(func(row database.Row) error {
		var since, atStart int64
		var reason string
		err := row.Scan(&since, &reason, &atStart)
		hold = webhook.Hold{
			Held: true, Since: micros.Shown(since), Reason: webhook.NullIfZero(reason), AtStart: atStart == 1,
		}
		return err
	}, "SELECT since, reason, at_start FROM holds WHERE env = $1 AND lifted_at = 0", stamp.At(env, 0))
	return hold, err
}

// Hold is Reader.Hold in a transaction of its own.
func (s *Store) Hold(ctx context.Context, env webhook.Environment) (hold webhook.Hold, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		hold, err = r.Hold(env)
		return err
	})
	return hold, err
}

// PlaceHold holds the act's environment, and reports whether the hold is new. Once it has returned, no node leases an
// attempt there. A hold that stands already keeps its time, and its reason unless the act gives one.
func (s *Store) PlaceHold(ctx context.Context, act Action) (hold webhook.Hold, placed bool, err error) {
	hold, err = s.changeHold(ctx, act, func(t *Txn, before webhook.Hold) error {
		placed = !before.Held
		if placed || act.Reason != "" && act.Reason != webhook.ZeroIfNull(before.Reason) {
			t.saveHold(act, before, act.Reason, before.AtStart)
		}
		return nil
	})
	return hold, placed, err
}

// HoldAtStart holds both environments for a server that has been started with --hold.
func (s *Store) HoldAtStart(ctx context.Context) error {
	for _, env := range stamp.Environments {
		act := Action{
			Actor: webhook.Actor{ID: "chasqui", Name: "serve --hold"}, Tenant: webhook.Tenant{Env: env},
			Reason: "The server was started with --hold.",
		}
		_, err := s.changeHold(ctx, act, func(t *Txn, before webhook.Hold) error {
			if !before.AtStart {
				t.saveHold(act, before, cmp.Or(webhook.ZeroIfNull(before.Reason), act.Reason), true)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) saveHold(act Action, before webhook.Hold, reason string, atStart bool) {
	since := t.Now
	if before.Held {
		since = before.Since.Std()
	}
	t.Exec(`INSERT INTO holds (env, since, lifted_at, reason, at_start) VALUES ($1, $2, 0, $3, $4) ON CONFLICT (env)
		DO UPDATE SET since = excluded.since, lifted_at = 0, reason = excluded.reason, at_start = excluded.at_start`,
		stamp.At(act.Tenant.Env, 0), since.UnixMicro(), reason, oneIf(atStart))
	t.Audit(act, "hold.place", string(act.Tenant.Env), "")
}

// LiftHold ends the hold of the act's environment, if it has one.
func (s *Store) LiftHold(ctx context.Context, act Action) error {
	_, err := s.changeHold(ctx, act, func(t *Txn, before webhook.Hold) error {
		if !before.Held {
			return nil
		}
		if err := t.checkRetractionsDone(act.Tenant.Env); err != nil {
			return err
		}
		t.Exec("UPDATE holds SET lifted_at = $2 WHERE env = $1", stamp.At(act.Tenant.Env, 0), t.Now.UnixMicro())
		t.Audit(act, "hold.lift", string(act.Tenant.Env), "")
		return nil
	})
	return err
}

// retractionPatience is how long an unfinished retraction keeps a hold from being lifted. It is bounded so that one
// which can never finish, as on a damaged database, does not stop all payments for good.
const retractionPatience = time.Hour

// checkRetractionsDone keeps a hold until the retractions have reached all their events, or the rest would be sent.
func (t *Txn) checkRetractionsDone(env webhook.Environment) error {
	recent := stamp.Between(env, webhook.Time(t.Now.Add(-retractionPatience)), webhook.Time{})
	found, err := t.retractions("ref >= $1 AND ref < $2", recent.Low, recent.High)
	for _, x := range found {
		if !x.Done {
			return apperr.Errorf(apperr.CodeConflict, "the hold stays, since the retraction %s has reached only %d of "+
				"its %d events and the others would be sent; try again when it is done", x.ID, x.Retracted, x.Events)
		}
	}
	return err
}

// holdChange writes what a request makes of the hold that stands, or refuses it.
type holdChange func(t *Txn, before webhook.Hold) error

// changeHold stores a change of the hold, and then makes every lane follow it.
func (s *Store) changeHold(ctx context.Context, act Action, change holdChange) (webhook.Hold, error) {
	after, err := s.storeHold(ctx, act, change)
	if err != nil {
		return after, err
	}
	return after, s.followHoldInLanes(ctx)
}

// storeHold commits a change together with a job for each lane. Without those, a crash before the lanes have been
// visited would leave other nodes sending from their caches, or queues asleep after the hold has been lifted.
func (s *Store) storeHold(ctx context.Context, act Action, change holdChange) (after webhook.Hold, err error) {
	env := act.Tenant.Env
	err = s.writeFor(ctx, act, func(t *Txn) error {
		// Deliveries go on while the disk is full, so it must be possible to stop them then.
		database.UseSpareRoom(t.Tx)
		before, err := t.Hold(env)
		if err != nil {
			return err
		}
		if err := change(t, before); err != nil {
			return err
		}
		if after, err = t.Hold(env); err != nil || after.Held == before.Held {
			return err
		}
		for lane := range stamp.Lanes {
			t.AddJob(Job{Kind: jobFollowHold, Subject: stamp.Stamp(lane), Rows: stamp.All(env)})
		}
		return nil
	})
	return after, err
}

// followHoldInLanes takes one step in each lane, which is enough to stop or free its attempts, and leaves the rest to
// the job runner. Busy lanes come last, or one that a frozen node has locked would keep all after it sending.
func (s *Store) followHoldInLanes(ctx context.Context) error {
	step := func(t *Txn) error {
		job, err := findJob(t, "subject = $1 AND kind = $2 ORDER BY ref DESC LIMIT 1",
			t.held.numbers()[0], jobFollowHold)
		if err != nil || job.Ref == 0 {
			return err
		}
		return takeJobStep(t, job, followHold, s.node)
	}
	var busy Lanes
	for _, lane := range allLanes.Each() {
		if failure := s.writeUnlessBusy(ctx, lane, step); isBusy(failure) {
			busy |= lane
		} else if failure != nil {
			return failure
		}
	}
	for _, lane := range busy.Each() {
		if err := s.Write(ctx, lane, step); err != nil {
			return err
		}
	}
	return nil
}

// followHold loads anew the lane's next queues that have a backlog or are failing. Saving them puts them to sleep or
// wakes them, as the hold now stands. Other nodes drop their cached queues, as after any write outside a round.
func followHold(t *Txn, job *Job) (bool, error) {
	database.UseSpareRoom(t.Tx)
	clear(t.lane(job.Subject).queues)
	var endpoints []stamp.Stamp
	err := t.Query(database.Collect(&endpoints),
		"SELECT endpoint FROM (SELECT endpoint FROM queues"+t.IndexedBy("queues_backlogged")+
			"WHERE waiting > 0 AND endpoint >= $1 AND endpoint < $2 AND endpoint % 16 = $3 "+
			"UNION SELECT endpoint FROM queues"+t.IndexedBy("queues_failing")+
			"WHERE failing_since > 0 AND endpoint + 0 >= $1 AND endpoint + 0 < $2 AND endpoint % 16 = $3"+
			") found ORDER BY endpoint LIMIT CAST($4 AS bigint)", job.Rows.Low, job.Rows.High, job.Subject, StepSize)
	if err != nil {
		return false, err
	}
	t.wantQueues(endpoints...)
	if err := t.Flush(); err != nil {
		return false, err
	}
	for _, endpoint := range endpoints {
		t.queue(endpoint)
		job.Rows.Low = endpoint + 1
	}
	return len(endpoints) < StepSize, nil
}
