package store

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	withUnsent    = webhook.IncludeUnsent
	withDelivered = webhook.IncludeDelivered
)

func including(kinds ...webhook.Inclusion) webhook.Recovery {
	return webhook.Recovery{Since: webhook.Time(time.Unix(1, 0)), Include: kinds}
}

// deliverAll lets every due attempt succeed, and returns their events in order.
func (f *fixture) deliverAll() (sent []string) {
	for claims := f.poll(); len(claims) > 0; claims = f.answer(200, claims...) {
		sent = append(sent, ids(claims)...)
	}
	return sent
}

// recoverAndDeliver counts, recovers the endpoint "ep", and returns what it is then sent, which must be as many.
func (f *fixture) recoverAndDeliver(by Action, request webhook.Recovery) []string {
	f.t.Helper()
	request.DryRun = true
	count := ok(f.Recover(ctx, by, "ep", request, nil))(f)
	request.DryRun = false
	f.want(ok(f.Recover(ctx, by, "ep", request, nil))(f), count)
	f.peer().finishJobs()
	sent := f.deliverAll()
	f.want(len(sent), count.Deliveries)
	return sent
}

func TestRecoveryIncludesOnlyWhatItMaySend(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.encrypt = true
		f = f.peer()
		f.publish("early", "filtered", "erased", "withdrawn")
		other := event("other_type")
		other.Type = "order.created"
		f.commit(Round{Submissions: []*Submission{f.submission(other)}})
		f.addEndpoint("own", webhook.EndpointSettings{Status: webhook.Paused})
		addressed := f.submission(event("addressed"))
		addressed.Entries[0].To = &webhook.Target{EndpointID: "own", URL: "https://shop.example/order/1"}
		f.commit(Round{Submissions: []*Submission{addressed}})
		var example webhook.Entry
		example.Type, example.Data = "payment.updated", []byte(`{"event": "early"}`)
		ok(f.SendTest(ctx, act, "own", example))(f)

		settings := webhook.EndpointSettings{EventTypes: []string{"payment.*"}, Schedule: noRetry.Schedule}
		f.must(json.Unmarshal([]byte(`[{"field": "event", "in": ["early", "erased", "withdrawn", "other_type",
			"addressed", "had", "had_erased", "had_withdrawn", "failed", "dismissed"]}]`), &settings.Filter))
		f.addEndpoint("ep", settings)
		f.answer(200, f.publish("had", "had_erased", "had_withdrawn")...)
		f.answer(500, f.publish("failed", "dismissed")...)
		ok(f.Dismiss(ctx, byShop, "dismissed", "ep"))(f)
		for _, prefix := range []string{"", "had_"} {
			ok(f.EraseEvent(ctx, act, prefix+"erased", true))(f)
			ok(f.Dismiss(ctx, act, prefix+"withdrawn", ""))(f)
		}

		f.want(f.recoverAndDeliver(byShop, including(withUnsent)), "[early failed]")
		f.want(f.delivery("early").Status, webhook.Succeeded)
		listed := ok(f.Events(ctx, shop, webhook.EventFilter{EndpointID: "ep", ID: "early"}))(f)
		f.want(len(listed.Data), 1)
		f.want(f.recoverAndDeliver(act, including(withUnsent)), "[]")
		f.want(f.recoverAndDeliver(act, including(withDelivered, withUnsent)), "[early failed had]")
	})
}

func TestRecoveryNeitherCountsNorSendsARetractedEvent(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("early", "wrong_early")
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("had", "wrong_had")...)
		f.publish("wrong_in_flight")
		ok(f.Dismiss(ctx, byShop, "wrong_in_flight", ""))(f)
		f.tamper("UPDATE events SET retraction = 1 WHERE id LIKE 'wrong%'")
		request := including(withUnsent, withDelivered)
		request.DryRun = true
		all := ok(f.RecoverAll(ctx, act, request))(f)
		f.want([]int{all.Deliveries, all.InFlight, ok(f.Recover(ctx, act, "ep", request, nil))(f).InFlight}, "[2 0 0]")
		f.want(f.recoverAndDeliver(act, request), "[early had]")
	})
}

