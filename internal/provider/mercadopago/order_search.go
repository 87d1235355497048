package mercadopago

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// longestOrderLife is how long before its payment an order is looked for.
const longestOrderLife = 30 * webhook.Day

// searchOrderOf returns the order that has a new payment's reference and amount, or "". Without it the money would
// settle under whichever of the two ids was looked up first. That can be the other one after a restore, and the shop
// would then keep an outdated state under the first for ever.
func (p mercadoPago) searchOrderOf(ctx context.Context, client provider.Doer, found payment.Finding) (string, error) {
	created, err := time.Parse(time.RFC3339, provider.Field(found.Body, "date_created"))
	if dated := err == nil; !dated || p.Settle != "" || found.JoinsWith == "" ||
		isOrder(provider.Field(found.Body, "id")) || isOfCheckoutPro(found.Body) {
		return "", nil
	}
	orders, err := p.ordersWith(ctx, provider.Confirming(client), payment.Search{
		Reference: provider.Field(found.Body, "external_reference"),
		From:      created.Add(-longestOrderLife), Until: created.Add(time.Second),
	})
	for _, order := range orders {
		// An order that ended unpaid and a payment that did not are two attempts, and each settles.
		listed := p.Read([]byte(order.Raw))
		sameEnd := payment.EndedUnpaid(listed.Payment) == payment.EndedUnpaid(found.Payment)
		if listed.JoinKey == found.JoinsWith && sameEnd {
			return order.Get("id").Str, nil
		}
	}
	return "", err
}
