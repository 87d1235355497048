package payment

import (
	"cmp"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Priority orders the lookups that are due. A lower one goes first, however long the others have waited.
type Priority int

// The priorities.
const (
	Hinted     Priority = iota // a webhook, the application or catch-up has asked
	Scheduled                  // an open payment's next lookup, or another try after a failure
	Background                 // a backfill, a webhook from before lookups were on, or a recheck
	Searching                  // the search for an order's payments, which must never delay a lookup
)

// Priorities lists the priorities in their order.
var Priorities = []Priority{Hinted, Scheduled, Background, Searching}

// Watch is the plan for looking one payment up. What the lookups found is in Payment, which outlives it.
type Watch struct {
	Since time.Time // when it began, or began again
	Open  bool      // there is no final status yet, or a hint is waiting

	DueAt    time.Time // of the next lookup, or the end of the lease; zero if none is planned
	Priority Priority
	Cause    webhook.LookupCause // of the next lookup
	Account  string              // to ask, until a lookup has confirmed it
	Signed   bool                // a signed webhook has named the payment, so the provider must know it
	// Unconfirmed is set while only unsigned requests have named the id, and no lookup has found it.
	Unconfirmed bool

	Lease              Lease
	HintedDuringLookup bool

	CheckedAt     time.Time // of the last lookup that had an answer
	FinalAt       time.Time // when the final status was found; rechecks count from here
	Unchanged     int       // lookups in a row that found no change
	FoundBy       webhook.LookupCause
	SilentChanges int

	Failures     int // lookups in a row that failed
	FailingSince time.Time
	LastError    string
	BlamesSource bool // the last failure counts towards the source's alarm
}

// causeRank orders the causes of a lookup. If several hints share one lookup, the cause that comes last in this list is
// recorded.
var causeRank = []webhook.LookupCause{
	webhook.CauseSchedule, webhook.CauseBackfill, webhook.CauseCatchUp, webhook.CauseApplication, webhook.CauseWebhook,
}

// hint makes the lookup due. During a lookup it causes another, since that one may have read the payment before its
// change.
func (w *Watch) hint(h webhook.Hint, cause webhook.LookupCause, now time.Time) {
	w.Account, w.Signed, w.Unconfirmed = cmp.Or(h.Account, w.Account), w.Signed || h.Signed, false
	if cause == webhook.CauseBackfill && w.Open {
		// The payment is being watched already. A backfill would lower its lookup's priority, and could keep the result
		// from being announced.
		return
	}
	// A watch expires after webhook.MaxWatch. A hint in its last day starts that time anew, or the watch could expire
	// before the hint's lookup has succeeded.
	if !w.Open || now.Sub(w.Since) > webhook.MaxWatch-webhook.Day {
		w.Since = now
	}
	if slices.Index(causeRank, cause) > slices.Index(causeRank, w.Cause) {
		w.Cause = cause
	}
	w.Open = true
	switch {
	case w.Lease != 0:
		w.HintedDuringLookup = true
	case cause == webhook.CauseBackfill:
		w.Priority, w.DueAt = Background, now
	case w.Priority != Hinted || w.DueAt.IsZero(): // a hint that is waiting keeps its place
		w.Priority, w.DueAt = Hinted, now
	}
}

// release ends the lease. If a hint came during the lookup, it makes the next one due now. It must be called after
// keepOpen, close or fail, which would overwrite that due time.
func (w *Watch) release(now time.Time) {
	if w.HintedDuringLookup {
		w.Open, w.Priority, w.DueAt = true, Hinted, now
		if w.Cause == webhook.CauseBackfill || w.Unconfirmed {
			w.Priority = Background
		}
	}
	w.Lease, w.HintedDuringLookup = 0, false
}

// answered notes a lookup that had an answer.
func (w *Watch) answered(now time.Time) {
	w.CheckedAt, w.Failures, w.FailingSince, w.LastError, w.BlamesSource = now, 0, time.Time{}, "", false
	w.Unconfirmed = false
	if !w.HintedDuringLookup {
		w.Cause = webhook.CauseSchedule
	}
}

// keepOpen plans the next lookup of a payment that is not final. The gap is Policy.Every, doubled for each lookup in a
// row that found no change, up to 100 times Policy.Every.
func (w *Watch) keepOpen(policy Policy, now time.Time) {
	if !w.Open { // a recheck has found that the status was not final after all
		w.Since = now
	}
	gap := policy.Every * time.Duration(min(1<<min(w.Unchanged, 7), 100))
	w.Open, w.FinalAt, w.Priority, w.DueAt = true, time.Time{}, Scheduled, now.Add(gap)
}

// close ends the regular lookups, and plans the first of the rechecks that is still to come.
func (w *Watch) close(rechecks []webhook.Duration, now time.Time) {
	if w.FinalAt.IsZero() {
		w.FinalAt = now
	}
	w.Open, w.Priority, w.DueAt = false, Background, time.Time{}
	for _, age := range rechecks {
		if at := w.FinalAt.Add(age.Std()); at.After(now) {
			w.DueAt = pace.Sooner(w.DueAt, at)
		}
	}
}

// fail plans another try, later after each failure. A failure that any request would meet is tried again within a third
// of Policy.FailingAfter, or the source could be reported as failing long after its provider has recovered.
func (w *Watch) fail(f Failure, policy Policy, now time.Time) {
	w.Failures, w.LastError = w.Failures+1, f.Message
	longest := max(100*policy.Every, 10*time.Second)
	if f.concernsAll() {
		longest = min(longest, policy.FailingAfter/3)
	}
	if w.DueAt = now.Add(failureGap(w.Failures, longest)); w.Priority == Hinted {
		w.Priority = Scheduled
	}
}

// expire gives up on a payment that has been open, or whose rechecks have failed, for 30 days. It reports whether it
// did.
func (w *Watch) expire(now time.Time) bool {
	began := w.Since
	if !w.Open {
		began = w.FailingSince
	}
	if w.HintedDuringLookup || began.IsZero() || now.Sub(began) < webhook.MaxWatch {
		return false
	}
	w.Open, w.DueAt, w.BlamesSource = false, time.Time{}, false
	return true
}

// LookUpNow makes an open payment's lookup due, unless it is already due or in flight.
func (w *Watch) LookUpNow(now time.Time) {
	if w.Lease == 0 && w.DueAt.After(now) {
		w.DueAt = now
	}
}

// Rewind moves the watch's times back with a clock that has stepped back.
func (w *Watch) Rewind(by time.Duration, now time.Time) {
	for _, at := range []*time.Time{&w.DueAt, &w.FinalAt, &w.FailingSince} {
		*at = pace.Rewind(*at, by, now)
	}
}
