package store

import (
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	overviewHours   = 24
	maxFailing      = 20
	maxNamedSources = 100
)

// Overview sums up a tenant or, if the tenant's id is "", its whole environment.
func (s *Store) Overview(ctx context.Context, name webhook.Tenant) (overview webhook.Overview, err error) {
	err = s.read(ctx, func(r *reader) (err error) {
		owner := stampAt(name.Env, 0)
		if name.ID != "" {
			if owner, err = r.tenantRef(name); err != nil {
				return err
			}
			if owner == 0 {
				owner = -1 // 0 is the sum of the test environment
			}
		}
		if overview.Hours, err = r.activity(owner); err != nil {
			return err
		}
		if overview.Backlog, err = r.backlog(name, owner); err != nil {
			return err
		}
		if overview.FailingSources, err = r.failingSources(name, maxFailing); err != nil {
			return err
		}
		overview.Failing, err = r.failing(name, owner)
		return err
	})
	return overview, err
}

func (r *reader) activity(owner Stamp) ([]webhook.Activity, error) {
	now, err := r.currentTime()
	if err != nil {
		return nil, err
	}
	first := now - now%hourMicros - (overviewHours-1)*hourMicros
	hours := make([]webhook.Activity, overviewHours)
	for i := range hours {
		hours[i].Hour = timeOf(first + int64(i)*hourMicros)
	}
	r.Query(func(row database.Row) error {
		var hour int64
		var a webhook.Activity
		if err := row.Scan(&hour, &a.Accepted, &a.Succeeded, &a.Failed); err != nil {
			return err
		}
		a.Hour = timeOf(hour)
		hours[(hour-first)/hourMicros] = a
		return nil
	}, "SELECT hour, accepted, succeeded, failed FROM activity WHERE tenant = $1 AND hour >= $2 AND hour <= $3", owner, first, now)
	return hours, r.Flush()
}

func (r *reader) backlog(name webhook.Tenant, owner Stamp) (backlog webhook.Backlog, err error) {
	var counts []int
	var oldest []Stamp
	if all := wholeOf(name.Env); name.ID == "" {
		r.Query(database.Collect(&counts), "SELECT waiting FROM queues INDEXED BY queues_backlogged WHERE waiting > 0 AND endpoint >= $1 AND endpoint < $2", all.low, all.high)
		r.QueryAll(database.Collect(&oldest), `SELECT d.event FROM deliveries d INDEXED BY deliveries_by_state
			WHERE d.state = $1 AND d.state <> 'sending' AND d.state <> 'succeeded'
			AND `+listedEvent+" >= $2 AND "+listedEvent+" < $3 ORDER BY "+listedEvent+" LIMIT 1",
			database.Args{{waiting, all.low, all.high}, {held, all.low, all.high}})
	} else {
		var args database.Args
		r.Query(func(row database.Row) error {
			var endpoint Stamp
			var count int
			err := row.Scan(&endpoint, &count)
			counts, args = append(counts, count), append(args, []any{endpoint, waiting}, []any{endpoint, held})
			return err
		}, "SELECT q.endpoint, q.waiting FROM endpoints e CROSS JOIN queues q WHERE e.tenant = $1 AND q.endpoint = e.ref AND q.waiting > 0", owner)
		if err := r.Flush(); err != nil {
			return backlog, err
		}
		r.QueryAll(database.Collect(&oldest), "SELECT d.event FROM deliveries d "+inState+"ORDER BY "+listedEvent+" LIMIT 1", args)
	}
	err = r.Flush()
	for _, count := range counts {
		backlog.Waiting += count
	}
	if len(oldest) > 0 {
		backlog.OldestAt = new(slices.Min(oldest).time())
	}
	return backlog, err
}

func (r *reader) failing(name webhook.Tenant, owner Stamp) ([]webhook.Endpoint, error) {
	var refs []Stamp
	if all := wholeOf(name.Env); name.ID == "" {
		r.Query(database.Collect(&refs), `SELECT endpoint FROM queues INDEXED BY queues_failing
			WHERE failing_since > 0 AND endpoint + 0 >= $1 AND endpoint + 0 < $2 ORDER BY failing_since LIMIT $3`, all.low, all.high, maxFailing)
	} else {
		r.Query(database.Collect(&refs), `SELECT q.endpoint FROM endpoints e CROSS JOIN queues q
			WHERE e.tenant = $1 AND q.endpoint = e.ref AND q.failing_since + 0 > 0 ORDER BY q.failing_since + 0 LIMIT $2`, owner, maxFailing)
	}
	if err := r.Flush(); err != nil {
		return nil, err
	}
	var endpoints []*Endpoint
	r.QueryAll(r.scanEndpoints(func(e *Endpoint) { endpoints = append(endpoints, e) }), selectEndpoints+"e.ref = $1", database.Each(refs))
	if err := r.Flush(); err != nil {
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
	// FailingSources is cut short, so that a provider's outage cannot make thousands of series.
	FailingSources []webhook.FailingSource
}

// Gauges reads the figures of both environments.
func (s *Store) Gauges(ctx context.Context) (all []Gauges, err error) {
	err = s.read(ctx, func(r *reader) error {
		now, err := r.currentTime()
		for i := 0; err == nil && i < len(environments); i++ {
			g := Gauges{Env: environments[i]}
			r.Query(func(row database.Row) error {
				var source Stamp
				var catchUpAt, lastRunAt int64
				var open int
				err := row.Scan(&source, &catchUpAt, &lastRunAt, &open)
				if g.OpenWatches += open; catchUpAt != never {
					g.CatchUpAge = max(g.CatchUpAge, durationOf(now-max(lastRunAt, source.micros())))
				}
				return err
			}, "SELECT r.source, r.catch_up_at, r.last_run_at, ("+countOpen+") FROM reconcilers r WHERE r.enabled = 1 AND r.source >= $1 AND r.source < $2",
				wholeOf(g.Env).low, wholeOf(g.Env).high)

			if g.FailingSources, err = r.failingSources(webhook.Tenant{Env: g.Env}, maxNamedSources); err != nil {
				return err
			}
			var backlog webhook.Backlog
			backlog, err = r.backlog(webhook.Tenant{Env: g.Env}, 0)
			if g.Waiting = backlog.Waiting; backlog.OldestAt != nil {
				g.OldestAge = max(timeOf(now).Std().Sub(backlog.OldestAt.Std()), 0)
			}
			all = append(all, g)
		}
		return err
	})
	return all, err
}
