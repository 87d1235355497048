package console

import (
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func showTenants(v *visit) error {
	page, err := v.Tenants(v.ctx, webhook.TenantFilter{ID: v.tenant, Paging: v.paging()})
	if err != nil {
		return err
	}
	return render(v, "tenants", listOf(v, page))
}

func createPortalLink(v *visit) error {
	token, expiresAt, err := v.CreatePortalLink(v.ctx, v.tenant, webhook.NewPortalLink{})
	if err != nil {
		return err
	}
	return render(v, "tenant_link", webhook.PortalLink{URL: v.console.PortalURL(v.r, token), ExpiresAt: expiresAt})
}

type auditRow struct {
	webhook.AuditEntry
	Link string // to its target, if that has a page
}

func showAudit(v *visit) error {
	page, err := v.Audit(v.ctx, webhook.AuditFilter{Tenant: v.tenant, Paging: v.paging()})
	if err != nil {
		return err
	}
	rows := list[auditRow]{Pager: v.pager(page.Next)}
	for _, entry := range page.Data {
		row := auditRow{AuditEntry: entry}
		if kind, verb, _ := strings.Cut(entry.Action, "."); verb != "delete" && (kind == "event" || kind == "endpoint" || kind == "source") {
			row.Link = linkTo(kind, entry.Tenant, entry.Target)
		}
		rows.Items = append(rows.Items, row)
	}
	return render(v, "audit", rows)
}
