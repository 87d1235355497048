package cli

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type auditCommand struct {
	spanFlags
	listFlags
	connectionFlags
}

func (c *auditCommand) Help() string {
	return "It needs an operator key, and covers all tenants unless --tenant names one."
}

var auditTable = table[webhook.AuditEntry]{
	header: []string{"AT", "ACTOR", "ACTION", "TENANT", "TARGET", "DETAIL", "REASON"},
	cells: func(e webhook.AuditEntry) []string {
		return []string{
			e.At.String(), cmp.Or(e.Actor.Name, e.Actor.ID), e.Action, e.Tenant, e.Target, e.Detail,
			webhook.ZeroIfNull(e.Reason),
		}
	},
	empty: "The audit log has no entries to show.",
}

var auditColumns = table[webhook.AuditEntry]{
	header: []string{"at", "actor_id", "actor_name", "action", "tenant", "target", "detail", "reason"},
	cells: func(e webhook.AuditEntry) []string {
		return []string{
			e.At.String(), e.Actor.ID, e.Actor.Name, e.Action, e.Tenant, e.Target, e.Detail,
			webhook.ZeroIfNull(e.Reason),
		}
	},
}

func (c *auditCommand) Run(ctx context.Context, s *session) error {
	return showOrExport(ctx, s, "/v1/audit", c.of(s.tenant), c.listFlags, auditTable, auditColumns)
}
