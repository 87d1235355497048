package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// These tests bound the rows that an operation reads and writes, where a mistake would only show as time.

func (f *fixture) wantRowsAtMost(limit int, what string, work func()) {
	f.t.Helper()
	if got := f.counted.Rows(work); got > limit {
		f.t.Errorf("%s took %d rows, want at most %d", what, got, limit)
	}
}

// addMany gives a tenant endpoints. Only the first wants the events of these tests.
func (f *fixture) addMany(tenant webhook.Tenant, count int) {
	var config EndpointConfig
	config.URL, config.Secret = "https://shop.example/", signing.NewSecret()
	ids := numbered(count)
	f.insertEndpoints(tenant, ids[:1], config)
	config.EventTypes = []string{"other"}
	f.insertEndpoints(tenant, ids[1:], config)
}

func laneMates(count int) (tenants []webhook.Tenant) {
	for i := 0; len(tenants) < count; i++ {
		if tenant := (webhook.Tenant{Env: webhook.Live, ID: fmt.Sprint("t", i)}); LaneOfTenant(
			tenant) == LaneOfTenant(shop) {
			tenants = append(tenants, tenant)
		}
	}
	return tenants
}

func TestPublishCostsOnlyTheEndpointsThatWantIt(t *testing.T) {
	onBoth(t, func(f *fixture) {
		tenants, published := laneMates(3), 0
		publishToEach := func() {
			for _, tenant := range tenants {
				published++
				s := f.submission(event(fmt.Sprint("e", published)))
				s.Tenant = tenant
				f.want(len(f.commit(Round{Submissions: []*Submission{s}})), 1)
			}
		}
		for _, tenant := range tenants {
			f.addMany(tenant, 700)
		}
		publishToEach()
		f.wantRowsAtMost(50, "publishing in a lane of 2100 endpoints", publishToEach)

		peer := f.peer()
		peer.publish("peers")
		f.wantRowsAtMost(50, "publishing after another node's write", publishToEach)
		peer.addEndpoint("ep", webhook.EndpointSettings{})
		f.wantRowsAtMost(50, "publishing after another tenant's change", publishToEach)

		wide := Action{Actor: act.Actor, Tenant: tenants[0]}
		f.wantRowsAtMost(15, "creating the 701st endpoint", func() {
			ok(f.CreateEndpoint(ctx, wide, "last",
				EndpointConfig{EndpointChange: webhook.EndpointChange{Secret: signing.NewSecret()}}))(f)
		})
	})
}

func TestEveryNodeFollowsAChangeOfEventTypes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		peer := f.peer()
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.want(len(f.publish("a"))+len(peer.publish("b")), 2)
		f.change(func(c *EndpointConfig) { c.EventTypes = []string{"other"} })
		f.want(len(f.publish("c"))+len(peer.publish("d")), 0)
		peer.change(func(c *EndpointConfig) { c.EventTypes = nil })
		f.want(len(f.publish("e"))+len(peer.publish("f")), 2)
	})
}

func TestStepOfRetentionReadsLittleMoreThanItRemoves(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, id := range numbered(200) {
			f.addEndpoint(id, webhook.EndpointSettings{Status: webhook.Disabled})
		}
		for _, id := range numbered(50) {
			f.publish(id)
		}
		f.advance(2 * time.Hour)
		ok(f.runner().Retain(ctx, time.Hour))(f)
		f.wantRowsAtMost(5000, "a step", func() { ok(f.runner().Step(ctx))(f) })
		f.want(f.count("events"), 37)
	})
}

func TestNodesLeaveDueWorkToTheLanesOwner(t *testing.T) {
	onBoth(t, func(f *fixture) {
		if !f.Shared() {
			return
		}
		peer := f.peer()
		f.OwnLanesAs(1)
		peer.OwnLanesAs(2)
		f.addEndpoint("ep",
			webhook.EndpointSettings{Schedule: webhook.Schedule{webhook.Duration(100 * time.Millisecond)}})
		f.answer(500, peer.publish("a")...)
		due := func(node *fixture) int { return len(node.dueQueues()) }
		f.advance(200 * time.Millisecond)
		f.want([]int{due(f), due(peer)}, "[1 0]")
		f.advance(time.Second)
		f.want(ids(peer.poll()), "[a]")
	})
}

func TestQueuesStayCachedThroughAnotherNodesRounds(t *testing.T) {
	onBoth(t, func(f *fixture) {
		if !f.Shared() {
			return
		}
		peer := f.peer()
		for _, id := range numbered(20) {
			f.addEndpoint(id, webhook.EndpointSettings{MaxInFlight: new(2)})
		}
		mine := f.publish("a")
		alone := f.counted.Rows(func() { f.answer(200, mine...) })
		mine = f.publish("b")
		peers := peer.publish("c")
		f.wantRowsAtMost(alone, "recording after another node's round", func() { f.answer(200, mine...) })

		f.want(len(peer.publish("d")), 20)
		f.want(len(f.publish("e")), 0) // its cached queues count the other node's attempts
		f.want(len(peer.answer(200, peers...)), 20)
	})
}
