package console

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type paymentsPage struct {
	list[paymentRow]
	Filter   webhook.PaymentFilter
	Query    url.Values
	States   []webhook.PaymentState
	Sources  []string // to choose from
	Watching []string // the sources that can have open watches, of which some may have no payment yet
	Tenants  []string // to choose from, as payments are listed only within one
}

type paymentRow struct {
	webhook.PaymentEntry
	Shape *shape
}

// Narrowed reports whether any filter is set.
func (p paymentsPage) Narrowed() bool {
	return p.Filter.State != "" || p.Filter.SourceID != "" || p.Filter.Reference != "" || p.Filter.PartlyRefunded ||
		p.Query.Get("since") != "" || p.Query.Get("until") != ""
}

// partlyRefunded is offered among the states, where people look for it, although such a payment's state is paid.
const partlyRefunded = "partly_refunded"

func (v *visit) paymentFilter() (webhook.PaymentFilter, error) {
	since, badSince := v.timeField("since")
	until, badUntil := v.timeField("until")
	filter := webhook.PaymentFilter{
		State: webhook.PaymentState(v.query.Get("state")), SourceID: v.query.Get("source_id"),
		Reference: strings.TrimSpace(v.query.Get("reference")), ChangedSince: since, ChangedUntil: until,
		Paging: v.paging(),
	}
	if filter.State == partlyRefunded {
		filter.State, filter.PartlyRefunded = "", true
	}
	return filter, errors.Join(badSince, badUntil)
}

func showPayments(v *visit) error {
	if v.tenant == service.AllTenants {
		return offerTenantsWithSources(v)
	}
	filter, err := v.paymentFilter()
	page := paymentsPage{Query: v.query, States: webhook.PaymentStates, Filter: filter}
	var found webhook.Page[webhook.PaymentEntry]
	if err == nil {
		found, err = v.Payments(v.ctx, v.tenant, filter)
	}
	if err := v.showInvalid(err); err != nil {
		return err
	}
	for _, entry := range found.Data {
		page.Items = append(page.Items, paymentRow{entry, shapeOf(&entry.Payment)})
	}
	page.Pager = v.pager(found.Next)
	if v.Has(service.Inspect) {
		sources, err := v.Sources(v.ctx, v.tenant, webhook.Paging{Limit: webhook.MaxLimit})
		if err != nil {
			return err
		}
		for _, source := range sources.Data {
			page.Sources = append(page.Sources, source.ID)
			isChosen := cmp.Or(filter.SourceID, source.ID) == source.ID
			// A source without a lookup has no count of its watches.
			mayWatch := sourceView{source}.Kind().HasNoLookup
			if isChosen && (mayWatch || webhook.ZeroIfNull(source.Reconciliation).OpenPayments > 0) {
				page.Watching = append(page.Watching, source.ID)
			}
		}
	}
	if chosen := page.Filter.SourceID; chosen != "" && !slices.Contains(page.Sources, chosen) {
		// The chosen source may have been deleted, and its payments can still be listed.
		page.Sources = append(page.Sources, chosen)
	}
	return render(v, "payments", page)
}

func offerTenantsWithSources(v *visit) error {
	sources, err := v.Sources(v.ctx, service.AllTenants, v.paging())
	if err != nil {
		return err
	}
	var page paymentsPage
	for _, source := range sources.Data {
		if !slices.Contains(page.Tenants, source.Tenant) {
			page.Tenants = append(page.Tenants, source.Tenant)
		}
	}
	if len(page.Tenants) == 1 && sources.Next == "" && !v.query.Has("after") {
		return v.redirect(link("payments", "tenant", page.Tenants[0]))
	}
	page.Pager = v.pager(sources.Next)
	return render(v, "payments", page)
}
