package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/signing/snippet"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const pagoFormat = `{"signature":{"scheme":"hmac","header":"X-Pago-Signature","prefix":"t={timestamp},v1=",
	"signed_text":"{timestamp}.{body}","separator":",v1="}}`

func TestAnEndpointsPageHasTheCodeOfItsFormat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	merchant, count := w.signedIn(w.key("acme", webhook.ScopeRead).Token), 0
	for given, says := range map[string][]string{
		`{}`:                                 {"Remove whsec_", "In Unix seconds"},
		`{"signature":{"scheme":"ed25519"}}`: {"Remove whpk_", "In Unix seconds", "pip install cryptography"},
		pagoFormat:                           {"own bytes", "In Unix seconds"},
		`{"signature":{"scheme":"hmac","header":"X-Sig","prefix":"` + markup + `"}}`: {"There is none to check"},
	} {
		count++
		name := "f" + strconv.Itoa(count)
		w.Do(http.MethodPut, "/v1/formats/"+name, given)
		w.Do(http.MethodPut, tenantPath("acme", "endpoints", name),
			fmt.Sprintf(`{"url":%q,"format":%q}`, w.merchant, name))
		var settings webhook.FormatSettings
		servertest.Must(t, json.Unmarshal([]byte(given), &settings))
		format, err := signing.NewFormat(settings)
		servertest.Must(t, err)
		p := merchant.get("endpoint?id=" + name).has(says...).lacks(markup)
		for _, language := range snippet.Languages {
			code, err := snippet.Write(format, language.Name)
			servertest.Must(t, err)
			p.has(code)
		}
	}
}

func TestTheCataloguesPageShowsExamples(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	merchant := w.signedIn(w.key("acme", webhook.ScopeRead).Token)
	merchant.get("event-types").has("No event types have been described")
	merchant.get("").lacks(`href="/console/event-types"`)
	w.Do(http.MethodPut, "/v1/event-types/refund.made", `{}`)
	w.Do(http.MethodPut, "/v1/event-types/payment.approved",
		`{"description":"Paid `+markup+`","example":{"amount":9007199254740993,"note":"`+markup+`"},
		"schema":{"title":"A sale"}}`)
	merchant.get("").has(`href="/console/event-types"`)
	merchant.get("event-types").lacks(markup).
		has("payment.approved", "Paid "+markup, "9007199254740993", "A sale", "refund.made", "has no example")
	w.signedIn(w.NewKey(webhook.Tenant{Env: webhook.Test, ID: "acme"}, webhook.ScopeRead).Token).
		get("event-types").is(http.StatusOK).lacks("payment.approved")
}

func TestTheCodeAndTheCatalogueFitAPhone(t *testing.T) {
	t.Parallel()
	w, _ := newTroubledBrand(t)
	b := newBrowser(t)
	b.signInAt(w.URL, w.key("acme", webhook.ScopeFull).Token)
	b.open(http.StatusOK, click("[name=language][value=es]"))
	b.do(chromedp.EmulateViewport(360, 740))
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/endpoint?id=paused"))
	b.evaluate(`document.querySelectorAll("#verify > summary, #verify details:first-of-type > summary")
		.forEach(s => s.click())`)
	b.sees("Código en PHP", "hash_equals")
	b.until("document.documentElement.scrollWidth <= innerWidth")
	b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/event-types"))
	b.sees("payment.approved")
	b.until("document.documentElement.scrollWidth <= innerWidth")
}
