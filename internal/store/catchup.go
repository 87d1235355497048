package store

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxCatchUpPause is the longest wait after a failed catch-up, unless the source's own period is longer.
const maxCatchUpPause = time.Minute

// recordCatchUp stores a page's contents and the position after it together, if the lease still holds.
func (r *reconciler) recordCatchUp(reply Reply) error {
	if r.catchUpLease != reply.Question.lease {
		return nil
	}
	r.catchUpLease = 0
	if reply.Error != "" {
		r.noteFailure("catch-up", reply)
		r.failures++
		r.catchUpAt = r.now + min(webhook.FailureGap(r.settings.Every, r.failures), max(r.settings.Every.Std(), maxCatchUpPause)).Microseconds()
		return nil
	}

	page := reply.Page
	r.position, r.failures, r.catchUpAt = page.Position, 0, r.now
	if page.Complete {
		r.lastRunAt, r.catchUpAt = r.now, r.now+r.settings.Every.Std().Microseconds()
	}
	if page.Gap != "" {
		r.lastError, r.lastErrorAt = "catch-up: "+page.Gap, r.now
		notice := webhook.Notice{Tenant: r.source.Tenant.ID, SourceID: r.source.ID, Reason: page.Gap}
		if err := r.notify(r.stamp(r.source.Ref), r.now, webhook.TypeSourceGap, notice); err != nil {
			return err
		}
	}
	missed := &Submission{Tenant: r.source.Tenant, Source: r.source, cause: webhook.CauseCatchUp}
	for _, arrival := range page.Arrivals {
		missed.Entries = append(missed.Entries, arrival.Entry(r.source.ID, r.source.Config.Provider))
	}
	if err := r.submit(missed); err != nil {
		return err
	}
	return r.hintChanged(page.Sightings)
}

// hintChanged asks for a lookup of each payment that is not as its last lookup found it.
func (r *reconciler) hintChanged(sightings []webhook.Sighting) error {
	var args database.Args
	marks := map[string]string{}
	for _, sighting := range sightings {
		if webhook.CheckPaymentID("", sighting.PaymentID) == nil {
			args.Add(r.source.Ref, sighting.PaymentID)
			marks[sighting.PaymentID] = sighting.Mark
		}
	}
	var known []*watch
	r.QueryAll(collectWatches(&known), selectWatches+byPayment, args)
	if err := r.Flush(); err != nil {
		return err
	}
	for _, w := range known {
		// A lookup in flight may be about to store an older answer than the list has.
		if w.mark == marks[w.paymentID] && w.lease == 0 {
			delete(marks, w.paymentID)
		}
	}
	changed := hints{}
	for paymentID := range marks {
		changed.add(r.source.Ref, paymentID, webhook.CauseCatchUp)
	}
	changed.save(r.txn)
	return nil
}
