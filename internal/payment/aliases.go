package payment

import (
	"cmp"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// progress is how near a payment has come to bringing money.
type progress int

const (
	endedUnpaid progress = iota
	undecided
	moneyTaken
)

func progressOf(shape *webhook.Payment) progress {
	switch webhook.ZeroIfNull(shape).State {
	case webhook.PaymentFailed, webhook.PaymentCancelled, webhook.PaymentExpired:
		return endedUnpaid
	case webhook.PaymentPaid, webhook.PaymentRefunded, webhook.PaymentChargedBack:
		return moneyTaken
	default:
		return undecided
	}
}

// EndedUnpaid reports whether a payment has ended without bringing money.
func EndedUnpaid(p *webhook.Payment) bool { return progressOf(p) == endedUnpaid }

// targetOf returns the id under which a record's money is reported, if the record is only an alias of that. An id under
// which a payment has been found never becomes an alias, because versions of it have been stored under that id.
func (s *Rules) targetOf(record *Record, found Finding) Alias {
	switch {
	case record.Payment.Normalized != nil:
		return Alias{}
	case isID(found.SameAs.PaymentID) && found.SameAs.PaymentID != record.ID:
		return found.SameAs
	case found.JoinsWith == "":
		return Alias{PaymentID: record.Payment.SameAs}
	}
	return Alias{PaymentID: s.matchByKey(record, found)}
}

// matchByKey returns the id of the payment whose JoinKey equals the finding's JoinsWith, or "". Several attempts to pay
// one order share a key, so the one that has come furthest is chosen. A finding that says paid is never joined to an
// attempt that ended unpaid: an alias sends no event of its own, so the shop would never hear of that money.
func (s *Rules) matchByKey(record *Record, found Finding) string {
	var best *Record
	if record.Payment.SameAs != "" {
		best = s.Records.Record(record.Payment.SameAs)
	}
	for _, other := range s.Records.All() {
		if other.Payment.JoinKey == found.JoinsWith &&
			(best == nil || progressOf(other.Payment.Normalized) > progressOf(best.Payment.Normalized)) {
			best = other
		}
	}
	if best == nil || progressOf(found.Payment) == moneyTaken && progressOf(best.Payment.Normalized) == endedUnpaid {
		return ""
	}
	return best.ID
}

// isAhead reports whether a finding is nearer to being paid than the target, which only a key and no id links it with.
func isAhead(found Finding, target *Record) bool {
	return found.Payment != nil && found.JoinsWith != "" &&
		progressOf(found.Payment) > progressOf(target.Payment.Normalized)
}

// join makes one id an alias of another. The target inherits the alias's reference if it has none. If either has been
// erased both count as erased, or a lookup under the other id would store the payer's data again.
func (s *Rules) join(alias, target *Record, providersReference string) {
	erased := target.Payment.Erased || alias.Payment.Erased
	alias.Payment.SameAs, alias.Payment.Erased, target.Payment.Erased = target.ID, erased, erased
	target.Payment.Reference = cmp.Or(target.Payment.Reference, alias.Payment.Reference, providersReference)
}

// absorb ends the watch of an alias, whose payment has just been looked up, and returns the cause to record for that
// lookup. If the lookup was a backfill and the alias's watch was not, the cause becomes the application's. Otherwise a
// payment that somebody is waiting for under its other id would not be announced.
func (s *Rules) absorb(alias *Record, into *Watch, cause webhook.LookupCause) webhook.LookupCause {
	w := alias.Watch
	alias.Watch = nil
	if w == nil || w.Cause == webhook.CauseBackfill {
		return cause
	}
	// A hint that still waits on the alias may tell of a change that came after this lookup had read the payment.
	if w.Cause != webhook.CauseSchedule {
		into.hint(webhook.Hint{}, w.Cause, s.Now)
	}
	if cause == webhook.CauseBackfill {
		return webhook.CauseApplication
	}
	return cause
}

// TakeAliases makes the other ids in a folded finding aliases of its payment. Webhooks can come in any order, so some
// may have been stored under such an id before it was known to be an alias. TakeAliases returns the memos of those ids,
// which the caller must fold into the payment or their facts would be lost.
func (b *RecordSet) TakeAliases(record *Record, found Finding) (memos []string) {
	for _, id := range Related(found) {
		alias := &b.Record(id).Payment
		if alias.SameAs != "" || id == record.ID {
			continue
		}
		b.Record(id).Watch = nil // No payment will come under this id.
		if alias.SameAs = record.ID; alias.Memo != "" {
			memos = append(memos, alias.Memo)
		}
	}
	return memos
}

// A shop may know only the id of a checkout, such as a preference of Mercado Pago, for which several payments
// are made. Each settles under its own id, and needs the reference that the shop gave the checkout.

// inheritReference gives a payment the reference of its checkout, unless it has been given one.
func (r *Record) inheritReference(checkout *Record) {
	r.Payment.Reference = cmp.Or(r.Payment.Reference, checkout.Payment.Reference)
}

// meetCheckout gives a payment that is found for the first time the reference of its checkout, and makes the checkout's
// lookup due. A webhook can name the payment before a lookup of the checkout has led to it. The payment's first event
// would then lack the reference, and the checkout's next lookup may be hours away. A subscription counts as a
// checkout, also for a payment that was found before the provider had linked the two.
func (s *Rules) meetCheckout(record *Record, found Finding) {
	known, subscription := record.Payment.Normalized, subscriptionOf(found.Payment)
	if known != nil && (known.Subscription != nil || subscription == "") {
		return
	}
	for _, id := range []string{subscription, found.Checkout} {
		if !isID(id) {
			continue
		}
		checkout := s.Records.Record(id)
		if record.inheritReference(checkout); checkout.Watch != nil && checkout.Watch.Open {
			checkout.Watch.LookUpNow(s.Now)
		}
	}
}

func subscriptionOf(p *webhook.Payment) string {
	return webhook.ZeroIfNull(webhook.ZeroIfNull(p).Subscription)
}

// passReferenceToRenewals keeps the reference that the shop gave a subscription's first payment under the id of the
// subscription, where the renewals inherit it. One that the provider knows too needs no record.
func (s *Rules) passReferenceToRenewals(record *Record, found Finding) {
	id, given := subscriptionOf(found.Payment), record.Payment.Reference
	if !isID(id) || found.Payment.Renewal || given == "" {
		return
	}
	subscription := &s.Records.Record(id).Payment
	if subscription.Reference != "" || given != webhook.ZeroIfNull(found.Payment.Reference) {
		subscription.Reference = given
	}
}
