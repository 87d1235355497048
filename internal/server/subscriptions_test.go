package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// No webhook is sent, and only the shop's watch knows the reference.
func TestWatchOnASessionNamesItsWholeSubscription(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		stripe := providertest.Stripe(providertest.Options{})
		api := httptest.NewServer(stripe)
		t.Cleanup(api.Close)
		n, application := servertest.Start(t, db), servertest.Receive(t, http.StatusOK)
		n.Do(http.MethodPost, shop+"/endpoints", `{"url":"`+application.URL+`","event_types":["payment.reconciled"]}`)
		source := webhook.NewSource{ID: "psp"}
		source.SourceSettings = stripe.Settings(api.URL)
		source.Reconcile.Every = webhook.MinEvery
		n.Do(http.MethodPost, shop+"/sources", source)

		// Each event is checked, since a shop acts on the first that it gets.
		await := func(id string, state webhook.PaymentState) {
			t.Helper()
			truth := stripe.Truth(id)
			want := fmt.Sprint(truth.IDs[len(truth.IDs)-1], " plan-88 ", truth.Subscription, " ", truth.Renewal)
			for reached := false; !reached; {
				event, err := webhook.ParseEnvelope(application.Next().Body)
				servertest.Must(t, err)
				p := event.Payment
				if got := fmt.Sprint(event.Resource.ID, " ", webhook.ZeroIfNull(p.Reference), " ",
					webhook.ZeroIfNull(p.Subscription), " ", p.Renewal); got != want {
					t.Fatalf("got %s, want %s", got, want)
				}
				reached = p.State == state
			}
		}
		session, _ := stripe.Begin(providertest.Sale{Flow: providertest.Checkout, Amount: 900, Subscribes: true})
		n.Do(http.MethodPut, shop+"/sources/psp/watches/"+session, `{"reference":"plan-88"}`)
		stripe.Move(session, providertest.Declined)
		await(session, webhook.PaymentPending)
		stripe.Move(session, providertest.Paid)
		await(session, webhook.PaymentPaid)

		renewal, _ := stripe.Begin(providertest.Sale{Amount: 900, Renews: session})
		stripe.Move(renewal, providertest.Declined)
		await(renewal, webhook.PaymentPending)
		stripe.Move(renewal, providertest.Failed)
		await(renewal, webhook.PaymentFailed)
	})
}
