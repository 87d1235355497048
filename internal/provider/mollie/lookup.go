package mollie

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var states = webhook.StateMap{
	Pending:    []string{"open", "pending"},
	Authorized: []string{"authorized"},
	Paid:       []string{"paid"},
	Failed:     []string{"failed"},
	Cancelled:  []string{"canceled"},
	Expired:    []string{"expired"},
}

const noChargebackPermission = provider.MayNotRead +
	"chargebacks, so one that was reversed may not show: give it payments.read"

func (p mollie) Lookup(ctx context.Context, client provider.Doer, query payment.Query) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, p.LookupPath, query.PaymentID)
	if err != nil {
		return payment.Finding{}, err
	}
	finding, fields := p.NewFinding(answer.Body), fieldsOf(answer.Body)
	dispute, known := chargedBack(answer.Body), provider.KnownDispute(query)
	if fields.CanBeDisputed() &&
		(dispute != "" || known != "" || provider.Field(answer.Body, "_links.chargebacks.href") != "") {
		list, err := p.Get(ctx, provider.Confirming(client),
			"/v2/payments/"+url.PathEscape(query.PaymentID)+"/chargebacks?limit=250")
		if err != nil {
			return payment.Finding{}, err
		}
		_, chargebacks, err := entriesOf(list, "chargebacks")
		if list.Withheld() {
			finding.Warnings = append(finding.Warnings, noChargebackPermission)
		} else if err != nil {
			return payment.Finding{}, err
		}
		fields.SetDispute(cmp.Or(outcomeOf(chargebacks), dispute, known))
	}
	if fields.Renewal && !fields.KeepSubscription(query) {
		begins, err := p.beginsSubscription(ctx, client, gjson.ParseBytes(answer.Body))
		if err != nil {
			return payment.Finding{}, err
		}
		fields.Renewal = !begins
	}
	finding.Unlisted = true // The lists go by creation, so a refund that fails later does not show.
	p.Shape(&finding, fields)
	return finding, nil
}

func (p mollie) Read(body []byte) payment.Finding {
	finding, fields := p.NewFinding(body), fieldsOf(body)
	fields.SetDispute(chargedBack(body))
	p.Shape(&finding, fields)
	return finding
}

func fieldsOf(payment []byte) provider.Fields {
	mapping, _ := states.Find(provider.Field(payment, "status"))
	fields := provider.Fields{
		State: mapping.State, Units: webhook.MajorUnits, Amount: provider.Field(payment, "amount.value"),
		Currency:  provider.Field(payment, "amount.currency"),
		Refunded:  provider.RefundAt(payment, "amountRefunded.value"),
		Reference: provider.Field(payment, "metadata.order_id"), Subscription: provider.Field(payment, "subscriptionId"),
	}
	fields.Renewal = fields.Subscription != ""
	if captured := provider.Field(payment, "amountCaptured.value"); fields.State == webhook.PaymentPaid &&
		!isZero(captured) {
		fields.Amount = captured // less than was authorised, after a partial capture
	}
	return fields
}

func isZero(amount string) bool { return strings.Trim(amount, "0.") == "" }

// chargedBack returns what a payment says of its disputes. Mollie shows none until the money has been taken back.
func chargedBack(payment []byte) webhook.Dispute {
	if isZero(provider.Field(payment, "amountChargedBack.value")) {
		return ""
	}
	return webhook.DisputeLost
}

func outcomeOf(chargebacks []gjson.Result) (outcome webhook.Dispute) {
	for _, chargeback := range chargebacks {
		if chargeback.Get("reversedAt").Str == "" {
			return webhook.DisputeLost
		}
		outcome = webhook.DisputeWon
	}
	return outcome
}
