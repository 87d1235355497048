package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/settle"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutWatch says that the application knows a payment now. If the source reconciles, it asks for a
// lookup. Unless it is a backfill, it also sends the payment's waiting and failed deliveries again.
func (s *Store) PutWatch(ctx context.Context, name webhook.Tenant, sourceID, paymentID string, request webhook.WatchRequest) (shown webhook.Watch, err error) {
	err = s.withSource(ctx, name, sourceID, func(t *txn, source *Source) error {
		if err := catalog.CheckAccount(source.InForce, request.Account); err != nil {
			return err
		}
		b := t.book(source)
		record, err := b.resolve(&t.reader, paymentID)
		if err != nil {
			return err
		}
		if !request.Backfill {
			if err := t.resendPayment(source, slices.Compact([]string{paymentID, record.ID})); err != nil {
				return err
			}
		}
		if source.Config.Reconcile == nil {
			shown = webhook.Watch{PaymentID: paymentID, Since: timeOf(t.now), Warnings: []string{"the source has no reconcile settings, so the payment is not looked up"}}
			return nil
		}
		b.Put(record.ID, request, momentOf(t.now))
		t.dueSources = append(t.dueSources, source.Ref)
		shown = showWatch(paymentID, record, t.now)
		return nil
	})
	return shown, err
}

// resendPayment revives the deliveries of a source's events about a payment, under each of its ids.
func (t *txn) resendPayment(source *Source, ids []string) error {
	var list []*delivery
	for _, id := range ids {
		t.Query(collectDeliveries(&list), `SELECT found.* FROM events e INDEXED BY events_by_resource CROSS JOIN (`+selectDeliveries+`) found
			WHERE e.resource_id = $1 AND e.resource_id <> '' AND e.source_id = $2 AND e.tenant = $3 AND found.event = e.seq
			ORDER BY `+listedSeq, id, source.ID, source.tenantRef)
	}
	if err := t.loadQueuesOf(&list); err != nil {
		return err
	}
	for _, d := range list {
		if t.queue(d.endpoint).endpoint.closed() == "" {
			t.revive(d, wishWatch)
		}
	}
	return nil
}

// watched returns the record of a payment that has a watch, by any of its ids.
func (b *book) watched(r *reader, paymentID string) (*settle.Record, error) {
	record, err := b.resolve(r, paymentID)
	if err == nil && record.Watch == nil {
		err = notFound("watch on the payment", paymentID)
	}
	return record, err
}

// DeleteWatch stops a payment's lookups until the next hint. What was found and sent is remembered.
func (s *Store) DeleteWatch(ctx context.Context, act Act, sourceID, paymentID string) error {
	return s.withSource(ctx, act.Tenant, sourceID, func(t *txn, source *Source) error {
		record, err := t.book(source).watched(&t.reader, paymentID)
		if err != nil {
			return err
		}
		record.Watch = nil
		t.dueSources = append(t.dueSources, source.Ref) // its failures may have been all that kept the alarm on
		t.audit(act, "watch.delete", sourceID, paymentID)
		return nil
	})
}

// Watch describes one payment's watch.
func (s *Store) Watch(ctx context.Context, name webhook.Tenant, sourceID, paymentID string) (shown webhook.Watch, err error) {
	err = s.read(ctx, func(r *reader) error {
		source, err := r.source(name, sourceID)
		if err != nil {
			return err
		}
		record, err := newBook(source).watched(r, paymentID)
		if err != nil {
			return err
		}
		now, err := r.currentTime()
		shown = showWatch(paymentID, record, now)
		return err
	})
	return shown, err
}

