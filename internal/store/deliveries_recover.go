package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Recover counts what an endpoint has missed and, unless it is a dry run, starts sending it again. It is given
// retainedSince only to store it in the answer, so that a repeat of the request gets the same time.
func (s *Store) Recover(
	ctx context.Context, act Action, id string, request webhook.Recovery, retainedSince *webhook.Time,
) (webhook.Affected, error) {
	e, plan, err := s.planRecovery(ctx, act, id, request)
	affected := webhook.Affected{
		Deliveries: plan.Remaining, InFlight: plan.InFlight, RetainedSince: retainedSince, Breakdown: plan.Breakdown,
	}
	if err != nil || request.DryRun {
		return affected, err
	}
	return writeOnce(ctx, s, act, func(t *Txn) (webhook.Affected, error) {
		// This is checked inside writeOnce, so that a repeated request gets its first answer even if the endpoint has
		// been disabled since.
		if err := e.checkOpen(); err != nil {
			return webhook.Affected{}, err
		}
		if err := t.payForRecovery(act, plan); err != nil {
			return webhook.Affected{}, err
		}
		auditRecovery(t, act, id, plan, request)
		return affected, startRecovery(t, plan)
	})
}

func auditRecovery(t *Txn, act Action, id string, plan recoveryPlan, request webhook.Recovery) {
	detail := fmt.Sprintf("%d deliveries since %s", plan.Remaining, request.Since)
	if plan.Name != "" {
		detail += ", including " + plan.Name
	}
	t.Audit(act, "endpoint.recover", id, detail)
}

// recoveriesAtOnce is how many endpoints' recoveries one transaction starts.
const recoveriesAtOnce = 100

// RecoverAll is Recover for every endpoint of an environment that has something to recover. It names those that
// cannot be sent anything now. If it fails halfway it can be repeated: see addRecoveryOnce.
func (s *Store) RecoverAll(ctx context.Context, act Action, request webhook.Recovery) (webhook.RecoveryOfAll, error) {
	result := webhook.RecoveryOfAll{Disabled: []webhook.MissedBy{}, Paused: []webhook.MissedBy{}}
	counter := s.newRecoveryCounter()
	planned, err := s.planRecoveries(ctx, act.Tenant.Env, request)
	for _, inLane := range planned {
		for some := range slices.Chunk(inLane, recoveriesAtOnce) {
			if err == nil {
				err = counter.count(ctx, some, request.DryRun)
			}
			if err == nil {
				err = s.startRecoveries(ctx, act, request, some, &result)
			}
		}
	}
	for _, list := range [][]webhook.MissedBy{result.Disabled, result.Paused} {
		slices.SortFunc(list, func(a, b webhook.MissedBy) int {
			return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.EndpointID, b.EndpointID))
		})
	}
	return result, err
}

// startRecoveries adds some plans, which must all be of one lane, to the result. Unless it is a dry run, it stores the
// jobs of those whose endpoints can be sent to.
func (s *Store) startRecoveries(
	ctx context.Context, act Action, request webhook.Recovery, planned []recoveryPlan, result *webhook.RecoveryOfAll,
) error {
	planned = slices.DeleteFunc(slices.Clone(planned), recoveryPlan.isEmpty)
	if len(planned) == 0 {
		return nil
	}
	endpoints, err := s.endpointsOfPlans(ctx, planned)
	planned = slices.DeleteFunc(planned, func(plan recoveryPlan) bool {
		e := endpoints[plan.Subject]
		return e == nil ||
			!result.Add(webhook.MissedBy{Tenant: e.Tenant.ID, EndpointID: e.ID, Deliveries: plan.Remaining},
				plan.InFlight, plan.Breakdown, e.InForce.Status)
	})
	if err != nil || request.DryRun || len(planned) == 0 {
		return err
	}
	return s.Write(ctx, LaneOf(planned[0].Subject), func(t *Txn) error {
		for _, plan := range planned {
			if err := addRecoveryOnce(t, act, endpoints[plan.Subject], plan, request); err != nil {
				return err
			}
		}
		return nil
	})
}

