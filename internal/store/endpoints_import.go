package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// importStep is how many endpoints one transaction imports. Other tenants' events wait for it, so it is kept to a few
// milliseconds.
const importStep = 64

// ImportRow is one of the endpoints that an operator imports together.
type ImportRow struct {
	Act  Action
	ID   string
	Edit EndpointEdit
	// Revive makes the endpoint again if it has been deleted.
	Revive bool

	// Done says that the row has been imported. Shown is then nil if the endpoint stays deleted.
	Done    bool
	Shown   *webhook.Endpoint
	Created bool
}

type endpointName struct {
	tenant webhook.Tenant
	id     string
}

func (row *ImportRow) name() endpointName { return endpointName{row.Act.Tenant, row.ID} }

// ImportEndpoints imports rows of one environment with a commit for each step, or in a dry run only checks them. It
// leaves a row undone if it is refused, or needs the longer work of PutEndpoint. After an error, the rows of earlier
// steps stay done.
func (s *Store) ImportEndpoints(ctx context.Context, rows []*ImportRow, dryRun bool) error {
	if dryRun {
		return importTogether(rows, func() error {
			return s.list(ctx, func(r *Reader) error { return r.previewImport(rows) })
		})
	}
	byLane := map[Lanes][]*ImportRow{}
	for _, row := range rows {
		lane := LaneOfTenant(row.Act.Tenant)
		byLane[lane] = append(byLane[lane], row)
	}
	// A step is filled from the next lane, since small commits spend most of their time waiting for the disk. The random
	// order of a map keeps requests that run at once from queueing for the same lanes.
	for step := range slices.Chunk(slices.Concat(slices.Collect(maps.Values(byLane))...), importStep) {
		var lanes Lanes
		for _, row := range step {
			lanes |= LaneOfTenant(row.Act.Tenant)
		}
		if err := importTogether(step, func() error {
			return s.Write(ctx, lanes, func(t *Txn) error { return t.importRows(step) })
		}); err != nil {
			return err
		}
	}
	return nil
}

// importTogether runs a transaction about some rows, of which none is done if it fails.
func importTogether(rows []*ImportRow, transaction func() error) error {
	if len(rows) == 0 {
		return nil
	}
	err := transaction()
	for _, row := range rows {
		row.Done = row.Done && err == nil
	}
	return err
}

// admittedRow is a row that has passed its checks.
type admittedRow struct {
	*ImportRow
	before  *Endpoint // without a ref, if the endpoint is new
	config  EndpointConfig
	changes bool // an endpoint that exists
	// generatedSecret is set if the secret of config is not the import's, nor the stored one.
	generatedSecret bool
}

// admitImport returns the rows that pass their checks, and marks those done that stay deleted. A check that fails
// because of the database fails the whole transaction too, so no such error is lost here.
func (r *Reader) admitImport(rows []*ImportRow) (admitted []admittedRow, _ error) {
	names := make([]endpointName, len(rows))
	for i, row := range rows {
		names[i] = row.name()
	}
	found, err := r.surveyEndpoints(names)
	if err != nil {
		return nil, err
	}
	checks, seen := r.admission(rows[0].Act.Tenant.Env), map[endpointName]bool{}
	for _, row := range rows {
		name := row.name()
		before, owner, repeated := found.live[name], found.tenants[name.tenant], seen[name]
		seen[name], row.Created = true, before == nil
		switch {
		case repeated, before != nil && before.Damage != nil:
			continue
		case found.deleted[name] && !row.Revive:
			row.Done, row.Created = true, false
			continue
		case row.Created && owner.endpoints >= webhook.MaxEndpoints:
			continue
		case row.Created:
			before = &Endpoint{ID: row.ID, Tenant: name.tenant, TenantRef: owner.ref}
		}
		if checked, err := checks.admitRow(row, before); err == nil {
			admitted, owner.endpoints = append(admitted, checked), owner.endpoints+oneIf(row.Created)
		}
	}
	return admitted, nil
}

func (r *admission) admitRow(row *ImportRow, before *Endpoint) (a admittedRow, err error) {
	a.ImportRow, a.before = row, before
	if a.config, err = row.Edit(before.Config); err != nil {
		return a, err
	}
	given := a.config.Secret
	var changed []string
	if row.Created {
		err = r.admitNew(row.Act, &a.config)
	} else {
		changed, err = r.admitChange(row.Act, before, &a.config)
	}
	a.changes, a.generatedSecret = len(changed) > 0, a.config.Secret != given
	return a, err
}

// finish marks a row done, and shows its endpoint as it is afterwards.
func (a admittedRow) finish(defaults webhook.Defaults) error {
	after, err := a.before.with(a.config, defaults)
	if err == nil {
		a.Done, a.Shown = true, new(describe(after))
	}
	return err
}

func (r *Reader) previewImport(rows []*ImportRow) error {
	admitted, err := r.admitImport(rows)
	for _, a := range admitted {
		if a.generatedSecret { // The real import generates another, so this one's public key would mislead.
			a.config.Secret = ""
		}
		err = cmp.Or(err, a.finish(r.defaults()))
	}
	return err
}

func (t *Txn) importRows(rows []*ImportRow) error {
	admitted, err := t.admitImport(rows)
	if err != nil {
		return err
	}
	var newTenants []webhook.Tenant
	var changing []stamp.Stamp
	for _, a := range admitted {
		if a.before.TenantRef == 0 {
			newTenants = append(newTenants, a.Act.Tenant)
		} else if a.changes {
			changing = append(changing, a.before.Ref)
		}
	}
	t.wantQueues(changing...)
	if err := cmp.Or(t.Flush(), t.loadTenants(newTenants...)); err != nil {
		return err
	}
	for _, a := range admitted {
		if err := t.importRow(a); err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) importRow(a admittedRow) error {
	switch {
	case a.Created:
		owner := a.before.TenantRef
		if owner == 0 {
			owner = t.tenant(a.Act.Tenant).ref
		}
		e, err := t.insertEndpoint(owner, a.Act.Tenant, a.ID, a.config)
		if err == nil {
			t.Audit(a.Act, "endpoint.create", a.ID, "")
			a.Done, a.Shown = true, new(describe(e))
		}
		return err
	case !a.changes:
	case t.queue(a.before.Ref).Waiting > 0:
		// A change can fail or release hundreds of waiting deliveries. Many such in one step would hold the lane long.
		return nil
	default:
		edited := func(EndpointConfig) (EndpointConfig, error) { return a.config, nil }
		if err := updateEndpoint(t, a.Act, a.before, edited); err != nil {
			return err
		}
	}
	return a.finish(t.defaults())
}
