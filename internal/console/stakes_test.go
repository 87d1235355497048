package console_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const shopEndpoint = "?tenant=acme&id=shop"

// form returns the hidden fields that guard the page's form for a route.
func (p page) form(route string) []string {
	p.tb.Helper()
	p.html = regexp.MustCompile(`(?s)method="post" action="/console/` + route + `["?].*?</form>`).FindString(p.html)
	return p.hidden("once", "as", "stakes")
}

func (w *world) pause(tenant string) {
	w.Do(http.MethodPatch, tenantPath(tenant, "endpoints", "shop"), `{"status":"paused"}`)
}

func TestAFormDoesNoMoreThanItsPageShowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.pause("acme")
	received := "?tenant=other&id=" + w.receive("other", "pay_2").ID
	w.Do(http.MethodPut, "/v1/hold", `{}`)
	v := w.signedIn(w.API.Key)
	const source = "?tenant=other&id=in"
	v.post("source/secret"+source, "secret", "second", "overlap", "1h")
	forms := []struct {
		page, route, query, says string
		fields                   []string
	}{
		{page: "endpoint", route: "endpoint/delete", query: shopEndpoint, says: "that will fail: 2."},
		{page: "endpoint/recover", route: "endpoint/recover", query: shopEndpoint, says: "would be sent: 2."},
		{page: "endpoints/recover", route: "endpoints/recover", says: "would be sent: 2."},
		{page: "event", route: "event/dismiss", query: firstEvent, says: "in progress: 1."},
		{page: "event", route: "event/erase", query: firstEvent, says: "in progress: 1."},
		{page: "payment", route: "payment/erase", query: "?tenant=acme&id=pay_1", says: "in progress: 2."},
		{page: "event", route: "event/reprocess", query: received, says: "been reprocessed: 1."},
		{page: "source", route: "source/drop-secret", query: source, says: "has been changed again"},
		{page: "hold", route: "hold/lift", says: "a newer hold"},
	}
	for i, f := range forms {
		forms[i].fields = append(v.get(f.page+f.query).form(f.route), "reason", "why not", "force", "on")
	}

	w.Do(http.MethodPost, tenantPath("acme", "events", "evt_1", "replay"), `{}`)
	w.publish("acme", "evt_2", "pay_1", `{}`)
	v.post("event/reprocess"+received, "reason", "someone else").is(http.StatusOK)
	v.post("source/secret"+source, "secret", "third", "overlap", "1h")
	w.Do(http.MethodDelete, "/v1/hold", `{}`)
	w.Do(http.MethodPut, "/v1/hold", `{}`)
	audited := len(w.audit())
	for _, f := range forms {
		v.post(f.route+f.query, f.fields...).is(http.StatusConflict).
			has("more than the page showed", f.says, `name="anyway"`, "why not").lacks("Send again")
	}
	if len(w.audit()) != audited {
		t.Errorf("a refused form acted: %+v", w.audit()[0])
	}
	v.post("event/erase"+firstEvent, forms[4].fields...).has(`type="checkbox" name="force" checked`)
	v.post("endpoint/delete"+shopEndpoint, append(forms[0].fields, "anyway", "on")...).has("Endpoint deleted")
}

func TestDeleteCountsARetryOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"schedule":["1h"]}`)
	w.publish("acme", "evt_2", "pay_1", `{}`)
	servertest.Eventually(t, "it waits for its retry", func() bool {
		return w.endpoint("acme", "shop").Health.Missed == 2
	})
	w.signedIn(w.API.Key).get("endpoint"+shopEndpoint).has("that will fail: 1.", "no longer be recovered: 1.")
}

func TestAStalePageInABrowser(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.pause("acme")
	b := w.operatorAt(t, "endpoint"+shopEndpoint)
	w.publish("acme", "evt_2", "pay_1", `{}`)
	b.open(http.StatusConflict, click("#remove"), click("#delete .danger"))
	b.sees("more than the page showed", "that will fail: 1.")
	b.open(http.StatusOK, click("#again"))
	b.sees("Endpoint deleted")

	w.Do(http.MethodPost, tenantPath("acme", "endpoints"), `{"id":"shop","status":"paused","url":"`+w.merchant+`"}`)
	w.publish("acme", "evt_3", "pay_3", `{}`)
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/payment?tenant=acme&id=pay_3"))
	b.do(click("[popovertarget=erase]"))
	b.sees("Its state goes too", "in progress: 1.")
	b.open(http.StatusConflict, fillIn("reason", "the payer asked\r"))
	b.until(`again.innerText === "Erase for good"`)
	w.mended.Store(true)
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"status":"active"}`)
	b.sees("Delivered") // without a reload

	w.pause("acme")
	w.publish("acme", "evt_4", "pay_3", `{}`)
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/payment?tenant=acme&id=pay_3"))
	b.until("document.getElementById('stalled').hidden")
	b.inAnotherTab("sign-in", "key="+w.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token)
	b.sees("This page has stopped updating")
}

