package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A retraction takes published events back for good. It is a row, and a job in each lane that has such events. The job
// writes the row's ref into events.retraction, and whatever makes a delivery or shows an event to a tenant checks that.

// shownTypes is how many types a dry run names.
const shownTypes = 20

var errRetracted = apperr.Errorf(apperr.CodeConflict,
	"the event has been retracted, and is never sent again; publish a new one under another id")

// retraction is a row of the table retractions.
type retraction struct {
	webhook.Retraction
	ref    stamp.Stamp
	tenant stamp.Stamp // 0 for all
	times  stamp.Span
}

// Retract counts the events that a request matches and, unless it is a dry run, starts taking them back.
func (s *Store) Retract(
	ctx context.Context, act Action, request webhook.RetractionRequest,
) (webhook.Retraction, error) {
	var plan retractionPlan
	err := s.list(ctx, func(r *Reader) (err error) {
		plan, err = planRetraction(r, act.Tenant.Env, request)
		return err
	})
	if err == nil {
		err = plan.count(ctx, s)
	}
	if err != nil || request.DryRun {
		return plan.Retraction, err
	}
	id, err := writeOnce(ctx, s, act, func(t *Txn) (string, error) {
		// This is checked inside writeOnce, since a repeated request finds that nothing matches any more.
		if err := request.CheckExtent(plan.Retraction, t.Now); err != nil {
			return "", err
		}
		return plan.start(t, act), nil
	})
	if err != nil {
		return webhook.Retraction{}, err
	}
	s.takeFirstSteps(context.WithoutCancel(ctx), id, plan.jobs)
	return s.Retraction(ctx, act.Tenant.Env, id)
}

// retractionPlan is a retraction that has been counted, with the jobs that it needs.
type retractionPlan struct {
	retraction
	rows stamp.Span
	jobs []Job
}

func planRetraction(
	r *Reader, env webhook.Environment, request webhook.RetractionRequest,
) (plan retractionPlan, err error) {
	clock, err := r.readClock()
	if err != nil {
		return plan, err
	}
	plan.times = stamp.Between(env, request.Since, request.Until)
	plan.Retraction = webhook.Retraction{
		CreatedAt: webhook.Time(clock.Now), Since: request.Since, Until: request.Until, Reason: request.Reason,
		Type: webhook.ZeroIfNull(request.Type), Tenant: webhook.ZeroIfNull(request.Tenant),
		IDs: slices.Compact(slices.Sorted(slices.Values(request.IDs))),
	}
	if plan.Tenant != "" {
		if plan.tenant, err = r.tenantRef(webhook.Tenant{Env: env, ID: plan.Tenant}); err != nil || plan.tenant == 0 {
			return plan, cmp.Or(err, notFound("tenant", plan.Tenant))
		}
	}
	plan.rows, err = r.stampsOf(plan.times)
	return plan, err
}

// retractedAtOnce is how many events one transaction of a count reads.
const retractedAtOnce = 20_000

// walk passes on all the plan's events. It holds no lane, and takes a transaction for each piece, since a single one
// would run out of time after a few million events.
func (p *retractionPlan) walk(ctx context.Context, s *Store, each func(matchedEvent)) error {
	for left := p.rows; ; {
		read := 0
		err := s.list(ctx, func(r *Reader) error {
			return p.eachEvent(r, left, everyLane, retractedAtOnce, func(e matchedEvent) {
				read, left.Low = read+1, e.seq+1
				each(e)
			})
		})
		if err != nil || read < retractedAtOnce || p.IDs != nil {
			return err
		}
	}
}

// count finds what the plan applies to. Each job ends with the last event that was counted in its lane, so that a
// correction which is published afterwards is not taken back too.
func (p *retractionPlan) count(ctx context.Context, s *Store) error {
	var spans [stamp.Lanes]stamp.Span
	var oldest stamp.Stamp
	tenants, types, named := map[stamp.Stamp]bool{}, map[string]int{}, map[string]bool{}
	err := p.walk(ctx, s, func(e matchedEvent) {
		if p.IDs != nil && e.eligible {
			named[e.id] = true
		}
		if !e.wanted() {
			return
		}
		span, at := &spans[e.seq.Lane()], e.seq-e.ahead
		span.Low, span.High = min(cmp.Or(span.Low, e.seq), e.seq), max(span.High, e.seq+1)
		p.Events, tenants[e.tenant], oldest = p.Events+1, true, min(cmp.Or(oldest, at), at)
		types[e.eventType]++
	})
	if i := slices.IndexFunc(p.IDs, func(id string) bool { return !named[id] }); i >= 0 && err == nil {
		return apperr.Invalid("ids", "has %q, which is no published event that meets the other conditions", p.IDs[i])
	}
	for lane, span := range spans {
		if span.High != 0 {
			p.jobs = append(p.jobs, Job{Kind: jobRetract, Subject: stamp.Stamp(lane), Rows: span})
		}
	}
	for name, count := range types {
		p.Types = append(p.Types, webhook.TypeCount{Type: name, Events: count})
	}
	slices.SortFunc(p.Types, func(a, b webhook.TypeCount) int {
		return cmp.Or(cmp.Compare(b.Events, a.Events), cmp.Compare(a.Type, b.Type))
	})
	if p.Tenants, p.Types = len(tenants), p.Types[:min(len(p.Types), shownTypes)]; oldest != 0 {
		p.OldestAt = oldest.Time()
	}
	return err
}

