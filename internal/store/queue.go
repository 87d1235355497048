package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// lookahead is how early a rate limit's slots are handed out. Without it, the limit could
	// never be above the rate of commits.
	lookahead = int64(40 * time.Millisecond / time.Microsecond)
	// starvedPause keeps a queue that this node has no room for from being looked at in a loop.
	starvedPause = 50 * time.Millisecond
)

// queueRow mirrors the table queues.
type queueRow struct {
	waiting                int
	headAt, slotAt, wakeAt int64
	gone                   int
	failingSince           int64
	lastFailure            string
	reportAt               int64
}

// queue is an endpoint's deliveries, in sum.
type queue struct {
	queueRow
	stored   queueRow
	endpoint *Endpoint
	inFlight int // over all nodes

	touched bool // by the current transaction
	starved bool // in the current transaction, by the node's budget
}

const selectQueue = `SELECT q.endpoint, q.waiting, q.head_at, q.slot_at, q.wake_at, q.gone, q.failing_since, q.last_failure, q.report_at,
	(SELECT COUNT(*) FROM deliveries d INDEXED BY deliveries_sending WHERE d.endpoint = q.endpoint AND d.state = 'sending')
	FROM queues q WHERE q.endpoint = $1`

func scanQueues(each func(endpoint Stamp, q *queue)) database.Scanner {
	return func(row database.Row) error {
		var endpoint Stamp
		q := &queue{}
		err := row.Scan(&endpoint, &q.waiting, &q.headAt, &q.slotAt, &q.wakeAt, &q.gone, &q.failingSince, &q.lastFailure, &q.reportAt, &q.inFlight)
		if q.stored = q.queueRow; err == nil {
			each(endpoint, q)
		}
		return err
	}
}

// loadQueues brings queues and their endpoints into the cache. It flushes the transaction.
func (t *txn) loadQueues(endpoints ...Stamp) error {
	var queues, configs []Stamp
	for _, ref := range endpoints {
		l := t.lane(ref)
		if _, asked := l.queues[ref]; !asked {
			l.queues[ref] = nil
			queues = append(queues, ref)
			if l.endpoints[ref] == nil {
				configs = append(configs, ref)
			}
		}
	}
	t.QueryAll(t.scanEndpoints(func(e *Endpoint) { t.lane(e.Ref).endpoints[e.Ref] = e }),
		selectEndpoints+"e.ref = $1", database.Each(configs))
	t.QueryAll(scanQueues(func(ref Stamp, q *queue) {
		l := t.lane(ref)
		q.endpoint, l.queues[ref] = l.endpoints[ref], q
	}), selectQueue, database.Each(queues))
	return t.Flush()
}

// queue returns a queue that has been loaded, and notes it for saving.
func (t *txn) queue(endpoint Stamp) *queue {
	q := t.lane(endpoint).queues[endpoint]
	if q != nil && !q.touched {
		q.touched = true
		t.queues = append(t.queues, q)
	}
	return q
}

// room is how many more attempts the endpoint's own limit allows.
func (q *queue) room() int { return *q.endpoint.InForce.MaxInFlight - q.inFlight }

// nextLook is when there can next be something to do.
func (q *queue) nextLook() int64 {
	switch {
	case q.waiting == 0:
		return never
	case q.endpoint.closed() != "":
		return 0
	case q.endpoint.InForce.Status == webhook.Paused:
		return never
	}
	return max(q.headAt, q.slotAt-lookahead/2)
}

// Due says when an endpoint next has deliveries to make.
type Due struct {
	Endpoint, Tenant Stamp
	In               time.Duration
}

// OnQueueDue sets what is called, after each commit, with the queues that it left work in.
// It must be set before the store is shared, and must not block.
func (s *Store) OnQueueDue(notify func([]Due)) { s.onQueueDue = notify }

func (t *txn) saveQueues() (due []Due) {
	var args database.Args
	for _, q := range t.queues {
		if q.waiting == 0 {
			q.headAt = never
		}
		if q.wakeAt = q.nextLook(); q.queueRow != q.stored {
			args.Add(q.endpoint.Ref, q.waiting, q.headAt, q.slotAt, q.wakeAt, q.gone, q.failingSince, q.lastFailure, q.reportAt)
			q.stored = q.queueRow
		}
		// A full queue is served again by whichever node records its next result.
		if q.wakeAt != never && (q.room() > 0 || q.endpoint.closed() != "") {
			in := durationOf(q.wakeAt - t.now)
			if q.starved {
				in = max(in, starvedPause)
			}
			due = append(due, Due{q.endpoint.Ref, q.endpoint.TenantRef, in - time.Since(t.began)})
		}
		q.touched, q.starved = false, false
	}
	t.ExecAll(`UPDATE queues SET waiting = $2, head_at = $3, slot_at = $4, wake_at = $5, gone = $6,
		failing_since = $7, last_failure = $8, report_at = $9 WHERE endpoint = $1`, args)
	return due
}

// DueQueues lists the queues that have work now or within the horizon.
func (s *Store) DueQueues(ctx context.Context, horizon time.Duration) (due []Due, err error) {
	err = s.read(ctx, func(r *reader) error {
		now, err := r.currentTime()
		r.Query(func(row database.Row) error {
			var d Due
			var wakeAt int64
			err := row.Scan(&d.Endpoint, &d.Tenant, &wakeAt)
			d.In = durationOf(wakeAt - now)
			due = append(due, d)
			return err
		}, "SELECT endpoint, tenant, wake_at FROM queues INDEXED BY queues_by_wake WHERE wake_at <= $1", now+horizon.Microseconds())
		return err
	})
	return due, err
}
