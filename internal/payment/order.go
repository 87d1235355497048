package payment

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// SettleOrder returns what an order comes to with all of its payments, in whatever order they are given. Of the order
// it reads the reference, the amount, the currency and the expiry. It also reads whether the state is expired, so that
// a clock which steps back does not open the order again.
func SettleOrder(order webhook.Order, payments []webhook.OrderPayment, now time.Time) webhook.Order {
	var sums orderSums
	for _, p := range payments {
		if CountsTowards(order, p) {
			sums.add(p)
		}
	}
	order.Paid, order.Refunded, order.State = sums.paid, sums.refunded, sums.stateOf(order, now)

	// The list is cut, or each of a thousand declined attempts would send an event that lists all those before it.
	listed := append([]webhook.OrderPayment{}, payments...)
	slices.SortFunc(listed, func(a, b webhook.OrderPayment) int {
		return cmp.Or(
			cmp.Compare(progressOf(&webhook.Payment{State: b.State}), progressOf(&webhook.Payment{State: a.State})),
			cmp.Compare(a.SourceID, b.SourceID), cmp.Compare(a.ID, b.ID))
	})
	order.Payments = listed[:min(len(listed), webhook.MaxOrderPayments)]
	return order
}

// CountsTowards reports whether a payment's money can be compared with an order's amount.
func CountsTowards(order webhook.Order, p webhook.OrderPayment) bool {
	return p.Amount != nil && *p.Amount >= 0 && webhook.ZeroIfNull(p.Currency) == order.Currency
}

// orderSums adds up the payments that count towards an order.
type orderSums struct {
	paid, refunded, authorized  int64
	kept                        int64 // what is left of paid after partial refunds
	anyRefunded, anyChargedBack bool
}

func (s *orderSums) add(p webhook.OrderPayment) {
	amount, refunded := *p.Amount, max(webhook.ZeroIfNull(p.Refunded), 0)
	switch p.State {
	case webhook.PaymentPaid:
		s.paid, s.kept = cappedSum(s.paid, amount), cappedSum(s.kept, max(amount-refunded, 0))
	case webhook.PaymentAuthorized:
		s.authorized = cappedSum(s.authorized, amount)
	case webhook.PaymentRefunded:
		// The state means a refund in full, also where the provider gives no figure for it.
		s.anyRefunded, refunded = true, cmp.Or(refunded, amount)
	case webhook.PaymentChargedBack:
		s.anyChargedBack = true
	default:
	}
	s.refunded = cappedSum(s.refunded, refunded)
}

// cappedSum adds two amounts that are not negative. A sum that wrapped around would make a paid order look unpaid.
func cappedSum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

func (s *orderSums) stateOf(order webhook.Order, now time.Time) webhook.OrderState {
	switch {
	case s.kept > order.Amount:
		return webhook.OrderOverpaid
	case s.paid >= order.Amount:
		return webhook.OrderPaid
	case s.paid > 0:
		return webhook.OrderPartlyPaid
	case s.anyChargedBack:
		return webhook.OrderChargedBack
	case s.anyRefunded:
		return webhook.OrderRefunded
	case s.authorized >= order.Amount:
		return webhook.OrderAuthorized
	case !order.ExpiresAt.IsZero() && (order.State == webhook.OrderExpired || !now.Before(order.ExpiresAt.Std())):
		return webhook.OrderExpired
	}
	return webhook.OrderOpen
}
