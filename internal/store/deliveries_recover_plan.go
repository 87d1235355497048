package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// recoveryPlan is the job that recovers an endpoint, with the count of its deliveries in Remaining.
type recoveryPlan struct {
	Job
	webhook.Breakdown
	InFlight int // the attempts that are made again if they fail
	// together counts the deliveries of this plan and of the running recoveries that it overlaps.
	together int
}

func (p recoveryPlan) job() Job {
	p.Remaining = max(p.Remaining, p.together)
	return p.Job
}

// isEmpty reports whether the plan is known to have nothing to send.
func (p recoveryPlan) isEmpty() bool { return p.Remaining+p.InFlight == 0 && !p.AtLeast }

// endpointsOfPlans returns the endpoints of some plans by their stamps, except those that have been deleted.
func (s *Store) endpointsOfPlans(ctx context.Context, plans []recoveryPlan) (map[stamp.Stamp]*Endpoint, error) {
	endpoints, refs := map[stamp.Stamp]*Endpoint{}, database.Args{}
	for _, plan := range plans {
		refs.Add(plan.Subject)
	}
	return endpoints, s.list(ctx, func(r *Reader) error {
		return r.QueryEach(r.scanEndpoints(func(e *Endpoint) { endpoints[e.Ref] = e }),
			selectEndpoints+"e.ref = $1 AND e.deleted_at = 0", refs)
	})
}

// recoveryJobs returns the job that a request asks for in each lane, without a subject. It ends at the lane's last
// stamp, since a recovery leaves out the events that are accepted after its request.
func (r *Reader) recoveryJobs(env webhook.Environment, request webhook.Recovery) (jobs []Job, err error) {
	job := Job{Kind: jobRecover, Name: inclusionsOf(request), Times: stamp.Between(env, request.Since, request.Until)}
	rows, err := r.stampsOf(job.Times)
	if err != nil {
		return nil, err
	}
	err = r.Query(func(row database.Row) error {
		var lastStamp int64
		err := row.Scan(&lastStamp)
		job.Rows = stamp.Span{Low: rows.Low, High: min(rows.High, stamp.At(env, lastStamp+1))}
		jobs = append(jobs, job)
		return err
	}, "SELECT last_stamp FROM lanes WHERE lane >= 0 ORDER BY lane")
	return jobs, err
}

// resentIfItFails is the condition for a delivery d in flight that has not been dismissed, erased or retracted since.
const resentIfItFails = "d.state = 'sending' AND d.afterwards NOT IN ('dismiss', 'erase')"

// planRecovery returns the counted plan for one endpoint. Counting can take long, and so holds no lane.
func (s *Store) planRecovery(
	ctx context.Context, act Action, id string, request webhook.Recovery,
) (e *Endpoint, plan recoveryPlan, err error) {
	err = s.list(ctx, func(r *Reader) error {
		if e, err = r.endpoint(act.Tenant, id); err != nil {
			return err
		}
		if e.Damage != nil && request.Includes(webhook.IncludeUnsent) {
			return apperr.Errorf(apperr.CodeConflict,
				"the endpoint's settings are damaged, so it is not known which events it wants; put it again first")
		}
		jobs, err := r.recoveryJobs(act.Tenant.Env, request)
		if err != nil {
			return err
		}
		plan.Job = jobs[e.Ref.Lane()]
		plan.Subject, plan.ByTenant = e.Ref, act.ByTenant
		return r.Query(database.Into(&plan.InFlight), "SELECT COUNT(*) FROM deliveries d"+
			r.IndexedBy("deliveries_sending")+
			"WHERE d.endpoint = $1 AND "+resentIfItFails+" AND d.event - d.ahead >= $2 AND d.event - d.ahead < $3",
			e.Ref, plan.Times.Low, plan.Times.High)
	})
	if err != nil {
		return nil, plan, err
	}
	plans := []recoveryPlan{plan}
	err = s.newRecoveryCounter().count(ctx, plans, request.DryRun)
	return e, plans[0], err
}

// endpointsAtOnce is how many endpoints one query examines for something to recover.
const endpointsAtOnce = 2000

// planRecoveries returns, by lane, the plans of an environment's endpoints that may have something to recover. They
// have yet to be counted.
func (s *Store) planRecoveries(
	ctx context.Context, env webhook.Environment, request webhook.Recovery,
) (planned [stamp.Lanes][]recoveryPlan, err error) {
	var jobs []Job
	inFlight, left := map[stamp.Stamp]int{}, stamp.All(env)
	err = s.list(ctx, func(r *Reader) error {
		if jobs, err = r.recoveryJobs(env, request); err != nil {
			return err
		}
		return r.Query(func(row database.Row) error {
			var endpoint stamp.Stamp
			var count int
			err := row.Scan(&endpoint, &count)
			inFlight[endpoint] = count
			return err
		}, "SELECT d.endpoint, COUNT(*) FROM deliveries d"+r.IndexedBy("deliveries_sending")+
			"WHERE "+resentIfItFails+" AND d.event - d.ahead >= $1 AND d.event - d.ahead < $2 GROUP BY d.endpoint",
			jobs[0].Times.Low, jobs[0].Times.High)
	})
	states := "'failed', 'waiting', 'held'"
	if request.Includes(webhook.IncludeDelivered) {
		states += ", 'succeeded'"
	}
	for read := endpointsAtOnce; err == nil && read == endpointsAtOnce; {
		read = 0
		err = s.list(ctx, func(r *Reader) error {
			return r.Query(func(row database.Row) error {
				var ref stamp.Stamp
				var hasAny int
				err := row.Scan(&ref, &hasAny)
				read, left.Low = read+1, ref+1
				plan := recoveryPlan{Job: jobs[ref.Lane()], InFlight: inFlight[ref]}
				if plan.Subject = ref; hasAny+plan.InFlight > 0 || plan.includes(webhook.IncludeUnsent) {
					planned[ref.Lane()] = append(planned[ref.Lane()], plan)
				}
				return err
			}, "SELECT e.ref, COALESCE((SELECT 1 FROM deliveries d"+r.IndexedBy("deliveries_by_endpoint")+
				`WHERE d.endpoint = e.ref AND d.state IN (`+states+`) AND d.state <> 'sending'
				ORDER BY d.state LIMIT 1), 0)
				FROM endpoints e WHERE e.ref >= $1 AND e.ref < $2 AND e.deleted_at = 0 ORDER BY e.ref LIMIT $3`,
				left.Low, left.High, endpointsAtOnce)
		})
	}
	return planned, err
}
