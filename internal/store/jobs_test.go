package store

import (
	"context"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (f *fixture) count(table string) (rows int) {
	f.t.Helper()
	f.must(f.Read(ctx, func(r *Reader) error { return r.Query(database.Into(&rows), "SELECT COUNT(*) FROM "+table) }))
	return rows
}

func TestJobIsLeftToItsNodeUntilTheLeaseEnds(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.publish(numbered(2*StepSize + 1)...)
		f.setStatus(webhook.Disabled)
		other := f.peer()
		f.want([]bool{ok(f.runner().Step(ctx))(f), ok(other.runner().Step(ctx))(f)}, "[true false]")
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Health.Waiting, 1)
		f.advance(6 * time.Second)
		other.finishJobs()
		f.want([]int{ok(f.Endpoint(ctx, shop, "ep"))(f).Health.Waiting, f.count("jobs")}, "[0 0]")
	})
}

func TestEndpointThatARuleDisablesIsClosedByAJob(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(1)})
		all := numbered(20)
		for claims := f.publish(all...); len(claims) > 0; {
			claims = f.answer(410, claims...)
		}
		f.finishJobs()
		f.want(f.outcome(all[19]), "failed endpoint_disabled 0")
	})
}

func TestHeldDeliveriesAreFreedInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Ordered: true, MaxInFlight: new(1000)})
		var all []string
		for _, id := range numbered(StepSize + 11) {
			all = append(all, "pay1:"+id)
		}
		f.publish(all...)
		f.poll()
		f.change(func(c *EndpointConfig) { c.Ordered = false })
		f.want(len(f.poll()), StepSize)
		f.finishJobs()
		f.want(len(f.poll()), 10)
	})
}

func TestWatchesOfADeletedSourceGoInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		submission := &Submission{Tenant: shop, Source: source}
		for _, id := range numbered(StepSize + 3) {
			submission.Entries = append(submission.Entries, arrival(id, id).Entry(source.ID, "standard"))
		}
		f.commit(Round{Submissions: []*Submission{submission}})
		f.must(f.DeleteSource(ctx, act, "psp"))
		f.want(f.count("watches"), 3)
		f.finishJobs()
		f.want(f.count("watches"), 0)
	})
}

func TestStepOfRetentionIsBoundedByRowsAndNotEvents(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, id := range numbered(100) {
			f.addEndpoint(id, webhook.EndpointSettings{Status: webhook.Disabled})
		}
		f.publish(numbered(40)...)
		f.advance(2 * time.Hour)
		ok(f.runner().Retain(ctx, time.Hour))(f)
		ok(f.runner().Step(ctx))(f)
		f.want(f.count("events"), 15)
		f.want(f.expire(0), "[]")
	})
}

// holdLanes locks lanes on PostgreSQL from a session of its own. A node's transaction could not stand in for it, since
// that is ended after a few seconds, which a starved test can take.
func (f *fixture) holdLanes(lanes Lanes) (release func()) {
	holder := connectTo(f.t, f.db)
	execOn(f.t, holder, "BEGIN")
	locked := ok(holder.Exec(ctx, "SELECT 1 FROM lanes WHERE lane = ANY($1) FOR UPDATE", lanes.numbers()))(f)
	f.want(locked.RowsAffected(), len(lanes.numbers()))
	return func() { execOn(f.t, holder, "ROLLBACK") }
}

func TestRoutineWorkPassesALaneThatIsHeld(t *testing.T) {
	t.Parallel()
	f := newFixture(t, migrated.Postgres(t)) // SQLite has one writer, whatever the lanes
	f.addEndpoint("ep", noRetry)
	f.answer(500, f.publish("failed")...)
	f.publish("crashed")
	defer f.holdLanes(allLanes &^ LaneOfTenant(shop) &^ operatorLane)()
	f.advance(2 * time.Hour)
	f.finish(f.TakeOver)
	f.want(len(f.notices()), 1)
	f.addSource("psp", nil)
	f.must(f.SaveTallies(ctx))
	f.must(f.RevokeKey(ctx, act, ok(f.CreateKey(ctx, act, webhook.NewKey{}))(f).ID))
	f.want(f.expire(0), "[crashed]")
}

func TestJobsThatKeepFailingStarveNoOther(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const broken = 100
		f.must(f.Write(ctx, operatorLane, func(t *Txn) error {
			for range broken {
				t.AddJob(Job{Kind: "unknown"})
			}
			t.AddJob(Job{Kind: jobForgetKeys})
			return nil
		}))
		for range 2 {
			_, err := f.runner().Step(ctx)
			f.want(err != nil, true)
		}
		f.want(f.count("jobs"), broken)
	})
}

func TestDeliveriesOfAWatchedPaymentAreResentInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("a", webhook.EndpointSettings{Status: webhook.Disabled})
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Disabled})
		source := f.addSource("psp", nil)
		for _, id := range numbered(StepSize/2 + 3) {
			entries := []webhook.Entry{arrival(id, "pay1").Entry(source.ID, "standard")}
			f.commit(Round{Submissions: []*Submission{{Tenant: shop, Source: source, Entries: entries}}})
		}
		f.setStatus(webhook.Paused)
		ok(f.PutWatch(ctx, shop, "psp", "pay1", webhook.WatchRequest{}))(f)
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Health.Waiting, StepSize/2)
		f.finishJobs()
		f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Health.Waiting, StepSize/2+3)
	})
}

func TestRevokingAnOperatorsKeyHoldsOneLaneAtATime(t *testing.T) {
	t.Parallel()
	f := newFixture(t, migrated.Postgres(t))
	other, everywhere := f.peer(), Action{Tenant: webhook.Tenant{Env: webhook.Live}}
	key := ok(f.CreateKey(ctx, everywhere, webhook.NewKey{}))(f)
	publish := func(id string) error {
		submission := f.submission(event(id))
		submission.KeyID = key.ID
		other.commit(Round{Submissions: []*Submission{submission}})
		return submission.Err
	}
	f.must(publish("cached"))
	release := f.holdLanes(LaneOfTenant(shop))
	impatient, cancel := context.WithCancel(ctx)
	defer cancel()
	revoked := make(chan error, 1)
	go func() { revoked <- f.RevokeKey(impatient, everywhere, key.ID) }()
	for valid := true; valid && len(revoked) == 0; {
		valid = code(f.Authenticate(ctx, key.Token)) == ""
	}
	cancel()
	f.want(<-revoked != nil, true) // it must not claim to be done while a lane can still take the key
	release()
	f.finishJobs()
	f.want(publish("late"), errUnknownKey)
}

func TestDueQueuesAreReadInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.must(f.Write(ctx, LaneOfTenant(shop), func(t *Txn) error {
			for i := range StepSize + 7 { // three times are shared, so a step ends among equals
				t.Exec(`INSERT INTO queues (endpoint, tenant, waiting, head_at, next_attempt_at, wake_at, gone, failing_since, last_failure, report_at)
					VALUES ($1, 0, 0, 0, 0, $2, 0, 0, '', 0)`, i+1, i%3)
			}
			return nil
		}))
		var sizes []int
		found := map[stamp.Stamp]bool{}
		f.must(f.DueQueues(ctx, 0, func(list []Due) {
			sizes = append(sizes, len(list))
			for _, due := range list {
				found[due.Endpoint] = true
			}
		}))
		f.want([]any{sizes, len(found)}, []any{[]int{StepSize, 7}, StepSize + 7})
	})
}
