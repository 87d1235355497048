package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// settlePayment watches a payment, and answers its lookup.
func (f *fixture) settlePayment(source *Source, id, status string, request webhook.WatchRequest) {
	f.t.Helper()
	f.advance(time.Second)
	ok(f.PutWatch(ctx, shop, source.ID, id, request))(f)
	f.ask(source, found(f.ask(source)[0], status))
}

func (f *fixture) payments(filter webhook.PaymentFilter) (list []string) {
	f.t.Helper()
	for _, p := range ok(f.Payments(ctx, shop, filter))(f).Data {
		list = append(list, fmt.Sprintf("%s/%s:%s", p.SourceID, p.ID, p.Payment.State))
	}
	return list
}

func TestPaymentsAreListedByEachFilter(t *testing.T) {
	onBoth(t, func(f *fixture) {
		one, two := f.addSource("one", lookups()), f.addSource("two", lookups())
		f.settlePayment(one, "a", "pending", webhook.WatchRequest{Reference: "o-1"})
		f.settlePayment(two, "b", "paid", webhook.WatchRequest{Reference: "o-1"})
		f.settlePayment(one, "c", "paid", webhook.WatchRequest{Backfill: true})
		since := webhook.Time(f.now())
		f.settlePayment(one, "a", "paid", webhook.WatchRequest{})
		ok(f.PutWatch(ctx, shop, "two", "unasked", webhook.WatchRequest{Reference: "o-1"}))(f)

		f.want(f.payments(webhook.PaymentFilter{}), "[one/a:paid one/c:paid two/b:paid]")
		f.want(f.payments(webhook.PaymentFilter{Reference: "o-1"}), "[one/a:paid two/b:paid]")
		f.want(f.payments(webhook.PaymentFilter{SourceID: "two"}), "[two/b:paid]")
		f.want(f.payments(webhook.PaymentFilter{State: webhook.PaymentPending}), "[]")
		f.want(f.payments(webhook.PaymentFilter{State: webhook.PaymentPaid, SourceID: "one", ChangedSince: since}),
			"[one/a:paid one/c:paid]")
		first := ok(f.Payments(ctx, shop, webhook.PaymentFilter{Paging: webhook.Paging{Limit: 2}}))(f)
		f.want(f.payments(webhook.PaymentFilter{Paging: webhook.Paging{After: first.Next}}), "[two/b:paid]")

		backfilled := ok(f.State(ctx, shop, "payment", "c", nil))(f)
		f.want([]any{backfilled.Payment.State, backfilled.EventID == nil, first.Data[1].Announced, f.reconciled()},
			"[paid true false [2 paid 1 paid 1 pending]]")
	})
}

func TestPaymentsAreListedByTheTimeOfTheirLastChange(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		for _, id := range []string{"a", "b", "c"} {
			f.settlePayment(source, id, "paid", webhook.WatchRequest{})
		}
		filter := webhook.PaymentFilter{ChangedUntil: webhook.Time(f.now())}
		f.want(f.payments(filter), "[psp/b:paid psp/a:paid]")

		// Announcing a payment again moves it to the top of the list, and is no change.
		f.advance(time.Minute)
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{Announce: true})
		f.want(f.payments(filter), "[psp/a:paid psp/b:paid]")
		filter.Limit = 1
		filter.After = ok(f.Payments(ctx, shop, filter))(f).Next
		f.want(f.payments(filter), "[psp/b:paid]")
	})
}

func TestPaymentsAreListedByTheirPartialRefunds(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "kept", "paid", webhook.WatchRequest{Reference: "o-1"})
		f.settlePayment(source, "part", "paid", webhook.WatchRequest{Reference: "o-1"})
		f.settlePayment(source, "whole", "refunded", webhook.WatchRequest{})
		f.must(f.Write(ctx, 0, func(t *Txn) error {
			t.Exec("UPDATE payments SET refunded = 5 WHERE id <> 'kept'")
			return nil
		}))
		for _, filter := range []webhook.PaymentFilter{{}, {Reference: "o-1"}, {ChangedUntil: webhook.Time(f.now())}} {
			filter.PartlyRefunded = true
			f.want(f.payments(filter), "[psp/part:paid]")
		}
	})
}

