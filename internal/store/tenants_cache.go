package store

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tenant is what accepting an event needs to know of its tenant. It holds little of each endpoint,
// so that an event costs only the endpoints that it goes to.
type tenant struct {
	ref      stamp.Stamp
	revision int64   // of its routes
	routes   []route // oldest first
	// erasures is 1 if it has an erased payment, and otherwise 0.
	erasures int
	// ordersSince is when its oldest order was put, or 0 if it has none.
	ordersSince int64
	// examinedTypes has the types for which noteSlips has looked at these routes.
	examinedTypes map[string]bool
	// checked is set once revision has been compared with the stored one. Any change of settings in the lane clears it,
	// so that the next event compares them again.
	checked bool
}

// unknownRevision is that of a tenant whose routes have not been read.
const unknownRevision = -1

// tenantRef returns 0, which matches no row, for a tenant that has never been used.
func (r *Reader) tenantRef(name webhook.Tenant) (ref stamp.Stamp, err error) {
	err = r.Query(database.Into(&ref), "SELECT ref FROM tenants WHERE id = $1 AND env = $2", name.ID, name.Env)
	return ref, err
}

// profiles returns the profiles of those of the tenants that have one.
func (r *Reader) profiles(names ...webhook.Tenant) (map[webhook.Tenant]webhook.TenantProfile, error) {
	var args database.Args
	for _, name := range names {
		args.Add(name.ID, name.Env)
	}
	profiles := map[webhook.Tenant]webhook.TenantProfile{}
	return profiles, r.QueryEach(func(row database.Row) error {
		var name webhook.Tenant
		var profile webhook.TenantProfile
		var metadata []byte
		err := row.Scan(&name.ID, &name.Env, &profile.Name, &metadata)
		if len(metadata) > 0 {
			profile.Metadata = metadata
		}
		profiles[name] = profile
		return err
	}, "SELECT t.id, t.env, p.name, p.metadata FROM tenants t CROSS JOIN tenant_profiles p WHERE t.id = $1 "+
		"AND t.env = $2 AND p.tenant = t.ref", args)
}

// ensureTenant returns a tenant's ref, and creates the tenant if it is new. It needs no master key.
func (t *Txn) ensureTenant(name webhook.Tenant) (stamp.Stamp, error) {
	ref, err := t.tenantRef(name)
	if err != nil || ref != 0 {
		return ref, err
	}
	err = t.loadTenants(name) // a new tenant has no endpoints to unseal
	return t.tenant(name).ref, err
}

// loadTenants brings tenants and their routes into the cache, and creates those that are new.
func (t *Txn) loadTenants(names ...webhook.Tenant) error {
	var unchecked []webhook.Tenant
	var ids, revisions database.Args
	for _, name := range names {
		cached := t.lane(stamp.Home(name)).tenants
		if cached[name] == nil {
			cached[name] = &tenant{revision: unknownRevision}
		}
		if owner := cached[name]; !owner.checked {
			owner.checked, unchecked = true, append(unchecked, name)
			ids.Add(name.ID, name.Env)
			revisions.Add(name.ID, name.Env, owner.revision)
		}
	}
	stored := make(map[webhook.Tenant]bool, len(unchecked))
	t.Bulk(func(row database.Row) error {
		var found tenant
		var id string
		if err := row.Scan(&found.ref, &id, &found.revision, &found.erasures, &found.ordersSince); err != nil {
			return err
		}
		name := webhook.Tenant{Env: found.ref.Env(), ID: id}
		if stored[name] = true; t.tenant(name).revision != found.revision || t.tenant(name).ref != found.ref {
			t.resetTenant(name, found.ref, found.revision)
		}
		t.tenant(name).erasures, t.tenant(name).ordersSince = found.erasures, found.ordersSince
		return nil
	}, selectTenants, ids)
	err := t.fetch(t.scanEndpoints(func(e *Endpoint) {
		l, owner := t.lane(e.Ref), t.tenant(e.Tenant)
		l.routes, owner.routes =
			l.routes+1, append(owner.routes, route{e.Ref, e.ID, e.InForce.EventTypes, e.filter, e.isOperators()})
		if l.endpoints[e.Ref] == nil {
			l.endpoints[e.Ref] = e
		}
	}), selectChangedEndpoints, revisions)
	if err != nil {
		return err
	}

	var created database.Args
	for _, name := range unchecked {
		owner := t.tenant(name)
		slices.SortFunc(owner.routes, func(a, b route) int { return cmp.Compare(a.endpoint, b.endpoint) })
		if !stored[name] { // it is new, or has been deleted since it was cached
			ref := t.newTimedStamp(stamp.Home(name))
			t.resetTenant(name, ref.Stamp, 0)
			created.Add(ref.Stamp, ref.Ahead, name.Env, name.ID)
		}
	}
	t.apply(insertTenants, created)
	return nil
}

// resetTenant empties the routes of a tenant in the cache.
func (t *Txn) resetTenant(name webhook.Tenant, ref stamp.Stamp, revision int64) {
	owner := t.tenant(name)
	t.lane(ref).routes -= len(owner.routes)
	owner.ref, owner.revision, owner.routes, owner.ordersSince, owner.examinedTypes = ref, revision, nil, 0, nil
}

// reviseRoutes makes every node read a tenant's routes anew, and no other tenant's.
func (t *Txn) reviseRoutes(tenant stamp.Stamp) {
	t.Exec("UPDATE tenants SET revision = $2 WHERE ref = $1", tenant, t.newStamp(tenant))
	t.revised |= LaneOf(tenant)
	t.reconsider(tenant)
}

// tenant returns a tenant that has been loaded.
func (t *Txn) tenant(name webhook.Tenant) *tenant { return t.lane(stamp.Home(name)).tenants[name] }
