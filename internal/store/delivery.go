package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// state is a delivery's status, in the detail that the queue needs.
type state string

const (
	waiting   state = "waiting"
	held      state = "held" // behind another delivery of its resource
	sending   state = "sending"
	succeeded state = "succeeded"
	failed    state = "failed"
	dismissed state = "dismissed"
)

func (s state) status() webhook.Status {
	switch s {
	case succeeded:
		return webhook.Succeeded
	case failed, dismissed:
		return webhook.Failed
	}
	return webhook.Pending
}

// wish is what was asked of a delivery during its attempt.
type wish string

const (
	wishReplay  wish = "replay"
	wishDismiss wish = "dismiss"
	// These two revive the delivery if the attempt fails.
	wishRecover wish = "recover"
	wishWatch   wish = "watch"
)

// delivery mirrors the table deliveries.
type delivery struct {
	event, endpoint Stamp
	resource        string
	size            int
	state           state
	reason          webhook.Reason
	at              int64
	place, lease    Stamp
	afterwards      wish
	trigger         webhook.Trigger
	attempts        int
	progress        webhook.Progress

	unsaved bool
}

const selectDeliveries = `SELECT d.event, d.endpoint, d.resource, d.size, d.state, d.reason, d.at, d.place, d.lease,
	d.afterwards, d.next_trigger, d.attempts, d.tries, d.last_status, d.repeats FROM deliveries d `

// inState completes selectDeliveries for one endpoint's deliveries in a state other than sending.
const inState = "INDEXED BY deliveries_by_endpoint WHERE d.endpoint = $1 AND d.state = $2 AND d.state <> 'sending' "

const selectSending = selectDeliveries + "INDEXED BY deliveries_sending WHERE d.endpoint = $1 AND d.state = 'sending'"

func collectDeliveries(list *[]*delivery) database.Scanner {
	return func(row database.Row) error {
		d := &delivery{}
		*list = append(*list, d)
		return row.Scan(&d.event, &d.endpoint, &d.resource, &d.size, &d.state, &d.reason, &d.at, &d.place, &d.lease,
			&d.afterwards, &d.trigger, &d.attempts, &d.progress.Tries, &d.progress.LastStatus, &d.progress.Repeats)
	}
}

// loadQueuesOf flushes the transaction, which may be filling the list, and loads the deliveries' queues.
func (t *txn) loadQueuesOf(list *[]*delivery) error {
	if err := t.Flush(); err != nil {
		return err
	}
	endpoints := make([]Stamp, len(*list))
	for i, d := range *list {
		endpoints[i] = d.endpoint
	}
	return t.loadQueues(endpoints...)
}

// newDelivery returns a delivery without a state, which the caller must move into one.
func (t *txn) newDelivery(event, endpoint Stamp, head webhook.Head, size int) *delivery {
	d := &delivery{event: event, endpoint: endpoint, size: size, place: event, trigger: webhook.BySchedule, unsaved: true}
	if r := head.Resource; r != nil {
		d.resource = head.SourceID() + " " + r.Type + " " + r.ID
	}
	t.created = append(t.created, d)
	return d
}

// move is the only way in which a delivery changes its state, so its queue's sums stay true.
func (t *txn) move(d *delivery, to state, at int64) {
	q := t.queue(d.endpoint)
	q.count(d.state, -1)
	q.count(to, +1)
	if to == waiting {
		q.headAt = min(q.headAt, at)
	}
	queued := d.state == waiting || d.state == held
	if q.endpoint.InForce.Ordered && d.resource != "" && (d.state == sending || queued && to.status() != webhook.Pending) {
		t.releases = append(t.releases, release{d.endpoint, d.resource})
	}
	d.state, d.at, d.reason, d.lease, d.afterwards = to, at, "", 0, ""
	t.mark(d)
}

func (t *txn) mark(d *delivery) {
	if !d.unsaved {
		d.unsaved = true
		t.changed = append(t.changed, d)
	}
}

func (q *queue) count(s state, change int) {
	switch s {
	case waiting, held:
		q.waiting += change
	case sending:
		q.inFlight += change
	}
}

func (t *txn) fail(d *delivery, reason webhook.Reason) {
	to := failed
	if reason == webhook.Dismissed {
		to = dismissed
	}
	t.move(d, to, t.now)
	d.reason = reason
}

// enqueue makes a delivery wait for its time, unless its endpoint takes nothing any more.
func (t *txn) enqueue(d *delivery, dueAt int64) {
	if reason := t.queue(d.endpoint).endpoint.closed(); reason != "" {
		t.fail(d, reason)
		return
	}
	t.move(d, waiting, dueAt)
}

// saveDeliveries queues the writes that later queries of the transaction must see.
func (t *txn) saveDeliveries() error {
	t.writeDeliveries()
	if len(t.releases) == 0 {
		return nil
	}
	err := t.releaseHeld()
	t.writeDeliveries()
	return err
}

func (t *txn) writeDeliveries() {
	rows := func(list []*delivery, whole bool) (args database.Args) {
		for _, d := range list {
			row := append(make([]any, 0, 15), d.event, d.endpoint, d.state, d.reason, d.at, d.place, d.lease,
				d.afterwards, d.trigger, d.attempts, d.progress.Tries, d.progress.LastStatus, d.progress.Repeats)
			if whole {
				row = append(row, d.resource, d.size)
			}
			args, d.unsaved = append(args, row), false
		}
		return args
	}
	t.ExecAll(`UPDATE deliveries SET state = $3, reason = $4, at = $5, place = $6, lease = $7, afterwards = $8, next_trigger = $9,
		attempts = $10, tries = $11, last_status = $12, repeats = $13 WHERE event = $1 AND endpoint = $2`, rows(t.changed, false))
	t.ExecAll(`INSERT INTO deliveries (event, endpoint, state, reason, at, place, lease, afterwards, next_trigger,
		attempts, tries, last_status, repeats, resource, size)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`, rows(t.created, true))
	t.created, t.changed = nil, nil
}
