package store

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// usageQuery is an operator's, under the retention of fixture.expire.
func usageQuery(filter webhook.UsageFilter) UsageQuery {
	return UsageQuery{UsageFilter: filter, Env: webhook.Live, WithDeleted: true, Retention: time.Hour}
}

// usage reads all pages, and gives each item as "tenant day accepted: at once, later, failed, pending".
func (f *fixture) usage(filter webhook.UsageFilter) (list []string) {
	f.t.Helper()
	for {
		page := ok(f.Usage(ctx, usageQuery(filter)))(f)
		for _, u := range page.Data {
			if u.Deleted {
				u.Tenant += "†"
			}
			list = append(list, fmt.Sprintf("%s %s %d: %d %d %d %d", u.Tenant, u.Day, u.Accepted, u.SucceededAtOnce,
				u.SucceededLater, u.Failed, u.Pending))
		}
		if filter.After = page.Next; page.Next == "" {
			return list
		}
	}
}

// wantUsage checks the shop's figures for the day on which tests begin, which must be all that it has in that month.
func (f *fixture) wantUsage(figures string) {
	f.t.Helper()
	f.want(f.usage(webhook.UsageFilter{Tenant: shop.ID, Month: "2025-03"}), "[shop 2025-03-02 "+figures+"]")
}

// handOverUsage moves the recent counts of the shop's lane to the table.
func (f *fixture) handOverUsage() {
	f.tamper("UPDATE lanes SET usage_batch = $1", usageBatches-1)
	f.publishToEach(laneMates(maxRecentUsage+1), "a", 200)
}

func TestUsageCountsEachDeliveryOnceOnItsEventsDay(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Schedule: webhook.Schedule{webhook.Duration(time.Minute)}})
		claims := f.publish("a", "b", "c")
		f.publish("a")
		f.wantUsage("3: 0 0 0 3")
		f.answer(200, claims[0])
		f.answer(500, claims[1:]...)
		f.wantUsage("3: 1 0 0 2")
		f.handOverUsage()

		f.advance(31 * webhook.Day)
		claims = f.poll()
		f.answer(200, claims[0])
		f.answer(500, claims[1])
		f.wantUsage("3: 1 1 1 0")

		for _, status := range []int{200, 500} { // What has succeeded stays so.
			ok(f.Replay(ctx, act, "a", webhook.Replay{}))(f)
			f.answer(status, f.poll()...)
			f.wantUsage("3: 1 1 1 0")
		}
		ok(f.Dismiss(ctx, act, "a", ""))(f)
		ok(f.Replay(ctx, act, "c", webhook.Replay{}))(f)
		f.answer(500, f.poll()...)
		f.advance(time.Hour)
		f.answer(500, f.poll()...)
		f.wantUsage("3: 1 1 1 0")

		ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: webhook.Time(f.now().AddDate(0, -2, 0))}, nil))(f)
		f.answer(200, f.poll()...)
		f.wantUsage("3: 1 2 0 0")

		f.addEndpoint("new", webhook.EndpointSettings{})
		ok(f.Replay(ctx, act, "b", webhook.Replay{EndpointID: "new"}))(f)
		f.answer(200, f.poll()...)
		f.wantUsage("3: 2 2 0 0")
		f.want(f.usage(webhook.UsageFilter{Tenant: shop.ID}), "[]")
	})
}

func TestUsageOfWhatIsGivenUp(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		claims := f.publish("sent", "dismissed", "retracted", "replayed")
		ok(f.Replay(ctx, act, "replayed", webhook.Replay{}))(f)
		f.answer(200, claims[0])
		f.answer(500, claims[1:3]...)
		f.answer(200, f.answer(200, claims[3])...)
		ok(f.Dismiss(ctx, act, "dismissed", ""))(f)
		f.retractIDs("sent", "retracted")
		f.wantUsage("4: 2 0 2 0")

		f.setStatus(webhook.Disabled)
		f.publish("missed")
		f.wantUsage("5: 2 0 3 0")
		f.setStatus(webhook.Active)
		ok(f.Replay(ctx, act, "missed", webhook.Replay{}))(f)
		f.answer(200, f.poll()...)
		f.wantUsage("5: 2 1 2 0")
	})
}

