package paddle

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A transaction has no failed status: after a declined card it waits for another attempt.
var states = webhook.StateMap{
	Pending:   []string{"draft", "ready", "billed", "past_due"},
	Paid:      []string{"paid", "completed"},
	Cancelled: []string{"canceled"},
}

const noAdjustments = "the answer shows no adjustments, which hold refunds and chargebacks: give the token adjustment.read"

func (p paddle) Lookup(ctx context.Context, client provider.Doer, query payment.Query) (payment.Finding, error) {
	answer, err := p.FetchWrapped(ctx, client, "data", query.PaymentID)
	if err != nil {
		return payment.Finding{}, err
	}
	finding, fields := p.read(answer.Body, provider.KnownDispute(query))
	if err := p.addSubscription(ctx, client, query, &finding, &fields); err != nil {
		return payment.Finding{}, err
	}
	p.Shape(&finding, fields)
	return finding, nil
}

func (p paddle) Read(body []byte) payment.Finding {
	finding, fields := p.read(body, "")
	p.Shape(&finding, fields)
	return finding
}

func (p paddle) read(body []byte, known webhook.Dispute) (payment.Finding, provider.Fields) {
	finding := p.NewFinding(body)
	mapping, _ := states.Find(provider.Field(body, "data.status"))
	fields := provider.Fields{
		State: mapping.State, Units: webhook.MinorUnits, Currency: provider.Field(body, "data.currency_code"),
		Amount:    provider.FirstAt(body, "data.details.totals.grand_total", "data.details.totals.total"),
		Reference: provider.Field(body, "data.custom_data.order_id"),
	}
	var dispute webhook.Dispute
	// The adjustments go before their totals, since no document says whether those count a refund that awaits approval.
	adjustments, totals :=
		provider.ValueAt(body, "data.adjustments"), provider.ValueAt(body, "data.adjustments_totals.breakdown")
	switch {
	case adjustments.IsArray():
		fields.Refunded, fields.MoreRefunded, dispute =
			"0", refundsOf(adjustments.Array()), outcomeOf(adjustments.Array())
	case totals.IsObject():
		fields.Refunded = provider.Scalar(totals.Get("refund"))
		if totals.Get("chargeback").Int() > 0 {
			dispute = webhook.DisputeLost
		}
	case fields.CanBeDisputed():
		finding.Warnings, finding.Unlisted = []string{noAdjustments}, true
	}
	if fields.CanBeDisputed() {
		fields.SetDispute(cmp.Or(dispute, known))
	}
	readSubscription(provider.ValueAt(body, "data"), &fields)
	return finding, fields
}

func refundsOf(adjustments []gjson.Result) (amounts []string) {
	for _, adjustment := range adjustments {
		if adjustment.Get("action").Str == "refund" && adjustment.Get("status").Str == "approved" {
			amounts = append(amounts, provider.Scalar(adjustment.Get("totals.total")))
		}
	}
	return amounts
}

// outcomeOf sums up the chargebacks and their warnings. Paddle gives the payer the money back at a warning already,
// and often no chargeback follows, so a warning that stands is a dispute that is lost.
func outcomeOf(adjustments []gjson.Result) webhook.Dispute {
	count := func(action, status string) (n int) {
		for _, adjustment := range adjustments {
			if adjustment.Get("action").Str == action && adjustment.Get("status").Str == status {
				n++
			}
		}
		return n
	}
	// A reversal can show as the status of the adjustment, as an adjustment of its own, or as both.
	tally := func(action string) (made, standing int) {
		made = count(action, "approved") + count(action, "reversed")
		return made, made - max(count(action, "reversed"), count(action+"_reverse", "approved"))
	}
	chargebacks, lost := tally("chargeback")
	warnings, warned := tally("chargeback_warning")
	switch {
	case lost+warned > 0:
		return webhook.DisputeLost
	case count("chargeback", "pending_approval")+count("chargeback_warning", "pending_approval") > 0:
		return webhook.DisputeOpen
	case chargebacks+warnings > 0:
		return webhook.DisputeWon
	}
	return ""
}
