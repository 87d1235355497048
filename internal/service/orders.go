package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutOrder creates an order or replaces what was asked of it, and reports whether it is new.
func (c Caller) PutOrder(
	ctx context.Context, tenant, reference string, request webhook.OrderRequest,
) (_ webhook.OrderEntry, created bool, _ error) {
	name, err := c.permit(Manage, tenant)
	if err := cmp.Or(err, request.Validate(reference)); err != nil {
		return webhook.OrderEntry{}, false, err
	}
	request.ByTenant = !c.Key.IsOperator()
	return c.store.PutOrder(ctx, name, reference, request)
}

// Order returns one order.
func (c Caller) Order(ctx context.Context, tenant, reference string) (webhook.OrderEntry, error) {
	name, err := c.permit(Read, tenant)
	if err := cmp.Or(err, webhook.CheckOrderReference(reference)); err != nil {
		return webhook.OrderEntry{}, err
	}
	return c.store.Order(ctx, name, reference)
}

// DeleteOrder forgets an order. Its payments stay.
func (c Caller) DeleteOrder(ctx context.Context, tenant, reference string) error {
	act, err := c.act(Manage, tenant, "")
	if err := cmp.Or(err, webhook.CheckOrderReference(reference)); err != nil {
		return err
	}
	return c.store.DeleteOrder(ctx, act, reference)
}

// Orders lists a tenant's orders.
func (c Caller) Orders(
	ctx context.Context, tenant string, filter webhook.OrderFilter,
) (page webhook.Page[webhook.OrderEntry], err error) {
	name, err := c.permit(Read, tenant)
	if err := cmp.Or(err, filter.Validate()); err != nil {
		return page, err
	}
	return c.store.Orders(ctx, name, filter)
}
