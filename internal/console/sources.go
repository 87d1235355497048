package console

import (
	"cmp"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// sourceView is a source with what its pages add up.
type sourceView struct{ webhook.Source }

// Problems returns its own, and the others that keep its payments from the application.
func (s sourceView) Problems() []webhook.OpenProblem { return s.Health.AllProblems() }

// Kind describes the source's provider.
func (s sourceView) Kind() provider.Kind { return catalog.KindOf(s.Provider) }

// Refused counts the requests that the source turned away.
func (s sourceView) Refused() (count int64) {
	for _, refusal := range s.Refusals {
		count += refusal.Count
	}
	return count
}

// Condition is the source's health as a badge names it. It is "retrying" between the first failure and
// the alarm, and "" for a source without problems that never asks its provider, of which nothing is known.
func (s sourceView) Condition() string {
	switch {
	case s.Health.Status != webhook.SourceHealthy:
	case s.Reconciliation == nil:
		return ""
	case s.Health.FailingSince != nil || s.Reconciliation.LastError != nil:
		return "retrying"
	}
	return string(s.Health.Status)
}

// watchView is a row in the list of a source's payments.
type watchView struct {
	webhook.Watch
	Shape *shape
}

func showSources(v *visit) error {
	page, err := v.Sources(v.ctx, v.tenant, v.paging())
	if err != nil {
		return err
	}
	sources := list[sourceView]{Pager: v.pager(page.Next)}
	for _, source := range page.Data {
		sources.Items = append(sources.Items, sourceView{source})
	}
	return render(v, "sources", sources)
}

type sourcePage struct {
	sourceView
	URL     string
	Showing string // which watches: open, awaited, failing, silent or all
	Watches list[watchView]
	Outcome string // of a run that was asked for
}

func showSource(v *visit) error {
	source, err := v.Source(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	showing := cmp.Or(v.query.Get("show"), "open")
	filter := webhook.WatchFilter{
		Open: showing == "open", Failing: showing == "failing", Silent: showing == "silent",
		Awaited: showing == "awaited", Paging: v.paging(),
	}
	watches, err := v.Watches(v.ctx, v.tenant, v.id, filter)
	if err != nil {
		return err
	}
	rows := list[watchView]{Pager: v.pager(watches.Next)}
	for _, watch := range watches.Data {
		rows.Items = append(rows.Items, watchView{watch, shapeOf(watch.Payment)})
	}
	return render(v, "source",
		sourcePage{
			sourceView{source}, v.console.baseURL(v.r) + source.Path, showing, rows,
			outcomeOf(source.Reconciliation, v.query.Get("run")),
		})
}

// canOpenSource reports whether a link to a source would lead anywhere. Events and payments outlive their source.
func (v *visit) canOpenSource(id string) (bool, error) {
	if id == "" || !v.Has(service.Inspect) {
		return false, nil
	}
	source, err := optional(v.Source(v.ctx, v.tenant, id))
	return source != nil, err
}

// stopLookups has a dialog of its own, and is no box in the source's form, because it deletes a token that the
// provider may never show again.
func stopLookups(v *visit) error {
	_, err := v.UpdateSource(v.ctx, v.tenant, v.id, func(change *webhook.SourceChange) error {
		change.Reconcile, change.UnsignedHints = nil, false
		return nil
	})
	if err != nil {
		return err
	}
	return v.done(notice{Kind: "source_saved"}, linkTo("source", v.tenant, v.id))
}

func inboxRoutes() map[string]handler {
	return map[string]handler{
		"GET source/new":       private(showSourceForm),
		"POST source/new":      private(orShow(createSource, showSourceForm)),
		"GET source/edit":      private(showSourceForm),
		"POST source/edit":     private(orShow(editSource, showSourceForm)),
		"GET source/delete":    private(showSourceDeletion),
		"POST source/delete":   private(asShown(deleteSource, sourceStakes)),
		"POST payment/unwatch": private(asShown(removeWatch, watchStakes)),
		"POST source/secret":   private(orShow(changeSourceSecret, showSource)),
		"POST source/stop-lookups": private(orShow(
			asShown(stopLookups, ofSource(sourceView.LookupStakes)), showSource)),
		"POST source/drop-secret": private(orShow(
			asShown(dropOldSourceSecret, ofSource(sourceView.OldSecretStakes)), showSource)),
	}
}
