package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file has the commands that an operator or an application can give for one event.

// storedEvent is an event's row.
type storedEvent struct {
	webhook.Envelope
	Seq stamp.Timed
	To  *webhook.Target // masked
	// Withdrawn is set once an operator has dismissed the event. Its tenant's keys can then send it nowhere.
	Withdrawn    bool
	size         int
	resourceID   string // as Submission.resourceID gave it
	retractionID string // "" unless it has been retracted
}

// checkSendable refuses an event that must reach no endpoint again, whoever asks.
func (e storedEvent) checkSendable() error {
	if e.retractionID != "" {
		return errRetracted
	}
	if e.Erased {
		return errErased
	}
	if e.Environment != e.Seq.Stamp.Env() {
		return apperr.Errorf(apperr.CodeConflict,
			"this is an event of the provider's test mode, which a live source stores and never delivers")
	}
	return nil
}

// event finds one of a tenant's events.
func (r *Reader) event(name webhook.Tenant, id string) (e storedEvent, err error) {
	var body, target []byte
	var withdrawn int
	err = r.Query(database.Into(&e.Seq.Stamp, &e.Seq.Ahead, &body, &target, &withdrawn, &e.resourceID, &e.retractionID),
		"SELECT e.seq, e.ahead, e.body, e.target, e.withdrawn, e.resource_id, "+retractionID+
			" FROM tenants t CROSS JOIN events e"+r.IndexedBy("events_by_id")+
			"WHERE t.id = $1 AND t.env = $2 AND e.id = $3 AND e.tenant = t.ref",
		name.ID, name.Env, id)
	if err != nil {
		return e, err
	}
	if e.Seq.Stamp == 0 {
		return e, notFound("event", id)
	}
	e.size, e.Withdrawn = len(body), withdrawn == 1
	if e.To, err = r.shownTarget(e.Seq.Stamp, target); err != nil {
		return e, err
	}
	e.Envelope, err = r.envelope(e.Seq.Stamp, body)
	return e, err
}

// withEvent runs do on one of a tenant's events, unless the request is a repeat (see writeOnce). It refuses an event
// whose deliveries have not been made yet.
func withEvent[Answer any](
	ctx context.Context, l *Store, act Action, id string, do func(*Txn, storedEvent) (Answer, error),
) (Answer, error) {
	return writeOnce(ctx, l, act, func(t *Txn) (none Answer, _ error) {
		event, err := t.event(act.Tenant, id)
		if err == nil {
			err = t.checkFannedOut(act.Tenant, event.Seq.Stamp)
		}
		if err != nil {
			return none, err
		}
		return do(t, event)
	})
}

// deliveriesOf returns an event's deliveries, or only those to the endpoints with an id.
func (t *Txn) deliveriesOf(event storedEvent, endpointID string) ([]*delivery.Delivery, error) {
	list, err := t.deliveriesOfEvents(event.Seq.Stamp)
	return slices.DeleteFunc(list, func(d *delivery.Delivery) bool {
		return endpointID != "" && t.queue(d.Queue.Endpoint).endpoint.ID != endpointID
	}), err
}

// Replay makes an event's deliveries pending again, and returns how many.
func (s *Store) Replay(ctx context.Context, act Action, eventID string, request webhook.Replay) (int, error) {
	return withEvent(ctx, s, act, eventID, func(t *Txn, event storedEvent) (int, error) {
		if err := event.checkSendable(); err != nil {
			return 0, err
		}
		find := t.replayable
		if act.ByTenant {
			find = t.replayableByTenant
		}
		list, err := find(act.Tenant, event, request)
		for _, d := range list {
			t.Rules.Replay(d)
		}
		if err == nil && event.Withdrawn {
			err = t.reinstate(event)
		}
		t.Audit(act, "event.replay", eventID, request.EndpointID)
		return len(list), err
	})
}

