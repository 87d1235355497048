package console_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAShopFindsItsPaymentsAndItsUnpaidOrders(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	whole := w.stripe.Create(700).PaymentID
	w.stripe.Move(whole, providertest.Paid)
	w.Do(http.MethodPut, cardsPath+"/watches/"+whole, nil)
	w.Do(http.MethodPut, cardsPath+"/watches/cs_unpaid", webhook.WatchRequest{Reference: "order-77"})
	w.until("the other payment is found", func(webhook.Source) bool { return w.watch(whole).Payment != nil })

	v, later := w.signedIn(w.API.Key), time.Now().UTC().Add(time.Hour).Format("2006-01-02T15:04")
	v.get("payments?tenant=acme&until="+later).has(whole, w.intent)
	v.get("payments?tenant=acme&since=" + later).has("No payments match")
	v.get("payments?tenant=acme&until=2020-01-01T00:00").has("No payments match")
	v.get("payments?tenant=acme&until=soon").has(`aria-invalid="true"`, "must be a time")
	v.get(cardsPage).has("Last accepted webhook: None recorded")

	b := newBrowser(t)
	b.open(http.StatusOK, chromedp.EmulateViewport(390, 900), chromedp.Navigate(w.URL))
	b.open(http.StatusOK, chromedp.SendKeys(chromedp.CSS("#key"), w.API.Key+"\r"))
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/payments?tenant=acme"))
	b.evaluate(`document.querySelector("[name=state]").value = "partly_refunded"`)
	b.open(http.StatusOK, click("#apply"))
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.sees(w.intent)
	b.open(http.StatusOK, click("#awaited a"))
	b.sees("cs_unpaid", "order-77")
	b.until(`document.querySelectorAll("#payments tbody tr").length === 1`)
	b.do(click("[data-copy=source-url]"))
	b.until(`document.body.innerText.includes("Copied") || String(getSelection()).endsWith("/in/cards")`)
}

func TestTheFormGivesATokenSourceItsStatesAndItsCurrency(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	v := w.signedIn(w.API.Key)
	shown := func() *webhook.Reconcile {
		path := tenantPath("acme", "sources", "psp")
		return servertest.Call[webhook.Source](w.Node, http.MethodGet, path, nil).Reconcile
	}
	v.post("source/new?provider=token", "tenant", "acme", "new_id", "psp", "secret", providertest.Secret,
		"token.header", "X-Token", "payment_id_field", "id", "reconcile.token", providertest.Token,
		"reconcile.base_url", w.merchant, "reconcile.lookup_path", "/p/{id}", "reconcile.status_field", "status",
		"reconcile.final_statuses", "OK", "reconcile.amount_units", "major",
		"reconcile.states.paid", "OK, RECEIVED", "reconcile.currency", "BRL").is(http.StatusOK)
	if r := shown(); len(r.States.Paid) != 2 || r.Currency != "BRL" {
		t.Errorf("the states are %+v, and the currency is %q", r.States, r.Currency)
	}
	v.get("source/edit?tenant=acme&id=psp").has("OK, RECEIVED", "BRL")
	v.post("source/edit?tenant=acme&id=psp", "reconcile.states.paid", "").is(http.StatusOK)
	if states := shown().States; states != nil {
		t.Errorf("the common words are not back: %+v", states)
	}

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, w.URL+"/in/psp",
		strings.NewReader(`{"id":"1"}`))
	servertest.Must(t, err)
	request.Header.Set("X-Token", providertest.Secret)
	answer, err := http.DefaultClient.Do(request)
	servertest.Must(t, err)
	servertest.Must(t, answer.Body.Close())
	servertest.Eventually(t, "the page tells of the webhook", func() bool {
		return strings.Contains(v.get("source?tenant=acme&id=psp").html, "Last accepted webhook: <time")
	})
}
