package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var sourceTable = table[webhook.Source]{
	header: []string{"SOURCE", "TENANT", "PROVIDER", "SECRET", "REFUSED", "RECONCILES", "PATH"},
	cells: func(s webhook.Source) []string {
		var refused int64
		for _, refusal := range s.Refusals {
			refused += refusal.Count
		}
		every := onlyIf(s.Reconcile != nil, "every "+webhook.ZeroIfNull(s.Reconcile).Every.String())
		return []string{s.ID, s.Tenant, s.Provider, secretOf(s), strconv.FormatInt(refused, 10), every, s.Path}
	},
	empty: "No sources. `chasqui sources create` makes one.",
}

var refusalTable = table[webhook.Refusal]{
	header: []string{"REFUSED", "CAUSE", "LAST", "DETAIL"},
	cells: func(r webhook.Refusal) []string {
		return []string{strconv.FormatInt(r.Count, 10), string(r.Cause), relative(&r.LastAt), r.Detail}
	},
	empty: "It has refused no request.",
}

func secretOf(s webhook.Source) string {
	switch {
	case !s.HasSecret:
		return "missing"
	case s.Rotating:
		return "rotating"
	}
	return "set"
}

// showSource prints the answer of a call, or returns its error.
func (s *session) showSource(source webhook.Source, err error) error {
	if err != nil {
		return err
	}
	return s.show(source, func(t *text) {
		t.field("Source", source.ID)
		t.field("Tenant", source.Tenant)
		t.field("Description", source.Description)
		t.field("Provider", source.Provider)
		t.field("Webhook URL", strings.TrimSuffix(s.server, "/")+source.Path)
		t.field("Secret", secretOf(source)+onlyIf(!source.HasSecret, ": it answers 503 until `chasqui sources update "+source.ID+" --secret`"))
		t.field("Type field", source.TypeField)
		t.field("Payment id field", source.PaymentIDField)
		if h := source.HMAC; h != nil {
			t.field("Signature", fmt.Sprintf("%s: %s<%s HMAC of %s>", h.Header, h.Prefix, h.Encoding, h.SignedText))
			t.field("Timestamp header", h.TimestampHeader)
			t.field("Event id in", cmp.Or(h.IDField, h.IDHeader))
		}
		writeReconciliation(t, source)
		t.line("")
		refusalTable.write(t, source.Refusals)
	})
}

func writeReconciliation(t *text, source webhook.Source) {
	settings, r := source.Reconcile, webhook.ZeroIfNull(source.Reconciliation)
	if settings == nil {
		t.field("Reconciles", "no: it has no --reconcile-token")
		return
	}
	t.field("Reconciles", fmt.Sprintf("every %s, with at most %g requests a second", settings.Every, settings.RateLimit))
	t.field("Lookup", strings.TrimSuffix(settings.BaseURL, "/")+settings.LookupPath)
	t.field("Final statuses", strings.Join(settings.FinalStatuses, ", "))
	t.field("Open payments", strconv.Itoa(r.OpenPayments)+onlyIf(r.OldestOpenSince != nil, ", the oldest since "+when(r.OldestOpenSince)))
	t.field("Silent changes", fmt.Sprintf("%d that no webhook announced", r.SilentChanges))
	t.field("Last catch-up", onlyIf(r.CatchesUp, cmp.Or(when(r.LastRunAt), "none complete yet")))
	t.field("Last error", lastErrorOf(r))
}

func lastErrorOf(r webhook.Reconciliation) string {
	return onlyIf(r.LastError != nil, fmt.Sprintf("%s (%s)", webhook.ZeroIfNull(r.LastError), relative(r.LastErrorAt)))
}
