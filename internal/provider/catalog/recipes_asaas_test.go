package catalog_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/testkit/canned"
)

const fixedToken = "a-token-of-enough-length"

// eventWithToken is an event of that id from a provider that signs nothing.
func eventWithToken(event string) provider.Request {
	return canned.Request(fmt.Sprintf(`{"id":%q,"type":"payment.paid"}`, event), "X-Key", longEnough(textSecret))
}

func longEnough(key string) string { return key + "-0123456789" }

func TestAsaasRecipeFollowsPixAndBoleto(t *testing.T) {
	source := documented(t)["asaas"]
	var charge string
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("access_token") != source.Reconcile.Token || r.UserAgent() == "":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path != "/v3/payments/pay_1":
			w.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprint(w, charge)
		}
	}))
	defer mock.Close()
	source.Reconcile.BaseURL = mock.URL
	asaas := valid(t, source, fixedToken)

	var last payment.Finding
	for i, c := range []struct{ method, event, status, more, want string }{
		{"PIX", "PAYMENT_CREATED", "PENDING", "", "pending - false"},
		{"PIX", "PAYMENT_RECEIVED", "RECEIVED", "", "paid - true"},
		{"PIX", "PAYMENT_PARTIALLY_REFUNDED", "RECEIVED", `,"refunds":[{"status":"DONE","value":2}]`, "paid - true"},
		{"PIX", "PAYMENT_REFUNDED", "REFUNDED", "", "refunded - true"},
		{"BOLETO", "PAYMENT_CREATED", "PENDING", "", "pending - false"},
		{"BOLETO", "PAYMENT_DELETED", "PENDING", `,"deleted":true`, "pending - false"},
		{"BOLETO", "PAYMENT_OVERDUE", "OVERDUE", "", "expired - true"},
		{"BOLETO", "PAYMENT_CONFIRMED", "CONFIRMED", "", "paid - true"},
		{"BOLETO", "PAYMENT_RECEIVED", "RECEIVED", "", "paid - true"},
		{"CREDIT_CARD", "PAYMENT_CHARGEBACK_REQUESTED", "CHARGEBACK_REQUESTED", "", "paid open false"},
		{"CREDIT_CARD", "PAYMENT_REFUNDED", "REFUNDED", "", "refunded lost true"},
	} {
		charge = fmt.Sprintf(`{"object":"payment","id":"pay_1","billingType":%q,"status":%q,"value":129.9,`+
			`"netValue":127.91,"externalReference":"A-1"%s}`, c.method, c.status, c.more)
		request := canned.Request(fmt.Sprintf(`{"id":"evt_a&%d","event":%q,"payment":%s}`, i, c.event, charge),
			"asaas-access-token", fixedToken)
		canned.Want(t, c.event, canned.Receive(t, asaas, request), fmt.Sprintf("evt_a&%d|%s|pay_1", i, c.event))

		found := must(asaas.Lookup(t.Context(), mock.Client(), payment.Query{PaymentID: "pay_1", Known: last.Payment}))
		p, dispute := found.Payment, "-"
		if p.Dispute != nil {
			dispute = string(*p.Dispute)
		}
		canned.Want(t, c.method+" "+c.event,
			fmt.Sprintf("%d %s %s %s %s %t", *p.Amount, *p.Currency, *p.Reference, p.State, dispute, found.Final),
			"12990 BRL A-1 "+c.want)
		if found.Fingerprint == last.Fingerprint {
			t.Errorf("%s %s would not be announced", c.method, c.event)
		}
		last = found
	}
}
