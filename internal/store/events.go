package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxPageBytes ends a page of events early, so that a thousand large ones are never in memory at once.
const maxPageBytes = 8 << 20

// endpointID names the endpoint of the delivery d. PostgreSQL could turn a join around, and walk all endpoints for each row.
const endpointID = "(SELECT p.id FROM endpoints p WHERE p.ref = d.endpoint)"

// storedEvent is an event's row.
type storedEvent struct {
	webhook.Envelope
	seq  Stamp
	size int
}

func (r *reader) event(name webhook.Tenant, id string) (e storedEvent, err error) {
	var body []byte
	r.Query(database.Into(&e.seq, &body), `SELECT e.seq, e.body FROM tenants t CROSS JOIN events e INDEXED BY events_by_id
		WHERE t.id = $1 AND t.env = $2 AND e.id = $3 AND e.tenant = t.ref`, name.ID, name.Env, id)
	if err := r.Flush(); err != nil {
		return e, err
	}
	if e.seq == 0 {
		return e, notFound("event", id)
	}
	e.size = len(body)
	e.Envelope, err = webhook.ParseEnvelope(body)
	return e, err
}

// Event returns an event with its deliveries and their attempts.
func (s *Store) Event(ctx context.Context, name webhook.Tenant, id string) (event webhook.Event, err error) {
	err = s.read(ctx, func(r *reader) error {
		stored, err := r.event(name, id)
		if err != nil {
			return err
		}
		event = webhook.Event{Envelope: stored.Envelope, Tenant: name.ID, AcceptedAt: stored.seq.time(), Deliveries: []webhook.Delivery{}}
		index := map[Stamp]int{}
		r.showDeliveries([]Stamp{stored.seq}, func(_, endpoint Stamp, d webhook.Delivery) {
			d.Attempts, index[endpoint] = []webhook.Attempt{}, len(event.Deliveries)
			event.Deliveries = append(event.Deliveries, d)
		})
		r.showAttempts(stored.seq, func(endpoint Stamp, attempt webhook.Attempt) {
			d := &event.Deliveries[index[endpoint]]
			d.Attempts = append(d.Attempts, attempt)
		})
		return nil
	})
	return event, err
}

func (r *reader) showDeliveries(events []Stamp, each func(event, endpoint Stamp, d webhook.Delivery)) {
	r.QueryAll(func(row database.Row) error {
		var d delivery
		var shown webhook.Delivery
		if err := row.Scan(&d.event, &d.endpoint, &shown.EndpointID, &d.state, &d.reason, &d.at, &shown.AttemptCount); err != nil {
			return err
		}
		shown.Status, shown.Reason = d.state.status(), webhook.NullIfZero(d.reason)
		if d.state == waiting || d.state == held {
			shown.NextAttemptAt = timeOrNull(d.at)
		}
		each(d.event, d.endpoint, shown)
		return nil
	}, "SELECT d.event, d.endpoint, "+endpointID+`, d.state, d.reason, d.at, d.attempts FROM deliveries d
		WHERE d.event = $1 ORDER BY d.endpoint`, database.Each(events))
}

func (r *reader) showAttempts(event Stamp, each func(endpoint Stamp, attempt webhook.Attempt)) {
	r.Query(func(row database.Row) error {
		var endpoint Stamp
		var a webhook.Attempt
		var startedAt, duration int64
		var statusCode int
		var failure string
		if err := row.Scan(&endpoint, &a.Number, &a.Trigger, &a.URL, &startedAt, &duration, &statusCode, &failure, &a.Location, &a.Response); err != nil {
			return err
		}
		a.StartedAt, a.DurationMS = timeOf(startedAt), durationOf(duration).Milliseconds()
		a.StatusCode, a.Error = webhook.NullIfZero(statusCode), webhook.NullIfZero(failure)
		each(endpoint, a.Masked()) // During an upgrade, a node of an older version still stores query values.
		return nil
	}, `SELECT endpoint, number, triggered, url, started_at, duration, status_code, error, location, response
		FROM attempts WHERE event = $1 ORDER BY endpoint, number`, event)
}

// fitPage returns as many of the events as fit in a page, and at least one.
func (r *reader) fitPage(seqs []Stamp) ([]Stamp, error) {
	var sizes []int
	r.QueryAll(database.Collect(&sizes), "SELECT length(body) FROM events WHERE seq = $1", database.Each(seqs))
	err := r.Flush()
	total := 0
	for i, size := range sizes {
		if total += size; total > maxPageBytes {
			return seqs[:i+1], err
		}
	}
	return seqs, err
}

// showEvents returns the events in the order given, with their deliveries but not the attempts.
func (r *reader) showEvents(seqs []Stamp) ([]webhook.Event, error) {
	events := make([]webhook.Event, len(seqs))
	bySeq := make(map[Stamp]*webhook.Event, len(seqs))
	for i, seq := range seqs {
		events[i] = webhook.Event{AcceptedAt: seq.time(), Deliveries: []webhook.Delivery{}}
		bySeq[seq] = &events[i]
	}
	r.QueryAll(func(row database.Row) (err error) {
		var seq Stamp
		var tenantID string
		var body []byte
		if err := row.Scan(&seq, &tenantID, &body); err != nil {
			return err
		}
		bySeq[seq].Tenant = tenantID
		bySeq[seq].Envelope, err = webhook.ParseEnvelope(body)
		return err
	}, "SELECT e.seq, (SELECT t.id FROM tenants t WHERE t.ref = e.tenant), e.body FROM events e WHERE e.seq = $1", database.Each(seqs))
	r.showDeliveries(seqs, func(seq, _ Stamp, d webhook.Delivery) { bySeq[seq].Deliveries = append(bySeq[seq].Deliveries, d) })
	return events, r.Flush()
}
