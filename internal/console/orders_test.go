package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// withTill gives the tenant acme the source "till", at which a payment's id is its amount in cents of ARS.
func (w *world) withTill() {
	api := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(answer, `{"status":"approved","amount":%s,"refunded":0,"currency":"ARS"}`, path.Base(r.URL.Path))
	}))
	w.TB.Cleanup(api.Close)
	w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"till","provider":"standard","reconcile":{"token":"t",
		"amount_units":"minor","lookup_path":"/p/{id}","status_field":"status","final_statuses":["approved"],
		"base_url":"`+api.URL+`"}}`)
}

// order puts an order of 1000.00 ARS with some payments, and waits until it has a state.
func (w *world) order(reference string, state webhook.OrderState, payments ...string) {
	request := webhook.OrderRequest{Amount: 100000, Currency: "ARS"}
	for _, id := range payments {
		request.Checkouts = append(request.Checkouts, webhook.Checkout{SourceID: "till", ID: id})
	}
	address := tenantPath("acme", "orders", reference)
	w.Do(http.MethodPut, address, request)
	servertest.Eventually(w.TB, reference+" is "+string(state), func() bool {
		return servertest.Call[webhook.OrderEntry](w.Node, http.MethodGet, address, nil).State == state
	})
}

func TestOrdersAreShownOnlyWhereThereAreAny(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.withTill()
	operator, merchant := w.signedIn(w.API.Key), w.signedIn(w.key("acme", webhook.ScopeRead).Token)
	operator.get("events?tenant=acme").lacks("/console/orders")
	merchant.get("events").lacks("/console/orders")

	w.order("A-1", webhook.OrderOverpaid, "60000", "70000")
	w.order("A-2", webhook.OrderPartlyPaid, "25000")
	w.order(markup, webhook.OrderOpen)
	operator.get("events?tenant=acme").has("/console/orders")
	merchant.get("events").has("/console/orders")
	merchant.get("orders").has("A-1", "A-2", "Paid: 1300.00 ARS").lacks(markup)
	merchant.get("problems").has("1300.00 ARS, before any partial refunds, for an order of 1000.00 ARS")
	merchant.get("orders?state=partly_paid").has("A-2").lacks("A-1")
	merchant.get("orders?until=2001-01-01T00:00").has("No orders match")
	merchant.get("order?id=" + url.QueryEscape(markup)).is(http.StatusOK).lacks(markup)
	merchant.get("order?id=A-2").has("Still to pay", "750.00 ARS")
	merchant.get("order?id=A-3").is(http.StatusNotFound)
	w.signedIn(w.key("other", webhook.ScopeRead).Token).get("order?tenant=acme&id=A-1").is(http.StatusForbidden)

	const first = "/console/order?id=A-1&tenant=acme"
	operator.get("order?tenant=acme&id=A-1").has("600.00 ARS", "700.00 ARS", "order.reconciled", "More has been paid")
	operator.get("order?tenant=acme&id=A-2").lacks("More has been paid")
	operator.get("payment?tenant=acme&source_id=till&id=60000").has(first)
	operator.get("problems").has(first)
	operator.get("search?q=A-1").has(first)
	operator.get("search?q=" + url.QueryEscape(markup)).at("order")
}

func TestOrdersFitAPhone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.withTill()
	w.order("A-1", webhook.OrderOverpaid, "60000", "70000")
	w.order("A-2", webhook.OrderPartlyPaid, "25000")
	b := newBrowser(t)
	b.signInAt(w.URL, w.API.Key)
	b.open(http.StatusOK, click("[name=language][value=es]"))
	b.do(chromedp.EmulateViewport(360, 740))
	for _, page := range []string{"orders?tenant=acme", "order?tenant=acme&id=A-1"} {
		b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/"+page))
		b.sees("Pedidos", "Pagado de más")
		b.until("document.documentElement.scrollWidth <= innerWidth")
	}
}
