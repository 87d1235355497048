package console

import (
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// sourceDeletion has a page of its own, since the source's page refreshes itself and would count again each time.
type sourceDeletion struct {
	webhook.Source
	Stakes stakes
}

func sourceStakes(v *visit) (stakes, error) {
	left, err := v.Unsettled(v.ctx, v.tenant, v.id)
	counted := stakes{{"open_payments", left.Payments}}
	if left.Orders > 0 { // A tenant that puts no orders need never hear of them.
		counted = append(counted, stake{"open_orders", left.Orders})
	}
	return counted, err
}

func showSourceDeletion(v *visit) (err error) {
	var page sourceDeletion
	if page.Stakes, err = sourceStakes(v); err != nil {
		return err
	}
	if page.Source, err = v.Source(v.ctx, v.tenant, v.id); err != nil {
		return err
	}
	return render(v, "source_delete", page)
}

func deleteSource(v *visit) error {
	if err := v.DeleteSource(v.ctx, v.tenant, v.id); err != nil {
		return err
	}
	return v.done(notice{Kind: "source_deleted"}, link("sources", "tenant", v.tenant))
}

// WatchStakes keep a page that showed a settled payment from ending the lookups of one that has opened again.
func (p paymentPage) WatchStakes() stakes {
	if !p.Watch.Open {
		return stakes{{"open_watch", 0}}
	}
	return stakes{{"open_watch", 1}}
}

func watchStakes(v *visit) (stakes, error) {
	watch, err := v.Watch(v.ctx, v.tenant, v.query.Get("source_id"), v.id)
	return paymentPage{Watch: &watch}.WatchStakes(), err
}

func removeWatch(v *visit) error {
	sourceID := v.query.Get("source_id")
	if err := v.DeleteWatch(v.ctx, v.tenant, sourceID, v.id); err != nil {
		return err
	}
	// The payment's own page is gone if the watch was all that was known of it.
	next := link("payments", "tenant", v.tenant)
	if v.Has(service.Inspect) {
		next = linkTo("source", v.tenant, sourceID)
	}
	return v.done(notice{Kind: "watch_removed"}, next)
}
