package tracing_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// In these tests only the stop sends the spans.
func collectAtStop(t *testing.T) *collector {
	setenv(t, "BSP_SCHEDULE_DELAY", "3600000")
	return collect(t, nil)
}

func TestAPublishAndItsAttemptsJoinThePublishersTrace(t *testing.T) {
	c, n := collectAtStop(t), start(t, quick)
	var attempts atomic.Int32
	sent := make(chan string, 2)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent <- r.Header.Get("Traceparent"); attempts.Add(1) == 1 {
			http.Error(w, "private-answer", http.StatusBadGateway)
		}
	}))
	defer receiver.Close()
	endpoint := addEndpoint(n, shop,
		strings.Replace(receiver.URL, "//", "//private-user:private-password@", 1)+"/private-path?private-query=1")
	post(n, http.StatusAccepted, shop+"/events", `{"id":"e1",`+event[1:], parent)
	headers := []string{<-sent, <-sent}
	servertest.Must(t, n.Stop())

	publish := c.named(t, "publish", 1)[0]
	if publish.traceID != traceID || publish.parentID != parentID || publish.failed {
		t.Errorf("the publish is %+v", publish)
	}
	publish.want(t, "service.name", "chasqui", "chasqui.environment", "live", "chasqui.tenant", "shop",
		"chasqui.event.id", "e1", "chasqui.event.type", "a.b", "chasqui.events", "1", "chasqui.duplicates", "0",
		"chasqui.deliveries", "1")
	for i, attempt := range c.named(t, "attempt", 2) {
		if attempt.traceID != traceID || attempt.parentID != publish.id || attempt.header() != headers[i] ||
			attempt.failed != (i == 0) {
			t.Errorf("attempt %d is %+v, and sent %s", i+1, attempt, headers[i])
		}
		attempt.want(t, "chasqui.tenant", "shop", "chasqui.event.id", "e1", "chasqui.endpoint.id", endpoint.ID,
			"server.address", "127.0.0.1", "http.response.status_code", []string{"502", "200"}[i], "error.type",
			[]string{"502", ""}[i])
	}
	c.wantNoneOf(t, "private", "whsec_", n.API.Key)
}

func TestFailuresHaveANamedCause(t *testing.T) {
	c, n := collectAtStop(t), start(t)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer receiver.Close()
	addEndpoint(n, shop, receiver.URL)
	post(n.As("unknown"), http.StatusUnauthorized, shop+"/events", event, parent)
	post(n, http.StatusAccepted, "/v1/events/batch", `{"events":[{"tenant":"shop","id":"e1","type":"a.b","data":1}]}`)
	post(n, http.StatusConflict, shop+"/events", `{"id":"e1",`+event[1:], parent)
	n.Refused(http.StatusNotFound, http.MethodPost, shop+"/sources/%ff/lookups", `{"payment_id":"p"}`)
	servertest.Eventually(t, "the attempt is recorded", func() bool {
		return len(servertest.Call[webhook.Event](n, http.MethodGet, shop+"/events/e1", nil).Deliveries[0].Attempts) > 0
	})
	servertest.Must(t, n.Stop())

	publishes, attempt := c.named(t, "publish", 2), c.named(t, "attempt", 1)[0]
	if first := publishes[0]; first.parentID != "" || attempt.traceID != first.traceID || !attempt.failed ||
		!publishes[1].failed {
		t.Errorf("got %+v and %+v", publishes, attempt)
	}
	publishes[1].want(t, "error.type", "conflict")
	attempt.want(t, "error.type", "reset", "http.response.status_code", "")
	c.named(t, "probe", 1)[0].want(t, "error.type", "not_found")
}

func TestAWebhookBeginsItsOwnTraceWhichItsLookupJoins(t *testing.T) {
	c, n := collectAtStop(t), start(t)
	stripe, r := providertest.Stripe(providertest.Options{ListDelay: time.Hour}), servertest.Receive(t, http.StatusOK)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Traceparent") != "" {
			t.Error("the provider was told of the trace")
		}
		stripe.ServeHTTP(w, r)
	}))
	defer api.Close()
	addEndpoint(n, shop, r.URL)
	var source webhook.NewSource
	source.ID, source.SourceSettings, source.Secret = "stripe", stripe.Settings(api.URL), providertest.Secret
	n.Do(http.MethodPost, shop+"/sources", source)

	post(n, http.StatusUnauthorized, "/in/stripe", `{}`, parent)
	news := stripe.Create(1000)
	request, err := news.Request(t.Context(), n.URL+"/in/stripe", time.Now())
	servertest.Must(t, err)
	request.Header.Set("Traceparent", parent)
	exchange(n, http.StatusOK, request)
	forwarded, reconciled := r.Next(), r.Next()
	if strings.Contains(string(forwarded.Body), `"payment.reconciled"`) { // Attempts keep no order.
		forwarded = reconciled
	}
	sent := forwarded.Header.Get("Traceparent")
	n.Do(http.MethodPost, shop+"/sources/stripe/lookups", `{"payment_id":"pi_missing"}`)
	servertest.Eventually(t, "the first catch-up has run", func() bool {
		return servertest.Call[webhook.Source](n, http.MethodGet, shop+"/sources/stripe",
			nil).Reconciliation.LastRunAt != nil
	})
	servertest.Must(t, n.Stop())

	receive, lookup := c.named(t, "receive", 1)[0], c.named(t, "lookup", 1)[0]
	if receive.traceID == traceID || receive.parentID != "" || !strings.Contains(sent, receive.traceID) {
		t.Errorf("the webhook's span is %+v, and its attempt sent %s", receive, sent)
	}
	if lookup.traceID != receive.traceID || lookup.parentID != receive.id || lookup.failed {
		t.Errorf("the lookup is %+v, after %+v", lookup, receive)
	}
	for _, s := range []span{receive, lookup} {
		s.want(t, "chasqui.tenant", "shop", "chasqui.source.id", "stripe", "chasqui.payment.id", news.PaymentID)
	}
	c.named(t, "probe", 1)[0].want(t, "chasqui.payment.id", "pi_missing", "error.type", "not_found")
	c.named(t, "catch-up", 1)[0].want(t, "chasqui.source.id", "stripe", "chasqui.requests", "1")
	c.wantNoneOf(t, providertest.Token, providertest.Secret, "/v1/", "client_secret")
}

func TestTheSamplerDecidesForTheWholeEvent(t *testing.T) {
	c := collectAtStop(t)
	setenv(t, "TRACES_SAMPLER", "parentbased_traceidratio", "TRACES_SAMPLER_ARG", "0")
	n, r := start(t), servertest.Receive(t, http.StatusOK)
	addEndpoint(n, shop, r.URL)
	for _, step := range []struct {
		parents        []string
		prefix, suffix string
	}{
		{nil, "00-", "0"}, {[]string{parent[:54] + "0"}, "00-" + traceID, "-00"},
		{[]string{parent}, "00-" + traceID, "-01"},
	} {
		post(n, http.StatusAccepted, shop+"/events", event, step.parents...)
		if got := nextParent(r); !strings.HasPrefix(got, step.prefix) || !strings.HasSuffix(got, step.suffix) {
			t.Errorf("%q was passed on as %q", step.parents, got)
		}
	}
	servertest.Must(t, n.Stop())
	c.named(t, "publish", 1)
	c.named(t, "attempt", 1)
}
