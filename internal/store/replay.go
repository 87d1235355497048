package store

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func errDisabled(endpointID string) error {
	return webhook.Errorf(webhook.CodeConflict, "the endpoint %s is disabled; set its status to active first", endpointID)
}

// restart gives a delivery a whole new schedule, due now. One that had ended goes behind its
// resource's pending deliveries; one that had not keeps its place among them.
func (t *txn) restart(d *delivery, ended bool) {
	if ended {
		d.place = t.stamp(d.endpoint)
	}
	d.progress, d.trigger = webhook.Progress{}, webhook.ByReplay
	t.enqueue(d, t.now)
}

// hasten makes a pending delivery due now, within the schedule that it has.
func (t *txn) hasten(d *delivery, why wish) {
	if why == wishRecover {
		d.trigger = webhook.ByReplay
	}
	t.enqueue(d, t.now)
}

// revive replays a failed delivery and hastens a waiting one. An attempt in flight may have begun
// before the receiver was ready, so its delivery is revived if it fails.
func (t *txn) revive(d *delivery, why wish) {
	switch {
	case d.state == failed:
		t.restart(d, true)
	case d.state == waiting, d.state == held:
		t.hasten(d, why)
	case d.state == sending && d.afterwards == "":
		t.afterAttempt(d, why)
	}
}

// afterAttempt notes what to do with a delivery when its attempt in flight has ended.
func (t *txn) afterAttempt(d *delivery, w wish) {
	d.afterwards = w
	t.mark(d)
}

// deliveriesOf returns an event's deliveries, or only those to the endpoints with an id.
func (t *txn) deliveriesOf(event Stamp, endpointID string) (list []*delivery, err error) {
	t.Query(collectDeliveries(&list), selectDeliveries+"WHERE d.event = $1", event)
	if err := t.loadQueuesOf(&list); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list, func(d *delivery) bool {
		return endpointID != "" && t.queue(d.endpoint).endpoint.ID != endpointID
	}), nil
}

// Replay makes an event's deliveries pending again, and returns how many.
func (s *Store) Replay(ctx context.Context, act Act, eventID, endpointID string) (count int, err error) {
	err = s.write(ctx, laneOfTenant(act.Tenant), func(t *txn) error {
		event, err := t.event(act.Tenant, eventID)
		if err != nil {
			return err
		}
		list, err := t.replayable(act.Tenant, event, endpointID)
		if err != nil {
			return err
		}
		for _, d := range list {
			if d.state == sending {
				t.afterAttempt(d, wishReplay)
			} else {
				t.restart(d, d.state != waiting && d.state != held)
			}
		}
		count = len(list)
		t.audit(act, "event.replay", eventID, endpointID)
		return nil
	})
	return count, err
}

func (t *txn) replayable(name webhook.Tenant, event storedEvent, endpointID string) ([]*delivery, error) {
	list, err := t.deliveriesOf(event.seq, endpointID)
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(d *delivery) bool { return t.queue(d.endpoint).endpoint.deleted })
	if len(list) == 0 && endpointID == "" {
		return nil, webhook.Errorf(webhook.CodeConflict, "the event has no delivery to an endpoint that exists; give an endpoint_id to send it to")
	}
	if len(list) == 0 {
		e, err := t.endpoint(name, endpointID)
		if err != nil {
			return nil, err
		}
		if err := t.loadQueues(e.Ref); err != nil {
			return nil, err
		}
		list = append(list, t.newDelivery(event.seq, e.Ref, event.Head, event.size))
	}
	first := t.queue(list[0].endpoint).endpoint.ID
	list = slices.DeleteFunc(list, func(d *delivery) bool { return t.queue(d.endpoint).endpoint.closed() != "" })
	if len(list) == 0 {
		return nil, errDisabled(first)
	}
	return list, nil
}

// Dismiss gives up on an event's deliveries that have not succeeded, and returns how many.
// One that is in flight is dismissed if its attempt fails.
func (s *Store) Dismiss(ctx context.Context, act Act, eventID, endpointID string) (count int, err error) {
	err = s.write(ctx, laneOfTenant(act.Tenant), func(t *txn) error {
		event, err := t.event(act.Tenant, eventID)
		if err != nil {
			return err
		}
		list, err := t.deliveriesOf(event.seq, endpointID)
		if err != nil {
			return err
		}
		if len(list) == 0 && endpointID != "" {
			return notFound("delivery of this event to", endpointID)
		}
		for _, d := range list {
			switch d.state {
			case succeeded, dismissed:
				continue
			case sending:
				t.afterAttempt(d, wishDismiss)
			default:
				t.fail(d, webhook.Dismissed)
			}
			count++
		}
		t.audit(act, "event.dismiss", eventID, endpointID)
		return nil
	})
	return count, err
}

// Reprocess accepts a copy of an event from a source under a new id.
func (s *Store) Reprocess(ctx context.Context, act Act, eventID string) (receipt webhook.Receipt, err error) {
	err = s.write(ctx, laneOfTenant(act.Tenant), func(t *txn) error {
		event, err := t.event(act.Tenant, eventID)
		if err != nil {
			return err
		}
		if err := t.checkReprocessable(event); err != nil {
			return err
		}
		again := event.Envelope
		if again.ID = ""; again.ReprocessOf == "" {
			again.ReprocessOf = eventID
		}
		submission := &Submission{Tenant: act.Tenant, Entries: []webhook.Entry{{Envelope: again}}}
		if err := t.submit(submission); err != nil {
			return err
		}
		receipt = submission.Receipts[0]
		t.audit(act, "event.reprocess", eventID, receipt.ID)
		return nil
	})
	return receipt, err
}

func (t *txn) checkReprocessable(event storedEvent) error {
	if event.Source == nil {
		return webhook.Errorf(webhook.CodeConflict, "only an event from a source can be reprocessed; replay this one, or publish a new one")
	}
	if event.Environment != event.seq.env() {
		return webhook.Errorf(webhook.CodeConflict, "this is an event of the provider's test mode, which a live source stores and never delivers")
	}
	if event.Type != webhook.TypeReconciled {
		return nil
	}
	var latest int64
	t.Query(database.Into(&latest), `SELECT r.version FROM events e CROSS JOIN resources r
		WHERE e.seq = $1 AND r.id = e.resource_id AND r.tenant = e.tenant AND r.type = $2 AND r.source_id = e.source_id`, event.seq, webhook.PaymentResource)
	if err := t.Flush(); err != nil {
		return err
	}
	if latest > *event.Resource.Version {
		return webhook.Errorf(webhook.CodeConflict, "version %d of the payment has replaced this event; reprocess the newest %s", latest, webhook.TypeReconciled)
	}
	return nil
}
