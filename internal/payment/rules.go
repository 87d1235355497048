// Package payment holds the rules of reconciliation: when a payment is looked up, what an answer
// changes, when payment.reconciled is sent, how fast a provider is asked and when its source is failing.
//
// The rules are pure. They take the stored state, what came in and the time, and they change that
// state and say what else must happen. Storing it all, in one transaction, is the caller's job.
package payment

import (
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Policy is what a source's settings and the server's flags decide.
type Policy struct {
	Every        time.Duration
	RequestGap   time.Duration // between two requests, by the rate limit
	LeaseTime    time.Duration // in which a request must be made and its answer recorded
	FailingAfter time.Duration
	// Recheck is nil where the source has a list and no setting of its own.
	Recheck []webhook.Duration
}

// NewPolicy returns the policy of settings that have their defaults.
func NewPolicy(settings webhook.Reconcile, leaseTime, failingAfter time.Duration) Policy {
	return Policy{
		Every: settings.Every.Std(), RequestGap: requestGap(settings.RateLimit),
		LeaseTime: leaseTime, FailingAfter: failingAfter, Recheck: settings.Recheck,
	}
}

// Lease is the token of a request in flight. An answer counts only while its lease is the stored one,
// so a node that was frozen cannot overwrite what another has found since. 0 is no lease.
type Lease int64

// Failure says why a request to a provider brought no usable answer.
type Failure struct {
	Message    string
	StatusCode int // 0 if no answer came
	RetryAfter string
	// ClientRefused means that the provider gives the source's OAuth client no token. There is no status then.
	ClientRefused bool
	// Local means that the cause is on our side, so it says nothing about the provider.
	Local bool
	Rest  time.Duration // with Local: how long to wait, if the cause has lasted
}

// concernsAll reports whether a request about any other payment would have failed in the same way.
func (f Failure) concernsAll() bool {
	class := f.StatusCode / 100
	return f.StatusCode == 0 || class == 3 || class == 5 || f.StatusCode == http.StatusUnauthorized ||
		f.StatusCode == http.StatusTooManyRequests
}

// Notice is something that the operator is told.
type Notice struct {
	Type      string // such as webhook.TypeSourceFailing
	PaymentID string
	Reason    string
}

// failureGap is the wait after so many failed requests in a row: a second, and then twice as long each time.
func failureGap(failures int, longest time.Duration) time.Duration {
	return min(time.Second<<min(failures-1, 24), max(longest, time.Second))
}
