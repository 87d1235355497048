package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var sourceTable = table[webhook.Source]{
	header: []string{"SOURCE", "TENANT", "PROVIDER", "SECRET", "REFUSED", "RECONCILES", "PATH", "HEALTH", "WARNINGS"},
	cells: func(s webhook.Source) []string {
		var refused int64
		for _, refusal := range s.Refusals {
			refused += refusal.Count
		}
		every := onlyIf(s.Reconcile != nil, "every "+webhook.ZeroIfNull(s.Reconcile).Every.String())
		return []string{s.ID, s.Tenant, s.Provider, secretOf(s), strconv.FormatInt(refused, 10), every, s.Path,
			conditionOf(s), onlyIf(len(s.Warnings) > 0, strconv.Itoa(len(s.Warnings)))}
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
		t.field("Webhook URL", cmp.Or(source.URL, strings.TrimSuffix(s.server, "/")+source.Path))
		t.field("Secret",
			secretOf(source)+onlyIf(!source.HasSecret,
				": it answers 503 until `chasqui sources update "+source.ID+" --secret`"))
		t.field("Type field", source.TypeField)
		t.field("Payment id field", strings.Join(source.PaymentIDField, ", "))
		t.field("Unsigned hints", onlyIf(source.UnsignedHints, "cause lookups"))
		t.field("Capture", string(source.Capture))
		t.field("Registered URL", source.NotificationURL)
		t.field("Certificates from", source.CertificateURL)
		t.field("Kept headers", strings.Join(source.KeepHeaders, ", "))
		if h := source.HMAC; h != nil {
			t.field("Signature", fmt.Sprintf("%s: %s<%s HMAC of %s>", h.Header, h.Prefix, h.Encoding, h.SignedText))
			t.field("Algorithm", h.Algorithm)
			t.field("Timestamp header", h.TimestampHeader)
			t.field("Event id in", cmp.Or(h.IDField, h.IDHeader))
		}
		if token := source.Token; token != nil {
			t.field("Token in", token.Header)
			t.field("Event id in", token.IDField)
		}
		t.field("Last webhook", cmp.Or(when(source.LastWebhookAt), "none recorded"))
		writeReconciliation(t, source)
		writeLookupSettings(t, webhook.ZeroIfNull(source.Reconcile))
		writeWarnings(t, webhook.WarningTexts(source.Warnings))
		t.line("")
		refusalTable.write(t, source.Refusals)
		writeProblemsBelow(t, source.Health.AllProblems())
	})
}

func writeReconciliation(t *text, source webhook.Source) {
	t.field("Health", healthOfSource(source))
	settings, r := source.Reconcile, webhook.ZeroIfNull(source.Reconciliation)
	if k := catalog.KindOf(source.Provider); k.HasNoLookup {
		t.field("Reconciles", "from its notifications alone, since "+k.Title+" has no lookup")
		return
	}
	if settings == nil {
		t.field("Reconciles", "no: it has no --reconcile-token")
		return
	}
	t.field("Current error", currentErrorOf(source))
	t.field("Reconciles",
		fmt.Sprintf("every %s, with at most %g requests a second", settings.Every, settings.RateLimit))
	t.field("Lookup", strings.TrimSuffix(settings.BaseURL, "/")+settings.LookupPath)
	t.field("Final statuses", strings.Join(settings.FinalStatuses, ", "))
	t.field("Open payments",
		strconv.Itoa(r.OpenPayments)+onlyIf(r.OldestOpenSince != nil, ", the oldest since "+when(r.OldestOpenSince)))
	t.field("Silent changes", fmt.Sprintf("%d that no webhook announced", r.SilentChanges))
	t.field("Last catch-up", onlyIf(r.CatchesUp, cmp.Or(when(r.LastRunAt), "none complete yet")))
	t.field("Last gap", dated(r.LastGap, r.LastGapAt))
}

// writeLookupSettings writes how a provider is asked and how its answers are read.
func writeLookupSettings(t *text, settings webhook.Reconcile) {
	writeOAuth(t, settings.OAuth)
	for _, name := range slices.Sorted(maps.Keys(settings.Headers)) {
		t.field("Lookup header", name+": "+settings.Headers[name])
	}
	var ages, states []string
	for _, age := range settings.Recheck {
		ages = append(ages,
			cmp.Or(onlyIf(age.Std()%webhook.Day == 0, fmt.Sprintf("%dd", age.Std()/webhook.Day)), age.String()))
	}
	for _, mapping := range webhook.ZeroIfNull(settings.States).Mappings() {
		if len(mapping.Statuses) > 0 {
			states = append(states, mapping.Name+"="+strings.Join(mapping.Statuses, ","))
		}
	}
	t.field("Recheck", cmp.Or(strings.Join(ages, ", "), onlyIf(settings.Recheck != nil, "never")))
	t.field("States", strings.Join(states, " "))
	t.field("Amount field", settings.AmountField)
	t.field("Refunded field", settings.RefundedField)
	t.field("Amount units", string(settings.AmountUnits))
	t.field("Currency field", settings.CurrencyField)
	t.field("Currency", settings.Currency)
	t.field("Reference field", settings.ReferenceField)
	t.field("Settles", onlyIf(settings.Settle != "", "only "+string(settings.Settle)))
}

// conditionOf is "" for a source without problems that never asks its provider, since nothing is known of it.
func conditionOf(s webhook.Source) string {
	return onlyIf(s.Reconcile != nil || s.Health.Status != webhook.SourceHealthy, string(s.Health.Status))
}

func healthOfSource(source webhook.Source) string {
	h := source.Health
	switch {
	case h.FailingSince == nil:
		return conditionOf(source)
	case h.Status == webhook.SourceFailing:
		return "failing since " + when(h.FailingSince)
	}
	return conditionOf(source) + " for now, with failures since " + when(h.FailingSince)
}

// currentErrorOf is "" once the provider answers again, since the server then clears both of these errors.
func currentErrorOf(source webhook.Source) string {
	r := webhook.ZeroIfNull(source.Reconciliation)
	return cmp.Or(webhook.ZeroIfNull(source.Health.LastFailure), dated(r.LastError, r.LastErrorAt))
}

func dated(what *string, at *webhook.Time) string {
	return onlyIf(what != nil, fmt.Sprintf("%s (%s)", webhook.ZeroIfNull(what), relative(at)))
}
