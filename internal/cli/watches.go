package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type watchesCommand struct {
	connectionFlags
	List   watchesListCommand   `cmd:"" help:"List a source's watched payments, newest first." example:"chasqui watches list stripe-acme --open"`
	Show   watchesShowCommand   `cmd:"" help:"Show what the lookups of one payment have found." example:"chasqui watches show stripe-acme pi_1042"`
	Add    watchesAddCommand    `cmd:"" help:"Look payments up until they are final, and release their waiting events." example:"chasqui watches add stripe-acme --file pending.txt"`
	Remove watchesRemoveCommand `cmd:"" help:"Stop looking payments up, until their next webhook. What was found is kept." example:"chasqui watches remove stripe-acme pi_1042"`
}

var watchTable = table[webhook.Watch]{
	header: []string{
		"PAYMENT", "STATUS", "OPEN SINCE", "CHECKED", "NEXT LOOKUP", "FOUND BY", "STATE", "AMOUNT", "REFERENCE",
		"ERROR OR NOTE",
	},
	cells: func(w webhook.Watch) []string {
		p := webhook.ZeroIfNull(w.Payment)
		note := cmp.Or(webhook.ZeroIfNull(w.LastError),
			onlyIf(len(w.Warnings) > 0, "warning: "+strings.Join(w.Warnings, "; ")),
			onlyIf(w.SameAs != "", "same as "+w.SameAs))
		return []string{w.PaymentID, webhook.ZeroIfNull(w.Status), onlyIf(w.Open, relative(&w.Since)),
			relative(w.CheckedAt), relative(w.NextLookupAt), string(w.FoundBy), stateOf(p), amountIn(p, p.Amount),
			cmp.Or(w.Reference, webhook.ZeroIfNull(p.Reference)), note}
	},
	empty: "No watches found.",
}

type watchesListCommand struct {
	sourceArgument
	Open    bool `help:"Only payments that are still being looked up."`
	Silent  bool `help:"Only payments with a change that no webhook announced."`
	Failing bool `help:"Only payments whose last lookup failed."`
	Awaited bool `help:"Only open watches for which no payment has been found yet, such as an unpaid checkout."`
	pagingFlags
}

func (c *watchesListCommand) Run(ctx context.Context, s *session) error {
	path, err := c.path(ctx, s)
	if err != nil {
		return err
	}
	filter := query{
		"open": onlyIf(c.Open, "true"), "silent": onlyIf(c.Silent, "true"), "failing": onlyIf(c.Failing, "true"),
		"awaited": onlyIf(c.Awaited, "true"),
	}
	return showList(ctx, s, path+"/watches", filter, c.pagingFlags, watchTable)
}

type watchesShowCommand struct {
	sourceArgument
	Payment string `arg:"" help:"The provider's id of the payment."`
}

var foundAfter = map[webhook.LookupCause]string{
	webhook.CauseWebhook:     ", found after a webhook",
	webhook.CauseApplication: ", found when a watch was put",
	webhook.CauseCatchUp:     ", found by catch-up",
	webhook.CauseBackfill:    ", found by a backfill",
	webhook.CauseSchedule:    ", found by a scheduled lookup",
}

func (c *watchesShowCommand) Run(ctx context.Context, s *session) error {
	w, err := callAt[webhook.Watch](ctx, s, http.MethodGet, c, "/watches/"+url.PathEscape(c.Payment), nil)
	if err != nil {
		return err
	}
	return s.show(w, func(t *text) {
		t.field("Payment", w.PaymentID)
		t.field("Same as", w.SameAs)
		t.field("Account", w.Account)
		writePayment(t, w.Payment)
		t.field("Status", cmp.Or(webhook.ZeroIfNull(w.Status), "not known yet"))
		t.field("Watch", cmp.Or(onlyIf(w.Open, "open"), "closed")+", begun "+when(&w.Since))
		t.field("Last lookup", when(w.CheckedAt))
		t.field("Next lookup", when(w.NextLookupAt))
		t.field("Last change", when(w.ChangedAt)+foundAfter[w.FoundBy])
		t.field("Silent changes", strconv.Itoa(w.SilentChanges))
		t.field("Last error", webhook.ZeroIfNull(w.LastError))
		writeWarnings(t, w.Warnings)
	})
}
