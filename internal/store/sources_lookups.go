package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ProviderRequest is a request that this node may make to a source's provider.
type ProviderRequest struct {
	payment.Request
	Source *Source
	// The request must start between these two times, on this node's clock. If it started later its lease could end
	// before the answer is recorded.
	NotBefore, NotAfter time.Time
}

// LookupWork is what Store.RecordAndLease leaves for a source's worker to do.
type LookupWork struct {
	Source   *Source
	Requests []ProviderRequest
	Notices  []payment.Notice
	Next     time.Time // when to come back, on this node's clock; zero if there is nothing to do
}

// sourceTxn loads what the rules of package payment need of one source, and stores what they decide.
type sourceTxn struct {
	payment.Rules
	t       *Txn
	source  *Source
	records *recordSet
	stored  reconcilerRow
	// dueFrom is a time before which no lookup is due, or 0 if this transaction has not looked. Searches begin there.
	dueFrom int64
}

func (t *Txn) loadSourceTxn(source *Source) (*sourceTxn, error) {
	r := &sourceTxn{t: t, source: source, records: t.recordsOf(source)}
	err := t.Query(database.Into(r.stored.fields()...),
		"SELECT "+reconcilerColumns+" FROM reconcilers WHERE source = $1"+newest, source.Ref)
	r.Rules = payment.Rules{Now: t.Now, Source: r.stored.source(), Records: &r.records.RecordSet}
	if settings, options := source.InForce.Reconcile, t.store.options; settings != nil {
		r.Policy = payment.NewPolicy(*settings, options.Defaults.Timeout.Std()+delivery.LeaseMargin,
			options.FailingAfter)
	}
	return r, err
}

// whereReconciler finds the row of the source $1 for an update.
const whereReconciler = ` WHERE source = $1
	AND generation = (SELECT generation FROM reconcilers WHERE source = $1` + newest + ")"

// save queues the writes of the source's own row and of the notices.
func (r *sourceTxn) save() error {
	if row := reconcilerRowOf(r.Source); row != r.stored {
		r.t.Exec(`UPDATE reconcilers SET next_request_at = $2, paused_until = $3, backoff = $4, slowed_at = $5,
			failure_run = $6, catch_up_at = $7, lease = $8, position = $9, failures = $10, last_run_at = $11,
			last_gap = $12, last_gap_at = $13, catch_up_failing_since = $14, catch_up_error = $15,
			catch_up_error_at = $16, lookups_failing_since = $17, lookup_error = $18,
			lookup_error_at = $19, last_success_at = $20, failing = $21, silent_changes = $22, hurried_runs = $23,
			due_from = COALESCE(NULLIF(CAST($24 AS bigint), 0), due_from),
			generation = generation + `+r.t.generationIncrement()+
			whereReconciler, append(valuesOf(row.fields(), r.source.Ref), r.dueFrom)...)
	}
	for _, n := range r.Notices {
		notice := webhook.Notice{
			Tenant: r.source.Tenant.ID, SourceID: r.source.ID, PaymentID: n.PaymentID, Reason: n.Reason,
		}
		if err := r.t.addNotice(r.t.newStamp(r.source.Ref), r.Now, n.Type, notice); err != nil {
			return err
		}
	}
	return nil
}

// changeSourceState applies a rule to the state of a source's reconciliation, and wakes its worker after the commit.
func (t *Txn) changeSourceState(source *Source, change func(*payment.SourceState)) error {
	r, err := t.loadSourceTxn(source)
	if err != nil {
		return err
	}
	change(r.Source)
	t.wakeSource(source)
	return r.save()
}

// wakeSource makes this node look at a source's reconciliation after the commit.
func (t *Txn) wakeSource(source *Source) {
	if !slices.Contains(t.dueSources, source.Ref) {
		t.dueSources = append(t.dueSources, source.Ref)
	}
}

// OnSourceDue sets what is called, after each commit, with each source that it gave a lookup to make.
// It must be set before the store is shared, and must not block.
func (s *Store) OnSourceDue(notify func(stamp.Stamp)) { s.onSourceDue = notify }

// planned is the condition of the index watches_due.
const planned = "due_at < 9223372036854775807"

// DueSources lists the sources that have a request to make, or an alarm to raise, now or within the horizon.
// Of other nodes' lanes it lists only what is overdue.
func (s *Store) DueSources(ctx context.Context, horizon time.Duration) (due []stamp.Stamp, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if err != nil {
			return err
		}
		if due, err = r.sourcesDueBy(clock.Now.Add(horizon)); err != nil || len(due) == 0 {
			return err
		}
		others, err := r.othersLanes(clock.Now)
		if err != nil || others == 0 {
			return err
		}
		overdue, err := r.sourcesDueBy(clock.Now.Add(-ownerPatience))
		due = slices.DeleteFunc(due, func(source stamp.Stamp) bool {
			_, isOverdue := slices.BinarySearch(overdue, source)
			return others&LaneOf(source) != 0 && !isOverdue
		})
		return err
	})
	return due, err
}

