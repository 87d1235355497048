package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Usage lists a month's figures for each tenant and day. A tenant key gets its own.
func (c Caller) Usage(ctx context.Context, filter webhook.UsageFilter) (webhook.UsagePage, error) {
	filter.Tenant = cmp.Or(filter.Tenant, c.Key.Tenant)
	name, err := c.permitList(Read, filter.Tenant)
	if err != nil {
		return webhook.UsagePage{}, err
	}
	return c.store.Usage(ctx, store.UsageQuery{
		UsageFilter: filter, Env: name.Env, WithDeleted: c.Key.IsOperator(), Retention: c.service.node.Retention,
	})
}
