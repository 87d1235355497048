package providertest

import (
	"fmt"
	"net/http"
)

func (*payPal) subscriptionID(number int) string { return fmt.Sprintf("I-MOCK%08d", number) }

// sale is a subscription's payment in the older API, which alone names the subscription.
func (pp *payPal) sale(p payment) []byte {
	return fmt.Appendf(nil, `{"id":%q,"amount":{"total":%q,"currency":%q},"billing_agreement_id":%q,"create_time":%q}`,
		p.id, p.major(p.Amount), p.Currency, pp.subscriptionID(p.first().number), payPalDate(p.created))
}

func (pp *payPal) routeSubscriptions(routes *http.ServeMux, m *Mock) {
	m.serveObject(routes, "/v1/payments/sale/{id}", func(_ *http.Request, id string, p payment) []byte {
		if id != p.id || !p.ofSubscription() {
			return nil
		}
		return pp.sale(p)
	})
	serve := func(route string, render func(id string, first payment) []byte) {
		m.serveObject(routes, route, func(_ *http.Request, id string, p payment) []byte {
			if id != pp.subscriptionID(p.number) {
				return nil
			}
			return render(id, p)
		})
	}
	serve("/v1/billing/subscriptions/{id}", func(id string, first payment) []byte {
		return fmt.Appendf(nil, `{"id":%q,"status":"ACTIVE","custom_id":%s,"create_time":%q,"billing_info":{%s}}`,
			id, encode(first.Reference), payPalDate(first.created),
			onlyIf(first.wasPaid(), `"last_payment":{"time":%q}`, payPalDate(first.created)))
	})
	serve("/v1/billing/subscriptions/{id}/transactions", func(id string, _ payment) []byte {
		return fmt.Appendf(nil, `{"transactions":%s}`, array(m.paymentsOf(id), func(p payment) []byte {
			return fmt.Appendf(nil, `{"id":%q,"status":%q,"time":%q}`, p.id, captureStatus(p), payPalDate(p.created))
		}))
	})
}
