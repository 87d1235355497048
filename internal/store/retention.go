package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Retention looks at each event once, when its stamp is as old as the retention period; the table sweeps
// says how far it has come. An event that must stay goes to kept_events with the time that its period counts
// from, so that even a million old, pending deliveries are not read again at every sweep.

const (
	// sweepSize is how many events one sweep hands to the lanes' jobs.
	sweepSize = 8000

	// idMemory is how long a removed event's id still counts as seen. The extra day covers a
	// provider whose own 90 days began a little after ours.
	idMemory       = 91 * webhook.Day
	activityMemory = 2 * webhook.Day
)

// Retain takes a step of the jobs or, if retention has none that can go on, starts those that remove what is
// older than its period. It reports whether there may be more to do.
func (r JobRunner) Retain(ctx context.Context, period time.Duration) (more bool, err error) {
	now, err := r.Store.retentionTime(ctx)
	if err != nil {
		return false, err
	}
	var left []sweepJob
	err = r.Store.Read(ctx, func(reader *Reader) (err error) {
		left, err = sweepJobs(reader)
		return err
	})
	if err != nil {
		return false, err
	}
	var failure error
	if len(left) > 0 {
		if more, failure = r.Step(ctx); more || failure == nil || apperr.CodeOf(failure) == apperr.CodeUnavailable {
			return more, failure
		}
	}
	// A job that fails, as on a damaged event, may do so for ever. The next sweep goes ahead beside it.
	more, err = r.startSweep(ctx, now, period, left)
	moreUsage, usageErr := r.Store.forgetUsage(ctx, now, period)
	return more || moreUsage, errors.Join(failure, err, usageErr)
}

// startSweep stores retention's next jobs, unless it has others than those that are stuck. It reports whether there
// were any to store.
func (r JobRunner) startSweep(
	ctx context.Context, now time.Time, period time.Duration, stuck []sweepJob,
) (bool, error) {
	var plan sweep
	err := r.Store.Read(ctx, func(reader *Reader) (err error) {
		plan, err = planSweep(reader, now, period, stuck)
		return err
	})
	if err != nil || len(plan.jobs) == 0 {
		return false, err
	}
	return true, r.Store.Write(ctx, operatorLane, func(t *Txn) error {
		// another node has been quicker
		if left, err := sweepJobs(&t.Reader); err != nil || !slices.Equal(left, stuck) {
			return err
		}
		database.UseSpareRoom(t.Tx)
		plan, err := planSweep(&t.Reader, now, period, stuck)
		for _, job := range plan.jobs {
			t.AddJob(job)
		}
		t.ExecEach("INSERT INTO sweeps (env, seq) VALUES ($1, $2) ON CONFLICT (env) DO UPDATE SET seq = excluded.seq",
			plan.positions)
		return err
	})
}

// sweepJob identifies one of retention's jobs by its work, so that a sweep does not add a copy of one that is stuck.
type sweepJob struct {
	kind         JobKind
	lane, endRow stamp.Stamp
}

// sweepJobs returns those that have not finished.
func sweepJobs(r *Reader) (jobs []sweepJob, err error) {
	err = r.Query(func(row database.Row) error {
		var job sweepJob
		err := row.Scan(&job.kind, &job.lane, &job.endRow)
		jobs = append(jobs, job)
		return err
	}, "SELECT kind, subject, end_row FROM jobs WHERE subject >= 0 AND subject < $1 AND kind IN ($2, $3, $4) ORDER BY subject, kind, end_row",
		stamp.Lanes, jobExpireEvents, jobExpireWatches, jobForgetOld)
	return jobs, err
}

// sweep is retention's next jobs.
type sweep struct {
	jobs      []Job
	positions database.Args // how far these reach in each environment
}

