package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func asTenant(n *servertest.Node, id string) *servertest.Node {
	return n.As(n.NewKey(webhook.Tenant{Env: webhook.Live, ID: id}, webhook.ScopeFull).Token)
}

// A new route that reads is held to the budget, unless it is named here.
var smallAnswers = strings.Fields(
	"getHealth getReadiness getOpenAPI probeSource getKey getEndpoint getEndpointSecret getSource getWatch " +
		"getFormat getEventType getTenant getHold getRetraction getRecoveryProgress getOrder")

func TestEveryLargeAnswerWaitsForItsTenantsShareWhileItsClientDoes(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		greedy, neighbour := asTenant(n, "shop"), asTenant(n, "other")
		owner := fair.Owner{Tenant: webhook.Tenant{Env: webhook.Live, ID: "shop"}}
		defer n.ResponseMemory.Charge(owner, 4*webhook.PageBytes).Release()
		awaitWaiting := func(route string, want int) {
			servertest.Eventually(t, route+" has joined or left the queue", func() bool {
				_, waiting := n.ResponseMemory.Usage(owner)
				return waiting == want
			})
		}
		for _, r := range describedRoutes(n) {
			if r.method != http.MethodGet || slices.Contains(smallAnswers, r.id) {
				continue
			}
			ctx, leave := context.WithCancel(t.Context())
			// Naming the neighbour must not spend the neighbour's share.
			go func() { _, _ = client.Call[json.RawMessage](ctx, greedy.API, r.method, r.fill("other", "x"), nil) }()
			awaitWaiting(r.id, 1)
			neighbour.Do(http.MethodGet, "/v1/feed", nil)
			n.Do(http.MethodGet, shop+"/events", nil)
			greedy.Do(http.MethodGet, "/v1/key", nil)
			leave()
			awaitWaiting(r.id, 0)
		}
		if held, _ := n.ResponseMemory.Usage(owner); held != 4*webhook.PageBytes {
			t.Errorf("the tenant holds %d bytes", held)
		}
	})
}

func TestATenantsKeysShareOneRate(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		clock := newClock()
		n := servertest.Start(t, db, clock.install, func(c *server.Config) { c.TenantRate = 5 })
		wantAdmitted := func(want int, keys ...*servertest.Node) {
			t.Helper()
			admitted := 0
			for i := range 20 {
				_, err := client.Call[webhook.Key](t.Context(), keys[i%len(keys)].API, http.MethodGet, "/v1/key", nil)
				if refusal, refused := errors.AsType[*client.Error](err); err == nil {
					admitted++
				} else if !refused || refusal.Status != http.StatusTooManyRequests || refusal.Code != "rate_limited" ||
					refusal.RetryAfter != time.Second {
					t.Fatal(err)
				}
			}
			if admitted != want {
				t.Errorf("%d requests were admitted, want %d", admitted, want)
			}
		}
		first, second := asTenant(n, "shop"), asTenant(n, "shop")
		wantAdmitted(10, first, second)
		wantAdmitted(10, asTenant(n, "other"))
		wantAdmitted(20, n)
		clock.set(clock.now().Add(time.Second))
		wantAdmitted(5, second)
	})
}
