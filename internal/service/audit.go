package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Audit lists the environment's audit log, or one tenant's part of it.
func (c Caller) Audit(ctx context.Context, filter webhook.AuditFilter) (page webhook.Page[webhook.AuditEntry], err error) {
	name, err := c.permitList(Inspect, filter.Tenant)
	if err != nil {
		return page, err
	}
	if name.ID == AllTenants {
		return c.store.Audit(ctx, name.Env, filter.Paging)
	}
	return c.store.TenantAudit(ctx, name, filter.Paging)
}