func TestATabDownloadsNothingOfAnotherEnvironment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.publish("acme", "evt_1", "pay_1", `{"live":true}`)
	tester := w.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token
	w.As(tester).Do(http.MethodPost, tenantPath("acme", "events"), `{"id":"evt_1","type":"a.b","data":{}}`)
	v := w.signedIn(tester)
	downloads := regexp.MustCompile(`/console/event/(payload|report)[^"]*`).
		FindAllString(v.get("event"+firstEvent).html, -1)
	if len(downloads) < 2 {
		t.Fatalf("the page has the downloads %v", downloads)
	}
	for _, want := range []int{http.StatusOK, http.StatusConflict} {
		for _, link := range downloads {
			v.get(strings.ReplaceAll(link, "&amp;", "&")).is(want)
		}
		v.post("sign-in", "key", w.API.Key)
	}
}

// A route that is added later is walked too. If it is refused here, give it what it needs in this test.
func TestEveryFormActsOnceAndRepeatsItsAnswer(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_1")
		ids := map[string]string{
			"event": w.receive("acme", "pay_2").ID, "payment": "pay_2", "source": "in", "endpoint": "shop",
		}
		w.await("acme", ids["event"], webhook.Failed)
		w.Do(http.MethodPut, "/v1/hold", `{}`) // Attempts would add lines to the audit log by themselves.
		v := w.signedIn(w.API.Key).unfollowing()
		for _, route := range formsInOrder() {
			noun, _, _ := strings.Cut(route, "/")
			address := route + "?tenant=acme&source_id=in&since=2020-01-01T00:00&provider=github&id=" + ids[noun]
			form := url.Values{
				"once": {route}, "as": {"live:"}, "reason": {"why not"}, "force": {"on"}, "status": {"paused"},
				"url": {w.merchant}, "secret": {"new"}, "max_events": {"10"},
			}
			if route == "problems/acknowledge" {
				problems := servertest.Call[webhook.Page[webhook.OpenProblem]](w.Node, http.MethodGet,
					"/v1/problems", nil)
				for _, p := range problems.Data {
					if p.CanAcknowledge {
						form.Set("problem", p.ID)
					}
				}
			}
			audited := len(w.audit())
			var answers [3]page
			var clicks sync.WaitGroup
			for i := range 2 {
				clicks.Go(func() { answers[i] = v.do(http.MethodPost, address, form.Encode()) })
			}
			clicks.Wait()
			answers[2] = v.do(http.MethodPost, address, form.Encode())
			for _, answer := range answers {
				// One shows a page, and the other has no chat.
				if route != "portal-link" && route != "first-steps/alert" {
					answer.is(http.StatusSeeOther)
				}
				for _, name := range []string{"Location", "Set-Cookie"} {
					if got, first := answer.header.Get(name), answers[0].header.Get(name); got != first {
						t.Errorf("%s was answered with %s, and then with %s", route, first, got)
					}
				}
			}
			if lines := len(w.audit()) - audited; lines > 1 {
				t.Errorf("%s left %d lines in the audit log", route, lines)
			}
		}
	})
}

// formsInOrder lists the routes that are posted in a session. Those that destroy what others need come last.
func formsInOrder() []string {
	routes := []string{"problems/acknowledge", "endpoints/recover"}
	var erasing, deleting []string
	for _, pattern := range console.Patterns() {
		switch route, posted := strings.CutPrefix(pattern, "POST "); {
		case !posted, route == routes[0], route == routes[1]:
		case route == "sign-in", route == "sign-out", route == "enter", route == "preferences":
		case strings.HasSuffix(route, "/delete"):
			deleting = append(deleting, route)
		case strings.HasSuffix(route, "/erase"), route == "retract":
			erasing = append(erasing, route)
		default:
			routes = append(routes, route)
		}
	}
	return append(append(routes, erasing...), deleting...)
}