func TestRecoveryIncludesReceivedEventsAndTheirPayments(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.receive(source, "hook", "pay1")
		f.ask(source, found(f.ask(source)[0], "paid"))
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{webhook.TypeReconciled}})
		f.want(len(f.recoverAndDeliver(act, including(withUnsent))), 1)
		f.change(func(c *EndpointConfig) { c.EventTypes = nil })
		f.want(len(f.recoverAndDeliver(act, including(withUnsent))), 1)
	})
}

func TestRecoveryOfHistoryKeepsAnOrderedEndpointsOrder(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("a:1")
		f.addEndpoint("ep", webhook.EndpointSettings{Ordered: true, Schedule: noRetry.Schedule})
		f.answer(200, f.publish("a:2")...)
		f.answer(500, f.publish("a:3")...)
		f.setStatus(webhook.Paused)
		f.publish("a:4")
		affected := ok(f.Recover(ctx, act, "ep", including(withUnsent, withDelivered), nil))(f)
		f.want([]int{affected.Deliveries, affected.Unsent, affected.Delivered}, "[4 1 1]")
		f.setStatus(webhook.Active)
		f.want(f.deliverAll(), "[a:1 a:2 a:3 a:4]")
	})
}

func TestRecoveriesMergeOnlyIfTheyIncludeTheSame(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("too_old")
		f.advance(time.Minute)
		request, history := including(withUnsent), numbered(2*StepSize+7)
		request.Since = webhook.Time(f.now())
		f.publish(history...)
		f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(200)})
		for range 2 {
			f.want(ok(f.Recover(ctx, act, "ep", request, nil))(f).Deliveries, len(history))
		}
		f.want(f.count("jobs WHERE kind = 'recover'"), 1)
		ok(f.Recover(ctx, act, "ep", including(), nil))(f)
		f.finishJobs()
		f.want(f.deliverAll(), history)
	})
}

func TestRecoveryLeavesToAFanOutWhatThatWillMake(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoints(20, webhook.EndpointSettings{Status: webhook.Paused})
		f.addEndpoint("listed", webhook.EndpointSettings{Status: webhook.Paused})
		var events []webhook.Publication
		for _, id := range numbered(60) {
			events = append(events, event(id))
		}
		f.commit(Round{Submissions: []*Submission{f.submission(events...)}})
		f.want(f.count("fan_outs") > 0, true)
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.want(ok(f.Recover(ctx, act, "listed", including(withUnsent), nil))(f).Unsent, 0)
		f.want(ok(f.Recover(ctx, act, "ep", including(withUnsent), nil))(f).Unsent, 60)
		f.finishJobs()
		f.want(f.count("deliveries"), 22*60)
	})
}

func TestTenantPaysForWhatItsRecoveriesInclude(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish(numbered(3 * StepSize)...)
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{"misspelt"}})
		f.want(ok(f.Recover(ctx, byShop, "ep", including(withUnsent), nil))(f).Deliveries, 0)
		f.tamper("UPDATE allowances SET full_at = $1 WHERE kind = 'inclusions'",
			f.now().Add(10*webhook.Day).UnixMicro())
		f.change(func(c *EndpointConfig) { c.EventTypes = nil })
		f.finishJobs()
		f.want(f.count("deliveries"), 0)
		f.want(code(f.Recover(ctx, byShop, "ep", including(withUnsent), nil)), apperr.CodeRateLimited)
		f.advance(time.Hour)
		f.want(ok(f.Recover(ctx, byShop, "ep", including(withUnsent), nil))(f).Unsent, 3*StepSize)
		f.finishJobs()
		f.want(f.count("deliveries"), 3*StepSize)
	})
}

func TestRepeatedRecoveryOfAllSendsWhatWasDeliveredOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("early")
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(200, f.publish("had")...)
		f.addEndpoint("off", webhook.EndpointSettings{Status: webhook.Disabled})
		once := act
		once.Repeat = Repeat{Key: "k", Request: "r"}
		for _, want := range []string{"[early had]", "[]"} {
			result := ok(f.RecoverAll(ctx, once, including(withUnsent, withDelivered)))(f)
			f.want([]any{result.Deliveries, result.Disabled}, "[2 [{shop off 2}]]")
			f.finishJobs()
			f.want(f.deliverAll(), want)
		}
	})
}

