package store

import (
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// starvedPause keeps a queue that this node has no room for from being looked at in a loop.
const starvedPause = 50 * time.Millisecond

// queueRow mirrors the table queues, without its key. It is comparable, which is how a transaction finds what it has
// changed.
type queueRow struct {
	waiting                       int
	headAt, nextAttemptAt, wakeAt int64
	gone                          int
	failingSince, lastFailedAt    int64
	failingFor                    int64
	lastFailure                   string
	reportAt                      int64
	throttle                      delivery.Throttle
	alarmed                       int
}

// queue is the rules' queue, with what the store needs to know beside it.
type queue struct {
	delivery.Queue
	endpoint *Endpoint
	stored   queueRow
	touched  bool // by the current transaction
	// leased holds the deliveries that this process has leased, by their event, which spares each result a query.
	leased map[stamp.Stamp]*delivery.Delivery
}

func scanQueues(each func(*queue)) database.Scanner {
	return func(row database.Row) error {
		q := &queue{}
		s := &q.stored
		var held int
		err := row.Scan(&q.Endpoint, &s.waiting, &s.headAt, &s.nextAttemptAt, &s.wakeAt, &s.gone, &s.failingSince,
			&s.lastFailure, &s.reportAt, &s.throttle, &s.alarmed, &s.lastFailedAt, &s.failingFor, &held, &q.InFlight)
		if err != nil {
			return err
		}
		q.Waiting, q.HeadAt, q.Rate =
			s.waiting, micros.Time(s.headAt), pace.Limiter{NextAt: micros.Time(s.nextAttemptAt)}
		q.Health = delivery.Health{
			Gone: s.gone, FailingSince: micros.Time(s.failingSince),
			LastFailedAt: micros.Time(s.lastFailedAt), FailingFor: micros.Duration(s.failingFor),
		}
		q.LastFailure, q.ReportAt, q.Throttle, q.Alarmed =
			s.lastFailure, micros.Time(s.reportAt), s.throttle, s.alarmed != 0
		q.OnHold = held == 1
		each(q)
		return nil
	}
}

func (q *queue) row(now time.Time) queueRow {
	row := queueRow{
		waiting: q.Waiting, headAt: micros.OfPlan(q.HeadAt), nextAttemptAt: micros.Of(q.Rate.NextAt),
		wakeAt: micros.OfPlan(q.WakeAt()), gone: q.Health.Gone, failingSince: micros.Of(q.Health.FailingSince),
		lastFailure: q.LastFailure, reportAt: micros.Of(q.ReportAt), throttle: q.Throttle,
		lastFailedAt: micros.Of(q.Health.LastFailedAt), failingFor: q.Health.FailingFor.Microseconds(),
	}
	if q.Alarmed {
		row.alarmed = 1
	}
	// Polls skip the times at which they have already found nothing (see pollFloor), so they would miss a wake_at in
	// the past. A row that is written therefore gets the present time if its queue is due. If nothing else has changed
	// the stored time stays, which saves a write in each round.
	if at := now.UnixMicro(); row.wakeAt <= at {
		if row.wakeAt = min(q.stored.wakeAt, at); row != q.stored {
			row.wakeAt = at
		}
	}
	return row
}

// track keeps q.leased in line with a delivery's state. Every delivery that is written must pass through it, or a
// result could be recorded against a cached lease that has ended.
func (q *queue) track(d *delivery.Delivery) {
	if d.State != delivery.Sending {
		delete(q.leased, d.Event)
		return
	}
	if q.leased == nil {
		q.leased = map[stamp.Stamp]*delivery.Delivery{}
	}
	q.leased[d.Event] = d
}

// wantQueues adds to the transaction the queries for the queues and endpoints that the cache lacks, and reports whether
// there are any. They can be used after the next flush.
func (t *Txn) wantQueues(endpoints ...stamp.Stamp) bool {
	var queues, configs database.Args
	for _, ref := range endpoints {
		l := t.lane(ref)
		if _, asked := l.queues[ref]; !asked {
			l.queues[ref] = nil
			queues.Add(ref, l.trustedInFlight(ref, t.Now))
			if l.endpoints[ref] == nil {
				configs.Add(ref)
			}
		}
	}
	t.Bulk(t.scanEndpoints(func(e *Endpoint) { t.lane(e.Ref).endpoints[e.Ref] = e }), selectEndpointsByRef, configs)
	t.Bulk(scanQueues(func(q *queue) {
		l := t.lane(q.Endpoint)
		e := l.endpoints[q.Endpoint]
		q.endpoint, q.Tenant, q.Policy, l.queues[q.Endpoint] = e, e.TenantRef, e.policy(), q
		q.OnHold = q.OnHold && e.Tenant.ID != webhook.OperatorTenant
		t.verifyInFlight(q)
		t.noteInFlight(q)
	}), selectQueues, queues)
	return len(queues) > 0
}

// queue returns a queue that has been loaded, and notes it for saving.
func (t *Txn) queue(endpoint stamp.Stamp) *queue {
	q := t.lane(endpoint).queues[endpoint]
	if q != nil && !q.touched {
		q.touched = true
		t.queues = append(t.queues, q)
	}
	return q
}

// loadQueue returns an endpoint's queue for the rules to change. It is saved with the commit.
func (t *Txn) loadQueue(endpoint stamp.Stamp) (*delivery.Queue, error) {
	if t.wantQueues(endpoint) {
		if err := t.Flush(); err != nil {
			return nil, err
		}
	}
	return &t.queue(endpoint).Queue, nil
}

// Due says when an endpoint next has deliveries to make.
type Due struct {
	Endpoint, Tenant stamp.Stamp
	At               time.Time // on this node's clock
}

// OnQueueDue sets what is called, after each commit, with the queues that it left work in.
// It must be set before the store is shared, and must not block.
func (s *Store) OnQueueDue(notify func([]Due)) { s.onQueueDue = notify }

// saveQueues writes the queues that have changed, and returns those that a node should come back to.
func (t *Txn) saveQueues() (due []Due) {
	var rows database.Args
	for _, q := range t.queues {
		q.StopClockIfOnHold()
		if row := q.row(t.Now); row != q.stored {
			rows.Add(row.waiting, row.headAt, row.nextAttemptAt, row.wakeAt, row.gone, row.failingSince,
				row.lastFailure, row.reportAt, row.throttle, row.alarmed, row.lastFailedAt, row.failingFor, q.Endpoint)
			q.stored, t.requeued = row, t.requeued|LaneOf(q.Endpoint)
		}
		t.noteInFlight(q)
		t.lane(q.Endpoint).dropIfMiscounted(q)
		if q.Policy.Closed() != "" && q.Waiting > 0 {
			t.ensureJob(Job{Kind: jobCloseEndpoint, Subject: q.Endpoint})
		}
		// A full queue is served again by whichever node records its next result.
		if wakeAt := q.WakeAt(); !wakeAt.IsZero() && q.Room() > 0 {
			if q.Starved {
				wakeAt = pace.Later(wakeAt, t.Now.Add(starvedPause))
			}
			due = append(due, Due{q.Endpoint, q.Tenant, t.local(pace.Later(wakeAt, t.Now))})
		}
		q.touched, q.Starved = false, false
	}
	t.apply(updateQueues, rows)
	return due
}

// ReportStuck shows in an endpoint's health that its deliveries cannot be served. Its next attempt clears that.
func (s *Store) ReportStuck(ctx context.Context, endpoint stamp.Stamp, cause string) error {
	return s.Write(ctx, LaneOf(endpoint), func(t *Txn) error {
		q, err := t.loadQueue(endpoint)
		if err == nil {
			q.LastFailure, q.Health.FailingSince = cause, pace.Sooner(q.Health.FailingSince, t.Now)
		}
		return err
	})
}

// DueQueues calls each with the queues that have work now or within the horizon. In a lane that another node owns it
// takes only what is overdue. It reads StepSize queues at a time and never stops early, or queues that cannot be served
// could hide all those behind them.
func (s *Store) DueQueues(ctx context.Context, horizon time.Duration, each func([]Due)) (err error) {
	var last Due
	var wakeAt, until int64
	var look *pollRun
	defer func() { s.queuesFloor.end(look, err) }()
	for read := StepSize; read == StepSize; {
		var due []Due
		read = 0
		err := s.Read(ctx, func(r *Reader) error {
			clock, err := r.readClock()
			if err != nil {
				return err
			}
			if look == nil {
				look = s.queuesFloor.begin(clock)
				wakeAt, until = look.from, clock.Now.Add(horizon).UnixMicro()
			}
			overdue := 0
			err = look.query(r, "queues", func(row database.Row) error {
				read++
				err := row.Scan(&last.Endpoint, &last.Tenant, &wakeAt)
				look.found(wakeAt)
				last.At = clock.local(pace.Later(micros.Time(wakeAt), clock.Now))
				if due = append(due, last); wakeAt < clock.Now.Add(-ownerPatience).UnixMicro() {
					overdue = read
				}
				return err
			}, "SELECT endpoint, tenant, wake_at FROM queues"+r.IndexedBy("queues_by_wake")+`WHERE wake_at >= $1
				AND wake_at <= $2
				AND (wake_at > $1 OR endpoint > $3) ORDER BY wake_at, endpoint LIMIT CAST($4 AS bigint)`, wakeAt, until,
				last.Endpoint, StepSize)
			if err != nil || overdue == read {
				return err
			}
			others, err := r.othersLanes(clock.Now)
			own := slices.DeleteFunc(due[overdue:], func(d Due) bool { return others&LaneOf(d.Endpoint) != 0 })
			due = due[:overdue+len(own)]
			return err
		})
		if err != nil {
			return err
		}
		each(due)
	}
	return nil
}

// queueHealth calls each with the health of every one of the endpoints. What is missed or being recovered is
// left to the caller to count, since it is in other tables.
func (r *Reader) queueHealth(endpoints []stamp.Stamp, each func(stamp.Stamp, webhook.EndpointHealth)) error {
	return r.fetch(scanQueues(func(q *queue) {
		each(q.Endpoint, webhook.EndpointHealth{
			Waiting: q.Waiting, InFlight: q.InFlight, FailingSince: micros.Shown(q.stored.failingSince),
			LastFailure: webhook.NullIfZero(q.LastFailure),
		})
	}), selectQueues, database.Each(endpoints).With(uncounted))
}
