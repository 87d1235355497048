package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutWatch says that the application knows a payment now. If the source reconciles, it asks for a
// lookup. Unless it is a backfill, it also sends the payment's waiting and failed deliveries again.
func (s *Store) PutWatch(
	ctx context.Context, name webhook.Tenant, sourceID, paymentID string, request webhook.WatchRequest,
) (shown webhook.Watch, err error) {
	if request.Backfill && !request.Announce {
		call := &backfill{paymentID: paymentID, request: request}
		err = s.locks.sourceCalls.backfills.write(ctx, s, sourceName{name, sourceID}, call, (*Txn).putBackfills)
		return call.shown, err
	}
	err = s.withSource(ctx, name, sourceID, func(t *Txn, source *Source) error {
		shown, err = t.putWatch(source, paymentID, request)
		return err
	})
	return shown, err
}

// backfill is a call of PutWatch for an old payment. Those come by the thousand.
type backfill struct {
	paymentID string
	request   webhook.WatchRequest
	shown     webhook.Watch
}

func (t *Txn) putBackfills(source *Source, calls []*backfill) (err error) {
	ids := make([]string, len(calls))
	for i, call := range calls {
		ids[i] = call.paymentID
	}
	if err := t.recordsOf(source).load(&t.Reader, ids...); err != nil {
		return err
	}
	for _, call := range calls {
		if call.shown, err = t.putWatch(source, call.paymentID, call.request); err != nil {
			return err
		}
	}
	return nil
}

func (t *Txn) putWatch(source *Source, paymentID string, request webhook.WatchRequest) (none webhook.Watch, _ error) {
	if err := catalog.CheckAccount(source.InForce, request.Account); err != nil {
		return none, err
	}
	b := t.recordsOf(source)
	record, err := b.resolve(&t.Reader, paymentID)
	// A new watch adds a row, and so does announcing a payment again, so both count against the tenant's allowance.
	if err == nil && request.ByTenant && (record.Watch == nil || request.Announce) {
		err = t.spend(source.Tenant, NewWatches)
	}
	if err != nil {
		return none, err
	}
	if !request.Backfill {
		ids := slices.Compact([]string{paymentID, record.ID})
		if err := startResend(t, source, ids, request.ByTenant); err != nil {
			return none, err
		}
	}
	if request.Announce {
		record.Payment.Announced = false
		b.save(t) // The payment's order is sent again when the stored payment turns from unannounced to announced.
	}
	if catalog.FolderOf(source.InForce) != nil {
		return putReference(t, source, record, request)
	}
	if source.Config.Reconcile == nil {
		return webhook.Watch{
			PaymentID: paymentID, Since: webhook.Time(t.Now),
			Warnings: []string{notLookedUp},
		}, nil
	}
	b.Put(record.ID, request, t.Now)
	t.wakeSource(source)
	return showWatch(source, paymentID, record, t.Now), nil
}

// putReference handles a watch on a payment whose provider has no lookup. It stores the reference, and folds the
// payment again so that a new reference is announced. Until the payment comes it has a watch without a lookup, or it
// would be in no list.
func putReference(
	t *Txn, source *Source, record *payment.Record, request webhook.WatchRequest,
) (webhook.Watch, error) {
	p := &record.Payment
	p.Reference = cmp.Or(request.Reference, p.Reference)
	err := t.Fold(source, fact{PaymentID: record.ID})
	if p.Normalized == nil && !request.Backfill {
		record.Watch = &payment.Watch{Since: t.Now, Open: true}
		return showWatch(source, record.ID, record, t.Now), err
	}
	return webhook.Watch{
		PaymentID: record.ID, Account: p.Account, Status: webhook.NullIfZero(p.Status), Payment: p.Normalized,
		Since: webhook.Time(t.Now), ChangedAt: timeOrNull(p.ChangedAt), Reference: p.Reference,
		Warnings: append(slices.Clone(p.Warnings), hasNoLookup),
	}, err
}

// watched returns the record of a payment that has a watch, by any of its ids.
func watched(r *Reader, b *recordSet, paymentID string) (*payment.Record, error) {
	record, err := b.resolve(r, paymentID)
	if err == nil && record.Watch == nil {
		err = notFound("watch on the payment", paymentID)
	}
	return record, err
}

