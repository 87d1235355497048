package console

import (
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// matchEvents is the kind of a match that is a list of events.
const matchEvents webhook.MatchKind = "events"

// match is something that has the id or the reference that was searched for.
type match struct {
	webhook.Match
	State  webhook.PaymentState // of a source's payment
	Status paymentStatus
}

// Link is the address of the page that shows it.
func (m match) Link() string {
	switch m.Kind {
	case webhook.MatchTenant:
		return link("", "tenant", m.ID)
	case webhook.MatchPayment:
		return linkTo("payment", m.Tenant, m.ID, "source_id", m.SourceID)
	case matchEvents:
		return link("events", "tenant", m.Tenant, "resource_id", m.ID)
	}
	return linkTo(string(m.Kind), m.Tenant, m.ID)
}

// search goes straight to the only thing that has an id or a reference, or else lists what has it.
func search(v *visit) error {
	text := strings.TrimSpace(v.query.Get("q"))
	switch {
	case !v.Key.IsOperator() && v.tenant != v.Key.Tenant:
		return errForbidden
	case text == "":
		return v.redirect(link("events"))
	}
	found, err := v.Find(v.ctx, text)
	if err != nil {
		return err
	}
	events, err := v.Events(v.ctx, v.Key.Tenant, webhook.EventFilter{ResourceID: text})
	if err != nil {
		return err
	}
	var matches []match
	for _, m := range v.addNamedByEvents(found, text, events) {
		if !slices.Contains(matches, match{Match: m}) {
			matches = append(matches, match{Match: m})
		}
	}
	if len(matches) == 1 {
		return v.redirect(matches[0].Link())
	}
	// Names are tried last, since that reads every tenant.
	if len(matches) == 0 && v.Has(service.Inspect) {
		tenants, err := v.Tenants(v.ctx, webhook.TenantFilter{Search: text, Paging: webhook.Paging{Limit: 1}})
		if err != nil {
			return err
		} else if len(tenants.Data) > 0 {
			return v.redirect(link("tenants", "search", text))
		}
	}
	if err := v.describePayments(matches, events.Data); err != nil {
		return err
	}
	return render(v, "search", matches)
}

// addNamedByEvents adds the payments and other resources that events name. One without a stored state or a watch would
// not be found otherwise.
func (v *visit) addNamedByEvents(found []webhook.Match, id string, page webhook.Page[webhook.Event]) []webhook.Match {
	for _, event := range page.Data {
		if event.PaymentID() != "" {
			found = append(found,
				webhook.Match{Kind: webhook.MatchPayment, Tenant: event.Tenant, SourceID: event.SourceID(), ID: id})
			continue
		}
		shownBy := webhook.Match{Kind: webhook.MatchResource, Tenant: event.Tenant, ID: id}
		if event.Type == webhook.TypeOrderReconciled {
			shownBy.Kind = webhook.MatchOrder
		}
		if !slices.Contains(found, shownBy) {
			found = append(found, webhook.Match{Kind: matchEvents, Tenant: event.Tenant, ID: id})
		}
	}
	// Older events can name the same id for another tenant or source, so the whole list is offered too.
	if page.Next != "" {
		found = append(found, webhook.Match{Kind: matchEvents, Tenant: v.Key.Tenant, ID: id})
	}
	return found
}

// resourcePage shows the states that were published under an id, of other types than payment.
type resourcePage struct {
	ID     string
	States []stateView
}

type stateView struct {
	webhook.State
	Excerpt excerpt
}

func showResource(v *visit) error {
	states, err := v.OtherStates(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	} else if len(states) == 0 {
		return errNoPage
	}
	page := resourcePage{ID: v.id}
	for _, state := range states {
		page.States = append(page.States, stateView{state, excerptOf(state.Data)})
	}
	return render(v, "resource", page)
}
