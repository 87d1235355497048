package payment

import (
	"net/http"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Rules changes the watches and payments of one source in one transaction. The caller first has it record the answers
// in hand, and then lease further requests.
type Rules struct {
	Policy  Policy
	Now     time.Time
	Source  *SourceState
	Records *RecordSet

	// The caller must store these too, beside Source and the records.
	Updates []Update
	Notices []Notice
}

// Update is a new version of a payment.
type Update struct {
	PaymentID, Account, Status string
	Version                    int64
	Payment                    webhook.Payment
	Body                       []byte
	Erased                     bool // the body is null, in place of the provider's answer
	// Announce sends payment.reconciled. Without it the version only becomes the payment's state.
	Announce bool
}

func (r *Record) update(shape webhook.Payment, found Finding) Update {
	p := r.Payment
	update := Update{
		PaymentID: r.ID, Account: p.Account, Status: found.Status, Version: p.Version, Payment: shape, Body: found.Body,
		Announce: p.Announced,
	}
	if p.Erased {
		update.Body, update.Erased = webhook.NoData(), true
	}
	return update
}

// Related returns the other ids whose records RecordLookup can need for a finding. It also needs the
// record's own SameAs, and any record whose JoinKey is the finding's JoinsWith.
func Related(found Finding) []string {
	ids := append([]string{found.SameAs.PaymentID, found.Checkout, subscriptionOf(found.Payment)}, found.Leads...)
	for _, alias := range found.Aliases {
		ids = append(ids, alias.PaymentID)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return !isID(id) })
}

func isID(id string) bool { return webhook.CheckPaymentID("", id) == nil }

// RecordLookup applies what came of a lookup, unless its lease has been taken over. A payment has
// one lease at a time, so an older lookup can never overtake a newer one.
func (s *Rules) RecordLookup(answer Result) {
	s.Source.charge(answer, s.Policy)
	record := s.Records.Record(answer.Request.Query.PaymentID)
	w := record.Watch
	if w == nil || w.Lease != answer.Request.Lease {
		return
	}
	switch failure := answer.Failure; {
	case failure == nil:
		s.Source.lookupSucceeded(s.Policy, s.Now)
		s.found(record, answer.Request.Query.Account, answer.Finding)
	case failure.Local:
		w.DueAt = s.Now.Add(max(failure.Rest, time.Second))
	case w.Unconfirmed && !failure.concernsAll():
		s.failedUnconfirmed(record, *failure)
	default:
		s.failed(record, answer)
	}
	if expired := w.expire(s.Now); expired && w.Unconfirmed {
		record.Watch = nil
	} else if expired && record.Watch != nil {
		s.Notices = append(s.Notices,
			Notice{Type: webhook.TypeWatchExpired, PaymentID: record.ID, Reason: "no final status in 30 days"})
	}
	w.release(s.Now)
}

func (s *Rules) failed(record *Record, answer Result) {
	w, failure := record.Watch, *answer.Failure
	if w.FailingSince.IsZero() {
		w.FailingSince = s.Now
	}
	// Only a failure that points at the source counts towards its alarm, or one bad id would have a working source
	// reported as failing. A 404 for an id that no signed webhook has named does not count, since an application can
	// watch an id that does not exist. A 404 for a signed id does, since the token is then probably of another account.
	// Once another lookup has succeeded since this one began to fail, the fault is with this payment alone, unless the
	// failure is of a kind that any request would meet.
	invented := failure.StatusCode == http.StatusNotFound && !w.Signed
	w.BlamesSource = failure.concernsAll() || !invented && !s.Source.LastSuccessAt.After(w.FailingSince)
	w.fail(failure, s.Policy, s.Now)
	s.Source.lookupFailed(answer, w.BlamesSource, s.Policy, s.Now)
}

