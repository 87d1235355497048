package cli

import (
	"context"
	"net/url"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type paymentsCommand struct {
	connectionFlags
	Show paymentsShowCommand `cmd:"" help:"Show a payment's latest state and events, whatever became of its webhooks." example:"chasqui payments show pay_1042"`
}

type paymentsShowCommand struct {
	Payment string  `arg:"" help:"The payment's id."`
	Source  *string `placeholder:"ID" help:"Needed if several sources know the id; empty for the published payment."`
}

func (c *paymentsShowCommand) Run(ctx context.Context, s *session) error {
	filter := query{"resource_id": c.Payment}
	tenant, err := tenantOf(ctx, s, "payment "+c.Payment, "/v1/events", filter, func(e webhook.Event) string { return onlyIf(e.PaymentID() != "", e.Tenant) })
	if err != nil {
		return err
	}
	path := client.Tenant(tenant, "resources", webhook.PaymentResource, c.Payment)
	if c.Source != nil {
		path, filter["source_id"] = path+"?source_id="+url.QueryEscape(*c.Source), *c.Source
	}
	state, err := get[webhook.State](ctx, s, path, nil)
	if err != nil {
		return err
	}
	events, err := list[webhook.Event](ctx, s, client.Tenant(tenant, "events"), filter, pagingFlags{Limit: 20})
	if err != nil {
		return err
	}
	return s.show(state, func(t *text) {
		t.field("Payment", state.ID)
		t.field("Tenant", tenant)
		t.field("Source", state.SourceID)
		t.field("Version", strconv.FormatInt(state.Version, 10)+onlyIf(state.EventID != nil, ", from "+webhook.ZeroIfNull(state.EventID)))
		t.field("Updated", when(&state.UpdatedAt))
		t.field("State", oneLine(state.Data))
		t.line("")
		eventTable.write(t, events.Data)
		if events.Next != "" {
			t.line("`chasqui events list --resource %s` has the older ones.", c.Payment)
		}
	})
}
