package receiver

import "time"

// An Order is what has been paid for one of your orders, over all of its payments at all providers.
type Order struct {
	Reference string         `json:"reference"`
	State     OrderState     `json:"state"`
	Amount    int64          `json:"amount"`   // what you asked for, in the minor units of ISO 4217
	Currency  string         `json:"currency"` // the code of ISO 4217, in capitals
	Paid      int64          `json:"paid"`     // the sum of the payments that are Paid
	Refunded  int64          `json:"refunded"` // the sum of all refunds
	ExpiresAt time.Time      `json:"expires_at,omitzero"`
	Payments  []OrderPayment `json:"payments"` // at most 50; the sums count them all
}

// An OrderPayment is one of the payments that carry an order's reference.
type OrderPayment struct {
	SourceID string       `json:"source_id"`
	ID       string       `json:"id"`
	State    PaymentState `json:"state"`
	Amount   *int64       `json:"amount"` // nil if Chasqui could not read it
	Refunded *int64       `json:"refunded"`
	Currency string       `json:"currency"` // the payment counts only if this is the order's
}

// An OrderState is where an order stands.
type OrderState string

// The states of an order.
const (
	OrderOpen        OrderState = "open"
	OrderAuthorized  OrderState = "authorized"
	OrderPartlyPaid  OrderState = "partly_paid"
	OrderPaid        OrderState = "paid" // also when partly refunded or under dispute
	OrderOverpaid    OrderState = "overpaid"
	OrderRefunded    OrderState = "refunded"
	OrderChargedBack OrderState = "charged_back"
	OrderExpired     OrderState = "expired" // late money can still pay it
)

// Covered reports whether the order is paid or overpaid, and so can be shipped. Several versions of one order can say
// so, and it is for the caller to ship only once.
func (o Order) Covered() bool { return o.State == OrderPaid || o.State == OrderOverpaid }
