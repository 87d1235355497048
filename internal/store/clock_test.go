package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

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
		f.want([]webhook.Time{stored.AcceptedAt, stored.Timestamp, ok(f.State(ctx, shop, "payment", "pay1", nil))(f).UpdatedAt}, []webhook.Time{first, first, first})
		repeat := f.submission(event("pay1:a"))
		f.commit(ledger.Round{Submissions: []*ledger.Submission{repeat}})
		f.want(repeat.Receipts[0].AcceptedAt, first)
		f.want(ok(f.Audit(ctx, webhook.Live, webhook.Paging{}))(f).Data[0].At, second)
		f.want(ok(f.CreateKey(ctx, act, webhook.NewKey{}))(f).CreatedAt, second)

		f.want(f.listed(webhook.EventFilter{Since: first, Until: second}), "[pay1:a]")
		f.want(f.listed(webhook.EventFilter{Since: second}), "[b during]")
		f.want(f.listed(webhook.EventFilter{Until: second, Status: webhook.Failed}), "[pay1:a]")
		f.want(ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: first, Until: second}))(f), 1)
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
		f.want([]int{len(empty.Data), len(ok(f.Feed(ctx, shop, since))(f).Data), len(ok(f.Feed(ctx, shop, next))(f).Data)}, "[0 1 1]")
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
		elapse(61 * time.Minute)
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
