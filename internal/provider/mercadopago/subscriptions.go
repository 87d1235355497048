package mercadopago

import (
	"context"
	"regexp"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
)

// isPreapproval recognises the id of a subscription, which Mercado Pago calls a preapproval.
var isPreapproval = regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString

// subscriptionOf reads a payment's subscription. The number of the period goes before first_time_use, because a second
// attempt at the first period is not the card's first use, and still begins the subscription.
func subscriptionOf(body []byte) (id string, isRenewal bool) {
	data := provider.ValueAt(body, "point_of_interaction.transaction_data")
	id = provider.FirstAt(body, "point_of_interaction.transaction_data.subscription_id", "metadata.preapproval_id")
	if period := data.Get("subscription_sequence.number").Int(); period > 0 {
		return id, id != "" && period > 1
	}
	return id, id != "" && data.Get("first_time_use").Raw == "false"
}

// lookUpPreapproval leads to a subscription's payments, and waits until one has been approved or it is cancelled.
func (p mercadoPago) lookUpPreapproval(ctx context.Context, client provider.Doer, id string) (payment.Finding, error) {
	answer, err := p.FetchPayment(ctx, client, "/preapproval/{id}", id)
	if err != nil {
		return payment.Finding{}, err
	}
	finding := p.NewFinding(answer.Body)
	if answer, err = p.Get(ctx, client, "/authorized_payments/search?preapproval_id="+id); err != nil {
		return payment.Finding{}, err
	}
	_, periods, err := answer.SparseList("results")
	for _, period := range periods {
		if number := provider.Scalar(period.Get("payment.id")); isNumber(number) &&
			period.Get("preapproval_id").Str == id {
			finding.Leads = append(finding.Leads, number)
			finding.Final = finding.Final || period.Get("payment.status").Str == "approved"
		}
	}
	return finding, err
}
