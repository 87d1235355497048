package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var live = webhook.Tenant{Env: webhook.Live}

// problems does the chores, and lists each problem's kind and subject. Tidying must not change the list, and the
// tenant's own list must agree with that of the environment.
func (f *fixture) problems() (list []string) {
	f.t.Helper()
	f.must(f.SaveTallies(ctx))
	f.finish(f.JudgeMishaps)
	f.finish(f.TidyMishaps)
	var own []webhook.OpenProblem
	for _, p := range ok(f.Problems(ctx, live))(f) {
		if list = append(list, fmt.Sprintf("%s:%s", p.Kind, p.SubjectID)); p.Tenant == shop.ID || p.Kind == webhook.ProblemHold {
			own = append(own, p)
		}
	}
	f.want(ok(f.Problems(ctx, shop))(f), own)
	f.want(ok(f.Problems(ctx, webhook.Tenant{Env: webhook.Test}))(f), "[]")
	slices.Sort(list)
	return list
}

// lateProblems is problems once FailingAfter has passed.
func (f *fixture) lateProblems() []string {
	f.t.Helper()
	f.advance(webhook.DefaultFailingAfter.Std() + time.Second)
	return f.problems()
}

func (f *fixture) acknowledge(forGood bool) error {
	_, err := f.Acknowledge(ctx, Action{Tenant: live}, ok(f.Problems(ctx, live))(f)[0].ID, forGood)
	return err
}

func (f *fixture) recoverAll(include ...webhook.Inclusion) []Claim {
	f.t.Helper()
	ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: webhook.Time(f.now().Add(-webhook.Day)), Include: include}, nil))(f)
	f.finishJobs()
	return f.poll()
}

func (f *fixture) publishTo(tenant webhook.Tenant, eventType string) []Claim {
	f.t.Helper()
	s := f.submission(webhook.Publication{Type: eventType, Data: []byte("{}")})
	s.Tenant = tenant
	return f.commit(Round{Submissions: []*Submission{s}})
}

func TestFailingEndpointIsAProblemUntilItWorks(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(503, f.publish("a")...)
		f.want(f.problems(), "[]")
		f.want(f.lateProblems(), "[endpoint_failing:ep]")
		f.want(apperr.CodeOf(f.acknowledge(false)), apperr.CodeConflict)
		retry := f.poll()
		f.want(f.problems(), "[endpoint_failing:ep]")
		f.answer(200, retry...)
		f.want(f.problems(), "[]")
	})
}

func TestOneRefusedEventIsAProblemAndAShortOutageIsNot(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		failFourTimes := func(id string, between func()) {
			f.answer(500, f.publish(id)...)
			for _, gap := range []time.Duration{35 * time.Second, 135 * time.Second, 11 * time.Minute} {
				between()
				f.advance(gap)
				f.answer(500, f.poll()...)
			}
			f.advance(time.Second)
			f.answer(200, f.publish("after-"+id)...)
		}
		failFourTimes("unlucky", func() {})
		f.want(f.lateProblems(), "[]")
		failFourTimes("refused", func() { f.answer(200, f.publishTo(shop, "other")...) })
		f.want(f.lateProblems(), "[event_refused:ep]")
		f.answer(200, f.recoverAll()...)
		f.want(f.problems(), "[]")
	})
}

func TestWaitingEventsAreAProblemOfTheirCause(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.want(f.lateProblems(), "[]")
		f.publish("a")
		f.want(f.lateProblems(), "[endpoint_paused:ep]")
		f.setStatus(webhook.Active)
		f.want(f.problems(), "[endpoint_behind:ep]")
		f.answer(503, f.poll()...)
		put(f.PlaceHold(ctx, Action{Tenant: live, Reason: "a bad deploy"}))(f)
		f.want(f.lateProblems(), "[hold:]")
		f.must(f.LiftHold(ctx, Action{Tenant: live}))
		f.want(f.problems(), "[]")
	})
}

func TestFailedDeliveriesAreAProblemUntilRecoveredOrAcknowledged(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.answer(410, f.publish("a")...)
		f.want(f.problems(), "[deliveries_failed:ep]")
		f.answer(200, f.recoverAll()...)
		f.want(f.problems(), "[]")

		f.answer(410, f.publish("b")...)
		f.must(f.acknowledge(false))
		f.want(f.lateProblems(), "[]")
		f.setStatus(webhook.Disabled)
		f.publish("c")
		f.want(f.problems(), "[endpoint_disabled:ep]")
		f.must(f.acknowledge(true))
		f.publish("d")
		f.want(f.problems(), "[]")
		f.setStatus(webhook.Active)
		f.answer(410, f.publish("e")...)
		f.want(f.problems(), "[deliveries_failed:ep]")
		f.must(f.DeleteEndpoint(ctx, act, "ep"))
		f.want(f.lateProblems(), "[]")
	})
}

