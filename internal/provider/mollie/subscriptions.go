package mollie

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/provider"
)

// beginsSubscription reports whether a payment that a subscription has made is the first for its order. Usually it is
// not: the first period is paid by the payment that gets the mandate, which is made before the subscription and does
// not name it. But that one can be free, or have been for another order.
func (p mollie) beginsSubscription(ctx context.Context, client provider.Doer, own gjson.Result) (bool, error) {
	customer := own.Get("customerId").Str
	if customer == "" {
		return false, nil
	}
	list, err := p.GetOptional(ctx, client, "/v2/customers/"+url.PathEscape(customer)+"/payments?limit=250")
	payments := list.Get("_embedded.payments").Array() // newest first
	place := slices.IndexFunc(payments, func(other gjson.Result) bool {
		return other.Get("id").Str == own.Get("id").Str
	})
	if place < 0 || list.Get("_links.next.href").Exists() {
		return false, err
	}
	reference := p.referenceOf(own)
	return !slices.ContainsFunc(payments[place+1:], func(earlier gjson.Result) bool {
		// A first payment without a reference may have had this one from the shop's watch.
		gotMandate := earlier.Get("sequenceType").Str == "first" &&
			slices.Contains([]string{reference, ""}, p.referenceOf(earlier))
		endedUnpaid := slices.Contains([]string{"failed", "canceled", "expired"}, earlier.Get("status").Str)
		return (gotMandate || earlier.Get("subscriptionId").Str == own.Get("subscriptionId").Str) && !endedUnpaid &&
			!isZero(earlier.Get("amount.value").Str)
	}), nil
}

func (p mollie) referenceOf(payment gjson.Result) string {
	return provider.Field([]byte(payment.Raw), cmp.Or(p.ReferenceField, "metadata.order_id"))
}