func (s *Rules) found(record *Record, account string, found Finding) {
	w, p := record.Watch, &record.Payment
	cause, unsigned := w.Cause, w.Unconfirmed
	w.answered(s.Now)
	// An unsigned hint may have come during this lookup. Unless the id has proved to be a payment of its own, the watch
	// stays unconfirmed for that next lookup, or repeating an unsigned request would gain the priority of a signed one.
	w.Unconfirmed = unsigned && w.HintedDuringLookup &&
		(found.Payment == nil || s.targetOf(record, found).PaymentID != "")
	passOn := func(h webhook.Hint) {
		if unsigned {
			s.Records.Record(h.PaymentID).passUnsignedOn(s.Now)
		} else {
			s.Records.Hint(h, cause, s.Now)
		}
	}
	for _, id := range found.Leads {
		if isID(id) {
			s.Records.Record(id).inheritReference(record)
			passOn(webhook.Hint{PaymentID: id, Account: account})
		}
	}

	switch target := s.targetOf(record, found); {
	case target.PaymentID != "":
		p.Status, p.Fingerprint = found.Status, found.Fingerprint
		other := s.Records.Record(target.PaymentID)
		s.join(record, other, target.Reference)
		passOn(webhook.Hint{PaymentID: other.ID, Account: account, Signed: w.Signed})
		// This id has come further than the one that its key links it with. Either the other's lookup will catch up, or
		// they are two attempts to pay and a later lookup will separate them. The watch stays open for the second case.
		if isAhead(found, other) {
			w.keepOpen(s.Policy, s.Now)
			w.Unchanged++
		} else {
			// The alias needs no watch any more. If a hint came during this lookup, the lookup of the other id that was
			// just asked for covers it.
			record.Watch = nil
		}
	case found.Payment != nil:
		p.Account, p.SameAs = account, ""
		s.meetCheckout(record, found)
		s.foundPayment(record, cause, found)
	case found.Status == "" && !w.HintedDuringLookup: // the id only pointed to others
		record.Watch = nil
	default:
		p.Account, p.Status, p.Fingerprint, p.Warnings = account, found.Status, found.Fingerprint, found.Warnings
		p.Memo = found.Memo
		w.Unchanged++
		if found.Final {
			w.close(nil, s.Now)
		} else {
			w.keepOpen(s.Policy, s.Now)
		}
	}
}

func (s *Rules) foundPayment(record *Record, cause webhook.LookupCause, found Finding) {
	w, p := record.Watch, &record.Payment
	// A lagging replica of the provider can answer with an older version. Storing that would take the payment back, as
	// from paid to pending, so it is ignored and the payment is looked up again.
	if found.Version < p.ProviderVersion {
		w.Unchanged++
		w.keepOpen(s.Policy, s.Now)
		return
	}
	for _, alias := range found.Aliases {
		if !isID(alias.PaymentID) || alias.PaymentID == record.ID {
			continue
		}
		if other := s.Records.Record(alias.PaymentID); other.Payment.Normalized == nil {
			s.join(other, record, alias.Reference)
			cause = s.absorb(other, w, cause)
		}
	}

	s.passReferenceToRenewals(record, found)
	shape, first := p.Normalize(found), p.Normalized == nil
	moved := !first && movedAtProvider(*p, found)
	changed := first || moved || !shape.Equal(*p.Normalized)
	// A backfill imports old payments without sending payment.reconciled, since the shop would ship those orders again.
	// Such a payment is first announced when it changes at the provider, or when a webhook, the application or catch-up
	// names it.
	announce := p.Announced || moved || cause != webhook.CauseBackfill && (first || cause != webhook.CauseSchedule)
	if changed || announce && !p.Announced {
		p.Version, p.Announced = webhook.NextVersion(p.Version, s.Now), announce
		s.Updates = append(s.Updates, record.update(shape, found))
	}
	if w.Unchanged++; changed {
		p.ChangedAt, w.FoundBy, w.Unchanged = s.Now, cause, 0
	}
	// A silent change is one that no webhook led to, and their count shows the operator that webhooks are being lost.
	// Finding a payment for the first time is not one if it is still open and the application asked about it.
	if news := moved || first && (found.Final || cause == webhook.CauseCatchUp); news &&
		cause != webhook.CauseWebhook && cause != webhook.CauseBackfill {
		w.SilentChanges++
		s.Source.SilentChanges++
	}
	if found.Status != p.Status {
		w.FinalAt = time.Time{}
	}
	p.Normalized, p.Status, p.Fingerprint, p.ProviderVersion = &shape, found.Status, found.Fingerprint, found.Version
	p.Warnings, p.Memo, p.JoinKey = found.Warnings, found.Memo, found.JoinKey
	if found.Final {
		w.close(s.rechecksOf(found), s.Now)
	} else {
		w.keepOpen(s.Policy, s.Now)
	}
}

// movedAtProvider reports whether the payment itself has changed at the provider: its fingerprint, its refunded amount
// or its dispute. A new reference, for example, is not such a change.
func movedAtProvider(before Payment, found Finding) bool {
	was, is := before.Normalized, found.Payment
	refunded := was.Refunded != nil && is.Refunded != nil && *was.Refunded != *is.Refunded
	return found.Fingerprint != before.Fingerprint || refunded ||
		webhook.ZeroIfNull(was.Dispute) != webhook.ZeroIfNull(is.Dispute)
}

func (s *Rules) rechecksOf(found Finding) []webhook.Duration {
	if s.Policy.Recheck == nil && found.Unlisted {
		return webhook.DefaultRecheck
	}
	return s.Policy.Recheck
}
