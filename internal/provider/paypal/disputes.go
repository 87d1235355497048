package paypal

import (
	"context"
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	noDisputePermission = "the token may not read disputes, so their outcomes are not known: turn on Customer disputes for the PayPal app"
	unknownOutcome      = "a dispute is resolved, but its outcome does not say for whom, so it stays open"
)

// disputeOf sums up a capture's disputes. The list has only summaries, so one that is resolved takes a request for its outcome.
func (p payPal) disputeOf(ctx context.Context, client provider.Doer, captureID string) (outcome webhook.Dispute, warning string, err error) {
	answer, err := p.Get(ctx, client, "/v1/customer/disputes?"+url.Values{"disputed_transaction_id": {captureID}, "page_size": {"50"}}.Encode())
	if err != nil {
		return "", "", err
	}
	if answer.Withheld() {
		return "", noDisputePermission, nil
	}
	_, disputes, err := answer.SparseList("items")
	for _, dispute := range disputes {
		if dispute.Get("status").Str != "RESOLVED" {
			outcome = provider.Worse(outcome, webhook.DisputeOpen)
			continue
		}
		details, err := p.Fetch(ctx, client, "/v1/customer/disputes/{id}", dispute.Get("dispute_id").Str)
		if err != nil && !details.Withheld() {
			return "", "", err
		}
		switch provider.Field(details.Body, "dispute_outcome.outcome_code") {
		case "RESOLVED_BUYER_FAVOUR", "ACCEPTED":
			outcome = webhook.DisputeLost
		case "RESOLVED_SELLER_FAVOUR", "CANCELED_BY_BUYER", "DENIED", "RESOLVED_WITH_PAYOUT": // In the last, PayPal bears the loss.
			outcome = provider.Worse(outcome, webhook.DisputeWon)
		case "NONE": // A new dispute about the same capture has taken its place.
		default:
			outcome, warning = provider.Worse(outcome, webhook.DisputeOpen), unknownOutcome
		}
	}
	return outcome, warning, err
}
