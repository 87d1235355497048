package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var noRetry = webhook.EndpointSettings{Schedule: webhook.Schedule{}}

func TestLeaseIsTakenOverAndFenced(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		frozen, other := f.publish("a"), f.peer()
		f.advance(webhook.DefaultTimeout.Std())
		other.finish(other.TakeOver)
		f.want(ids(other.poll()), "[]")

		f.advance(delivery.LeaseMargin + time.Second)
		other.finish(other.TakeOver)
		again := other.poll()
		f.answer(410, frozen...)
		f.want(f.outcome("a"), "pending 0")
		other.answer(200, again...)
		f.answer(500, frozen...)
		other.answer(200, again...) // as after a commit whose outcome was unknown
		f.want(f.outcome("a"), "succeeded 1")
	})
}

func TestMaxInFlightHoldsOverNodes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(2)})
		other := f.peer()
		a := f.publish("a")
		f.want(ids(other.publish("b", "c", "d")), "[b]")
		f.want(ids(f.publish("e")), "[]")
		f.want(ids(f.poll()), "[]")
		f.want(ids(f.answer(200, a...)), "[c]")
		f.change(func(c *EndpointConfig) { c.MaxInFlight = new(3) })
		f.want(ids(other.poll()), "[d]")
	})
}

func TestRateLimitSpacesAttemptsOverNodes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{RateLimit: new(100.0)})
		nodes := []*fixture{f, f.peer()}
		claims := f.publish(numbered(30)...)
		for i := 0; len(claims) < 30; i++ {
			f.advance(7 * time.Millisecond)
			claims = append(claims, nodes[i%2].poll()...)
		}
		for i, claim := range claims {
			f.want(claim.EventID, numbered(30)[i])
			f.want(claim.StartAt.Sub(claims[0].StartAt), time.Duration(i)*10*time.Millisecond)
		}
	})
}

func TestOrderedHoldsBackOnlyItsResource(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Ordered: true})
		first := f.publish("a:1", "a:2", "a:3")
		f.want(ids(first), "[a:1]")
		f.want(ids(f.answer(500, first...)), "[]")
		f.want(ids(f.publish("b:1", "b:2", "plain")), "[b:1 plain]")

		f.advance(34 * time.Second)
		f.want(ids(f.answer(410, f.poll()...)), "[a:2]")
		ok(f.Replay(ctx, act, "a:1", webhook.Replay{}))(f)
		f.want(ids(f.poll()), "[]")
		f.must(f.TakeOverAll(ctx))
		claims := f.poll()
		f.want(ids(claims), "[a:2 b:1 plain]")
		claims = f.answer(200, claims...)
		f.want(ids(claims), "[a:3 b:2]")
		f.want(ids(f.answer(200, claims...)), "[a:1]")
	})
}

func TestOrderedAppliesToAnExistingBacklog(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.publish("a:1", "a:2", "a:3", "a:4")
		f.change(func(c *EndpointConfig) { c.Status, c.Ordered = webhook.Active, true })
		f.answer(500, f.poll()...)
		ok(f.Dismiss(ctx, act, "a:1", ""))(f)
		f.want(ids(f.poll()), "[a:2]")
		f.change(func(c *EndpointConfig) { c.Ordered = false })
		f.want(ids(f.poll()), "[a:3 a:4]")
	})
}

func TestClosingAnEndpointFailsItsBacklogInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(2)})
		all := numbered(StepSize + 10)
		open := f.publish(all...)
		f.setStatus(webhook.Disabled)
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Health.Waiting, 8)
		f.want(ids(f.poll()), "[]")
		f.finishJobs()
		f.want(f.outcome(all[len(all)-1]), "failed endpoint_disabled 0")

		f.answer(200, open[0])
		f.must(f.DeleteEndpoint(ctx, act, "ep"))
		f.answer(500, open[1])
		f.want(f.outcome(all[0]), "succeeded 1")
		f.want(f.outcome(all[1]), "failed endpoint_deleted 1")
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.want(ok(f.Replay(ctx, act, all[1], webhook.Replay{EndpointID: "ep"}))(f), 1)
		f.want(ids(f.poll()), all[1:2])
	})
}

func TestFiveDaysOfFailuresDisable(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", noRetry)
		for _, id := range numbered(6) {
			f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Status, webhook.Active)
			f.answer(503, f.publish(id)...)
			f.advance(webhook.Day)
		}
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).DisabledReason, webhook.DisabledFailing)
		f.want(f.notices()[6], "chasqui.endpoint.disabled ×1")

		f.setStatus(webhook.Active)
		f.answer(503, f.publish("again")...)
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Status, webhook.Active)
	})
}

func TestFailuresAreReportedOnceAMinute(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", noRetry)
		f.answer(500, f.publish("a", "b", "c")...)
		f.advance(59 * time.Second)
		f.answer(500, f.publish("d")...)
		f.want(f.notices(), "[chasqui.delivery.failed a×1]")
		f.advance(time.Second)
		f.want(f.notices(), "[chasqui.delivery.failed a×1 chasqui.delivery.failed b×3]")
	})
}

func TestRotationSignsWithOldSecretsForTheOverlap(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		ok(f.RotateSecret(ctx, act, "ep", webhook.Rotation{Overlap: new(webhook.Duration(time.Hour))}))(f)
		ok(f.RotateSecret(ctx, act, "ep", webhook.Rotation{Overlap: new(webhook.Duration(2 * time.Hour))}))(f)
		f.want(len(ok(f.publish("a")[0].Keys(signing.Standard))(f)), 3)
		f.advance(time.Hour)
		f.want(len(ok(f.publish("b")[0].Keys(signing.Standard))(f)), 2)
		ok(f.RotateSecret(ctx, act, "ep", webhook.Rotation{Overlap: new(webhook.Duration)}))(f)
		f.want(len(ok(f.publish("c")[0].Keys(signing.Standard))(f)), 1)
	})
}

func TestURLThatAnOlderReleaseStoredIsUsedAndMasked(t *testing.T) {
	onBoth(t, func(f *fixture) {
		ok(f.CreateEndpoint(ctx, act, "ep", EndpointConfig{EndpointChange: webhook.EndpointChange{
			EndpointSettings: webhook.EndpointSettings{URL: "https://shop.example/hook ?token=hunter22#top"},
			Secret:           signing.NewSecret(),
		}}))(f)
		claims := f.publish("a")
		f.want(claims[0].Endpoint.URL.RequestURI(), "/hook%20?token=hunter22")
		f.answer(200, claims...)
		f.want(f.delivery("a").Attempts[0].URL, "https://shop.example/hook ?token=xxxxx#xxxxx")
	})
}
