package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestForwardingTakesABacklogInPagesAndThenWaitsForNews(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	const events = 50
	p.publish("acme", numbered(events)...)
	target, err := url.Parse(p.node.URL)
	servertest.Must(t, err)
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	l := p.laptop(webhook.ScopeRead)
	tail := l.with("--url", proxy.URL).start("events tail --since 1h")
	for i := range events {
		l.gets(fmt.Sprint("evt_", i+1))
	}
	servertest.Eventually(t, "the tail waits", func() bool {
		return p.node.Store.WaitingForFeed(webhook.Tenant{Env: webhook.Live, ID: "acme"}) == 1
	})
	equal(t, "far fewer requests than events", requests.Load() < events/2, true)
	equal(t, "exit code", tail.stop(), 0)
}

func TestATailOfAnUnknownTenantSaysSoAndWaits(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	tail := p.start("events tail --tenant acme")
	tail.await("There is no tenant acme")
	p.publish("acme", numbered(1)...)
	tail.await("evt_1")
}

func TestATailThatMayNotWaitDoesNotTakeTheServerForAway(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.publish("acme", numbered(1)...)
	target, err := url.Parse(p.node.URL)
	servertest.Must(t, err)
	var waits atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("wait") != "" && waits.Add(1) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if r.URL.Query().Has("cursors") && r.URL.Query().Get("wait") == "" {
			t.Error("the tail asked without a wait, whose success it would report after every refusal")
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	l := p.laptop(webhook.ScopeRead)
	tail := l.with("--url", proxy.URL).start("events tail --since 1h")
	l.gets("evt_1")
	equal(t, "exit code", tail.stop(), 0)
}

func TestAPageIsReadAgainAfterASlowHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f follower
		page := webhook.Feed{Data: make([]json.RawMessage, 3), Cursors: []string{"a", "b", "c"}, Next: "d"}
		servertest.Must(t, f.handOver(page, func(_ json.RawMessage, next string) error {
			waitFor(t.Context(), onlyIf(next == "b", time.Second))
			return nil
		}))
		equal(t, "the position", f.after, "b")
	})
}

func TestPagesFollowTheHandlersSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f follower
		sizeAfterPages := func(count int, perEvent time.Duration) int {
			for range count {
				page := webhook.Feed{Data: make([]json.RawMessage, f.pageSize()), Cursors: make([]string, f.pageSize())}
				servertest.Must(t, f.handOver(page, func(json.RawMessage, string) error {
					waitFor(t.Context(), perEvent)
					return nil
				}))
			}
			return f.pageSize()
		}
		equal(t, "the page of a fast handler", sizeAfterPages(5, 0), webhook.MaxLimit)
		equal(t, "the page once it has slowed", sizeAfterPages(1, time.Second), shortestPage)
	})
}
