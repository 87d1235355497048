package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Audit lists the audit log of an environment.
func (s *Store) Audit(ctx context.Context, env webhook.Environment, paging webhook.Paging) (webhook.Page[webhook.AuditEntry], error) {
	return s.TenantAudit(ctx, webhook.Tenant{Env: env}, paging)
}

// TenantAudit lists what was done to a tenant or, if the tenant's id is "", in its whole environment.
func (s *Store) TenantAudit(ctx context.Context, name webhook.Tenant, paging webhook.Paging) (webhook.Page[webhook.AuditEntry], error) {
	page := newPager[webhook.AuditEntry](paging)
	err := s.list(ctx, func(r reader) error {
		within, err := stamp.All(name.Env).Page(paging)
		if err != nil {
			return err
		}
		c := &conditions{}
		table, seq := "audit", "seq"
		if name.ID != "" {
			table, seq = "audit"+r.IndexedBy("audit_by_tenant"), r.AsIndexed("seq")
			c.add("tenant_id <> '' AND tenant_id = ?", name.ID)
		}
		c.add(seq+" >= ?", within.Low)
		c.add(seq+" < ?", within.High)
		query := "SELECT seq, ahead, action, actor_id, actor_name, tenant_id, target, detail, reason FROM " + table + " WHERE " + c.String() +
			" ORDER BY " + seq + " DESC LIMIT " + c.place(page.limit())
		return r.Query(func(row database.Row) error {
			var seq stamp.Drawn
			var entry webhook.AuditEntry
			var reason string
			err := row.Scan(&seq.Stamp, &seq.Ahead, &entry.Action, &entry.Actor.ID, &entry.Actor.Name, &entry.Tenant, &entry.Target, &entry.Detail, &reason)
			entry.At, entry.Reason = seq.Time(), webhook.NullIfZero(reason)
			page.add(seq.Stamp, entry)
			return err
		}, query, c.args...)
	})
	return page.Page, err
}
