package server_test

import (
	"errors"
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var liveShop = webhook.Tenant{Env: webhook.Live, ID: "shop"}

type feedAnswer struct {
	webhook.Feed
	err error
}

// startWaiting returns once so many requests wait for the shop's feed.
func startWaiting(n *servertest.Node, requests int) <-chan feedAnswer {
	answers, before := make(chan feedAnswer, requests), n.Store.WaitingForFeed(liveShop)
	for range requests {
		go func() {
			feed, err := client.Call[webhook.Feed](n.TB.Context(), n.API, http.MethodGet,
				shop+"/feed?wait=30s&cursors=true", nil)
			answers <- feedAnswer{feed, err}
		}()
	}
	servertest.Eventually(n.TB, "the requests wait", func() bool {
		return n.Store.WaitingForFeed(liveShop) == before+requests
	})
	return answers
}

func TestWaitingFeedsHoldNothingAreBoundedAndAllGetTheNews(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		merchant := asTenant(n, "shop")
		merchant.Refused(http.StatusUnprocessableEntity, http.MethodGet, "/v1/feed?wait=31s", nil)
		// These are more than the pool has connections, and more than the memory for answers has pages.
		answers := startWaiting(merchant, webhook.MaxFeedWaits)
		if held, _ := n.ResponseMemory.Usage(fair.Owner{Tenant: liveShop}); held != 0 {
			t.Errorf("the waiting requests hold %d bytes", held)
		}
		merchant.Refused(http.StatusTooManyRequests, http.MethodGet, "/v1/feed?wait=1s", nil)
		merchant.Do(http.MethodGet, "/v1/feed", nil)
		n.Do(http.MethodGet, shop+"/feed?wait=1ms", nil)
		asTenant(n, "other").Do(http.MethodGet, "/v1/feed?wait=1ms", nil)
		publish(n, `{"type":"a.b","data":1}`)
		for range webhook.MaxFeedWaits {
			if got := <-answers; got.err != nil || len(got.Data) != 1 || got.Cursors[0] != got.Next {
				t.Fatalf("got %+v", got)
			}
		}
	})
}

func TestWaitingFeedEndsAtARevokedKeyAndAtADrain(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		key := n.NewKey(liveShop, webhook.ScopeRead)
		revoked, drained := startWaiting(n.As(key.Token), 1), startWaiting(n, 1)
		n.Do(http.MethodDelete, shop+"/keys/"+key.ID, nil)
		got := <-revoked
		if refusal, ok := errors.AsType[*client.Error](got.err); !ok || refusal.Status != http.StatusUnauthorized {
			t.Errorf("under a revoked key: %+v", got)
		}
		n.Drain()
		servertest.Eventually(t, "the wait ends", func() bool { return len(drained) == 1 })
		if got := <-drained; got.err != nil || len(got.Data) != 0 || got.Next == "" {
			t.Errorf("at a drain: %+v", got)
		}
	})
}

func TestWaitingFeedMissesNoEventThatRacesIt(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		reader := servertest.Start(t, db)
		writers := []*servertest.Node{reader}
		if reader.Store.Shared() {
			writers = append(writers, servertest.Start(t, db))
		}
		after := ""
		for i := range 40 {
			answers := make(chan feedAnswer, 1)
			go func() {
				feed, err := client.Call[webhook.Feed](t.Context(), reader.API, http.MethodGet,
					shop+"/feed?wait=30s&after="+after, nil)
				answers <- feedAnswer{feed, err}
			}()
			publish(writers[(i+1)%len(writers)], `{"type":"a.b","data":1}`)
			// A wait that runs out does not read again, so a lost wake-up shows as an empty page.
			got := <-answers
			if after = got.Next; got.err != nil || len(got.Data) != 1 {
				t.Fatalf("event %d: %+v", i, got)
			}
		}
	})
}
