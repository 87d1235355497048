package webhook

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// MaxWatch is how long a payment is looked up without reaching a final status.
const MaxWatch = 30 * Day

// LookupCause says what led to a lookup.
type LookupCause string

// The causes of lookups.
const (
	CauseWebhook     LookupCause = "webhook"
	CauseApplication LookupCause = "application"
	CauseCatchUp     LookupCause = "catch_up"
	CauseBackfill    LookupCause = "backfill"
	CauseSchedule    LookupCause = "schedule"
)

// WatchRequest says that the application knows a payment and wants its real state.
type WatchRequest struct {
	Reference string `json:"reference,omitzero" doc:"The merchant's order. It replaces the provider's reference, and stays until another is given."`
	Account   string `json:"account,omitzero" doc:"The connected Stripe account that holds the payment."`
	Backfill  bool   `json:"backfill,omitzero" doc:"For an old payment: look it up after all live ones, and send no event for the state that is first found."`
	Announce  bool   `json:"announce,omitzero" doc:"Send the payment under a new version even if it has not changed. After a restore the application may hold a state that Chasqui has forgotten sending."`
	ByTenant  bool   `json:"-"` // The request comes from a tenant key, so the limits for tenants apply.
}

// Validate checks the reference and the account, and that the options do not contradict each other.
func (r WatchRequest) Validate() error {
	if r.Announce && r.Backfill {
		return apperr.Invalid("announce",
			"sends the payment, and backfill keeps it from being sent; give one of the two")
	}
	return cmp.Or(CheckReference(r.Reference), checkAccount(r.Account))
}

// Watch is what Chasqui knows of one payment at one source.
type Watch struct {
	PaymentID     string      `json:"payment_id" doc:"The provider's id of the payment."`
	SameAs        string      `json:"same_as,omitzero" doc:"The id under which this payment settles, such as a Checkout Session's PaymentIntent. The other fields are then that payment's."`
	Account       string      `json:"account,omitzero" doc:"The provider's account that holds the payment."`
	Reference     string      `json:"reference,omitzero" doc:"The merchant's order, as the application has given it with a watch."`
	Status        *string     `json:"status" doc:"The provider's; null before the first lookup."`
	Payment       *Payment    `json:"payment" doc:"The payment in the shape that all providers share; null until a lookup has found one."`
	Warnings      []string    `json:"warnings" doc:"Why a part of the payment is null or may be out of date, such as a permission that the token lacks."`
	Open          bool        `json:"open" doc:"It has no final status yet, or a hint is waiting."`
	Since         Time        `json:"since" doc:"When this watch began."`
	CheckedAt     *Time       `json:"checked_at" doc:"The last lookup that had an answer."`
	ChangedAt     *Time       `json:"changed_at" doc:"The last lookup that found a change."`
	NextLookupAt  *Time       `json:"next_lookup_at" doc:"Null if no lookup is planned. A closed watch has one while a recheck is to come."`
	FoundBy       LookupCause `json:"found_by,omitzero" enum:"webhook,application,catch_up,backfill,schedule" doc:"What led to the lookup that found the last change."`
	SilentChanges int         `json:"silent_changes" doc:"Changes that no webhook had announced."`
	LastError     *string     `json:"last_error" doc:"Why the last lookup failed; null if it did not."`
}

// WatchFilter selects watches.
type WatchFilter struct {
	Open    bool `query:"open" doc:"Only payments that are still being looked up."`
	Silent  bool `query:"silent" doc:"Only payments with a change that no webhook announced."`
	Failing bool `query:"failing" doc:"Only payments whose last lookup failed."`
	Awaited bool `query:"awaited" doc:"Only open watches for which no payment has been found yet, such as an unpaid checkout."`
	Paging
}

// Reconciliation is how a source's reconciliation is going.
type Reconciliation struct {
	OpenPayments    int     `json:"open_payments" doc:"Payments that are still being looked up."`
	OldestOpenSince *Time   `json:"oldest_open_since" doc:"When the oldest of their watches began."`
	SilentChanges   int     `json:"silent_changes" doc:"Changes that only a lookup found."`
	CatchesUp       bool    `json:"catches_up" doc:"The provider has a list of events or changes that Chasqui reads."`
	Running         bool    `json:"running" doc:"Catch-up or a lookup is due or under way."`
	PausedUntil     *Time   `json:"paused_until,omitzero" doc:"The end of a pause that the provider has asked for."`
	FailingLookups  int     `json:"failing_lookups" doc:"Payments whose last lookup failed."`
	LastRunAt       *Time   `json:"last_run_at" doc:"The end of the last complete catch-up."`
	LastError       *string `json:"last_error" doc:"Why the last catch-up or the last lookup failed. It is null again once they succeed."`
	LastErrorAt     *Time   `json:"last_error_at" doc:"When that was."`
	LastGap         *string `json:"last_gap" doc:"The last span that fell off the provider's list before catch-up read it."`
	LastGapAt       *Time   `json:"last_gap_at" doc:"When that was found."`
}

// SourceStatus sums up a source's health.
type SourceStatus string

// The statuses of a source.
const (
	SourceHealthy SourceStatus = "healthy"
	SourceBlocked SourceStatus = "blocked"
	SourceFailing SourceStatus = "failing"
)

// SourceHealth says whether a source's payments settle.
type SourceHealth struct {
	Status       SourceStatus  `json:"status" enum:"healthy,blocked,failing" doc:"failing while the source has a problem, as when its lookups have failed for the server's --failing-after; otherwise blocked while blocked_by has one."`
	FailingSince *Time         `json:"failing_since" doc:"When the present run of failures began. It is set before the status changes."`
	LastFailure  *string       `json:"last_failure" doc:"The last failure of that run."`
	Problems     []OpenProblem `json:"problems" doc:"What GET /v1/problems lists of this source."`
	BlockedBy    []OpenProblem `json:"blocked_by" doc:"The problems of the server, the tenant or its endpoints that can keep the source's payments from the application."`
}

// AllProblems returns the source's own problems, and then those that block it.
func (h SourceHealth) AllProblems() []OpenProblem { return slices.Concat(h.Problems, h.BlockedBy) }
