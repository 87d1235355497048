package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// endpointSurvey is what the database has under the names of some endpoints.
type endpointSurvey struct {
	tenants map[webhook.Tenant]*tenantStanding
	live    map[endpointName]*Endpoint
	// deleted has the endpoints that are missing because they have been deleted, alone or with their tenant.
	deleted map[endpointName]bool
}

type tenantStanding struct {
	ref       stamp.Stamp // 0 if there is no such tenant
	endpoints int
	deleted   bool
}

// surveyEndpoints takes the same few round trips for any number of names, which must be of one environment.
func (r *Reader) surveyEndpoints(names []endpointName) (endpointSurvey, error) {
	found := endpointSurvey{
		map[webhook.Tenant]*tenantStanding{}, map[endpointName]*Endpoint{}, map[endpointName]bool{},
	}
	for _, name := range names {
		found.tenants[name.tenant] = &tenantStanding{}
	}
	env := names[0].tenant.Env
	if err := r.surveyTenants(env, found.tenants); err != nil {
		return found, err
	}
	var possible, missing database.Args
	for _, name := range names {
		if found.tenants[name.tenant].endpoints > 0 {
			possible.Add(name.tenant.ID, env, name.id)
		}
	}
	if err := r.QueryEach(r.scanEndpoints(func(e *Endpoint) { found.live[endpointName{e.Tenant, e.ID}] = e }),
		selectLiveEndpoint, possible); err != nil {
		return found, err
	}
	owners := map[stamp.Stamp]webhook.Tenant{}
	for _, name := range names {
		owner := found.tenants[name.tenant]
		if found.deleted[name] = owner.deleted; owner.ref != 0 && found.live[name] == nil {
			owners[owner.ref] = name.tenant
			missing.Add(name.id, owner.ref)
		}
	}
	return found, r.QueryEach(func(row database.Row) error {
		var owner stamp.Stamp
		var id string
		err := row.Scan(&owner, &id)
		found.deleted[endpointName{owners[owner], id}] = true
		return err
	}, "SELECT tenant, id FROM endpoints"+r.IndexedBy("endpoints_by_id")+"WHERE id = $1 AND tenant = $2", missing)
}

func (r *Reader) surveyTenants(env webhook.Environment, tenants map[webhook.Tenant]*tenantStanding) error {
	var all, missing database.Args
	for name := range tenants {
		all.Add(name.ID, env)
	}
	if err := r.QueryEach(func(row database.Row) error {
		var id string
		var stored tenantStanding
		err := row.Scan(&id, &stored.ref, &stored.endpoints)
		tenants[webhook.Tenant{Env: env, ID: id}] = &stored
		return err
	}, "SELECT t.id, t.ref, (SELECT COUNT(*) FROM endpoints"+r.IndexedBy("endpoints_live")+
		"WHERE tenant = t.ref AND deleted_at = 0) FROM tenants t WHERE t.id = $1 AND t.env = $2", all); err != nil {
		return err
	}
	for name, tenant := range tenants {
		if tenant.ref == 0 {
			missing.Add(name.ID)
		}
	}
	return r.QueryEach(func(row database.Row) error {
		var id string
		var seq stamp.Stamp
		err := row.Scan(&id, &seq)
		if err == nil && seq.Env() == env {
			tenants[webhook.Tenant{Env: env, ID: id}].deleted = true
		}
		return err
	}, "SELECT tenant_id, seq"+r.fromDeletions(), missing)
}

// WasDeleted reports whether an endpoint is missing because it has been deleted, alone or with its tenant.
func (s *Store) WasDeleted(ctx context.Context, tenant webhook.Tenant, id string) (deleted bool, err error) {
	name := endpointName{tenant, id}
	err = s.Read(ctx, func(r *Reader) error {
		found, err := r.surveyEndpoints([]endpointName{name})
		deleted = found.deleted[name]
		return err
	})
	return deleted, err
}
