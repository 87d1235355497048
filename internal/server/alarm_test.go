package server_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	alarmSource   = shop + "/sources/cards"
	alarmOperator = "/v1/tenants/" + webhook.OperatorTenant
	failingAfter  = time.Duration(webhook.DefaultFailingAfter)
)

// alarmRig is a server on a clock that stands still, with the source "cards" and an endpoint for the operator.
type alarmRig struct {
	*servertest.Node
	clock  *clock
	log    servertest.Output
	stripe *providertest.Mock
}

func newAlarmRig(t *testing.T, db string) *alarmRig {
	r := &alarmRig{clock: newClock()}
	r.stripe = providertest.Stripe(providertest.Options{Now: r.clock.now})
	api := httptest.NewServer(r.stripe)
	t.Cleanup(api.Close)
	r.Node = servertest.Start(t, db, r.clock.install, func(c *server.Config) {
		c.Log = slog.New(slog.NewTextHandler(&r.log, nil))
	})
	r.Do(http.MethodPost, alarmOperator+"/endpoints", `{"url":"`+servertest.Receive(t, http.StatusOK).URL+`"}`)
	source := webhook.NewSource{ID: "cards"}
	source.SourceSettings, source.Secret = r.stripe.Settings(api.URL), providertest.Secret
	r.Do(http.MethodPost, shop+"/sources", source)
	r.await("the first catch-up has run", func() bool { return r.source().Reconciliation.LastRunAt != nil })
	return r
}

func (r *alarmRig) source() webhook.Source {
	return servertest.Call[webhook.Source](r.Node, http.MethodGet, alarmSource, nil)
}

func (r *alarmRig) watch(paymentID string) webhook.Watch {
	return servertest.Call[webhook.Watch](r.Node, http.MethodGet, alarmSource+"/watches/"+paymentID, nil)
}

// refuse makes the provider fail the requests whose paths have a prefix.
func (r *alarmRig) refuse(prefix string, fault providertest.Fault) {
	r.stripe.SetFaults(func(request *http.Request) providertest.Fault {
		if strings.HasPrefix(request.URL.Path, prefix) {
			return fault
		}
		return providertest.Healthy
	})
}

// notify has the provider send a signed webhook about a new payment.
func (r *alarmRig) notify() (paymentID string) {
	notification := r.stripe.Create(5000)
	request, err := notification.Request(r.TB.Context(), r.URL+"/in/cards", r.clock.now())
	servertest.Must(r.TB, err)
	response, err := r.API.HTTP.Do(request)
	servertest.Must(r.TB, err)
	servertest.Must(r.TB, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		r.TB.Fatalf("the inbox answered %s", response.Status)
	}
	return notification.PaymentID
}

// await lets time creep until something holds, since the rate limit grants nothing on a clock that stands still.
func (r *alarmRig) await(what string, holds func() bool) {
	r.TB.Helper()
	servertest.Eventually(r.TB, what, func() bool {
		r.pass(100 * time.Millisecond)
		return holds()
	})
}

func (r *alarmRig) pass(d time.Duration) {
	r.clock.set(r.clock.now().Add(d))
	servertest.Must(r.TB, r.RunChores(r.TB.Context()))
}

// failAgainAfter moves the clock ahead, and waits until a request has failed at the new time.
func (r *alarmRig) failAgainAfter(d time.Duration) {
	r.TB.Helper()
	r.pass(d)
	moved := r.clock.now().Truncate(time.Millisecond)
	r.await("a request has failed", func() bool {
		return !webhook.ZeroIfNull(r.source().Reconciliation.LastErrorAt).Std().Before(moved)
	})
}

// expect checks the source's health, the overview and how many notices the operator has had in all.
func (r *alarmRig) expect(status webhook.SourceStatus, notices int) webhook.SourceHealth {
	r.TB.Helper()
	r.pass(0)
	health := r.source().Health
	named := servertest.Call[webhook.Overview](r.Node, http.MethodGet, "/v1/overview", nil).FailingSources
	isNamed := len(named) == 1 && named[0].ID == "cards" && named[0].Tenant == "shop" &&
		named[0].Health.LastFailure != nil
	if health.Status != status || isNamed != (status == webhook.SourceFailing) {
		r.TB.Fatalf("the source is %s and the overview names %+v, want it %s", health.Status, named, status)
	}
	merchant := r.As(r.NewKey(webhook.Tenant{Env: webhook.Live, ID: "shop"}, webhook.ScopeRead).Token)
	if shown := servertest.Call[webhook.Overview](merchant, http.MethodGet, shop+"/overview",
		nil).FailingSources; len(shown) > 0 {
		r.TB.Fatalf("a tenant's key, which cannot read sources, is shown %+v", shown)
	}
	if events := r.notices(); len(events) != notices {
		r.TB.Fatalf("the operator has %d notices, want %d: %+v", len(events), notices, events)
	}
	return health
}

