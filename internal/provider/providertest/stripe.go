package providertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Stripe returns a provider with PaymentIntents, Checkout Sessions, disputes, connected accounts and
// the list of events. Refunds and disputes leave "succeeded" alone and show on the latest charge.
// A Direct payment that has Failed is "canceled", and only a Session can be Expired.
func Stripe(options Options) *Mock {
	return newMock(&stripe{lists: map[string][]stripeEvent{}}, options)
}

type stripe struct {
	lists  map[string][]stripeEvent // by account, oldest first
	events int
}

func (*stripe) settings(string) webhook.SourceSettings {
	return webhook.SourceSettings{Provider: "stripe", Reconcile: &webhook.Reconcile{}}
}

func (*stripe) currency() string { return "USD" }

func stripeID(prefix string, number int) string { return fmt.Sprintf("%s_3Mock%08d", prefix, number) }

func (*stripe) ids(s Sale, number int) []string {
	ids := []string{stripeID("pi", number)}
	if s.Subscribes || s.Renews != "" {
		ids = append(ids, stripeID("in", number))
	}
	switch s.Flow {
	case Direct:
		return ids
	case Checkout:
		return append([]string{stripeID("cs_live", number)}, ids...)
	default:
		return nil
	}
}

func (*stripe) subscriptionID(number int) string { return stripeID("sub", number) }

func (*stripe) allows(p payment, to Stage) bool {
	switch {
	case to == Authorized:
		return false
	case p.Flow == Direct:
		return to != Expired
	case p.Subscribes: // The payer tries until a card is taken, or never tries.
		return to != Failed && to != Processing && (to != Expired || !p.attempted)
	case p.Amount == 0:
		return to == Paid || to == Expired
	}
	return to != Failed || p.stage == Processing // until a Session is complete, its payer can try again
}

func (*stripe) status(p payment) string {
	if !hasIntent(p) {
		return sessionOf(p).Status
	}
	return intentStatus(p)
}

func (*stripe) truth(p payment) Truth {
	truth := Truth{Shape: p.shape(), IDs: []string{p.id}, Silent: !hasIntent(p) && p.stage == Pending}
	if p.Flow == Checkout && hasIntent(p) {
		truth.IDs = append(truth.IDs, stripeID("pi", p.number))
	}
	if p.Flow == Direct && p.stage == Failed && !p.isRenewal() {
		truth.State = "cancelled"
	}
	truth.unlinked = !hasIntent(p)
	return truth
}

func (*stripe) read(answer []byte) (State, error) {
	var intent struct {
		stripeIntent
		LatestCharge stripeCharge `json:"latest_charge"`
	}
	err := json.Unmarshal(answer, &intent)
	intent.LatestCharge.AmountRefunded /= stripeUnits(strings.ToUpper(intent.Currency))
	return State{ID: intent.ID, Status: intent.Status, Refunded: intent.LatestCharge.AmountRefunded}, err
}

func (*stripe) authorized(r *http.Request) bool {
	user, _, _ := r.BasicAuth()
	return user == Token || r.Header.Get("Authorization") == "Bearer "+Token
}

func (*stripe) refuse(w http.ResponseWriter, status int, message string) {
	errorType := "invalid_request_error"
	if status >= 500 {
		errorType = "api_error"
	}
	reply(w, status, fmt.Appendf(nil, `{"error":{"type":%q,"message":%s}}`, errorType, encode(message)))
}

// visible tells whether a request is made for the account that holds a payment.
func visible(r *http.Request, p payment) bool { return r.Header.Get("Stripe-Account") == p.Account }

func isIntent(id string, p payment) bool { return hasIntent(p) && id == stripeID("pi", p.number) }

func (s *stripe) route(routes *http.ServeMux, m *Mock) {
	m.serveObject(routes, "/v1/payment_intents/{id}", func(r *http.Request, id string, p payment) []byte {
		if !visible(r, p) || !isIntent(id, p) {
			return nil
		}
		query := r.URL.Query()
		return encode(intentOf(p,
			slices.Contains(slices.Concat(query["expand[]"], query["expand[0]"]), "latest_charge")))
	})
	m.serveObject(routes, "/v1/checkout/sessions/{id}", func(r *http.Request, id string, p payment) []byte {
		if !visible(r, p) || p.Flow != Checkout || id != p.id {
			return nil
		}
		return encode(sessionOf(p))
	})
	s.listByIntent(routes, m, "/v1/checkout/sessions", func(id string, p payment) []byte {
		if p.Flow != Checkout || p.Subscribes && isIntent(id, p) {
			return nil
		}
		return encode(sessionOf(p))
	})
	s.listByIntent(routes, m, "/v1/disputes", func(_ string, p payment) []byte {
		if p.dispute() == "" {
			return nil
		}
		return encode(disputeOf(p))
	})
	s.routeSubscriptions(routes, m)
	routes.HandleFunc("GET /v1/events", func(w http.ResponseWriter, r *http.Request) { s.listEvents(w, r, m) })
}

// listByIntent serves a list that knows only the filters payment_intent and subscription. Render returns nil for an
// empty one.
func (s *stripe) listByIntent(routes *http.ServeMux, m *Mock, path string, render func(string, payment) []byte) {
	routes.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		id := r.URL.Query().Get("payment_intent") + r.URL.Query().Get("subscription")
		if id == "" {
			s.refuse(w, http.StatusBadRequest, "This mock lists only by payment_intent or subscription")
			return
		}
		var object []byte
		if p, ok := m.find(id); ok && visible(r, p) && (isIntent(id, p) || id == stripeID("sub", p.number)) {
			object = render(id, p)
		}
		replyWithList(w, r, fmt.Appendf(nil, "[%s]", object))
	})
}