func TestUsageCountsEveryStoredEventForItsOwnTenant(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		received, _ := f.receive(source, "evt_1", "pay1")
		f.receive(source, "evt_1", "pay1")
		f.wantUsage("1: 0 0 0 0")
		f.ask(source, found(f.ask(source)[0], "paid"))
		f.wantUsage("2: 0 0 0 0")
		ok(f.Reprocess(ctx, act, received))(f)
		f.wantUsage("3: 0 0 0 0")

		f.addEndpoint("ep", noRetry)
		ok(f.SendTest(ctx, act, "ep", f.submission(event("test")).Entries[0]))(f)
		f.answer(500, f.poll()...)
		f.advance(time.Second)
		notices := len(f.notices())
		f.want(notices > 0, true)
		inTest := f.submission(event("other"))
		inTest.Tenant.Env = webhook.Test
		f.commit(Round{Submissions: []*Submission{inTest}})
		f.want(f.usage(webhook.UsageFilter{}),
			fmt.Sprintf("[shop 2025-03-02 4: 0 0 1 0 _operator 2025-03-02 %d: 0 0 0 0]", notices))
	})
}

func TestUsageOfAWideFanOut(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publishWide()
		f.advance(webhook.Day)
		f.finishJobs()
		f.wantUsage(fmt.Sprintf("%d: 0 0 0 %d", wideEvents, 20*wideEvents))
	})
}

func TestUsageDayIsInUTC(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.clock.Store(time.Date(2025, 3, 31, 23, 59, 59, 0, time.UTC).UnixMicro())
		f.publish("march")
		f.advance(time.Second)
		f.publish("april", "march")
		f.want(f.usage(webhook.UsageFilter{}), "[shop 2025-04-01 1: 0 0 0 0]")
		f.advance(-webhook.Day) // The stamps now run ahead of the clock.
		f.publish("again")
		f.want(f.usage(webhook.UsageFilter{Month: "2025-03"}), "[shop 2025-03-31 2: 0 0 0 0]")
	})
}

func TestUsageSurvivesANodeAndCountsNothingTwice(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		frozen := f.publish("a")
		undone := errors.New("undone")
		f.want(f.Write(ctx, LaneOfTenant(shop), func(t *Txn) error {
			f.must(t.submit(f.submission(event("b"))))
			f.must(t.saveUsage())
			return undone
		}), undone)

		next := f.peer()
		next.wantUsage("1: 0 0 0 1")
		f.advance(time.Hour)
		next.finish(next.TakeOver)
		next.answer(200, next.poll()...)
		f.answer(200, frozen...)
		f.publish("c")
		next.wantUsage("2: 1 0 0 1")
	})
}

