package provider

import (
	"net/http"
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var chasqui = kind{
	name: "chasqui",
	newReader: func(_ webhook.SourceSettings, secrets []string) (reader, error) {
		return standardReader(secrets, describeChasquiEvent)
	},
	reconcile: webhook.Reconcile{
		LookupPath:    "/v1/payments/{id}",
		StatusField:   "data.status",
		FinalStatuses: []string{"approved", "paid", "succeeded", "rejected", "failed", "cancelled", "canceled", "expired", "refunded"},
		ChangeFields:  []string{"version"},
	},
	versionField: "version",
	catchUp:      readChasquiFeed,
}

func describeChasquiEvent(body []byte) webhook.Arrival {
	arrival := webhook.Arrival{Type: field(body, "type"), Account: field(body, "source.account")}
	if field(body, "resource.type") == "payment" {
		arrival.PaymentID = field(body, "resource.id")
	}
	return arrival
}

// readChasquiFeed follows the feed's cursor, which shows every event once, so nothing is read twice.
func readChasquiFeed(s *step) error {
	query := url.Values{"limit": {"500"}}
	if s.at.Cursor == "" {
		query.Set("since", webhook.Time(s.at.Start).String())
	} else {
		query.Set("after", s.at.Cursor)
	}
	answer, err := s.get("/v1/feed", query)
	if err != nil {
		return err
	}
	if next := field(answer.body, "next"); answer.status == http.StatusGone && next != "" && wellFormed(answer.body) {
		s.page.Gap = "the provider's retention removed events from its feed before they were read"
		return s.follow(answer, next)
	}
	list, events, err := answer.list("data")
	if err != nil {
		return err
	}
	next := list.Get("next").Str
	if next == "" {
		return answer.failure("the provider's feed has no next cursor")
	}
	for _, event := range events {
		body := []byte(event.Raw)
		arrival := describeChasquiEvent(body)
		arrival.EventID = field(body, "id")
		s.page.Arrivals = append(s.page.Arrivals, withBody(arrival, jsonType, body))
	}
	if list.Get("more").Bool() {
		return s.follow(answer, next)
	}
	s.at.Cursor, s.page.Complete = next, true
	return nil
}
