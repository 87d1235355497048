package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tenant is what accepting an event needs to know of its tenant.
type tenant struct {
	ref       Stamp
	endpoints []Stamp
}

// tenantRef returns 0, which matches no row, for a tenant that has never been used.
func (r *reader) tenantRef(name webhook.Tenant) (ref Stamp, err error) {
	r.Query(database.Into(&ref), "SELECT ref FROM tenants WHERE id = $1 AND env = $2", name.ID, name.Env)
	err = r.Flush()
	return ref, err
}

// loadTenants brings tenants and their endpoints into the cache, and creates those that are new.
func (t *txn) loadTenants(names ...webhook.Tenant) error {
	var missing []webhook.Tenant
	var args database.Args
	for _, name := range names {
		if cached := t.lane(homeOf(name)).tenants; cached[name] == nil {
			cached[name] = &tenant{}
			missing = append(missing, name)
			args.Add(name.ID, name.Env)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	t.QueryAll(func(row database.Row) error {
		var ref Stamp
		var id string
		if err := row.Scan(&ref, &id); err != nil {
			return err
		}
		t.tenant(webhook.Tenant{Env: ref.env(), ID: id}).ref = ref
		return nil
	}, "SELECT ref, id FROM tenants WHERE id = $1 AND env = $2", args)
	t.QueryAll(t.scanEndpoints(func(e *Endpoint) {
		t.lane(e.Ref).endpoints[e.Ref] = e
		owner := t.tenant(e.Tenant)
		owner.endpoints = append(owner.endpoints, e.Ref)
	}), selectEndpoints+"t.id = $1 AND t.env = $2 AND e.deleted_at = 0", args)
	if err := t.Flush(); err != nil {
		return err
	}

	var created database.Args
	for _, name := range missing {
		if cached := t.tenant(name); cached.ref == 0 {
			cached.ref = t.stamp(homeOf(name))
			created.Add(cached.ref, name.Env, name.ID)
		}
	}
	t.ExecAll("INSERT INTO tenants (ref, env, id, removed) VALUES ($1, $2, $3, 0)", created)
	return nil
}

// tenant returns a tenant that has been loaded.
func (t *txn) tenant(name webhook.Tenant) *tenant { return t.lane(homeOf(name)).tenants[name] }

// Tenants lists the tenants of an environment.
func (s *Store) Tenants(ctx context.Context, env webhook.Environment, filter webhook.TenantFilter) (webhook.Page[webhook.TenantEntry], error) {
	page := newPager[webhook.TenantEntry](filter.Paging)
	within, err := wholeOf(env).page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	each := func(row database.Row) error {
		var ref Stamp
		var id string
		err := row.Scan(&ref, &id)
		page.add(ref, webhook.TenantEntry{ID: id, CreatedAt: ref.time()})
		return err
	}
	err = s.read(ctx, func(r *reader) error {
		if filter.ID != "" {
			r.Query(each, "SELECT ref, id FROM tenants WHERE id = $1 AND env = $2", filter.ID, env)
		} else {
			r.Query(each, "SELECT ref, id FROM tenants WHERE ref >= $1 AND ref < $2 ORDER BY ref DESC LIMIT $3", within.low, within.high, page.limit())
		}
		return nil
	})
	return page.Page, err
}
