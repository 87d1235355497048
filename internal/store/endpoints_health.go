package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// SoundAlarms tells the operator of the endpoints that have had only failures for too long, and reports whether there
// may be more.
func (s *Store) SoundAlarms(ctx context.Context) (more bool, err error) {
	var failing []stamp.Stamp
	err = s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if err != nil {
			return err
		}
		return r.Query(database.Collect(&failing), "SELECT endpoint FROM queues q"+r.IndexedBy("queues_to_alarm")+
			"WHERE failing_since > 0 AND alarmed = 0 AND failing_since <= $1 AND "+notHeldBetween("$1", "$3")+
			" ORDER BY failing_since LIMIT CAST($2 AS bigint)",
			clock.Now.Add(-s.options.FailingAfter).UnixMicro(), StepSize, clock.Now.UnixMicro())
	})
	var byLane [stamp.Lanes][]stamp.Stamp
	for _, endpoint := range failing {
		byLane[endpoint.Lane()] = append(byLane[endpoint.Lane()], endpoint)
	}
	for _, endpoints := range byLane {
		if len(endpoints) == 0 {
			continue
		}
		err := s.writeUnlessBusy(ctx, LaneOf(endpoints[0]), func(t *Txn) error {
			t.wantQueues(endpoints...)
			if err := t.Flush(); err != nil {
				return err
			}
			for _, endpoint := range endpoints {
				t.Rules.CheckFailing(&t.queue(endpoint).Queue, s.options.FailingAfter)
			}
			more = more || len(failing) == StepSize && len(t.Rules.Alarms) > 0
			return t.reportAlarms()
		})
		if err != nil && !isBusy(err) {
			return false, err
		}
	}
	return more, err
}

// reportAlarms tells the operator of the alarms that have begun or ended. A recovered endpoint is also sent its
// backlog.
func (t *Txn) reportAlarms() error {
	for _, alarm := range t.Rules.Alarms {
		e, eventType := t.queue(alarm.Queue.Endpoint).endpoint, webhook.TypeEndpointFailing
		if alarm.Recovered {
			eventType = webhook.TypeEndpointRecovered
			hasten := Job{Kind: jobHastenBacklog, Subject: e.Ref, Rows: stamp.Span{High: t.newStamp(e.Ref)}}
			if err := t.addOrMergeJob(hasten); err != nil {
				return err
			}
		}
		notice := webhook.Notice{Tenant: e.Tenant.ID, EndpointID: e.ID, Reason: alarm.Cause}
		if err := t.addNotice(t.newStamp(e.Ref), t.Now, eventType, notice); err != nil {
			return err
		}
	}
	return nil
}

var selectSucceeded = database.Bulk{
	SQLite: `SELECT d.endpoint FROM deliveries d INDEXED BY deliveries_by_endpoint
		WHERE d.endpoint = ? AND d.state = 'succeeded' AND d.state <> 'sending' LIMIT 1`,
	Postgres: `SELECT found.* FROM unnest($1::bigint[]) AS a(endpoint), LATERAL (SELECT d.endpoint FROM deliveries d
		WHERE d.endpoint = a.endpoint AND d.state = 'succeeded' AND d.state <> 'sending'
		ORDER BY d.event + 0 DESC LIMIT 1) found`,
}

// loadSuccesses looks up whether the due queues that the budget has no room for have ever had a success. A node that
// has just started, or has forgotten an idle endpoint, would otherwise make one that works wait among those that have
// never answered.
func (t *Txn) loadSuccesses() error {
	if t.Rules.Budget == nil {
		return nil
	}
	var crowded database.Args
	for _, q := range t.queues {
		if !q.Recalled && q.InFlight == 0 && pace.IsDue(q.WakeAt(), t.Now) && t.Rules.Budget.Room(&q.Queue) == 0 {
			q.Recalled = true
			crowded.Add(q.Endpoint)
		}
	}
	if len(crowded) == 0 {
		return nil
	}
	var succeeded []stamp.Stamp
	err := t.fetch(database.Collect(&succeeded), selectSucceeded, crowded)
	for _, endpoint := range succeeded {
		t.queue(endpoint).HasSucceeded = true
	}
	return err
}