// reinstate lets a tenant replay a withdrawn event again, once the operator has replayed every dismissed delivery of
// it. A replay to just one other endpoint, as to inspect the webhook, must not do that: the event may still be wrong.
func (t *Txn) reinstate(event storedEvent) error {
	list, err := t.deliveriesOfEvents(event.Seq.Stamp)
	if !slices.ContainsFunc(list, func(d *delivery.Delivery) bool {
		return d.State == delivery.Dismissed || d.Afterwards == delivery.CommandDismiss
	}) {
		t.Exec("UPDATE events SET withdrawn = 0 WHERE seq = $1", event.Seq.Stamp)
	}
	return err
}

func (t *Txn) replayable(name webhook.Tenant, event storedEvent, request webhook.Replay) ([]*delivery.Delivery, error) {
	endpointID := request.EndpointID
	list, err := t.deliveriesOf(event, endpointID)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(d *delivery.Delivery) bool { return d.Queue.Policy.Deleted })
	if len(list) == 0 && endpointID == "" {
		return nil, apperr.Errorf(apperr.CodeConflict,
			"the event has no delivery to an endpoint that exists; "+apperr.RemedyNameEndpoint)
	}
	if len(list) == 0 {
		e, err := t.endpoint(name, endpointID)
		if err != nil {
			return nil, err
		}
		q, err := t.loadQueue(e.Ref)
		if err != nil {
			return nil, err
		}
		list = append(list, delivery.NewDelivery(q, delivery.NewEvent(event.Seq, event.Head, event.size)))
	}
	if list = slices.DeleteFunc(list, func(d *delivery.Delivery) bool {
		return request.SkipDelivered && d.State == delivery.Succeeded
	}); len(list) == 0 {
		return nil, apperr.Errorf(apperr.CodeConflict, webhook.DeliveredAlready)
	}
	first := t.queue(list[0].Queue.Endpoint).endpoint
	if list = slices.DeleteFunc(list, func(d *delivery.Delivery) bool {
		return d.Queue.Policy.Closed() != ""
	}); len(list) == 0 {
		return nil, first.checkOpen()
	}
	return list, nil
}

// Dismiss gives up on an event's deliveries that have not succeeded, and returns how many.
// One that is in flight is dismissed if its attempt fails.
func (s *Store) Dismiss(ctx context.Context, act Action, eventID, endpointID string) (int, error) {
	return withEvent(ctx, s, act, eventID, func(t *Txn, event storedEvent) (count int, _ error) {
		list, err := t.deliveriesOf(event, endpointID)
		if err == nil && len(list) == 0 && endpointID != "" {
			return 0, notFound("delivery of this event to", endpointID)
		}
		for _, d := range list {
			if t.Rules.Dismiss(d) {
				count++
			}
		}
		// The event itself is marked as withdrawn. Otherwise the tenant could create a new endpoint, which has no
		// dismissed delivery, and replay the event to that.
		if !act.ByTenant && !event.Withdrawn {
			t.Exec("UPDATE events SET withdrawn = 1 WHERE seq = $1", event.Seq.Stamp)
		}
		t.Audit(act, "event.dismiss", eventID, endpointID)
		return count, err
	})
}

// SendTest accepts an event for one endpoint alone.
func (s *Store) SendTest(ctx context.Context, act Action, id string, entry webhook.Entry) (webhook.Receipt, error) {
	return withEndpoint(ctx, s, act, id, func(t *Txn, e *Endpoint) (webhook.Receipt, error) {
		if err := cmp.Or(e.checkOpen(), t.spendFor(act, TestEvents)); err != nil {
			return webhook.Receipt{}, err
		}
		// A sample that arrived would pass for proof that real orders do.
		if entry.Order != nil && !webhook.MatchesType(e.InForce.EventTypes, entry.Type) {
			return webhook.Receipt{}, apperr.Errorf(apperr.CodeConflict,
				"no order would reach the endpoint %s, since its event types lack %s; add that to them", id, entry.Type)
		}
		return t.submitOne(act, "endpoint.test",
			id, &Submission{Tenant: act.Tenant, Entries: []webhook.Entry{entry}, only: e.Ref})
	})
}