// expectNotice waits until the operator's latest notice is of a type and has been delivered.
// It must be about the source, and give the reason.
func (r *alarmRig) expectNotice(eventType, reason string) {
	r.TB.Helper()
	var events []webhook.Event
	r.await("the operator gets "+eventType, func() bool {
		events = r.notices()
		return len(events) > 0 && events[0].Type == eventType && events[0].Status() == webhook.Succeeded
	})
	var n webhook.Notice
	event := servertest.Call[webhook.Event](r.Node, http.MethodGet, alarmOperator+"/events/"+events[0].ID, nil)
	servertest.Must(r.TB, json.Unmarshal(event.Data, &n))
	if n.Tenant != "shop" || n.SourceID != "cards" || n.Count != 1 || !strings.Contains(n.Reason, reason) {
		r.TB.Errorf("%s says %+v, want the reason %q", eventType, n, reason)
	}
}

func (r *alarmRig) notices() []webhook.Event {
	return servertest.Call[webhook.Page[webhook.Event]](r.Node, http.MethodGet, alarmOperator+"/events", nil).Data
}

// expectLogLine waits for the only line with a message, which must name the source and hold a detail.
func (r *alarmRig) expectLogLine(message, detail string) {
	r.TB.Helper()
	servertest.Eventually(r.TB, "the log says "+message, func() bool { return len(r.log.LinesWith(message)) > 0 })
	if lines := r.log.LinesWith(message); len(lines) != 1 || !strings.Contains(lines[0], "tenant=shop source=cards") ||
		!strings.Contains(lines[0], detail) {
		r.TB.Errorf("logged %q, want one line with the source and %q", lines, detail)
	}
}

func TestARefusedTokenRaisesOneAlarmUntilItWorksAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newAlarmRig(t, db)
		r.refuse("/", providertest.Unauthorized)
		paymentID := r.notify()
		r.await("the lookup has failed", func() bool { return r.watch(paymentID).LastError != nil })
		r.failAgainAfter(failingAfter - 5*time.Minute)
		early := r.expect(webhook.SourceHealthy, 0)
		if early.FailingSince == nil {
			t.Fatal("the health does not show the run of failures")
		}

		r.pass(5 * time.Minute)
		r.expectNotice(webhook.TypeSourceFailing, "401")
		r.failAgainAfter(2 * failingAfter)
		health := r.expect(webhook.SourceFailing, 1)
		if !health.FailingSince.Std().Equal(early.FailingSince.Std()) || !strings.Contains(*health.LastFailure, "401") {
			t.Errorf("failing since %s for %q, want since %s for a 401", health.FailingSince, *health.LastFailure,
				early.FailingSince)
		}
		r.expectLogLine("a source is failing", "401")

		r.stripe.SetFaults(nil)
		r.pass(time.Hour)
		r.expectNotice(webhook.TypeSourceRecovered, "")
		health = r.expect(webhook.SourceHealthy, 2)
		if watch := r.watch(paymentID); health.FailingSince != nil || health.LastFailure != nil ||
			r.source().Reconciliation.LastError != nil || watch.LastError != nil || watch.Payment == nil {
			t.Errorf("after the recovery the health is %+v and the watch %+v", health, watch)
		}
		r.expectLogLine("a source has recovered", "level=INFO")
		if lines := r.log.LinesWith(providertest.Token); len(lines) > 0 {
			t.Errorf("the token is in the log: %q", lines)
		}
	})
}

func TestA404RaisesTheAlarmOnlyIfASignedWebhookNamedThePayment(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newAlarmRig(t, db)
		r.refuse("/v1/payment_intents/", providertest.NotFound)
		r.Do(http.MethodPut, alarmSource+"/watches/pi_mistyped", nil)
		r.failAgainAfter(0)
		r.failAgainAfter(2 * failingAfter)
		if health := r.expect(webhook.SourceHealthy, 0); health.FailingSince != nil {
			t.Errorf("the application's unknown id counts since %s", health.FailingSince)
		}

		paymentID := r.notify()
		r.await("the lookup has failed", func() bool { return r.watch(paymentID).LastError != nil })
		r.pass(failingAfter)
		r.expectNotice(webhook.TypeSourceFailing, paymentID)
		r.expect(webhook.SourceFailing, 1)
	})
}

func TestFailingCatchUpAloneRaisesTheAlarm(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newAlarmRig(t, db)
		r.refuse("/v1/events", providertest.ServerError)
		r.failAgainAfter(failingAfter) // as long as an idle source rests
		paymentID := r.notify()
		r.await("a lookup has succeeded", func() bool { return r.watch(paymentID).Payment != nil })
		r.expect(webhook.SourceHealthy, 0)

		r.pass(failingAfter)
		r.expectNotice(webhook.TypeSourceFailing, "catch-up")
		r.expect(webhook.SourceFailing, 1)
	})
}
