package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var onLive = Action{Actor: act.Actor, Tenant: webhook.Tenant{Env: webhook.Live}, Reason: "a bad deploy"}

func (f *fixture) placeHold() {
	f.t.Helper()
	put(f.PlaceHold(ctx, onLive))(f)
}

func (f *fixture) liftHold() {
	f.t.Helper()
	f.must(f.LiftHold(ctx, onLive))
}

// publishFor gives a tenant one more endpoint and publishes an event, and returns the attempts that this starts.
func (f *fixture) publishFor(tenant webhook.Tenant, id string) []Claim {
	f.t.Helper()
	var config EndpointConfig
	config.URL, config.Secret = "https://shop.example/"+id, signing.NewSecret()
	ok(f.CreateEndpoint(ctx, Action{Tenant: tenant}, id, config))(f)
	submission := f.submission(event(id))
	submission.Tenant = tenant
	return f.commit(Round{Submissions: []*Submission{submission}})
}

func TestAHoldStopsEveryWayThatAnAttemptStarts(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		first := f.publish("failed", "retried", "lost", "in-flight")
		f.answer(410, first[0])
		f.answer(500, first[1])

		// Another node places the hold, while this one has the queue in its cache.
		other := f.peer()
		other.placeHold()
		f.want(ids(f.publish("new")), "[]")
		f.want(ids(f.answer(200, first[3])), "[]")
		f.advance(time.Hour)
		f.finish(f.TakeOver)
		ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: webhook.Time(f.now().Add(-webhook.Day))}, nil))(f)
		f.setStatus(webhook.Paused)
		f.setStatus(webhook.Active)
		f.finishJobs()
		f.want(f.dueQueues(), "[]") // so no node spins
		f.want(ids(f.commit(Round{Serve: []stamp.Stamp{first[0].Endpoint.Ref}})), "[]")
		f.want(ids(f.peer().publish("after-a-restart")), "[]")
		f.want(f.outcome("retried"), "pending 1")

		f.want(ids(f.publishFor(operator, "notice")), "[notice]")
		f.want(ids(f.publishFor(webhook.Tenant{Env: webhook.Test, ID: "shop"}, "in-test")), "[in-test]")

		other.liftHold()
		f.want(ids(f.poll()), "[after-a-restart failed lost new retried]")
		f.want(ids(f.publish("later")), "[later]")
	})
}

func TestAHoldAgesNoEndpointAndLosesNoEvent(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(500, f.publish("one")...)
		failingFor := func() (failing time.Duration) {
			f.must(f.Read(ctx, func(r *Reader) error {
				return r.Query(database.Into((*int64)(&failing)), "SELECT failing_for * 1000 FROM queues")
			}))
			return failing
		}
		f.placeHold()
		f.advance(20 * time.Hour)
		f.finish(f.SoundAlarms)
		f.expire(time.Hour)
		f.liftHold()
		f.finish(f.SoundAlarms)
		f.want(f.notices(), "[]")

		f.answer(500, f.poll()...)
		f.want(f.outcome("one"), "pending 2")
		f.want(failingFor(), "0s")
		f.advance(webhook.DefaultFailingAfter.Std())
		f.answer(500, f.poll()...)
		f.want(failingFor(), webhook.DefaultFailingAfter.Std())
		f.finish(f.SoundAlarms)
		f.want(f.notices(), "[chasqui.endpoint.failing ×1]")
	})
}

func TestJobsFinishAHoldThatACrashHasCutShort(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("cached")...)
		other := f.peer()
		ok(other.storeHold(ctx, onLive, func(t *Txn, before webhook.Hold) error {
			t.saveHold(onLive, before, "", false)
			return nil
		}))(f)
		other.finishJobs()
		f.want(ids(f.publish("waits")), "[]")

		ok(other.storeHold(ctx, onLive, func(t *Txn, _ webhook.Hold) error {
			t.Exec("UPDATE holds SET lifted_at = 1")
			return nil
		}))(f)
		other.finishJobs()
		f.want(ids(f.poll()), "[waits]")
	})
}

func TestLiftingWakesMoreQueuesThanOneStepTakes(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.placeHold()
		for i := range StepSize + 1 {
			f.addEndpoint(fmt.Sprint("ep", i), webhook.EndpointSettings{})
		}
		f.want(len(f.publish("wide")), 0)
		f.liftHold()
		f.advance(jobLease)
		f.finishJobs()
		f.want(len(f.dueQueues()), StepSize+1)
	})
}

func TestPlacingAHoldAgainKeepsItsTime(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.placeHold()
		since := ok(f.Hold(ctx, webhook.Live))(f).Since
		f.advance(time.Minute)
		f.placeHold()
		f.must(f.HoldAtStart(ctx))
		hold := ok(f.Hold(ctx, webhook.Live))(f)
		f.want(fmt.Sprint(hold.Since, *hold.Reason, hold.AtStart), fmt.Sprint(since, "a bad deploy", true))
		f.want(ok(f.Hold(ctx, webhook.Test))(f).Held, true)

		f.liftHold()
		f.liftHold()
		f.want(ok(f.Hold(ctx, webhook.Live))(f), webhook.Hold{})
		var log []string
		for _, entry := range ok(f.SearchAudit(ctx, webhook.Live, webhook.AuditFilter{}))(f).Data {
			log = append(log, entry.Action+" by "+entry.Actor.Name)
		}
		f.want(log, "[hold.lift by support hold.place by serve --hold hold.place by support]")
	})
}
