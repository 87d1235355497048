package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// EraseEvent erases an event's payload and its receivers' answers.
func (c Caller) EraseEvent(ctx context.Context, tenant, id string, request webhook.Erasure) (webhook.Erased, error) {
	act, err := c.act(Administer, tenant, request.Reason)
	if err := cmp.Or(err, requireReason(request.Reason)); err != nil {
		return webhook.Erased{}, err
	}
	ended, err := c.store.EraseEvent(ctx, act, id, request.Force)
	return webhook.Erased{Erased: true, Deliveries: ended}, err
}

// EraseResource erases a resource's state and all of its events. With a sourceID, no other source may know the id.
func (c Caller) EraseResource(
	ctx context.Context, tenant, kind, id string, sourceID *string, request webhook.Erasure,
) (webhook.Erased, error) {
	act, err := c.act(Administer, tenant, request.Reason)
	if err := cmp.Or(err, requireReason(request.Reason)); err != nil {
		return webhook.Erased{}, err
	}
	ended, err := c.store.EraseResource(ctx, act, kind, id, sourceID, request.Force)
	return webhook.Erased{Erased: true, Deliveries: ended}, err
}

// PendingAboutPayment counts the deliveries that erasing a payment would end, among so many of its newest events.
func (c Caller) PendingAboutPayment(ctx context.Context, tenant, id string, events int) (int, error) {
	name, err := c.permit(Administer, tenant)
	if err != nil {
		return 0, err
	}
	return c.store.PendingAboutPayment(ctx, name, id, events)
}
