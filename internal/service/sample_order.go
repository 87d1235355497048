package service

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// sampleOrder returns an order.reconciled of an invented order that is paid. Unlike an example from the catalogue it
// can be sent in live, since its reference is random and so names no order that could be shipped.
func sampleOrder() webhook.Entry {
	order := webhook.Order{Reference: webhook.NewID("order_sample_"), Amount: 5000, Currency: "USD"}
	paid := webhook.OrderPayment{
		SourceID: "sample", ID: webhook.NewID("pay_sample_"), State: webhook.PaymentPaid,
		Amount: &order.Amount, Refunded: new(int64), Currency: &order.Currency,
	}
	// The order has no expiry, so the time plays no part in its state.
	settled := payment.SettleOrder(order, []webhook.OrderPayment{paid}, time.Time{})
	return webhook.Entry{Envelope: settled.Reconciled(1)}
}
