package console_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A browser is slow to start, so each takes several walks.
func TestWhatAPageSaysIsWhatHappens(t *testing.T) {
	t.Parallel()
	for name, walks := range map[string][]func(tour){
		"events":   {tour.pastARefundWithThePaymentsID, tour.throughReplays, tour.throughReprocessing},
		"settings": {tour.pastStoppedLookups, tour.pastAWithheldEvent, tour.throughAnOverlap, tour.underAHold},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBrowser(t)
			for _, walk := range walks {
				w := newWorld(t, migrated.SQLite(t))
				b.signInAt(w.URL, w.API.Key)
				walk(tour{w, b})
			}
		})
	}
}

// tour is an operator's browser at a new server.
type tour struct {
	*world
	b browser
}

func (w tour) goTo(path string) {
	w.b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/"+path))
}

func (w tour) doesNotSee(text string) {
	w.TB.Helper()
	if strings.Contains(w.b.evaluate("document.querySelector('main').innerText"), text) {
		w.TB.Errorf("%s shows %q", w.b.evaluate("location"), text)
	}
}

func (w tour) pastARefundWithThePaymentsID() {
	const refund = `{"type":"refund.made","resource":{"type":"refund","id":"7"},"data":{}}`
	w.Do(http.MethodPost, tenantPath("acme", "events"), refund)
	w.signedIn(w.API.Key).get("payment?tenant=acme&id=7").is(http.StatusNotFound)
	w.publish("acme", "evt_paid", "7", "{}")
	for range (webhook.Paging{}).Size() {
		w.Do(http.MethodPost, tenantPath("acme", "events"), refund)
	}
	w.goTo("payment?tenant=acme&id=7")
	w.b.sees("payment.approved")
	w.doesNotSee("refund.made")
}

func (w tour) throughReplays() {
	w.failedPayment("acme", "pay_1")
	w.mended.Store(true)
	w.addEndpoints("till")
	w.Do(http.MethodPost, tenantPath("acme", "events", "evt_1", "replay"), `{"endpoint_id":"till"}`)
	w.await("acme", "evt_1", webhook.Failed)
	attemptsAtTill := func(want int) {
		w.await("acme", "evt_1", webhook.Succeeded)
		if got := w.event("acme", "evt_1").Deliveries[1]; got.EndpointID != "till" || got.AttemptCount != want {
			w.TB.Errorf("%s has had %d attempts, want %d", got.EndpointID, got.AttemptCount, want)
		}
	}
	w.goTo("event" + firstEvent)
	w.b.open(http.StatusOK, click("[popovertarget=replay]"), click("#replay .primary"))
	w.b.until("document.querySelectorAll('#dispatch tbody tr').length === 1")
	attemptsAtTill(1)
	v := w.signedIn(w.API.Key)
	v.get("event" + firstEvent).has("Choose where to send it")
	v.post("event/replay" + firstEvent).is(http.StatusConflict).has("delivered already")
	v.post("event/replay"+firstEvent, "endpoint_id", "*").has("Replay started")
	attemptsAtTill(2)

	w.mended.Store(false)
	own := w.merchant + "/own"
	w.Do(http.MethodPost, tenantPath("acme", "events"),
		`{"id":"evt_own","type":"t","data":{},"to":{"endpoint_id":"shop","url":"`+own+`"}}`)
	w.goTo("event?tenant=acme&id=evt_own")
	w.b.do(click("[popovertarget=replay]"))
	w.b.until("document.querySelector('#lacking').innerText.endsWith('/own')")
	v.get("event?tenant=acme&id=evt_own").has(own+" (shop)", w.merchant+" (till)")
	w.Do(http.MethodDelete, tenantPath("acme", "endpoints", "shop"), nil)
	w.addEndpoints("shop")
	v.get("event?tenant=acme&id=evt_own").has(w.merchant + " (shop)")
}

