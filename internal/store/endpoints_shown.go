package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Endpoint describes one endpoint.
func (s *Store) Endpoint(ctx context.Context, name webhook.Tenant, id string) (shown webhook.Endpoint, err error) {
	err = s.read(ctx, func(r reader) error {
		e, err := r.Endpoint(name, id)
		if err != nil {
			return err
		}
		list, err := r.showEndpoints(e)
		shown = list[0]
		return err
	})
	return shown, err
}

var endpointsTable = ownedTable{"e", ledger.SelectEndpoints + "e.deleted_at = 0", "SELECT length(e.config) FROM endpoints e WHERE e.deleted_at = 0"}

// Endpoints lists a tenant's endpoints or, if the tenant's id is "", those of its whole environment.
func (s *Store) Endpoints(ctx context.Context, name webhook.Tenant, paging webhook.Paging) (shown webhook.Page[webhook.Endpoint], err error) {
	page := newPager[*ledger.Endpoint](paging)
	err = s.list(ctx, func(r reader) error {
		each := r.ScanEndpoints(func(e *ledger.Endpoint) { page.add(e.Ref, e) })
		if err := listOwned(r, page, each, endpointsTable, name, paging); err != nil {
			return err
		}
		shown.Next = page.Next
		shown.Data, err = r.showEndpoints(page.Data...)
		return err
	})
	return shown, err
}

// describe returns an endpoint as a key that may read secrets sees it, without its health.
func describe(e *ledger.Endpoint) webhook.Endpoint {
	return webhook.Endpoint{
		ID: e.ID, Tenant: e.Tenant.ID, EndpointSettings: e.InForce.Masked(), DisabledReason: e.Config.DisabledReason,
		CreatedAt: e.CreatedAt, Warnings: e.Config.Warnings(), URLByTenant: e.Config.ByTenant,
	}
}

// showEndpoints describes endpoints for callers, with their health.
func (r reader) showEndpoints(endpoints ...*ledger.Endpoint) ([]webhook.Endpoint, error) {
	shown := make([]webhook.Endpoint, len(endpoints))
	health := map[stamp.Stamp]*webhook.EndpointHealth{}
	refs := make([]stamp.Stamp, len(endpoints))
	for i, e := range endpoints {
		shown[i], refs[i] = describe(e), e.Ref
		health[e.Ref] = &shown[i].Health
	}
	if err := r.QueueHealth(refs, func(ref stamp.Stamp, found webhook.EndpointHealth) { *health[ref] = found }); err != nil {
		return shown, err
	}
	return shown, r.QueryEach(func(row database.Row) error {
		var ref stamp.Stamp
		var remaining int
		if err := row.Scan(&ref, &remaining); err != nil {
			return err
		}
		health[ref].Recovering += remaining
		return nil
	}, "SELECT subject, remaining FROM jobs WHERE subject = $1 AND kind = $2", database.Each(refs).With(ledger.Recover))
}
