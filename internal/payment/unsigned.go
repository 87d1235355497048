package payment

import (
	"cmp"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Anyone can send an unsigned webhook, so it must not be able to use up a source's rate limit or fill its tables. Its
// lookup waits behind those of signed hints. If nothing else has named the id, its watch is unconfirmed: a source can
// have only so many of those, and one whose id the provider does not know is deleted without a notice.

const (
	// MaxUnconfirmed is how many watches a source can have that are unconfirmed.
	MaxUnconfirmed = 1000
	// unconfirmedTries allows for a provider whose API lags behind its webhooks.
	unconfirmedTries = 3
)

// IsUnknown reports whether nothing is known of the record's id.
func (r *Record) IsUnknown() bool {
	return r.Watch == nil && r.Payment.Status == "" && r.Payment.SameAs == "" && r.Payment.Reference == ""
}

// IsAboutToBeLookedUp reports whether a lookup that begins from now on is due already, so that a hint would add
// nothing.
func (r *Record) IsAboutToBeLookedUp(now time.Time) bool {
	w := r.Watch
	switch {
	case w == nil:
		return false
	case w.Lease != 0:
		return w.HintedDuringLookup
	}
	return w.Unconfirmed || w.Open && w.Priority != Background && pace.IsDue(w.DueAt, now)
}

// HintUnsigned asks for a lookup on the word of a request that anyone could have made.
func (r *Record) HintUnsigned(now time.Time) {
	if r.IsAboutToBeLookedUp(now) {
		return
	}
	unconfirmed, cause := r.IsUnknown() || r.Watch != nil && r.Watch.Unconfirmed, webhook.CauseWebhook
	if r.Watch == nil {
		r.Watch = &Watch{}
	}
	w := r.Watch
	if w.Cause == webhook.CauseBackfill || r.Payment.Normalized != nil && !r.Payment.Announced {
		// The cause stays one that does not announce a backfilled payment, or anyone could make the shop ship an old
		// order again.
		cause = cmp.Or(w.Cause, webhook.CauseSchedule)
	}
	w.hint(webhook.Hint{}, cause, now)
	switch w.Unconfirmed = unconfirmed; {
	case unconfirmed:
		w.Priority = Background
	case w.Lease == 0 && w.Priority == Hinted:
		w.Priority = Scheduled
	}
}

// passUnsignedOn asks for the lookup of an id to which the lookup of an unconfirmed watch has led. The request behind
// it is still unsigned, so it gains no priority. If this id is itself an alias without a watch, its new watch is
// unconfirmed too, so that the same holds for the id that it leads to.
func (r *Record) passUnsignedOn(now time.Time) {
	isIdleAlias := r.Watch == nil && r.Payment.SameAs != ""
	if r.HintUnsigned(now); isIdleAlias {
		r.Watch.Unconfirmed, r.Watch.Priority = true, Background
	}
}

// failedUnconfirmed counts a failed lookup of an unconfirmed watch, and deletes the watch after unconfirmedTries unless
// a hint came during the last one. The failure does not count against the source, or anyone could have it reported as
// failing by sending invented ids.
func (s *Rules) failedUnconfirmed(record *Record, failure Failure) {
	w := record.Watch
	w.BlamesSource = false
	if w.fail(failure, s.Policy, s.Now); w.Failures >= unconfirmedTries && !w.HintedDuringLookup {
		record.Watch = nil
	}
}
