package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutWatch says that the application knows a payment, and wants its real state.
func (c Caller) PutWatch(
	ctx context.Context, tenant, sourceID, paymentID string, request webhook.WatchRequest,
) (webhook.Watch, error) {
	name, err := c.permit(Manage, tenant)
	if err := cmp.Or(err, webhook.CheckWatchedID("payment_id", paymentID), request.Validate()); err != nil {
		return webhook.Watch{}, err
	}
	request.ByTenant = !c.Key.IsOperator()
	return c.viewWatch(c.store.PutWatch(ctx, name, sourceID, paymentID, request))
}

// DeleteWatch stops a payment's lookups until its next hint.
func (c Caller) DeleteWatch(ctx context.Context, tenant, sourceID, paymentID string) error {
	act, err := c.act(Manage, tenant, "")
	if err != nil {
		return err
	}
	return c.store.DeleteWatch(ctx, act, sourceID, paymentID)
}

// Watch returns one payment's watch.
func (c Caller) Watch(ctx context.Context, tenant, sourceID, paymentID string) (webhook.Watch, error) {
	name, err := c.permit(Read, tenant)
	if err != nil {
		return webhook.Watch{}, err
	}
	return c.viewWatch(c.store.Watch(ctx, name, sourceID, paymentID))
}

// Watches lists a source's watches.
func (c Caller) Watches(
	ctx context.Context, tenant, sourceID string, filter webhook.WatchFilter,
) (page webhook.Page[webhook.Watch], err error) {
	name, err := c.permit(Read, tenant)
	if err != nil {
		return page, err
	}
	page, err = c.store.Watches(ctx, name, sourceID, filter)
	viewEach(page.Data, c.viewWatch)
	return page, err
}

// Payments lists the payments that a tenant's sources have found.
func (c Caller) Payments(
	ctx context.Context, tenant string, filter webhook.PaymentFilter,
) (page webhook.Page[webhook.PaymentEntry], err error) {
	name, err := c.permit(Read, tenant)
	if err := cmp.Or(err, filter.Validate()); err != nil {
		return page, err
	}
	return c.store.Payments(ctx, name, filter)
}

// LookUp asks a source's provider about a payment now. It stores nothing and sends no event.
func (c Caller) LookUp(
	ctx context.Context, tenant, sourceID string, request webhook.LookupRequest,
) (webhook.LookupResult, error) {
	name, err := c.permit(Manage, tenant)
	if err := cmp.Or(err, request.Validate()); err != nil {
		return webhook.LookupResult{}, err
	}
	result, err := c.service.prober.Probe(ctx, name, sourceID, request)
	result.Error = c.rewordFailure(result.Error)
	return result, err
}
