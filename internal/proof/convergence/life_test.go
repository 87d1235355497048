//go:build unix

package convergence

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
)

// kind is a provider, and the way in which the shop sells through it.
type kind struct {
	name    string
	newMock func(providertest.Options) *providertest.Mock
	flows   []providertest.Flow

	platform  bool // a real Chasqui stands for the provider, and the mock only keeps its books
	connected bool // the payments are in connected accounts
	unlisted  bool // no list shows the payments' changes
	bills     bool // it has subscriptions
	thin      bool // the webhooks hold no status

	currencies []string // those of the provider, unless it takes all of the mocks'
}

var (
	direct      = []providertest.Flow{providertest.Direct}
	majors      = []string{"USD", "EUR", "JPY"}
	stripeFlows = []providertest.Flow{providertest.Direct, providertest.Checkout, providertest.Checkout}

	kinds = []kind{
		{name: "chasqui", newMock: providertest.Generic, flows: direct, platform: true},
		{name: "stripe", newMock: providertest.Stripe, flows: stripeFlows, bills: true},
		{
			name: "connect", newMock: providertest.Stripe, flows: stripeFlows, connected: true, unlisted: true,
			bills: true,
		},
		{
			name: "mercadopago", newMock: providertest.MercadoPago,
			flows: []providertest.Flow{providertest.Direct, providertest.MerchantOrder}, thin: true, bills: true,
		},
		{name: "orders", newMock: providertest.MercadoPago, flows: []providertest.Flow{providertest.Order}, thin: true},
		{name: "settings", newMock: providertest.Generic, flows: direct, unlisted: true},
		{
			name: "paypal", newMock: providertest.PayPal, flows: []providertest.Flow{providertest.Order},
			currencies: majors,
		},
		{name: "captures", newMock: providertest.PayPal, flows: direct, currencies: majors},
		{
			name: "mollie", newMock: providertest.Mollie, flows: direct,
			currencies: []string{"EUR", "USD", "JPY", "ISK"}, bills: true,
		},
		{
			name: "classic", newMock: providertest.MollieClassic, flows: direct,
			currencies: []string{"EUR", "USD", "JPY", "ISK"}, thin: true,
		},
		{name: "paddle", newMock: providertest.Paddle, flows: direct, currencies: majors, bills: true},
		{
			name: "razorpay", newMock: providertest.Razorpay, flows: direct,
			currencies: []string{"INR", "USD", "JPY", "KWD"},
		},
		{name: "square", newMock: providertest.Square, flows: direct, currencies: majors},
	}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// sale draws what the provider is told of an order. Half of the time only the shop's watch has the reference.
func (k kind) sale(random *rand.Rand, reference string) providertest.Sale {
	sale := providertest.Sale{
		Flow: pick(random, k.flows...), Amount: 100 + random.Int64N(100_000),
		Currency: pick(random, providertest.Currencies...),
	}
	if k.currencies != nil {
		sale.Currency = pick(random, k.currencies...)
	}
	sale.Branch = random.IntN(3) == 0
	if sale.Flow == providertest.Order || random.IntN(2) == 0 { // Mercado Pago takes no order without one
		sale.Reference = reference
	}
	if sale.Flow == providertest.Checkout && random.IntN(10) == 0 {
		sale.Amount = 0
	}
	if k.connected {
		sale.Account = fmt.Sprint("acct_", random.IntN(3))
	}
	return sale
}

// life draws the changes of a payment after its creation. Each is one of the steps of a choice that the
// provider allows by then, and is left out if there is none.
func life(random *rand.Rand, sale providertest.Sale) []choice {
	type choices = []choice
	to := func(stages ...providertest.Stage) (c choice) {
		for _, stage := range stages {
			c = append(c, providertest.Transition{To: stage})
		}
		return c
	}
	refund := func(amount int64) choice { return choice{{Refund: amount}} }
	paid, processing, declined := to(providertest.Paid), to(providertest.Processing), choices(nil)
	if sale.Amount == 0 {
		return pick(random, choices{paid}, choices{paid}, choices{to(providertest.Expired)})
	}
	if random.IntN(2) == 0 {
		declined = choices{to(providertest.Declined)}
	}
	begun := slices.Concat(declined, pick(random, nil, choices{to(providertest.Processing, providertest.Authorized)}))
	disputed, part := to(providertest.Chargeback, providertest.Disputed), 1+random.Int64N(sale.Amount/3)
	after := func(rest ...choice) choices { return slices.Concat(begun, rest) }
	return pick(random,
		begun, // it stays open
		slices.Concat(declined, choices{processing, to(providertest.Failed)}),
		slices.Concat(declined,
			choices{
				to(providertest.Expired, providertest.Authorized), to(providertest.Cancelled, providertest.Failed),
			}),
		after(paid), after(paid),
		after(paid, refund(sale.Amount)),
		after(paid, refund(part), refund(part)),
		after(paid, refund(part), refund(sale.Amount-part)),
		after(paid, disputed),
		after(paid, disputed, to(providertest.Won)),
		after(paid, disputed, to(providertest.Lost)),
		after(paid, refund(part), disputed, to(providertest.Won, providertest.Lost)),
	)
}

type choice []providertest.Transition
