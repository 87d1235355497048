package store

import (
	"fmt"
	"math"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestTenantsAreFoundByAPartOfTheirName(t *testing.T) {
	onBoth(t, func(f *fixture) {
		actOn := func(id string) Action { return Action{Tenant: webhook.Tenant{Env: shop.Env, ID: id}} }
		for _, tenant := range [][2]string{
			{"m1", "PANADERÍA Sol"}, {"m2", "100% café"}, {"gone", "Panadería"}, {"Panaderia-3", ""},
		} {
			_, _, err := f.PutTenant(ctx, actOn(tenant[0]), func(p *webhook.TenantProfile) error {
				p.Name = tenant[1]
				return nil
			})
			f.must(err)
			f.advance(1000)
		}
		f.must(f.DeleteTenant(ctx, actOn("gone")))
		search := func(text string) (ids []string) {
			filter := webhook.TenantFilter{Search: text, Paging: webhook.Paging{Limit: 1}}
			for more := true; more; more = filter.After != "" {
				page := ok(f.Tenants(ctx, shop.Env, filter))(f)
				for _, tenant := range page.Data {
					ids = append(ids, tenant.ID)
				}
				filter.After = page.Next
			}
			return ids
		}
		f.want([][]string{search("panaderia"), search("ería s"), search("%"), search("_")},
			"[[Panaderia-3 m1] [m1] [m2] []]")

		// Among many tenants a search takes several steps, which must neither skip one nor find it twice.
		f.must(f.Read(ctx, func(r *Reader) error {
			all := stamp.Span{High: math.MaxInt64}
			whole := ok(r.searchTenants(all, "a", 10, tenantsSearchedAtOnce))(f)
			f.want(len(whole), 3)
			for step := 1; step <= 3; step++ {
				f.want(ok(r.searchTenants(all, "a", 10, step))(f), fmt.Sprint(whole))
				f.want(ok(r.searchTenants(all, "sol", 1, step))(f), fmt.Sprint(whole[2:]))
			}
			return nil
		}))
	})
}
