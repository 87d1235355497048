package providertest

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

func payPalDate(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func payPalLink(rel, path string) string {
	return fmt.Sprintf(`{"href":%q,"rel":%q,"method":"GET"}`, "https://api.paypal.com"+path, rel)
}

func payPalMoney(p payment, amount int64) string {
	return fmt.Sprintf(`{"currency_code":%q,"value":%q}`, p.Currency, p.major(amount))
}

// payPalReference is a member of a purchase unit and of all that comes of it. Merchants use either name.
func payPalReference(p payment) string {
	return onlyIf(p.Reference != "", `%q:%s,`, []string{"custom_id", "invoice_id"}[p.number%2], encode(p.Reference))
}

func hasCapture(p payment) bool {
	return p.Flow == Direct || p.wasPaid() || p.stage == Processing || p.stage == Failed
}

// payPalOrderStatus is COMPLETED once there is an authorization or a capture, whatever becomes of it.
func payPalOrderStatus(p payment) string {
	switch {
	case hasCapture(p) || p.authorized:
		return "COMPLETED"
	case p.stage == Declined:
		return "APPROVED"
	}
	return "CREATED"
}

// captureStatus has no word for a dispute. While one is open the specification has the capture pending,
// and the sandbox has been seen to call it partly refunded. A reversed capture counts as refunded.
func captureStatus(p payment) string {
	switch open := p.dispute() == "open"; {
	case p.stage == Failed:
		return "DECLINED"
	case !p.wasPaid(), open && p.number%3 == 1:
		return "PENDING"
	case p.fullyRefunded(), p.stage == Lost:
		return "REFUNDED"
	case p.refunded > 0, open && p.number%3 == 2:
		return "PARTIALLY_REFUNDED"
	}
	return "COMPLETED"
}

func payPalOrder(p payment) []byte {
	intent, id := "CAPTURE", payPalID(payPalOrderID, p.number)
	if p.authorized {
		intent = "AUTHORIZE"
	}
	var refunds []string
	for nth := range p.refunds {
		refunds = append(refunds, string(payPalRefund(p, nth)))
	}
	if p.dispute() == "open" && captureStatus(p) != "COMPLETED" { // The sandbox lists a hold as a pending refund.
		hold := payPalMoney(p, p.Amount-p.refunded)
		refunds = append(refunds, fmt.Sprintf(`{"id":"HOLD%d","status":"PENDING","amount":%s}`, p.number, hold))
	}
	payments := onlyIf(p.authorized, `,"authorizations":[%s]`, payPalAuthorization(p, false)) +
		onlyIf(hasCapture(p), `,"captures":[%s]`, payPalCapture(p, false)) +
		onlyIf(len(refunds) > 0, `,"refunds":[%s]`, strings.Join(refunds, ","))
	if payments != "" {
		payments = `,"payments":{` + payments[1:] + "}"
	}
	return fmt.Appendf(nil,
		`{"id":%q,"intent":%q,"status":%q,"purchase_units":[{"reference_id":"default",%s"amount":%s%s}],"create_time":%q,"links":[%s]}`, id, intent, payPalOrderStatus(p), payPalReference(p), payPalMoney(p, p.Amount), payments, payPalDate(p.created), payPalLink("self", "/v2/checkout/orders/"+id))
}

// payPalCapture names its order only when it stands alone. It never says how much has been refunded.
func payPalCapture(p payment, alone bool) []byte {
	id, order, authorization := payPalID(payPalCaptureID, p.number), payPalID(payPalOrderID, p.number),
		payPalID(payPalAuthorizationID, p.number)
	up := "/v2/checkout/orders/" + order
	if p.ofSubscription() { // It has no order, and its reference is on the subscription.
		unreferenced := *p.sale
		unreferenced.Reference = ""
		p.sale, alone, up = &unreferenced, false, "/v1/payments/sale/"+id
	} else if p.authorized {
		up = "/v2/payments/authorizations/" + authorization
	}
	reason := [stages]string{
		Pending: "PENDING_REVIEW", Processing: "ECHECK", Disputed: "BUYER_COMPLAINT", Chargeback: "OTHER",
	}[p.stage]
	return fmt.Appendf(nil,
		`{"id":%q,"status":%q,%s"amount":%s,%s"final_capture":true,%s"create_time":%q,"update_time":%q,"links":[%s,%s]}`, id, captureStatus(p), onlyIf(captureStatus(p) == "PENDING", `"status_details":{"reason":%q},`, reason), payPalMoney(p, p.Amount), payPalReference(p),
		onlyIf(alone, `"supplementary_data":{"related_ids":{"order_id":%q%s}},`, order,
			onlyIf(p.authorized, `,"authorization_id":%q`, authorization)),
		payPalDate(p.created), payPalDate(p.updated), payPalLink("self", "/v2/payments/captures/"+id),
		payPalLink("up", up))
}

func payPalAuthorization(p payment, alone bool) []byte {
	id, order, status := payPalID(payPalAuthorizationID, p.number), payPalID(payPalOrderID, p.number), "CREATED"
	if p.wasPaid() {
		status = "CAPTURED"
	} else if p.stage == Cancelled {
		status = "VOIDED"
	}
	return fmt.Appendf(nil, `{"id":%q,"status":%q,"amount":%s,%s%s"create_time":%q,"links":[%s,%s]}`,
		id, status, payPalMoney(p, p.Amount), payPalReference(p),
		onlyIf(alone, `"supplementary_data":{"related_ids":{"order_id":%q}},`, order), payPalDate(p.created),
		payPalLink("self", "/v2/payments/authorizations/"+id), payPalLink("up", "/v2/checkout/orders/"+order))
}

// payPalRefund names its capture only in a link, and its order not at all.
func payPalRefund(p payment, nth int) []byte {
	var total int64
	for _, r := range p.refunds[:nth+1] {
		total += r.amount
	}
	id, amount := payPalID(payPalRefundID, p.number*1000+nth), payPalMoney(p, p.refunds[nth].amount)
	return fmt.Appendf(nil,
		`{"id":%q,"status":"COMPLETED","amount":%s,%s"seller_payable_breakdown":{"gross_amount":%s,"total_refunded_amount":%s},"create_time":%q,"links":[%s,%s]}`, id, amount, payPalReference(p), amount, payPalMoney(p, total), payPalDate(p.refunds[nth].at),
		payPalLink("self", "/v2/payments/refunds/"+id),
		payPalLink("up", "/v2/payments/captures/"+payPalID(payPalCaptureID, p.number)))
}

// payPalReversal has the form of a refund. No document says that the order lists it, and this mock's does not.
func payPalReversal(p payment) []byte {
	p.refunds = append(slices.Clip(p.refunds), refund{p.Amount - p.refunded, p.updated})
	return payPalRefund(p, len(p.refunds)-1)
}

func payPalDispute(p payment, inFull bool) []byte {
	id, status, state, channel := payPalDisputeID(p.number), "WAITING_FOR_SELLER_RESPONSE",
		"REQUIRED_ACTION", "INTERNAL"
	outcome := [stages]string{Won: "RESOLVED_SELLER_FAVOUR", Lost: "RESOLVED_BUYER_FAVOUR"}[p.stage]
	if outcome != "" {
		status, state = "RESOLVED", "RESOLVED"
	}
	if p.stage == Chargeback || p.before == Chargeback {
		channel = "EXTERNAL"
	}
	return fmt.Appendf(nil,
		`{"dispute_id":%q,"create_time":%q,"update_time":%q,%s"reason":"UNAUTHORISED","status":%q,"dispute_state":%q,"dispute_amount":%s,%s"dispute_life_cycle_stage":"CHARGEBACK","dispute_channel":%q,"links":[%s]}`, id, payPalDate(p.disputedAt), payPalDate(p.updated),
		onlyIf(inFull, `"disputed_transactions":[{"seller_transaction_id":%q,"gross_amount":%s}],`,
			payPalID(payPalCaptureID, p.number), payPalMoney(p, p.Amount)),
		status, state, payPalMoney(p, p.Amount-p.refunded),
		onlyIf(inFull && outcome != "", `"dispute_outcome":{"outcome_code":%q},`, outcome), channel,
		payPalLink("self", "/v1/customer/disputes/"+id))
}
