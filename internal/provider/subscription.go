package provider

import (
	"context"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// KeepSubscription gives a payment the subscription that the last lookup found, and reports whether there was one.
// Neither that nor the payment's place in it can change, so the requests that tell them are made only once.
func (f *Fields) KeepSubscription(query payment.Query) bool {
	known := webhook.ZeroIfNull(query.Known)
	if known.Subscription != nil {
		f.Subscription, f.Renewal = *known.Subscription, known.Renewal
	}
	return known.Subscription != nil
}

// GetOptional reads a route that a lookup can go on without. The result does not exist if the answer is Withheld, or
// if the provider rejects the request for good: a payment must settle even where such a route has been retired.
func (a API) GetOptional(ctx context.Context, client Doer, route string) (gjson.Result, error) {
	answer, err := a.Get(ctx, Confirming(client), route)
	if err != nil || answer.Withheld() || answer.Status == http.StatusBadRequest || answer.Status == http.StatusGone {
		return gjson.Result{}, err
	}
	return answer.JSON()
}
