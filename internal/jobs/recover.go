package jobs

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var recoverable = []engine.State{engine.Failed, engine.Waiting, engine.Held}

// PlanRecovery returns the job that sends an endpoint what it has missed, with the count of that in Remaining.
func PlanRecovery(r *ledger.Reader, e *ledger.Endpoint, request webhook.Recovery) (job ledger.Job, err error) {
	job = ledger.Job{Kind: ledger.Recover, Subject: e.Ref, Times: stamp.Between(e.Tenant.Env, request.Since, request.Until)}
	if job.Rows, err = r.StampsOf(job.Times); err != nil {
		return job, err
	}
	var lastStamp int64 // a recovery leaves out the events that are accepted after its request
	if err := r.Query(database.Into(&lastStamp), "SELECT last_stamp FROM lanes WHERE lane = $1", e.Ref.Lane()); err != nil {
		return job, err
	}
	job.Rows.High = min(job.Rows.High, stamp.At(e.Tenant.Env, lastStamp+1))

	var args database.Args
	for _, state := range recoverable {
		args.Add(e.Ref, state, job.Rows.Low, job.Rows.High, job.Times.Low, job.Times.High)
	}
	var counts []int
	event := r.AsIndexed("d.event")
	err = r.QueryEach(database.Collect(&counts), "SELECT COUNT(*) FROM deliveries d"+r.InState()+
		" AND "+event+" >= $3 AND "+event+" < $4 AND d.event - d.ahead >= $5 AND d.event - d.ahead < $6", args)
	for _, count := range counts {
		job.Remaining += count
	}
	return job, err
}

// StartRecovery is Start for the job of PlanRecovery. It also reaches the attempts that are in flight.
func StartRecovery(t *ledger.Txn, job ledger.Job) error {
	inFlight, err := t.InFlight(job.Subject)
	if err != nil {
		return err
	}
	for _, d := range inFlight {
		if job.Rows.Holds(d.Event) && job.Times.Holds(d.Event-d.Ahead) {
			t.Rules.Resend(d, engine.CommandRecover)
		}
	}
	return Start(t, job)
}

// recoverMissed resends the oldest of the deliveries that the recovery has not reached yet.
func recoverMissed(t *ledger.Txn, job *ledger.Job) (bool, error) {
	q, err := t.LoadQueue(job.Subject)
	if err != nil || q.Policy.Closed() != "" {
		return true, err
	}
	return eachDelivery(t, job, func(d *engine.Delivery) {
		if job.Times.Holds(d.Event - d.Ahead) {
			t.Rules.Resend(d, engine.CommandRecover)
			job.Remaining = max(job.Remaining-1, 0)
		}
	}, recoverable...)
}
