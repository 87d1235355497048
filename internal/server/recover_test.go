package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func tenantsOf(n *servertest.Node, query string) string {
	var tenants []string
	for _, e := range servertest.Call[webhook.Page[webhook.Endpoint]](n, http.MethodGet,
		"/v1/endpoints?"+query, nil).Data {
		tenants = append(tenants, fmt.Sprint(e.Tenant, ":", e.Health.Missed))
	}
	slices.Sort(tenants)
	return fmt.Sprint(tenants)
}

func TestOneRequestRecoversEveryEndpoint(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n, merchant := servertest.Start(t, db), servertest.Receive(t, http.StatusServiceUnavailable)
		for tenant, schedule := range map[string]string{
			"waiting": `"1h"`, "ended": ``, "looks-fine": ``, "disabled": ``, "paused": ``, "deleted": ``,
		} {
			n.Do(http.MethodPut, "/v1/tenants/"+tenant+"/endpoints/main",
				`{"url":"`+merchant.URL+`","schedule":[`+schedule+`]}`)
			n.Do(http.MethodPost, "/v1/tenants/"+tenant+"/events", `{"id":"`+tenant+`","type":"a","data":1}`)
			merchant.Next()
		}
		putEndpoint(n, "main", `{"url":"`+merchant.URL+`"}`)
		await := func(query, want string) {
			servertest.Eventually(t, query+" lists "+want, func() bool { return tenantsOf(n, query) == want })
		}
		await("failing=true", "[deleted:1 disabled:1 ended:1 looks-fine:1 paused:1 waiting:1]")
		merchant.Status.Store(http.StatusOK)
		n.Do(http.MethodPost, "/v1/tenants/looks-fine/events", approved)
		merchant.Next()
		n.Do(http.MethodPatch, "/v1/tenants/disabled/endpoints/main", `{"status":"disabled"}`)
		n.Do(http.MethodPatch, "/v1/tenants/paused/endpoints/main", `{"status":"paused"}`)
		n.Do(http.MethodDelete, "/v1/tenants/deleted/endpoints/main", nil)
		await("failing=true", "[ended:1 paused:1 waiting:1]")

		recoverAll := func(dryRun bool, since time.Duration) string {
			request := webhook.Recovery{Since: webhook.Time(time.Now().Add(since)), DryRun: dryRun}
			return fmt.Sprint(servertest.Call[webhook.RecoveryOfAll](n, http.MethodPost, "/v1/recover", request))
		}
		const affected = "{4 4 0 [{disabled main 1}] [{paused main 1}] <nil> {0 0 false}}"
		wantEqual(t, "a later span", recoverAll(false, time.Hour), "{0 0 0 [] [] <nil> {0 0 false}}")
		wantEqual(t, "a dry run", recoverAll(true, -time.Hour), affected)
		wantEqual(t, "missed", tenantsOf(n, "missed=true"), "[disabled:1 ended:1 looks-fine:1 paused:1 waiting:1]")
		wantEqual(t, "the recovery", recoverAll(false, -time.Hour), affected)
		got := []string{merchant.Next().ID, merchant.Next().ID, merchant.Next().ID}
		slices.Sort(got)
		wantEqual(t, "sent again", fmt.Sprint(got), "[ended looks-fine waiting]")
		await("missed=true", "[disabled:1]")
		wantEqual(t, "progress", servertest.Call[webhook.RecoveryProgress](n, http.MethodGet, "/v1/recover", nil),
			webhook.RecoveryProgress{Waiting: 1})
	})
}

func TestRecoveryOfAllReachesAnAttemptInFlight(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		began, outageEnds := make(chan struct{}, 2), make(chan struct{})
		endOutage := sync.OnceFunc(func() { close(outageEnds) })
		merchant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			began <- struct{}{}
			<-outageEnds
			w.WriteHeader(http.StatusBadGateway)
		}))
		defer merchant.Close()
		defer endOutage()
		n := servertest.Start(t, db)
		putEndpoint(n, "main", `{"url":"`+merchant.URL+`","schedule":[]}`)
		id := publish(n, approved)
		<-began

		affected := servertest.Call[webhook.RecoveryOfAll](n, http.MethodPost, "/v1/recover",
			webhook.Recovery{Since: webhook.Time(time.Now().Add(-time.Hour))})
		wantEqual(t, "the recovery", fmt.Sprint(affected), "{0 0 1 [] [] <nil> {0 0 false}}")
		servertest.Must(t, n.RunChores(t.Context()))
		endOutage()
		awaitAttempts(n, id, 2)
	})
}

func TestOperatorHearsOfAFailingEndpointBetweenAttempts(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		c := newClock()
		n := servertest.Start(t, db, c.install)
		operator, merchant := servertest.Receive(t, http.StatusOK), servertest.Receive(t, http.StatusBadGateway)
		n.Do(http.MethodPost, alarmOperator+"/endpoints", `{"url":"`+operator.URL+`"}`)
		n.Do(http.MethodPut, shop, `{"name":"La Espiga","metadata":{"email":"ops@shop.example"}}`)
		wantEqual(t, "the name", servertest.Call[webhook.TenantEntry](n, http.MethodGet, shop, nil).Name, "La Espiga")
		putEndpoint(n, "main", `{"url":"`+merchant.URL+`","schedule":["24h"]}`)
		awaitAttempts(n, publish(n, approved), 1)
		noticesAfter := func(wait time.Duration) int {
			c.set(c.now().Add(wait))
			servertest.Must(t, n.RunChores(t.Context()))
			return len(servertest.Call[webhook.Page[webhook.Event]](n, http.MethodGet,
				alarmOperator+"/events", nil).Data)
		}
		wantNotice := func(eventType, reason string) {
			var e webhook.Envelope
			servertest.Must(t, json.Unmarshal(operator.Next().Body, &e))
			wantEqual(t, "the notice", e.Type+string(e.Data),
				eventType+`{"tenant":"shop","endpoint_id":"main",`+reason+
					`"count":1,"tenant_name":"La Espiga","tenant_metadata":{"email":"ops@shop.example"}}`)
			// If the clock moved before this, the attempt's lease would end and the notice would be sent again.
			servertest.Eventually(t, "the notice's attempt is recorded", func() bool {
				notice := servertest.Call[webhook.Event](n, http.MethodGet, alarmOperator+"/events/"+e.ID, nil)
				return notice.Status() == webhook.Succeeded
			})
		}

		wantEqual(t, "notices before the time", noticesAfter(failingAfter-time.Minute), 0)
		noticesAfter(2 * time.Minute)
		wantNotice(webhook.TypeEndpointFailing, `"reason":"HTTP 502",`)
		n.Do(http.MethodPatch, mainEndpoint, `{"status":"paused"}`)
		n.Do(http.MethodPatch, mainEndpoint, `{"status":"active"}`)
		awaitAttempts(n, publish(n, approved), 1)
		wantEqual(t, "notices after a pause and more failures", noticesAfter(time.Hour), 1)

		merchant.Status.Store(http.StatusOK)
		awaitAttempts(n, publish(n, approved), 1)
		noticesAfter(time.Second)
		wantNotice(webhook.TypeEndpointRecovered, "")
	})
}
