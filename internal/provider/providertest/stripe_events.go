package providertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const stripeEventPrefix = "evt_3Mock"

type stripeEvent struct {
	payment
	serial    int // counts the events of all accounts
	eventType string
}

func (e stripeEvent) body() json.RawMessage {
	var object, account []byte
	switch {
	case strings.HasPrefix(e.eventType, "charge.dispute."):
		object = encode(disputeOf(e.payment))
	case strings.HasPrefix(e.eventType, "charge."):
		object = encode(chargeOf(e.payment))
	case strings.HasPrefix(e.eventType, "checkout."):
		object = encode(sessionOf(e.payment))
	case strings.HasPrefix(e.eventType, "invoice."):
		object = invoiceOf(e.payment)
	default:
		object = encode(intentOf(e.payment, false))
	}
	if e.Account != "" {
		account = fmt.Appendf(nil, `"account":%s,`, encode(e.Account))
	}
	return fmt.Appendf(nil,
		`{"id":"%s%d","object":"event",%s"api_version":"2026-03-25.dahlia","created":%d,"data":{"object":%s},"livemode":true,"type":%q}`, stripeEventPrefix, e.serial, account, e.updated.Unix(), object, e.eventType)
}

func (s *stripe) publish(c change) (news []Notification) {
	enter := func(p payment, eventType string) {
		if eventType == "" {
			return
		}
		event := stripeEvent{payment: p, serial: s.events, eventType: eventType}
		s.events, s.lists[p.Account] = s.events+1, append(s.lists[p.Account], event)
		body := event.body()
		news = append(news, Notification{Body: body, sign: func(at time.Time) http.Header {
			signature := c.mac(fmt.Sprintf("%d.%s", at.Unix(), body))
			return http.Header{"Stripe-Signature": {fmt.Sprintf("t=%d,v1=%x", at.Unix(), signature)}}
		}})
	}
	if c.Flow == Checkout && c.isFirstAttempt {
		created := c.payment
		created.stage = Pending
		enter(created, "payment_intent.created")
	}
	first, second := intentEventType(c), sessionEventType(c)
	if c.number%2 == 1 { // Stripe promises no order
		first, second = second, first
	}
	enter(c.payment, first)
	enter(c.payment, second)
	enter(c.payment, invoiceEventType(c))
	return news
}

// intentEventType returns the type of the event about the PaymentIntent or its charge, or "" if there is none.
func intentEventType(c change) string {
	switch {
	case !hasIntent(c.payment):
		return ""
	case c.isRefund:
		return "charge.refunded"
	case c.dispute() == "open":
		return "charge.dispute.created"
	case c.dispute() != "":
		return "charge.dispute.closed"
	case c.stage == Pending:
		return "payment_intent.created"
	case intentStatus(c.payment) == "requires_payment_method":
		return "payment_intent.payment_failed"
	}
	return "payment_intent." + intentStatus(c.payment)
}

// sessionEventType returns the type of the event about the Session, or "" if there is none. A new Session has no event.
func sessionEventType(c change) string {
	switch {
	case c.Flow != Checkout || c.isRefund:
		return ""
	case c.stage == Expired:
		return "checkout.session.expired"
	case c.stage == Failed:
		return "checkout.session.async_payment_failed"
	case c.stage == Paid && c.before == Processing:
		return "checkout.session.async_payment_succeeded"
	case c.stage == Paid || c.stage == Processing:
		return "checkout.session.completed"
	}
	return ""
}

// listEvents shows one account's events, so the platform's list has none of a connected account.
func (s *stripe) listEvents(w http.ResponseWriter, r *http.Request, m *Mock) {
	now := m.options.Now()
	kept := within(listed(m, s.lists[r.Header.Get("Stripe-Account")]), now.Add(-30*webhook.Day), now)
	limit, limitOK := number(r, "limit", 10)
	since, sinceOK := number(r, "created[gte]", 0)
	after, afterOK := stripeCursor(r, "starting_after", kept)
	before, beforeOK := stripeCursor(r, "ending_before", kept)
	if !limitOK || !sinceOK || !afterOK || !beforeOK || limit < 1 || limit > 100 || after >= 0 && before >= 0 {
		s.refuse(w, http.StatusBadRequest, "Invalid limit, range or cursor")
		return
	}
	limit = min(limit, m.options.PageSize)

	// The list is newest first, so "after" is earlier in the history.
	if after >= 0 {
		kept = kept[:after]
	}
	matching := within(kept[before+1:], time.Unix(int64(since), 0), now)
	page := matching[max(len(matching)-limit, 0):]
	if before >= 0 {
		page = matching[:len(page)]
	}
	events := []json.RawMessage{}
	for _, event := range slices.Backward(page) {
		events = append(events, event.body())
	}
	reply(w, http.StatusOK,
		fmt.Appendf(nil, `{"object":"list","data":%s,"has_more":%t,"url":"/v1/events"}`, encode(events),
			len(page) < len(matching)))
}

// stripeCursor returns the index in kept of the event that a parameter names, or -1 without the parameter.
func stripeCursor(r *http.Request, name string, kept []stripeEvent) (int, bool) {
	if !r.URL.Query().Has(name) {
		return -1, true
	}
	eventNumber, err := strconv.Atoi(strings.TrimPrefix(r.URL.Query().Get(name), stripeEventPrefix))
	index, found := slices.BinarySearchFunc(kept, eventNumber, func(e stripeEvent, serial int) int {
		return e.serial - serial
	})
	return index, found && err == nil
}
