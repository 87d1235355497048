package console

import (
	"math"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var errStillPending = refusal{apperr.CodeConflict, "problem.still_pending"}

func (v *visit) postedErasure() webhook.Erasure {
	return webhook.Erasure{Reason: v.field("reason"), Force: v.field("force") != ""}
}

// ifForced counts an erasure's stakes only if it may end deliveries. Any other is refused while there are some.
func ifForced(count func(*visit) (stakes, error)) func(*visit) (stakes, error) {
	return func(v *visit) (stakes, error) {
		if !v.postedErasure().Force {
			return nil, nil
		}
		return count(v)
	}
}

// eventsCounted bounds what a payment's page reads to say what an erasure would end. The posted form counts among all
// events, so it is refused with the whole number if an older one is pending.
const eventsCounted = 200

// paymentStakes counts the pending deliveries of a payment's newest events.
func (v *visit) paymentStakes(events int) (stakes, error) {
	pending, err := v.PendingAboutPayment(v.ctx, v.tenant, v.id, events)
	return stakes{{"pending", pending}}, err
}

func postedPaymentStakes(v *visit) (stakes, error) { return v.paymentStakes(math.MaxInt) }

func eraseEvent(v *visit) error {
	erased, err := v.EraseEvent(v.ctx, v.tenant, v.id, v.postedErasure())
	if err != nil {
		return v.explainRefusedErasure(err, webhook.EventFilter{ID: v.id})
	}
	return v.done(erasureNotice(erased), linkTo("event", v.tenant, v.id))
}

func erasePayment(v *visit) error {
	sourceID := v.query.Get("source_id")
	erased, err := v.EraseResource(v.ctx, v.tenant, webhook.PaymentResource, v.id, nil, v.postedErasure())
	if err != nil {
		return v.explainRefusedErasure(err, webhook.EventFilter{ResourceID: v.id})
	}
	return v.done(erasureNotice(erased), linkTo("payment", v.tenant, v.id, "source_id", sourceID))
}

func erasureNotice(erased webhook.Erased) notice {
	if erased.Deliveries > 0 {
		return notice{Kind: "erased_and_ended", Count: erased.Deliveries}
	}
	return notice{Kind: "erased"}
}

// explainRefusedErasure rewords a refusal that is due to pending deliveries. The service's message names a field of
// the API, whereas the reader has a checkbox in a dialog.
func (v *visit) explainRefusedErasure(refused error, events webhook.EventFilter) error {
	if apperr.CodeOf(refused) != apperr.CodeConflict || v.postedErasure().Force {
		return refused
	}
	page, err := v.Events(v.ctx, v.tenant, events)
	if err == nil && slices.ContainsFunc(page.Data, func(e webhook.Event) bool {
		return e.Status() == webhook.Pending
	}) {
		return errStillPending
	}
	return refused
}
