package console_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const shop = "?tenant=acme&id=shop"

func TestRecoveryCountsFirstAndSkipsTheDismissed(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_1")
		w.publish("acme", "evt_2", "pay_2", "{}")
		w.await("acme", "evt_2", webhook.Failed)
		w.mended.Store(true)
		v := w.signedIn(w.API.Key)

		v.get("endpoint/recover" + shop).has("2 deliveries would be sent again")
		v.post("event/dismiss?tenant=acme&id=evt_2", "reason", "settled by hand").at("event").
			has("Deliveries dismissed: 1.")
		v.get("event?tenant=acme&id=evt_2").has("Someone dismissed").lacks("Deliveries dismissed")
		v.get("endpoint/recover" + shop).has("1 delivery would be sent again")
		if status := w.event("acme", "evt_1").Status(); status != webhook.Failed {
			t.Errorf("counting made the event %s", status)
		}

		v.post("endpoint/status"+shop, "status", "disabled").has("Nothing is sent", "Enable")
		v.post("endpoint/recover"+shop, "since", "2020-01-01T00:00").is(http.StatusConflict)
		v.post("endpoint/status"+shop, "status", "paused").has("Resume")
		v.get("audit").has("status paused")
		v.post("endpoint/recover"+shop, "since", "2020-01-01T00:00").at("endpoint").has("Deliveries to send again: 1.")
		v.get("event?tenant=acme&id=evt_1").has("Waiting for the endpoint to be resumed")
		v.post("endpoint/status"+shop, "status", "active").has("Pause")
		w.await("acme", "evt_1", webhook.Succeeded)
		v.get("audit").has("Recovered an endpoint", "settled by hand")
	})
}

func TestEditingKeepsSecretsAndDefaults(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.Do(http.MethodPost, tenantPath("acme", "endpoints"),
			`{"id":"shop","url":"`+w.merchant+`","headers":{"X-Key":"a header's secret"}}`)
		v := w.signedIn(w.API.Key)
		v.get("endpoint/edit"+shop).has("X-Key: xxxxx", `value="15s"`).lacks("a header")

		shown := []string{
			"url", w.merchant, "headers", "X-Key: xxxxx\r\n\r\n", "schedule", "50ms", "timeout", "15s",
			"max_in_flight", "50",
		}
		v.post("endpoint/edit"+shop, append(shown, "description", "Till")...).at("endpoint").
			has("Changes saved", "Till")
		if changed := w.audit()[0].Detail; changed != "description" {
			t.Errorf("the edit changed %s", changed)
		}

		v.post("endpoint/edit"+shop, "url", w.merchant, "event_types", "payment.*,\npayout.paid", "schedule", "1m, 1d",
			"timeout", "3s", "max_in_flight", "2", "rate_limit", "0.5", "ordered", "on", "body", "on", "headers", "").
			at("endpoint").has("1m, 24h", "0.5")
		e := w.endpoint("acme", "shop")
		if !slices.Equal(e.EventTypes, []string{"payment.*", "payout.paid"}) || len(e.Schedule) != 2 ||
			e.Timeout.String() != "3s" ||
			*e.MaxInFlight != 2 || *e.RateLimit != 0.5 || !e.Ordered || e.Body != webhook.BodyData ||
			len(e.Headers) > 0 {
			t.Errorf("got %+v", e)
		}
		v.post("endpoint/delete"+shop).at("endpoints").has("Endpoint deleted", "No endpoints yet")
	})
}

func TestASecretIsShownOnlyOnceAskedFor(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_1")
		secret := func() string {
			return servertest.Call[webhook.SigningSecret](w.Node, http.MethodGet,
				tenantPath("acme", "endpoints", "shop", "secret"), nil).Secret
		}
		v, first := w.signedIn(w.API.Key), secret()
		revealed := v.post("endpoint/secret" + shop).has(first)
		if action := w.audit()[0].Action; action != "endpoint.read_secret" {
			t.Errorf("audited as %s", action)
		}
		// The page's verification code names the prefix, so this looks for the key that follows it.
		v.get(revealed.url.RequestURI()).lacks(strings.TrimPrefix(first, "whsec_"))
		v.post("endpoint/rotate"+shop, "overlap", "1h").has(secret())
		if secret() == first {
			t.Error("the secret was not rotated")
		}
	})
}

func TestActionsOnASource(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		first := w.receive("acme", "pi_1")
		v := w.signedIn(w.API.Key)
		again := v.post("event/reprocess?tenant=acme&id="+first.ID, "reason", "the handler had a bug").at("event").
			has("This is the new event")
		if of := w.event("acme", again.url.Query().Get("id")).ReprocessOf; of != first.ID {
			t.Errorf("the new event is a reprocess of %q", of)
		}
		v.post("payment/look-up?tenant=acme&id=pi_1&source_id=in").at("payment").has("Lookup requested")
		v.post("source/reconcile?tenant=acme&id=in").at("source").has(`id="outcome"`).lacks("banner good")
		v.post("portal-link?tenant=acme").has(w.URL + "/console/enter?token=")
	})
}
