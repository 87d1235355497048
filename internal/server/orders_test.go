package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAnyReferenceNamesAnOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		merchant := n.As(n.NewKey(webhook.Tenant{Env: webhook.Live, ID: "shop"}, webhook.ScopeFull).Token)
		for _, reference := range []string{
			" a b ", "a/b", "a//b/", "/", ".", "..", "../x", "100%", "%2F", "?#", `,"data":`, "pedido ñ 注文",
			strings.Repeat("x", webhook.MaxReference),
		} {
			path := client.Tenant("shop", "orders", reference)
			merchant.Do(http.MethodPut, path, `{"amount":100,"currency":"ARS"}`)
			shown := servertest.Call[webhook.OrderEntry](merchant, http.MethodGet, path, nil)
			sent := servertest.Call[webhook.Page[webhook.Event]](n, http.MethodGet, shop+"/events?limit=1", nil).Data[0]
			if shown.Reference != reference || sent.Resource.ID != reference || !sent.Order.Equal(shown.Order) {
				t.Errorf("%q is shown as %+v and sent as %+v", reference, shown, sent.Order)
			}
			n.Do(http.MethodPost, client.Tenant("shop", "resources", "order", reference, "erase"), `{"reason":"r"}`)
			merchant.Do(http.MethodDelete, path, nil)
			merchant.Refused(http.StatusNotFound, http.MethodGet, path, nil)
		}
	})
}

func TestBadOrdersAreRefusedWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		for field, body := range map[string]string{
			"amount":                 `{"currency":"ARS"}`,
			"currency":               `{"amount":1,"currency":"pesos"}`,
			"expires_at":             `{"amount":1,"currency":"ARS","expires_at":"1970-01-01T00:00:00Z"}`,
			"checkouts[0].source_id": `{"amount":1,"currency":"ARS","checkouts":[{"source_id":"none","id":"1"}]}`,
		} {
			problem := n.Refused(http.StatusUnprocessableEntity, http.MethodPut, shop+"/orders/A", body)
			if !strings.Contains(problem.Detail, field) {
				t.Errorf("%s: %s", field, problem.Detail)
			}
		}
		n.Refused(http.StatusNotFound, http.MethodGet, shop+"/orders/A", nil)
		n.Refused(http.StatusUnprocessableEntity, http.MethodGet, shop+"/orders/%00", nil)
		n.Refused(http.StatusUnprocessableEntity, http.MethodPost, shop+"/events",
			`{"type":"order.reconciled","data":1}`)
	})
}
