package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type attemptsCommand struct {
	connectionFlags
	Export attemptsExportCommand `cmd:"" help:"Write attempts as CSV or JSON Lines, by when they began, newest first." example:"chasqui attempts export --tenant acme --since 2026-01-01 --until 2026-02-01"`
}

type attemptsExportCommand struct {
	spanFlags
	Format *exportFormat `enum:"csv,jsonl" placeholder:"FORMAT" help:"csv, which is the default, or jsonl, which --json also gives."`
	After  string        `placeholder:"CURSOR" help:"Go on where an export broke off, without a header."`
}

func (c *attemptsExportCommand) Help() string {
	return "It needs an operator key, and covers all tenants unless --tenant names one."
}

var attemptColumns = table[webhook.LoggedAttempt]{
	header: []string{
		"started_at", "tenant", "event_id", "event_type", "endpoint_id", "number", "trigger", "url", "duration_ms", "status_code", "error", "location", "response",
	},
	cells: func(a webhook.LoggedAttempt) []string {
		return []string{
			a.StartedAt.String(), a.Tenant, a.EventID, a.EventType, a.EndpointID, strconv.Itoa(a.Number), string(a.Trigger), a.URL,
			strconv.FormatInt(a.DurationMS, 10), onlyIf(a.StatusCode != nil, strconv.Itoa(webhook.ZeroIfNull(a.StatusCode))),
			webhook.ZeroIfNull(a.Error), a.Location, a.Response,
		}
	},
}

func (c *attemptsExportCommand) Run(ctx context.Context, s *session) error {
	format := cmp.Or(webhook.ZeroIfNull(c.Format), onlyIf(s.json, linesFormat), csvFormat)
	return export[webhook.LoggedAttempt]{"/v1/attempts", c.of(s.tenant), pagingFlags{After: c.After}, format, attemptColumns}.run(ctx, s)
}