// DeleteWatch stops a payment's lookups until the next hint. What was found and sent is remembered.
func (s *Store) DeleteWatch(ctx context.Context, act Action, sourceID, paymentID string) error {
	return s.writeAct(ctx, act, func(t *Txn) error {
		source, err := t.source(act.Tenant, sourceID)
		if err != nil {
			return err
		}
		record, err := watched(&t.Reader, t.recordsOf(source), paymentID)
		if err != nil {
			return err
		}
		record.Watch = nil
		t.wakeSource(source) // its failures may have been all that kept the alarm on
		t.Audit(act, "watch.delete", sourceID, paymentID)
		return nil
	})
}

// Watch describes one payment's watch.
func (s *Store) Watch(
	ctx context.Context, name webhook.Tenant, sourceID, paymentID string,
) (shown webhook.Watch, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		source, err := r.source(name, sourceID)
		if err != nil {
			return err
		}
		record, err := watched(r, newRecordSet(source), paymentID)
		if err != nil {
			return err
		}
		clock, err := r.readClock()
		shown = showWatch(source, paymentID, record, clock.Now)
		return err
	})
	return shown, err
}

const (
	notLookedUp = "the source has no reconcile settings, so the payment is not looked up"
	hasNoLookup = "the provider has no lookup, so the payment follows from its webhooks alone"
)

func showWatch(source *Source, askedID string, record *payment.Record, now time.Time) webhook.Watch {
	w, p := record.Watch, record.Payment
	shown := webhook.Watch{
		PaymentID: askedID, SameAs: p.SameAs, Account: cmp.Or(w.Account, p.Account), Reference: p.Reference,
		Status: webhook.NullIfZero(p.Status), Payment: p.Normalized, Warnings: append([]string{}, p.Warnings...),
		Open: w.Open, Since: webhook.Time(w.Since), CheckedAt: timeOrNull(w.CheckedAt),
		ChangedAt: timeOrNull(p.ChangedAt), NextLookupAt: timeOrNull(w.DueAt), FoundBy: w.FoundBy,
		SilentChanges: w.SilentChanges, LastError: webhook.NullIfZero(w.LastError),
	}
	if record.ID != askedID {
		shown.SameAs = record.ID
	}
	switch {
	case catalog.KindOf(source.Config.Provider).HasNoLookup:
		shown.Warnings = append(shown.Warnings, hasNoLookup)
	case source.Config.Reconcile == nil: // A watch keeps its plan while lookups are off, but nothing carries that out.
		shown.NextLookupAt, shown.Warnings = nil, append(shown.Warnings, notLookedUp)
	case w.Lease != 0 || pace.IsDue(w.DueAt, now):
		shown.NextLookupAt = timeOrNull(now)
	}
	return shown
}

// Watches lists a source's watches.
func (s *Store) Watches(
	ctx context.Context, name webhook.Tenant, sourceID string, filter webhook.WatchFilter,
) (webhook.Page[webhook.Watch], error) {
	index, terms := "watches_by_seq", ""
	if filter.Silent {
		index, terms = "watches_silent", " AND silent_changes > 0"
	}
	if filter.Open || filter.Awaited {
		index, terms = "watches_open", terms+" AND open = 1"
	}
	if filter.Failing {
		index, terms = "watches_failing", terms+" AND failures > 0"
	}
	page := newPager[webhook.Watch](filter.Paging)
	within, err := stamp.All(name.Env).Page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	err = s.list(ctx, func(r *Reader) error {
		source, err := r.source(name, sourceID)
		if err != nil {
			return err
		}
		b, args := newRecordSet(source), []any{within.High, page.limit()}
		if filter.Awaited { // This passes over the open watches that have a payment, and over no others.
			terms += ` AND COALESCE((SELECT p.state FROM payments p
				WHERE p.id = watches.payment_id AND p.tenant = $4 AND p.source_id = $5), '') = ''`
			args = append(args, source.TenantRef, source.ID)
		}
		found, err := b.findWatches(r,
			r.IndexedBy(index)+"WHERE source = $1 AND seq > 0 AND seq < $2"+terms+" ORDER BY seq DESC LIMIT $3",
			args...)
		if err != nil {
			return err
		}
		ids := make([]string, len(found))
		for i, w := range found {
			ids[i] = w.ID
		}
		clock, err := r.readClock()
		if err := cmp.Or(err, b.load(r, ids...)); err != nil {
			return err
		}
		for _, w := range found {
			page.add(w.Seq, showWatch(source, w.ID, w.Record, clock.Now))
		}
		return nil
	})
	return page.Page, err
}

