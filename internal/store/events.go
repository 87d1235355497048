package store

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// About what an event and a delivery take in an answer, beside the event's body.
const (
	eventBytes    = 100
	deliveryBytes = 200
)

// sizesAtOnce is how many events are measured before the size of the page is looked at again.
const sizesAtOnce = 25

// endpointID finds the id of the endpoint of the delivery d. It is not a join, because PostgreSQL could then choose to
// scan all endpoints for each row.
const endpointID = "(SELECT p.id FROM endpoints p WHERE p.ref = d.endpoint)"

// Event returns an event with its deliveries and their newest attempts.
func (s *Store) Event(ctx context.Context, name webhook.Tenant, id string) (event webhook.Event, err error) {
	err = s.list(ctx, func(r *Reader) error {
		stored, err := r.event(name, id)
		if err != nil {
			return err
		}
		event = webhook.Event{
			Envelope: stored.Envelope, Tenant: name.ID, AcceptedAt: stored.Seq.Time(), To: stored.To,
			Deliveries: []webhook.Delivery{},
		}
		event.Withdrawn, event.RetractionID = stored.Withdrawn, stored.retractionID
		var endpoints []stamp.Stamp
		err = r.showDeliveries([]stamp.Stamp{stored.Seq.Stamp}, func(_, endpoint stamp.Stamp, d webhook.Delivery) {
			endpoints, event.Deliveries = append(endpoints, endpoint), append(event.Deliveries, d)
		})
		if err != nil {
			return err
		}
		all := stamp.All(name.Env)
		err = r.Query(database.Collect(&event.ReprocessedAs),
			"SELECT detail FROM audit"+r.IndexedBy("audit_of_reprocessing")+
				"WHERE action = 'event.reprocess' AND target = $1 AND tenant_id || '' = $2 AND seq + 1 > $3 "+
				"AND seq + 1 <= $4 ORDER BY seq + 1 LIMIT 100", id, name.ID, stored.Seq.Stamp, all.High)
		if err != nil {
			return err
		}
		return r.addAttempts(stored.Seq.Stamp, endpoints, event.Deliveries)
	})
	return event, err
}

func (r *Reader) showDeliveries(
	events []stamp.Stamp, each func(event, endpoint stamp.Stamp, d webhook.Delivery),
) error {
	return r.QueryEach(func(row database.Row) error {
		var event, endpoint stamp.Stamp
		var state delivery.State
		var reason webhook.Reason
		var at int64
		var shown webhook.Delivery
		if err := row.Scan(&event, &endpoint, &shown.EndpointID, &state, &reason, &at,
			&shown.AttemptCount); err != nil {
			return err
		}
		shown.Status, shown.Reason = state.Status(), webhook.NullIfZero(reason)
		if state.Queued() {
			shown.NextAttemptAt = micros.Shown(at)
		}
		each(event, endpoint, shown)
		return nil
	}, "SELECT d.event, d.endpoint, "+endpointID+`, d.state, d.reason, d.at, d.attempts FROM deliveries d
		WHERE d.event = $1 ORDER BY d.endpoint`, database.Each(events))
}

// fitPage returns as many of the events as fit in a page with their deliveries, and at least one.
func (r *Reader) fitPage(seqs []stamp.Stamp) ([]stamp.Stamp, error) {
	return r.fitEvents(seqs, "(SELECT COUNT(*) FROM deliveries d WHERE d.event = e.seq)")
}

// fitFeed is fitPage for the bodies alone.
func (r *Reader) fitFeed(seqs []stamp.Stamp) ([]stamp.Stamp, error) { return r.fitEvents(seqs, "0") }

// fitEvents returns as many of the events as fit in a page, without loading their bodies. deliveryCount is an SQL
// expression for how many deliveries are shown with the event e.
func (r *Reader) fitEvents(seqs []stamp.Stamp, deliveryCount string) ([]stamp.Stamp, error) {
	var sizes []int
	measure := func(row database.Row) error {
		var body, deliveries int
		err := row.Scan(&body, &deliveries)
		sizes = append(sizes, eventBytes+body+deliveries*deliveryBytes)
		return err
	}
	for some := range slices.Chunk(seqs, sizesAtOnce) {
		if err := r.QueryEach(measure, "SELECT length(e.body), "+deliveryCount+" FROM events e WHERE e.seq = $1",
			database.Each(some)); err != nil {
			return nil, err
		}
		if count := fitting(sizes); count < len(sizes) {
			return seqs[:count], nil
		}
	}
	return seqs, nil
}

