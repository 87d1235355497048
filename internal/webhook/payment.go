package webhook

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// PaymentState is where a payment stands, in the same words for every provider.
type PaymentState string

// The states of a payment.
const (
	PaymentPending     PaymentState = "pending"
	PaymentAuthorized  PaymentState = "authorized"
	PaymentPaid        PaymentState = "paid" // also when partly refunded or under dispute
	PaymentRefunded    PaymentState = "refunded"
	PaymentChargedBack PaymentState = "charged_back"
	PaymentFailed      PaymentState = "failed"
	PaymentCancelled   PaymentState = "cancelled"
	PaymentExpired     PaymentState = "expired"
	PaymentUnknown     PaymentState = "unknown"
)

// PaymentStates lists every state.
var PaymentStates = []PaymentState{
	PaymentPending, PaymentAuthorized, PaymentPaid, PaymentRefunded, PaymentChargedBack,
	PaymentFailed, PaymentCancelled, PaymentExpired, PaymentUnknown,
}

// Dispute is where the payer's dispute of a payment stands.
type Dispute string

// The stages of a dispute. Won and lost are from the merchant's side.
const (
	DisputeOpen Dispute = "open"
	DisputeWon  Dispute = "won"
	DisputeLost Dispute = "lost"
)

// Payment is a payment in the fields that all providers share. A field that could not be read is nil.
type Payment struct {
	State     PaymentState `json:"state" enum:"pending,authorized,paid,refunded,charged_back,failed,cancelled,expired,unknown" doc:"paid includes a partial refund and an open dispute; refunded is in full; charged_back is a lost dispute; unknown is a status without a mapping."`
	Amount    *int64       `json:"amount" doc:"In the minor units of ISO 4217."`
	Refunded  *int64       `json:"refunded" doc:"How much of the amount has been given back."`
	Currency  *string      `json:"currency" doc:"The code of ISO 4217, in capitals."`
	Reference *string      `json:"reference" doc:"The merchant's order: from the watch, or else from the provider."`
	Dispute   *Dispute     `json:"dispute" enum:"open,won,lost" doc:"Null if the payment has not been disputed."`

	Subscription *string `json:"subscription" doc:"The provider's id of the subscription that the payment belongs to."`
	Renewal      bool    `json:"renewal,omitzero" doc:"True for a payment of a subscription that does not begin it, such as a later month or a proration. It does not count towards its order."`
}

// Equal reports whether two payments say the same about their money and their order. The subscription is left out: a
// payment never moves to another, and learning it for one that an earlier release stored must announce nothing.
func (p Payment) Equal(other Payment) bool {
	return p.State == other.State && same(p.Amount, other.Amount) && same(p.Refunded, other.Refunded) &&
		same(p.Currency, other.Currency) && same(p.Reference, other.Reference) && same(p.Dispute, other.Dispute)
}