// HintUnsigned asks for a lookup on behalf of an unsigned webhook, which anyone can send. It first checks without a
// lock whether the hint would change anything or be refused. A flood of such requests would otherwise keep the lane
// locked, and hold up all its tenants.
func (s *Store) HintUnsigned(ctx context.Context, source *Source, paymentID string) error {
	var needless bool
	err := s.list(fair.WithOwner(ctx, fair.Owner{Source: source.ID}), func(r *Reader) error {
		record, err := r.admitUnsigned(source, newRecordSet(source), paymentID)
		if err != nil {
			return err
		}
		clock, err := r.readClock()
		needless = record.IsAboutToBeLookedUp(clock.Now)
		return err
	})
	if err != nil || needless {
		return err
	}
	return s.Write(ctx, LaneOf(source.Ref), func(t *Txn) error {
		record, err := t.admitUnsigned(source, t.recordsOf(source), paymentID)
		if err == nil {
			record.HintUnsigned(t.Now)
			t.wakeSource(source)
		}
		return err
	})
}

// admitUnsigned returns the record to look up, unless the source has changed or has no room for another unknown id.
func (r *Reader) admitUnsigned(source *Source, b *recordSet, paymentID string) (*payment.Record, error) {
	stored, err := r.sourceByRef(source.Ref)
	if err != nil || stored == nil || !stored.SameRevision(source) {
		return nil, cmp.Or(err, ErrStaleSource)
	}
	record, err := b.resolve(r, paymentID)
	if err != nil || !record.IsUnknown() {
		return record, err
	}
	var count int
	err = r.Query(database.Into(&count),
		"SELECT COUNT(*) FROM watches"+r.IndexedBy("watches_unconfirmed")+"WHERE source = $1 AND unconfirmed = 1",
		source.Ref)
	if err == nil && count >= payment.MaxUnconfirmed {
		err = apperr.Errorf(apperr.CodeUnavailable,
			"too many unknown payments are waiting for their lookup; try again shortly")
	}
	return record, err
}

// startResend starts a job for each of a payment's ids. It sends again the waiting and failed deliveries of the events
// that the source has now under that id.
func startResend(t *Txn, source *Source, ids []string, byTenant bool) error {
	for _, id := range ids {
		job := Job{Kind: jobResendPayment, Subject: source.Ref, Name: id, ByTenant: byTenant}
		job.Rows.High = t.newStamp(source.Ref)
		if err := startJob(t, job); err != nil {
			return err
		}
	}
	return nil
}

// resendPayment resends the deliveries of the payment's next events, about StepSize of them. It never splits an event,
// since the job's position is an event's stamp.
func resendPayment(t *Txn, job *Job) (bool, error) {
	var events []stamp.Stamp
	rows, seq := 0, t.AsIndexed("e.seq")
	err := t.Query(func(row database.Row) error {
		var event stamp.Stamp
		var deliveries int
		err := row.Scan(&event, &deliveries)
		if rows < StepSize {
			events, rows, job.Rows.Low = append(events, event), rows+max(deliveries, 1), event+1
		}
		return err
	}, "SELECT e.seq, (SELECT COUNT(*) FROM deliveries d WHERE d.event = e.seq) FROM sources s CROSS JOIN events e"+
		t.IndexedBy("events_by_resource")+`
		WHERE s.ref = $1 AND e.resource_id = $2 AND e.resource_id <> '' AND e.source_id = s.id AND e.tenant = s.tenant
		AND `+seq+" >= $3 AND "+seq+" < $4 ORDER BY "+seq+" LIMIT CAST($5 AS bigint)",
		job.Subject, job.Name, job.Rows.Low, job.Rows.High, StepSize)
	if err != nil {
		return false, err
	}
	list, err := t.deliveriesOfEvents(events...)
	for _, d := range list {
		if d.Queue.Policy.Closed() == "" && mayResend(*job, d) {
			t.Rules.Resend(d, delivery.CommandWatch)
		}
	}
	return rows < StepSize, err
}

// mayResend reports whether a job may resend a delivery. One that a tenant's own key has asked for skips a delivery
// that has had webhook.MaxReplayedAttempts, or repeating the request would fill the disk with attempts. A delivery that
// is still queued is always allowed, since it is only made due and gets no new schedule.
func mayResend(job Job, d *delivery.Delivery) bool {
	return !job.ByTenant || d.State.Queued() || d.Attempts < webhook.MaxReplayedAttempts
}
