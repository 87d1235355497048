package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// firstLookupPolls is how often the diff looks again at payments that wait for their first lookup. A busy shop
	// always has a few, and they would otherwise make its source seem behind.
	firstLookupPolls = 8
	// catchUpGrace is how long a catch-up may take, beyond the time between two, before its source is behind.
	catchUpGrace = 5 * time.Minute
)

// coverage says how far the stored payments can be taken for all that the providers have.
type coverage struct {
	Gaps  []string `json:"gaps"`  // reasons why payments may be missing or out of date
	Notes []string `json:"notes"` // what the comparison leaves out, even with sources in good order
	// SourcesHidden is set for a tenant key, which cannot read sources.
	SourcesHidden bool `json:"sources_hidden"`

	issuers map[string]payment.Issuer // by the source's id
}

func (v *coverage) gap(format string, args ...any) {
	v.Gaps = append(v.Gaps, fmt.Sprintf(format, args...))
}

func (v *coverage) note(format string, args ...any) {
	v.Notes = append(v.Notes, fmt.Sprintf(format, args...))
}

// surveySources must run before the payments are read. Otherwise a source could catch up in between, and vouch for
// payments that the diff has not seen.
func (c *ordersDiffCommand) surveySources(ctx context.Context, s *session) (coverage, error) {
	v := coverage{Gaps: []string{}, Notes: []string{}, issuers: map[string]payment.Issuer{}}
	sources, err := list[webhook.Source](ctx, s, client.Tenant(s.tenant, "sources"), nil, everything)
	if statusOf(err) == http.StatusForbidden {
		v.SourcesHidden = true
		v.note("Only an operator key can see whether a source is behind or failing, so payments may be missing.")
		return v, nil
	} else if err != nil {
		return v, err
	}
	if len(sources.Data) == 0 {
		v.gap("The tenant %s has no source; check --tenant and the key's environment.", s.tenant)
	}
	for _, source := range sources.Data {
		v.issuers[source.ID] = payment.IssuerOf(source.SourceSettings)
		if slices.Contains(c.SkipSource, source.ID) {
			continue
		}
		waiting, err := awaitFirstLookups(ctx, s, source)
		if err != nil {
			return v, err
		}
		if waiting {
			v.gap("The source %s is behind: some payments still wait for their first lookup.", source.ID)
		}
		c.findGaps(&v, source, time.Now())
		c.noteLimits(&v, source)
	}
	return v, nil
}

func (c *ordersDiffCommand) findGaps(v *coverage, source webhook.Source, now time.Time) {
	// Whether the application hears of a payment makes no difference to what is stored.
	problems := slices.DeleteFunc(slices.Clone(source.Health.Problems), func(p webhook.OpenProblem) bool {
		return p.Kind == webhook.ProblemWebhooksUnheard
	})
	r := webhook.ZeroIfNull(source.Reconciliation)
	caughtUp := cmp.Or(r.LastRunAt, &source.CreatedAt).Std()
	overdue := now.Sub(caughtUp) > webhook.ZeroIfNull(source.Reconcile).Every.Std()+catchUpGrace
	switch {
	case len(problems) > 0:
		for _, p := range problems {
			v.gap("The source %s has a problem. %s", source.ID, p.Message)
		}
	case source.Reconcile == nil && !catalog.KindOf(source.Provider).HasNoLookup:
		v.gap("The source %[1]s makes no lookups, so its payments are not stored. Give it a --reconcile-token or, if "+
			"it has no payments, add --skip-source %[1]s.", source.ID)
	case source.Health.FailingSince != nil:
		v.gap("The source %s has been failing since %s: %s", source.ID, when(source.Health.FailingSince),
			currentErrorOf(source))
	case r.PausedUntil != nil && r.PausedUntil.Std().After(now):
		v.gap("The source %s is behind: its provider has asked for a pause until %s.", source.ID, when(r.PausedUntil))
	case r.CatchesUp && (overdue || caughtUp.Before(c.Until.Std()) && c.Until.Std().Before(now)):
		v.gap("The source %[1]s is behind: its last complete catch-up was %[2]s. `chasqui reconcile run %[1]s` "+
			"starts one.", source.ID, cmp.Or(relative(r.LastRunAt), "never"))
	}
}

func (c *ordersDiffCommand) noteLimits(v *coverage, source webhook.Source) {
	r := webhook.ZeroIfNull(source.Reconciliation)
	if source.CreatedAt.Std().After(c.Since.Std()) {
		v.note("The source %s was created at %s, after the period began. Earlier payments are known only if they "+
			"were imported with `chasqui watches add --backfill`.", source.ID, source.CreatedAt)
	}
	if !r.CatchesUp {
		v.note("The source %s has no list to read, so it knows only the payments that a webhook or a watch named.",
			source.ID)
	}
	if r.LastGapAt != nil && r.LastGapAt.Std().After(c.Since.Std()) {
		v.note("The source %s could not read a part of its provider's list: %s.", source.ID,
			dated(r.LastGap, r.LastGapAt))
	}
	if r.FailingLookups > 0 {
		v.note("The last lookup of %[1]s failed. `chasqui watches list %[2]s --failing` has the reasons.",
			count(r.FailingLookups, "payment"), source.ID)
	}
}

// awaitFirstLookups reports whether payments that have never been looked up stay so for a while, as during a backfill,
// which is no problem of its source however long it takes.
func awaitFirstLookups(ctx context.Context, s *session, source webhook.Source) (stillWaiting bool, err error) {
	if !webhook.ZeroIfNull(source.Reconciliation).Running {
		return false, nil
	}
	path := client.Tenant(s.tenant, "sources", source.ID, "watches")
	var waiting map[string]bool
	for poll := range firstLookupPolls {
		open, err := list[webhook.Watch](ctx, s, path, query{"open": "true"}, pagingFlags{Limit: webhook.MaxLimit})
		if err != nil {
			return false, err
		}
		left := map[string]bool{}
		for _, w := range open.Data {
			if w.CheckedAt == nil && w.LastError == nil && (poll == 0 || waiting[w.PaymentID]) {
				left[w.PaymentID] = true
			}
		}
		if waiting = left; len(waiting) == 0 {
			return false, nil
		}
		waitFor(ctx, pollGap)
	}
	return true, nil
}