func TestPaymentsAreListedWithoutReadingLaterOnes(t *testing.T) {
	onBothUndisturbed(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "old", "paid", webhook.WatchRequest{})
		f.advance(time.Second)
		until := webhook.Time(f.now())
		f.advance(time.Minute)
		f.settlePayment(source, "new", "paid", webhook.WatchRequest{})
		addCopies := func(from, to int) {
			f.must(f.Write(ctx, 0, func(t *Txn) error {
				t.Exec("UPDATE payments SET refunded = 5 WHERE id = 'old'")
				t.Exec(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)
					INSERT INTO payments (id, tenant, source_id, %[3]s) SELECT id || i, tenant, source_id, 16 * i + %[3]s
					FROM payments CROSS JOIN n WHERE id = 'new'`, from, to, paymentColumns))
				return nil
			}))
		}
		addCopies(1, 100)
		f.wantFlat(func() { addCopies(101, 3000) }, func(s *Store) {
			for _, filter := range []webhook.PaymentFilter{
				{PartlyRefunded: true}, {ChangedUntil: until}, {ChangedUntil: until, State: webhook.PaymentPaid},
				{ChangedUntil: until, SourceID: "psp"}, {PartlyRefunded: true, SourceID: "psp"},
			} {
				f.want(len(ok(s.Payments(ctx, shop, filter))(f).Data), 1)
			}
		})
	})
}

func TestAWatchWithoutAPaymentIsListedWithItsOrder(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "found", "pending", webhook.WatchRequest{})
		ok(f.PutWatch(ctx, shop, "psp", "checkout", webhook.WatchRequest{Reference: "o-1"}))(f)
		list := ok(f.Watches(ctx, shop, "psp", webhook.WatchFilter{Awaited: true}))(f).Data
		f.want([]any{len(list), list[0].PaymentID, list[0].Reference}, "[1 checkout o-1]")
	})
}

func TestASourceSaysWhenItLastAcceptedAWebhookAndWhatBlocksIt(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		shown := func() webhook.Source { return ok(f.Source(ctx, shop, "psp"))(f) }
		f.want([]any{shown().LastWebhookAt == nil, shown().Health.Status}, "[true healthy]")
		at := f.now()
		for _, reported := range []time.Time{at, at.Add(-time.Minute)} { // The second is from a slower node.
			f.CountAccepted(source, reported)
			f.want(shown().LastWebhookAt.Std().Equal(at), true)
			f.must(f.SaveTallies(ctx))
			f.want(shown().LastWebhookAt.Std().Equal(at), true)
		}

		f.settlePayment(source, "a", "paid", webhook.WatchRequest{})
		f.lateProblems()
		health := shown().Health
		f.want([]any{health.Status, health.BlockedBy[0].Kind}, "[blocked payments_unheard]")
	})
}

func TestNothingIsAnnouncedTwiceAfterAWatchOrASourceIsDeleted(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{Reference: "o-1"})
		f.must(f.DeleteWatch(ctx, act, "psp", "a"))
		f.want(code(f.Watch(ctx, shop, "psp", "a")), apperr.CodeNotFound)
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{})
		f.must(f.DeleteSource(ctx, act, "psp"))
		source = f.addSource("psp", lookups())
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{})
		f.settlePayment(source, "a", "refunded", webhook.WatchRequest{})
		f.want(f.reconciled(), "[2 refunded 1 paid]")
		f.want(*ok(f.Watch(ctx, shop, "psp", "a"))(f).Payment.Reference, "o-1")
	})
}

func TestAliasLeadsToItsPayment(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		ok(f.PutWatch(ctx, shop, "psp", "cs", webhook.WatchRequest{Reference: "o-1"}))(f)
		intent := f.ask(source,
			payment.Result{
				Request: f.ask(source)[0],
				Finding: payment.Finding{Status: "complete", SameAs: payment.Alias{PaymentID: "pi"}},
			})
		f.ask(source, found(intent[0], "paid"))
		watch := ok(f.Watch(ctx, shop, "psp", "cs"))(f)
		f.want([]any{
			watch.PaymentID, watch.SameAs, *watch.Payment.Reference, ok(f.State(ctx, shop, "payment", "cs", nil))(f).ID,
		}, "[cs pi o-1 pi]")
		f.settlePayment(source, "cs", "paid", webhook.WatchRequest{Reference: "o-2"})
		f.want([]any{f.payments(webhook.PaymentFilter{Reference: "o-2"}), f.reconciled()},
			"[[psp/pi:paid] [2 paid 1 paid]]")
	})
}

func TestPaymentJoinsAStoredOne(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		for _, ids := range [][2]string{{"order", "payment"}, {"payment", "order"}} {
			f.advance(time.Second)
			f.receive(source, ids[0], ids[0])
			answer := found(f.ask(source)[0], "paid")
			answer.Finding.JoinKey, answer.Finding.JoinsWith = ids[0], ids[1]
			f.ask(source, answer)
		}
		f.want([]any{f.payments(webhook.PaymentFilter{}), ok(f.Watch(ctx, shop, "psp", "payment"))(f).SameAs},
			"[[psp/order:paid] order]")
	})
}

func TestPaymentJoinsThePaidOneOfSeveralAttempts(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		for _, id := range []string{"a-failed", "b-paid", "c-failed", "payment"} {
			f.advance(time.Second)
			f.receive(source, id, id)
			answer := found(f.ask(source)[0], "paid")
			answer.Finding.JoinKey, answer.Finding.JoinsWith = "order", "payment"
			if id == "payment" {
				answer.Finding.JoinKey, answer.Finding.JoinsWith = "payment", "order"
			} else if id != "b-paid" {
				answer.Finding.Payment.State = webhook.PaymentFailed
			}
			f.ask(source, answer)
		}
		f.want(ok(f.Watch(ctx, shop, "psp", "payment"))(f).SameAs, "b-paid")
	})
}

func TestTestModeEventAtALiveSourceGoesNowhere(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		source, test := f.addSource("psp", lookups()), arrival("1", "pay1")
		test.TestMode = true
		s := &Submission{Tenant: shop, Source: source, Entries: []webhook.Entry{test.Entry("psp", "stripe")}}
		claims := f.commit(Round{Submissions: []*Submission{s}})
		stored := ok(f.Event(ctx, shop, s.Receipts[0].ID))(f)
		f.want([]any{
			len(claims), len(f.ask(source)), stored.Environment, len(stored.Deliveries), stored.PaymentID() == "",
		}, "[0 0 test 0 true]")
		f.want(code(f.Reprocess(ctx, act, stored.ID)), apperr.CodeConflict)
		f.want(code(f.Replay(ctx, act, stored.ID, webhook.Replay{EndpointID: "ep"})), apperr.CodeConflict)
	})
}

func TestProbeKeepsTheRateLimitAndGivesWayToHints(t *testing.T) {
	onBoth(t, func(f *fixture) {
		settings := lookups()
		settings.RateLimit = 1
		source := f.addSource("psp", settings)
		waits := func() bool {
			return ok(f.ReserveProbe(ctx, shop, "psp", webhook.LookupRequest{PaymentID: "a"}))(f).Wait > 0
		}
		f.want([]bool{waits(), waits()}, "[false true]")
		f.receive(source, "1", "live")
		f.want(len(f.ask(source)), 0)
		f.advance(time.Second)
		f.want([]any{waits(), len(f.ask(source))}, "[true 1]")
		f.want(code(f.Watch(ctx, shop, "psp", "a")), apperr.CodeNotFound)
	})
}

func TestDeletedSourcesOfOneIDKeepEachTenantsPaymentsApart(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.settlePayment(f.addSource("psp", lookups()), "a", "paid", webhook.WatchRequest{})
		f.must(f.DeleteSource(ctx, act, "psp"))
		other := webhook.Tenant{Env: shop.Env, ID: "other"}

		var statuses []string
		f.must(f.Write(ctx, LaneOfTenant(shop)|LaneOfTenant(other), func(t *Txn) error {
			for _, name := range []webhook.Tenant{other, shop} {
				key := resourceKey{Tenant: ok(t.ensureTenant(name))(f), ID: "a", SourceID: "psp"}
				statuses = append(statuses, name.ID+":"+ok(t.paymentIDs(key))(f)[0].Payment.Status)
			}
			return nil
		}))
		f.want(statuses, "[other: "+shop.ID+":paid]")
	})
}
