package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestSucceededEventsAreFoundBesideABacklog(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		// Some events have two deliveries, and some endpoints several events.
		tenants, want := merchants("merchant", 0, 5), []string{}
		f.addToEach(tenants, "first", webhook.EndpointSettings{})
		f.addToEach(tenants[:2], "second", webhook.EndpointSettings{})
		for i, number := range []int{4, 3, 2, 2, 1, 0, 0, 0, 1} {
			f.advance(time.Second)
			f.publishToEach(tenants[number:number+1], fmt.Sprint("e", i), 200)
			want = append([]string{fmt.Sprint("e", i)}, want...)
		}
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		wait := func(id string, count int) {
			f.advance(time.Second)
			f.publish(id)
			f.copyEvent(id, count)
		}
		wait("few", 100)
		f.publishToEach(tenants[:1], "recent", 200)
		f.wantFlat(func() { wait("many", 5000) }, func(s *Store) {
			var got []string
			filter := webhook.EventFilter{Status: webhook.Succeeded, Paging: webhook.Paging{Limit: 2}}
			for more := true; more; more = filter.After != "" {
				page := ok(s.Events(ctx, everyTenant, filter))(f)
				for _, e := range page.Data {
					got = append(got, e.ID)
				}
				filter.After = page.Next
			}
			f.want(got, append([]string{"recent"}, want...))
		})
	})
}

func TestEventsInFlightAreFoundBesideALongHistory(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("done")...)
		f.advance(time.Second)
		f.publish("sending")
		f.wantFlat(func() { f.copyEvent("done", 4000) }, func(s *Store) {
			filter := webhook.EventFilter{Status: webhook.Pending, WithoutRetracted: true}
			f.want(len(ok(s.Events(ctx, shop, filter))(f).Data), 1)
			f.want(len(ok(s.Events(ctx, everyTenant, filter))(f).Data), 1)
		})
	})
}

func TestAWatchIsFoundAmongThoseOfANewDatabase(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		f.addSource("psp", lookups())
		ok(f.PutWatch(ctx, shop, "psp", "p", webhook.WatchRequest{}))(f)
		f.wantFlat(func() {
			f.tamper(copies(4000) + "INSERT INTO watches (source, payment_id, " + watchColumns + ") " +
				"SELECT source, payment_id || i, i + " + watchColumns + " FROM watches CROSS JOIN n")
		}, func(s *Store) { ok(s.Watch(ctx, shop, "psp", "p"))(f) })
	})
}

func TestMissedEndpointsAreFoundAmongHealthyOnes(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		tenants := merchants("merchant", 0, 6)
		for i, tenant := range tenants {
			var settings webhook.EndpointSettings
			if i%2 == 0 {
				settings.Schedule = webhook.Schedule{}
			}
			f.advance(time.Millisecond)
			f.addToEach([]webhook.Tenant{tenant}, fmt.Sprint("ep", i), settings)
		}
		f.publishToEach(tenants[:5], "a", 500)
		f.must(f.DeleteTenant(ctx, Action{Tenant: tenants[2]}))
		f.wantFlat(func() { f.addToEach(merchants("healthy", 0, 400), "ep", webhook.EndpointSettings{}) }, func(s *Store) {
			var got []string
			filter := webhook.EndpointFilter{Missed: true, Paging: webhook.Paging{Limit: 3}}
			for more := true; more; more = filter.After != "" {
				page := ok(s.Endpoints(ctx, everyTenant, filter))(f)
				for _, e := range page.Data {
					got = append(got, e.ID)
				}
				filter.After = page.Next
			}
			f.want(got, "[ep4 ep3 ep1 ep0]")
		})
	})
}

// failMany gives each of some new tenants two problems.
func (f *fixture) failMany(count int) {
	tenants := merchants("merchant", 0, count)
	f.addToEach(tenants, "retrying", webhook.EndpointSettings{})
	f.addToEach(tenants, "once", webhook.EndpointSettings{Schedule: webhook.Schedule{}})
	f.publishToEach(tenants, "a", 500)
	f.advance(2 * time.Hour)
}