// showEvents returns the events in the order given, with their deliveries but not the attempts.
func (r *Reader) showEvents(seqs []stamp.Stamp) ([]webhook.Event, error) {
	events := make([]webhook.Event, len(seqs))
	bySeq := make(map[stamp.Stamp]*webhook.Event, len(seqs))
	for i, seq := range seqs {
		events[i] = webhook.Event{Deliveries: []webhook.Delivery{}}
		bySeq[seq] = &events[i]
	}
	err := r.readEvents(func(row database.Row) (err error) {
		var seq, ahead stamp.Stamp
		var tenantID, retractedBy string
		var body []byte
		if err := row.Scan(&seq, &ahead, &tenantID, &retractedBy, &body); err != nil {
			return err
		}
		bySeq[seq].Tenant, bySeq[seq].AcceptedAt = tenantID, (seq - ahead).Time()
		bySeq[seq].RetractionID = retractedBy
		bySeq[seq].Envelope, err = r.envelope(seq, body)
		return err
	}, "SELECT e.seq, e.ahead, (SELECT t.id FROM tenants t WHERE t.ref = e.tenant), "+retractionID+
		", e.body FROM events e WHERE e.seq = $1", seqs)
	if err != nil {
		return nil, err
	}
	return events, r.showDeliveries(seqs, func(seq, _ stamp.Stamp, d webhook.Delivery) {
		bySeq[seq].Deliveries = append(bySeq[seq].Deliveries, d)
	})
}

func (r *Reader) eachEnvelope(seqs []stamp.Stamp, each func(webhook.Envelope)) error {
	return r.QueryEach(func(row database.Row) error {
		var seq stamp.Stamp
		var body []byte
		if err := row.Scan(&seq, &body); err != nil {
			return err
		}
		event, err := r.envelope(seq, body)
		each(event)
		return err
	}, "SELECT seq, body FROM events WHERE seq = $1", database.Each(seqs))
}

// EventBody returns the bytes of an event's webhook as they are stored.
func (s *Store) EventBody(ctx context.Context, name webhook.Tenant, id string) (body []byte, err error) {
	err = s.list(ctx, func(r *Reader) error {
		_, body, err = r.eventBody(name, id)
		return err
	})
	return body, err
}

func (r *Reader) eventBody(name webhook.Tenant, id string) (seq stamp.Stamp, body []byte, err error) {
	var stored []byte
	err = r.Query(database.Into(&seq, &stored),
		"SELECT e.seq, e.body FROM tenants t CROSS JOIN events e"+r.IndexedBy("events_by_id")+
			"WHERE t.id = $1 AND t.env = $2 AND e.id = $3 AND e.tenant = t.ref", name.ID, name.Env, id)
	if err != nil {
		return 0, nil, err
	}
	if seq == 0 {
		return 0, nil, notFound("event", id)
	}
	body, err = r.payload(seq, stored)
	return seq, body, err
}

// A page ends before an event that cannot be read. The page that would begin with it is an error, which names it
// and has the cursor that goes past it. So a reader gets all the other events, and skips none unawares.

// damagedEvent is the error of a page with an event that cannot be read.
type damagedEvent struct {
	seq   stamp.Stamp
	place int // in the page, from 0
	cause error
}

func (d damagedEvent) Error() string { return "a stored event cannot be read: " + d.cause.Error() }

// readEvents runs a query that gives one row for each of the events, and says which of them is damaged, if one is.
func (r *Reader) readEvents(each database.Scanner, query string, seqs []stamp.Stamp) error {
	place, unreadable := 0, false
	err := r.QueryEach(func(row database.Row) error {
		err := each(row)
		if unreadable = err != nil; !unreadable {
			place++
		}
		return err
	}, query, database.Each(seqs))
	if apperr.CodeOf(err) == apperr.CodeUnavailable {
		return err
	}
	if unreadable || database.IsDamage(err) && place < len(seqs) {
		return damagedEvent{seqs[place], place, err}
	}
	return err
}

// nameDamage returns an error that names the damaged event and has the cursor that skips it. It reads the id in a new
// transaction, because on PostgreSQL the failed read has aborted the caller's.
func (s *Store) nameDamage(ctx context.Context, d damagedEvent) error {
	var id string
	which := "an event"
	if s.Read(ctx, func(r *Reader) error {
		return r.Query(database.Into(&id), "SELECT id FROM events WHERE seq = $1", d.seq)
	}) == nil {
		which = "the event " + id
	}
	return &webhook.Damage{Next: d.seq.Cursor(), Cause: d.cause,
		Message: which +
			" cannot be read, because the database is damaged; tell the operator, and go past it with ?after=" +
			d.seq.Cursor()}
}
