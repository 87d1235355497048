package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Tenants lists the tenants of an environment.
func (s *Store) Tenants(ctx context.Context, env webhook.Environment, filter webhook.TenantFilter) (webhook.Page[webhook.TenantEntry], error) {
	page := newPager[webhook.TenantEntry](filter.Paging)
	within, err := stamp.All(env).Page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	each := func(row database.Row) error {
		var ref stamp.Drawn
		var id string
		err := row.Scan(&ref.Stamp, &ref.Ahead, &id)
		page.add(ref.Stamp, webhook.TenantEntry{ID: id, CreatedAt: ref.Time()})
		return err
	}
	err = s.list(ctx, func(r reader) error {
		if filter.ID != "" {
			return r.Query(each, "SELECT ref, ahead, id FROM tenants WHERE id = $1 AND env = $2", filter.ID, env)
		}
		return r.Query(each, "SELECT ref, ahead, id FROM tenants WHERE ref >= $1 AND ref < $2 ORDER BY ref DESC LIMIT $3", within.Low, within.High, page.limit())
	})
	return page.Page, err
}