func showWatch(askedID string, record *settle.Record, now int64) webhook.Watch {
	w, p := record.Watch, record.Payment
	shown := webhook.Watch{
		PaymentID: askedID, Account: cmp.Or(w.Account, p.Account), Status: webhook.NullIfZero(p.Status), Payment: p.Shape,
		Warnings: append([]string{}, p.Warnings...), Open: w.Open, Since: webhook.Time(w.Since),
		CheckedAt: timeOrNull(microsOf(w.CheckedAt)), ChangedAt: timeOrNull(microsOf(p.ChangedAt)), NextLookupAt: timeOrNull(max(dueMicros(w.DueAt), now)),
		FoundBy: w.FoundBy, SilentChanges: w.SilentChanges, LastError: webhook.NullIfZero(w.LastError),
	}
	if record.ID != askedID {
		shown.SameAs = record.ID
	}
	if w.Lease != 0 {
		shown.NextLookupAt = timeOrNull(now)
	}
	return shown
}

// Watches lists a source's watches.
func (s *Store) Watches(ctx context.Context, name webhook.Tenant, sourceID string, filter webhook.WatchFilter) (webhook.Page[webhook.Watch], error) {
	index, terms := "watches_by_seq", ""
	if filter.Silent {
		index, terms = "watches_silent", " AND silent_changes > 0"
	}
	if filter.Open {
		index, terms = "watches_open", terms+" AND open = 1"
	}
	if filter.Failing {
		index, terms = "watches_failing", terms+" AND failures > 0"
	}
	page := newPager[webhook.Watch](filter.Paging)
	within, err := wholeOf(name.Env).page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	err = s.read(ctx, func(r *reader) error {
		source, err := r.source(name, sourceID)
		if err != nil {
			return err
		}
		b := newBook(source)
		var ids []string
		r.Query(b.scanWatches(func(record *settle.Record) { ids = append(ids, record.ID) }),
			selectWatches+"INDEXED BY "+index+" WHERE source = $1 AND seq < $2"+terms+" ORDER BY seq DESC LIMIT $3", source.Ref, within.high, page.limit())
		now, err := r.currentTime()
		if err := cmp.Or(err, b.load(r, ids...)); err != nil {
			return err
		}
		for _, id := range ids {
			page.add(b.watches[id].seq, showWatch(id, b.Record(id), now))
		}
		return nil
	})
	return page.Page, err
}

// ReconcileNow makes a source's catch-up and the lookups of its open payments due.
// It goes in steps, so that deliveries go on however many are open.
func (s *Store) ReconcileNow(ctx context.Context, act Act, sourceID string) error {
	var source *Source
	var after, end Stamp
	err := s.withSource(ctx, act.Tenant, sourceID, func(t *txn, found *Source) error {
		if found.Config.Reconcile == nil {
			return errNoReconcile(sourceID)
		}
		source, end = found, t.stamp(found.Ref)
		r, err := t.reconciler(source)
		if err != nil {
			return err
		}
		r.Source.CatchUpNow(r.Now)
		t.dueSources = append(t.dueSources, source.Ref)
		t.audit(act, "source.reconcile", sourceID, "")
		return r.save()
	})
	for more := true; more && err == nil; {
		err = s.write(ctx, laneOf(source.Ref), func(t *txn) (err error) {
			after, more, err = t.lookUpOpenNow(source, after, end)
			return err
		})
	}
	return err
}

// lookUpOpenNow makes due one step of the open watches that began between two stamps, and returns how far it came.
func (t *txn) lookUpOpenNow(source *Source, after, end Stamp) (last Stamp, more bool, err error) {
	b := t.book(source)
	t.Query(b.scanWatches(func(record *settle.Record) {
		record.Watch.LookUpNow(momentOf(t.now))
		last = b.watches[record.ID].seq
	}), selectWatches+"INDEXED BY watches_open WHERE source = $1 AND open = 1 AND seq > $2 AND seq < $3 ORDER BY seq LIMIT $4", source.Ref, after, end, stepSize)
	err = t.Flush()
	t.dueSources = append(t.dueSources, source.Ref)
	return last, len(b.Records()) == stepSize, err
}
