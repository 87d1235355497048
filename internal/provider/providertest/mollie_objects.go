package providertest

import (
	"fmt"
	"time"
)

const mollieManual = `"documentation":{"href":"https://docs.mollie.com/reference","type":"text/html"}`

func mollieDate(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05-07:00") }

func mollieLink(path string) string {
	return fmt.Sprintf(`{"href":%q,"type":%q}`, mollieAPI+path, mollieType)
}

func mollieAmount(p payment, amount int64) string {
	return fmt.Sprintf(`{"value":%q,"currency":%q}`, p.major(amount), p.Currency)
}

// mollieStatus stays "paid" through refunds and chargebacks.
func mollieStatus(p payment) string {
	if p.wasPaid() {
		return "paid"
	}
	return [stages]string{
		Pending: "open", Processing: "pending", Authorized: "authorized", Failed: "failed", Expired: "expired",
		Cancelled: "canceled",
	}[p.stage]
}

// molliePayment has amountChargedBack only while that is not zero, so a reversed chargeback shows only as a link.
func molliePayment(p payment, withRefunds, withChargebacks bool) []byte {
	metadata := "null"
	if p.Reference != "" {
		metadata = fmt.Sprintf(`{"order_id":%s}`, encode(p.Reference))
	}
	hasRefunds, hasChargeback := len(p.refunds) > 0, p.dispute() != ""
	withRefunds, withChargebacks = withRefunds && hasRefunds, withChargebacks && hasChargeback
	embedded := onlyIf(withRefunds, `"refunds":%s`, mollieRefunds(p)) + onlyIf(withRefunds && withChargebacks, ",") +
		onlyIf(withChargebacks, `"chargebacks":[%s]`, mollieChargeback(p))
	return fmt.Appendf(nil,
		`{"resource":"payment","id":%q,"mode":"live","createdAt":%q,"amount":%s,"description":"Your purchase","method":"creditcard",`+
			`"metadata":%s,"status":%q,%s%s"profileId":"pfl_Mock",%s,%s"_links":{"self":%s,"dashboard":{"href":"https://my.mollie.com/dashboard","type":"text/html"},%s%s%s}}`,
		p.id, mollieDate(p.created), mollieAmount(p, p.Amount), metadata, mollieStatus(p),
		onlyIf(p.wasPaid(), `"amountRefunded":%s,"amountRemaining":%s,`, mollieAmount(p, p.refunded),
			mollieAmount(p, p.Amount-p.refunded)),
		onlyIf(hasChargeback && p.stage != Won, `"amountChargedBack":%s,`, mollieAmount(p, p.Amount-p.refunded)),
		mollieSequence(p), onlyIf(embedded != "", `"_embedded":{%s},`, embedded), mollieLink("/payments/"+p.id),
		onlyIf(hasRefunds, `"refunds":%s,`, mollieLink("/payments/"+p.id+"/refunds")),
		onlyIf(hasChargeback, `"chargebacks":%s,`, mollieLink("/payments/"+p.id+"/chargebacks")), mollieManual)
}

func mollieSequence(p payment) string {
	switch {
	case p.isRenewal():
		return fmt.Sprintf(`"sequenceType":"recurring","subscriptionId":%q`, mollieID("sub", p.first().number, 0))
	case p.Subscribes:
		return `"sequenceType":"first"`
	}
	return `"sequenceType":"oneoff"`
}

func mollieRefunds(p payment) []byte {
	return array(indexes(len(p.refunds)), func(nth int) []byte { return mollieRefund(p, nth) })
}

func mollieRefund(p payment, nth int) []byte {
	id := mollieID("re", p.number, nth)
	return fmt.Appendf(nil,
		`{"resource":"refund","id":%q,"mode":"live","description":"Returned","amount":%s,"metadata":null,"status":"refunded","createdAt":%q,"paymentId":%q,"_links":{"self":%s,"payment":%s,%s}}`, id, mollieAmount(p, p.refunds[nth].amount), mollieDate(p.refunds[nth].at), p.id,
		mollieLink("/payments/"+p.id+"/refunds/"+id), mollieLink("/payments/"+p.id), mollieManual)
}

func mollieChargeback(p payment) []byte {
	id, reversedAt := mollieID("chb", p.number, 0), []byte("null")
	if p.stage == Won {
		reversedAt = encode(mollieDate(p.updated))
	}
	return fmt.Appendf(nil,
		`{"resource":"chargeback","id":%q,"amount":%s,"createdAt":%q,"reversedAt":%s,"paymentId":%q,"_links":{"self":%s,"payment":%s,%s}}`, id, mollieAmount(p, p.Amount-p.refunded), mollieDate(p.disputedAt), reversedAt, p.id,
		mollieLink("/payments/"+p.id+"/chargebacks/"+id), mollieLink("/payments/"+p.id), mollieManual)
}
