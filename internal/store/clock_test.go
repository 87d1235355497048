package store

import (
	"context"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestClockWatch(t *testing.T) {
	const day, second = webhook.Day, time.Second
	start := time.Unix(1e9, 0)
	var w clockWatch
	for i, c := range []struct {
		name                      string
		database, asked, answered time.Duration
		jump, lag                 time.Duration
	}{
		{name: "the first reading"},
		{name: "drift", database: 103 * second, asked: 100 * second, answered: 100 * second},
		{
			name: "an answer that a freeze has delayed", database: 113 * second, asked: 110 * second,
			answered: 200 * second,
		},
		{name: "a wait for a lock", database: 303 * second, asked: 200 * second, answered: 300 * second},
		{"a day ahead", day + 403*second, 400 * second, 400 * second, day, day},
		{"still there two hours later", 26*time.Hour + 3*second, 2 * time.Hour, 2 * time.Hour, 0, day},
		{"right again", 3*time.Hour + 3*second, 3 * time.Hour, 3 * time.Hour, -day, 0},
		{"a day behind", 4*time.Hour + 3*second - day, 4 * time.Hour, 4 * time.Hour, -day, 0},
		{"put right", 5*time.Hour + 3*second, 5 * time.Hour, 5 * time.Hour, day, day},
	} {
		clock, jump := w.observe(start.Add(c.database), start.Add(c.asked), start.Add(c.answered))
		if lag := clock.Now.Sub(clock.earliest()); jump != c.jump || lag != c.lag {
			t.Errorf("reading %d, %s: it jumped by %v, and retention discounts %v", i, c.name, jump, lag)
		}
	}
}

func TestStepBackCostsNothingOnceTheClockHasCaughtUp(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, elapse := f.withSteadyClock()
		f.publish("before")
		f.advance(-6 * time.Second)
		f.publish("during")
		elapse(7 * time.Second)
		f.publish(numbered(20)...)
		f.want([]int{f.count("kept_events"), f.count("events WHERE ahead <> 0")}, "[1 1]")
	})
}

// withSteadyClock returns a node whose monotonic clock follows elapse, and not the steps of advance.
func (f *fixture) withSteadyClock() (node *fixture, elapse func(time.Duration)) {
	steady, other := f.now(), *f
	other.steady = func() time.Time { return steady }
	return other.peer(), func(by time.Duration) {
		steady = steady.Add(by)
		f.advance(by)
	}
}

// followClock does what a node's chores do about a clock that has stepped back.
func (f *fixture) followClock() {
	f.t.Helper()
	f.must(f.FollowClock(ctx))
	f.finishJobs()
}

func (f *fixture) listed(filter webhook.EventFilter) (list []string) {
	f.t.Helper()
	for _, e := range ok(f.Events(ctx, shop, filter))(f).Data {
		list = append(list, e.ID)
	}
	return list
}

func TestTimesAreRightOnceTheClockIs(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Disabled})
		f.advance(webhook.Day)
		f.publish("during")
		f.advance(7*time.Second - webhook.Day)
		first := webhook.Time(f.now())
		f.publish("pay1:a")
		f.advance(time.Minute)
		second := webhook.Time(f.now())
		f.peer().publish("b")
		f.setStatus(webhook.Active)

		stored := ok(f.Event(ctx, shop, "pay1:a"))(f)
		f.want([]webhook.Time{
			stored.AcceptedAt, stored.Timestamp, ok(f.State(ctx, shop, "payment", "pay1", nil))(f).UpdatedAt,
		}, []webhook.Time{first, first, first})
		repeat := f.submission(event("pay1:a"))
		f.commit(Round{Submissions: []*Submission{repeat}})
		f.want(repeat.Receipts[0].AcceptedAt, first)
		f.want(ok(f.SearchAudit(ctx, webhook.Live, webhook.AuditFilter{}))(f).Data[0].At, second)
		f.want(ok(f.CreateKey(ctx, act, webhook.NewKey{}))(f).CreatedAt, second)

		f.want(f.listed(webhook.EventFilter{Since: first, Until: second}), "[pay1:a]")
		f.want(f.listed(webhook.EventFilter{Since: second}), "[b during]")
		f.want(f.listed(webhook.EventFilter{Until: second, Status: webhook.Failed}), "[pay1:a]")
		f.want(ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: first, Until: second}, nil))(f).Deliveries, 1)
		f.want(ids(f.poll()), "[pay1:a]")
	})
}

func TestFeedSinceATimeSkipsOlderEventsWhoseStampsRanAhead(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.advance(webhook.Day)
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.advance(-webhook.Day)
		f.publish("old")
		f.advance(time.Minute)
		since := webhook.FeedQuery{Since: webhook.Time(f.now())}
		empty := ok(f.Feed(ctx, shop, since))(f)
		f.publish("new")
		next := webhook.FeedQuery{Paging: webhook.Paging{After: empty.Next}}
		f.want([]int{
			len(empty.Data), len(ok(f.Feed(ctx, shop, since))(f).Data), len(ok(f.Feed(ctx, shop, next))(f).Data),
		}, "[0 1 1]")
	})
}

func TestJumpAheadDeletesNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, elapse := f.withSteadyClock()
		f.publish("before")
		f.want(f.expire(40*webhook.Day), "[before]")
		f.publish("during")
		f.want(f.expire(-40*webhook.Day), "[during before]")
		f.publish("after")
		elapse(59 * time.Minute)
		f.want(f.expire(0), "[after during before]")
		elapse(2 * time.Minute)
		f.want(f.expire(0), "[during]")
	})
}

