package server_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func holdOf(n *servertest.Node) webhook.Hold {
	n.TB.Helper()
	return servertest.Call[webhook.Hold](n, http.MethodGet, "/v1/hold", nil)
}

// wantUnsent checks that no node has leased an attempt of the event, although they have looked for due work.
func wantUnsent(t *testing.T, eventID string, attempts int, nodes ...*servertest.Node) {
	t.Helper()
	for _, n := range nodes {
		servertest.Must(t, n.RunChores(t.Context()))
		d := servertest.Call[webhook.Event](n, http.MethodGet, shop+"/events/"+eventID, nil).Deliveries[0]
		if d.NextAttemptAt == nil || len(d.Attempts) != attempts {
			t.Fatalf("%s was attempted during the hold: %+v", eventID, d)
		}
	}
}

func TestAHoldStopsEveryNodeUntilItIsLifted(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		a, merchant := servertest.Start(t, db), servertest.Receive(t, http.StatusOK)
		b := a
		if a.Store.Shared() {
			b = servertest.Start(t, db)
		}
		endpoint := addEndpoint(a, merchant.URL)
		sent := publish(b, approved)
		merchant.Next()
		awaitAttempts(b, sent, 1)

		a.Refused(http.StatusUnprocessableEntity, http.MethodPut, "/v1/hold", `{"reason":"\u0007"}`)
		a.Do(http.MethodPut, "/v1/hold", `{"reason":"a bad deploy"}`)
		wantUnsent(t, publish(b, approved), 0, a, b)
		wantUnsent(t, publish(a, approved), 0, a, b)
		b.Do(http.MethodPost, shop+"/events/"+sent+"/replay", nil)
		wantUnsent(t, sent, 1, a, b)
		test := servertest.Call[webhook.Receipt](b, http.MethodPost, shop+"/endpoints/"+endpoint.ID+"/test", nil)
		wantUnsent(t, test.ID, 0, a, b)

		wantEqual(t, "the reason", *holdOf(b).Reason, "a bad deploy")
		seen := holdOf(b.As(b.NewKey(webhook.Tenant{Env: webhook.Live, ID: "shop"}, webhook.ScopeFull).Token))
		wantEqual(t, "a merchant sees the hold without its reason", seen.Held && seen.Reason == nil, true)

		b.Do(http.MethodDelete, "/v1/hold", nil)
		for range 4 {
			merchant.Next()
		}
		wantEqual(t, "held", holdOf(a).Held, false)
	})
}

func TestStartingWithAHoldSendsNothingThatWasDue(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		clock, merchant := newClock(), servertest.Receive(t, http.StatusServiceUnavailable)
		n := servertest.Start(t, db, clock.install)
		addEndpoint(n, merchant.URL)
		id := publish(n, approved)
		merchant.Next()
		awaitAttempts(n, id, 1)
		servertest.Must(t, n.Stop())
		clock.set(clock.now().Add(time.Hour))

		n = servertest.Start(t, db, clock.install, func(c *server.Config) { c.Hold = true })
		wantUnsent(t, id, 1, n)
		inTest := n.As(n.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token)
		wantEqual(t, "test is held from the start", holdOf(inTest).AtStart, true)
		servertest.Must(t, n.Stop())

		n = servertest.Start(t, db, clock.install)
		wantUnsent(t, id, 1, n)
		n.Do(http.MethodDelete, "/v1/hold", nil)
		wantEqual(t, "sent", merchant.Next().ID, id)
	})
}
