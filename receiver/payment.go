package receiver

// A Payment is a payment in the one shape that Chasqui gives for every provider.
// What Chasqui could not read is nil or empty, and the payment's watch says why.
type Payment struct {
	State     PaymentState `json:"state"`
	Amount    *int64       `json:"amount"`    // in the minor units of ISO 4217
	Refunded  *int64       `json:"refunded"`  // how much of the amount has been given back
	Currency  string       `json:"currency"`  // the code of ISO 4217, in capitals
	Reference string       `json:"reference"` // your order: from the watch, or else from the provider
	Dispute   Dispute      `json:"dispute"`   // empty if the payment has not been disputed

	Subscription string `json:"subscription"` // the provider's id; empty if the payment belongs to none
	Renewal      bool   `json:"renewal"`      // the payment is of a subscription, and does not begin it
}

// A PaymentState is where a payment stands.
type PaymentState string

// The states of a payment.
const (
	Pending     PaymentState = "pending"
	Authorized  PaymentState = "authorized"
	Paid        PaymentState = "paid"         // also when partly refunded or under dispute
	Refunded    PaymentState = "refunded"     // in full
	ChargedBack PaymentState = "charged_back" // a dispute was lost
	Failed      PaymentState = "failed"
	Cancelled   PaymentState = "cancelled"
	Expired     PaymentState = "expired"
	Unknown     PaymentState = "unknown" // the provider's status has no mapping
)

// A Dispute is where the payer's dispute of a payment stands, from the merchant's side.
type Dispute string

// The stages of a dispute.
const (
	DisputeOpen Dispute = "open"
	DisputeWon  Dispute = "won"
	DisputeLost Dispute = "lost"
)
