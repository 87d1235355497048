package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// watchesAfter lets time pass, applies a retention of one hour and returns the watches that the source psp has left.
func (f *fixture) watchesAfter(wait time.Duration) (left []string) {
	f.t.Helper()
	f.expire(wait)
	for _, w := range ok(f.Watches(ctx, shop, "psp", webhook.WatchFilter{}))(f).Data {
		left = append(left, w.PaymentID)
	}
	return left
}

func TestRetentionRemovesAWatchAPeriodAfterItsLastRecheck(t *testing.T) {
	onBoth(t, func(f *fixture) {
		settings := lookups()
		settings.Every, settings.Recheck =
			webhook.Duration(webhook.Day), []webhook.Duration{webhook.Duration(3 * time.Hour)}
		source := f.addSource("psp", settings)
		f.settlePayment(source, "open", "pending", webhook.WatchRequest{})
		f.settlePayment(source, "final", "paid", webhook.WatchRequest{})
		f.want(f.watchesAfter(5*time.Hour), "[final open]")
		recheck := f.ask(source)
		f.want(f.watchesAfter(0), "[final open]")
		f.ask(source, found(recheck[0], "paid"))
		f.want(f.watchesAfter(59*time.Minute), "[final open]")
		f.want(f.watchesAfter(2*time.Minute), "[open]")
	})
}

func TestPaymentOutlivesItsRemovedWatch(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{Reference: "o-1"})
		f.want(f.watchesAfter(2*time.Hour), "[]")
		f.want(code(f.Watch(ctx, shop, "psp", "a")), apperr.CodeNotFound)
		f.want(f.payments(webhook.PaymentFilter{Reference: "o-1"}), "[psp/a:paid]")
		state := ok(f.State(ctx, shop, "payment", "a", nil))(f)
		f.want([]any{state.Version, state.Payment.State}, "[1 paid]")

		// The first announcement has gone with retention, so any that is listed from here on is a new one.
		f.receive(source, "evt_1", "a")
		f.ask(source, found(f.ask(source)[0], "paid"))
		f.want([]any{f.reconciled(), f.watchesAfter(0), f.watchesAfter(2 * time.Hour)}, "[[] [a] []]")
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{})
		f.want([]any{f.reconciled(), f.watchesAfter(0), f.watchesAfter(2 * time.Hour)}, "[[] [a] []]")
		f.settlePayment(source, "a", "refunded", webhook.WatchRequest{})
		f.want([]any{f.reconciled(), *ok(f.Watch(ctx, shop, "psp", "a"))(f).Payment.Reference}, "[[2 refunded] o-1]")
	})
}

func TestHintSavesAWatchThatRetentionWasAboutToRemove(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.settlePayment(source, "a", "paid", webhook.WatchRequest{})
		f.advance(2 * time.Hour)
		ok(f.runner().Retain(ctx, time.Hour))(f)
		f.receive(source, "evt_1", "a")
		f.want([]any{f.watchesAfter(0), len(f.ask(source))}, "[[a] 1]")
	})
}

func TestWatchThatWasGivenUpStaysForThePeriod(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		ok(f.PutWatch(ctx, shop, "psp", "unknown", webhook.WatchRequest{}))(f)
		f.advance(webhook.MaxWatch + webhook.Day)
		f.ask(source, payment.Result{
			Request: f.ask(source)[0], Failure: &payment.Failure{Message: "HTTP 404", StatusCode: 404},
		})
		f.want(f.watchesAfter(59*time.Minute), "[unknown]")
		f.want(f.watchesAfter(2*time.Minute), "[]")
	})
}

func TestWatchWithoutALookupGoesAPeriodAfterItWasLastPut(t *testing.T) {
	onBoth(t, func(f *fixture) {
		settings := webhook.SourceSettings{Provider: "adyen", Capture: "manual"}
		config := SourceConfig{SourceChange: webhook.SourceChange{SourceSettings: settings}}
		ok(f.CreateSource(ctx, act, "psp", config))(f)
		watch := func(id string) { ok(f.PutWatch(ctx, shop, "psp", id, webhook.WatchRequest{Reference: id}))(f) }
		watch("abandoned")
		watch("renewed")
		f.want(len(f.watchesAfter(59*time.Minute)), 2)
		watch("renewed")
		f.want(f.watchesAfter(2*time.Minute), "[renewed]")
		f.want(f.watchesAfter(time.Hour), "[]")
		// A notification that comes later still finds its reference.
		f.want([]int{ok(f.Unsettled(ctx, shop, "psp"))(f).Payments, f.count("payments")}, "[0 2]")
	})
}

func TestWatchesAreRemovedInSteps(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.must(f.withSource(ctx, shop, "psp", func(t *Txn, _ *Source) error {
			for _, id := range numbered(StepSize + 7) {
				t.recordsOf(source).Record(id).Watch = &payment.Watch{Since: t.Now}
			}
			return nil
		}))
		f.advance(2 * time.Hour)
		ok(f.runner().Retain(ctx, time.Hour))(f)
		ok(f.runner().Step(ctx))(f)
		f.want(f.count("watches"), 7)
		f.want(f.watchesAfter(0), "[]")
	})
}
