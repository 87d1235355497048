package sample

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// An orderTurn is what has happened to an order by one of its versions. It names no state, since the server's own rule
// works that out.
type orderTurn struct {
	charges []charge
	overdue bool // the order's time has run out
}

// A charge is one of an order's payments.
type charge struct {
	turn
	share share
}

// A share gives a payment's amount from the order's.
type share func(amount int64) int64

func whole(amount int64) int64 { return amount }
func most(amount int64) int64  { return amount * 3 / 5 }
func rest(amount int64) int64  { return amount - most(amount) }

func charged(charges ...charge) orderTurn { return orderTurn{charges: charges} }

var (
	unpaid     = orderTurn{}
	overdue    = orderTurn{overdue: true}
	paidInFull = charged(charge{paid, whole})
	paidInPart = charged(charge{paid, most})
)

// These are the stories of orders that `chasqui check` tells.
var (
	OrderTwoCards = orderStory("order-two-cards", "One card pays three fifths of an order, and another the rest.",
		unpaid, paidInPart, charged(charge{paid, most}, charge{paid, rest}))
	OrderRefunded = orderStory("order-refunded", "An order is paid, then refunded in full.",
		unpaid, paidInFull, charged(charge{refunded, whole}))
)

// OrderStories lists the stories of an order. Each begins open.
var OrderStories = []Story{
	orderStory("order-paid", "An order is open, then paid.", unpaid, paidInFull),
	OrderTwoCards,
	orderStory("order-paid-twice", "An order is paid, then paid again.",
		unpaid, paidInFull, charged(charge{paid, whole}, charge{paid, whole})),
	orderStory("order-short", "Only three fifths of an order are paid.", unpaid, paidInPart),
	orderStory("order-expired", "An order is never paid.", unpaid, overdue),
	orderStory("order-paid-late", "An order expires, and is then paid.",
		unpaid, overdue, orderTurn{charges: paidInFull.charges, overdue: true}),
	OrderRefunded,
	orderStory("order-charged-back", "An order is paid, then charged back.",
		unpaid, paidInFull, charged(charge{chargedBack, whole})),
}

func orderStory(name, about string, turns ...orderTurn) Story {
	return Story{Name: name, About: about, orderTurns: turns}
}

// orderEvents returns the story as order.reconciled.
func (s Story) orderEvents(sale Sale, now time.Time) []webhook.Envelope {
	events := sale.versions(len(s.orderTurns), now)
	firstID := cmp.Or(sale.PaymentID, webhook.NewID("pay_sample_"))
	order := webhook.Order{Reference: sale.Reference, Amount: sale.Amount, Currency: sale.Currency}
	for i, t := range s.orderTurns {
		if t.overdue && order.ExpiresAt.IsZero() {
			order.ExpiresAt = events[i].Timestamp
		}
	}
	for i, t := range s.orderTurns {
		head := events[i].Head
		settled := payment.SettleOrder(order, t.payments(sale, firstID), head.Timestamp.Std())
		events[i] = settled.Reconciled(*head.Resource.Version)
		events[i].ID, events[i].Timestamp, events[i].Environment = head.ID, head.Timestamp, head.Environment
	}
	return events
}

func (t orderTurn) payments(sale Sale, firstID string) (payments []webhook.OrderPayment) {
	for i, c := range t.charges {
		id, amount := firstID, c.share(sale.Amount)
		if i > 0 {
			id = fmt.Sprint(firstID, "_", i+1)
		}
		payments = append(payments, webhook.OrderPayment{
			SourceID: sale.SourceID, ID: id, State: c.state,
			Amount: &amount, Refunded: new(c.refunded(amount)), Currency: &sale.Currency,
		})
	}
	return payments
}

// splitsIntoNothing reports whether the amount is too small for each of the story's payments to have some of it.
func (s Story) splitsIntoNothing(amount int64) bool {
	for _, t := range s.orderTurns {
		for _, c := range t.charges {
			if c.share(amount) == 0 {
				return true
			}
		}
	}
	return false
}
