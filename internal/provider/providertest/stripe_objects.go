package providertest

import (
	"encoding/json"
	"strings"
)

type stripeIntent struct {
	ID             string          `json:"id"`
	Object         string          `json:"object"`
	Amount         int64           `json:"amount"`
	AmountReceived int64           `json:"amount_received"`
	Currency       string          `json:"currency"`
	Created        int64           `json:"created"`
	Status         string          `json:"status"`
	LatestCharge   json.RawMessage `json:"latest_charge"` // null, an id, or the charge if it is expanded
	Metadata       stripeMetadata  `json:"metadata"`
	Customer       string          `json:"customer,omitzero"`
}

type stripeMetadata struct {
	OrderID string `json:"order_id,omitzero"`
}

type stripeCharge struct {
	ID             string `json:"id"`
	Object         string `json:"object"`
	Amount         int64  `json:"amount"`
	AmountRefunded int64  `json:"amount_refunded"`
	Currency       string `json:"currency"`
	Refunded       bool   `json:"refunded"`
	Disputed       bool   `json:"disputed"` // stays true after the dispute's end
	PaymentIntent  string `json:"payment_intent"`
}

type stripeSession struct {
	ID                string  `json:"id"`
	Object            string  `json:"object"`
	Mode              string  `json:"mode"`
	AmountTotal       int64   `json:"amount_total"`
	Currency          string  `json:"currency"`
	Created           int64   `json:"created"`
	Status            string  `json:"status"`
	PaymentStatus     string  `json:"payment_status"`
	PaymentIntent     *string `json:"payment_intent"`
	ClientReferenceID *string `json:"client_reference_id"`
	Subscription      string  `json:"subscription,omitzero"`
	Invoice           string  `json:"invoice,omitzero"`
}

type stripeDispute struct {
	ID            string `json:"id"`
	Object        string `json:"object"`
	Amount        int64  `json:"amount"`
	Currency      string `json:"currency"`
	Charge        string `json:"charge"`
	PaymentIntent string `json:"payment_intent"`
	Status        string `json:"status"`
}

// stripeUnits returns how many of Stripe's units make a minor unit of ISO 4217.
func stripeUnits(currency string) int64 {
	if currency == "ISK" {
		return 100
	}
	return 1
}

func hasIntent(p payment) bool { return p.Flow == Direct || p.attempted }

func intentStatus(p payment) string {
	switch {
	case p.wasPaid():
		return "succeeded"
	case p.stage == Processing:
		return "processing"
	case p.stage == Expired, p.stage == Failed && p.Flow == Direct && !p.isRenewal():
		return "canceled"
	}
	return "requires_payment_method"
}

func intentOf(p payment, expandCharge bool) stripeIntent {
	intent := stripeIntent{
		ID: stripeID("pi", p.number), Object: "payment_intent", Amount: p.Amount * stripeUnits(p.Currency),
		Currency: strings.ToLower(p.Currency), Created: p.created.Unix(), Status: intentStatus(p),
	}
	if p.ofSubscription() {
		intent.Customer = stripeID("cus", p.first().number)
	} else if p.Flow == Direct { // a Session does not pass its reference on
		intent.Metadata.OrderID = p.Reference
	}
	if p.wasPaid() {
		intent.AmountReceived = intent.Amount
	}
	switch {
	case p.stage == Pending, p.stage == Failed && p.before == Pending:
	case expandCharge:
		intent.LatestCharge = encode(chargeOf(p))
	default:
		intent.LatestCharge = encode(stripeID("ch", p.number))
	}
	return intent
}

func chargeOf(p payment) stripeCharge {
	units := stripeUnits(p.Currency)
	return stripeCharge{
		ID: stripeID("ch", p.number), Object: "charge", PaymentIntent: stripeID("pi", p.number),
		Currency: strings.ToLower(p.Currency), Amount: p.Amount * units, AmountRefunded: p.refunded * units,
		Refunded: p.fullyRefunded(), Disputed: p.dispute() != "",
	}
}

func sessionOf(p payment) stripeSession {
	session := stripeSession{
		ID: p.id, Object: "checkout.session", Mode: "payment", AmountTotal: p.Amount * stripeUnits(p.Currency),
		Currency: strings.ToLower(p.Currency), Created: p.created.Unix(), Status: "complete", PaymentStatus: "unpaid",
	}
	switch p.stage {
	case Pending, Declined:
		session.Status = "open"
	case Expired:
		session.Status = "expired"
	default:
	}
	if p.Amount == 0 {
		session.PaymentStatus = "no_payment_required"
	} else if p.wasPaid() {
		session.PaymentStatus = "paid"
	}
	if p.Subscribes {
		session.Mode = "subscription"
	}
	if hasInvoice(p) {
		session.Subscription, session.Invoice = stripeID("sub", p.number), stripeID("in", p.number)
	} else if hasIntent(p) {
		session.PaymentIntent = new(stripeID("pi", p.number))
	}
	if p.Reference != "" {
		session.ClientReferenceID = &p.Reference
	}
	return session
}

func disputeOf(p payment) stripeDispute {
	charge, status := chargeOf(p), p.dispute()
	if status == "open" {
		status = "needs_response"
	}
	return stripeDispute{
		ID: stripeID("du", p.number), Object: "dispute", Amount: charge.Amount - charge.AmountRefunded,
		Currency: charge.Currency, Charge: charge.ID, PaymentIntent: charge.PaymentIntent, Status: status,
	}
}
