package payment

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Query is what a lookup starts from.
type Query struct {
	PaymentID, Account string
	// Known is what the last lookup found, for the parts that this one cannot read. It is nil at first.
	Known *webhook.Payment
	// Memo is the Memo of the last Finding.
	Memo string
	// Search is set if the provider is asked for an order's payments. PaymentID then means nothing to the provider.
	Search *Search
}

// Finding is a provider's answer to a lookup.
type Finding struct {
	Status string // the provider's own
	Final  bool
	// Fingerprint differs between two findings when the status or one of the source's change_fields does.
	Fingerprint string
	// Version is the provider's own version of the payment, or 0 if it has none.
	Version int64
	Body    []byte // JSON

	// Payment is nil if the id has no payment of its own, as with an open Checkout Session.
	Payment  *webhook.Payment
	Warnings []string
	// Unlisted means that catch-up would not show a later change, so the payment needs rechecks.
	Unlisted bool
	// Memo is the provider's own note for the next lookup, which can spare it a request.
	Memo string

	// SameAs is the id under which this one's money settles, if that is another.
	SameAs Alias
	// Aliases are other ids of this payment.
	Aliases []Alias
	// Leads are the payments that this id points to without being one, as a merchant order does.
	Leads []string
	// Matches are the payments that a Search has found.
	Matches []ListedPayment
	// Checkout is the id that a shop had before this payment was made, if several payments can be made for it,
	// as for a preference of Mercado Pago. The reference that the shop gave that id is each of theirs.
	Checkout string
	// MayBeAlias is set if the webhooks that were folded do not show whether their id is a payment's or another, such
	// as a dispute's. The caller then looks for the payment that it belongs to.
	MayBeAlias bool
	// JoinKey and JoinsWith link two ids of the same money at a provider where neither answer names the other id. A
	// finding whose JoinsWith equals a stored payment's JoinKey becomes an alias of that payment.
	JoinKey, JoinsWith string
}

// Alias is one of two ids of the same payment.
type Alias struct {
	PaymentID string
	Reference string // the merchant's, if the provider keeps it only with the alias
}

// ListedPayment is a payment in a provider's list of recent changes.
type ListedPayment struct {
	PaymentID   string
	Fingerprint string // as in Finding
}

// CatchUpPage is one page of a provider's list of events or changes.
type CatchUpPage struct {
	Arrivals []webhook.Arrival
	Payments []ListedPayment
	Position string           // where the next page begins
	Complete bool             // the run has reached the present
	Rest     webhook.Duration // how long to wait after a complete run, if that is longer than the source's every
	Gap      string           // says what can no longer be read, if anything
}

// HashFingerprint returns a fingerprint as it is stored. The text holds values from the provider's answer, and its
// column is neither encrypted nor erased, so only a hash may be kept.
func HashFingerprint(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
