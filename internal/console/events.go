package console

import (
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// inputTime is how a datetime-local input writes a time. The console's are in UTC.
const inputTime = "2006-01-02T15:04"

func (v *visit) timeField(name string) (webhook.Time, error) {
	text := v.r.Form.Get(name)
	if text == "" {
		return webhook.Time{}, nil
	}
	parsed, err := time.Parse(inputTime, text)
	if err != nil {
		return webhook.Time{}, apperr.Invalid(name, "must be a time such as 2026-01-31T15:04")
	}
	return webhook.Time(parsed), nil
}

type eventsPage struct {
	Events   []eventRow
	Pager    pager
	Query    url.Values
	Tabs     []statusTab
	Narrowed bool // by more than the status
	// RetainedSince is set if the range reaches further back than retention.
	RetainedSince *webhook.Time
}

// eventRow is an event with only the deliveries that the list is about, so that its badge agrees with the tab.
type eventRow struct {
	webhook.Event
	Others []webhook.Delivery
}

type statusTab struct {
	Name, Link string
	Current    bool
}

// tabOf names the tab that lists a delivery.
func tabOf(d webhook.Delivery) string {
	if d.Status == webhook.Pending {
		return string(d.Status)
	}
	return deliveryStanding(d)
}

func rowOf(event webhook.Event, tab, endpointID string) eventRow {
	row := eventRow{Event: event}
	row.Deliveries = nil
	for _, d := range event.Deliveries {
		if (tab == "" || tab == tabOf(d)) && (endpointID == "" || endpointID == d.EndpointID) {
			row.Deliveries = append(row.Deliveries, d)
		} else {
			row.Others = append(row.Others, d)
		}
	}
	return row
}

func showEvents(v *visit) error {
	get := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	filter := webhook.EventFilter{
		Type: get("type"), ResourceID: get("resource_id"), EndpointID: get("endpoint_id"), SourceID: get("source_id"),
	}
	var sinceErr, untilErr error
	filter.Since, sinceErr = v.timeField("since")
	filter.Until, untilErr = v.timeField("until")
	page, tab := eventsPage{Query: v.query, Narrowed: filter != webhook.EventFilter{}}, get("status")
	var kept []string
	for _, name := range []string{"tenant", "type", "resource_id", "endpoint_id", "source_id", "since", "until"} {
		kept = append(kept, name, get(name))
	}
	for _, name := range []string{"", "pending", "failed", "dismissed", "succeeded"} {
		page.Tabs = append(page.Tabs, statusTab{name, link("events", append(kept, "status", name)...), name == tab})
	}
	filter.Status, filter.Paging = webhook.Status(tab), v.paging()
	switch tab {
	case "failed":
		filter.Dismissed = "none"
	case "dismissed":
		filter.Status, filter.Dismissed = webhook.Failed, "only"
	}
	var found webhook.Page[webhook.Event]
	err := errors.Join(v.unknownTenant, sinceErr, untilErr)
	if err == nil {
		found, err = v.Events(v.ctx, v.tenant, filter)
	}
	if err := v.showInvalid(err); err != nil {
		return err
	}
	for _, event := range found.Data {
		page.Events = append(page.Events, rowOf(event, tab, filter.EndpointID))
	}
	page.Pager, page.RetainedSince = v.pager(found.Next), found.RetainedSince
	return render(v, "events", page)
}

// standingOf gives an event the badge of whichever of its deliveries most needs attention, so that a success does not
// hide a failure.
func standingOf(deliveries []webhook.Delivery) string {
	for _, standing := range []string{"retrying", "failed", "pending", "dismissed", "succeeded"} {
		if slices.ContainsFunc(deliveries, func(d webhook.Delivery) bool { return deliveryStanding(d) == standing }) {
			return standing
		}
	}
	return "unsent"
}

func deliveryStanding(d webhook.Delivery) string {
	switch {
	case d.Status == webhook.Pending && d.AttemptCount > 0:
		return "retrying"
	case webhook.ZeroIfNull(d.Reason) == webhook.Dismissed:
		return "dismissed"
	}
	return string(d.Status)
}

func eventRoutes() map[string]handler {
	return map[string]handler{
		"POST event/erase": private(orShow(
			asShown(eraseEvent, ifForced(ofEvent(eventPage.ErasureStakes))), showEvent)),
		"POST payment/erase": private(orShow(asShown(erasePayment, ifForced(postedPaymentStakes)), showPayment)),
		"GET event-types":    private(showEventTypes),
		"GET payments":       private(showPayments),
		"GET orders":         private(showOrders),
		"GET order":          private(showOrder),
		"GET resource":       private(showResource),
	}
}