// planSweep leaves out the jobs that would only repeat one that is stuck.
func planSweep(r *Reader, now time.Time, period time.Duration, stuck []sweepJob) (plan sweep, err error) {
	cutoff := now.Add(-period).UnixMicro()
	expire := func(lane int, rows stamp.Span) {
		plan.jobs = append(plan.jobs,
			Job{
				Kind: jobExpireEvents, Subject: stamp.Stamp(lane), Rows: rows,
				Times: stamp.Span{High: stamp.At(webhook.Test, cutoff)},
			})
	}
	for _, env := range stamp.Environments {
		var old []stamp.Stamp
		err := r.Query(database.Collect(&old), `SELECT seq FROM events
			WHERE seq > COALESCE((SELECT seq FROM sweeps WHERE env = $1), $2) AND seq < $3 ORDER BY seq LIMIT $4`,
			env, stamp.At(env, 0), stamp.At(env, cutoff), sweepSize)
		if err != nil {
			return plan, err
		}
		for lane, rows := range spansByLane(old) {
			if rows.High != 0 {
				expire(lane, rows)
			}
		}
		if len(old) > 0 {
			plan.positions.Add(env, old[len(old)-1])
		}
	}

	var kept []stamp.Stamp
	var lanes database.Args
	for lane := range stamp.Lanes {
		lanes.Add(lane, cutoff, 1)
	}
	if err := r.QueryEach(database.Collect(&kept), "SELECT seq"+fromKept(r), lanes); err != nil {
		return plan, err
	}
	for _, seq := range kept {
		expire(seq.Lane(), stamp.Span{})
	}
	watchJobs, err := planWatchExpiry(r, cutoff)
	if plan.jobs = append(plan.jobs, watchJobs...); err != nil {
		return plan, err
	}
	old, err := findOld(r, now, 1)
	if !old.isEmpty() {
		plan.jobs = append(plan.jobs,
			Job{Kind: jobForgetOld, Times: stamp.Span{High: stamp.At(webhook.Test, now.UnixMicro())}})
	}
	plan.jobs = slices.DeleteFunc(plan.jobs, func(job Job) bool {
		return slices.Contains(stuck, sweepJob{job.Kind, job.Subject, job.Rows.High})
	})
	return plan, err
}

// spansByLane returns the span that each lane has among some stamps in rising order.
func spansByLane(stamps []stamp.Stamp) (spans [stamp.Lanes]stamp.Span) {
	for _, seq := range stamps {
		spans[seq.Lane()] = stamp.Span{Low: cmp.Or(spans[seq.Lane()].Low, seq), High: seq + 1}
	}
	return spans
}

// fromKept ends a query for at most $3 kept events of the lane $1 whose period began by the time $2.
func fromKept(r *Reader) string {
	return " FROM kept_events" + r.IndexedBy("kept_events_by_lane") +
		"WHERE seq % 16 = $1 AND since <= $2 ORDER BY since LIMIT $3"
}

// oldRows are the keys of rows that are no longer needed.
type oldRows struct {
	ids               []stamp.Stamp
	sessions, repeats [][]byte
	counts            database.Args
}

func (old oldRows) isEmpty() bool {
	return len(old.ids)+len(old.sessions)+len(old.repeats)+len(old.counts) == 0
}

func findOld(r *Reader, now time.Time, limit int) (old oldRows, err error) {
	var spans database.Args
	for _, env := range stamp.Environments {
		spans.Add(stamp.At(env, 0), stamp.At(env, now.Add(-idMemory).UnixMicro()), limit)
	}
	err = cmp.Or(
		r.QueryEach(database.Collect(&old.ids),
			"SELECT seq FROM removed_events WHERE seq >= $1 AND seq < $2 ORDER BY seq LIMIT $3", spans),
		r.Query(database.Collect(&old.sessions),
			"SELECT hash FROM sessions"+r.IndexedBy("sessions_by_expiry")+"WHERE expires_at < $1 LIMIT $2",
			now.UnixMicro(), limit),
		r.Query(database.Collect(&old.repeats),
			"SELECT hash FROM repeats"+r.IndexedBy("repeats_by_expiry")+"WHERE expires_at < $1 LIMIT $2",
			now.UnixMicro(), limit),
		r.Query(func(row database.Row) error {
			var tenant, hour int64
			err := row.Scan(&tenant, &hour)
			old.counts.Add(tenant, hour)
			return err
		}, "SELECT tenant, hour FROM activity"+r.IndexedBy("activity_by_hour")+"WHERE hour < $1 LIMIT $2",
			now.Add(-activityMemory).UnixMicro(), limit),
	)
	return old, err
}

// forgetOld removes rows of every lane. It needs no lock on them, since nothing changes such a row any more.
func forgetOld(t *Txn, job *Job) (bool, error) {
	old, err := findOld(&t.Reader, micros.Time(job.Times.High.Micros()), StepSize)
	t.ExecEach("DELETE FROM removed_events WHERE seq = $1", database.Each(old.ids))
	t.ExecEach("DELETE FROM sessions WHERE hash = $1", database.Each(old.sessions))
	t.ExecEach("DELETE FROM repeats WHERE hash = $1 AND expires_at + 0 < $2",
		database.Each(old.repeats).With(job.Times.High.Micros()))
	t.ExecEach("DELETE FROM activity WHERE tenant = $1 AND hour = $2", old.counts)
	t.Purge()
	return max(len(old.ids), len(old.sessions), len(old.repeats), len(old.counts)) < StepSize, err
}
