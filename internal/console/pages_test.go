package console_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var (
	links     = regexp.MustCompile(`(?:href|<script src|<img src)="([^"#][^"]*)"`)
	forbidden = regexp.MustCompile(`<img id=|<script>|<style| style=| on[a-z]+=|%!|ZgotmplZ|<no value>|&lt;nil&gt;`)
)

// crawl opens every page that links lead to, and returns their addresses.
func (v *visitor) crawl() map[string]bool {
	seen := map[string]bool{"/console/": true}
	for queue := []string{"/console/"}; len(queue) > 0; queue = queue[1:] {
		p := v.get(queue[0]).is(http.StatusOK)
		if !strings.HasPrefix(p.header.Get("Content-Type"), "text/html") {
			continue
		}
		if found := forbidden.FindString(p.html); found != "" {
			v.tb.Errorf("%s has %q", p.url, found)
		}
		for _, match := range links.FindAllStringSubmatch(p.has(`class="environment"`).html, -1) {
			if link := html.UnescapeString(match[1]); !strings.HasPrefix(link, "/console/") {
				v.tb.Errorf("%s links to %s", p.url, link)
			} else if !seen[link] {
				seen[link], queue = true, append(queue, link)
			}
		}
	}
	return seen
}

const lookupToken = "token-of-the-provider"

// receive gives a tenant the source "in", and an event from it about a payment that the provider does not know.
func (w *world) receive(tenant, paymentID string) webhook.Event {
	provider := httptest.NewServer(http.NotFoundHandler())
	w.TB.Cleanup(provider.Close)
	w.Do(http.MethodPost, tenantPath(tenant, "sources"),
		fmt.Sprintf(`{"id":"in","provider":"hmac","secret":"s","payment_id_field":"payment",
		"hmac":{"header":"Signature"},"reconcile":{"base_url":%q,"token":%q,"amount_units":"minor","lookup_path":"/{id}","status_field":"status","final_statuses":["paid"]}}`,
			provider.URL, lookupToken))
	body := fmt.Sprintf(`{"payment":%q}`, paymentID)
	sender := w.visitor()
	sender.base = w.URL
	sender.do(http.MethodPost, "/in/in", body).is(http.StatusUnauthorized)
	sender.header.Set("Signature", sign("s", body))
	sender.do(http.MethodPost, "/in/in", body).is(http.StatusOK)
	return servertest.Call[webhook.Page[webhook.Event]](w.Node, http.MethodGet, "/v1/events?source_id=in", nil).Data[0]
}

func TestEveryLinkLeadsToAPage(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		const oddID = `a/../b?c=d&e #"<ñ>%41`
		w := newWorld(t, db)
		operator, merchant := w.signedIn(w.API.Key), w.visitor()
		operator.crawl()
		operator.get("").has("No events yet")
		operator.get("sources").has("No sources yet", "source/new")

		w.failedPayment("..", ".")
		w.receive("..", oddID)
		merchant.enter(w.portalLink(".."))
		merchant.header.Set("Accept-Language", "es")
		for _, v := range []*visitor{operator, merchant} {
			seen := v.crawl()
			for _, want := range []string{
				"event?id=evt_1&tenant=..", "payment?id=.&tenant=..",
				"payment?id=" + url.QueryEscape(oddID) + "&source_id=in&tenant=..",
			} {
				if !seen["/console/"+want] {
					t.Errorf("no link led to %s", want)
				}
			}
			v.get("search?q=" + url.QueryEscape(oddID)).at("payment").has(oddID)
		}
		operator.get("source?tenant=..&id=in").has("No signature", oddID).lacks(lookupToken)
		operator.get("event?tenant=..&id=evt_1").has(markup)
	})
}

func TestSearchAndLists(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_1")
		w.publish("other", "evt_1", "pay_2", "{}")
		w.Do(http.MethodPut, tenantPath("acme", "resources", "payment", "pay_old"), `{"data":{"status":"refunded"}}`)
		v := w.signedIn(w.API.Key)
		v.get("search?q=+pay_1+").at("payment").has("approved", "evt_1", "Failed")
		v.get("search?q=other").at("").has("<h1>other</h1>")
		v.get("search?q=evt_1").at("search").has("event?id=evt_1&tenant=acme", "event?id=evt_1&tenant=other")
		v.get("search?q=pay_old&tenant=acme").at("payment").has("refunded")
		v.get("events?status=failed").has("pay_1").lacks("pay_2")
		v.get("events?since=" + time.Now().UTC().Add(time.Hour).Format("2006-01-02T15:04")).has("No events match")
		servertest.Must(t, w.RunChores(t.Context()))
		v.get("?tenant=acme").has("Deliveries have failed", "Repair the receiver", "0 of 2")

		for i := range 25 {
			w.publish("other", fmt.Sprint("evt_more", i), "pay_3", "{}")
		}
		first := v.get("events?tenant=other").has("evt_more0").lacks("pay_2")
		older := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(first.html)
		v.get(html.UnescapeString(older[1])).has("pay_2", "Newer").lacks("evt_more", "pay_1", `rel="next"`)
	})
}

func TestHugePayloadsAreCut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	v := w.signedIn(w.API.Key)
	for id, data := range map[string]string{
		"long": `"` + strings.Repeat("ñ<", 1<<19) + `"`,
		"deep": strings.Repeat("[", 9000) + strings.Repeat("0,", 20000) + "0" + strings.Repeat("]", 9000),
	} {
		w.publish("acme", id, id, data)
		for _, path := range []string{"event", "payment"} {
			if p := v.get(path + "?tenant=acme&id=" + id).has("Only the start is shown"); len(p.html) > 256<<10 {
				t.Errorf("%s has %d bytes", p.url, len(p.html))
			}
		}
		if p := v.get("event/payload?tenant=acme&id=" + id); p.html != data ||
			!strings.HasPrefix(p.header.Get("Content-Disposition"), "attachment") {
			t.Errorf("the download of %s is not the whole payload as a file: %v", id, p.header)
		}
	}
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("%x", mac.Sum(nil))
}
