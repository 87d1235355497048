package providertest

import (
	"fmt"
	"time"
)

func paddleDate(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000000Z") }

func paddleStatus(p payment) string {
	if p.wasPaid() {
		return "completed"
	}
	return [stages]string{Pending: "ready", Declined: "past_due", Processing: "billed", Failed: "canceled"}[p.stage]
}

// paddleTotals spells amounts in minor units, as strings. A sixth of each is tax.
func paddleTotals(p payment, total int64) string {
	return fmt.Sprintf(`"subtotal":"%d","tax":"%d","total":"%d","currency_code":%q`, total-total/6, total/6,
		total, p.Currency)
}

// paddleTransaction takes the members that a lookup has asked to include.
func paddleTransaction(p payment, status, included string) []byte {
	customData, balance := "null", p.Amount
	if p.Reference != "" {
		customData = fmt.Sprintf(`{"order_id":%s}`, encode(p.Reference))
	}
	if p.wasPaid() {
		balance = 0
	}
	origin, subscription := "api", []byte("null")
	if p.isRenewal() {
		origin = "subscription_recurring"
	}
	if p.isRenewal() || p.Subscribes && status == "completed" { // Paddle makes the subscription once it has been paid.
		subscription = encode(paddleID("sub", p.first().number))
	}
	attempts := onlyIf(p.stage == Declined || p.before == Declined, `{"status":"error"}`)
	return fmt.Appendf(nil,
		`{"id":%q,"status":%q,"customer_id":%q,"custom_data":%s,"origin":%q,"collection_mode":"automatic","subscription_id":%s,"currency_code":%q,`+
			`"created_at":%q,"updated_at":%q,"items":[],"payments":[%s],"details":{"totals":{%s,"discount":"0","credit":"0","credit_to_balance":"0","balance":"%d","grand_total":"%d"}}%s}`,
		p.id, status, paddleID("ctm", p.number), customData, origin, subscription, p.Currency, paddleDate(p.created),
		paddleDate(p.updated), attempts, paddleTotals(p, p.Amount), balance, p.Amount, included)
}

type paddleAdjustment struct {
	of             payment
	nth            int
	action, status string
	refund
}

func paddleAdjustments(p payment) (all []paddleAdjustment) {
	add := func(action, status string, r refund) {
		all = append(all, paddleAdjustment{p, len(all), action, status, r})
	}
	for _, r := range p.refunds {
		add("refund", "approved", r)
	}
	rest, action := p.Amount-p.refunded, "chargeback"
	if p.stage == Disputed || p.before == Disputed { // A warning takes the money as a chargeback does.
		action = "chargeback_warning"
	}
	if p.stage == Won {
		add(action, "reversed", refund{rest, p.disputedAt})
		add(action+"_reverse", "approved", refund{rest, p.updated})
	} else if p.dispute() != "" {
		add(action, "approved", refund{rest, p.disputedAt})
	}
	return all
}

func (a paddleAdjustment) body() []byte {
	extent := "partial"
	if a.amount == a.of.Amount {
		extent = "full"
	}
	return fmt.Appendf(nil,
		`{"id":%q,"action":%q,"type":%q,"transaction_id":%q,"customer_id":%q,"reason":"mock","currency_code":%q,"status":%q,"items":[],"totals":{%s},"created_at":%[9]q,"updated_at":%[9]q}`, paddleID("adj", a.of.number*1000+a.nth), a.action, extent, a.of.id, paddleID("ctm", a.of.number), a.of.Currency, a.status, paddleTotals(a.of, a.amount), paddleDate(a.at))
}

func paddleAdjustmentTotals(p payment) string {
	var chargedBack int64
	if p.dispute() != "" && p.stage != Won {
		chargedBack = p.Amount - p.refunded
	}
	return fmt.Sprintf(`{%s,"breakdown":{"credit":"0","refund":"%d","chargeback":"%d"}}`,
		paddleTotals(p, p.refunded+chargedBack), p.refunded, chargedBack)
}
