package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/ledger/micros"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxPageBytes ends a page of events early, so that a thousand large ones are never in memory at once.
const maxPageBytes = 8 << 20

// endpointID names the endpoint of the delivery d. PostgreSQL could turn a join around, and walk all endpoints for each row.
const endpointID = "(SELECT p.id FROM endpoints p WHERE p.ref = d.endpoint)"

// Event returns an event with its deliveries and their attempts.
func (s *Store) Event(ctx context.Context, name webhook.Tenant, id string) (event webhook.Event, err error) {
	err = s.read(ctx, func(r reader) error {
		stored, err := r.Event(name, id)
		if err != nil {
			return err
		}
		event = webhook.Event{Envelope: stored.Envelope, Tenant: name.ID, AcceptedAt: stored.Seq.Time(), Deliveries: []webhook.Delivery{}}
		index := map[stamp.Stamp]int{}
		err = r.showDeliveries([]stamp.Stamp{stored.Seq.Stamp}, func(_, endpoint stamp.Stamp, d webhook.Delivery) {
			d.Attempts, index[endpoint] = []webhook.Attempt{}, len(event.Deliveries)
			event.Deliveries = append(event.Deliveries, d)
		})
		if err != nil {
			return err
		}
		return r.showAttempts(stored.Seq.Stamp, func(endpoint stamp.Stamp, attempt webhook.Attempt) {
			d := &event.Deliveries[index[endpoint]]
			d.Attempts = append(d.Attempts, attempt)
		})
	})
	return event, err
}

func (r reader) showDeliveries(events []stamp.Stamp, each func(event, endpoint stamp.Stamp, d webhook.Delivery)) error {
	return r.QueryEach(func(row database.Row) error {
		var event, endpoint stamp.Stamp
		var state engine.State
		var reason webhook.Reason
		var at int64
		var shown webhook.Delivery
		if err := row.Scan(&event, &endpoint, &shown.EndpointID, &state, &reason, &at, &shown.AttemptCount); err != nil {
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

func (r reader) showAttempts(event stamp.Stamp, each func(endpoint stamp.Stamp, attempt webhook.Attempt)) error {
	return r.Query(func(row database.Row) error {
		var endpoint stamp.Stamp
		var a webhook.Attempt
		var startedAt, duration int64
		var statusCode int
		var failure string
		if err := row.Scan(&endpoint, &a.Number, &a.Trigger, &a.URL, &startedAt, &duration, &statusCode, &failure, &a.Location, &a.Response); err != nil {
			return err
		}
		a.StartedAt, a.DurationMS = webhook.Time(micros.Time(startedAt)), micros.Duration(duration).Milliseconds()
		a.StatusCode, a.Error = webhook.NullIfZero(statusCode), webhook.NullIfZero(failure)
		each(endpoint, a)
		return nil
	}, `SELECT endpoint, number, triggered, url, started_at, duration, status_code, error, location, response
		FROM attempts WHERE event = $1 ORDER BY endpoint, number`, event)
}

// fitPage returns as many of the events as fit in a page, and at least one.
func (r reader) fitPage(seqs []stamp.Stamp) ([]stamp.Stamp, error) {
	var sizes []int
	err := r.QueryEach(database.Collect(&sizes), "SELECT length(body) FROM events WHERE seq = $1", database.Each(seqs))
	total := 0
	for i, size := range sizes {
		if total += size; total > maxPageBytes {
			return seqs[:i+1], err
		}
	}
	return seqs, err
}

// showEvents returns the events in the order given, with their deliveries but not the attempts.
func (r reader) showEvents(seqs []stamp.Stamp) ([]webhook.Event, error) {
	events := make([]webhook.Event, len(seqs))
	bySeq := make(map[stamp.Stamp]*webhook.Event, len(seqs))
	for i, seq := range seqs {
		events[i] = webhook.Event{Deliveries: []webhook.Delivery{}}
		bySeq[seq] = &events[i]
	}
	err := r.QueryEach(func(row database.Row) (err error) {
		var seq, ahead stamp.Stamp
		var tenantID string
		var body []byte
		if err := row.Scan(&seq, &ahead, &tenantID, &body); err != nil {
			return err
		}
		bySeq[seq].Tenant, bySeq[seq].AcceptedAt = tenantID, (seq - ahead).Time()
		bySeq[seq].Envelope, err = webhook.ParseEnvelope(body)
		return err
	}, "SELECT e.seq, e.ahead, (SELECT t.id FROM tenants t WHERE t.ref = e.tenant), e.body FROM events e WHERE e.seq = $1", database.Each(seqs))
	if err != nil {
		return nil, err
	}
	return events, r.showDeliveries(seqs, func(seq, _ stamp.Stamp, d webhook.Delivery) { bySeq[seq].Deliveries = append(bySeq[seq].Deliveries, d) })
}
