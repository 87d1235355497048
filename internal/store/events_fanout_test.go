package store

import (
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const wideEvents = 4 * FanOutStep / 20

// publishWide commits a batch whose deliveries are four steps' work.
func (f *fixture) publishWide() *Submission {
	for _, id := range numbered(20) {
		f.addEndpoint(id, webhook.EndpointSettings{Status: webhook.Paused})
	}
	var events []webhook.Publication
	for _, id := range numbered(wideEvents) {
		events = append(events, event(id))
	}
	wide := f.submission(events...)
	f.commit(Round{Submissions: []*Submission{wide}})
	f.must(wide.Err)
	return wide
}

func TestWideFanOutGoesInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		wide := f.publishWide()
		f.want(f.count("events"), 200)
		f.want(code(f.Replay(ctx, act, "e0199", webhook.Replay{})), apperr.CodeUnavailable)
		for step := 1; step < 4; step++ {
			f.want(f.count("deliveries"), step*FanOutStep)
			f.want(wide.FanOut.Done, false)
			f.commit(Round{FanOuts: []*FanOut{wide.FanOut}})
		}
		f.want(wide.FanOut.Done, true)
		f.want(f.count("deliveries"), wide.Deliveries)
		f.want(ok(f.Replay(ctx, act, "e0199", webhook.Replay{}))(f), 20)
	})
}

func TestAnotherNodeFinishesAFanOutForTheEndpointsThatItHad(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publishWide()
		peer := f.peer()
		peer.addEndpoint("later", webhook.EndpointSettings{})
		f.must(peer.DeleteEndpoint(ctx, act, "e0000"))
		// which takes the job's steps too, and must not remove an event before it has its deliveries
		peer.expire(2 * time.Hour)
		peer.finishJobs()
		last := ok(peer.Event(ctx, shop, "e0199"))(f)
		f.want(len(last.Deliveries), 20)
		f.want(peer.outcome("e0199"), "failed endpoint_deleted 0")
		f.want(f.count("fan_outs"), 0)
		f.want(ids(f.publish("next")), "[next]")
	})
}

func TestNewEventDoesNotOvertakeAFanOut(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Ordered: true, Status: webhook.Paused})
		f.addEndpoint("other", webhook.EndpointSettings{Status: webhook.Paused})
		var events []webhook.Publication
		for _, id := range numbered(FanOutStep / 2) {
			events = append(events, event(id))
		}
		f.commit(Round{Submissions: []*Submission{f.submission(append(events, event("pay1:first"))...)}})
		f.peer().publish("pay1:second")
		f.change(func(c *EndpointConfig) { c.Status, c.MaxInFlight = webhook.Active, new(webhook.MaxInFlight) })
		f.want(slices.Contains(ids(f.poll()), "pay1:second"), false)
		f.finishJobs()
		first := f.poll()
		f.want(ids(first), "[pay1:first]")
		f.want(ids(f.answer(200, first...)), "[pay1:second]")
	})
}
