package stripe

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A PaymentIntent has no failed status: after a declined card it asks for a payment method again.
var intentStates = webhook.StateMap{
	Pending:    []string{"requires_payment_method", "requires_confirmation", "requires_action", "processing"},
	Authorized: []string{"requires_capture"},
	Paid:       []string{"succeeded"},
	Cancelled:  []string{"canceled"},
}

func (p stripe) Read(body []byte) payment.Finding { return p.FindingOf(body, fieldsOf(body)) }

func fieldsOf(body []byte) provider.Fields {
	switch provider.Field(body, "object") {
	case "payment_intent", "":
		return intentFields(body)
	case "checkout.session":
		return sessionFields(body)
	}
	// The source has a lookup_path of its own, such as that of charges.
	fields := provider.Fields{
		State: intentFields(body).State, Decimals: decimals, Amount: provider.Field(body, "amount"),
		Refunded: provider.Field(body, "amount_refunded"), Currency: provider.Field(body, "currency"),
	}
	if c := captureOf(body); c.rest > 0 {
		fields.Amount = strconv.FormatInt(c.taken, 10)
		c.leaveOutRest(&fields)
	}
	return fields
}

// intentFields reads a PaymentIntent. Its charge says only that there has been a dispute, so that is open here.
func intentFields(intent []byte) provider.Fields {
	mapping, _ := intentStates.Find(provider.Field(intent, "status"))
	fields := provider.Fields{
		State: mapping.State, Decimals: decimals, Amount: provider.Field(intent, "amount"),
		Currency: provider.Field(intent, "currency"), Reference: provider.Field(intent, "metadata.order_id"),
	}
	isPaid := fields.State == webhook.PaymentPaid
	if received := provider.Field(intent, "amount_received"); isPaid && received != "" && received != "0" {
		fields.Amount = received // less than was asked for, after a partial capture
	}
	if fields.Amount = withoutExtras(fields.Amount, intent); !isPaid {
		return fields
	}
	charge := provider.ValueAt(intent, "latest_charge")
	if charge.Type != gjson.String { // the bare id of a charge says nothing of its refunds
		fields.Refunded = provider.RefundAt(intent, "latest_charge.amount_refunded")
		captureOf(intent).leaveOutRest(&fields)
	}
	if charge.Get("refunded").Bool() {
		fields.State = webhook.PaymentRefunded
	}
	if charge.Get("disputed").Bool() {
		fields.Dispute = webhook.DisputeOpen
	}
	return fields
}

// withoutExtras takes out of a PaymentIntent's amount what the payer pays on top of the shop's order,
// or the two would never compare equal.
func withoutExtras(amount string, intent []byte) string {
	details := provider.ValueAt(intent, "amount_details")
	extras := details.Get("tip.amount").Int() + details.Get("surcharge.amount").Int()
	if total, err := strconv.ParseInt(amount, 10, 64); err == nil && extras > 0 && extras < total {
		return strconv.FormatInt(total-extras, 10)
	}
	return amount
}

// readSession reads a Checkout Session, which is a payment of its own only if it ends without a PaymentIntent.
func (p stripe) readSession(session []byte) payment.Finding {
	finding, fields := p.NewFinding(session), sessionFields(session)
	switch intent := intentOf(session, ""); {
	case intent != "":
		finding.SameAs = p.sessionAlias(intent, session)
	case fields.State == webhook.PaymentExpired,
		fields.State == webhook.PaymentPaid && fields.Amount == "0" &&
			cmp.Or(provider.Field(session, "mode"), "payment") == "payment":
		finding.Final = true
		p.Shape(&finding, fields)
	case finding.Status == "complete" && provider.Field(session, "mode") != "payment":
		finding.Final = true
		if provider.FirstAt(session, "subscription", "subscription.id") == "" {
			finding.Warnings = []string{"this Session takes no payment, and names no subscription"}
		}
	}
	return finding
}

func sessionFields(session []byte) provider.Fields {
	fields := provider.Fields{
		State: webhook.PaymentPending, Decimals: decimals, Amount: provider.Field(session, "amount_total"),
		Refunded: "0", Currency: provider.Field(session, "currency"),
		Reference: provider.FirstAt(session, "client_reference_id", "metadata.order_id"),
	}
	switch status := provider.Field(session, "status"); {
	case status == "expired":
		fields.State = webhook.PaymentExpired
	case status == "complete" && provider.Field(session, "payment_status") == "no_payment_required":
		fields.State, fields.Amount = webhook.PaymentPaid, "0"
	case status == "complete" && provider.Field(session, "payment_status") == "paid":
		fields.State = webhook.PaymentPaid
	}
	return fields
}

// sessionAlias names one side of a Session and its PaymentIntent, with the reference that only the Session has.
func (p stripe) sessionAlias(id string, session []byte) payment.Alias {
	alias, reference := payment.Alias{PaymentID: id}, sessionFields(session).Reference
	if p.ReferenceField != "" {
		reference = provider.Field(session, p.ReferenceField)
	}
	if webhook.CheckReference(reference) == nil {
		alias.Reference = reference
	}
	return alias
}

// outcomeOf sums up a payment's disputes: one that is lost decides, and then one that is open.
func outcomeOf(disputes []gjson.Result) webhook.Dispute {
	outcome := webhook.DisputeWon
	for _, dispute := range disputes {
		switch dispute.Get("status").Str {
		case "lost":
			return webhook.DisputeLost
		case "won", "warning_closed", "prevented": // the last two ended without a chargeback
		default:
			outcome = webhook.DisputeOpen
		}
	}
	return outcome
}

// decimals returns how many decimals Stripe's amounts have. ISK has two and MGA none, unlike in ISO 4217.
func decimals(currency string) (int, error) {
	switch {
	case currency == "UGX":
		return 0, errors.New(
			"the documents of Stripe give UGX both with and without decimals; check a payment, and set reconcile.amount_units to minor if it has none")
	case slices.Contains(strings.Fields("BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF"), currency):
		return 0, nil
	case slices.Contains(strings.Fields("BHD JOD KWD OMR TND"), currency):
		return 3, nil
	}
	return 2, nil
}
