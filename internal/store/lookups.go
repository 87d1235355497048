package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// recordLookups applies the replies whose leases still hold. A payment has one lease at a time,
// so an older lookup can never overtake a newer one.
func (r *reconciler) recordLookups(replies []Reply) error {
	byLease := map[Stamp]Reply{}
	var args database.Args
	for _, reply := range replies {
		byLease[reply.Question.lease] = reply
		args.Add(r.source.Ref, reply.Question.PaymentID, reply.Question.lease)
	}
	var list []*watch
	r.QueryAll(collectWatches(&list), selectWatches+byPayment+" AND lease + 0 = $3", args)
	if err := r.Flush(); err != nil || len(list) == 0 {
		return err
	}

	changes := &Submission{Tenant: r.source.Tenant}
	for _, w := range list {
		reply := byLease[w.lease]
		hinted := w.hints != reply.Question.hints
		w.lease = 0
		if reply.Error != "" {
			r.noteFailure("lookup of "+w.paymentID, reply)
			w.failures, w.lastError = w.failures+1, reply.Error
			w.dueAt = r.now + webhook.FailureGap(r.settings.Every, w.failures).Microseconds()
		} else if r.apply(w, reply.Finding) {
			changes.Entries = append(changes.Entries, r.reconciled(w.paymentID, reply.Finding))
		}

		switch {
		case hinted:
			w.open, w.dueAt = 1, r.now-hintLead
		case w.open == 1 && r.now-w.seq.micros() >= webhook.MaxWatch.Microseconds():
			w.open, w.dueAt = 0, never
			notice := webhook.Notice{Tenant: r.source.Tenant.ID, SourceID: r.source.ID, PaymentID: w.paymentID, Reason: "no final status in 30 days"}
			if err := r.notify(r.stamp(r.source.Ref), r.now, webhook.TypeWatchExpired, notice); err != nil {
				return err
			}
		}
		if !hinted && reply.Error == "" {
			w.cause = webhook.CauseSchedule
		}
	}
	r.saveWatches(list)
	return r.submit(changes)
}

// apply takes a provider's answer into the watch, and reports whether the payment has changed.
func (r *reconciler) apply(w *watch, found webhook.Finding) (changed bool) {
	first := w.checkedAt == 0
	w.checkedAt, w.failures, w.lastError = r.now, 0, ""
	stale := found.Version < w.providerVersion // as a lagging replica of the provider would answer
	if changed = first || !stale && found.Mark != w.mark; changed {
		w.status, w.mark, w.providerVersion = found.Status, found.Mark, found.Version
		w.changedAt, w.foundBy, w.unchanged = r.now, w.cause, 0
		// The first sight of an open payment that the application asked about is no news.
		if w.cause != webhook.CauseWebhook && (!first || found.Final || w.cause == webhook.CauseCatchUp) {
			w.silentChanges++
			r.silentChanges++
		}
	} else {
		w.unchanged++
	}
	w.open, w.dueAt = 1, r.now+webhook.LookupGap(r.settings.Every, w.unchanged).Microseconds()
	if found.Final && !stale {
		w.open, w.dueAt = 0, never
	}
	return changed
}

func (r *reconciler) reconciled(paymentID string, found webhook.Finding) webhook.Entry {
	return webhook.Entry{Snapshot: true, Envelope: webhook.Envelope{Data: found.Body, Head: webhook.Head{
		Type:     webhook.TypeReconciled,
		Resource: &webhook.Resource{Type: webhook.PaymentResource, ID: paymentID, Status: found.Status},
		Source:   &webhook.Origin{ID: r.source.ID, Provider: r.source.Config.Provider, ContentType: "application/json"},
	}}}
}
