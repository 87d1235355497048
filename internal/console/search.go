package console

import (
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// match is something that has the id that was searched for.
type match struct{ Kind, Tenant, SourceID, Link string }

// search goes straight to the only thing that has an id, or else lists what has it.
func search(v *visit) error {
	id := strings.TrimSpace(v.query.Get("q"))
	if id == "" {
		return v.redirect(link("events"))
	}
	var matches []match
	for _, find := range []func(*visit, string) ([]match, error){findEvents, findResources, findTenant} {
		found, err := find(v, id)
		if err != nil {
			return err
		}
		matches = append(matches, found...)
	}
	if len(matches) == 1 {
		return v.redirect(matches[0].Link)
	}
	return render(v, "search", matches)
}

func findEvents(v *visit, id string) (matches []match, err error) {
	page, err := v.Events(v.ctx, v.Key.Tenant, webhook.EventFilter{ID: id})
	for _, event := range page.Data {
		matches = append(matches, match{"event", event.Tenant, event.SourceID(), linkTo("event", event.Tenant, id)})
	}
	return matches, err
}

func findResources(v *visit, id string) (matches []match, err error) {
	page, err := v.Events(v.ctx, v.Key.Tenant, webhook.EventFilter{ResourceID: id})
	for _, event := range page.Data {
		found := paymentMatch(event.Tenant, id, event.SourceID())
		if event.PaymentID() == "" {
			found = match{Kind: "events", Tenant: event.Tenant, Link: link("events", "tenant", event.Tenant, "resource_id", id)}
		}
		if !slices.Contains(matches, found) {
			matches = append(matches, found)
		}
	}
	if page.Next != "" { // older events may be another tenant's or source's
		matches = append(matches, match{Kind: "events", Tenant: v.Key.Tenant, Link: link("events", "resource_id", id)})
	}
	if err != nil || len(matches) > 0 || v.tenant == service.AllTenants {
		return matches, err
	}
	// A payment's state outlives its events, but can be found only within a tenant.
	state, err := v.paymentState(id, "")
	if state != nil {
		matches = append(matches, paymentMatch(v.tenant, id, state.SourceID))
	}
	return matches, err
}

func paymentMatch(tenant, id, sourceID string) match {
	return match{"payment", tenant, sourceID, linkTo("payment", tenant, id, "source_id", sourceID)}
}

func findTenant(v *visit, id string) (matches []match, err error) {
	if !v.Has(service.Inspect) {
		return nil, nil
	}
	page, err := v.Tenants(v.ctx, webhook.TenantFilter{ID: id})
	if len(page.Data) > 0 {
		matches = append(matches, match{Kind: "tenant", Tenant: id, Link: link("", "tenant", id)})
	}
	return matches, err
}