// sourcesDueBy returns its sources in order.
func (r *Reader) sourcesDueBy(until time.Time) (due []stamp.Stamp, err error) {
	var lookups []string
	// Each priority gets its own subquery. With IN, PostgreSQL would walk the index from before due_from.
	for _, priority := range payment.Priorities {
		lookups = append(lookups, fmt.Sprintf(`(SELECT w.due_at FROM watches w%sWHERE w.source = r.source
			AND w.priority = %d AND %s AND w.due_at >= r.due_from AND w.due_at <= $1 LIMIT 1) IS NOT NULL`,
			r.IndexedBy("watches_due"), priority, planned))
	}
	err = r.Query(database.Collect(&due), "SELECT r.source FROM "+r.enabledReconcilers()+` r
		WHERE r.failing = 0 AND (r.catch_up_failing_since BETWEEN 1 AND $2 OR r.lookups_failing_since BETWEEN 1 AND $2)
		OR r.next_request_at <= $1 AND (r.catch_up_at <= $1 OR `+strings.Join(lookups, " OR ")+")",
		until.UnixMicro(), until.Add(-r.store.options.FailingAfter).UnixMicro())
	slices.Sort(due)
	return due, err
}

// RecordAndLease records a source's answers and leases up to room further requests, in one transaction.
func (s *Store) RecordAndLease(
	ctx context.Context, ref stamp.Stamp, answers []payment.Result, room int,
) (done LookupWork, err error) {
	err = s.Write(ctx, LaneOf(ref), func(t *Txn) error {
		if done.Source, err = t.sourceByRef(ref); err != nil || done.Source == nil ||
			done.Source.InForce.Reconcile == nil {
			return err
		}
		r, err := t.loadSourceTxn(done.Source)
		if err != nil {
			return err
		}
		if err := r.record(answers); err != nil {
			return err
		}
		if done.Requests, done.Next, err = r.lease(room); err != nil {
			return err
		}
		done.Notices = r.Notices
		t.dueSources = nil // the worker learns from done.Next when to come back, and need not be woken too
		return r.save()
	})
	if err != nil {
		return LookupWork{}, s.alarmIfDamaged(ctx, err)
	}
	return done, nil
}

func (r *sourceTxn) record(answers []payment.Result) error {
	if err := r.loadFor(answers); err != nil {
		return err
	}
	missed := &Submission{Tenant: r.source.Tenant, Source: r.source, cause: webhook.CauseCatchUp}
	for _, answer := range answers {
		switch {
		case answer.Request.Query.Search != nil:
			r.RecordSearch(answer)
		case answer.Request.IsLookup():
			r.RecordLookup(answer)
		case r.RecordCatchUp(answer):
			for _, arrival := range answer.Page.Arrivals {
				missed.Entries = append(missed.Entries, arrival.Entry(r.source.ID, r.source.Config.Provider))
			}
		}
	}

	if err := r.dropAbandonedCheckouts(); err != nil {
		return err
	}

	changes := &Submission{Tenant: r.source.Tenant}
	for _, update := range r.Updates {
		if update.Announce {
			changes.Entries = append(changes.Entries, reconciledEvent(r.source, update))
			continue
		}
		key := resourceKey{r.source.TenantRef, webhook.PaymentResource, update.PaymentID, r.source.ID}
		if _, err := r.t.putState(key, webhook.StateChange{Data: update.Body, Version: &update.Version},
			update.Erased); err != nil {
			return err
		}
	}
	if len(missed.Entries)+len(changes.Entries) == 0 {
		return nil
	}
	return r.t.submit(changes, missed)
}

// maxAttempts bounds how many payments of one reference and amount are compared with a finding.
const maxAttempts = 32

