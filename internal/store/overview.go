package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	overviewHours = 24
	maxFailing    = 20
)

// Overview sums up a tenant or, if the tenant's id is "", its whole environment. It has all the problems,
// since the caller must first leave out those that its key may not see.
func (s *Store) Overview(ctx context.Context, name webhook.Tenant) (overview webhook.Overview, err error) {
	err = s.list(ctx, func(r *Reader) (err error) {
		owner := stamp.At(name.Env, 0)
		if name.ID != "" {
			if owner, err = r.tenantRef(name); err != nil {
				return err
			}
			if owner == 0 {
				owner = -1 // an unknown tenant must match no row, and the row of 0 has the sums of the test environment
			}
		}
		if overview.Hours, err = r.activity(owner); err != nil {
			return err
		}
		if overview.Backlog, err = r.backlog(name, owner); err != nil {
			return err
		}
		if overview.Problems, err = r.openProblems(name); err != nil {
			return err
		}
		if overview.FailingSources, err = r.failingSources(overview.Problems); err != nil {
			return err
		}
		overview.Failing, err = r.failing(name, owner)
		return err
	})
	return overview, err
}

func (r *Reader) activity(owner stamp.Stamp) ([]webhook.Activity, error) {
	clock, err := r.readClock()
	if err != nil {
		return nil, err
	}
	first := clock.Now.Truncate(time.Hour).Add(-(overviewHours - 1) * time.Hour)
	hours := make([]webhook.Activity, overviewHours)
	for i := range hours {
		hours[i].Hour = webhook.Time(first.Add(time.Duration(i) * time.Hour))
	}
	return hours, r.Query(func(row database.Row) error {
		var hour int64
		var a webhook.Activity
		if err := row.Scan(&hour, &a.Accepted, &a.Succeeded, &a.Failed); err != nil {
			return err
		}
		a.Hour = webhook.Time(micros.Time(hour))
		hours[a.Hour.Std().Sub(first)/time.Hour] = a
		return nil
	}, "SELECT hour, accepted, succeeded, failed FROM activity WHERE tenant = $1 AND hour >= $2 AND hour <= $3", owner,
		first.UnixMicro(), clock.Now.UnixMicro())
}

func (r *Reader) backlog(name webhook.Tenant, owner stamp.Stamp) (backlog webhook.Backlog, err error) {
	var oldest []stamp.Stamp
	var queued database.Args
	count := func(row database.Row) error {
		var endpoint stamp.Stamp
		var waiting int
		err := row.Scan(&endpoint, &waiting)
		backlog.Waiting, queued =
			backlog.Waiting+waiting, append(queued, []any{endpoint, delivery.Waiting}, []any{endpoint, delivery.Held})
		return err
	}
	const selectTime = "SELECT d.event - d.ahead FROM deliveries d"
	event := r.AsIndexed("d.event")
	if all := stamp.All(name.Env); name.ID == "" {
		err = cmp.Or(
			r.Query(database.Into(&backlog.Waiting), "SELECT CAST(COALESCE(SUM(waiting), 0) AS bigint) FROM queues"+
				r.IndexedBy("queues_backlogged")+"WHERE waiting > 0 AND endpoint >= $1 AND endpoint < $2", all.Low, all.High),
			r.QueryEach(database.Collect(&oldest), selectTime+r.IndexedBy("deliveries_by_state")+
				"WHERE d.state = $1 AND d.state <> 'sending' AND d.state <> 'succeeded' AND "+event+" >= $2 AND "+event+
				" < $3 ORDER BY "+event+" LIMIT 1",
				database.Args{{delivery.Waiting}, {delivery.Held}}.With(all.Low, all.High)),
		)
	} else if err = r.Query(count, "SELECT q.endpoint, q.waiting FROM endpoints e CROSS JOIN queues q "+
		"WHERE e.tenant = $1 AND q.endpoint = e.ref AND q.waiting + 0 > 0", owner); err == nil {
		err = r.QueryEach(database.Collect(&oldest), selectTime+r.inState()+" ORDER BY "+event+" LIMIT 1", queued)
	}
	if len(oldest) > 0 {
		backlog.OldestAt = new(slices.Min(oldest).Time())
	}
	return backlog, err
}

func (r *Reader) failing(name webhook.Tenant, owner stamp.Stamp) (_ []webhook.Endpoint, err error) {
	var refs []stamp.Stamp
	if all := stamp.All(name.Env); name.ID == "" {
		err = r.Query(database.Collect(&refs), "SELECT endpoint FROM queues"+r.IndexedBy("queues_failing")+
			"WHERE failing_since > 0 AND endpoint + 0 >= $1 AND endpoint + 0 < $2 ORDER BY failing_since LIMIT $3",
			all.Low, all.High, maxFailing)
	} else {
		err = r.Query(database.Collect(&refs), `SELECT q.endpoint FROM endpoints e CROSS JOIN queues q
			WHERE e.tenant = $1 AND q.endpoint = e.ref AND q.failing_since + 0 > 0 ORDER BY q.failing_since + 0
			LIMIT $2`, owner, maxFailing)
	}
	if err != nil {
		return nil, err
	}
	var endpoints []*Endpoint
	err = r.QueryEach(r.scanEndpoints(func(e *Endpoint) { endpoints = append(endpoints, e) }),
		selectEndpoints+"e.ref = $1", database.Each(refs))
	if err != nil {
		return nil, err
	}
	return r.showEndpoints(endpoints...)
}

// Gauges are an environment's figures for monitoring.
type Gauges struct {
	Env         webhook.Environment
	Waiting     int
	OldestAge   time.Duration // of the oldest event with a waiting delivery
	OpenWatches int
	CatchUpAge  time.Duration // since the last complete catch-up of the source that is furthest behind
	Problems    []webhook.OpenProblem
}

// Gauges reads the figures of both environments.
func (s *Store) Gauges(ctx context.Context) (all []Gauges, err error) {
	err = s.list(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		for i := 0; err == nil && i < len(stamp.Environments); i++ {
			var g Gauges
			g, err = r.gauges(stamp.Environments[i], clock.Now)
			all = append(all, g)
		}
		return err
	})
	return all, err
}

func (r *Reader) gauges(env webhook.Environment, now time.Time) (g Gauges, err error) {
	g.Env = env
	all := stamp.All(env)
	err = r.Query(func(row database.Row) error {
		var createdAt stamp.Stamp
		var catchUpAt, lastRunAt int64
		var open int
		err := row.Scan(&createdAt, &catchUpAt, &lastRunAt, &open)
		if g.OpenWatches += open; catchUpAt != micros.Never {
			g.CatchUpAge = max(g.CatchUpAge, now.Sub(micros.Time(max(lastRunAt, createdAt.Micros()))))
		}
		return err
	}, "SELECT (SELECT s.ref - s.ahead FROM sources s WHERE s.ref = r.source), r.catch_up_at, r.last_run_at, "+
		"(SELECT COUNT(*)"+r.openWatches()+
		") FROM reconcilers r WHERE r.enabled = 1 AND r.source >= $1 AND r.source < $2", all.Low, all.High)
	if err != nil {
		return g, err
	}
	if g.Problems, err = r.openProblems(webhook.Tenant{Env: env}); err != nil {
		return g, err
	}
	backlog, err := r.backlog(webhook.Tenant{Env: env}, 0)
	if g.Waiting = backlog.Waiting; backlog.OldestAt != nil {
		g.OldestAge = max(now.Sub(backlog.OldestAt.Std()), 0)
	}
	return g, err
}
