package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutWatch says that the application knows a payment now. It revives the payment's deliveries
// and, if the source reconciles, asks for a lookup.
func (s *Store) PutWatch(ctx context.Context, name webhook.Tenant, sourceID, paymentID string) (shown webhook.Watch, err error) {
	err = s.withSource(ctx, name, sourceID, func(t *txn, source *Source) error {
		var list []*delivery
		t.Query(collectDeliveries(&list), `SELECT found.* FROM events e INDEXED BY events_by_resource CROSS JOIN (`+selectDeliveries+`) found
			WHERE e.resource_id = $1 AND e.resource_id <> '' AND e.source_id = $2 AND e.tenant = $3 AND found.event = e.seq
			ORDER BY `+listedSeq, paymentID, sourceID, source.tenantRef)
		if err := t.loadQueuesOf(&list); err != nil {
			return err
		}
		for _, d := range list {
			if t.queue(d.endpoint).endpoint.closed() == "" {
				t.revive(d, wishWatch)
			}
		}

		if source.Config.Reconcile == nil {
			shown = webhook.Watch{PaymentID: paymentID, Since: timeOf(t.now)}
			return nil
		}
		hints{{source.Ref, paymentID}: webhook.CauseApplication}.save(t)
		shown, err = t.showWatch(source, paymentID)
		return err
	})
	return shown, err
}

// Watch describes one payment's watch.
func (s *Store) Watch(ctx context.Context, name webhook.Tenant, sourceID, paymentID string) (shown webhook.Watch, err error) {
	err = s.read(ctx, func(r *reader) error {
		source, err := r.source(name, sourceID)
		if err == nil {
			shown, err = r.showWatch(source, paymentID)
		}
		return err
	})
	return shown, err
}

func (r *reader) showWatch(source *Source, paymentID string) (webhook.Watch, error) {
	var list []*watch
	r.Query(collectWatches(&list), selectWatches+byPayment, source.Ref, paymentID)
	now, err := r.currentTime()
	if err != nil {
		return webhook.Watch{}, err
	}
	if len(list) == 0 {
		return webhook.Watch{}, notFound("watch on the payment", paymentID)
	}
	return list[0].show(now), nil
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
		var list []*watch
		r.Query(collectWatches(&list), selectWatches+"INDEXED BY "+index+" WHERE source = $1 AND seq < $2"+terms+" ORDER BY seq DESC LIMIT $3",
			source.Ref, within.high, page.limit())
		now, err := r.currentTime()
		for _, w := range list {
			page.add(w.seq, w.show(now))
		}
		return err
	})
	return page.Page, err
}

// ReconcileNow makes a source's catch-up and the lookups of its open payments due.
// It goes in steps, so that deliveries go on however many are open.
func (s *Store) ReconcileNow(ctx context.Context, act Act, sourceID string) error {
	var ref, after, end Stamp
	err := s.withSource(ctx, act.Tenant, sourceID, func(t *txn, source *Source) error {
		if source.Config.Reconcile == nil {
			return webhook.Errorf(webhook.CodeConflict, "the source %s has no reconcile settings; give it a token first", sourceID)
		}
		ref, end = source.Ref, t.stamp(source.Ref)
		t.Exec("UPDATE reconcilers SET catch_up_at = $2 WHERE source = $1 AND lease = 0 AND catch_up_at < $3", ref, t.now, int64(never))
		t.dueSources = append(t.dueSources, ref)
		t.audit(act, "source.reconcile", sourceID, "")
		return nil
	})
	for more := true; more && err == nil; {
		err = s.write(ctx, laneOf(ref), func(t *txn) (err error) {
			after, more, err = t.hastenLookups(ref, after, end)
			return err
		})
	}
	return err
}

// hastenLookups makes due one step of the open watches that began between two stamps, and returns how far it came.
func (t *txn) hastenLookups(source, after, end Stamp) (last Stamp, more bool, err error) {
	var list []*watch
	t.Query(collectWatches(&list), selectWatches+"INDEXED BY watches_open WHERE source = $1 AND open = 1 AND seq > $2 AND seq < $3 ORDER BY seq LIMIT $4",
		source, after, end, stepSize)
	if err := t.Flush(); err != nil {
		return 0, false, err
	}
	var due database.Args
	for _, w := range list {
		last = w.seq
		if w.lease == 0 && w.dueAt > t.now {
			due.Add(source, w.paymentID, t.now)
		}
	}
	t.ExecAll("UPDATE watches SET due_at = $3 "+byPayment, due)
	t.dueSources = append(t.dueSources, source)
	return last, len(list) == stepSize, nil
}
