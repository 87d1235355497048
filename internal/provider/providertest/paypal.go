package providertest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PayPal returns a provider with orders, their authorizations, captures and refunds, disputes and the
// list of events. The merchant of an Order holds the order's id, and that of a Direct payment the id
// of a capture, which is pending at first. Its access tokens expire. Call Settings before signing a
// webhook, since that tells the mock where its certificate is served.
func PayPal(options Options) *Mock {
	pp := &payPal{tokens: map[string]time.Time{}}
	pp.baseURL.Store(new("https://unserved.invalid"))
	return newMock(pp, options)
}

type payPal struct {
	options Options
	baseURL atomic.Pointer[string] // webhooks are signed outside the mock's lock
	tokens  map[string]time.Time   // when each expires
	events  []payPalEvent
}

const payPalTokenPath = "/v1/oauth2/token"

func (pp *payPal) settings(baseURL string) webhook.SourceSettings {
	pp.baseURL.Store(&baseURL)
	return webhook.SourceSettings{
		Provider: "paypal", CertificateURL: baseURL,
		Reconcile: &webhook.Reconcile{OAuth: &webhook.OAuth{ClientID: ClientID, ClientSecret: Token}},
	}
}

func (*payPal) currency() string { return "USD" }

// The kinds of id. Real ones have the same length and letters whatever they name.
const payPalOrderID, payPalCaptureID, payPalAuthorizationID, payPalRefundID = "5O", "2C", "8A", "1R"

func payPalID(kind string, number int) string { return fmt.Sprintf("%s%014dN", kind, number) }

func payPalDisputeID(number int) string { return fmt.Sprintf("PP-D-%d", 10000+number) }

func (*payPal) ids(s Sale, number int) []string {
	order, capture := payPalID(payPalOrderID, number), payPalID(payPalCaptureID, number)
	others := []string{payPalID(payPalAuthorizationID, number), payPalDisputeID(number)}
	switch {
	case s.Account == "" && s.Flow == Order && !s.Subscribes:
		return append([]string{order, capture}, others...)
	case s.Account == "" && s.Flow == Direct:
		return append([]string{capture, order}, others...)
	}
	return nil
}

// allows leaves out Expired, since an order that is never paid only disappears, and not before some hours have passed.
func (*payPal) allows(p payment, to Stage) bool {
	return to != Expired && (p.Flow == Order || to != Declined && to != Processing && to != Authorized)
}

func (*payPal) status(p payment) string {
	if hasCapture(p) {
		return captureStatus(p)
	}
	return payPalOrderStatus(p)
}

func (pp *payPal) truth(p payment) Truth {
	truth := Truth{Shape: p.shape(), IDs: pp.ids(p.Sale, p.number)[:2], Silent: !hasCapture(p) && !p.authorized}
	if p.ofSubscription() {
		truth.IDs = truth.IDs[:1]
	}
	return truth
}

func (pp *payPal) authorized(r *http.Request) bool {
	if r.URL.Path == payPalTokenPath {
		user, password, _ := r.BasicAuth()
		return user == ClientID && password == Token
	}
	token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	return strings.HasPrefix(r.URL.Path, payPalCertificates) || isBearer && pp.options.Now().Before(pp.tokens[token])
}

func (*payPal) refuse(w http.ResponseWriter, status int, message string) {
	name := map[int]string{
		http.StatusBadRequest: "INVALID_REQUEST", http.StatusUnauthorized: "AUTHENTICATION_FAILURE",
		http.StatusNotFound:        "RESOURCE_NOT_FOUND",
		http.StatusTooManyRequests: "RATE_LIMIT_REACHED", http.StatusServiceUnavailable: "SERVICE_UNAVAILABLE",
	}[status]
	reply(w, status, fmt.Appendf(nil, `{"name":%q,"message":%s,"debug_id":"mock"}`, name, encode(message)))
}

func (pp *payPal) route(routes *http.ServeMux, m *Mock) {
	pp.options = m.options
	serve := func(route, kind string, exists func(payment) bool, render func(payment) []byte) {
		m.serveObject(routes, route, func(_ *http.Request, id string, p payment) []byte {
			if id != payPalID(kind, p.number) || !exists(p) {
				return nil
			}
			return render(p)
		})
	}
	serve("/v2/checkout/orders/{id}", payPalOrderID, func(p payment) bool { return !p.ofSubscription() }, payPalOrder)
	serve("/v2/payments/captures/{id}", payPalCaptureID, hasCapture, func(p payment) []byte {
		return payPalCapture(p, true)
	})
	serve("/v2/payments/authorizations/{id}", payPalAuthorizationID, func(p payment) bool { return p.authorized },
		func(p payment) []byte { return payPalAuthorization(p, true) })
	m.serveObject(routes, "/v1/customer/disputes/{id}", func(_ *http.Request, id string, p payment) []byte {
		if id != payPalDisputeID(p.number) || p.dispute() == "" {
			return nil
		}
		return payPalDispute(p, true)
	})
	routes.HandleFunc("GET /v1/customer/disputes", func(w http.ResponseWriter, r *http.Request) {
		pp.listDisputes(w, r, m)
	})
	routes.HandleFunc("GET /v1/notifications/webhooks-events", func(w http.ResponseWriter, r *http.Request) {
		pp.listEvents(w, r, m)
	})
	routes.HandleFunc("GET "+payPalCertificates+"{id}", pp.serveCertificate)
	pp.routeSubscriptions(routes, m)
	routes.HandleFunc("POST "+payPalTokenPath, pp.grantToken)
}

func (pp *payPal) grantToken(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("grant_type") != "client_credentials" {
		reply(w, http.StatusBadRequest, []byte(`{"error":"unsupported_grant_type"}`))
		return
	}
	token, life := fmt.Sprintf("A21AAmock%d", len(pp.tokens)), cmp.Or(pp.options.TokenLife, 9*time.Hour)
	pp.tokens[token] = pp.options.Now().Add(life)
	reply(w, http.StatusOK,
		fmt.Appendf(nil, `{"access_token":%q,"token_type":"Bearer","app_id":"APP-MOCK","expires_in":%d}`, token,
			life/time.Second))
}

// listDisputes knows only the filter by capture. It gives summaries, which lack the outcome.
func (pp *payPal) listDisputes(w http.ResponseWriter, r *http.Request, m *Mock) {
	id := r.URL.Query().Get("disputed_transaction_id")
	if id == "" {
		pp.refuse(w, http.StatusBadRequest, "This mock lists only by disputed_transaction_id")
		return
	}
	var summary []byte
	if p, ok := m.find(id); ok && id == payPalID(payPalCaptureID, p.number) && p.dispute() != "" {
		summary = payPalDispute(p, false)
	}
	reply(w, http.StatusOK,
		fmt.Appendf(nil, `{"items":[%s],"links":[%s]}`, summary, payPalLink("self", r.URL.RequestURI())))
}