// Reprocess accepts a copy of an event from a source under a new id.
func (s *Store) Reprocess(ctx context.Context, act Action, eventID string) (webhook.Receipt, error) {
	return withEvent(ctx, s, act, eventID, func(t *Txn, event storedEvent) (webhook.Receipt, error) {
		if err := t.checkReprocessable(event); err != nil {
			return webhook.Receipt{}, err
		}
		// The hint gives the copy the original's resource_id, so that searches and erasures find both. It causes no
		// lookup, since the submission has no source.
		again := webhook.Entry{Envelope: event.Envelope, Hint: webhook.Hint{PaymentID: event.resourceID}}
		if again.ID = ""; again.ReprocessOf == "" {
			again.ReprocessOf = eventID
		}
		receipt, err := t.submitOne(act, "event.reprocess", eventID,
			&Submission{Tenant: act.Tenant, Entries: []webhook.Entry{again}})
		if err == nil && receipt.Deliveries == 0 {
			receipt.Warning = "no endpoint takes the new event, so it is stored and sent nowhere"
		}
		return receipt, err
	})
}

// submitOne accepts an event that an act has made, and names it in the audit log.
func (t *Txn) submitOne(act Action, action, target string, submission *Submission) (webhook.Receipt, error) {
	if err := t.submit(submission); err != nil {
		return webhook.Receipt{}, err
	}
	t.Audit(act, action, target, submission.Receipts[0].ID)
	return submission.Receipts[0], nil
}

func (t *Txn) checkReprocessable(event storedEvent) error {
	if err := event.checkSendable(); err != nil {
		return err
	}
	if event.Source == nil && event.Order == nil {
		return apperr.Errorf(apperr.CodeConflict,
			"only an event from a source or an order.reconciled can be reprocessed; "+
				"replay this one, or publish a new one")
	}
	if !webhook.IsReconciled(event.Type) {
		return nil
	}
	var latest int64
	err := t.Query(database.Into(&latest), `SELECT r.version FROM events e CROSS JOIN resources r
		WHERE e.seq = $1 AND r.id = e.resource_id AND r.tenant = e.tenant AND r.type = $2
		AND r.source_id = e.source_id`, event.Seq.Stamp, resourceOf(0, event.Head).Kind)
	if err == nil && latest > *event.Resource.Version {
		return apperr.Errorf(apperr.CodeConflict,
			"version %d of the %s has replaced this event; reprocess the newest %s", latest, event.Resource.Type,
			event.Type)
	}
	return err
}

// replayableByTenant keeps a tenant's own keys from getting a signed copy of what the operator has withdrawn, and from
// making one event grow without end, be it by attempts or by deliveries to endpoints that they create and delete.
func (t *Txn) replayableByTenant(
	name webhook.Tenant, event storedEvent, request webhook.Replay,
) ([]*delivery.Delivery, error) {
	if event.Withdrawn {
		return nil, apperr.Errorf(apperr.CodeConflict,
			"the operator has dismissed this event, and only the operator can replay it")
	}
	var count int
	if err := t.Query(database.Into(&count), "SELECT COUNT(*) FROM deliveries WHERE event = $1",
		event.Seq.Stamp); err != nil {
		return nil, err
	}
	if count >= webhook.MaxReplayedDeliveries {
		return nil, apperr.Errorf(apperr.CodeConflict,
			"the event has gone to %d endpoints, and from %d on only the operator can replay it", count,
			webhook.MaxReplayedDeliveries)
	}
	list, err := t.replayable(name, event, request)
	for _, d := range list {
		if d.Attempts >= webhook.MaxReplayedAttempts {
			return nil, apperr.Errorf(apperr.CodeConflict,
				"the delivery to %s has had %d attempts, and from %d on only the operator can replay it",
				t.queue(d.Queue.Endpoint).endpoint.ID, d.Attempts, webhook.MaxReplayedAttempts)
		}
	}
	return list, err
}