func (w tour) throughReprocessing() {
	first := "?tenant=acme&id=" + w.receive("acme", "pi_1").ID
	w.goTo("event" + first)
	w.b.open(http.StatusOK, click("[popovertarget=reprocess]"),
		chromedp.SendKeys(chromedp.CSS("#reprocess [name=reason]"), "a bug\r"))
	w.b.sees("No endpoint takes it, so nothing was sent")
	w.Do(http.MethodPut, shopPath, `{"url":"`+w.merchant+`","status":"disabled"}`)
	w.signedIn(w.API.Key).post("event/reprocess"+first, "reason", "a bug").
		has("Not sent: the endpoint is disabled").lacks("banner good")
}

func (w tour) pastStoppedLookups() {
	w.receive("acme", "pi_1")
	w.signedIn(w.API.Key).post("source/stop-lookups?tenant=acme&id=in").at("source").has("Payments are not looked up")
	w.goTo("payment?tenant=acme&source_id=in&id=pi_1")
	w.b.sees("None planned", "the payment is not looked up")
}

func (w tour) pastAWithheldEvent() {
	w.addEndpoints("shop")
	w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"in","provider":"stripe","secret":"whsec_s"}`)
	const body = `{"id":"evt_t","type":"charge.succeeded","livemode":false,"data":{"object":{}}}`
	now := strconv.FormatInt(time.Now().Unix(), 10)
	sender := w.visitor()
	sender.base = w.URL
	sender.header.Set("Stripe-Signature", "t="+now+",v1="+sign("whsec_s", now+"."+body))
	sender.do(http.MethodPost, "/in/in", body).is(http.StatusOK)
	w.goTo("events?tenant=acme")
	w.b.sees("Test mode")
	w.b.open(http.StatusOK, click("td.lead a"))
	w.b.sees("came to a live source")
	w.doesNotSee("filters")
}

func (w tour) throughAnOverlap() {
	w.Do(http.MethodPut, "/v1/formats/single", `{"default":true,"signature":{"scheme":"hmac","header":"X-Sig"}}`)
	old := servertest.Call[webhook.Endpoint](w.Node, http.MethodPut, shopPath, `{"url":"`+w.merchant+`"}`).Secret
	next := servertest.Call[webhook.SigningSecret](w.Node, http.MethodPost, shopPath+"/rotate-secret",
		`{"overlap":"1h"}`).Secret
	w.goTo("endpoint" + shop)
	w.b.open(http.StatusOK, click("[action*='endpoint/secret'] button"))
	for title, secret := range map[string]string{"Signs now, until": old, "Signs from": next} {
		w.b.until(fmt.Sprintf(`[...document.querySelectorAll('.card')].some(
			card => card.innerText.startsWith(%q) && card.innerText.includes(%q))`, title, secret))
	}
}

func (w tour) underAHold() {
	w.mended.Store(true)
	w.addEndpoints("shop")
	v := w.signedIn(w.API.Key)
	v.post("hold", "reason", "a bad release").is(http.StatusOK)
	w.publish("acme", "evt_1", "pay_1", "{}")
	for _, path := range []string{"endpoints", "endpoint" + shop} {
		w.goTo(path)
		w.b.sees("On hold")
		w.doesNotSee("Healthy")
	}
	v.post("event/replay" + firstEvent).has("waits until the hold is lifted").lacks("Being sent now")
}

var shopPath = tenantPath("acme", "endpoints", "shop")

func TestAMerchantIsNotToldToChangeWhatIsLocked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) { c.FailingAfter = time.Millisecond })
	w.Do(http.MethodPut, shopPath, `{"url":"`+w.merchant+`","status":"paused"}`)
	w.publish("acme", "evt_1", "pay_1", "{}")
	const resume = "Resume the endpoint"
	merchant := w.visitor()
	merchant.enter(w.portalLink("acme"))
	servertest.Eventually(t, "the pause is a problem", func() bool {
		return strings.Contains(merchant.get("problems").html, resume)
	})
	w.Do(http.MethodPatch, shopPath, `{"locked":["status"]}`)
	for _, path := range []string{"", "problems", "endpoint" + shop} {
		merchant.get(path).has(webhook.RemedyLocked).lacks(resume)
	}
	w.signedIn(w.API.Key).get("problems").has(resume)
}
