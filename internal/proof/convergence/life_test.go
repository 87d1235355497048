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
	thin      bool // the webhooks hold no status
	cancels   bool // a Direct payment never expires
}

var (
	direct      = []providertest.Flow{providertest.Direct}
	stripeFlows = []providertest.Flow{providertest.Direct, providertest.Checkout, providertest.Checkout}

	kinds = []kind{
		{name: "chasqui", newMock: providertest.Generic, flows: direct, platform: true},
		{name: "stripe", newMock: providertest.Stripe, flows: stripeFlows, cancels: true},
		{name: "connect", newMock: providertest.Stripe, flows: stripeFlows, cancels: true, connected: true, unlisted: true},
		{name: "mercadopago", newMock: providertest.MercadoPago, flows: []providertest.Flow{providertest.Direct, providertest.MerchantOrder}, thin: true},
		{name: "orders", newMock: providertest.MercadoPago, flows: []providertest.Flow{providertest.Order}, thin: true},
		{name: "settings", newMock: providertest.Generic, flows: direct, unlisted: true},
	}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// sale draws what the provider is told of an order. Half of the time only the shop's watch has the reference.
func (k kind) sale(random *rand.Rand, reference string) providertest.Sale {
	sale := providertest.Sale{Flow: pick(random, k.flows...), Amount: 100 + random.Int64N(100_000), Currency: pick(random, providertest.Currencies...)}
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

// life draws the changes of a payment after its creation.
func (k kind) life(random *rand.Rand, sale providertest.Sale) []providertest.Step {
	type steps = []providertest.Step
	to := func(stage providertest.Stage) providertest.Step { return providertest.Step{To: stage} }
	paid, processing := to(providertest.Paid), to(providertest.Processing)
	if sale.Amount == 0 {
		return pick(random, steps{paid}, steps{paid}, steps{to(providertest.Expired)})
	}
	var declined steps
	if sale.Flow == providertest.Checkout {
		declined = pick(random, nil, steps{to(providertest.Declined)})
	}
	begun := slices.Concat(declined, pick(random, nil, steps{processing}))
	expired, disputed := to(providertest.Expired), to(providertest.Chargeback)
	if sale.Flow == providertest.Direct && k.cancels {
		expired = to(providertest.Failed)
	}
	if sale.Flow != providertest.Order {
		disputed = pick(random, disputed, to(providertest.Disputed))
	}
	part := 1 + random.Int64N(sale.Amount/3)
	after := func(rest ...providertest.Step) steps { return slices.Concat(begun, rest) }
	return pick(random,
		begun, // it stays open
		slices.Concat(declined, steps{processing, to(providertest.Failed)}),
		slices.Concat(declined, steps{expired}),
		after(paid), after(paid),
		after(paid, providertest.Step{Refund: sale.Amount}),
		after(paid, providertest.Step{Refund: part}, providertest.Step{Refund: part}),
		after(paid, providertest.Step{Refund: part}, providertest.Step{Refund: sale.Amount - part}),
		after(paid, disputed),
		after(paid, disputed, to(providertest.Won)),
		after(paid, disputed, to(providertest.Lost)),
		after(paid, providertest.Step{Refund: part}, disputed, to(pick(random, providertest.Won, providertest.Lost))),
	)
}
