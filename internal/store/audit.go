package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Act says who changes a tenant, and why. Its audit entry commits with the change.
type Act struct {
	Actor  webhook.Actor
	Tenant webhook.Tenant // without an id, the environment as a whole
	Reason string
}

func (t *txn) audit(act Act, action, target, detail string) {
	t.Exec(`INSERT INTO audit (seq, action, actor_id, actor_name, tenant_id, target, detail, reason) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		t.stamp(homeOf(act.Tenant)), action, act.Actor.ID, act.Actor.Name, act.Tenant.ID, target, detail, act.Reason)
}

// Audit lists the audit log of an environment.
func (s *Store) Audit(ctx context.Context, env webhook.Environment, paging webhook.Paging) (webhook.Page[webhook.AuditEntry], error) {
	return s.TenantAudit(ctx, webhook.Tenant{Env: env}, paging)
}

// TenantAudit lists what was done to a tenant or, if the tenant's id is "", in its whole environment.
func (s *Store) TenantAudit(ctx context.Context, name webhook.Tenant, paging webhook.Paging) (webhook.Page[webhook.AuditEntry], error) {
	page := newPager[webhook.AuditEntry](paging)
	err := s.read(ctx, func(r *reader) error {
		within, err := wholeOf(name.Env).page(paging)
		c := &conditions{}
		table, seq := "audit", "seq"
		if name.ID != "" {
			table, seq = "audit INDEXED BY audit_by_tenant", "(seq /*pg + 0*/)"
			c.add("tenant_id <> '' AND tenant_id = ?", name.ID)
		}
		c.add(seq+" >= ?", within.low)
		c.add(seq+" < ?", within.high)
		query := "SELECT seq, action, actor_id, actor_name, tenant_id, target, detail, reason FROM " + table + " WHERE " + c.String() +
			" ORDER BY " + seq + " DESC LIMIT " + c.place(page.limit())
		r.Query(func(row database.Row) error {
			var seq Stamp
			var entry webhook.AuditEntry
			var reason string
			err := row.Scan(&seq, &entry.Action, &entry.Actor.ID, &entry.Actor.Name, &entry.Tenant, &entry.Target, &entry.Detail, &reason)
			entry.At, entry.Reason = seq.time(), webhook.NullIfZero(reason)
			page.add(seq, entry)
			return err
		}, query, c.args...)
		return err
	})
	return page.Page, err
}
