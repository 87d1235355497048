package providertest

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Flow is the way in which a merchant asks for money.
type Flow int

// The flows. Every mock has Direct.
const (
	Direct        Flow = iota
	Checkout           // Stripe's Session, which gets its PaymentIntent at the payer's first attempt
	Order              // an order of Mercado Pago or PayPal, whose payment or capture also shows under an id of its own
	MerchantOrder      // Mercado Pago's payment with a merchant order, which has notifications of its own
)

// Sale is what a merchant says when it creates a payment.
type Sale struct {
	Flow      Flow
	Amount    int64  // in the minor units of ISO 4217; 0 is a free Checkout Session
	Currency  string // one of Currencies; by default a usual one at that provider
	Reference string // the merchant's order, if the provider is told of it
	Account   string // a connected account at Stripe
	Branch    bool   // at Square, it is taken at another location than the main one

	// Subscribes makes this the payment that begins a subscription. At Stripe its flow can be Checkout.
	Subscribes bool
	// Renews is the id of such a payment, once it is paid. This one is then a Direct renewal with the same reference.
	// At Stripe and Paddle it is retried while it is Declined, and has been given up when it has Failed.
	Renews string
}

// Currencies lists those that the mocks know: four with 2 decimals, three with none and one with 3.
var Currencies = []string{"USD", "PEN", "CLP", "ISK", "KWD", "EUR", "INR", "JPY"}

// decimals is by ISO 4217.
var decimals = map[string]int{"USD": 2, "PEN": 2, "CLP": 0, "ISK": 0, "KWD": 3, "EUR": 2, "INR": 2, "JPY": 0}

// Stage is a step in a payment's life. Each provider has its own status for it.
type Stage int

// The stages. A payment is created Pending, and only a Paid one can be refunded or disputed.
const (
	Pending Stage = iota
	Processing
	Paid
	Failed
	Disputed   // at Mercado Pago a mediation, which leaves no trace if it is won
	Chargeback // a dispute through the payer's bank, which only Mercado Pago tells from the other kind
	Won
	Lost
	Declined // an attempt has failed, and the payer can try again
	Expired
	Authorized // the money is held, and not yet captured
	Cancelled  // an authorization was let go
	stages
)

var nextStages = map[Stage][]Stage{
	Pending:    {Declined, Processing, Authorized, Paid, Failed, Expired},
	Authorized: {Paid, Cancelled},
	Declined:   {Processing, Paid, Failed, Expired},
	Processing: {Paid, Failed},
	Paid:       {Disputed, Chargeback},
	Disputed:   {Won, Lost},
	Chargeback: {Won, Lost},
}

// Transition is one change of a payment: a refund of so many more minor units, or else a move to a stage.
type Transition struct {
	To     Stage
	Refund int64
}

// State is a payment in its provider's own words.
type State struct {
	ID       string
	Status   string
	Refunded int64 // in the minor units of ISO 4217
}

// Shape is a payment in the words that are common to all providers. An empty text stands for null.
type Shape struct {
	State                        string
	Amount, Refunded             int64
	Currency, Reference, Dispute string
}

// Truth is what an application should end up knowing of a payment.
type Truth struct {
	Shape
	// IDs are all that the provider has for this money. The first is the one that the merchant was given.
	IDs []string
	// Silent is set while there is nothing to announce: an open Session without a PaymentIntent, or an order
	// of PayPal's without a capture or an authorization.
	Silent bool
	// DisputeHidden is set once the provider's answers no longer show that there has been a dispute.
	DisputeHidden bool
	// Subscription is the provider's id of it. Renewal is set for each of its payments but the first.
	Subscription string
	Renewal      bool
	unlinked     bool // the provider does not link this payment with its subscription
}

// sale is the part of a payment that never changes.
type sale struct {
	Sale
	number  int    // counts a mock's payments from 0
	id      string // the one that the merchant was given
	created time.Time

	renewed  *sale // the one that began the subscription, if this is a renewal
	renewals []int // the numbers of this one's renewals
}

func (s *sale) isRenewal() bool { return s.renewed != nil }

func (s *sale) ofSubscription() bool { return s.Subscribes || s.isRenewal() }

// first returns the sale that began this one's subscription.
func (s *sale) first() *sale { return cmp.Or(s.renewed, s) }

// payment is one version of a payment.
type payment struct {
	*sale
	stage, before Stage // before is the stage that it left last
	attempted     bool  // the payer has tried to pay
	authorized    bool  // it has been at that stage
	refunded      int64
	refunds       []refund // which add up to refunded
	disputedAt    time.Time
	updated       time.Time
}

type refund struct {
	amount int64
	at     time.Time
}

func (p payment) changedAt() time.Time { return p.updated }

func (p payment) fullyRefunded() bool { return p.refunded > 0 && p.refunded == p.Amount }

func (p payment) wasPaid() bool { return p.stage == Paid || p.dispute() != "" }

func (p payment) dispute() string {
	return [stages]string{Disputed: "open", Chargeback: "open", Won: "won", Lost: "lost"}[p.stage]
}

// shape is right for most payments. A dialect corrects it where its provider differs.
func (p payment) shape() Shape {
	state := [stages]string{
		Pending: "pending", Declined: "pending", Processing: "pending", Failed: "failed", Expired: "expired",
		Paid: "paid", Disputed: "paid", Chargeback: "paid", Won: "paid", Lost: "charged_back",
		Authorized: "authorized", Cancelled: "cancelled",
	}[p.stage]
	if p.fullyRefunded() {
		state = "refunded"
	}
	return Shape{
		State: state, Amount: p.Amount, Refunded: p.refunded, Currency: p.Currency, Reference: p.Reference,
		Dispute: p.dispute(),
	}
}

// takenAtOnce is the shape at a provider that knows no open dispute: the bank takes the money, and may later return it.
func (p payment) takenAtOnce() Shape {
	if p.dispute() == "open" {
		p.stage = Lost
	}
	return p.shape()
}

// major spells an amount with all the decimals of the payment's currency.
func (p payment) major(amount int64) string {
	places := decimals[p.Currency]
	digits := fmt.Sprintf("%0*d", places+1, amount)
	point := len(digits) - places
	return strings.TrimSuffix(digits[:point]+"."+digits[point:], ".")
}