func TestNodesAddToTheSameUsageDuringABackup(t *testing.T) {
	t.Parallel()
	const each = 2 * usageBatches
	f, tenants := newFixture(t, testdb.Database(t)), laneMates(maxRecentUsage+1)
	execOn(t, connectTo(t, f.db), "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	var nodes sync.WaitGroup
	for _, node := range []*fixture{f, f.peer()} {
		nodes.Go(func() {
			for i := range each {
				var all []*Submission
				for _, tenant := range tenants {
					s := node.submission(event(fmt.Sprintf("e%d_%d", node.node, i)))
					s.Tenant, all = tenant, append(all, s)
				}
				err := node.Write(ctx, LaneOfTenant(shop), func(t *Txn) error { return t.submit(all...) })
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	nodes.Wait()
	f.want(f.count("usage_days"), len(tenants))
	f.want(f.count(fmt.Sprint("usage_days WHERE accepted = ", 2*each)), len(tenants))
	f.want(f.count("usage_batches"), 0)
}

func TestUsageOfThousandsOfTenantsInPages(t *testing.T) {
	onBoth(t, func(f *fixture) {
		var tenants []webhook.Tenant
		for _, id := range numbered(3000) {
			tenants = append(tenants, webhook.Tenant{Env: webhook.Live, ID: id})
		}
		f.publishToEach(tenants, "a", 200)
		f.publishToEach(tenants[:40], "b", 200) // These stay in the lanes' rows.
		f.advance(webhook.Day)
		f.publishToEach(tenants[20:60], "c", 200)
		for totals, items := range map[bool]int{false: 3040, true: 3000} {
			filter := webhook.UsageFilter{Totals: totals, Paging: webhook.Paging{Limit: 1000}}
			whole := f.usage(filter)
			f.want(len(whole), items)
			filter.Limit = 61
			f.want(f.usage(filter), whole)
		}
		one := webhook.UsageFilter{Tenant: "e0030", Paging: webhook.Paging{Limit: 1}}
		f.wantRowsAtMost(60+2*f.count("usage_batches"), "two pages of one tenant", func() {
			f.want(f.usage(one), "[e0030 2025-03-02 2: 0 0 0 0 e0030 2025-03-03 1: 0 0 0 0]")
		})
		one.Totals = true
		f.want(f.usage(one), "[e0030  3: 0 0 0 0]")
		f.want(code(f.Usage(ctx, usageQuery(webhook.UsageFilter{Paging: webhook.Paging{After: "x"}}))),
			apperr.CodeInvalid)
	})
}

func TestUsageNeedsNoStatementOfItsOwn(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.tamper("DROP TABLE usage_days")
		for _, id := range numbered(50) {
			f.answer(200, f.publish(id)...)
		}
		counted := appendUsage(nil, f.lanes[LaneOfTenant(shop).numbers()[0]].recentUsage)
		f.want([]int64{counted[0].accepted, counted[0].deliveries[delivery.FigureAtOnce]}, "[50 50]")
	})
}

func TestUsageOfManyTenantsIsAddedUpInBatches(t *testing.T) {
	onBoth(t, func(f *fixture) {
		tenants, last := laneMates(maxRecentUsage+1), usageBatches-1
		for i, id := range numbered(usageBatches + 1) {
			f.publishToEach(tenants, id, 200)
			if i >= last-1 {
				f.want(f.count("usage_days") > 0, i >= last)
				f.want(f.count("usage_batches"), (i+1)%usageBatches)
				f.want(f.usage(webhook.UsageFilter{Tenant: tenants[3].ID}),
					fmt.Sprintf("[%s 2025-03-02 %d: 0 0 0 0]", tenants[3].ID, i+1))
			}
		}
	})
}

func TestUsageOutlastsRetentionByThirteenMonths(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("a")...)
		f.handOverUsage()
		last := time.Date(2026, 5, 1, 0, 59, 0, 0, time.UTC)
		f.want(f.expire(last.Sub(f.now())), "[]")
		f.wantUsage("1: 1 0 0 0")
		march := usageQuery(webhook.UsageFilter{Month: "2025-03"})
		f.want(ok(f.Usage(ctx, march))(f).CompleteSince == nil, true)

		f.expire(2 * time.Minute)
		f.want(f.count("usage_days"), 0)
		for _, march.Retention = range []time.Duration{time.Hour, 90 * webhook.Day} {
			page := ok(f.Usage(ctx, march))(f)
			f.want([]any{page.Data, page.CompleteSince}, "[[] 2025-04-01T00:00:00.000Z]")
		}
	})
}

func TestUsageOfADeletedTenantStaysForTheOperatorAlone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(1)})
		f.answer(200, f.publish("sent", "flying", "waiting")...)
		f.must(f.DeleteTenant(ctx, act))
		f.finishJobs()
		f.publish("sent")
		q := usageQuery(webhook.UsageFilter{Tenant: shop.ID})
		f.want(f.usage(q.UsageFilter), "[shop† 2025-03-02 3: 1 0 2 0 shop 2025-03-02 1: 0 0 0 0]")
		q.WithDeleted = false
		f.want(ok(f.Usage(ctx, q))(f).Data, []webhook.Usage{{Tenant: shop.ID, Day: "2025-03-02", Accepted: 1}})
	})
}

func TestUsageBeginsAtTheUpgrade(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, location string) {
		const schemaBeforeUsage = 16
		db, err := database.Open(ctx, location)
		testdb.Check(t, err)
		testdb.Check(t, schema.MigrateTo(ctx, db, schemaBeforeUsage))
		old, err := db.Write(ctx)
		testdb.Check(t, err)
		old.Exec("INSERT INTO tenants (ref, ahead, env, id, removed) VALUES (16, 0, 'test', 'old', 0)")
		old.Exec("UPDATE lanes SET written_at = $1 WHERE lane = 3", newClock().Load())
		testdb.Check(t, old.Commit())
		old.Close()
		testdb.Check(t, db.Close())

		f := newFixture(t, location)
		f.want(ok(f.Usage(ctx, usageQuery(webhook.UsageFilter{})))(f).CompleteSince, "2025-03-02T09:00:00.000Z")
		f.want(ok(f.Usage(ctx, usageQuery(webhook.UsageFilter{Month: "2025-04"})))(f).CompleteSince == nil, true)

		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.publish("older")
		f.tamper("UPDATE deliveries SET figure = 0")
		f.tamper("UPDATE lanes SET recent_usage = $1", []byte{})
		f.setStatus(webhook.Active)
		f.answer(200, f.poll()...)
		f.answer(200, f.publish("newer")...)
		f.wantUsage("1: 1 0 0 0")
	})
}
