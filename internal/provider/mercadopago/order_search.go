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

// joinWithOrder makes a new payment the alias of an order that has its reference and amount. Without it the money would
// settle under whichever of the two ids was looked up first. That can be the other one after a restore, and the shop
// would then keep an outdated state under the first for ever.
//
// A buyer who pays twice has several such orders, and nothing says which is this payment's. The others become leads, or
// the second payment and its refund would vanish behind the first order.
func (p mercadoPago) joinWithOrder(ctx context.Context, client provider.Doer, found *payment.Finding) error {
	created, err := time.Parse(time.RFC3339, provider.Field(found.Body, "date_created"))
	if dated := err == nil; !dated || p.Settle != "" || found.JoinsWith == "" ||
		isOrder(provider.Field(found.Body, "id")) || isOfCheckoutPro(found.Body) {
		return nil
	}
	orders, err := p.ordersWith(ctx, provider.Confirming(client), payment.Search{
		Reference: provider.Field(found.Body, "external_reference"),
		From:      created.Add(-longestOrderLife), Until: created.Add(time.Second),
	})
	for _, order := range orders {
		// An order that ended unpaid and a payment that did not are two attempts, and each settles.
		listed := p.Read([]byte(order.Raw))
		sameEnd := payment.EndedUnpaid(listed.Payment) == payment.EndedUnpaid(found.Payment)
		switch id := order.Get("id").Str; {
		case listed.JoinKey != found.JoinsWith:
		case sameEnd && found.SameAs.PaymentID == "":
			found.SameAs.PaymentID = id
		default:
			found.Leads = append(found.Leads, id)
		}
	}
	return err
}
