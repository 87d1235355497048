package store

import (
	"math/rand/v2"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

const (
	// leaseMargin is the time beyond its timeout in which an attempt must be started and recorded.
	leaseMargin = 12 * time.Second
	// stepSize bounds the rows that one transaction changes on behalf of a long job.
	stepSize = 500
	// orderedScan is how many due deliveries of an ordered endpoint are looked at to find some in turn.
	orderedScan = 100
)

// serve leases what is due in the transaction's queues, as far as the limits and the budget allow.
func (t *txn) serve() error {
	if err := t.saveDeliveries(); err != nil {
		return err
	}
	rand.Shuffle(len(t.queues), func(i, j int) { t.queues[i], t.queues[j] = t.queues[j], t.queues[i] })
	var args database.Args
	unread := map[Stamp]int{} // rows asked for and not returned
	scanned, drained := 0, 0
	for _, q := range t.queues {
		e := q.endpoint
		switch {
		case q.nextLook() > t.now, scanned > 4*stepSize:
		case e.closed() != "":
			if drained++; drained == 1 {
				if err := t.drain(q); err != nil {
					return err
				}
			}
		case q.room() > 0:
			room := min(q.room(), t.budget.Room(e.Ref, e.TenantRef), q.slotsUntil(t.now))
			if q.starved = room <= 0; q.starved {
				continue
			}
			if e.InForce.Ordered {
				room = max(room, orderedScan)
			}
			// One row more than can go shows when the queue is next due.
			args.Add(e.Ref, q.headAt, room+1)
			unread[e.Ref], scanned = room+1, scanned+min(room, q.waiting)
			q.headAt = never
		}
	}
	if len(args) == 0 {
		return nil
	}

	var candidates []*delivery
	t.QueryAll(collectDeliveries(&candidates), selectDeliveries+`INDEXED BY deliveries_due
		WHERE d.endpoint = $1 AND d.state = 'waiting' AND d.at >= $2 ORDER BY d.at, d.event LIMIT $3`, args)
	if err := t.Flush(); err != nil {
		return err
	}
	if err := t.holdOutOfTurn(candidates); err != nil {
		return err
	}
	first := len(t.claims)
	for _, d := range candidates {
		q := t.queue(d.endpoint)
		// Once one stays behind, so do all after it.
		if d.state == waiting && (q.headAt != never || d.at > t.now || !t.lease(d)) {
			q.headAt = min(q.headAt, d.at)
		}
		if unread[d.endpoint]--; unread[d.endpoint] == 0 {
			q.headAt = min(q.headAt, d.at)
		}
	}
	return t.loadBodies(t.claims[first:])
}

// slotsUntil is how many attempts the rate limit allows to be handed out at this time.
func (q *queue) slotsUntil(now int64) int {
	gap := q.endpoint.attemptGap()
	if gap == 0 {
		return q.room()
	}
	return int((now+lookahead-max(q.slotAt, now))/gap) + 1
}

// lease claims a delivery for this node, if the endpoint's limits and the node's budget allow.
// The caller adds the event to the claim.
func (t *txn) lease(d *delivery) bool {
	q := t.queue(d.endpoint)
	e := q.endpoint
	startAt := max(q.slotAt, t.now)
	if q.room() <= 0 || startAt > t.now+lookahead {
		return false
	}
	if !t.budget.Take(e.Ref, e.TenantRef, d.size) {
		q.starved = true
		return false
	}
	if gap := e.attemptGap(); gap > 0 {
		q.slotAt = startAt + gap
	}
	t.move(d, sending, startAt+(e.InForce.Timeout.Std()+leaseMargin).Microseconds())
	d.lease = t.stamp(d.endpoint)
	start := t.local(startAt)
	t.claims = append(t.claims, Claim{
		Endpoint: e, NotBefore: start, NotAfter: start.Add(leaseMargin / 2), event: d.event, lease: d.lease, startAt: startAt,
	})
	return true
}

func (t *txn) loadBodies(claims []Claim) error {
	byEvent := map[Stamp][]*Claim{}
	var args database.Args
	for i, claim := range claims {
		if byEvent[claim.event] == nil {
			args.Add(claim.event)
		}
		byEvent[claim.event] = append(byEvent[claim.event], &claims[i])
	}
	t.QueryAll(func(row database.Row) error {
		var seq Stamp
		var id string
		var body []byte
		err := row.Scan(&seq, &id, &body)
		for _, claim := range byEvent[seq] {
			claim.EventID, claim.Body = id, body
		}
		return err
	}, "SELECT seq, id, body FROM events WHERE seq = $1", args)
	return t.Flush()
}

// drain fails some of the deliveries that wait for a disabled or deleted endpoint.
func (t *txn) drain(q *queue) error {
	var list []*delivery
	t.QueryAll(collectDeliveries(&list), selectDeliveries+inState+"ORDER BY "+listedEvent+" LIMIT $3",
		database.Args{{q.endpoint.Ref, waiting, stepSize}, {q.endpoint.Ref, held, stepSize}})
	if err := t.Flush(); err != nil {
		return err
	}
	for _, d := range list {
		t.fail(d, q.endpoint.closed())
	}
	return nil
}
