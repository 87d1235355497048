package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
)

// When the clock has stepped back, all that was planned by it lies too far ahead: retries, rate limits, leases
// and lookups would each wait out the step. These jobs move those due times back by as much, and never into the past.

func rewindQueues(t *Txn, job *Job) (bool, error) {
	return startInLane(t, job, jobRewindQueue,
		"SELECT endpoint FROM queues WHERE endpoint >= $1 ORDER BY endpoint LIMIT $2")
}

func rewindSources(t *Txn, job *Job) (bool, error) {
	return startInLane(t, job, jobRewindSource,
		"SELECT source FROM reconcilers WHERE source >= $1 ORDER BY source LIMIT $2")
}

// startInLane adds a job for each of the query's next subjects that is in the lane.
func startInLane(t *Txn, job *Job, kind JobKind, query string) (bool, error) {
	var subjects []stamp.Stamp
	err := t.Query(database.Collect(&subjects), query, job.Rows.Low, StepSize)
	for _, subject := range subjects {
		if job.Rows.Low = subject + 1; subject.Lane() == job.Subject.Lane() {
			t.AddJob(Job{Kind: kind, Subject: subject, Rows: stamp.Span{High: t.newStamp(subject)}, Shift: job.Shift})
		}
	}
	return len(subjects) < StepSize, err
}

func rewindQueue(t *Txn, job *Job) (bool, error) {
	rewind := func(d *delivery.Delivery) { t.Rules.Rewind(d, job.Shift) }
	if isFirstStep := job.Rows.Low == 0; isFirstStep {
		q, err := t.loadQueue(job.Subject)
		if err != nil {
			return false, err
		}
		q.Rewind(job.Shift, t.Now)
		inFlight, err := t.inFlight(job.Subject)
		if err != nil {
			return false, err
		}
		for _, d := range inFlight {
			rewind(d)
		}
	}
	return eachDelivery(t, job, rewind, delivery.Waiting, delivery.Held)
}

func rewindSource(t *Txn, job *Job) (bool, error) {
	if isFirstStep := job.Rows.Low == 0; isFirstStep {
		source, err := t.sourceByRef(job.Subject)
		if err != nil || source == nil {
			return true, err
		}
		if err := t.changeSourceState(source, func(state *payment.SourceState) {
			state.Rewind(job.Shift, t.Now)
		}); err != nil {
			return false, err
		}
		job.Rows.Low = -job.Rows.High // The stamps of searches are negative.
	}
	return eachWatch(t, job, "watches_by_seq", " AND seq <> 0",
		func(w *payment.Watch) { w.Rewind(job.Shift, t.Now) })
}
