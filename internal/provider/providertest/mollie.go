package providertest

import (
	"fmt"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Mollie returns a provider with payments, refunds and chargebacks, and signed webhooks. Its lists are
// by creation and have no filter of time. A chargeback takes the money at once, so a Disputed payment
// is charged back already and Lost adds nothing; one that is Won has its chargeback reversed.
func Mollie(options Options) *Mock { return newMock(&mollie{}, options) }

// MollieClassic is Mollie with the webhook of a payment's webhookUrl: a form that holds the id, unsigned.
func MollieClassic(options Options) *Mock { return newMock(&mollie{classic: true}, options) }

type mollie struct {
	objects
	classic bool
	events  int
}

const mollieAPI, mollieType = "https://api.mollie.com/v2", "application/hal+json"

func (ml *mollie) settings(string) webhook.SourceSettings {
	return webhook.SourceSettings{Provider: "mollie", UnsignedHints: ml.classic, Reconcile: &webhook.Reconcile{}}
}

func (*mollie) currency() string { return "EUR" }

// mollieID makes ids that, like the real ones, are not in the order of creation.
func mollieID(prefix string, number, nth int) string {
	return fmt.Sprintf("%s_%08xM%dn%d", prefix, uint32(number+1)*2654435761, number, nth)
}

func (*mollie) ids(s Sale, number int) []string {
	if s.Flow != Direct || s.Account != "" {
		return nil
	}
	return []string{mollieID("tr", number, 0)}
}

func (*mollie) allows(_ payment, to Stage) bool { return to != Declined }

func (*mollie) status(p payment) string { return mollieStatus(p) }

func (*mollie) subscriptionID(number int) string { return mollieID("sub", number, 0) }

// truth has no subscription for the payment that gets the mandate, since the shop makes that only afterwards.
func (*mollie) truth(p payment) Truth {
	return Truth{Shape: p.takenAtOnce(), IDs: []string{p.id}, unlinked: p.Subscribes}
}

func (ml *mollie) publish(c change) (news []Notification) {
	ml.enter(c)
	if c.stage == Pending || c.stage == Lost || ml.classic && c.stage == Processing {
		return nil
	}
	if ml.classic {
		return []Notification{{Body: []byte("id=" + c.id), sign: func(time.Time) http.Header {
			return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
		}}}
	}
	eventType, id, entity := "payment."+mollieStatus(c.payment), c.id, molliePayment(c.payment, false, false)
	switch nth := len(c.refunds) - 1; {
	case c.isRefund:
		eventType, id, entity = "refund.refunded", mollieID("re", c.number, nth), mollieRefund(c.payment, nth)
	case c.stage == Won:
		eventType, id, entity = "chargeback.reversed", mollieID("chb", c.number, 0), mollieChargeback(c.payment)
	case c.dispute() != "":
		eventType, id, entity = "chargeback.received", mollieID("chb", c.number, 0), mollieChargeback(c.payment)
	}
	ml.events++
	eventID, isFull := mollieID("event", ml.events, 0), id != c.id || c.number%2 == 0 // a simple payload has no entity
	body := fmt.Appendf(nil,
		`{"resource":"event","id":%q,"type":%q,"entityId":%q,"createdAt":%q,%s"_links":{"self":%s,%s}}`, eventID,
		eventType, id, mollieDate(c.updated), onlyIf(isFull, `"_embedded":{"entity":%s},`, entity),
		mollieLink("/events/"+eventID), mollieManual)
	return []Notification{{Body: body, sign: func(time.Time) http.Header {
		return http.Header{"X-Mollie-Signature": {fmt.Sprintf("sha256=%x", c.mac(string(body)))}}
	}}}
}

func (*mollie) authorized(r *http.Request) bool { return hasBearer(r) }

func (*mollie) refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", mollieType)
	reply(w, status,
		fmt.Appendf(nil, `{"status":%d,"title":%q,"detail":%s,"_links":{%s}}`, status, http.StatusText(status),
			encode(message), mollieManual))
}

func (ml *mollie) route(root *http.ServeMux, m *Mock) {
	routes := http.NewServeMux()
	root.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mollieType)
		routes.ServeHTTP(w, r)
	})
	embedding := func(r *http.Request, p payment) []byte {
		return molliePayment(p, includes(r, "embed", "refunds"), includes(r, "embed", "chargebacks"))
	}
	m.serveObject(routes, "/v2/payments/{id}", func(r *http.Request, _ string, p payment) []byte {
		return embedding(r, p)
	})
	m.serveObject(routes, "/v2/payments/{id}/refunds", func(r *http.Request, _ string, p payment) []byte {
		return molliePage(r, "refunds", len(p.refunds), mollieRefunds(p), "null")
	})
	m.serveObject(routes, "/v2/payments/{id}/chargebacks", func(r *http.Request, _ string, p payment) []byte {
		if p.dispute() == "" {
			return molliePage(r, "chargebacks", 0, []byte("[]"), "null")
		}
		return molliePage(r, "chargebacks", 1, fmt.Appendf(nil, "[%s]", mollieChargeback(p)), "null")
	})
	ml.serveList(routes, m, "payments", "tr", &ml.payments, func(r *http.Request, p payment, _ int) []byte {
		return embedding(r, p)
	})
	ml.serveList(routes, m, "refunds", "re", &ml.refunds, func(_ *http.Request, p payment, nth int) []byte {
		return mollieRefund(p, nth)
	})
	ml.serveList(routes, m, "chargebacks", "chb", &ml.disputes, func(_ *http.Request, p payment, _ int) []byte {
		return mollieChargeback(p)
	})
}