// start stores the retraction with all of its jobs in one transaction, so that a crash cannot leave a lane out.
func (p retractionPlan) start(t *Txn, act Action) (id string) {
	id, ref := t.store.options.NewID("ret_"), t.newTimedStamp(stamp.Home(act.Tenant))
	t.Exec(`INSERT INTO retractions (ref, ahead, id, tenant, tenant_id, type, ids, from_time, to_time, reason, events,
		tenants, retracted, states_restored, states_removed)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 0, 0, 0)`, ref.Stamp, ref.Ahead, id, p.tenant,
		p.Tenant, p.Type, strings.Join(p.IDs, " "), p.times.Low, p.times.High, p.Reason, p.Events, p.Tenants)
	for _, job := range p.jobs {
		job.Name = id
		t.AddJob(job)
	}
	t.Audit(act, "retraction.create", id, fmt.Sprintf("%d events of %d tenants since %s", p.Events, p.Tenants, p.Since))
	return id
}

// takeFirstSteps does not wait for the runner, since wrong events go out meanwhile. So a small retraction is done when
// its request is answered. The jobs are stored, and a step that fails here is taken by the runner, which reports it.
func (s *Store) takeFirstSteps(ctx context.Context, id string, jobs []Job) {
	for _, planned := range jobs {
		_ = s.writeUnlessBusy(ctx, LaneOf(planned.Subject), func(t *Txn) error {
			job, err := findJob(t, "subject = $1 AND kind = $2 AND name = $3", planned.Subject, jobRetract, id)
			if err != nil || job.Ref == 0 {
				return err
			}
			err = takeJobStep(t, job, retractEvents, 0)
			t.Exec("UPDATE jobs SET leased_until = 0 WHERE ref = $1", job.Ref) // The runner can go on at once.
			return err
		})
	}
}

// retractions returns the stored retractions that meet a condition.
func (r *Reader) retractions(condition string, args ...any) (list []retraction, err error) {
	err = r.Query(func(row database.Row) error {
		var x retraction
		var ahead stamp.Stamp
		var ids string
		var jobs int
		err := row.Scan(&x.ref, &ahead, &x.ID, &x.tenant, &x.Tenant, &x.Type, &ids, &x.times.Low, &x.times.High,
			&x.Reason, &x.Events, &x.Tenants, &x.Retracted, &x.StatesRestored, &x.StatesRemoved, &jobs)
		x.CreatedAt, x.Since, x.Done = (x.ref - ahead).Time(), x.times.Low.Time(), jobs == 0
		if x.times.High != stamp.All(x.ref.Env()).High {
			x.Until = x.times.High.Time()
		}
		if ids != "" {
			x.IDs = strings.Fields(ids)
		}
		list = append(list, x)
		return err
	}, fmt.Sprintf(`SELECT ref, ahead, id, tenant, tenant_id, type, ids, from_time, to_time, reason, events, tenants,
		retracted, states_restored, states_removed,
		(SELECT COUNT(*) FROM jobs j WHERE j.subject >= 0 AND j.subject < %d AND j.kind = '%s' AND j.name = x.id)
		FROM retractions x WHERE %s`, stamp.Lanes, jobRetract, condition), args...)
	return list, err
}

func (r *Reader) retraction(env webhook.Environment, id string) (retraction, error) {
	found, err := r.retractions("id = $1", id)
	if err != nil || len(found) == 0 || found[0].ref.Env() != env {
		return retraction{}, cmp.Or(err, notFound("retraction", id))
	}
	return found[0], nil
}

// Retraction says how far a retraction has come.
func (s *Store) Retraction(
	ctx context.Context, env webhook.Environment, id string,
) (shown webhook.Retraction, err error) {
	err = s.list(ctx, func(r *Reader) error {
		found, err := r.retraction(env, id)
		if shown = found.Retraction; err != nil {
			return err
		}
		return r.Query(database.Into(&shown.InFlight), "SELECT COUNT(*) FROM deliveries d"+
			r.IndexedBy("deliveries_sending")+
			"WHERE d.state = 'sending' AND (SELECT e.retraction FROM events e WHERE e.seq = d.event) = $1", found.ref)
	})
	return shown, err
}

// Retractions lists those of an environment, newest first.
func (s *Store) Retractions(
	ctx context.Context, env webhook.Environment, paging webhook.Paging,
) (webhook.Page[webhook.Retraction], error) {
	page := newPager[webhook.Retraction](paging)
	within, err := stamp.All(env).Page(paging)
	if err != nil {
		return page.Page, err
	}
	err = s.list(ctx, func(r *Reader) error {
		found, err := r.retractions("ref >= $1 AND ref < $2 ORDER BY ref DESC LIMIT $3", within.Low, within.High,
			page.limit())
		for _, x := range found {
			x.IDs = nil
			page.add(x.ref, x.Retraction)
		}
		return err
	})
	return page.Page, err
}

// retractionID finds the id of the retraction that has taken back the event e, or "".
const retractionID = "COALESCE((SELECT x.id FROM retractions x WHERE x.ref = e.retraction), '')"

// IsRetracted reports whether a tenant has a retracted event with this id.
func (s *Store) IsRetracted(ctx context.Context, name webhook.Tenant, id string) (bool, error) {
	var ref stamp.Stamp
	err := s.Read(ctx, func(r *Reader) error {
		return r.Query(database.Into(&ref), "SELECT e.retraction FROM tenants t CROSS JOIN events e"+
			r.IndexedBy("events_by_id")+"WHERE t.id = $1 AND t.env = $2 AND e.id = $3 AND e.tenant = t.ref",
			name.ID, name.Env, id)
	})
	return ref != 0, err
}
