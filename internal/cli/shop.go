package cli

import (
	"context"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// shopPath is ownPath for the commands that a shop uses. An operator who names no tenant gets the shop's, unless the
// server has another, since on a platform a forgotten --tenant must not act on the wrong merchant.
func (s *session) shopPath(ctx context.Context, segments ...string) (string, error) {
	if s.tenant == "" {
		tenants, err := get[webhook.Page[webhook.TenantEntry]](ctx, s, "/v1/tenants",
			query{"limit": strconv.Itoa(webhook.TenantsToTellAShop)})
		if err != nil {
			return "", err
		}
		s.tenant = onlyIf(webhook.IsOneShop(tenants.Data), webhook.ShopTenant)
	}
	return s.ownPath(segments...)
}
