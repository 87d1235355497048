package deploy_test

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestNoProxyCutsOffTheLongestWaitOfAFeed(t *testing.T) {
	const longest = 30 * time.Second
	answers, waits := make([]answer, len(proxies)), make([]time.Duration, len(proxies))
	var readers sync.WaitGroup
	for i, p := range proxies {
		c := startCluster(t, p)
		c.subscribe(t)
		readers.Go(func() {
			began := time.Now()
			answers[i] = c.call(http.MethodGet, shop+"/feed?wait="+longest.String(), "")
			waits[i] = time.Since(began)
		})
	}
	t.Parallel() // This test is the first, so all the others run while its requests wait.
	readers.Wait()
	for i, got := range answers {
		if got.status != http.StatusOK || waits[i] < longest {
			t.Fatalf("after %s, %s answered %d: %s", waits[i], proxies[i].name, got.status, got.body)
		}
		var feed webhook.Feed
		servertest.Must(t, json.Unmarshal([]byte(got.body), &feed))
		if len(feed.Data) != 0 {
			t.Errorf("behind %s the feed is not empty: %s", proxies[i].name, got.body)
		}
	}
}
