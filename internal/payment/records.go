package payment

import (
	"cmp"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Payment is what lookups have found of one id at a source. It outlives the watch and even the
// source, so that the same money is never announced twice.
type Payment struct {
	// Normalized is the payment in the fields that all providers share. It is nil until a lookup has found a payment
	// under this id.
	Normalized *webhook.Payment
	Version    int64
	Announced  bool // false while only a backfill has found the payment, or after a request to announce it again
	ChangedAt  time.Time

	Status          string
	Fingerprint     string
	ProviderVersion int64
	Warnings        []string
	Memo            string
	JoinKey         string

	Account string
	// Reference was given by the application, or inherited from an alias or a checkout. It takes precedence over the
	// one in the provider's answer.
	Reference string
	// SameAs is the id under which this one's money settles, if that is another.
	SameAs string
	// Erased is set once the payment's data has been erased. From then on the provider's answers are not kept.
	Erased bool
}

// Record is all that is stored about one id at a source.
type Record struct {
	ID      string
	Watch   *Watch // nil if the id is not watched
	Payment Payment
	search  *Search // what PrepareSearch has decided to ask for; it is not stored
}

// RecordSet holds the records of one source that a transaction has loaded. It cannot tell an id that was never loaded
// from one that is not stored, and gives an empty record for both. So the caller must first load every id that it
// passes to a rule or that Related returns, or the rule would take a known payment for a new one.
type RecordSet struct {
	byID    map[string]*Record
	records []*Record
}

// Record returns an id's record.
func (b *RecordSet) Record(id string) *Record {
	record := b.byID[id]
	if record == nil {
		if b.byID == nil {
			b.byID = map[string]*Record{}
		}
		record = &Record{ID: id}
		b.byID[id], b.records = record, append(b.records, record)
	}
	return record
}

// All returns the records in the order of their first use.
func (b *RecordSet) All() []*Record { return b.records }

// Hint makes a payment's lookup due, and starts a watch on the payment if it has none.
func (b *RecordSet) Hint(h webhook.Hint, cause webhook.LookupCause, now time.Time) {
	record := b.Record(h.PaymentID)
	if record.Watch == nil {
		record.Watch = &Watch{}
	}
	record.Watch.hint(h, cause, now)
}

// HintLate is Hint for a webhook that was stored without causing a lookup, as while the source's lookups were off.
// There can be a month of those, so their lookups get the lowest priority and do not hold up the payments that are
// being made now. A watch that is open keeps its priority.
func (b *RecordSet) HintLate(h webhook.Hint, now time.Time) {
	record, priority := b.Record(h.PaymentID), Background
	if record.Watch != nil && record.Watch.Open {
		priority = record.Watch.Priority
	}
	b.Hint(h, webhook.CauseWebhook, now)
	record.Watch.Priority = priority
}

// LookedUpSince reports whether a lookup has had an answer after the given time. If the watch has been deleted, the
// time of the payment's last change is the only evidence that is left.
func (r *Record) LookedUpSince(at time.Time) bool {
	return webhook.ZeroIfNull(r.Watch).CheckedAt.After(at) || r.Payment.ChangedAt.After(at)
}

// Put starts or renews a watch at the application's request. The caller must already have resolved an alias to its
// payment's id.
func (b *RecordSet) Put(id string, request webhook.WatchRequest, now time.Time) {
	payment := &b.Record(id).Payment
	payment.Reference = cmp.Or(request.Reference, payment.Reference)
	cause := webhook.CauseApplication
	if request.Backfill {
		cause = webhook.CauseBackfill
	}
	b.Hint(webhook.Hint{PaymentID: id, Account: request.Account}, cause, now)
}

// Listed asks for the lookup of a payment in a provider's list, unless it is as the last lookup found it.
func (b *RecordSet) Listed(listed ListedPayment, now time.Time) {
	record := b.Record(listed.PaymentID)
	// An equal fingerprint proves nothing while a lookup is in flight: that lookup may be about to store an older state
	// than the list shows, and nothing would correct it.
	if inFlight := record.Watch != nil && record.Watch.Lease != 0; inFlight ||
		record.Payment.Fingerprint != listed.Fingerprint {
		b.Hint(webhook.Hint{PaymentID: listed.PaymentID}, webhook.CauseCatchUp, now)
	}
}

// Query returns what a lookup of the record starts from.
func (r *Record) Query() Query {
	account := cmp.Or(webhook.ZeroIfNull(r.Watch).Account, r.Payment.Account)
	return Query{PaymentID: r.ID, Account: account, Known: r.Payment.Normalized, Memo: r.Payment.Memo, Search: r.search}
}

// Normalize returns the payment in a finding, with the first of these references that exists: the stored Reference, an
// alias's, the provider's, and the one that the last lookup found. A finding that names no subscription
// keeps the known one, since a lookup does not ask again for what cannot change.
func (p Payment) Normalize(found Finding) webhook.Payment {
	shape, given := *found.Payment, p.Reference
	for _, alias := range found.Aliases {
		given = cmp.Or(given, alias.Reference)
	}
	known := webhook.ZeroIfNull(p.Normalized)
	shape.Reference = cmp.Or(webhook.NullIfZero(given), shape.Reference, known.Reference)
	if shape.Subscription == nil {
		shape.Subscription, shape.Renewal = known.Subscription, known.Renewal || shape.Renewal
	}
	return shape
}

// Fold applies a finding that was made from a provider's webhooks, and returns the new version if the payment has
// changed. It ends the payment's watch, since there is nothing to ask.
func (r *Record) Fold(found Finding, account string, now time.Time) (update Update, changed bool) {
	p := &r.Payment
	if p.Memo, p.Account = found.Memo, cmp.Or(p.Account, account); found.Payment == nil {
		return update, false
	}
	shape := p.Normalize(found)
	if changed = p.Normalized == nil || !p.Announced || !shape.Equal(*p.Normalized) ||
		found.Status != p.Status; changed {
		p.Version, p.Announced, p.ChangedAt = webhook.NextVersion(p.Version, now), true, now
	}
	p.Normalized, p.Status, p.Warnings = &shape, found.Status, found.Warnings
	r.Watch = nil // It has only kept the payment in the list of those that are awaited.
	return r.update(shape, found), changed
}
