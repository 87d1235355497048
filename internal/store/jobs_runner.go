package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// A job is work that is too long for one transaction: a recovery, retention, closing an endpoint.
//
// A job is a row. Each step holds one lane, touches a bounded number of rows and saves how far it came,
// in one transaction. So deliveries go on between the steps, and after a crash any node goes on from the last.
// A node leases a job by taking a step of it. The lane's lock alone keeps a job correct; the lease only keeps
// the other nodes from waiting for that lock.

const (
	// jobLease is how long a job whose node has stopped waits for another.
	jobLease = 5 * time.Second
	// jobsPerPass is how many jobs take a step before the list is read again.
	jobsPerPass = 64
	// window is how many jobs are read for one pass. It is more than the endpoints of one tenant can have, or that
	// tenant's jobs could fill the list and keep the others waiting.
	window = 4096
)

// jobStep does some of a job's work and moves the job past it. It reports whether the job is done.
type jobStep func(*Txn, *Job) (done bool, err error)

var jobSteps = map[JobKind]jobStep{
	jobRecover:       recoverMissed,
	jobCloseEndpoint: closeEndpoint,
	jobReleaseHeld:   releaseHeld,
	jobRewindQueue:   rewindQueue,
	jobHastenBacklog: hastenBacklog,
	jobFinishFanOut:  finishFanOut,
	jobDeleteWatches: deleteWatches,
	jobLookUpOpen:    lookUpOpen,
	jobLookUpFailing: lookUpFailing,
	jobResendPayment: resendPayment,
	jobSearchOrders:  searchOrders,
	jobRewindSource:  rewindSource,
	jobRewindQueues:  rewindQueues,
	jobRewindSources: rewindSources,
	jobExpireEvents:  expireEvents,
	jobForgetKeys:    forgetKeys,
	jobFollowHold:    followHold,
	jobExpireWatches: expireWatches,
	jobForgetOld:     forgetOld,
	jobEraseResource: eraseResource,
	jobRetract:       retractEvents,

	jobLookUpUnsettled: lookUpUnsettled,

	jobDeleteEvents:   deleteEvents,
	jobDeleteStates:   deleteKeptStates,
	jobDeletePayments: deletePayments,
	jobDeleteIDs:      deleteRemovedIDs,
	jobDeleteOrders:   deleteOrders,

	jobResealEndpoints: reseal("endpoints"),
	jobResealSources:   reseal("sources"),
}

// startJob takes a job's first step in the caller's transaction, which holds the subject's lane, and stores
// the job if that was not the last. So a small job is done when its request is answered.
// One that overlaps a stored job only joins that.
func startJob(t *Txn, job Job) error {
	if merged, err := t.mergeJob(job); merged || err != nil {
		return err
	}
	done, err := jobSteps[job.Kind](t, &job)
	if err == nil && !done {
		t.AddJob(job)
	}
	return err
}

// JobRunner is one node's part in the jobs.
type JobRunner struct {
	Store *Store
	// Node tells this node's leases from those of others. It is not 0.
	Node int64
}

// jobIsFree is the condition for a job that the node $1 can step, with now as $2 and the end of a new lease as $3.
// A lease that ends later than a new one was given by a clock that has since stepped back.
const jobIsFree = "(owner = $1 OR leased_until <= $2 OR leased_until > $3)"

func (r JobRunner) leaseArgs(now time.Time, rest ...any) []any {
	return append([]any{r.Node, now.UnixMicro(), now.Add(jobLease).UnixMicro()}, rest...)
}

// waitingJob is a job in the line.
type waitingJob struct {
	Job
	// turn is the job's tenant or, for the job of a lane, the job itself. Each gets one step in a pass.
	turn stamp.Stamp
}

