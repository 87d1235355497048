package store

import (
	"errors"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAnAcknowledgementCoversOnlyWhatWasSeen(t *testing.T) {
	withEndpoint := func(settings webhook.EndpointSettings) func(*fixture) *Source {
		return func(f *fixture) *Source {
			f.addEndpoint("ep", settings)
			return f.addSource("psp", lookups())
		}
	}
	plain := withEndpoint(webhook.EndpointSettings{})
	for kind, c := range map[webhook.ProblemKind]struct {
		setUp func(*fixture) *Source
		grow  func(f *fixture, source *Source, id string)
		// isSplit is set if the part that was seen is acknowledged, and the rest stays.
		isSplit bool
	}{
		webhook.ProblemDeliveriesFailed: {setUp: plain, grow: func(f *fixture, _ *Source, id string) {
			f.answer(410, f.publish(id)...)
		}},
		webhook.ProblemEndpointChallenged: {setUp: plain, grow: func(f *fixture, _ *Source, id string) {
			claim, answer := f.publish(id)[0], webhook.Answer{StatusCode: 202, Challenged: true}
			f.commit(Round{Results: []Result{{Claim: claim, Started: claim.NotBefore, Answer: answer}}})
		}},
		webhook.ProblemTypeMistyped: {
			setUp: withEndpoint(webhook.EndpointSettings{EventTypes: []string{"payment.updatd"}}),
			grow:  func(f *fixture, _ *Source, id string) { f.publish(id) },
		},
		webhook.ProblemPaymentsUnheard: {
			setUp: func(f *fixture) *Source { return f.addSource("psp", lookups()) },
			grow:  func(f *fixture, s *Source, id string) { f.settlePayment(s, id, "paid", webhook.WatchRequest{}) },
		},
		webhook.ProblemVersionIgnored: {setUp: plain, grow: func(f *fixture, _ *Source, id string) {
			f.advance(365 * webhook.Day) // Chasqui's own versions come from the clock.
			low := event(id + ":low")
			low.Resource.Version = new(int64(1))
			f.answer(200, f.commit(Round{Submissions: []*Submission{f.submission(event(id+":a"), low)}})...)
		}},
		webhook.ProblemWebhookTooLarge: {setUp: plain, grow: func(f *fixture, s *Source, _ string) {
			f.CountSignedRefusal(s, webhook.RefusedTooLarge, "no", f.now())
		}},
		webhook.ProblemOrderOverpaid: {setUp: withEndpoint(onlyOrders), grow: func(f *fixture, s *Source, id string) {
			f.putOrder("A", 100)
			f.pay(s, id, "paid", "A", 101)
			f.deliverAll()
		}},
		webhook.ProblemUnknownStatus: {setUp: plain, isSplit: true, grow: func(f *fixture, s *Source, id string) {
			f.pay(s, id, "unknown", "", 1)
			f.deliverAll()
		}},
	} {
		t.Run(string(kind), func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				source := c.setUp(f)
				growAndSee := func(id string) webhook.OpenProblem {
					f.advance(time.Second)
					c.grow(f, source, id)
					f.want(len(f.lateProblems()), 1)
					p := ok(f.Problems(ctx, live))(f)[0]
					f.want(p.Kind, kind)
					return p
				}
				acknowledge := func(p webhook.OpenProblem) error {
					f.advance(time.Second)
					_, err := f.Acknowledge(ctx, Action{Tenant: live, SeenAt: p.FoundAt.Std()}, p.ID, false)
					return err
				}
				first, second := growAndSee("first"), growAndSee("second")
				_, refused := errors.AsType[webhook.GrownError](acknowledge(first))
				f.want([]any{refused, len(f.problems())}, []any{!c.isSplit, 1})
				f.must(acknowledge(second))
				f.want(f.lateProblems(), "[]")
			})
		})
	}
}
