package service

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ExportEndpoints returns a page of endpoints in the form that an import reads. That is audited.
func (c Caller) ExportEndpoints(
	ctx context.Context, query webhook.ExportQuery,
) (page webhook.Page[webhook.ExportedEndpoint], err error) {
	act, err := c.actOnAll()
	if err == nil && query.Tenant != AllTenants {
		act, err = c.act(Administer, query.Tenant, "")
	}
	if err != nil {
		return page, err
	}
	return c.store.ExportEndpoints(ctx, act, query)
}

// checkTenantsMove holds a URL that a tenant has set on the old server to the rule for tenants. The operator's import
// would otherwise send a credential that only this server has to a host of the tenant's choice.
func checkTenantsMove(request webhook.EndpointImport, before, after store.EndpointConfig, kept []string) error {
	if !webhook.ZeroIfNull(request.Carried).TenantURL || slices.Contains(kept, "url") || request.URL == before.URL {
		return nil
	}
	// What the export gives in full was sent to that host already.
	moved, err := request.Over(after.EndpointChange,
		slices.DeleteFunc([]string{"headers", "tls", "oauth"}, func(f string) bool { return slices.Contains(kept, f) }))
	if err == nil {
		_, err = moved.Resolve(before.EndpointSettings, before.Credentials, true)
	}
	return err
}

// carryOver gives the fields that an import has set what they had on their old server. Without it a URL that a tenant
// chose would count as the operator's, and could reach the operator's own network.
func carryOver(config *store.EndpointConfig, from webhook.Carried, fields []string) {
	config.Moved = true
	for _, field := range fields {
		switch field {
		case "url":
			config.ByTenant = from.TenantURL
			config.TenantTokenURL = config.TenantTokenURL || from.TenantTokenURL
		case "headers":
			config.TenantHeaders = from.TenantHeaders
		case "tls":
			config.TenantKey = from.TenantKey
		case "oauth":
			config.TenantSecret, config.TenantTokenURL = from.TenantSecret, from.TenantTokenURL
		case "status":
			if config.Status == webhook.Disabled {
				config.DisabledReason = from.DisabledReason
			}
		case "secret":
			config.Retired = nil
			for _, old := range from.PreviousSecrets {
				config.Retired = append(config.Retired, store.RetiredSecret{Secret: old.Secret, Until: old.Until.Std()})
			}
		}
	}
}