// addRecoveryOnce is addRecovery with its line in the audit log. A repeat of the request would send what was delivered
// yet again, so each endpoint then remembers the Idempotency-Key. A request that failed halfway thus goes on with the
// other endpoints. Any other recovery can be repeated without harm.
func addRecoveryOnce(t *Txn, act Action, e *Endpoint, plan recoveryPlan, request webhook.Recovery) error {
	act.Tenant = e.Tenant
	if act.Repeat.Key != "" && request.Includes(webhook.IncludeDelivered) {
		act.Repeat.Key += "\n" + e.ID // No header holds a line break, so this is no other request's key.
	} else {
		act.Repeat = Repeat{}
	}
	_, err := doOnce(t, act, func(t *Txn) (struct{}, error) {
		auditRecovery(t, act, e.ID, plan, request)
		return struct{}{}, addRecovery(t, plan)
	})
	return err
}

// RecoveryProgress says what an environment's recoveries have yet to reach.
func (s *Store) RecoveryProgress(
	ctx context.Context, env webhook.Environment,
) (progress webhook.RecoveryProgress, err error) {
	all := stamp.All(env)
	err = s.list(ctx, func(r *Reader) error {
		err := r.Query(database.Into(&progress.Waiting), "SELECT CAST(COALESCE(SUM(waiting), 0) AS bigint) FROM queues"+
			r.IndexedBy("queues_backlogged")+"WHERE waiting > 0 AND endpoint >= $1 AND endpoint < $2", all.Low, all.High)
		if err != nil {
			return err
		}
		return r.Query(database.Into(&progress.Endpoints, &progress.Deliveries),
			"SELECT COUNT(DISTINCT subject), CAST(COALESCE(SUM(remaining), 0) AS bigint) FROM jobs "+
				"WHERE subject >= $1 AND subject < $2 AND kind = $3",
			all.Low, all.High, jobRecover)
	})
	return progress, err
}

var recoverable = []delivery.State{delivery.Failed, delivery.Waiting, delivery.Held}

// startRecovery marks the attempts in flight to be made again if they fail, and starts the plan's job.
func startRecovery(t *Txn, plan recoveryPlan) error {
	if err := recoverInFlight(t, plan.Job); err != nil {
		return err
	}
	return startJob(t, plan.job())
}

// addRecovery is startRecovery for one plan among many. It leaves even the job's first step to the runner, so that the
// transaction stays short.
func addRecovery(t *Txn, plan recoveryPlan) error {
	// The job is stored even if nothing was missed, because an attempt may have failed since the count.
	if err := t.addOrMergeJob(plan.job()); err != nil {
		return err
	}
	return recoverInFlight(t, plan.Job)
}

func recoverInFlight(t *Txn, job Job) error {
	inFlight, err := t.inFlight(job.Subject)
	for _, d := range inFlight {
		if job.Rows.Holds(d.Event) && job.Times.Holds(d.Event-d.Ahead) && mayResend(job, d) {
			t.Rules.Resend(d, delivery.CommandRecover)
		}
	}
	return err
}

// recoverMissed resends the oldest of the deliveries that the recovery has not reached yet.
func recoverMissed(t *Txn, job *Job) (bool, error) {
	q, err := t.loadQueue(job.Subject)
	if err != nil || q.Policy.Closed() != "" {
		return true, err
	}
	if job.Name != "" {
		return recoverIncluded(t, job, q)
	}
	return eachDelivery(t, job, func(d *delivery.Delivery) {
		if job.Times.Holds(d.Event-d.Ahead) && mayResend(*job, d) {
			t.Rules.Resend(d, delivery.CommandRecover)
			job.Remaining = max(job.Remaining-1, 0)
		}
	}, recoverable...)
}
