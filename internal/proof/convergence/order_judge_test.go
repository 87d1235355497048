//go:build unix

package convergence

import (
	"fmt"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/receiver"
)

// order is the shop's.
type order struct {
	Reference  string          `json:"reference"`
	Amount     int64           `json:"amount"`
	Currency   string          `json:"currency"`
	ExpiresAt  time.Time       `json:"expires_at,omitzero"`
	Source     string          `json:"source"`
	PaymentID  string          `json:"payment_id"`
	Account    string          `json:"account,omitzero"`
	Watched    bool            `json:"watched,omitzero"`
	Reconciled *receiver.Order `json:"reconciled,omitzero"`
	Shipments  int             `json:"shipments,omitzero"`
}

// standing is what a shop must know of an order.
type standing struct {
	state                  receiver.OrderState
	currency               string
	amount, paid, refunded int64
}

func (s standing) ships() bool {
	return s.state == receiver.OrderPaid || s.state == receiver.OrderOverpaid
}

// counted returns the payments whose money is the order's: those in its currency, and no renewals.
func (p *purchase) counted() []*payment {
	return slices.DeleteFunc(slices.Clone(p.payments), func(each *payment) bool {
		return each.renews() || each.sale.Currency != p.Currency
	})
}

// truth works an order out from its providers' books. It shares no code with the product's rule, which it checks.
func (p *purchase) truth() standing {
	want := standing{currency: p.Currency, amount: p.Amount}
	sums, partialRefunds := map[receiver.PaymentState]int64{}, int64(0)
	for _, each := range p.counted() {
		truth := each.mock.Truth(each.id)
		state := receiver.PaymentState(truth.State)
		sums[state] += truth.Amount
		want.refunded += truth.Refunded
		if state == receiver.Paid {
			partialRefunds += truth.Refunded
		}
	}
	switch want.paid = sums[receiver.Paid]; {
	case want.paid-partialRefunds > p.Amount:
		want.state = receiver.OrderOverpaid
	case want.paid >= p.Amount:
		want.state = receiver.OrderPaid
	case want.paid > 0:
		want.state = receiver.OrderPartlyPaid
	case sums[receiver.ChargedBack] > 0:
		want.state = receiver.OrderChargedBack
	case sums[receiver.Refunded] > 0:
		want.state = receiver.OrderRefunded
	case sums[receiver.Authorized] >= p.Amount:
		want.state = receiver.OrderAuthorized
	case !p.ExpiresAt.IsZero(): // No payment moves before that time, so it has passed.
		want.state = receiver.OrderExpired
	default:
		want.state = receiver.OrderOpen
	}
	return want
}

// fault says what is wrong with an order as the shop has it, or returns "". One that was paid and then undone may be
// shipped or not, by what the lookups happened to see.
func (p *purchase) fault(held order) string {
	var everPaid int64
	for _, each := range p.counted() {
		if each.wasPaid {
			everPaid += each.sale.Amount
		}
	}
	// A shop that has heard nothing of an order takes it for open.
	want, told := p.truth(), receiver.Order{State: receiver.OrderOpen, Currency: p.Currency, Amount: p.Amount}
	if held.Reconciled != nil {
		told = *held.Reconciled
	}
	switch got := (standing{told.State, told.Currency, told.Amount, told.Paid, told.Refunded}); {
	case !held.Watched:
		return "it has not been put"
	case got != want:
		return fmt.Sprintf("it is %+v; want %+v", got, want)
	case held.Shipments > 1, held.Shipments == 1 && everPaid < p.Amount, held.Shipments == 0 && want.ships():
		return fmt.Sprintf("it has %d shipments, and is %+v", held.Shipments, want)
	}
	return p.faultOfList(told.Payments)
}

func (p *purchase) faultOfList(listed []receiver.OrderPayment) string {
	count := 0
	for _, each := range p.payments {
		truth := each.mock.Truth(each.id)
		if truth.Silent || each.renews() {
			continue
		}
		count++
		if !slices.ContainsFunc(listed, func(entry receiver.OrderPayment) bool {
			return entry.SourceID == each.source && slices.Contains(truth.IDs, entry.ID) &&
				string(entry.State) == truth.State && entry.Amount != nil && *entry.Amount == truth.Amount
		}) {
			return fmt.Sprintf("it does not list %s of %s as %+v", each.id, each.source, truth.Shape)
		}
	}
	if len(listed) != count {
		return fmt.Sprintf("it lists %d payments; want %d", len(listed), count)
	}
	return ""
}
