package server_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var scaleEvents = flag.Int("scale.events", 1_000_000, "events that BenchmarkScale stores")

const smallScale = 10_000

// BenchmarkScale times the API's reads and the console's pages with ten thousand events stored, and with a million.
// All that the filters look for is among the oldest events, which is the hardest case.
// Run it with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	for _, engine := range testdb.Engines {
		b.Run(engine.Name, func(b *testing.B) {
			small := newHistory(servertest.Start(b, engine.New(b)), "https://unused.invalid")
			large := newHistory(servertest.Start(b, engine.New(b)), "https://unused.invalid")
			small.grow(smallScale)
			large.grow(smallScale)
			paths := pathsAt(time.Now())
			large.grow(*scaleEvents)

			worst, slowest := 0.0, time.Duration(0)
			for _, path := range paths {
				few, many := timeInTurn(path, small, large)
				worst, slowest = max(worst, float64(many)/float64(few)), max(slowest, many)
				fmt.Printf("%-9s %8.2f ms %8.2f ms  %s\n", engine.Name, few.Seconds()*1000, many.Seconds()*1000, path)
			}
			b.ReportMetric(worst, "worst-ratio")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}
}

// history fills a store through its own commits, with results that no receiver has to give.
type history struct {
	*servertest.Node
	size int
}

func newHistory(n *servertest.Node, url string) *history {
	for i := range 100 {
		n.Do(http.MethodPost, fmt.Sprint("/v1/tenants/t", i, "/endpoints"),
			`{"url":"`+url+`","max_in_flight":1000}`)
	}
	n.Do(http.MethodPost, shop+"/endpoints",
		`{"id":"main","url":"`+url+`","max_in_flight":1000,"schedule":[]}`)
	n.Do(http.MethodPost, shop+"/endpoints",
		`{"id":"rare","url":"`+url+`","event_types":["refund"],"status":"paused"}`)
	n.Do(http.MethodPost, shop+"/sources", `{"id":"psp","provider":"standard"}`)
	h := &history{Node: n}
	h.signIn()
	return h
}

func (h *history) signIn() {
	jar, err := cookiejar.New(nil)
	servertest.Must(h.TB, err)
	h.API.HTTP.Jar = jar
	response, err := h.API.HTTP.Post(h.URL+"/console/sign-in", "application/x-www-form-urlencoded",
		strings.NewReader("key="+h.API.Key))
	servertest.Must(h.TB, err)
	servertest.Must(h.TB, response.Body.Close())
	if response.Request.URL.Path != "/console/" {
		h.TB.Fatalf("signing in led to %s", response.Request.URL)
	}
}

type unlimited struct{}

func (unlimited) Room(*delivery.Queue) int       { return webhook.MaxInFlight }
func (unlimited) Take(*delivery.Queue, int) bool { return true }

// grow adds 1 KiB payment snapshots with random ids. Half of them are the shop's.
func (h *history) grow(size int) {
	data := []byte(`{"items":"` + strings.Repeat("x", 1000) + `"}`)
	round := store.Round{Budget: unlimited{}}
	for h.size < size || len(round.Results) > 0 {
		for round.Submissions = nil; h.size < size && len(round.Submissions) < 1000; h.size++ {
			round.Submissions = append(round.Submissions, h.event(h.size, data))
		}
		claims, err := h.Store.Commit(h.TB.Context(), round)
		servertest.Must(h.TB, err)
		round.Results = nil
		for i, claim := range claims {
			answer := webhook.Answer{StatusCode: http.StatusOK}
			if h.size <= smallScale && claim.Endpoint.ID == "main" && i%20 == 0 {
				answer.StatusCode = http.StatusBadGateway
			}
			round.Results = append(round.Results, store.Result{Claim: claim, Started: claim.NotBefore, Answer: answer})
		}
	}
}

func (h *history) event(number int, data []byte) *store.Submission {
	id := fmt.Sprintf("%x", rand.Uint64())
	if number == 0 {
		id = "first"
	}
	entry := webhook.Entry{Snapshot: true, Envelope: webhook.Envelope{Data: data, Head: webhook.Head{
		ID: "evt_" + id, Type: "payment", Resource: &webhook.Resource{Type: webhook.PaymentResource, ID: "pay_" + id},
	}}}
	tenant := webhook.Tenant{Env: webhook.Live, ID: "shop"}
	switch {
	case number%2 == 1:
		tenant.ID = fmt.Sprint("t", number/2%100)
	case number < smallScale && number%100 == 2:
		entry.Type = "refund"
	case number < smallScale && number%100 == 4:
		entry.Source = &webhook.Origin{ID: "psp", Provider: "standard"}
	}
	return &store.Submission{Tenant: tenant, Entries: []webhook.Entry{entry}}
}

func pathsAt(now time.Time) []string {
	paths := []string{shop + "/feed", shop + "/resources/payment/pay_first", shop + "/events/evt_first", "/v1/overview"}
	for _, list := range []string{shop + "/events?", "/v1/events?"} {
		for _, filter := range []string{
			"", "id=evt_first", "type=refund", "status=pending", "status=failed", "status=succeeded",
			"resource_id=pay_first", "endpoint_id=rare", "endpoint_id=main", "source_id=psp",
			"since=" + webhook.Time(now.Add(-time.Hour)).String(), "until=" + webhook.Time(now).String(),
		} {
			paths = append(paths, list+filter)
		}
	}
	for _, page := range []string{
		"", "?tenant=shop", "search?q=pay_first", "events", "events?status=failed", "event?tenant=shop&id=evt_first",
		"payment?tenant=shop&id=pay_first", "endpoints", "endpoint?tenant=shop&id=main",
		"endpoint/recover?tenant=shop&id=main", "sources", "source?tenant=shop&id=psp", "tenants", "audit",
	} {
		paths = append(paths, "/console/"+page)
	}
	return paths
}

// timeInTurn returns a request's median time on each server. They take turns, so that the machine's drift meets both
// alike.
func timeInTurn(path string, a, b *history) (onA, onB time.Duration) {
	const requests = 31
	var timesA, timesB []time.Duration
	for range requests {
		timesA, timesB = append(timesA, a.time(path)), append(timesB, b.time(path))
	}
	slices.Sort(timesA)
	slices.Sort(timesB)
	return timesA[requests/2], timesB[requests/2]
}

func (h *history) time(path string) time.Duration {
	began := time.Now()
	if status, text := exchange(h.Node, http.MethodGet, path, ""); status != http.StatusOK || len(text) < 1000 {
		h.TB.Fatalf("%s: %d %.200s", path, status, text)
	}
	return time.Since(began)
}
