package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type paymentsCommand struct {
	connectionFlags
	List  paymentsListCommand  `cmd:"" help:"List the payments that a tenant's sources have found." example:"chasqui payments list --tenant acme --state paid --changed-since 1d"`
	Show  paymentsShowCommand  `cmd:"" help:"Show a payment's latest state and events, whatever became of its webhooks." example:"chasqui payments show pay_1042"`
	Erase paymentsEraseCommand `cmd:"" help:"Erase a payment's state and the payloads and answers of all its events, from every origin, for good." example:"chasqui payments erase pay_1042 --reason 'the payer asked'"`
}

type paymentsListCommand struct {
	Source         string `placeholder:"ID" help:"Only this source's payments."`
	State          string `placeholder:"STATE" help:"pending, authorized, paid, refunded, charged_back, failed, cancelled, expired or unknown."`
	Reference      string `placeholder:"TEXT" help:"Only the payments of exactly this order."`
	ChangedSince   moment `placeholder:"TIME" help:"Only payments that changed since then, such as 2d or 2026-01-31."`
	ChangedUntil   moment `placeholder:"TIME" help:"Only payments whose last change was before then."`
	PartlyRefunded bool   `help:"Only paid payments of which a part has been given back."`
	listFlags
}

func (c *paymentsListCommand) Run(ctx context.Context, s *session) (err error) {
	if c.Source != "" {
		if s.tenant, err = (sourceArgument{c.Source}).tenant(ctx, s); err != nil {
			return err
		}
	}
	path, err := s.shopPath(ctx, "payments")
	if err != nil {
		return err
	}
	filter := query{
		"source_id": c.Source, "state": c.State, "reference": c.Reference, "changed_since": c.ChangedSince.parameter(),
		"changed_until": c.ChangedUntil.parameter(), "partly_refunded": onlyIf(c.PartlyRefunded, "true"),
	}
	return showOrExport(ctx, s, path, filter, c.listFlags, paymentTable, paymentColumns)
}

type paymentArgument struct {
	Payment string  `arg:"" help:"The payment's id."`
	Source  *string `placeholder:"ID" help:"Which source's payment; empty for the published one. With it, an erasure is refused if another source knows the id."`
}

// tenant finds the payment's tenant. It goes by the source if one is given, because a payment that a backfill found has
// no event, and so could not be found among the events.
func (c paymentArgument) tenant(ctx context.Context, s *session) (string, error) {
	if source := webhook.ZeroIfNull(c.Source); source != "" {
		return sourceArgument{source}.tenant(ctx, s)
	}
	return tenantOf(ctx, s, "payment "+c.Payment, "/v1/events", query{"resource_id": c.Payment},
		func(e webhook.Event) string { return onlyIf(e.PaymentID() != "", e.Tenant) })
}

func (c paymentArgument) pathAt(tenant, action string) string {
	path := client.Tenant(tenant, "resources", webhook.PaymentResource, c.Payment) + action
	if c.Source != nil {
		path += "?source_id=" + url.QueryEscape(*c.Source)
	}
	return path
}

const paymentEventsShown = 20

type paymentsShowCommand struct{ paymentArgument }

func (c *paymentsShowCommand) Run(ctx context.Context, s *session) error {
	filter := query{"resource_id": c.Payment}
	tenant, err := c.tenant(ctx, s)
	if err != nil {
		return err
	}
	if c.Source != nil {
		filter["source_id"] = *c.Source
	}
	state, err := get[webhook.State](ctx, s, c.pathAt(tenant, ""), nil)
	if statusOf(err) == http.StatusNotFound && webhook.ZeroIfNull(c.Source) == "" {
		return c.showWithoutState(ctx, s, tenant, err)
	} else if err != nil {
		return err
	}
	var watch webhook.Watch
	// The warnings are on the watch. It may have been removed, so a 404 is no error.
	if state.SourceID != "" {
		watch, err = get[webhook.Watch](ctx,
			s, client.Tenant(tenant, "sources", state.SourceID, "watches", c.Payment), nil)
		if err != nil && statusOf(err) != http.StatusNotFound {
			return err
		}
	}
	// A payment can have several ids, and its events are stored under the one that it settles under.
	filter["resource_id"] = cmp.Or(watch.SameAs, state.ID)
	events, err := list[webhook.Event](ctx, s, client.Tenant(tenant, "events"), filter,
		pagingFlags{Limit: paymentEventsShown})
	if err != nil {
		return err
	}
	return s.show(state, func(t *text) {
		t.field("Payment", state.ID)
		t.field("Same as", onlyIf(watch.SameAs != state.ID, watch.SameAs))
		t.field("Tenant", tenant)
		t.field("Source", state.SourceID)
		status := webhook.LatestStatus(state, events.Data)
		t.field("Status", status)
		t.field("Set by", onlyIf(status == "" && state.SourceID == "", state.EventType))
		t.field("Version",
			strconv.FormatInt(state.Version, 10)+onlyIf(state.EventID != nil,
				", from "+webhook.ZeroIfNull(state.EventID))+
				onlyIf(state.EventID == nil && state.SourceID != "", " (not sent)"))
		t.field("Updated", when(&state.UpdatedAt))
		writePayment(t, state.Payment)
		writeWarnings(t, watch.Warnings)
		t.field(cmp.Or(onlyIf(state.Payment != nil, "Data"), "State"),
			cmp.Or(onlyIf(state.Erased, "(erased)"), onlyIf(state.Hidden, hiddenData), oneLine(state.Data)))
		t.line("")
		eventTable.write(t, slices.DeleteFunc(events.Data, webhook.Event.IsAboutNonPayment))
		if events.Next != "" {
			t.line("`chasqui events list --resource %s` has the older ones.", filter["resource_id"])
		}
	})
}

