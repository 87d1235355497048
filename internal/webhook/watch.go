package webhook

import "time"

// MaxWatch is how long a payment is looked up without reaching a final status.
const MaxWatch = 30 * Day

// LookupCause says what led to a lookup.
type LookupCause string

// The causes of lookups.
const (
	CauseWebhook     LookupCause = "webhook"
	CauseApplication LookupCause = "application"
	CauseCatchUp     LookupCause = "catch_up"
	CauseSchedule    LookupCause = "schedule"
)

// Watch is what Chasqui knows of one payment at one source.
type Watch struct {
	PaymentID     string      `json:"payment_id" doc:"The provider's id of the payment."`
	Status        *string     `json:"status" doc:"The provider's; null before the first lookup."`
	Open          bool        `json:"open" doc:"It is still being looked up."`
	Since         Time        `json:"since" doc:"When this watch began."`
	CheckedAt     *Time       `json:"checked_at" doc:"The last lookup that had an answer."`
	ChangedAt     *Time       `json:"changed_at" doc:"The last lookup that found a change."`
	NextLookupAt  *Time       `json:"next_lookup_at" doc:"Null if no lookup is planned."`
	FoundBy       LookupCause `json:"found_by,omitzero" enum:"webhook,application,catch_up,schedule" doc:"What led to the lookup that found the last change."`
	SilentChanges int         `json:"silent_changes" doc:"Changes that no webhook had announced."`
	LastError     *string     `json:"last_error" doc:"Why the last lookup failed; null if it did not."`
}

// WatchFilter selects watches.
type WatchFilter struct {
	Open   bool `query:"open" doc:"Only payments that are still being looked up."`
	Silent bool `query:"silent" doc:"Only payments with a change that no webhook announced."`
	Paging
}

// Reconciliation is how a source's reconciliation is going.
type Reconciliation struct {
	OpenPayments    int     `json:"open_payments" doc:"Payments that are still being looked up."`
	OldestOpenSince *Time   `json:"oldest_open_since" doc:"When the oldest of their watches began."`
	SilentChanges   int     `json:"silent_changes" doc:"Changes that only a lookup found."`
	CatchesUp       bool    `json:"catches_up" doc:"The provider has a list of events or changes that Chasqui reads."`
	LastRunAt       *Time   `json:"last_run_at" doc:"The end of the last complete catch-up."`
	LastError       *string `json:"last_error" doc:"Why the last failed request to the provider failed."`
	LastErrorAt     *Time   `json:"last_error_at" doc:"When that was."`
}

// LookupGap is the wait before an open payment's next lookup, after some that found no change.
func LookupGap(every Duration, unchanged int) time.Duration {
	return every.Std() * time.Duration(min(1<<min(unchanged, 7), 100))
}

// FailureGap is the wait after the given number of failed requests in a row to a provider.
func FailureGap(every Duration, failures int) time.Duration {
	return min(time.Second<<min(failures-1, 24), max(100*every.Std(), 10*time.Second))
}

// Finding is a provider's answer to a lookup.
type Finding struct {
	Status string
	Final  bool
	// Mark differs between two findings exactly when the payment changed in a way that counts.
	Mark string
	// Version is the provider's own version of the payment, or 0 if it has none.
	Version int64
	Body    []byte // JSON
}

// Sighting is a payment in a provider's list of recent changes.
type Sighting struct {
	PaymentID string
	Mark      string // as in Finding
}

// CatchUpPage is one step through a provider's list of events or changes.
type CatchUpPage struct {
	Arrivals  []Arrival
	Sightings []Sighting
	Position  string // where the next step begins
	Complete  bool   // the run has reached the present
	Gap       string // says what can no longer be read, if anything
}
