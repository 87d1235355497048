package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const firstEvent = "?tenant=acme&id=evt_1"

// operatorAt returns a browser in which the operator has signed in and opened a page.
func (w *world) operatorAt(t *testing.T, path string) browser {
	b := newBrowser(t)
	b.signInAt(w.URL, w.API.Key)
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/"+path))
	return b
}

func fillIn(name, text string) action {
	return chromedp.SendKeys(chromedp.CSS(fmt.Sprintf("main [name=%q]", name)), text)
}

func (w *world) addEndpoints(ids ...string) {
	for _, id := range ids {
		w.Do(http.MethodPost, tenantPath("acme", "endpoints"), `{"id":"`+id+`","url":"`+w.merchant+`"}`)
	}
}

// closeEndpoints leaves only "shop" of four endpoints active.
func (w *world) closeEndpoints() {
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "off"), `{"status":"disabled"}`)
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "resting"), `{"status":"paused"}`)
	w.Do(http.MethodDelete, tenantPath("acme", "endpoints", "gone"), nil)
}

var heldBack = []string{
	"Not sent: the endpoint is disabled", "Not sent: the endpoint was deleted", "waits until the endpoint is resumed",
	"Being sent now",
}

func TestAReplaySaysWhatWasNotSent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.addEndpoints("off", "resting", "gone")
	w.failedPayment("acme", "pay_1")
	w.closeEndpoints()
	b := w.operatorAt(t, "event"+firstEvent)
	b.open(http.StatusOK, click("[popovertarget=replay]"), click("#replay .primary"))
	b.sees(append(heldBack, "Deliveries being sent: 1.")...)
	b.until("!document.querySelector('.banner.good')")

	v := w.signedIn(w.API.Key)
	v.post("event/replay"+firstEvent, "endpoint_id", "shop").has("Replay started", "Being sent now").lacks("Not sent")
	v.post("event/replay"+firstEvent, "endpoint_id", "resting").has("Deliveries being sent: 0.").lacks("Being sent now")
	v.get("event" + firstEvent + "&sent=shop").lacks("Being sent now")
}

func TestALookupSaysWhatWasNotResent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.addEndpoints("shop", "off", "resting", "gone")
	w.await("acme", w.receive("acme", "pi_1").ID, webhook.Failed)
	w.closeEndpoints()
	b := w.operatorAt(t, "payment?tenant=acme&source_id=in&id=pi_1")
	b.open(http.StatusOK, click("[action*=look-up] button"))
	b.sees(append(heldBack, "Deliveries being sent again: 1.", "The last lookup failed")...)
	b.until("!document.querySelector('.banner.good')")
}

func TestAnEventLinksToItsCopiesAndNotToADeletedSource(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		first, v := "?tenant=acme&id="+w.receive("acme", "pi_1").ID, w.signedIn(w.API.Key)
		v.get("event" + first).has("source?id=in").lacks("has been reprocessed")
		form := append(v.get("event"+first).hidden("once", "as"), "reason", "a bug")
		again := v.post("event/reprocess"+first, form...).url.Query().Get("id")
		if twice := v.post("event/reprocess"+first, form...).url.Query().Get("id"); twice != again {
			t.Errorf("one form made %s and %s", again, twice)
		}
		w.Do(http.MethodDelete, tenantPath("acme", "sources", "in"), nil)
		v.get("event"+first).has("This event has been reprocessed", "event?id="+again, "Deleted").lacks("source?id=in")
		v.get("search?q=pi_1").at("payment").has("Deleted").lacks("source?id=in")
		v.crawl()
	})
}

func TestTabsAgreeWithBadges(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.addEndpoints("till")
		w.failedPayment("acme", "pay_1")
		w.mended.Store(true)
		v := w.signedIn(w.API.Key)
		v.post("event/replay"+firstEvent, "endpoint_id", "till")
		w.await("acme", "evt_1", webhook.Failed)
		lists := []string{"events?", "events?tenant=acme&", "events?resource_id=pay_1&"}
		for _, list := range lists {
			v.get(list+"status=succeeded").has("badge succeeded", "At other endpoints: Failed").lacks("badge failed")
			v.get(list+"status=failed").has("badge failed", "At other endpoints: Delivered")
			v.get(list + "endpoint_id=till").has("badge succeeded").lacks("badge failed")
			v.get(list + "status=dismissed").lacks("evt_1")
		}
		v.post("event/dismiss"+firstEvent, "reason", "settled by hand")
		v.post("event/dismiss"+firstEvent, "reason", "twice").has("Nothing was dismissed")
		for _, list := range lists {
			v.get(list + "status=failed").lacks("evt_1")
			v.get(list+"status=dismissed").has("evt_1", "badge dismissed")
		}
	})
}

func TestAfterBackTheFiltersAgreeWithTheRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.publish("acme", "evt_1", "pay_1", "{}")
	b := w.operatorAt(t, "events?resource_id=pay_1")
	b.open(http.StatusOK, fillIn("type", "other\r"))
	b.sees("No events match")
	b.evaluate("history.back()")
	b.sees("evt_1")
	b.until("document.querySelector('[name=type]').value === ''")
}

func TestALargeReportIsCopiedWhole(t *testing.T) {
	t.Parallel()
	const endpoints = 70
	w := newWorld(t, migrated.SQLite(t))
	for i := range endpoints - 1 {
		w.addEndpoints(fmt.Sprint(strings.Repeat("e", 50), i))
	}
	w.failedPayment("acme", "pay_1")
	b := w.operatorAt(t, "event"+firstEvent)
	b.evaluate("navigator.clipboard.write = async ([item]) => { window.copied = await (await item.getType('text/plain')).text() }")
	b.do(click("[data-copy-whole]"))
	b.until("window.copied")
	var report webhook.Report
	servertest.Must(t, json.Unmarshal([]byte(b.evaluate("window.copied")), &report))
	if len(report.Deliveries) != endpoints {
		t.Errorf("copied %d deliveries", len(report.Deliveries))
	}
}

func TestErasingAsksFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"status":"paused"}`)
	w.publish("acme", "evt_2", "pay_1", `{"payer":"`+taxID+`"}`)
	for _, key := range []webhook.Key{w.key("acme", webhook.ScopeFull), w.key("", webhook.ScopeSupport)} {
		v := w.signedIn(key.Token)
		v.get("event" + firstEvent).lacks("event/erase")
		v.expectForms(http.StatusForbidden, []string{"event/erase" + firstEvent, "payment/erase?tenant=acme&id=pay_1"})
	}

	b := w.operatorAt(t, "event"+firstEvent)
	b.do(click("[popovertarget=erase]"))
	b.sees("can never be sent again")
	b.open(http.StatusOK, chromedp.KeyEvent("a mistake\r"))
	b.sees("The payload has been erased.")
	if !w.event("acme", "evt_1").Erased || w.event("acme", "evt_2").Erased {
		t.Error("the wrong events were erased")
	}

	b.open(http.StatusOK, click("dd a[href*=payment]"))
	b.sees(taxID)
	b.open(http.StatusConflict, click("[popovertarget=erase]"), fillIn("reason", "the payer asked\r"))
	b.sees("Nothing was erased", taxID)
	b.open(http.StatusOK, click("[popovertarget=erase]"), click("#erase [name=force]"),
		click("#erase [name=reason]"), chromedp.KeyEvent("the payer asked\r"))
	b.sees("ended unsent: 1.", "The payload has been erased.")
	if !w.event("acme", "evt_2").Erased {
		t.Error("the payment's event was not erased")
	}
}
