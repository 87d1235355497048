// Package provider is the interface behind which each payment provider stands, and the tools that
// they share. Each provider is a package below this one, and package catalog finds them by name.
//
// A provider keeps no state and never retries: storage, leases and rate limits are its callers' job.
package provider

import (
	"context"
	"crypto/sha256"
	"net/http"
	"net/url"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Provider is one source's provider. It is immutable and safe for concurrent use.
// One that embeds API has all but Verify already, by the source's settings.
type Provider interface {
	// Verify checks a webhook's signature and returns the events in it. Its error is a *Refusal, and
	// a correctly signed request gets none, whatever it holds. If a key cannot be fetched, so that
	// nothing is known yet, the error is a *apperr.Error with CodeUnavailable.
	Verify(ctx context.Context, r Request) ([]webhook.Arrival, error)
	// Lookup asks for one payment, with as many requests as that takes. An error is the client's own or a *Failure.
	Lookup(ctx context.Context, client Doer, query payment.Query) (payment.Finding, error)
	// Read returns what the body of an earlier Finding says by itself, without any request.
	Read(body []byte) payment.Finding
}

// Lister is a Provider with a list of events or changes to catch up with.
type Lister interface {
	// CatchUp reads one page of the list. The caller stores the page's position together with its contents, and calls
	// again until the page is Complete. Any stored position can be resumed, any number of times, and entries may come
	// more than once. An error is the client's own or a *Failure.
	CatchUp(ctx context.Context, client Doer, from Listing) (payment.CatchUpPage, error)
}

// Searcher is a Provider that can find payments by the merchant's reference.
type Searcher interface {
	// Search returns the payments that have exactly the reference. An error is the client's own or a *Failure.
	Search(ctx context.Context, client Doer, search payment.Search) ([]payment.ListedPayment, error)
}

// Hinter is a Provider that also sends webhooks without a signature. A source with unsigned_hints takes them.
type Hinter interface {
	// UnsignedHint reports whether a request has the form of such a webhook, and returns the id to look up.
	// That is "" if the request names nothing that could be one of the provider's payments.
	UnsignedHint(r Request) (paymentID string, isUnsigned bool)
}

// Rereader is a Provider whose webhooks can lead to the lookup of a payment that they do not name, such as a
// chargeback's. It lets Chasqui find that lookup again in a stored webhook, which came while lookups were off.
type Rereader interface {
	// HintIn returns the Hint that Verify gives a webhook's body. The body of an erased one is null.
	HintIn(body []byte) webhook.Hint
}

// Folder is a Provider that cannot be asked about a payment, and whose signed webhooks must say it all.
type Folder interface {
	// Fold works out a payment from all its webhooks so far: memo is the Memo of its last finding, and facts are those
	// of new arrivals. Webhooks come late and twice, so the result must be the same in any order and with any repeats.
	// Its Payment is nil while the facts decide nothing. The Memo of one of its Aliases counts as a fact.
	Fold(memo string, facts ...string) (payment.Finding, error)
}

// Request is a webhook as it came in.
type Request struct {
	Header http.Header
	Query  url.Values
	Body   []byte

	Now  time.Time
	Live bool // the source is in the environment live
	// Client is for a provider that must fetch something to verify a webhook, such as a key.
	Client Doer
}

// Refusal says why a webhook was not accepted. Its message holds no text from the request.
type Refusal struct {
	Cause   webhook.RefusalCause
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Is makes each provider's own wording of a wrong secret match ErrWrongSecret.
func (r *Refusal) Is(target error) bool {
	return target == ErrWrongSecret && r.Cause == webhook.RefusedSignature
}

// Refuse returns a Refusal.
func Refuse(cause webhook.RefusalCause, message string) error { return &Refusal{cause, message} }

// EventKey is the usual key for deduplication: the provider's id of the event or, without one, a
// hash of the body. The two are labelled, so that no id can pose as a hash.
func EventKey(eventID string, body []byte) string {
	if eventID != "" {
		return webhook.KeyOfID(eventID)
	}
	sum := sha256.Sum256(body)
	return "body:" + string(sum[:])
}

// Complete fills in an arrival's body, key and hint where the provider has left them empty. Webhooks and lists both go
// through it, so that an event which comes both ways gets one key and is stored once.
func Complete(a webhook.Arrival, contentType string, body []byte) webhook.Arrival {
	if a.Body == nil {
		a.ContentType, a.Body = contentType, body
	}
	if a.Key == "" {
		a.Key = EventKey(a.EventID, a.Body)
	}
	if a.Hint.PaymentID == "" {
		a.Hint.PaymentID, a.Hint.Signed = a.PaymentID, a.PaymentID != ""
	}
	return a
}

// Refined joins a topic and its action, as in "issues.opened". It returns the topic alone if the two would not make a
// valid type of event.
func Refined(topic, action string) string {
	if joined := topic + "." + action; topic != "" && action != "" && webhook.IsProviderType(joined) {
		return joined
	}
	return topic
}