// loadFor loads every record that the rules can need to record the answers.
func (r *sourceTxn) loadFor(answers []payment.Result) error {
	var ids []string
	var joinKeys database.Args
	for _, answer := range answers {
		if answer.Request.IsLookup() {
			ids = append(append(ids, answer.Request.Query.PaymentID), payment.Related(answer.Finding)...)
		}
		if key := answer.Finding.JoinsWith; key != "" && answer.Request.Query.Known == nil {
			joinKeys.Add(r.source.TenantRef, r.source.ID, key)
		}
		for _, listed := range slices.Concat(answer.Page.Payments, answer.Finding.Matches) {
			if webhook.CheckPaymentID("", listed.PaymentID) == nil {
				ids = append(ids, listed.PaymentID)
			}
		}
	}
	var others []string
	if err := r.records.load(&r.t.Reader, ids...); err != nil {
		return err
	}
	err := r.t.QueryEach(database.Collect(&others), "SELECT id FROM payments"+r.t.IndexedBy("payments_by_join_key")+
		"WHERE tenant = $1 AND source_id = $2 AND join_key = $3 AND join_key <> '' LIMIT $4",
		joinKeys.With(maxAttempts))
	if err != nil {
		return err
	}
	for _, record := range r.Records.All() {
		if record.Payment.SameAs != "" {
			others = append(others, record.Payment.SameAs)
		}
	}
	return r.records.load(&r.t.Reader, others...)
}

func reconciledEvent(source *Source, update payment.Update) webhook.Entry {
	return webhook.Entry{Snapshot: true, Envelope: webhook.Envelope{Data: update.Body, Head: webhook.Head{
		Type: webhook.TypeReconciled,
		Resource: &webhook.Resource{
			Type: webhook.PaymentResource, ID: update.PaymentID, Version: &update.Version, Status: update.Status,
		},
		Payment: &update.Payment,
		Erased:  update.Erased,
		Source: &webhook.Origin{
			ID: source.ID, Provider: source.Config.Provider, ContentType: "application/json", Account: update.Account,
		},
	}}}
}

// lease checks the source's health, and leases what is due.
func (r *sourceTxn) lease(room int) (requests []ProviderRequest, next time.Time, err error) {
	t := r.t
	r.records.save(t) // the queries below must see what this transaction has changed
	room = min(room, r.Source.Requests(r.Policy, r.Now))
	var candidates []*payment.Record
	// With a bare parameter in place of either cast, SQLite compiles the statement anew whenever its value changes.
	err = t.QueryEach(r.records.scanWatches(func(record *payment.Record) { candidates = append(candidates, record) }),
		selectWatches+t.IndexedBy("watches_due")+"WHERE source = $2 AND priority = CAST($1 AS bigint) AND "+planned+
			" AND due_at >= (SELECT due_from FROM reconcilers WHERE source = $2"+newest+")"+
			" ORDER BY due_at LIMIT CAST($3 AS bigint)",
		database.Each(payment.Priorities).With(r.source.Ref, room+1))
	if err != nil {
		return nil, next, err
	}
	failing, err := r.failingWatches()
	if err != nil {
		return nil, next, err
	}
	var due []string
	r.dueFrom = r.Now.UnixMicro()
	for _, record := range candidates {
		r.dueFrom = min(r.dueFrom, record.Watch.DueAt.UnixMicro())
		if len(due) < room && !record.Watch.DueAt.After(r.Now) {
			due = append(due, record.ID)
		}
	}
	if err := r.records.load(&t.Reader, due...); err != nil {
		return nil, next, err
	}

	needed, err := r.prepareSearches(candidates)
	if err != nil {
		return nil, next, err
	}

	r.CheckHealth(failing)
	granted, next := r.Lease(needed, room, func() payment.Lease { return payment.Lease(t.newStamp(r.source.Ref)) })
	if len(needed) < len(candidates) { // Others may be due behind the searches that have ended.
		next = r.Now
	}
	for _, request := range granted {
		requests = append(requests, r.onThisNode(request))
	}
	if !next.IsZero() {
		next = t.local(next)
	}
	return requests, next, nil
}

func (r *sourceTxn) failingWatches() (payment.FailingWatches, error) {
	if r.Source.LookupFailures.Last == "" {
		return payment.FailingWatches{}, nil
	}
	t := r.t
	var failing, blaming stamp.Stamp
	err := t.Query(database.Into(&failing, &blaming),
		"SELECT COALESCE((SELECT seq FROM watches"+t.IndexedBy("watches_failing")+
			"WHERE source = $1 AND failures > 0 ORDER BY seq LIMIT 1), 0), COALESCE((SELECT seq FROM watches"+
			t.IndexedBy("watches_blaming")+
			"WHERE source = $1 AND blames_source = 1 LIMIT 1), 0)", r.source.Ref)
	return payment.FailingWatches{Any: failing != 0, BlameSource: blaming != 0}, err
}

func (r *sourceTxn) onThisNode(request payment.Request) ProviderRequest {
	start := r.t.local(request.StartAt)
	return ProviderRequest{
		Request: request, Source: r.source, NotBefore: start, NotAfter: start.Add(delivery.LeaseMargin / 2),
	}
}
