package console_test

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAWatchIsRemovedAndASourceDeletedAsTheirPagesSaid(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	openWatch := func() string {
		id := w.stripe.Create(700).PaymentID
		w.Do(http.MethodPut, cardsPath+"/watches/"+id, nil)
		return id
	}
	w.Do(http.MethodDelete, cardsPath+"/watches/cs_1", nil)
	w.Do(http.MethodPut, tenantPath("acme", "orders", "o-1"), webhook.OrderRequest{Amount: 700, Currency: "USD"})
	unwanted := openWatch()
	support := w.signedIn(w.key("", webhook.ScopeSupport).Token)
	support.get("source/delete?tenant=acme&id=cards").is(http.StatusForbidden)
	support.post("source/delete?tenant=acme&id=cards").is(http.StatusForbidden)
	support.post("payment/unwatch?tenant=acme&source_id=cards&id=" + unwanted).is(http.StatusForbidden)

	b := newBrowser(t)
	b.open(http.StatusOK, chromedp.EmulateViewport(390, 900), chromedp.Navigate(w.URL))
	b.open(http.StatusOK, chromedp.SendKeys(chromedp.CSS("#key"), w.API.Key+"\r"))
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/payment?tenant=acme&source_id=cards&id="+unwanted))
	b.do(click("[popovertarget=unwatch]"))
	b.sees("Open payments that will no longer be looked up: 1.")
	b.open(http.StatusOK, click("#unwatch .danger"))
	b.sees("The payment is no longer looked up.", "No payments in this list.")

	b.open(http.StatusOK, click("#delete"))
	b.sees("Open payments that can no longer settle: 0.", "if they are paid at this provider: 1.")
	openWatch()
	b.open(http.StatusConflict, click("#delete"))
	b.sees("Open payments that can no longer settle: 1.")
	b.open(http.StatusOK, click("#again"))
	b.sees("Source deleted.")
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/problems"))
	b.sees("The source cards was deleted while it had open payments (1)")
}