func TestAPageDoesNotPayForTheProblemsOfOtherTenants(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Schedule: webhook.Schedule{}})
		f.answer(500, f.publish("a")...)
		f.addSource("psp", lookups())
		ok(f.CreateSource(ctx, Action{Tenant: merchants("other", 0, 1)[0]}, "other",
			ok(f.FindSource(ctx, "psp"))(f).Config))(f)
		f.addToEach(merchants("healthy", 0, 400), "ep", webhook.EndpointSettings{})
		f.wantFlat(func() { f.failMany(100) }, func(s *Store) {
			f.must(f.ReportConditions(ctx, []Condition{{Env: webhook.Live, Kind: webhook.ProblemChoreFailing}}))
			f.want(len(ok(s.Overview(ctx, shop))(f).Problems), 1)
			f.want(len(ok(s.Sources(ctx, everyTenant, webhook.Paging{}))(f).Data), 2)
			f.want(len(ok(s.ProblemsNear(ctx, webhook.Live, []string{"shop", "other-0", "shop", "unknown"}))(f)), 2)
		})
	})
}

func TestAPageDoesNotPayForTheSourcesOfOtherTenants(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		config := f.addSource("psp", lookups()).Config
		add := func(from, count int) {
			for _, tenant := range merchants("merchant", from, count) {
				ok(f.CreateSource(ctx, Action{Tenant: tenant}, tenant.ID, config))(f)
			}
		}
		f.addToEach(merchants("merchant", 0, 1200), "ep", webhook.EndpointSettings{})
		add(0, 10)
		f.wantFlat(func() { add(10, 290) }, func(s *Store) {
			f.want(len(ok(s.Overview(ctx, shop))(f).Problems), 0)
			f.want(len(ok(s.Sources(ctx, everyTenant, webhook.Paging{Limit: 5}))(f).Data), 5)
		})
	})
}

func TestAVeryLongListOfProblemsIsKeptForAMoment(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const count = manyProblems + 4
		f.failMany(count / 2)
		list := func() []webhook.OpenProblem { return ok(f.Problems(ctx, everyTenant))(f) }
		for _, p := range list() {
			if p.CanAcknowledge {
				ok(f.Acknowledge(ctx, onLive, p.ID, false))(f)
				break
			}
		}
		f.want(len(list()), count-1)
		f.wantRowsAtMost(20, "listing them again", func() { list() })
		if _, err := f.Acknowledge(ctx, act, "prb_unknown", false); err == nil {
			f.t.Error("an unknown problem was acknowledged")
		}
		f.wantRowsAtMost(20, "listing them after a tenant's refused acknowledgement", func() { list() })

		f.placeHold()
		f.must(f.DeleteTenant(ctx, Action{Tenant: merchants("merchant", 0, 1)[0]}))
		f.want(list()[0].Kind, webhook.ProblemHold)
		before := len(list())
		if f.advance(recentProblemsLife); len(list()) >= before {
			f.t.Error("the problems of a deleted tenant are still listed")
		}
	})
}

func TestARetractionIsCountedInPieces(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("a")
		f.copyEvent("a", retractedAtOnce+5)
		f.want(f.retract(webhook.RetractionRequest{DryRun: true}).Events, retractedAtOnce+6)
	})
}

func TestDeletingATenantFindsEveryKindOfStateAmongThoseOfOthers(t *testing.T) {
	onBoth(t, func(f *fixture) {
		// The events of these three are gone, and only the last still has a state.
		f.publish("swept:1")
		f.expireStates(2 * time.Hour)
		f.publish("retracted:1", "kept:1")
		f.retractIDs("retracted:1")
		f.want(f.expire(2*time.Hour), "[]")
		const strangers = 50
		f.addStrangers(0, strangers)
		f.publish("p1:1", "replaced:1")
		for _, id := range []string{"put", "replaced"} {
			ok(f.PutState(ctx, shop, "payment", id, webhook.StateChange{Data: []byte("1")}))(f)
		}
		f.publish("replaced:2")
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "p2", "paid", webhook.WatchRequest{})
		// These have only the columns that an earlier release wrote, and are more than one step removes.
		f.tamper(copies(StepSize+1) + `INSERT INTO resources (id, tenant, type, source_id, version, seq)
			SELECT 'p' || i, ref, 'old', '', 1, i FROM n CROSS JOIN tenants WHERE tenants.id = 'shop'`)
		f.tamper(copies(StepSize+1)+"INSERT INTO states (seq, event_id, data) SELECT i, '', $1 FROM n", []byte("1"))
		f.tamper("UPDATE payments SET tenant = (SELECT ref FROM tenants WHERE id = 'shop') WHERE id = 'p3'")

		f.must(f.DeleteTenant(ctx, act))
		f.finishJobs()
		f.want([]int{f.count("resources"), f.count("states"), f.count("payments"), f.count("removed_events")},
			[]int{strangers, 0, strangers - 1, strangers})
	})
}
