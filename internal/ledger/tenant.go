package ledger

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tenant is what accepting an event needs to know of its tenant.
type tenant struct {
	ref       stamp.Stamp
	endpoints []stamp.Stamp // oldest first
}

// TenantRef returns 0, which matches no row, for a tenant that has never been used.
func (r *Reader) TenantRef(name webhook.Tenant) (ref stamp.Stamp, err error) {
	err = r.Query(database.Into(&ref), "SELECT ref FROM tenants WHERE id = $1 AND env = $2", name.ID, name.Env)
	return ref, err
}

// EnsureTenant returns a tenant's ref, and creates the tenant if it is new. It needs no master key.
func (t *Txn) EnsureTenant(name webhook.Tenant) (stamp.Stamp, error) {
	ref, err := t.TenantRef(name)
	if err != nil || ref != 0 {
		return ref, err
	}
	err = t.loadTenants(name) // a new tenant has no endpoints to unseal
	return t.tenant(name).ref, err
}

// loadTenants brings tenants and their endpoints into the cache, and creates those that are new.
func (t *Txn) loadTenants(names ...webhook.Tenant) error {
	var missing []webhook.Tenant
	var args database.Args
	for _, name := range names {
		if cached := t.lane(stamp.Home(name)).tenants; cached[name] == nil {
			cached[name] = &tenant{}
			missing = append(missing, name)
			args.Add(name.ID, name.Env)
		}
	}
	t.Tx.Queue(func(row database.Row) error {
		var ref stamp.Stamp
		var id string
		if err := row.Scan(&ref, &id); err != nil {
			return err
		}
		t.tenant(webhook.Tenant{Env: ref.Env(), ID: id}).ref = ref
		return nil
	}, selectTenants, args)
	err := t.fetch(t.ScanEndpoints(func(e *Endpoint) {
		t.lane(e.Ref).endpoints[e.Ref] = e
		owner := t.tenant(e.Tenant)
		owner.endpoints = append(owner.endpoints, e.Ref)
	}), selectTenantsEndpoints, args)
	if err != nil {
		return err
	}

	var created database.Args
	for _, name := range missing {
		cached := t.tenant(name)
		if slices.Sort(cached.endpoints); cached.ref == 0 {
			ref := t.Draw(stamp.Home(name))
			cached.ref = ref.Stamp
			created.Add(ref.Stamp, ref.Ahead, name.Env, name.ID)
		}
	}
	t.apply(insertTenants, created)
	return nil
}

// tenant returns a tenant that has been loaded.
func (t *Txn) tenant(name webhook.Tenant) *tenant { return t.lane(stamp.Home(name)).tenants[name] }
