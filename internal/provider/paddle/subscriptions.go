package paddle

import (
	"context"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const noSubscriptionPermission = provider.MayNotRead +
	"subscriptions, so a renewal that Paddle has given up can stay pending: give it subscription.read"

// madeBySubscription tells the transactions that a subscription makes from the one that made the subscription.
func madeBySubscription(transaction gjson.Result) bool {
	return strings.HasPrefix(transaction.Get("origin").Str, "subscription_")
}

// readSubscription reads what a transaction itself says of its subscription. Paddle cancels a past due transaction
// with its subscription, which is how its retries end.
func readSubscription(transaction gjson.Result, fields *provider.Fields) {
	fields.Subscription, fields.Renewal = transaction.Get("subscription_id").Str, madeBySubscription(transaction)
	wasDeclined := transaction.Get(`payments.#(status=="error")`).Exists()
	if fields.Renewal && wasDeclined && fields.State == webhook.PaymentCancelled {
		fields.State = webhook.PaymentFailed
	}
}

// addSubscription adds what only the subscription and its other transactions can say.
func (p paddle) addSubscription(
	ctx context.Context, client provider.Doer, query payment.Query, finding *payment.Finding, fields *provider.Fields,
) error {
	if !fields.Renewal || fields.Subscription == "" {
		return nil
	}
	if !fields.KeepSubscription(query) {
		endsTrial, err := p.endsTrial(ctx, client, fields.Subscription, query.PaymentID)
		if err != nil {
			return err
		}
		fields.Renewal = !endsTrial
	}
	if finding.Status != "past_due" {
		return nil
	}
	subscription, err := p.GetOptional(ctx, client, "/subscriptions/"+url.PathEscape(fields.Subscription))
	switch status := subscription.Get("data.status").Str; {
	case status == "canceled" || status == "paused":
		fields.State, finding.Final = webhook.PaymentFailed, true
	case !subscription.Exists():
		finding.Warnings = append(finding.Warnings, noSubscriptionPermission)
	}
	return err
}

// endsTrial reports whether a transaction is the first to ask for money in a subscription that began for free.
// It then begins the subscription, or the order would never be paid.
func (p paddle) endsTrial(ctx context.Context, client provider.Doer, subscription, id string) (bool, error) {
	filter := url.Values{"subscription_id": {subscription}, "order_by": {"created_at[ASC]"}, "per_page": {"30"}}
	list, err := p.GetOptional(ctx, client, "/transactions?"+filter.Encode())
	beganFree := false
	for _, other := range list.Get("data").Array() {
		switch isFree := other.Get("details.totals.total").Str == "0"; {
		case other.Get("subscription_id").Str != subscription:
		case isFree:
			beganFree = beganFree || !madeBySubscription(other)
		case other.Get("origin").Str == "subscription_charge": // This is for something else than the plan.
		case other.Get("id").Str == id:
			return beganFree, nil
		case other.Get("status").Str != "canceled":
			return false, nil
		}
	}
	return false, err
}
