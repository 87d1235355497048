package payment_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var orderTime = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func pesos(state webhook.PaymentState, amount, refunded int64) webhook.OrderPayment {
	return webhook.OrderPayment{State: state, Amount: &amount, Refunded: &refunded, Currency: new("ARS")}
}

func TestSettleOrder(t *testing.T) {
	type list = []webhook.OrderPayment
	foreign, unread := pesos("paid", 100, 0), pesos("paid", 100, 0)
	foreign.Currency, unread.Amount = new("USD"), nil
	for name, c := range map[string]struct {
		payments list
		want     string
	}{
		"no payment":         {nil, "open 0 0"},
		"two cards":          {list{pesos("paid", 60, 0), pesos("failed", 40, 0), pesos("paid", 40, 0)}, "paid 100 0"},
		"short":              {list{pesos("paid", 99, 0), pesos("authorized", 1, 0)}, "partly_paid 99 0"},
		"twice":              {list{pesos("paid", 100, 0), pesos("paid", 100, 0)}, "overpaid 200 0"},
		"excess returned":    {list{pesos("paid", 120, 20)}, "paid 120 20"},
		"partial refund":     {list{pesos("paid", 100, 30)}, "paid 100 30"},
		"a third back":       {list{pesos("paid", 150, 0), pesos("refunded", 50, 50)}, "overpaid 150 50"},
		"refund without sum": {list{pesos("refunded", 100, 0)}, "refunded 0 100"},
		"chargeback":         {list{pesos("refunded", 50, 50), pesos("charged_back", 50, 0)}, "charged_back 0 50"},
		"authorised":         {list{pesos("authorized", 60, 0), pesos("authorized", 40, 0)}, "authorized 0 0"},
		"authorised in part": {list{pesos("authorized", 60, 0)}, "open 0 0"},
		"uncounted":          {list{foreign, unread}, "open 0 0"},
		"overflow": {
			list{pesos("paid", math.MaxInt64, 0), pesos("paid", 2, 0)}, fmt.Sprint("overpaid ", math.MaxInt64, " 0"),
		},
	} {
		o := payment.SettleOrder(webhook.Order{Amount: 100, Currency: "ARS"}, c.payments, orderTime)
		if got := fmt.Sprintf("%s %d %d", o.State, o.Paid, o.Refunded); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func randomPayments(random *rand.Rand) (payments []webhook.OrderPayment) {
	for i := range []int{0, 1, 2, 3, 5, 120}[random.IntN(6)] {
		amount := []int64{0, 40, 60, 100, math.MaxInt64}[random.IntN(5)]
		state := webhook.PaymentStates[random.IntN(len(webhook.PaymentStates))]
		p := pesos(state, amount, amount/int64(1+random.IntN(4))*int64(random.IntN(2)))
		if p.ID = fmt.Sprint(i); random.IntN(8) == 0 {
			p.Currency = new("USD")
		} else if random.IntN(8) == 0 {
			p.Amount = nil
		}
		payments = append(payments, p)
	}
	return payments
}

func TestAnOrderShipsExactlyWhenItsMoneyIsThere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		asked := webhook.Order{Amount: 100, Currency: "ARS", ExpiresAt: webhook.Time(orderTime)}
		payments, now := randomPayments(random), orderTime.Add(time.Duration(random.IntN(3)-1))
		paid := new(big.Int)
		for _, p := range payments {
			if p.State == webhook.PaymentPaid && p.Amount != nil && *p.Currency == "ARS" {
				paid.Add(paid, big.NewInt(*p.Amount))
			}
		}
		o := payment.SettleOrder(asked, payments, now)
		random.Shuffle(len(payments), func(i, j int) { payments[i], payments[j] = payments[j], payments[i] })
		declined := payment.SettleOrder(asked, append(slices.Clone(payments), pesos("failed", 100, 0)), now)
		ships := o.State == webhook.OrderPaid || o.State == webhook.OrderOverpaid
		for property, holds := range map[string]bool{
			"it ships when paid in full":    ships == (paid.Cmp(big.NewInt(100)) >= 0),
			"the sum is exact or capped":    paid.IsInt64() && o.Paid == paid.Int64() || o.Paid == math.MaxInt64,
			"refunds do not wrap around":    o.Refunded >= 0,
			"it expires unpaid and on time": o.State != webhook.OrderExpired || o.Paid == 0 && !now.Before(orderTime),
			"it is open only until then":    o.State != webhook.OrderOpen || now.Before(orderTime),
			"the sequence does not matter":  o.Equal(payment.SettleOrder(asked, payments, now)),
			"a clock can step back":         o.Equal(payment.SettleOrder(o, payments, now.Add(-time.Hour))),
			"a declined attempt is nothing": declined.State == o.State && declined.Paid == o.Paid,
			"the list is bounded":           len(o.Payments) == min(len(payments), webhook.MaxOrderPayments),
		} {
			if !holds {
				t.Fatalf("it is untrue that %s: %+v", property, o)
			}
		}
	}
}
