package store

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var crowdSize = flag.Int("crowd", 0, "the number of tenants with which TestTimesInACrowd measures")

// TestTimesInACrowd prints the figures of docs/contributor/performance.md. It fails only if an operation does.
func TestTimesInACrowd(t *testing.T) {
	if *crowdSize == 0 {
		t.Skip("this measures, and runs only with -crowd")
	}
	for name, measure := range map[string]func(*fixture, int){
		"problems": timeProblems, "history": timeHistory, "orders": timeOrders,
	} {
		t.Run(name, func(t *testing.T) { onBoth(t, func(f *fixture) { measure(f, *crowdSize) }) })
	}
}

// time logs the shortest of some runs.
func (f *fixture) time(what string, runs int, work func()) {
	shortest := time.Hour
	for range runs {
		began := time.Now()
		work()
		shortest = min(shortest, time.Since(began))
	}
	f.t.Logf("%9.1f ms  %s", shortest.Seconds()*1000, what)
}

func timeProblems(f *fixture, size int) {
	tenants := merchants("merchant", 0, size)
	f.addEndpoint("ep", webhook.EndpointSettings{})
	f.addToEach(tenants, "retrying", webhook.EndpointSettings{})
	f.time("overview, all healthy", 3, func() { ok(f.Overview(ctx, everyTenant))(f) })
	f.time("missed endpoints, none", 3, func() {
		ok(f.Endpoints(ctx, everyTenant, webhook.EndpointFilter{Missed: true}))(f)
	})
	f.addToEach(tenants, "once", webhook.EndpointSettings{Schedule: webhook.Schedule{}})
	f.publishToEach(tenants, "a", 500)
	f.publishToEach(merchants("stray", 0, StepSize), "a", 200)
	var source SourceConfig
	source.Provider, source.Reconcile = "standard", lookups()
	for _, tenant := range tenants[:size/4] {
		ok(f.CreateSource(ctx, Action{Tenant: tenant}, tenant.ID, source))(f)
	}
	f.advance(2 * time.Hour)
	f.time("judging 500 mishaps", 1, func() { f.finish(f.JudgeMishaps) })
	f.time("tidying", 1, func() { f.finish(f.TidyMishaps) })
	overview := func() { f.want(len(ok(f.Overview(ctx, everyTenant))(f).Problems), 2*size) }
	f.time("overview, all failing", 1, overview)
	f.time("the same again", 3, overview)
	f.time("overview of a small tenant", 3, func() { ok(f.Overview(ctx, shop))(f) })
	f.time("a page of sources", 2, func() { ok(f.Sources(ctx, everyTenant, webhook.Paging{}))(f) })
	f.time("placing a hold", 1, f.placeHold)
	f.time("lifting it", 1, f.liftHold)
}

func timeHistory(f *fixture, size int) {
	events := size * 75 / 2
	f.addEndpoint("ep", webhook.EndpointSettings{})
	f.answer(200, f.publish("delivered")...)
	f.copyEvent("delivered", events)
	f.setStatus(webhook.Paused)
	f.publish("waiting")
	f.copyEvent("waiting", events)
	f.publish("last")
	f.addStrangers(0, events)
	f.time("overview", 3, func() { ok(f.Overview(ctx, everyTenant))(f) })
	f.time("succeeded events", 3, func() {
		ok(f.Events(ctx, everyTenant, webhook.EventFilter{Status: webhook.Succeeded}))(f)
	})
	recovery := webhook.Recovery{Since: webhook.Time(f.now().Add(-time.Hour)), DryRun: true}
	f.time("counting a recovery of all", 1, func() { ok(f.RecoverAll(ctx, onLive, recovery))(f) })
	recovery.Include = []webhook.Inclusion{webhook.IncludeDelivered}
	f.time("counting one with inclusions", 1, func() { ok(f.Recover(ctx, act, "ep", recovery, nil))(f) })
	f.time("counting a retraction", 1, func() { f.retract(webhook.RetractionRequest{DryRun: true}) })
	small := merchants("small", 0, 3)
	f.addToEach(small, "ep", webhook.EndpointSettings{})
	f.publishToEach(small, "pay:1", 200)
	f.time("deleting a small tenant", len(small), func() {
		f.must(f.DeleteTenant(ctx, Action{Tenant: small[0]}))
		small = small[1:]
		f.finishJobs()
	})
}

func timeOrders(f *fixture, size int) {
	source := f.addSource("psp", lookups())
	pay := func(prefix string) func() {
		return func() {
			for i := range size / 40 {
				f.pay(source, fmt.Sprint(prefix, i), webhook.PaymentPaid, fmt.Sprint(prefix, i), 100)
			}
		}
	}
	f.time("payments without orders", 1, pay("plain"))
	f.time("putting as many orders", 1, func() {
		for i := range size / 40 {
			f.putOrder(fmt.Sprint("order", i), 100)
		}
	})
	f.time("their payments", 1, pay("order"))
	f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
	f.publish("wrong")
	f.copyEvent("wrong", size*2)
	f.time("retracting twice as many events as the crowd has tenants", 1, func() {
		f.retract(webhook.RetractionRequest{Reason: "wrong", MaxEvents: size*2 + 1})
		f.finishJobs()
	})
}
