package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// countPatience is how long a request counts. It then answers with a lower bound, before its client gives up.
	countPatience = 20 * time.Second
	// countTurn is after how long a count gives its connection back, so that no transaction comes near txTimeout.
	countTurn = 250 * time.Millisecond
	// countedAtOnce is about how many entries of an index one piece of a count reads.
	countedAtOnce = 200_000
)

// recoveryCounter counts what recoveries will send, in pieces of bounded size.
type recoveryCounter struct {
	store *Store
	until time.Time
	piece int
}

func (s *Store) newRecoveryCounter() recoveryCounter {
	return recoveryCounter{store: s, until: time.Now().Add(countPatience), piece: countedAtOnce}
}

// inPieces calls piece until that is done, and reports whether it was before the counter's time ran out.
func (c recoveryCounter) inPieces(ctx context.Context, piece func(*Reader) (bool, error)) (done bool, err error) {
	for !done && err == nil && time.Now().Before(c.until) {
		err = c.store.list(ctx, func(r *Reader) (err error) {
			for end := time.Now().Add(countTurn); !done && err == nil && time.Now().Before(end); {
				done, err = piece(r)
			}
			return err
		})
	}
	return done, err
}

// count fills in the counts of some plans, which must all be of one request and one lane. Unless it is for a dry run,
// it also counts what each will have to reach once it has joined the running recoveries that it overlaps.
func (c recoveryCounter) count(ctx context.Context, plans []recoveryPlan, dryRun bool) error {
	if err := c.countAlone(ctx, plans); err != nil || dryRun {
		return err
	}
	var joined []recoveryPlan
	var places []int
	err := c.store.list(ctx, func(r *Reader) error {
		for i, plan := range plans {
			merged, _, err := r.merged(plan.Job)
			if err != nil {
				return err
			}
			if merged.Remaining = 0; merged.Rows != plan.Rows {
				joined, places = append(joined, recoveryPlan{Job: merged}), append(places, i)
			}
		}
		return nil
	})
	for i := 0; err == nil && i < len(joined); i++ {
		err = c.countAlone(ctx, joined[i:i+1])
		plans[places[i]].together = joined[i].Remaining
	}
	return err
}

func (c recoveryCounter) countAlone(ctx context.Context, plans []recoveryPlan) error {
	done, err := c.countMissed(ctx, plans)
	if done && plans[0].Name != "" {
		done, err = c.countIncluded(ctx, plans)
	}
	for i := range plans {
		plans[i].AtLeast = !done
	}
	return err
}

// uncountedDeliveries are those of a plan in one state, from a stamp on.
type uncountedDeliveries struct {
	plan  *recoveryPlan
	state delivery.State
	from  stamp.Stamp
}

func (c recoveryCounter) countMissed(ctx context.Context, plans []recoveryPlan) (bool, error) {
	var left []uncountedDeliveries
	for i := range plans {
		for _, state := range recoverable {
			left = append(left, uncountedDeliveries{&plans[i], state, plans[i].Rows.Low})
		}
	}
	return c.inPieces(ctx, func(r *Reader) (bool, error) {
		job, limit := plans[0].Job, c.piece/len(left)+1
		var args database.Args
		from := job.Rows.High
		for _, u := range left {
			args.Add(u.plan.Subject, u.state, u.from, job.Rows.High, limit)
			from = min(from, u.from)
		}
		resent, err := r.resentCondition(job, from)
		if err != nil {
			return false, err
		}
		event, next := r.AsIndexed("d.event"), 0
		err = r.QueryEach(func(row database.Row) error {
			var read, count int
			var last stamp.Stamp
			err := row.Scan(&read, &count, &last)
			u := &left[next]
			next, u.from, u.plan.Remaining = next+1, last+1, u.plan.Remaining+count
			if read < limit {
				u.plan = nil
			}
			return err
		}, "SELECT COUNT(*), COUNT(resent), COALESCE(MAX(event), 0) FROM (SELECT d.event, "+resent+
			" AS resent FROM deliveries d"+r.inState()+" AND "+event+" >= $3 AND "+event+" < $4 ORDER BY "+event+
			" LIMIT $5) piece", args)
		left = slices.DeleteFunc(left, func(u uncountedDeliveries) bool { return u.plan == nil })
		return len(left) == 0, err
	})
}

// resentCondition returns an expression that is NULL for a delivery d, from a stamp on, that the job would skip. It
// names a column only if that can matter, because visiting each row takes far longer than reading the index.
func (r *Reader) resentCondition(job Job, from stamp.Stamp) (string, error) {
	var aheadUntil int64
	err := r.Query(database.Into(&aheadUntil), "SELECT ahead_until FROM lanes WHERE lane = $1"+newest,
		job.Subject.Lane())
	condition := "1 = 1"
	// A stamp tells its event's time, unless it was drawn after the clock had stepped back.
	if from.Micros() <= aheadUntil && aheadUntil > 0 || job.Rows.High > job.Times.High {
		condition = fmt.Sprintf("d.event - d.ahead >= %d AND d.event - d.ahead < %d", job.Times.Low, job.Times.High)
	}
	// This is mayResend in SQL. The two must agree, or the count would promise deliveries that the job skips.
	if job.ByTenant {
		condition += fmt.Sprintf(" AND (d.state <> 'failed' OR d.attempts < %d)", webhook.MaxReplayedAttempts)
	}
	return "CASE WHEN " + condition + " THEN 1 END", err
}

// countIncluded walks the events as the plans' jobs will, so that the counts cannot differ from what those do.
func (c recoveryCounter) countIncluded(ctx context.Context, plans []recoveryPlan) (bool, error) {
	endpoints, err := c.store.endpointsOfPlans(ctx, plans)
	if err != nil {
		return false, err
	}
	job := plans[0].Job
	return c.inPieces(ctx, func(r *Reader) (bool, error) {
		if e := endpoints[job.Subject]; e != nil { // Otherwise it has been deleted meanwhile.
			found, err := r.nextIncluded(e, job)
			plan := &plans[0]
			plan.Unsent, plan.Delivered = plan.Unsent+len(found.unsent), plan.Delivered+len(found.delivered)
			plan.Remaining += len(found.unsent) + len(found.delivered)
			if job.Rows.Low = found.end; err != nil || found.end < job.Rows.High {
				return false, err
			}
		}
		if plans = plans[1:]; len(plans) > 0 {
			job = plans[0].Job
		}
		return len(plans) == 0, nil
	})
}
