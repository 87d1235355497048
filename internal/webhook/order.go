package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/money"
)

// OrderState is where an order stands, by all of its payments.
type OrderState string

// The states of an order.
const (
	OrderOpen        OrderState = "open"
	OrderAuthorized  OrderState = "authorized"
	OrderPartlyPaid  OrderState = "partly_paid"
	OrderPaid        OrderState = "paid"
	OrderOverpaid    OrderState = "overpaid"
	OrderRefunded    OrderState = "refunded"
	OrderChargedBack OrderState = "charged_back"
	OrderExpired     OrderState = "expired"
)

// OrderStates lists every state.
var OrderStates = []OrderState{
	OrderOpen, OrderAuthorized, OrderPartlyPaid, OrderPaid, OrderOverpaid, OrderRefunded, OrderChargedBack,
	OrderExpired,
}

// Limits of an order.
const (
	MaxOrderAmount   = 1<<53 - 1 // the largest integer that JavaScript reads exactly
	MaxOrderPayments = 50        // that an order lists; its sums count them all
	MaxCheckouts     = 20
)

// Order is what a shop has asked to be paid, and what the payments with its reference come to.
type Order struct {
	Reference string         `json:"reference" doc:"The shop's name for the order, which its payments have as their reference."`
	State     OrderState     `json:"state" enum:"open,authorized,partly_paid,paid,overpaid,refunded,charged_back,expired" doc:"Ship once, when it is paid or overpaid."`
	Amount    int64          `json:"amount" doc:"What is to be paid, in the minor units of ISO 4217."`
	Currency  string         `json:"currency" doc:"The code of ISO 4217, in capitals. Money in another does not count."`
	Paid      int64          `json:"paid" doc:"The sum of the payments that are paid, before their partial refunds."`
	Refunded  int64          `json:"refunded" doc:"The sum of all refunds."`
	ExpiresAt Time           `json:"expires_at,omitzero" doc:"When it expires if nothing has been paid."`
	Payments  []OrderPayment `json:"payments" doc:"At most 50: first those that brought money, and last those that ended unpaid."`
}

// Equal reports whether two orders have the same values.
func (o Order) Equal(other Order) bool {
	return o.Reference == other.Reference && o.State == other.State && o.Amount == other.Amount &&
		o.Currency == other.Currency && o.Paid == other.Paid && o.Refunded == other.Refunded &&
		o.ExpiresAt.Std().Equal(other.ExpiresAt.Std()) &&
		slices.EqualFunc(o.Payments, other.Payments, OrderPayment.equal)
}

// Reconciled returns the order.reconciled of one version, without its id, time and environment. Its data is the order
// too, so that filters, formats and an endpoint whose body is the data alone have something to work with. Such an
// endpoint sees no resource, so the data also has the version.
func (o Order) Reconciled(version int64) Envelope {
	// Texts, numbers and a Time always encode.
	data, _ := json.Marshal(struct {
		Order
		Version int64 `json:"version"`
	}{o, version})
	return Envelope{Data: data, Head: Head{
		Type: TypeOrderReconciled, Order: &o,
		Resource: &Resource{Type: OrderResource, ID: o.Reference, Version: &version},
	}}
}

// OrderPayment is a payment as its order lists it.
type OrderPayment struct {
	SourceID string       `json:"source_id" doc:"The source that it belongs to."`
	ID       string       `json:"id" doc:"The provider's id of the payment."`
	State    PaymentState `json:"state" enum:"pending,authorized,paid,refunded,charged_back,failed,cancelled,expired,unknown" doc:"The payment's own state."`
	Amount   *int64       `json:"amount" doc:"In the minor units of its currency; null if it could not be read."`
	Refunded *int64       `json:"refunded" doc:"How much of the amount has been given back."`
	Currency *string      `json:"currency" doc:"The payment counts only if this is the order's."`
}

func (p OrderPayment) equal(other OrderPayment) bool {
	return p.SourceID == other.SourceID && p.ID == other.ID && p.State == other.State &&
		same(p.Amount, other.Amount) && same(p.Refunded, other.Refunded) && same(p.Currency, other.Currency)
}

// OrderEntry is an order as the API shows it.
type OrderEntry struct {
	Order
	Version   int64 `json:"version" doc:"Rises with each change. It is that of the last order.reconciled, if announced is true."`
	Announced bool  `json:"announced" doc:"False while all its payments were imported, so that no event has been sent for them."`
	CreatedAt Time  `json:"created_at" doc:"When it was first put."`
	ChangedAt Time  `json:"changed_at" doc:"When it last changed."`
}

// OrderRequest creates an order, or replaces what was asked of it.
type OrderRequest struct {
	Amount    int64      `json:"amount" minimum:"1" doc:"What is to be paid, in the minor units of ISO 4217."`
	Currency  string     `json:"currency" doc:"The code of ISO 4217, in capitals."`
	ExpiresAt Time       `json:"expires_at,omitzero" doc:"When it expires if nothing has been paid; never by default. Late money still counts."`
	Checkouts []Checkout `json:"checkouts,omitzero" maxItems:"20" doc:"Each is watched with the order's reference."`
	ByTenant  bool       `json:"-"` // The request comes from a tenant key, so the limits for tenants apply.
}

// Checkout is a provider's id through which an order may be paid.
type Checkout struct {
	SourceID string `json:"source_id" doc:"The source of the provider."`
	ID       string `json:"id" doc:"The provider's id of the checkout or the payment, as a watch takes it."`
	Account  string `json:"account,omitzero" doc:"The connected Stripe account that holds it."`
}

// Validate checks the request for the order with the given reference.
func (r OrderRequest) Validate(reference string) error {
	switch {
	case r.Amount < 1 || r.Amount > MaxOrderAmount:
		return apperr.Invalid("amount", "must be from 1 to %d, in minor units such as cents", int64(MaxOrderAmount))
	case !money.IsCode(r.Currency):
		return apperr.Invalid("currency", "must be a code of ISO 4217 in capitals, such as USD")
	case !r.ExpiresAt.IsZero() && r.ExpiresAt.Std().Unix() <= 0:
		return apperr.Invalid("expires_at", "must be after 1970; leave it out for an order that does not expire")
	case len(r.Checkouts) > MaxCheckouts:
		return apperr.Invalid("checkouts", "can hold %d, not %d", MaxCheckouts, len(r.Checkouts))
	}
	for i, checkout := range r.Checkouts {
		err := cmp.Or(IDSpelling.Check("source_id", checkout.SourceID), CheckWatchedID("id", checkout.ID),
			checkAccount(checkout.Account))
		if err != nil {
			return apperr.Within(fmt.Sprintf("checkouts[%d]", i), err)
		}
	}
	return CheckOrderReference(reference)
}

// CheckOrderReference refuses what cannot name an order.
func CheckOrderReference(reference string) error {
	if reference == "" {
		return apperr.Invalid("reference", "is required")
	}
	return CheckReference(reference)
}

// OrderFilter selects orders. All of its conditions must hold.
type OrderFilter struct {
	State OrderState `query:"state" enum:"open,authorized,partly_paid,paid,overpaid,refunded,charged_back,expired" doc:"Only orders in this state."`
	Since Time       `query:"since" doc:"Only orders that were first put at or after this time."`
	Until Time       `query:"until" doc:"Only orders that were first put before this time."`
	Paging
}

// Validate checks the state; any other value at worst matches nothing.
func (f OrderFilter) Validate() error { return oneOf("state", f.State, OrderStates...) }
