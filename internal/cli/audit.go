package cli

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type auditCommand struct {
	pagingFlags
	connectionFlags
}

func (c *auditCommand) Help() string {
	return "It needs an operator key, and covers all tenants unless --tenant names one."
}

var auditTable = table[webhook.AuditEntry]{
	header: []string{"AT", "ACTOR", "ACTION", "TENANT", "TARGET", "DETAIL", "REASON"},
	cells: func(e webhook.AuditEntry) []string {
		return []string{e.At.String(), cmp.Or(e.Actor.Name, e.Actor.ID), e.Action, e.Tenant, e.Target, e.Detail, webhook.ZeroIfNull(e.Reason)}
	},
	empty: "The audit log has no entries to show.",
}

func (c *auditCommand) Run(ctx context.Context, s *session) error {
	return showList(ctx, s, "/v1/audit", query{"tenant": s.tenant}, c.pagingFlags, auditTable)
}
