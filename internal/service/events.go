package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Event returns an event with its deliveries and their newest attempts.
func (c Caller) Event(ctx context.Context, tenant, id string) (webhook.Event, error) {
	name, err := c.permitEvent(ctx, Read, tenant, id)
	if err != nil {
		return webhook.Event{}, err
	}
	return c.viewEvent(c.store.Event(ctx, name, id))
}

// Attempts lists the attempts of an event's delivery to one endpoint.
func (c Caller) Attempts(
	ctx context.Context, tenant, eventID, endpointID string, paging webhook.Paging,
) (page webhook.Page[webhook.Attempt], err error) {
	name, err := c.permitEvent(ctx, Read, tenant, eventID)
	if err != nil {
		return page, err
	}
	page, err = c.store.Attempts(ctx, name, eventID, endpointID, paging)
	viewEach(page.Data, c.viewAttempt)
	return page, err
}

// Events lists the events of a tenant or of AllTenants.
func (c Caller) Events(
	ctx context.Context, tenant string, filter webhook.EventFilter,
) (page webhook.Page[webhook.Event], err error) {
	name, err := c.permitList(Read, tenant)
	if err := cmp.Or(err, filter.Validate()); err != nil {
		return page, err
	}
	filter.WithoutRetracted = !c.Key.IsOperator()
	page, err = c.store.Events(ctx, name, filter)
	if hasRange := !filter.Since.IsZero() || !filter.Until.IsZero(); hasRange && err == nil {
		page.RetainedSince, err = c.store.RetainedSince(ctx, name.Env, c.service.node.Retention, filter.Since)
	}
	viewEach(page.Data, c.viewEvent)
	return page, err
}

// Report returns the facts about an event that support needs.
func (c Caller) Report(ctx context.Context, tenant, id string) (webhook.Report, error) {
	event, err := c.Event(ctx, tenant, id)
	return event.Report(), err
}

// Replay sends an event again under the same id.
func (c Caller) Replay(
	ctx context.Context, tenant, id string, request webhook.Replay,
) (affected webhook.Affected, err error) {
	act, err := c.act(Repair, tenant, request.Reason)
	if err == nil {
		affected.Deliveries, err = c.store.Replay(ctx, act, id, request)
	}
	return affected, err
}

// Dismiss gives up on an event's deliveries.
func (c Caller) Dismiss(
	ctx context.Context, tenant, id string, request webhook.Dismissal,
) (affected webhook.Affected, err error) {
	act, err := c.act(Repair, tenant, request.Reason)
	if err = cmp.Or(err, requireReason(request.Reason)); err == nil {
		affected.Deliveries, err = c.store.Dismiss(ctx, act, id, request.EndpointID)
	}
	return affected, err
}

// Reprocess sends an event from a source again under a new id.
func (c Caller) Reprocess(
	ctx context.Context, tenant, id string, request webhook.Reprocessing,
) (webhook.Receipt, error) {
	act, err := c.act(Administer, tenant, request.Reason)
	if err := cmp.Or(err, requireReason(request.Reason)); err != nil {
		return webhook.Receipt{}, err
	}
	return c.store.Reprocess(ctx, act, id)
}

// State returns a resource's latest state. A tenant key can read only payments.
// The sourceID can be nil unless the id is known at several sources; "" is the published resource.
func (c Caller) State(ctx context.Context, tenant, resourceType, id string, sourceID *string) (webhook.State, error) {
	right := Inspect
	if resourceType == webhook.PaymentResource {
		right = Read
	}
	name, err := c.permit(right, tenant)
	if err != nil {
		return webhook.State{}, err
	}
	return c.viewState(c.store.State(ctx, name, resourceType, id, sourceID))
}

// PutState sets the state of a published resource without an event.
func (c Caller) PutState(
	ctx context.Context, tenant, resourceType, id string, change webhook.StateChange,
) (webhook.State, error) {
	name, err := c.permit(Publish, tenant)
	if err := cmp.Or(err, change.Validate(resourceType, id)); err != nil {
		return webhook.State{}, err
	}
	return c.store.PutState(ctx, name, resourceType, id, change)
}

// EventBody returns the bytes of an event's webhook. They cannot be masked, so support is refused.
func (c Caller) EventBody(ctx context.Context, tenant, id string) ([]byte, error) {
	name, err := c.permitEvent(ctx, ReadPayloads, tenant, id)
	if err != nil {
		return nil, err
	}
	return c.store.EventBody(ctx, name, id)
}

// SentBody returns the bytes that an endpoint got in one attempt, or with the number 0 in the last. Support is refused.
func (c Caller) SentBody(ctx context.Context, tenant, eventID, endpointID string, number int) ([]byte, error) {
	name, err := c.permitEvent(ctx, ReadPayloads, tenant, eventID)
	if err != nil {
		return nil, err
	}
	if number < 0 {
		return nil, apperr.Invalid("attempt", "must be an attempt's number, from 1")
	}
	return c.store.SentBody(ctx, name, eventID, endpointID, number)
}

// OtherStates returns the published states that have an id and are not payments.
func (c Caller) OtherStates(ctx context.Context, tenant, id string) ([]webhook.State, error) {
	name, err := c.permit(Inspect, tenant)
	if err != nil {
		return nil, err
	}
	types, err := c.store.OtherTypes(ctx, name, id)
	if err != nil {
		return nil, err
	}
	states := make([]webhook.State, len(types))
	for i, kind := range types {
		if states[i], err = c.State(ctx, tenant, kind, id, new("")); err != nil {
			return nil, err
		}
	}
	return states, nil
}
