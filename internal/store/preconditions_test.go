package store

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAPreconditionIsReadInTheTransactionOfItsAction(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		source := f.addSource("psp", lookups())
		ok(f.PutWatch(ctx, shop, "psp", "p1", webhook.WatchRequest{}))(f)
		f.publish("a")
		f.CountSignedRefusal(source, webhook.RefusedTooLarge, "no", f.now()) // Saving it would wait for the lane.

		// With no connection left for reading, only the action's own transaction can answer.
		for range cap(f.readers) {
			f.readers <- struct{}{}
		}
		refusal, refused := errors.New("refused"), act
		refused.Provided = func(ctx context.Context) error {
			f.want(ok(f.Endpoint(ctx, shop, "ep"))(f).Health.InFlight, 1)
			f.want(ok(f.Source(ctx, shop, "psp"))(f).Reconciliation.OpenPayments, 1)
			return refusal
		}
		failure := func(_ int, err error) error { return err }
		for i, err := range []error{
			f.DeleteEndpoint(ctx, refused, "ep"), f.DeleteSource(ctx, refused, "psp"), f.LiftHold(ctx, refused),
			f.DeleteWatch(ctx, refused, "psp", "p1"), failure(f.Dismiss(ctx, refused, "a", "")),
			failure(f.EraseEvent(ctx, refused, "a", true)),
			failure(f.EraseResource(ctx, refused, webhook.PaymentResource, "p1", nil, true)),
		} {
			if !errors.Is(err, refusal) {
				f.t.Errorf("action %d ended with %v", i, err)
			}
		}
		for range cap(f.readers) {
			<-f.readers
		}
	})
}

func TestWhatAnErasureWouldEndIsCountedAmongTheNewestEvents(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		var events []webhook.Publication
		for i := range 30 {
			events = append(events, event("p1:"+strconv.Itoa(i)))
		}
		events[0].Resource.Type = "refund"
		f.commit(Round{Submissions: []*Submission{f.submission(events...)}})
		f.wantRowsAtMost(10, "the count", func() { f.want(ok(f.PendingAboutPayment(ctx, shop, "p1", 20))(f), 20) })
		f.want(ok(f.PendingAboutPayment(ctx, shop, "p1", 100))(f), 29)
		f.want(ok(f.EraseResource(ctx, act, webhook.PaymentResource, "p1", nil, true))(f), 29)
	})
}
