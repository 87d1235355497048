package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestSearchFindsWhatHasNoEvent(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newCardsWorld(t, db)
		w.Do(http.MethodPut, cardsPath+"/watches/cs_1", webhook.WatchRequest{Reference: "order 7", Account: "acct_7"})
		w.Do(http.MethodPut, cardsPath+"/watches/pi_unseen", webhook.WatchRequest{Reference: "order 8"})
		w.Do(http.MethodPut, tenantPath("acme", "resources", "payment", "pay_put"), `{"data":{"status":"approved"}}`)
		w.Do(http.MethodPut, tenantPath("acme", "resources", "payout", "po_1"), `{"data":{"bank":"first national"}}`)
		w.addEndpoints("shop")
		secret := signing.NewSecret()
		w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"in","provider":"standard","secret":"`+secret+`"}`)
		plantedWorld{world: w.world}.receive(secret, "msg_of_provider", "{}", http.StatusOK)
		w.until("the reference has settled", func(webhook.Source) bool {
			return webhook.ZeroIfNull(w.watch("cs_1").Payment.Reference) == "order 7"
		})

		operator, merchant, rival := w.signedIn(w.API.Key), w.signedIn(w.key("acme", webhook.ScopeRead).Token),
			w.signedIn(w.key("rival", webhook.ScopeRead).Token)
		tester := w.signedIn(w.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token)
		for _, c := range []struct {
			text, page, shows string
			operatorOnly      bool
		}{
			{"pi_unseen", "payment", "pi_unseen", false},
			{"order+8", "payment", "pi_unseen", false},
			{"+order+7+", "payment", w.intent, false},
			{"cs_1", "payment", "Same as", false},
			{"pay_put", "payment", "approved", false},
			{"msg_of_provider", "event", "msg_of_provider", false},
			{"shop", "endpoint", w.merchant, false},
			{"po_1", "resource", "first national", true},
			{"cards", "source", "/in/cards", true},
		} {
			path := "search?q=" + c.text
			operator.get(path).is(http.StatusOK).at(c.page).has(c.shows)
			if c.operatorOnly {
				merchant.get(path).has("Nothing has this id")
			} else {
				merchant.get(path).is(http.StatusOK).at(c.page).has(c.shows)
			}
			rival.get(path).has("Nothing has this id")
			tester.get(path).has("Nothing has this id")
		}
		merchant.get("resource?id=po_1").is(http.StatusForbidden)
	})
}

// Mercado Pago's events are told apart by more than their ids, so the id of ours does not follow from theirs.
func TestSearchFindsAnEventWhoseKeyIsMoreThanItsProvidersID(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newCardsWorld(t, db)
		w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"mp","provider":"mercadopago","secret":"shared"}`)
		provider := w.visitor()
		provider.base, provider.header =
			w.URL, http.Header{"X-Signature": {"ts=1,v1=" + sign("shared", "id:777;ts:1;")}}
		provider.do(http.MethodPost, "/in/mp?data.id=777", `{"id":120034,"type":"payment","action":"payment.updated"}`).
			is(http.StatusOK)

		w.signedIn(w.API.Key).get("search?q=120034").is(http.StatusOK).at("event").has("payment.updated")
		w.signedIn(w.key("acme", webhook.ScopeRead).Token).get("search?q=120034").is(http.StatusOK).at("event")
		w.signedIn(w.key("rival", webhook.ScopeRead).Token).get("search?q=120034").has("Nothing has this id")
		w.signedIn(w.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token).get("search?q=120034").
			has("Nothing has this id")
	})
}

func TestAMistypedTenantIsNotShownAsReal(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.publish("acme", "evt_1", "pay_1", "{}")
	v := w.signedIn(w.API.Key)
	v.get("events?tenant=acme+").is(http.StatusOK).has("evt_1")
	for _, list := range []string{"payments", "sources"} {
		v.get(list+"?tenant=acmee").has("No tenant has this id").lacks("<h1>acmee", "portal-link", "evt_1")
	}
}

func TestPaymentsAreListedByStateAndSource(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	open := w.stripe.Create(700).PaymentID
	w.Do(http.MethodPut, cardsPath+"/watches/"+open, webhook.WatchRequest{Reference: "order 9"})
	w.until("it has been found", func(webhook.Source) bool { return w.watch(open).Payment != nil })

	b := w.operatorAt(t, "payments")
	b.sees(w.intent, "50.00 USD", "12.50 USD", markup, "7.00 USD", "order 9")
	b.evaluate("document.querySelector('[name=state]').value = 'pending'")
	b.open(http.StatusOK, click("#apply"))
	b.until("document.querySelectorAll('tbody tr').length === 1")
	b.open(http.StatusOK, click(".lead a"))
	b.sees(open, "Pending")

	w.Do(http.MethodPost, tenantPath("other", "sources"), `{"id":"theirs","provider":"stripe"}`)
	v := w.signedIn(w.API.Key)
	v.get("payments").has("payments?tenant=acme", "payments?tenant=other").lacks(open)
	v.get("payments?tenant=acme&source_id=theirs").has("No payments match")
	v.get("payments?tenant=other").has("No payments yet")
	w.signedIn(w.key("other", webhook.ScopeFull).Token).get("payments?tenant=acme").is(http.StatusForbidden)
}