func TestEventsOfAClockThatWasBehindAreKeptTheirWholePeriod(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, elapse := f.withSteadyClock()
		f.advance(-40 * webhook.Day)
		f.publish("during")
		f.want(f.expire(40*webhook.Day), "[during]")
		elapse(59 * time.Minute)
		f.want(f.expire(0), "[during]")
		elapse(2 * time.Minute)
		f.want(f.expire(0), "[]")
	})
}

func TestJumpAheadDisablesNoEndpoint(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, _ = f.withSteadyClock()
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(503, f.publish("a")...)
		f.advance(40 * webhook.Day)
		f.answer(503, f.poll()...)
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Status, webhook.Active)
	})
}

func TestStepBackStallsNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{RateLimit: new(1.0)})
		f.answer(500, f.publish("retried")...)
		f.advance(time.Second)
		f.publish("crashed", "limited")
		f.advance(-time.Hour)
		f.followClock()
		f.want(ids(f.poll()), "[]")

		f.advance(time.Second)
		f.answer(200, f.poll()...)
		f.want(f.outcome("limited"), "succeeded 1")
		for range 2 {
			f.advance(20 * time.Second)
			f.finish(f.TakeOver)
		}
		f.answer(200, f.poll()...)
		f.advance(time.Second)
		f.answer(200, f.poll()...)
		f.want(f.outcome("retried")+", "+f.outcome("crashed"), "succeeded 2, succeeded 1")
	})
}

func TestStepBackDelaysNoNotice(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", noRetry)
		f.answer(500, f.publish("a")...)
		f.advance(-time.Hour)
		f.want(f.notices(), "[chasqui.delivery.failed a×1]")
	})
}

func (f *fixture) failEachDay(days int, elapse func(time.Duration)) {
	for _, id := range numbered(days) {
		elapse(webhook.Day)
		f.answer(503, f.publish(id)...)
	}
}

func TestClockThatIsPutRightDisablesNoEndpoint(t *testing.T) {
	for name, putRight := range map[string]func(*fixture) *fixture{
		"under a running node": func(f *fixture) *fixture {
			f.advance(10 * webhook.Day)
			return f
		},
		"during a restart": func(f *fixture) *fixture {
			f.advance(10 * webhook.Day)
			return f.peer()
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				f, elapse := f.withSteadyClock()
				f.addEndpoint("ep", noRetry)
				f.advance(-10 * webhook.Day)
				f.answer(503, f.publish("a")...)
				f.followClock()
				f = putRight(f)
				f.answer(503, f.publish("b")...)

				f = f.peer()
				f.failEachDay(4, elapse)
				elapse(webhook.Day - time.Minute)
				f.answer(503, f.publish("c")...)
				f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Status, webhook.Active)
				elapse(time.Minute)
				f.answer(503, f.publish("d")...)
				f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Status, webhook.Disabled)
			})
		})
	}
}

func TestJumpThatIsUndoneDoesNotSpareAnEndpoint(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, elapse := f.withSteadyClock()
		f.addEndpoint("ep", noRetry)
		f.answer(503, f.publish("a")...)
		f.failEachDay(4, elapse)
		f.publish("b")
		f.advance(40 * webhook.Day)
		f.publish("c")
		f.advance(-40 * webhook.Day)
		f.followClock()
		elapse(webhook.Day)
		f.answer(503, f.publish("d")...)
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Status, webhook.Disabled)
	})
}

func TestJumpThatIsUndoneMovesOnlyTheRetriesThatItPlanned(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Schedule: webhook.Schedule{webhook.Duration(5 * time.Hour)}})
		dueAt := func(id string) time.Time { return f.delivery(id).NextAttemptAt.Std() }
		f.answer(503, f.publish("before")...)
		f.advance(time.Hour)
		f.answer(503, f.publish("during")...)
		want := []time.Time{dueAt("before"), dueAt("during").Add(-time.Hour)}
		f.advance(-time.Hour)
		f.followClock()
		f.want([]time.Time{dueAt("before"), dueAt("during")}, want)
	})
}

func TestNodeThatStartsDuringAJumpDeletesNothing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, elapse := f.withSteadyClock()
		f.publish("before")
		f.want(f.expire(0), "[before]")
		f.advance(40 * webhook.Day)
		for range 2 { // the first start writes in every lane, which must not convince the second
			f = f.peer()
			f.must(f.TakeOverAll(ctx))
			f.want(f.expire(0), "[before]")
		}
		f.want(f.expire(-40*webhook.Day), "[before]")
		elapse(61 * time.Minute)
		f.want(f.expire(0), "[]")
	})
}

func TestServerThatWasLongOffRemovesOldEventsAfterADay(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f, elapse := f.withSteadyClock()
		leftAfter := func(time time.Duration) int {
			elapse(time)
			f = f.peer()
			f.finish(func(ctx context.Context) (bool, error) { return f.runner().Retain(ctx, 30*webhook.Day) })
			return f.count("events")
		}
		f.publish("old")
		f.want([]int{leftAfter(0), leftAfter(40 * webhook.Day), leftAfter(23 * time.Hour), leftAfter(time.Hour)},
			"[1 1 1 0]")
	})
}