// Step takes one step for each tenant, of the job that has waited longest, and
// reports whether any of them went on.
// A job that fails, or whose lane is busy, does not hold the others up.
func (r JobRunner) Step(ctx context.Context) (more bool, err error) {
	var free []waitingJob
	err = r.Store.Read(ctx, func(reader *Reader) error {
		clock, err := reader.readClock()
		if err != nil {
			return err
		}
		return reader.Query(func(row database.Row) error {
			var job waitingJob
			err := row.Scan(&job.Ref, &job.Subject, &job.turn)
			if job.Subject < stamp.Lanes {
				job.turn = job.Ref
			}
			free = append(free, job)
			return err
		}, `SELECT j.ref, j.subject, COALESCE((SELECT e.tenant FROM endpoints e WHERE e.ref = j.subject),
			(SELECT s.tenant FROM sources s WHERE s.ref = j.subject), j.subject)
			FROM jobs j WHERE `+jobIsFree+" ORDER BY j.leased_until, j.ref LIMIT $4", r.leaseArgs(clock.Now, window)...)
	})
	var busy Lanes
	tried, served := 0, map[stamp.Stamp]bool{}
	for _, job := range free {
		lane := LaneOf(job.Subject)
		if lane&busy != 0 || served[job.turn] {
			continue
		}
		if tried++; tried > jobsPerPass {
			break
		}
		failure := r.Store.writeUnlessBusy(ctx, lane, func(t *Txn) error { return r.step(t, job.Ref) })
		if isBusy(failure) {
			busy |= lane
			continue
		}
		if errors.Is(failure, database.ErrDiskFull) { // It waits for room, which the jobs behind it may make.
			err = cmp.Or(err, r.sendToBack(ctx, job))
			continue
		}
		if apperr.CodeOf(failure) == apperr.CodeUnavailable {
			return false, failure
		}
		if failure != nil {
			failure = errors.Join(failure, r.sendToBack(ctx, job))
		}
		served[job.turn] = failure == nil
		more, err = more || failure == nil, cmp.Or(err, failure)
	}
	return more, err
}

// sendToBack leases a job whose step has failed and been rolled back, which moves it to the end of the line. Otherwise
// it would be tried first in every pass, and enough failing jobs would keep all others from running.
func (r JobRunner) sendToBack(ctx context.Context, job waitingJob) error {
	return r.Store.writeUnlessBusy(ctx, LaneOf(job.Subject), func(t *Txn) error {
		t.Exec("UPDATE jobs SET owner = $1, leased_until = $3 WHERE ref = $4 AND "+jobIsFree,
			r.leaseArgs(t.Now, job.Ref)...)
		return nil
	})
}

// finishJobs takes the steps of a subject's jobs of one kind until none is left, for a caller that waits for their
// work.
func finishJobs(ctx context.Context, l *Store, subject stamp.Stamp, kind JobKind) error {
	return finishJobsBy(ctx, l, subject, kind, jobSteps[kind])
}

func finishJobsBy(ctx context.Context, l *Store, subject stamp.Stamp, kind JobKind, step jobStep) (err error) {
	for found := true; found && err == nil; {
		err = l.Write(ctx, LaneOf(subject), func(t *Txn) error {
			job, err := findJob(t, "subject = $1 AND kind = $2 LIMIT 1", subject, kind)
			if found = job.Ref != 0; err != nil || !found {
				return err
			}
			return takeJobStep(t, job, step, 0)
		})
	}
	return err
}

func (r JobRunner) step(t *Txn, ref stamp.Stamp) error {
	job, err := findJob(t, "ref = $4 AND "+jobIsFree, r.leaseArgs(t.Now, ref)...)
	if err != nil || job.Ref == 0 { // another node has finished it, or leased it
		return err
	}
	return takeJobStep(t, job, jobSteps[job.Kind], r.Node)
}

func findJob(t *Txn, condition string, args ...any) (Job, error) {
	found, err := t.jobs(condition, args...)
	if len(found) == 0 {
		return Job{}, err
	}
	return found[0], err
}

func takeJobStep(t *Txn, job Job, step jobStep, owner int64) error {
	done, err := step(t, &job)
	switch {
	case err != nil:
		return fmt.Errorf("job %s: %w", job.Kind, err)
	case done:
		t.Exec("DELETE FROM jobs WHERE ref = $1", job.Ref)
	default:
		t.Exec("UPDATE jobs SET next_row = $2, remaining = $3, name = $4, owner = $5, leased_until = $6 WHERE ref = $1",
			job.Ref, job.Rows.Low, job.Remaining, job.Name, owner, t.Now.Add(jobLease).UnixMicro())
	}
	return nil
}