// showWithoutState shows a payment whose events give it a status and are no snapshots. For any other it returns the
// error that says why there is no state.
func (c *paymentsShowCommand) showWithoutState(ctx context.Context, s *session, tenant string, noState error) error {
	events, err := list[webhook.Event](ctx, s, client.Tenant(tenant, "events"), query{"resource_id": c.Payment},
		pagingFlags{Limit: paymentEventsShown})
	status := webhook.LatestStatus(webhook.State{}, events.Data)
	if err != nil || status == "" {
		return cmp.Or(err, noState)
	}
	return s.show(webhook.Resource{Type: webhook.PaymentResource, ID: c.Payment, Status: status}, func(t *text) {
		t.field("Payment", c.Payment)
		t.field("Tenant", tenant)
		t.field("Status", status)
		t.line("")
		eventTable.write(t, slices.DeleteFunc(events.Data, webhook.Event.IsAboutNonPayment))
	})
}

var paymentTable = table[webhook.PaymentEntry]{
	header: []string{"PAYMENT", "SOURCE", "STATE", "AMOUNT", "REFUNDED", "REFERENCE", "VERSION", "CHANGED"},
	cells: func(e webhook.PaymentEntry) []string {
		p := e.Payment
		return []string{e.ID, e.SourceID, stateOf(p), amountIn(p, p.Amount), refundOf(p),
			webhook.ZeroIfNull(p.Reference), strconv.FormatInt(e.Version, 10) + onlyIf(!e.Announced, " (not sent)"),
			e.ChangedAt.String()}
	},
	empty: "No payments found.",
}

var paymentColumns = table[webhook.PaymentEntry]{
	header: []string{
		"payment_id", "source_id", "reference", "state", "amount", "refunded", "currency", "dispute", "subscription",
		"renewal", "status", "account", "announced", "changed_at",
	},
	cells: func(e webhook.PaymentEntry) []string {
		p := e.Payment
		return []string{
			e.ID, e.SourceID, webhook.ZeroIfNull(p.Reference), string(p.State), figureIn(p, p.Amount),
			figureIn(p, p.Refunded), webhook.ZeroIfNull(p.Currency), string(webhook.ZeroIfNull(p.Dispute)),
			webhook.ZeroIfNull(p.Subscription), strconv.FormatBool(p.Renewal), e.Status, e.Account,
			strconv.FormatBool(e.Announced), e.ChangedAt.String(),
		}
	},
}

func stateOf(p webhook.Payment) string {
	return string(p.State) + onlyIf(p.Dispute != nil, " (dispute "+string(webhook.ZeroIfNull(p.Dispute))+")")
}

// amountIn writes an amount in a payment's currency, or "" for none.
func amountIn(p webhook.Payment, amount *int64) string {
	if amount == nil {
		return ""
	}
	return money.Text(*amount, webhook.ZeroIfNull(p.Currency))
}

// figureIn is amountIn without a known currency's code, so that a spreadsheet can add it up.
func figureIn(p webhook.Payment, amount *int64) string {
	currency := webhook.ZeroIfNull(p.Currency)
	if _, known := money.Decimals(currency); known && amount != nil {
		return money.Format(*amount, currency)
	}
	return amountIn(p, amount)
}

func refundOf(p webhook.Payment) string {
	return onlyIf(webhook.ZeroIfNull(p.Refunded) > 0, amountIn(p, p.Refunded))
}

// writePayment writes the fields that payments of all providers share. It writes nothing for a nil payment.
func writePayment(t *text, p *webhook.Payment) {
	if p != nil {
		t.field("State", stateOf(*p))
		t.field("Amount", amountIn(*p, p.Amount)+onlyIf(p.Amount == nil, "not known"))
		t.field("Refunded", refundOf(*p)+onlyIf(p.Refunded == nil, "not known"))
		t.field("Reference", webhook.ZeroIfNull(p.Reference))
		t.field("Subscription", webhook.ZeroIfNull(p.Subscription)+onlyIf(p.Renewal, " (renewal)"))
	}
}

func writeWarnings(t *text, warnings []string) {
	for _, warning := range warnings {
		t.field("Warning", warning)
	}
}
