package store

import (
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestACrowdOfTenantsTakesTurnsToBeCounted(t *testing.T) {
	onBoth(t, func(f *fixture) {
		var tenants []webhook.Tenant
		for _, id := range numbered(2 * crowdOfTallies) {
			tenants = append(tenants, webhook.Tenant{Env: webhook.Live, ID: id})
		}
		f.publishToEach(tenants, "a", 200)
		f.must(f.SaveDueTallies(ctx))
		hours := ok(f.Overview(ctx, everyTenant))(f).Hours
		f.want(hours[len(hours)-1].Accepted, len(tenants))
		f.want(f.count("activity") < len(tenants)/2, true)

		for range tallyTurns - 1 {
			f.must(f.SaveDueTallies(ctx))
		}
		f.want(f.count("activity WHERE accepted = 1"), len(tenants))
	})
}
