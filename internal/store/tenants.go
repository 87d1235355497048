package store

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Tenants lists the tenants of an environment.
func (s *Store) Tenants(
	ctx context.Context, env webhook.Environment, filter webhook.TenantFilter,
) (webhook.Page[webhook.TenantEntry], error) {
	page := newPager[webhook.TenantEntry](filter.Paging)
	within, err := stamp.All(env).Page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	var names []webhook.Tenant
	each := func(row database.Row) error {
		var ref stamp.Timed
		var id string
		err := row.Scan(&ref.Stamp, &ref.Ahead, &id)
		page.add(ref.Stamp, webhook.TenantEntry{ID: id, CreatedAt: ref.Time()})
		names = append(names, webhook.Tenant{Env: env, ID: id})
		return err
	}
	err = s.list(ctx, func(r *Reader) (err error) {
		switch {
		case filter.ID != "":
			err = r.Query(each, "SELECT ref, ahead, id FROM tenants WHERE id = $1 AND env = $2 AND deleted + 0 = 0",
				filter.ID, env)
		case filter.Search != "":
			var found []stamp.Stamp
			if found, err = r.searchTenants(within, filter.Search, page.limit(), tenantsSearchedAtOnce); err == nil {
				err = r.QueryEach(each, "SELECT ref, ahead, id FROM tenants WHERE ref = $1", database.Each(found))
			}
		default:
			err = r.Query(each, "SELECT ref, ahead, id FROM tenants WHERE ref >= $1 AND ref < $2 "+
				"AND deleted + 0 = 0 ORDER BY ref DESC LIMIT $3", within.Low, within.High, page.limit())
		}
		if err != nil {
			return err
		}
		profiles, err := r.profiles(names...)
		for i := range page.Data {
			page.Data[i].TenantProfile = profiles[names[i]]
		}
		return err
	})
	return page.Page, err
}

// Tenant describes one tenant.
func (s *Store) Tenant(ctx context.Context, name webhook.Tenant) (webhook.TenantEntry, error) {
	page, err := s.Tenants(ctx, name.Env, webhook.TenantFilter{ID: name.ID})
	switch {
	case err != nil:
		return webhook.TenantEntry{}, err
	case len(page.Data) == 0:
		return webhook.TenantEntry{}, notFound("tenant", name.ID)
	}
	return page.Data[0], nil
}

// PutTenant lets edit change a tenant's profile, and creates the tenant if it is new.
func (s *Store) PutTenant(
	ctx context.Context, act Action, edit func(*webhook.TenantProfile) error,
) (shown webhook.TenantEntry, created bool, err error) {
	err = s.Write(ctx, LaneOfTenant(act.Tenant), func(t *Txn) error {
		profiles, err := t.profiles(act.Tenant)
		if err != nil {
			return err
		}
		profile := profiles[act.Tenant]
		if err = edit(&profile); err == nil {
			err = profile.Validate()
		}
		if err != nil {
			return err
		}
		ref, err := t.tenantRef(act.Tenant)
		if created = ref == 0; err == nil {
			ref, err = t.ensureTenant(act.Tenant)
		}
		t.Exec(`INSERT INTO tenant_profiles (tenant, name, metadata) VALUES ($1, $2, $3)
			ON CONFLICT (tenant) DO UPDATE SET name = excluded.name, metadata = excluded.metadata`,
			ref, profile.Name, append([]byte{}, optionalJSON(string(profile.Metadata))...))
		t.Audit(act, "tenant.put", act.Tenant.ID, "")
		return err
	})
	if err == nil {
		shown, err = s.Tenant(ctx, act.Tenant)
	}
	return shown, created, err
}

// DeleteTenant ends a tenant's keys, sessions, sources and deliveries at once. Jobs remove the rest of its rows.
func (s *Store) DeleteTenant(ctx context.Context, act Action) error {
	return s.Write(ctx, LaneOfTenant(act.Tenant), func(t *Txn) error {
		tenant, err := t.tenantRef(act.Tenant)
		if err != nil {
			return err
		}
		// Both tables name a tenant by its id alone. The environment is that of the key's stamp.
		all := stamp.All(act.Tenant.Env)
		var sessions []string
		err = t.Query(database.Collect(&sessions), `DELETE FROM sessions WHERE tenant_id = $1
			AND (SELECT k.ref FROM keys k WHERE k.id = sessions.key_id) BETWEEN $2 AND $3 RETURNING key_id`,
			act.Tenant.ID, all.Low, all.High)
		// A portal link can be made for a tenant that has no row yet. Deleting that tenant must end the link, and not
		// fail as not found.
		if err == nil && len(sessions) > 0 {
			tenant, err = t.ensureTenant(act.Tenant)
		}
		if err != nil || tenant == 0 {
			return cmp.Or(err, notFound("tenant", act.Tenant.ID))
		}
		t.Exec("DELETE FROM repeats WHERE tenant_id = $1 AND home = $2", act.Tenant.ID, stamp.Home(act.Tenant))
		t.Exec("DELETE FROM keys WHERE tenant_id = $1 AND ref >= $2 AND ref < $3", act.Tenant.ID, all.Low, all.High)

		var sources []stamp.Stamp
		if err := t.Query(database.Collect(&sources), "SELECT ref FROM sources WHERE tenant = $1", tenant); err != nil {
			return err
		}
		for _, source := range sources {
			deleteSource(t, source)
			t.AddJob(Job{Kind: jobDeleteWatches, Subject: source})
		}
		t.Audit(act, "tenant.delete", act.Tenant.ID, "")
		return t.deleteTenant(tenant)
	})
}

func deleteSource(t *Txn, ref stamp.Stamp) {
	t.Exec("DELETE FROM refusals WHERE source = $1", ref)
	t.Exec("DELETE FROM reconcilers WHERE source = $1", ref)
	t.forgetMishaps(ref)
	t.Exec("DELETE FROM last_webhooks WHERE source = $1", ref)
	t.Exec("DELETE FROM sources WHERE ref = $1", ref)
	t.revise()
}

var selectTenantIDs = database.Bulk{
	SQLite:   "SELECT ref, id FROM tenants WHERE ref = ?",
	Postgres: "SELECT ref, id FROM tenants WHERE ref = ANY($1::bigint[])",
}

// tenantIDs returns the ids of some tenants by their refs.
func (r *Reader) tenantIDs(refs database.Args) (map[stamp.Stamp]string, error) {
	ids := map[stamp.Stamp]string{}
	return ids, r.fetch(func(row database.Row) error {
		var ref stamp.Stamp
		var id string
		err := row.Scan(&ref, &id)
		ids[ref] = id
		return err
	}, selectTenantIDs, refs)
}