func TestMerchantWhoDisablesAnEndpointIsNoProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		ok(f.UpdateEndpoint(ctx, Action{Tenant: shop, ByTenant: true}, "ep", func(c EndpointConfig) (EndpointConfig, error) {
			c.Status = webhook.Disabled
			return c, nil
		}))(f)
		f.publish("a")
		f.want(f.lateProblems(), "[]")
	})
}

func TestBotChallengeIsAProblemUntilItsEventsAreSentAgain(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		claim := f.publish("a")[0]
		f.commit(Round{Results: []Result{
			{Claim: claim, Started: claim.NotBefore, Answer: webhook.Answer{StatusCode: 202, Challenged: true}},
		}})
		f.answer(200, f.publish("b")...)
		warnings := func() int { return len(ok(f.Endpoint(ctx, shop, "ep"))(f).Warnings) }
		f.want([]any{f.outcome("a"), f.problems(), warnings()}, "[succeeded 1 [endpoint_challenged:ep] 1]")
		f.advance(time.Second)
		f.answer(200, f.recoverAll(webhook.IncludeDelivered)...)
		f.want([]any{f.problems(), warnings()}, "[[] 0]")
	})
}

func TestMistypedTypeIsAProblemUntilItsEventsAreSent(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{"payout.paid"}})
		f.addEndpoint("archive", webhook.EndpointSettings{MaxInFlight: new(webhook.MaxInFlight)})
		f.publish("unwanted")
		f.want(f.lateProblems(), "[]")
		f.change(func(c *EndpointConfig) { c.EventTypes = []string{"payment.updatd"} })
		f.publish("acknowledged")
		f.want(f.lateProblems(), "[type_mistyped:ep]")
		f.must(f.acknowledge(false))
		f.publish(numbered(StepSize + 1)...)
		f.want(f.lateProblems(), "[type_mistyped:ep]")
		f.change(func(c *EndpointConfig) { c.EventTypes = []string{"payment.updated"} })
		f.want(f.problems(), "[type_mistyped:ep]")
		f.recoverAll(webhook.IncludeUnsent)
		f.want(slices.Contains(f.problems(), "type_mistyped:ep"), false)
	})
}

func TestOnlyATenantThatLooksMistypedIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		for _, id := range []string{"shop2", "bakery", "Shop"} {
			f.publishTo(webhook.Tenant{Env: webhook.Live, ID: id}, "paid")
		}
		f.want(f.lateProblems(), "[tenant_mistyped:Shop]")
		f.must(f.DeleteTenant(ctx, Action{Tenant: webhook.Tenant{Env: webhook.Live, ID: "Shop"}}))
		f.want(f.problems(), "[]")

		tried := webhook.Tenant{Env: webhook.Test, ID: shop.ID}
		f.publishTo(tried, "paid")
		f.advance(time.Hour)
		f.finish(f.JudgeMishaps)
		f.want(ok(f.Problems(ctx, tried))(f)[0].Kind, webhook.ProblemWrongEnvironment)
	})
}

func TestPaymentThatNoEndpointTakesIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{})
		f.want(f.lateProblems(), "[payments_unheard:shop]")
		f.must(f.acknowledge(false))
		f.want(f.problems(), "[]")
		f.settlePayment(source, "b", "paid", webhook.WatchRequest{})
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.want(f.lateProblems(), "[payments_unheard:shop]")
		f.answer(200, f.recoverAll(webhook.IncludeUnsent)...)
		f.want(f.problems(), "[]")

		f.setStatus(webhook.Paused)
		f.settlePayment(source, "c", "paid", webhook.WatchRequest{})
		f.must(f.DeleteEndpoint(ctx, act, "ep"))
		f.want(f.lateProblems(), "[payments_unheard:shop]")
	})
}

func TestApplicationThatWaitsInVainIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{webhook.TypeReconciled}})
		f.want(f.lateProblems(), "[]")
		source := f.addSource("psp", nil)
		f.want(f.lateProblems(), "[source_without_lookups:psp]")
		f.want(ok(f.Source(ctx, shop, "psp"))(f).Health.Status, webhook.SourceFailing)

		f.addEndpoint("other", webhook.EndpointSettings{EventTypes: []string{"shipment.sent"}})
		f.want(f.problems(), "[]")
		f.receive(source, "1", "pay1")
		f.want(f.lateProblems(), "[source_without_lookups:psp]")
		f.must(f.DeleteEndpoint(ctx, act, "other"))
		f.must(f.DeleteSource(ctx, act, "psp"))
		f.want(f.problems(), "[source_missing:shop]")
		f.addSource("psp", lookups())
		f.want(f.lateProblems(), "[]")
	})
}

func TestSourceThatRefusesAllSignedWebhooksIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", nil)
		refuse := func(cause webhook.RefusalCause) { f.CountSignedRefusal(source, cause, "no", f.now()) }
		refuse(webhook.RefusedSignature)
		f.want(f.problems(), "[]")
		f.want(f.lateProblems(), "[source_refusing:psp]")
		refuse(webhook.RefusedTooLarge)
		f.CountAccepted(source, f.now())
		f.want(f.lateProblems(), "[webhook_too_large:psp]")
		f.must(f.acknowledge(false))

		refuse(webhook.RefusedSignature)
		ok(f.UpdateSource(ctx, act, "psp", func(c SourceConfig, _ time.Time) (SourceConfig, string, error) {
			return c, "", nil
		}))(f)
		f.want(f.lateProblems(), "[]")
	})
}

func TestPaymentsThatCannotSettleAreProblems(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{webhook.TypeReconciled}})
		source := f.addSource("psp", lookups())
		settled := func() []string {
			if claims := f.poll(); len(claims) > 0 {
				f.answer(200, claims...)
			}
			return f.lateProblems()
		}
		f.receive(source, "1", "")
		f.want(settled(), "[webhooks_name_no_payment:psp]")
		f.receive(source, "2", "pay1")
		f.want(settled(), "[source_behind:psp]")
		f.ask(source, found(f.ask(source)[0], "unknown"))
		f.want(settled(), "[status_unknown:psp]")
		f.must(f.acknowledge(false))
		f.ask(source, found(f.ask(source)[0], "paid"))

		fail := func(id string, status int) {
			ok(f.PutWatch(ctx, shop, "psp", id, webhook.WatchRequest{}))(f)
			f.ask(source, payment.Result{
				Request: f.ask(source)[0],
				Failure: &payment.Failure{StatusCode: status, Message: webhook.ProviderAnswered(status)},
			})
		}
		fail("abandoned", 404)
		f.want(settled(), "[]")
		f.must(f.DeleteWatch(ctx, act, "psp", "abandoned"))
		fail("broken", 500)
		f.want(settled(), "[lookup_failing:psp]")
	})
}

func TestConditionOfANodeIsSeenByOthersWhileItIsReported(t *testing.T) {
	onBoth(t, func(f *fixture) {
		down := []Condition{{Env: webhook.Live, Kind: webhook.ProblemProxyDown}}
		f.must(f.ReportConditions(ctx, down))
		f.want(f.peer().problems(), "[proxy_down:]")
		f.must(f.ReportConditions(ctx, nil))
		f.want(f.problems(), "[]")
		f.must(f.ReportConditions(ctx, down))
		f.want(f.lateProblems(), "[]")
	})
}

func TestProblemsAreListedInPages(t *testing.T) {
	var list []webhook.OpenProblem
	for second := int64(3); second > 0; second-- {
		list = append(list, webhook.NewProblem(webhook.ProblemEndpointPaused, "shop", fmt.Sprint(second), "", timeOf(second*1e6)))
	}
	first, _ := PageOfProblems(slices.Clone(list), webhook.Paging{Limit: 2})
	second, _ := PageOfProblems(slices.Clone(list), webhook.Paging{Limit: 2, After: first.Next})
	if len(first.Data) != 2 || len(second.Data) != 1 || second.Data[0].SubjectID != "1" || second.Next != "" {
		t.Errorf("got %v and %v", first, second)
	}
	if _, err := PageOfProblems(list, webhook.Paging{After: "x"}); apperr.CodeOf(err) != apperr.CodeInvalid {
		t.Errorf("a wrong cursor: %v", err)
	}
}
