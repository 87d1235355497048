package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (w *world) publishStatus(tenant, paymentID, status string) {
	w.Do(http.MethodPost, tenantPath(tenant, "events"), webhook.Publication{
		Type: "payment.updated", Data: []byte("1"),
		Resource: &webhook.PublishedResource{Type: webhook.PaymentResource, ID: paymentID, Status: status},
	})
}

func TestEachPageLeadsOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.publishStatus("rival", "pay_1", "refunded")
	w.Do(http.MethodPut, tenantPath("acme"), `{"name":"Panadería Sol"}`)
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"status":"disabled"}`)
	b := newBrowser(t)
	b.signInAt(w.URL, w.API.Key)
	b.do(chromedp.EmulateViewport(390, 800))
	search := func(text string) {
		b.evaluate("document.getElementById('search').value = ''")
		b.open(http.StatusOK, chromedp.SendKeys(chromedp.CSS("#search"), text+kb.Enter))
	}
	sees := func(texts ...string) {
		b.sees(texts...)
		b.until("document.documentElement.scrollWidth <= innerWidth")
	}

	search("pay_1")
	sees("approved", "refunded")
	search("evt_1")
	sees("It cannot be replayed while its endpoint is disabled")
	b.open(http.StatusOK, click(".next-step a"))
	b.open(http.StatusOK, click("[name=status][value=active]"))
	search("evt_1")
	sees("Replay it once the server is fixed")
	b.open(http.StatusOK, click("#retract"))
	sees("1 event would be retracted")

	search("panaderia")
	sees("Panadería Sol")
	b.open(http.StatusOK, click(".links a[href*=audit]"))
	sees("shop")
	w.Do(http.MethodDelete, tenantPath("acme"), nil)
	b.open(http.StatusOK, click("#apply"))
	sees("No tenant has this id now", "shop")
	w.signedIn(w.API.Key).get("audit?tenant=no+such").has(`value="no such"`, `aria-invalid="true"`)
}

func TestSupportSeesWhereAPublishedPaymentStands(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.publish("acme", "evt_1", "pay_1", `{"status":"hidden_word"}`)
	support := w.signedIn(w.key("", webhook.ScopeSupport).Token)
	const payment = "payment?tenant=acme&id=pay_1"
	support.get(payment).has("State set by payment.approved").lacks("hidden_word")
	w.publishStatus("rival", "pay_1", "<b>late</b>")
	support.get("search?q=pay_1").has("State set by payment.approved", "<b>late</b>").lacks("hidden_word", "<b>late")
	w.publishStatus("acme", "pay_1", "refunded")
	support.get(payment).has(`id="payment-status">refunded`).lacks("State set by", "late</b>")
}

func TestAFailedDeliverySaysWhatStandsInItsWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	const event, replayIt, toEndpoint = "event?tenant=acme&id=evt_1", "Replay it once", "Go to the endpoint"
	operator, support := w.signedIn(w.API.Key), w.signedIn(w.key("", webhook.ScopeSupport).Token)
	shop := tenantPath("acme", "endpoints", "shop")
	support.get(event).has(replayIt).lacks(`id="retract"`)
	w.signedIn(w.key("acme", webhook.ScopeRead).Token).get(event).has("Your access is read only").lacks(replayIt)

	operator.get("").has("/console/hold")
	operator.post("hold").is(http.StatusOK)
	operator.get("hold").has("/console/retract")
	support.get(event).has("a replay waits until the hold is lifted").lacks("/console/hold")
	support.post("event/replay?tenant=acme&id=evt_1", "endpoint_id", "shop")
	operator.get(event).has("It is sent once the hold is lifted")
	operator.post("hold/lift").is(http.StatusOK)
	w.await("acme", "evt_1", webhook.Failed)

	w.Do(http.MethodPatch, shop, `{"status":"paused"}`)
	support.get(event).has("Its endpoint is paused", toEndpoint)
	w.Do(http.MethodPatch, shop, `{"status":"disabled"}`)
	support.get(event).has("Ask someone with full access", toEndpoint).lacks(replayIt)
	w.Do(http.MethodDelete, shop, nil)
	support.get(event).has("until there is an endpoint", "Go to endpoints").lacks(replayIt)
	w.Do(http.MethodPost, tenantPath("acme", "endpoints"), `{"url":"`+w.merchant+`"}`)
	support.get(event).has("a replay can send it to another", `popovertarget="replay"`)
}

func TestAMerchantSeesTheProblemsOfItsOrders(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) { c.FailingAfter = time.Microsecond })
	w.withTill()
	w.order("A-1", webhook.OrderOverpaid, "60000", "70000")
	w.Do(http.MethodPut, tenantPath("acme", "sources", "till", "watches", "500"), `{"reference":"lost"}`)
	var problems []webhook.OpenProblem
	servertest.Eventually(t, "a payment lacks its order", func() bool {
		problems = servertest.Call[webhook.Page[webhook.OpenProblem]](w.Node, http.MethodGet,
			"/v1/problems?kind=payment_without_order", nil).Data
		return len(problems) == 1
	})
	const overpaid, orphan, payment = "More has been paid", "no order has its reference", "payment?source_id=till&id="
	merchant, rival := w.signedIn(w.key("acme", webhook.ScopeFull).Token), w.signedIn(w.key("b", webhook.ScopeFull).Token)
	merchant.get("").has(overpaid, orphan, "/console/payment?id=500&source_id=till&tenant=acme")
	merchant.get("orders").has("Problems with orders")
	merchant.get("order?id=A-1").has(overpaid).lacks(orphan)
	merchant.get(payment + "60000").has(overpaid).lacks(orphan)
	merchant.get(payment + "500").has(orphan).lacks(overpaid)
	rival.get("problems").lacks(overpaid, orphan)
	rival.post("problems/acknowledge", "problem", problems[0].ID).is(http.StatusNotFound)
	merchant.post("problems/acknowledge", "problem", problems[0].ID, "back", "/console/problems").
		has(overpaid).lacks(orphan)
}

func TestAShopFindsItsOrdersFromTheFirstPage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	operator := w.signedIn(w.API.Key)
	operator.get("").lacks("/console/orders")
	w.Do(http.MethodPut, tenantPath(webhook.ShopTenant, "orders", "A-1"), `{"amount":100,"currency":"ARS"}`)
	operator.get("").has(`href="/console/orders"`)
	operator.get("orders").at("orders").has("A-1")
}
