package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestReplayDuringAnAttemptWaitsForIt(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		first := f.publish("a")
		ok(f.Replay(ctx, act, "a", webhook.Replay{}))(f)
		f.want(ids(f.poll()), "[]")
		f.answer(200, f.answer(200, first...)...)
		attempts := f.delivery("a").Attempts
		f.want([]any{len(attempts), attempts[0].Trigger, attempts[1].Trigger, attempts[1].Number},
			"[2 schedule replay 2]")
	})
}

func TestReplayStartsTheRunOfRejectionsAgain(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		reject := func(times int) {
			for range times {
				f.advance(2 * time.Hour)
				f.answer(400, f.poll()...)
			}
		}
		f.answer(400, f.publish("a")...)
		reject(3)
		ok(f.Replay(ctx, act, "a", webhook.Replay{}))(f)
		reject(4)
		f.want(f.outcome("a"), "pending 8")
		reject(1)
		f.want(f.outcome("a"), "failed rejected 9")
	})
}

func TestDismissalDuringAnAttempt(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		claims := f.publish("a", "b")
		ok(f.Dismiss(ctx, act, "a", ""))(f)
		ok(f.Dismiss(ctx, act, "b", "ep"))(f)
		f.answer(200, claims[0])
		f.answer(500, claims[1])
		f.want(f.outcome("a")+", "+f.outcome("b"), "succeeded 1, failed dismissed 1")
	})
}

func TestReplayNeedsSomewhereToGo(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("early")
		f.addEndpoint("off", webhook.EndpointSettings{Status: webhook.Disabled})
		f.addEndpoint("on", webhook.EndpointSettings{EventTypes: []string{"refund.*"}})
		f.publish("a")
		f.want(code(f.Replay(ctx, act, "early", webhook.Replay{})), apperr.CodeConflict)
		f.want(code(f.Replay(ctx, act, "early", webhook.Replay{EndpointID: "off"})), apperr.CodeConflict)
		f.want(code(f.Replay(ctx, act, "a", webhook.Replay{})), apperr.CodeConflict)
		f.want(code(f.Replay(ctx, act, "a", webhook.Replay{EndpointID: "nowhere"})), apperr.CodeNotFound)
		f.want(code(f.Recover(ctx, act, "off", webhook.Recovery{Since: webhook.Time(f.now())}, nil)),
			apperr.CodeConflict)
		f.want(ok(f.Replay(ctx, act, "a", webhook.Replay{EndpointID: "on"}))(f), 1)
		f.want(ok(f.Replay(ctx, act, "a", webhook.Replay{}))(f), 1)
		f.want(ids(f.poll()), "[a]")
	})
}

func TestRecoveryGoesInStepsAndOutlivesItsNode(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Disabled, MaxInFlight: new(100)})
		f.publish("before")
		f.advance(time.Second)
		request := webhook.Recovery{
			Since: webhook.Time(f.now()), Until: webhook.Time(f.now().Add(time.Second)), DryRun: true,
		}
		missed := numbered(2*StepSize + 7)
		f.publish(append(missed, "dismissed")...)
		f.advance(time.Second)
		f.publish("after")
		ok(f.Dismiss(ctx, act, "dismissed", ""))(f)
		f.setStatus(webhook.Active)

		f.want(ok(f.Recover(ctx, act, "ep", request, nil))(f).Deliveries, len(missed))
		f.want(ids(f.poll()), "[]")
		request.DryRun = false
		f.want(ok(f.Recover(ctx, act, "ep", request, nil))(f).Deliveries, len(missed))
		health := ok(f.Endpoint(ctx, shop, "ep"))(f).Health
		f.want([]int{health.Waiting, health.Recovering}, []int{StepSize, StepSize + 7})

		other := f.peer()
		other.finishJobs()
		var sent []string
		for claims := other.poll(); len(claims) > 0; claims = other.answer(200, claims...) {
			sent = append(sent, ids(claims)...)
		}
		f.want(sent, missed)
		f.want(ok(f.SearchAudit(ctx, webhook.Live, webhook.AuditFilter{}))(f).Data[0].Action, "endpoint.recover")
	})
}

func TestRecoveryReachesAnAttemptInFlight(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		claims := f.publish("hung", "fine")
		f.want(ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: webhook.Time(f.now())}, nil))(f).Deliveries, 0)
		f.want(ids(f.answer(200, claims[1])), "[]")
		f.answer(200, f.answer(0, claims[0])...)
		f.want(f.delivery("hung").Attempts[1].Trigger, webhook.ByReplay)
	})
}

func TestReplayOfAnAttemptThatSucceedsQueuesBehindItsResource(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Ordered: true})
		first := f.publish("a:1", "a:2")
		ok(f.Replay(ctx, act, "a:1", webhook.Replay{}))(f)
		second := f.answer(200, first...)
		f.want([][]string{ids(second), ids(f.answer(200, second...))}, "[[a:2] [a:1]]")
	})
}

func TestTenantCannotUndoTheOperatorsDismissal(t *testing.T) {
	onBoth(t, func(f *fixture) {
		merchant := Action{Tenant: shop, ByTenant: true}
		f.publish("undelivered")
		f.addEndpoint("ep", webhook.EndpointSettings{})
		inFlight := f.publish("in_flight")
		f.setStatus(webhook.Paused)
		f.publish("waiting", "twice", "own")
		ok(f.Dismiss(ctx, merchant, "twice", ""))(f)
		ok(f.Dismiss(ctx, merchant, "own", ""))(f)
		f.addEndpoint("new", webhook.EndpointSettings{})
		for id, endpoint := range map[string]string{"undelivered": "", "in_flight": "", "waiting": "ep", "twice": ""} {
			ok(f.Dismiss(ctx, act, id, endpoint))(f)
			ok(f.Dismiss(ctx, merchant, id, ""))(f)
			for _, to := range []string{"", "ep", "new"} {
				f.want(code(f.Replay(ctx, merchant, id, webhook.Replay{EndpointID: to})), apperr.CodeConflict)
			}
		}
		f.setStatus(webhook.Active)
		ok(f.Recover(ctx, merchant, "ep", webhook.Recovery{Since: webhook.Time(f.now())}, nil))(f)
		f.want(ids(append(f.answer(500, inFlight...), f.poll()...)), "[]")
		f.want(ok(f.Replay(ctx, merchant, "own", webhook.Replay{}))(f), 1)

		ok(f.Replay(ctx, act, "waiting", webhook.Replay{EndpointID: "new"}))(f)
		f.want(ok(f.Event(ctx, shop, "waiting"))(f).Withdrawn, true)
		ok(f.Replay(ctx, act, "waiting", webhook.Replay{EndpointID: "ep"}))(f)
		f.want(ok(f.Replay(ctx, merchant, "waiting", webhook.Replay{EndpointID: "ep"}))(f), 1)
	})
}
