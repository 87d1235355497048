package console

import (
	"cmp"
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

// paymentStakes counts the pending deliveries about a payment. It reads the events of every source, since an erasure
// reaches further than the page's own list.
func (v *visit) paymentStakes(sourceID string) (stakes, error) {
	watch, err := v.watchAt(sourceID)
	if err != nil {
		return nil, err
	}
	pending := 0
	for _, id := range slices.Compact([]string{v.id, cmp.Or(watch.SameAs, v.id)}) {
		filter := webhook.EventFilter{ResourceID: id}
		for more := id != ""; more; more = filter.After != "" {
			page, err := v.Events(v.ctx, v.tenant, filter)
			if err != nil {
				return nil, err
			}
			for _, event := range page.Data {
				if event.Source != nil || event.PaymentID() != "" {
					pending += countDeliveries(event, "pending")
				}
			}
			filter.After = page.Next
		}
	}
	return stakes{{"pending", pending}}, nil
}

func postedPaymentStakes(v *visit) (stakes, error) { return v.paymentStakes(v.query.Get("source_id")) }

// watchAt returns the zero value if the page's payment has no watch at a source.
func (v *visit) watchAt(sourceID string) (webhook.Watch, error) {
	if sourceID == "" {
		return webhook.Watch{}, nil
	}
	watch, err := optional(v.Watch(v.ctx, v.tenant, sourceID, v.id))
	return webhook.ZeroIfNull(watch), err
}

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
