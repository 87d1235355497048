package service

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Find returns all that the caller may see and that has a text as its id or its reference.
func (c Caller) Find(ctx context.Context, text string) ([]webhook.Match, error) {
	name, err := c.permitList(Read, c.Key.Tenant)
	if err != nil {
		return nil, err
	}
	matches, err := c.store.Find(ctx, name, text)
	if err == nil {
		matches, err = c.withoutRetracted(ctx, matches)
	}
	if err != nil || !c.Has(Inspect) {
		return slices.DeleteFunc(matches, func(m webhook.Match) bool {
			return m.Kind == webhook.MatchSource || m.Kind == webhook.MatchResource
		}), err
	}
	tenants, err := c.store.Tenants(ctx, name.Env, webhook.TenantFilter{ID: text})
	if len(tenants.Data) > 0 {
		matches = append(matches, webhook.Match{Kind: webhook.MatchTenant, Tenant: text, ID: text})
	}
	return matches, err
}
