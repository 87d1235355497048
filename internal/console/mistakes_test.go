package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// seesBeside waits for a text in the label of a field.
func (b browser) seesBeside(namesAndTexts ...string) {
	b.t.Helper()
	for i := 0; i < len(namesAndTexts); i += 2 {
		b.until(fmt.Sprintf(`[...document.getElementsByName(%q)].at(-1).closest("label").innerText.includes(%q)`,
			namesAndTexts[i], namesAndTexts[i+1]))
	}
}

func TestMistakesAreSeenBesideTheirFields(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPut, tenantPath("acme", "endpoints", "shop"), `{"url":"`+w.merchant+
		`","event_types":["Paid v1.0"],"filter":[{"field":"data.amount","gt":1},{"field":"Order Total","gt":1}]}`)
	b := newBrowser(t)
	b.signInAt(w.URL, w.API.Key)
	b.open(http.StatusOK, click("[name=language][value=es]"))
	b.do(chromedp.EmulateViewport(390, 740))
	edit := chromedp.Navigate(w.URL + "/console/endpoint/edit?tenant=acme&id=shop")

	b.open(http.StatusOK, edit)
	b.seesBeside("filter", "quizá quisiste decir amount")
	b.fill("filter", "country not in [\"CL\"]\n\namount ! = 5\n\"amount\" >= 100", "headers", "A: b\nno colon")
	b.open(http.StatusUnprocessableEntity, click("#save"))
	b.seesBeside("filter", "línea 1: no puede usar not in", "filter", "línea 3", "filter", "línea 4",
		"headers", "línea 2")
	b.until(`(() => {
		const field = document.activeElement, box = field.closest("label").getBoundingClientRect()
		return field.name === "filter" && box.top >= 0 && box.bottom <= innerHeight &&
			parseFloat(getComputedStyle(field).outlineOffset) > 1
	})()`)
	b.fill("event_types", "payment.approved payout.paid", "url", "ftp://x", "rate_limit", "0")
	b.open(http.StatusUnprocessableEntity, click("#save"))
	b.seesBeside("event_types", "con comas", "url", "http o https", "rate_limit", "quedar vacío", "filter", "línea 4")

	// What the API has stored can be kept while the rest of its field changes.
	b.open(http.StatusOK, edit)
	b.holds("filter", "data.amount > 1\nOrder\\ Total > 1")
	b.fill("event_types", "Paid v1.0, Payment Completed", "filter", "amount > 1\nOrder\\ Total > 1")
	b.open(http.StatusOK, click("#save"))
	if e := w.endpoint("acme", "shop"); len(e.EventTypes) != 2 || e.Filter[1].Field != "Order Total" {
		t.Errorf("the settings became %+v", e.EndpointSettings)
	}

	for _, path := range []string{"events?", "retract?since=2020-01-01T00:00&"} {
		b.open(http.StatusUnprocessableEntity, chromedp.Navigate(w.URL+"/console/"+path+"type=a.b&tenant=acmee"))
		b.seesBeside("tenant", "ningún comercio")
		b.holds("tenant", "acmee")
		b.holds("type", "a.b")
	}
}

func TestAllFaultsAreToldAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.publish("acme", "evt_1", "pay_1", "{}")
	w.publish("acme", "evt_2", "pay_2", "{}")
	w.Do(http.MethodPut, "/v1/event-types/payment.paid", `{}`)
	v := w.signedIn(w.API.Key)
	v.header.Set("Accept-Language", "pt")
	const refused, beside = http.StatusUnprocessableEntity, `class="remark"><strong>`

	v.post("endpoint/new", "tenant", "acme", "url", "ftp://x", "event_types", "payment.pad").is(refused).
		has(beside+"URL", beside+"Tipos de evento", "o mais parecido é payment.paid")
	v.post("source/new?provider=stripe", "tenant", "acme", "reconcile.token", "sk_live_1", "keep_headers", "a b",
		"reconcile.every", "9d").is(refused).
		has(`name="keep_headers" aria-invalid="true"`, `name="reconcile.every" aria-invalid="true"`)
	// A field that cannot be empty hides no fault behind it, whether it is mistyped or left out.
	v.post("source/new?provider=stripe", "tenant", "acme", "reconcile.base_url", "nope", "reconcile.every", "9d").
		is(refused).has(`name="reconcile.base_url" aria-invalid="true"`, `name="reconcile.token" aria-invalid="true"`,
		`name="reconcile.every" aria-invalid="true"`)
	v.post("source/new?provider=hmac", "tenant", "acme", "hmac.header", "a b", "hmac.id_header", "a b",
		"reconcile.token", " ", "reconcile.base_url", "nope", "reconcile.lookup_path", "pay", "reconcile.currency", "?").
		is(refused).has(`name="hmac.header" aria-invalid="true"`, `name="hmac.id_header" aria-invalid="true"`,
		`name="reconcile.base_url" aria-invalid="true"`, `name="reconcile.lookup_path" aria-invalid="true"`,
		`name="reconcile.currency" aria-invalid="true"`)
	w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"code","provider":"github"}`)
	v.post("source/edit?tenant=acme&id=code", "keep_headers", "a b", "description", "\x01").is(refused).
		has(`name="keep_headers" aria-invalid="true"`, `name="description" aria-invalid="true"`)
	v.get("retract?since=&type=a+b&tenant=a+b&ids=a/b").is(refused).lacks(`id="count"`, `<span lang="en">`).
		has(beside+"Loja", beside+"Tipo de evento", `name="ids" rows="2" aria-invalid="true"`, "escolha a data")
	v.get("events?tenant=acmee").is(refused).lacks("evt_1")
	v.get("usage?month=soon").is(refused).has(`value="soon"`, "um ano e um mês")
	v.post("retract?since=2020-01-01T00:00", "max_events", "1", "reason", "wrong").is(http.StatusConflict).
		has("agora 2 correspondem")
}

func TestAMissingOrForbiddenPageIsExplainedInItsLanguage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.publish("acme", "evt_1", "pay_1", "{}")
	v := w.signedIn(w.key("acme", webhook.ScopeRead).Token)
	v.header.Set("Accept-Language", "es")
	const english = `<span lang="en">`

	v.get("event?id=evt_2").is(http.StatusNotFound).has("aquí no existe el evento").lacks(english)
	v.get("payment?id=pay_2").is(http.StatusNotFound).lacks(english)
	v.get("order?id=order-2").is(http.StatusNotFound).lacks(english)
	v.get("keys").is(http.StatusForbidden).has("una clave de operador").lacks(english)
	v.get("events?tenant=other").is(http.StatusForbidden).has("solo para el comercio acme").lacks(english)
	v.post("event/replay?id=evt_1").is(http.StatusForbidden).has("necesita full o support").lacks(english)
}

func TestAFormAboutWhatIsGoneOnlyKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	v := w.signedIn(w.API.Key)
	v.post("endpoint/delete"+shopEndpoint, "as", "live:").is(http.StatusNotFound).lacks(`id="again"`)
	v.post("endpoint/edit"+shopEndpoint, "as", "live:", "description", "Our till").is(http.StatusNotFound).
		has("Our till")
}