func same[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// MaxReference is the longest reference, in bytes.
const MaxReference = 255

// CheckReference refuses what cannot be a merchant's reference.
func CheckReference(reference string) error {
	if len(reference) > MaxReference || !utf8.ValidString(reference) ||
		strings.ContainsFunc(reference, unicode.IsControl) {
		return apperr.Invalid("reference", "must be text of at most %d bytes, without control characters", MaxReference)
	}
	return nil
}

// PaymentEntry is a payment in the list of payments.
type PaymentEntry struct {
	ID        string  `json:"id" doc:"The provider's id of the payment."`
	SourceID  string  `json:"source_id" doc:"The source that it belongs to."`
	Account   string  `json:"account,omitzero" doc:"The provider's account that holds it, such as a connected Stripe account."`
	Status    string  `json:"status" doc:"The provider's own status."`
	Payment   Payment `json:"payment" doc:"The payment in the shape that all providers share."`
	Version   int64   `json:"version" doc:"That of its state, and of its last payment.reconciled."`
	Announced bool    `json:"announced" doc:"False for a payment that a backfill found, and for which no event has been sent."`
	ChangedAt Time    `json:"changed_at" doc:"When a lookup last found a change."`
}

// PaymentFilter selects payments. All of its conditions must hold.
type PaymentFilter struct {
	SourceID       string       `query:"source_id" doc:"Only this source's payments."`
	State          PaymentState `query:"state" enum:"pending,authorized,paid,refunded,charged_back,failed,cancelled,expired,unknown" doc:"Only payments in this state."`
	Reference      string       `query:"reference" doc:"Only payments with exactly this reference."`
	ChangedSince   Time         `query:"changed_since" doc:"Only payments that changed at or after this time."`
	ChangedUntil   Time         `query:"changed_until" doc:"Only payments whose last change was before this time."`
	PartlyRefunded bool         `query:"partly_refunded" doc:"Only paid payments of which a part has been given back."`
	Paging
}

// Validate checks the state; any other value at worst matches nothing.
func (f PaymentFilter) Validate() error {
	if f.PartlyRefunded && f.State != "" && f.State != PaymentPaid {
		return apperr.Invalid("state", "must be paid or left out, since a partly refunded payment is paid")
	}
	return oneOf("state", f.State, PaymentStates...)
}

// LookupRequest asks a provider about one payment, without storing or sending anything.
type LookupRequest struct {
	PaymentID string `json:"payment_id" doc:"The provider's id of the payment."`
	Account   string `json:"account,omitzero" doc:"The connected Stripe account that holds it; by default the one that Chasqui knows."`
}

// Validate checks the id and the account.
func (r LookupRequest) Validate() error {
	return cmp.Or(CheckPaymentID("payment_id", r.PaymentID), checkAccount(r.Account))
}

// LookupOutcome says what came of a LookupRequest.
type LookupOutcome string

// The outcomes of a LookupRequest.
const (
	LookupFound     LookupOutcome = "found"
	LookupNoPayment LookupOutcome = "no_payment"
	LookupNotFound  LookupOutcome = "not_found"
	LookupFailed    LookupOutcome = "failed"
)

// LookupResult is what a provider says of a payment now.
type LookupResult struct {
	Outcome   LookupOutcome `json:"outcome" enum:"found,no_payment,not_found,failed" doc:"no_payment is an id that the provider knows and that has no payment of its own, such as an open Checkout Session. failed settles nothing, and can be tried again."`
	PaymentID string        `json:"payment_id" doc:"The id under which the payment settles, which need not be the one that was asked for."`
	Status    *string       `json:"status" doc:"The provider's own status."`
	Payment   *Payment      `json:"payment" doc:"Null unless the outcome is found."`
	Warnings  []string      `json:"warnings" doc:"Why a part of the payment could not be read."`
	Error     *string       `json:"error" doc:"Why the provider gave no answer."`
}

func checkAccount(account string) error {
	if account == "" {
		return nil
	}
	return IDSpelling.Check("account", account)
}

// StateMap says which of a provider's statuses stand for each state.
type StateMap struct {
	Pending     []string `json:"pending,omitzero" doc:"Not paid yet."`
	Authorized  []string `json:"authorized,omitzero" doc:"Reserved, and not captured yet."`
	Paid        []string `json:"paid,omitzero" doc:"Paid, or partly refunded."`
	Disputed    []string `json:"disputed,omitzero" doc:"Paid, with a dispute that is open."`
	Refunded    []string `json:"refunded,omitzero" doc:"Refunded in full."`
	ChargedBack []string `json:"charged_back,omitzero" doc:"A dispute was lost."`
	Failed      []string `json:"failed,omitzero" doc:"Declined."`
	Cancelled   []string `json:"cancelled,omitzero" doc:"Called off before it was paid."`
	Expired     []string `json:"expired,omitzero" doc:"Not paid in time."`
}

// StateMapping is one line of a StateMap.
type StateMapping struct {
	Name     string
	Statuses []string
	State    PaymentState
	Dispute  Dispute
}

// Mappings returns the lines of the map.
func (m StateMap) Mappings() []StateMapping {
	return []StateMapping{
		{"pending", m.Pending, PaymentPending, ""}, {"authorized", m.Authorized, PaymentAuthorized, ""},
		{"paid", m.Paid, PaymentPaid, ""}, {"disputed", m.Disputed, PaymentPaid, DisputeOpen},
		{"refunded", m.Refunded, PaymentRefunded, ""}, {"charged_back", m.ChargedBack, PaymentChargedBack, DisputeLost},
		{"failed", m.Failed, PaymentFailed, ""}, {"cancelled", m.Cancelled, PaymentCancelled, ""},
		{"expired", m.Expired, PaymentExpired, ""},
	}
}

// Find returns the line that holds a status, whatever its letter case.
func (m StateMap) Find(status string) (StateMapping, bool) {
	for _, mapping := range m.Mappings() {
		if slices.ContainsFunc(mapping.Statuses, func(listed string) bool {
			return strings.EqualFold(listed, status)
		}) {
			return mapping, true
		}
	}
	return StateMapping{State: PaymentUnknown}, false
}
