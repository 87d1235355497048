package store

import (
	"context"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ExportEndpoints returns a page of the endpoints of the act's tenant or, if that has no id, of its environment. It
// returns nothing unless the audit log has the page.
func (s *Store) ExportEndpoints(
	ctx context.Context, act Action, query webhook.ExportQuery,
) (none webhook.Page[webhook.ExportedEndpoint], _ error) {
	page := newPager[webhook.ExportedEndpoint](query.Paging)
	if err := s.list(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if err != nil {
			return err
		}
		table, err := r.endpointsTable(act.Tenant, webhook.EndpointFilter{})
		if err != nil {
			return err
		}
		return listOwned(r, page, r.scanEndpoints(func(e *Endpoint) {
			exported := e.exported(clock.Now)
			if !query.Secrets {
				exported = exported.WithoutSecrets()
			}
			page.add(e.Ref, exported)
		}), table, act.Tenant, query.Paging)
	}); err != nil {
		return none, err
	}
	detail := fmt.Sprintf("%d without secrets", len(page.Data))
	if query.Secrets {
		detail = fmt.Sprintf("%d with secrets", len(page.Data))
	}
	if err := s.writeAct(ctx, act, func(t *Txn) error {
		t.Audit(act, "endpoints.export", act.Tenant.ID, detail)
		return nil
	}); err != nil {
		return none, err
	}
	return page.Page, nil
}

// exported returns the endpoint with all its secrets.
func (e *Endpoint) exported(now time.Time) webhook.ExportedEndpoint {
	config := e.Config
	// The format is always named, or the new server would choose its default one.
	config.Format, config.Status = e.InForce.Format, e.InForce.Status
	config.EventTypes, config.Filter = e.InForce.EventTypes, e.InForce.Filter
	exported := webhook.ExportedEndpoint{Tenant: e.Tenant.ID, ID: e.ID, EndpointChange: config.EndpointChange}
	if e.Damage != nil {
		exported.Format, exported.Status, exported.Damaged = "", "", true
		return exported
	}
	carried := webhook.Carried{
		DisabledReason: config.DisabledReason, TenantURL: config.ByTenant, Credentials: config.Credentials,
	}
	if config.Schedule == nil {
		carried.DefaultSchedule = e.InForce.Schedule
	}
	if config.Timeout == nil {
		carried.DefaultTimeout = e.InForce.Timeout
	}
	for _, old := range config.Retired {
		if old.Until.After(now) {
			carried.PreviousSecrets = append(carried.PreviousSecrets,
				webhook.PreviousSecret{Secret: old.Secret, Until: webhook.Time(old.Until)})
		}
	}
	exported.Carried = &carried
	return exported
}