func TestCountOfDeliveredEventsDoesNotReadThoseOfOtherEndpoints(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{"payment.*"}})
		f.answer(200, f.publish("had")...)
		other := event("other")
		other.Type = "order.created"
		f.advance(time.Second)
		f.commit(Round{Submissions: []*Submission{f.submission(other)}})
		request := including(withDelivered)
		request.DryRun = true
		f.wantFlat(func() {
			f.copyEvent("other", 2000)
			f.publish("last")
		}, func(s *Store) { f.want(ok(s.Recover(ctx, act, "ep", request, nil))(f).Delivered, 1) })
	})
}

func TestRecoveryOfDeliveredEventsSkipsNoneOfTheMissedOnesBetweenThem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", noRetry)
		f.answer(200, f.publish("first")...)
		f.answer(500, f.publish("failed")...)
		f.copyEvent("failed", StepSize)
		f.answer(200, f.publish("last")...)
		f.setStatus(webhook.Paused)
		f.want(ok(f.Recover(ctx, act, "ep", including(withDelivered), nil))(f).Deliveries, StepSize+3)
		f.finishJobs()
		f.want(ok(f.Overview(ctx, shop))(f).Backlog.Waiting, StepSize+3)
	})
}

func TestRecoveryCountsInPiecesAndOutOfTimeStillSendsAll(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Disabled})
		f.publish(numbered(25)...)
		f.setStatus(webhook.Active)
		count := func(counter recoveryCounter) []recoveryPlan {
			plans := ok(f.planRecoveries(ctx, shop.Env, including()))(f)[stamp.Home(shop).Lane()]
			f.must(counter.count(ctx, plans, false))
			return plans
		}
		counter := f.newRecoveryCounter()
		counter.piece = 4
		f.want(count(counter)[0].Remaining, 25)
		counter.until = time.Time{}
		var result webhook.RecoveryOfAll
		f.must(f.startRecoveries(ctx, act, including(), count(counter), &result))
		f.finishJobs()
		f.want([]any{result.AtLeast, len(f.deliverAll())}, "[true 25]")
	})
}

// BenchmarkRecoveryCount counts 300,000 failed deliveries to 100 endpoints, on SQLite.
func BenchmarkRecoveryCount(b *testing.B) {
	const endpoints, each = 100, 3000
	must := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	s, err := Open(ctx, filepath.Join(b.TempDir(), "chasqui.db"), Options{})
	must(s, err)
	defer func() { must(nil, s.Close()) }()
	key, err := vault.ParseKey(vault.NewKey())
	must(key, err)
	must(s.Unlock(ctx, vault.MasterKeys{key}))
	for i := range endpoints {
		var config EndpointConfig
		config.URL, config.Status = "https://shop.example", webhook.Paused
		by := Action{Tenant: webhook.Tenant{Env: webhook.Live, ID: fmt.Sprint("shop", i)}}
		must(s.CreateEndpoint(ctx, by, "ep", config))
		must(nil, s.Write(ctx, LaneOfTenant(by.Tenant), func(t *Txn) error {
			t.Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
				INSERT INTO deliveries (event, endpoint, resource, size, state, reason, at, place, lease, afterwards,
					next_trigger, attempts, tries, last_status, repeats)
				SELECT e.ref - i * 16000000, e.ref, '', 500, 'failed', 'exhausted', 0, 0, 0, '', 'schedule', 7, 7, 500, 7
				FROM n, (SELECT MAX(ref) AS ref FROM endpoints) e`, each)
			return nil
		}))
	}
	request := including()
	request.DryRun = true
	for b.Loop() {
		if result, err := s.RecoverAll(ctx, act, request); err != nil || result.Deliveries != endpoints*each {
			b.Fatal(result.Deliveries, err)
		}
	}
}
