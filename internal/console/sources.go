package console

import (
	"cmp"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// sourceView is a source with what its pages add up.
type sourceView struct{ webhook.Source }

// Refused counts the requests that the source turned away.
func (s sourceView) Refused() (count int64) {
	for _, refusal := range s.Refusals {
		count += refusal.Count
	}
	return count
}

// Failing reports whether reconciliation has had an error since its last complete run.
func (s sourceView) Failing() bool {
	r := s.Reconciliation
	return r != nil && r.LastErrorAt != nil && r.LastErrorAt.Std().After(webhook.ZeroIfNull(r.LastRunAt).Std())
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
	Showing string // which watches: open, silent or all
	Watches list[webhook.Watch]
}

func showSource(v *visit) error {
	source, err := v.Source(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	showing := cmp.Or(v.query.Get("show"), "open")
	watches, err := v.Watches(v.ctx, v.tenant, v.id, webhook.WatchFilter{Open: showing == "open", Silent: showing == "silent", Paging: v.paging()})
	if err != nil {
		return err
	}
	return render(v, "source", sourcePage{sourceView{source}, v.console.baseURL(v.r) + source.Path, showing, listOf(v, watches)})
}

func reconcileNow(v *visit) error {
	if _, err := v.ReconcileNow(v.ctx, v.tenant, v.id); err != nil {
		return err
	}
	return v.done(notice{Kind: "reconciling"}, linkTo("source", v.tenant, v.id))
}
