// Package sample makes up the webhooks of one payment's or order's life, for someone who is writing a handler.
package sample

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A Story is the life of a payment or of an order.
type Story struct {
	Name  string `json:"name"`
	About string `json:"about"`

	turns      []turn      // of a payment
	orderTurns []orderTurn // of an order, which has no turns
}

// A turn is one version of a payment.
type turn struct {
	status   string // the made-up provider's
	state    webhook.PaymentState
	dispute  webhook.Dispute
	quarters int64               // of the amount that have been refunded
	change   provider.ChangeType // that leads to this version
}

var (
	pending  = turn{status: "pending", state: webhook.PaymentPending, change: provider.Created}
	paid     = turn{status: "succeeded", state: webhook.PaymentPaid, change: provider.Paid}
	disputed = turn{
		status: "disputed", state: webhook.PaymentPaid, dispute: webhook.DisputeOpen, change: provider.Disputed,
	}
	refunded    = turn{status: "refunded", state: webhook.PaymentRefunded, quarters: 4, change: provider.Refunded}
	chargedBack = turn{
		status: "charged_back", state: webhook.PaymentChargedBack, dispute: webhook.DisputeLost,
		change: provider.DisputeLost,
	}
)

// Refunded is the story that `chasqui check` tells out of order.
var Refunded = Story{Name: "refunded", About: "Paid, then refunded in full.", turns: []turn{pending, paid, refunded}}

// Stories lists the stories of a payment. Each begins pending.
var Stories = []Story{
	{Name: "paid", About: "Pending, then paid.", turns: []turn{pending, paid}},
	{Name: "failed", About: "Pending, then declined for good.", turns: []turn{
		pending, {status: "failed", state: webhook.PaymentFailed, change: provider.Failed}}},
	{Name: "expired", About: "Pending, and never paid.", turns: []turn{
		pending, {status: "expired", state: webhook.PaymentExpired, change: provider.Expired}}},
	{Name: "partly-refunded", About: "Paid, then a quarter is refunded. It says paid twice.", turns: []turn{
		pending, paid, {status: "succeeded", state: webhook.PaymentPaid, quarters: 1, change: provider.Refunded}}},
	Refunded,
	{Name: "dispute-won", About: "Paid, disputed, and the shop keeps the money.", turns: []turn{
		pending, paid, disputed,
		{status: "succeeded", state: webhook.PaymentPaid, dispute: webhook.DisputeWon, change: provider.DisputeWon}}},
	{Name: "dispute-lost", About: "Paid, disputed, and charged back.", turns: []turn{
		pending, paid, disputed, chargedBack}},
}

// All returns the stories of orders, and then those of payments.
func All() []Story { return slices.Concat(OrderStories, Stories) }

// Find returns the story of that name.
func Find(name string) (Story, error) {
	var names []string
	for _, story := range All() {
		if story.Name == name {
			return story, nil
		}
		names = append(names, story.Name)
	}
	return Story{}, fmt.Errorf("there is no story %q; there are %s", name, strings.Join(names, ", "))
}

// refunded rounds up, so that a refund is never of nothing.
func (t turn) refunded(amount int64) int64 { return (amount*t.quarters + 3) / 4 }

func (s Story) ending() turn { return s.turns[len(s.turns)-1] }

func (s Story) refundsAPart() bool {
	return slices.ContainsFunc(s.turns, func(t turn) bool { return t.quarters%4 != 0 })
}
