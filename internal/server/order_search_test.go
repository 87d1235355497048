package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestOrderSettlesByItsReferenceAlone(t *testing.T) {
	const reference = "Nº 1&limit=0+%#"
	for name, flow := range map[string]providertest.Flow{"payments": providertest.Direct, "orders": providertest.Order} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, db string) {
				mock := providertest.MercadoPago(providertest.Options{PageSize: 2})
				api := httptest.NewServer(mock)
				t.Cleanup(api.Close)
				// Catch-up fails and no webhook is sent, so only the search can find a payment.
				mock.SetFaults(func(r *http.Request) providertest.Fault {
					if r.URL.Query().Get("range") == "date_last_updated" {
						return providertest.NotFound
					}
					return providertest.Healthy
				})
				pay := func(reference string, amount int64) {
					id, _ := mock.Begin(providertest.Sale{Flow: flow, Amount: amount, Reference: reference})
					mock.Move(id, providertest.Paid)
				}
				n, path := servertest.Start(t, db), shop+"/orders/"+neturl.PathEscape(reference)
				await := func(state webhook.OrderState) {
					servertest.Eventually(t, "the order is "+string(state), func() bool {
						return servertest.Call[webhook.OrderEntry](n, http.MethodGet, path, nil).State == state
					})
				}
				pay(reference, 600)
				pay(reference+"0", 5)
				pay("X"+reference, 5)
				n.Do(http.MethodPut, path, `{"amount":1000,"currency":"PEN"}`)
				n.Do(http.MethodPost, shop+"/sources", fmt.Sprintf(
					`{"id":"mp","provider":"mercadopago","reconcile":{"base_url":%q,"token":%q,"every":"100ms"}}`,
					api.URL, providertest.Token))
				await(webhook.OrderPartlyPaid)
				pay(reference, 400)
				await(webhook.OrderPaid)
				found := servertest.Call[webhook.Page[webhook.PaymentEntry]](n, http.MethodGet, shop+"/payments", nil)
				if len(found.Data) != 2 {
					t.Errorf("the search has brought %+v", found.Data)
				}
			})
		})
	}
}
