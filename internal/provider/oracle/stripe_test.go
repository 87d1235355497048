package oracle

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"
	stripewebhook "github.com/stripe/stripe-go/v85/webhook"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
)

func stripeClient(t *testing.T, mock *providertest.Mock, token string) *stripe.Client {
	server := httptest.NewServer(mock)
	t.Cleanup(server.Close)
	return stripe.NewClient(token, stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{
		URL: &server.URL, HTTPClient: server.Client(), MaxNetworkRetries: new(int64(0)), EnableTelemetry: new(false),
		LeveledLogger: &stripe.LeveledLogger{Level: stripe.LevelNull},
	})))
}

func stripeEvent(t *testing.T, n providertest.Notification) stripe.Event {
	request := must(n.Request(t.Context(), "http://127.0.0.1/in/stripe", time.Now()))
	return must(stripewebhook.ConstructEvent(must(io.ReadAll(request.Body)), request.Header.Get("Stripe-Signature"), providertest.Secret))
}

func TestStripeMockPayments(t *testing.T) {
	mock := providertest.Stripe(providertest.Options{})
	client := stripeClient(t, mock, providertest.Token)
	expanded := &stripe.PaymentIntentRetrieveParams{Expand: []*string{new("latest_charge")}}
	check := func(n providertest.Notification, eventType stripe.EventType, idField string, status stripe.PaymentIntentStatus) *stripe.Charge {
		t.Helper()
		event := stripeEvent(t, n)
		intent := must(client.V1PaymentIntents.Retrieve(t.Context(), event.GetObjectValue(idField), expanded))
		if event.Type != eventType || intent.ID != n.PaymentID || intent.Status != status || mock.State(intent.ID).Status != string(status) {
			t.Errorf("after %s, %s is %s; want %s and %s", event.Type, intent.ID, intent.Status, eventType, status)
		}
		return intent.LatestCharge
	}
	created := mock.Create(1000)
	id, succeeded := created.PaymentID, stripe.PaymentIntentStatusSucceeded
	check(created, stripe.EventTypePaymentIntentCreated, "id", stripe.PaymentIntentStatusRequiresPaymentMethod)
	check(mock.Move(id, providertest.Processing), stripe.EventTypePaymentIntentProcessing, "id", stripe.PaymentIntentStatusProcessing)
	check(mock.Move(id, providertest.Paid), stripe.EventTypePaymentIntentSucceeded, "id", succeeded)
	check(mock.Move(mock.Create(1).PaymentID, providertest.Failed), stripe.EventTypePaymentIntentCanceled, "id", stripe.PaymentIntentStatusCanceled)
	if charge := check(mock.Refund(id, 250), stripe.EventTypeChargeRefunded, "payment_intent", succeeded); charge.AmountRefunded != 250 || charge.Refunded || charge.Disputed {
		t.Errorf("the refunded charge is %+v", charge)
	}
	if charge := check(mock.Move(id, providertest.Disputed), stripe.EventTypeChargeDisputeCreated, "payment_intent", succeeded); !charge.Disputed {
		t.Error("the charge is not disputed")
	}
	if charge := must(client.V1PaymentIntents.Retrieve(t.Context(), id, nil)).LatestCharge; charge.ID == "" || charge.Amount != 0 {
		t.Errorf("the charge without expansion is %+v", charge)
	}
	for status, client := range map[int]*stripe.Client{http.StatusNotFound: client, http.StatusUnauthorized: stripeClient(t, mock, "sk_test_other")} {
		_, err := client.V1PaymentIntents.Retrieve(t.Context(), "pi_none", nil)
		if refusal, ok := errors.AsType[*stripe.Error](err); !ok || refusal.HTTPStatusCode != status {
			t.Errorf("got %v, want %d", err, status)
		}
	}
}

func TestStripeMockEventList(t *testing.T) {
	start := time.Now().Add(-time.Hour)
	now := start
	mock := providertest.Stripe(providertest.Options{Now: func() time.Time { return now }})
	var ids []string
	for range 25 {
		ids = append(ids, stripeEvent(t, mock.Create(1)).ID)
		now = now.Add(time.Second)
	}
	client := stripeClient(t, mock, providertest.Token)
	list := func(params *stripe.EventListParams) (got []string) {
		for event, err := range client.V1Events.List(t.Context(), params).All(t.Context()) {
			got = append(got, must(event, err).ID)
		}
		return got
	}
	// The library gives events newest first, but oldest first when it pages with ending_before.
	forward := list(&stripe.EventListParams{ListParams: stripe.ListParams{Limit: new(int64(4)), EndingBefore: &ids[2]}})
	backward := list(&stripe.EventListParams{CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: start.Unix() + 3}})
	slices.Reverse(backward)
	if !slices.Equal(forward, ids[3:]) || !slices.Equal(backward, ids[3:]) {
		t.Errorf("got %q and %q, want %q", forward, backward, ids[3:])
	}
}
