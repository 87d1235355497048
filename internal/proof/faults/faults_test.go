//go:build unix

// Package faults shows that no acknowledged event is lost, and no attempt repeated without cause,
// while nodes, PostgreSQL and the network between them fail. docs/contributor/proofs.md has the method.
package faults

import (
	"flag"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the faults and the receiver's failures")
	faultCount = flag.Int("faults", 7, "how many faults to cause")
	eventCount = flag.Int("events", 3000, "how many events to publish during them")
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestNothingIsLost(t *testing.T) {
	testdb.Long(t)
	if *faultCount < 1 || *eventCount < 1 {
		t.Fatal("-faults and -events must be at least 1")
	}
	programs := buildNodes(t)
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			run(t, startCluster(t, e, programs), plan(rand.New(rand.NewPCG(*seed, 0)), e, *faultCount))
		})
	}
}

func run(t *testing.T, c *cluster, faults []*fault) {
	flaky, server := startReceiver(t, c.apis[0])
	finishOutbox := c.app.start(c.apis[0])
	began := time.Now()
	publishing := &publishers{apis: slices.Clone(c.apis), seed: *seed}
	// Events are still coming when the last fault begins, however slow the restarts were.
	published := publishing.start(t.Context(), *eventCount, faults[len(faults)-1].from*6/5+2*time.Second)
	c.suffer(faults)
	// on a slow machine the publishers fall behind, and the rest meet no fault
	amidFaults := publishing.acknowledged.Load()
	servertest.Must(t, published())
	finishOutbox()
	for node, api := range c.apis {
		servertest.Eventually(t, nodeName(node)+" writes again", func() bool {
			_, err := client.Call[webhook.Key](t.Context(), api, http.MethodPost, client.Tenant(tenantID(0), "keys"),
				webhook.NewKey{Name: "after the faults"})
			return err == nil
		})
	}
	servertest.Eventually(t, "no delivery is pending", func() bool {
		page, err := client.Call[webhook.Page[webhook.Event]](t.Context(), c.apis[0], http.MethodGet,
			"/v1/events?status=pending&limit=1", nil)
		return err == nil && len(page.Data) == 0
	})
	server.Close() // waits for its handlers
	ended := time.Now()

	deliveries, err := readDeliveries(t.Context(), c.apis[0], *eventCount)
	servertest.Must(t, err)
	servertest.Must(t, compareWithLog(t.Context(), c.apis[0], deliveries, flaky.requests))

	kinds := map[kind]int{}
	for _, f := range faults {
		kinds[f.kind]++
	}
	t.Logf("seed %d: the faults were %v in %s", *seed, kinds, ended.Sub(began).Round(time.Second))
	t.Logf("acknowledged %d (%d before the last fault ended), after %d failed requests; %d were stored before an acknowledgement arrived",
		publishing.acknowledged.Load(), amidFaults, publishing.retries.Load(), publishing.alreadyThere.Load())
	if got := int(publishing.acknowledged.Load()); got != *eventCount {
		t.Errorf("%d events have %d receipts", *eventCount, got)
	}
	countLost(t, deliveries, flaky.requests)
	compareWithUsage(t, c.apis[0], began, deliveries)
	c.app.check(c.apis[0])
	requests := slices.Concat(flaky.requests...)
	countRepeated(t, newTimeline(faults, requests, ended), requests)
}

func startReceiver(t *testing.T, api client.Client) (*flakyReceiver, *httptest.Server) {
	secret := signing.NewSecret()
	verifier, err := receiver.NewVerifier(secret)
	servertest.Must(t, err)
	flaky := &flakyReceiver{t: t, seed: *seed, verifier: verifier, requests: make([][]*request, *eventCount)}
	server := httptest.NewServer(flaky)
	t.Cleanup(func() {
		server.CloseClientConnections() // a frozen node would keep a hanging request open
		server.Close()
	})
	for tenant := range tenantCount {
		var endpoint webhook.NewEndpoint
		endpoint.URL, endpoint.Secret = server.URL+"/"+tenantID(tenant), secret
		_, err := client.Call[webhook.Endpoint](t.Context(), api, http.MethodPost,
			client.Tenant(tenantID(tenant), "endpoints"), endpoint)
		servertest.Must(t, err)
	}
	return flaky, server
}

// countLost takes an event as delivered only if the receiver accepted it and Chasqui says so too.
func countLost(t *testing.T, deliveries []*webhook.Delivery, requests [][]*request) {
	var lost, acceptedAgain int
	for event, delivery := range deliveries {
		accepted := 0
		for _, r := range requests[event] {
			if r.status == http.StatusOK {
				accepted++
			}
		}
		if accepted > 1 {
			acceptedAgain++
		}
		if accepted == 0 || delivery == nil || delivery.Status != webhook.Succeeded {
			if lost++; lost <= 10 {
				t.Errorf("%s is lost: the receiver accepted it %d times, and its delivery is %+v", eventID(event),
					accepted, delivery)
			}
		}
	}
	t.Logf("delivered %d, lost %d; the receiver accepted %d more than once", len(deliveries)-lost, lost, acceptedAgain)
}

// countRepeated accounts for each request that is not in the attempt log, and so was made again.
func countRepeated(t *testing.T, line timeline, requests []*request) {
	causes := map[string]int{}
	var repeated, resent, exposed, unexplained int
	for _, r := range requests {
		cause := line.cause(r)
		if cause != "" {
			exposed++
		}
		if r.resent {
			resent++
		}
		if r.logged || r.resent {
			continue
		}
		if repeated++; cause != "" {
			causes[cause]++
		} else if unexplained++; unexplained <= 10 {
			t.Errorf("%s sent %s at %s and had the answer %d (dropped: %t); that attempt was repeated, though no fault met it by %s",
				nodeName(r.node), eventID(r.event), webhook.Time(r.arrived), r.status, r.dropped,
				webhook.Time(line.landed(r)))
		}
	}
	t.Logf("requests %d, of which a fault may have met %d in flight; repeated %d, without such a fault %d",
		len(requests), exposed, repeated, unexplained)
	t.Logf("sent again within their attempt, after a disconnection: %d", resent)
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		t.Logf("  %d because %s", causes[cause], cause)
	}
	if unexplained > 0 {
		for _, f := range line.faults {
			t.Logf("%s of target %d from %s to %s", f.kind, f.target, webhook.Time(f.began), webhook.Time(f.ended))
		}
	}
}
