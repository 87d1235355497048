package console

import (
	"cmp"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func showTenants(v *visit) error {
	search := strings.TrimSpace(v.query.Get("search"))
	page, err := v.Tenants(v.ctx, webhook.TenantFilter{ID: v.tenant, Search: search, Paging: v.paging()})
	if err != nil {
		return err
	}
	return render(v, "tenants", struct {
		list[webhook.TenantEntry]
		Search string
	}{listOf(v, page), search})
}

func showKeys(v *visit) error {
	page, err := v.Keys(v.ctx, v.tenant, v.paging())
	if err != nil {
		return err
	}
	return render(v, "keys", listOf(v, page))
}

func createPortalLink(v *visit) error {
	scope := cmp.Or(webhook.Scope(v.field("scope")), webhook.ScopeFull)
	token, expiresAt, err := v.CreatePortalLink(v.ctx, v.tenant,
		webhook.NewPortalLink{NewKey: webhook.NewKey{Scope: scope}})
	if err != nil {
		return err
	}
	return render(v, "tenant_link", struct {
		webhook.PortalLink
		Scope webhook.Scope
	}{webhook.PortalLink{URL: v.console.PortalURL(v.r, token), ExpiresAt: expiresAt}, scope})
}

type auditRow struct {
	webhook.AuditEntry
	Link string // to its target, if that has a page
}

type auditPage struct {
	list[auditRow]
	Tenant string // that the list is narrowed to
	IsGone bool   // No tenant has that id, and the log still has what was done to one that had it.
}

func showAudit(v *visit) error {
	page, err := v.Audit(v.ctx, webhook.AuditFilter{Tenant: v.tenant, Paging: v.paging()})
	isMisspelled := apperr.CodeOf(err) == apperr.CodeInvalid
	if err := v.showInvalid(err); err != nil {
		return err
	}
	rows := auditPage{list: list[auditRow]{Pager: v.pager(page.Next)}, Tenant: v.tenant}
	if isMisspelled {
		v.tenant = service.AllTenants
	}
	if v.tenant != service.AllTenants {
		tenant, err := optional(v.Tenant(v.ctx, v.tenant))
		if err != nil {
			return err
		}
		if rows.IsGone = tenant == nil; rows.IsGone {
			v.tenant = service.AllTenants // The tabs of a tenant would all lead to an error.
		}
	}
	for _, entry := range page.Data {
		rows.Items = append(rows.Items, auditRow{entry, v.linkToTarget(entry)})
	}
	return render(v, "audit", rows)
}

// linkToTarget is empty for what has no page, or has been deleted.
func (v *visit) linkToTarget(entry webhook.AuditEntry) string {
	var err error
	kind, _, _ := strings.Cut(entry.Action, ".")
	switch kind {
	// An event is linked without a check, which would read its whole payload. If retention has removed it, its page
	// says so.
	case "event":
	case "retraction":
	case "endpoint":
		_, err = v.Endpoint(v.ctx, entry.Tenant, entry.Target)
	case "source":
		_, err = v.Source(v.ctx, entry.Tenant, entry.Target)
	default:
		return ""
	}
	if err != nil {
		return ""
	}
	return linkTo(kind, entry.Tenant, entry.Target)
}
