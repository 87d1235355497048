package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Action says who asks for a change, to which tenant and why. It supplies the line of the audit log, and the key by
// which a repeated request is recognised.
type Action struct {
	Actor  webhook.Actor
	Tenant webhook.Tenant // without an id, the environment as a whole
	Reason string
	// ByTenant is set for a tenant key or a portal session.
	ByTenant bool
	Repeat   Repeat
	// Provided, if it is set, is checked by writeFor.
	Provided Precondition
	// SeenAt, if it is set, is when the actor read the problem that it acknowledges.
	SeenAt time.Time
}

// Audit adds a line to the audit log, which commits with the change that it describes.
func (t *Txn) Audit(act Action, action, target, detail string) {
	seq := t.newTimedStamp(stamp.Home(act.Tenant))
	t.Exec(`INSERT INTO audit (seq, ahead, action, actor_id, actor_name, tenant_id, target, detail, reason)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		seq.Stamp, seq.Ahead, action, act.Actor.ID, act.Actor.Name, act.Tenant.ID, target, detail, act.Reason)
}

// SearchAudit lists a part of an environment's audit log. It knows a tenant by its id alone, and so also once that is deleted.
func (s *Store) SearchAudit(
	ctx context.Context, env webhook.Environment, filter webhook.AuditFilter,
) (webhook.Page[webhook.AuditEntry], error) {
	page := newPager[webhook.AuditEntry](filter.Paging)
	times := stamp.Between(env, filter.Since, filter.Until)
	err := s.list(ctx, func(r *Reader) error {
		within, err := r.stampsOf(times)
		if err != nil {
			return err
		}
		if within, err = within.Page(filter.Paging); err != nil {
			return err
		}
		c := &conditions{}
		table, seq := "audit", "seq"
		if filter.Tenant != "" {
			table, seq = "audit"+r.IndexedBy("audit_by_tenant"), r.AsIndexed("seq")
			c.add("tenant_id <> '' AND tenant_id = ?", filter.Tenant)
		}
		c.add(seq+" >= ?", within.Low)
		c.add(seq+" < ?", within.High)
		c.add("seq - ahead >= ?", times.Low)
		c.add("seq - ahead < ?", times.High)
		query := "SELECT seq, ahead, action, actor_id, actor_name, tenant_id, target, detail, reason FROM " + table +
			" WHERE " + c.String() +
			" ORDER BY " + seq + " DESC LIMIT " + c.place(page.limit())
		return r.Query(func(row database.Row) error {
			var seq stamp.Timed
			var entry webhook.AuditEntry
			var reason string
			err := row.Scan(&seq.Stamp, &seq.Ahead, &entry.Action, &entry.Actor.ID, &entry.Actor.Name, &entry.Tenant,
				&entry.Target, &entry.Detail, &reason)
			entry.At, entry.Reason = seq.Time(), webhook.NullIfZero(reason)
			page.add(seq.Stamp, entry)
			return err
		}, query, c.args...)
	})
	return page.Page, err
}
