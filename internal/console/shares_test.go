package console_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAPortalSessionHasItsTenantsRate(t *testing.T) {
	t.Parallel()
	now := time.Now()
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) {
		c.TenantRate, c.Now = 2, func() time.Time { return now }
	})
	v := w.visitor()
	v.enter(w.portalLink("acme")).is(http.StatusOK)
	w.As(w.key("acme", webhook.ScopeRead).Token).Do(http.MethodGet, "/v1/key", nil)
	v.get("events").is(http.StatusOK)
	v.get("events").is(http.StatusOK)
	if refused := v.get("events").is(http.StatusTooManyRequests).
		has("Too many requests"); refused.header.Get("Retry-After") != "1" {
		t.Errorf("the headers are %v", refused.header)
	}
}

func TestPagesWaitForTheirTenantsShareOfAnswers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	v, owner := w.signedIn(w.key("acme", webhook.ScopeFull).Token),
		fair.Owner{Tenant: webhook.Tenant{Env: webhook.Live, ID: "acme"}}
	for _, ask := range []func(){
		func() { v.get("event/payload?id=evt_1").is(http.StatusOK) },
		func() { v.post("event/dismiss?id=evt_1").is(http.StatusUnprocessableEntity) },
	} {
		share, answered := w.ResponseMemory.Charge(owner, 4*webhook.PageBytes), make(chan struct{})
		go func() {
			defer close(answered)
			ask()
		}()
		servertest.Eventually(t, "the page waits", func() bool {
			_, waiting := w.ResponseMemory.Usage(owner)
			return waiting == 1
		})
		share.Release()
		<-answered
	}
}

func TestAMerchantsReplaysEndAndEveryAttemptCanBeReached(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.mended.Store(true)
	key := w.key("acme", webhook.ScopeFull).Token
	for w.event("acme", "evt_1").Deliveries[0].AttemptCount < webhook.MaxReplayedAttempts {
		w.As(key).Do(http.MethodPost, tenantPath("acme", "events", "evt_1", "replay"), "{}")
		w.await("acme", "evt_1", webhook.Succeeded)
	}
	v := w.signedIn(key)
	v.post("event/replay?id=evt_1", "endpoint_id", "*").is(http.StatusConflict).has("only the operator can replay it")
	w.Do(http.MethodPost, tenantPath("acme", "events", "evt_1", "replay"), "{}")
	w.await("acme", "evt_1", webhook.Succeeded)

	v.get("event?id=evt_1").has("Attempt 101 ", "Attempt 72 ", "Earlier attempts: 71", "after=72&endpoint_id=shop").
		lacks("Attempt 71 ", "Later attempts")
	v.get("event?id=evt_1&endpoint_id=shop&after=12").has("Attempt 1 ", "Attempt 11 ", "Later attempts: 90").
		lacks("Attempt 12 ", "Earlier attempts")
}
