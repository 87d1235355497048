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

// Stripe returns a provider with PaymentIntents and the list of events. A Failed payment is
// "canceled"; refunds and disputes leave "succeeded" alone and show on the latest charge.
func Stripe(options Options) *Mock { return newMock(stripe{}, options) }

type stripe struct{}

type stripeIntent struct {
	ID           string          `json:"id"`
	Object       string          `json:"object"`
	Amount       int64           `json:"amount"`
	Currency     string          `json:"currency"`
	Created      int64           `json:"created"`
	Status       string          `json:"status"`
	LatestCharge json.RawMessage `json:"latest_charge"` // null, an id, or the charge if it is expanded
}

type stripeCharge struct {
	ID             string `json:"id"`
	Object         string `json:"object"`
	Amount         int64  `json:"amount"`
	AmountRefunded int64  `json:"amount_refunded"`
	Refunded       bool   `json:"refunded"`
	Disputed       bool   `json:"disputed"`
	PaymentIntent  string `json:"payment_intent"`
}

func (stripe) settings() webhook.SourceSettings {
	return webhook.SourceSettings{Provider: "stripe", Reconcile: &webhook.Reconcile{}}
}

func (stripe) paymentID(number int) string { return fmt.Sprintf("pi_3Mock%08d", number) }

func (stripe) status(p payment) string {
	return [...]string{Pending: "requires_payment_method", Processing: "processing", Paid: "succeeded", Failed: "canceled", Disputed: "succeeded"}[p.stage]
}

func (stripe) read(answer []byte) (State, error) {
	var intent struct {
		stripeIntent
		LatestCharge stripeCharge `json:"latest_charge"`
	}
	err := json.Unmarshal(answer, &intent)
	return State{ID: intent.ID, Status: intent.Status, Refunded: intent.LatestCharge.AmountRefunded}, err
}

func (s stripe) intent(p payment, expandCharge bool) []byte {
	intent := stripeIntent{ID: p.id, Object: "payment_intent", Amount: p.amount, Currency: "usd", Created: p.created.Unix(), Status: s.status(p)}
	switch {
	case p.stage == Pending || p.stage == Failed:
	case expandCharge:
		intent.LatestCharge = encode(s.charge(p))
	default:
		intent.LatestCharge = encode(s.charge(p).ID)
	}
	return encode(intent)
}

func (stripe) charge(p payment) stripeCharge {
	return stripeCharge{
		ID: "ch" + strings.TrimPrefix(p.id, "pi"), Object: "charge", PaymentIntent: p.id,
		Amount: p.amount, AmountRefunded: p.refunded, Refunded: p.refunded == p.amount, Disputed: p.stage == Disputed,
	}
}

const stripeEventPrefix = "evt_3Mock"

func (s stripe) event(c change) json.RawMessage {
	var eventType string
	var object []byte
	switch {
	case c.isRefund:
		eventType, object = "charge.refunded", encode(s.charge(c.payment))
	case c.stage == Disputed:
		eventType = "charge.dispute.created"
		object = fmt.Appendf(nil, `{"id":"du_%d","object":"dispute","amount":%d,"charge":%q,"payment_intent":%q,"status":"needs_response"}`,
			c.number, c.amount, s.charge(c.payment).ID, c.id)
	case c.stage == Pending:
		eventType, object = "payment_intent.created", s.intent(c.payment, false)
	default:
		eventType, object = "payment_intent."+s.status(c.payment), s.intent(c.payment, false)
	}
	return fmt.Appendf(nil, `{"id":"%s%d","object":"event","api_version":"2026-03-25.dahlia","created":%d,"data":{"object":%s},"livemode":true,"type":%q}`,
		stripeEventPrefix, c.number, c.updated.Unix(), object, eventType)
}

func (s stripe) notify(c change) Notification {
	body := s.event(c)
	return Notification{Body: body, sign: func(at time.Time) http.Header {
		signature := mac(fmt.Sprintf("%d.%s", at.Unix(), body))
		return http.Header{"Stripe-Signature": {fmt.Sprintf("t=%d,v1=%x", at.Unix(), signature)}}
	}}
}

func (stripe) authorized(r *http.Request) bool {
	user, _, _ := r.BasicAuth()
	return user == Token || r.Header.Get("Authorization") == "Bearer "+Token
}

func (stripe) refuse(w http.ResponseWriter, status int, message string) {
	errorType := "invalid_request_error"
	if status >= 500 {
		errorType = "api_error"
	}
	reply(w, status, fmt.Appendf(nil, `{"error":{"type":%q,"message":%s}}`, errorType, encode(message)))
}

func (s stripe) route(routes *http.ServeMux, m *Mock) {
	routes.HandleFunc("GET /v1/payment_intents/{id}", func(w http.ResponseWriter, r *http.Request) {
		p, ok := m.find(r.PathValue("id"))
		if !ok {
			s.refuse(w, http.StatusNotFound, "No such payment_intent")
			return
		}
		query := r.URL.Query()
		reply(w, http.StatusOK, s.intent(p, slices.Contains(slices.Concat(query["expand[]"], query["expand[0]"]), "latest_charge")))
	})
	routes.HandleFunc("GET /v1/checkout/sessions", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, []byte(`{"object":"list","data":[],"has_more":false}`))
	})
	routes.HandleFunc("GET /v1/disputes", func(w http.ResponseWriter, r *http.Request) {
		disputes := ""
		if p, ok := m.find(r.URL.Query().Get("payment_intent")); ok && p.stage == Disputed {
			disputes = fmt.Sprintf(`{"id":"du_1","object":"dispute","payment_intent":%q,"status":"needs_response"}`, p.id)
		}
		reply(w, http.StatusOK, fmt.Appendf(nil, `{"object":"list","data":[%s],"has_more":false}`, disputes))
	})
	routes.HandleFunc("GET /v1/events", func(w http.ResponseWriter, r *http.Request) { s.listEvents(w, r, m) })
}

func (s stripe) listEvents(w http.ResponseWriter, r *http.Request, m *Mock) {
	now := m.options.Now()
	kept := within(m.listed(), now.Add(-30*webhook.Day), now)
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
	for _, c := range slices.Backward(page) {
		events = append(events, s.event(c))
	}
	reply(w, http.StatusOK, fmt.Appendf(nil, `{"object":"list","data":%s,"has_more":%t,"url":"/v1/events"}`, encode(events), len(page) < len(matching)))
}

// stripeCursor returns the index in kept of the event that a parameter names, or -1 without the parameter.
func stripeCursor(r *http.Request, name string, kept []change) (int, bool) {
	if !r.URL.Query().Has(name) {
		return -1, true
	}
	eventNumber, err := strconv.Atoi(strings.TrimPrefix(r.URL.Query().Get(name), stripeEventPrefix))
	index, found := slices.BinarySearchFunc(kept, eventNumber, func(c change, n int) int { return c.number - n })
	return index, found && err == nil
}
