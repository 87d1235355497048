package console_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAnEndpointIsNotHealthyUntilItHasEverything(t *testing.T) {
	t.Parallel()
	var ahead atomic.Int64
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) {
		c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	w.failedPayment("acme", "pay_1")
	w.failedPayment("north", "pay_2")
	w.Do(http.MethodPatch, tenantPath("north", "endpoints", "shop"), `{"status":"disabled"}`)
	b := newBrowser(t)
	badge := func(want string) {
		t.Helper()
		b.until(`document.querySelector(".titled .badge").innerText === "` + want + `"`)
	}
	shop := chromedp.Navigate(w.URL + "/console/endpoint?tenant=acme&id=shop")
	b.signInAt(w.URL, w.API.Key)

	b.open(http.StatusOK, shop)
	b.open(http.StatusOK, click("[name=status]"))
	badge("Paused")
	b.open(http.StatusOK, click("[name=status]"))
	badge("Failing")

	w.mended.Store(true)
	b.open(http.StatusOK, click("#test"))
	b.sees("Delivered")
	b.open(http.StatusOK, shop)
	badge("Missed events")
	b.do(click("[popovertarget=delete]"))
	b.sees("1 delivery has not arrived", "can no longer be recovered: 1")

	ahead.Store(int64(10 * webhook.Day))
	b.signInAt(w.URL, w.API.Key)
	b.until(`problems.innerText.includes("is disabled") && problems.innerText.includes("Deliveries have failed")`)
	b.open(http.StatusOK, click("#problems .button"))
	b.sees("1 delivery would be sent again", "are disabled, and are left out", "north / shop")
	b.open(http.StatusOK, click("#start"))
	b.sees("Disabled endpoints that were left out: 1")
	w.await("acme", "evt_1", webhook.Succeeded)
	b.open(http.StatusOK, shop)
	badge("Healthy")
}

func TestAnEndpointsPageTellsItsSecretItsFormatAndItsLocks(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.Do(http.MethodPut, "/v1/formats/pago",
			`{"signature":{"scheme":"hmac","header":"X-Sig","prefix":"sha512=","algorithm":"sha512"}}`)
		w.Do(http.MethodPut, tenantPath("acme", "endpoints", "bank"),
			`{"url":"`+w.merchant+`","format":"pago","locked":["url","status"]}`)
		merchant := w.signedIn(w.key("acme", webhook.ScopeFull).Token)
		merchant.get("endpoint?id=bank").has("X-Sig", "sha512=", "Only the operator changes").
			lacks("Still signs until", "endpoint/status", `id="remove"`)
		merchant.post("endpoint/rotate?id=bank", "overlap", "1h").has("Still signs until")
		merchant.get("endpoint/edit?id=bank").has(`name="url" aria-invalid="false" disabled`, "Locked by the operator")
		merchant.post("endpoint/edit?id=bank", "oauth.token_url", w.merchant).is(http.StatusUnprocessableEntity).
			has("Client id:", `id="access" open`)
		merchant.post("endpoint/edit?id=bank", "oauth.token_url", w.merchant, "oauth.client_id", "shop",
			"oauth.client_secret", "hunter22").
			is(http.StatusOK).has("OAuth").lacks("hunter22")
	})
}

func TestListsTellAMistypedTenantAndPageBothWays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	for i := range 60 {
		w.Do(http.MethodPut, tenantPath("acme", "endpoints", "e"+strconv.Itoa(100+i)), `{"url":"`+w.merchant+`"}`)
	}
	w.Do(http.MethodDelete, tenantPath("acme", "endpoints", "e159"), nil)
	v := w.signedIn(w.API.Key)
	v.get("endpoints?tenant=acmee").is(http.StatusNotFound).has("No tenant has this id")
	v.get("audit?tenant=acme").has("id=e158").lacks("id=e159")

	follow := func(p page, relation string) page {
		_, rest, _ := strings.Cut(p.html, `rel="`+relation+`" href="`)
		address, _, _ := strings.Cut(rest, `"`)
		return v.get(strings.NewReplacer("&amp;", "&", "&#43;", "+").Replace(address)).is(http.StatusOK)
	}
	second := follow(v.get("endpoints?tenant=acme+").is(http.StatusOK).lacks("Newer"), "next")
	back := follow(follow(second, "next").has("Newest").lacks("Older"), "prev")
	if back.url.String() != second.url.String() {
		t.Errorf("Newer led to %s, not %s", back.url, second.url)
	}
	follow(back, "prev").lacks("Newer")
}

func TestPauseDoesNotUndoADisablingThatItsPageDidNotShow(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPut, tenantPath("acme", "endpoints", "shop"), `{"url":"`+w.merchant+`"}`)
	merchant := w.signedIn(w.key("acme", webhook.ScopeFull).Token)
	fields := append(merchant.get("endpoint?id=shop").has(`id="remove"`).hidden("once", "as", "shown"),
		"status", "paused")
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"status":"disabled"}`)
	merchant.post("endpoint/status?id=shop", fields...).is(http.StatusConflict).
		has("Nothing was saved", "Nothing is sent to this endpoint", "enable it")

	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"locked":["status"]}`)
	merchant.get("endpoint?id=shop").has("only the operator can change it").lacks("enable it", "Send a test event")
}

func TestARecoverysReasonOutlastsAChangeOfLanguage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	const recovery = "endpoint/recover?tenant=acme&id=shop"
	v := w.signedIn(w.API.Key)
	v.post(recovery, append(v.get(recovery).hidden("once", "as"), "reason", "ticket 7", "language", "es")...).
		has(`value="ticket 7"`, `<html lang="es"`)
}

func TestRecoveryIncludesWhatIsTicked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.mended.Store(true)
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"event_types":["misspelt"]}`)
	w.publish("acme", "evt_2", "pay_2", "{}")
	w.Do(http.MethodPatch, tenantPath("acme", "endpoints", "shop"), `{"event_types":[]}`)
	v := w.signedIn(w.API.Key)

	v.get("endpoint/recover" + shop).has("1 delivery would be sent again").lacks("Never sent before")
	v.get("endpoint/recover"+shop+"&include=unsent").has("2 deliveries would be sent", "Never sent before: 1.")
	v.get("endpoints/recover?include=unsent").has("Never sent before: 1.")
	v.post("endpoint/recover"+shop, "include", "unsent").at("endpoint")
	w.await("acme", "evt_1", webhook.Succeeded)
	w.await("acme", "evt_2", webhook.Succeeded)
	v.get("endpoint/recover" + shop + "&include=delivered").has("Delivered before: 2.")
}
