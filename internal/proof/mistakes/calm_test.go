package mistakes

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestCalmMonthRaisesNoProblem(t *testing.T) {
	onBoth(t, func(t *testing.T, engine testdb.Engine) { liveCalmly(t, engine, providertest.Stripe, 5) })
}

func TestBusyCalmMonthRaisesNoProblem(t *testing.T) {
	testdb.Long(t)
	for name, provider := range map[string]newMock{"stripe": providertest.Stripe, "generic": providertest.Generic} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, engine testdb.Engine) { liveCalmly(t, engine, provider, 30) })
		})
	}
}

// liveCalmly spreads rounds of ordinary trade over 30 days, and looks at the list of problems after each step of time.
func liveCalmly(t *testing.T, engine testdb.Engine, provider newMock, rounds int) {
	w := newWorld(t, engine, provider, webhook.TypeReconciled)
	refundsOnly := w.newApplication("florist", typeRefunded)
	choosy := w.newApplication("jeweller", typePaid)
	w.node.Do(http.MethodPatch, choosy.endpoint(), `{"filter":[{"field":"amount","gte":1000000}]}`)
	coupons := w.newApplication("grocer", typePaid)
	w.node.Do(http.MethodPatch, coupons.endpoint(), `{"filter":[{"field":"coupon","eq":"WELCOME"}]}`)
	choosy.types, coupons.types = nil, nil // Their filters are meant to let none of these payments through.
	others := []*application{refundsOnly, choosy, coupons, {tenant: "bakery-2"}, {tenant: "butcher"}}

	for round := range rounds {
		for _, a := range others {
			w.charge(a)
		}
		w.everydayTrouble(round)
		passed := time.Duration(0)
		for _, step := range []time.Duration{0, 40 * time.Second, 3 * time.Minute, 12 * time.Minute, 2 * time.Hour} {
			w.skip(step)
			if passed += step; passed > time.Minute { // An outage ends here.
				w.shop.setFront(nil)
				w.merchant.setFront(nil)
			}
			w.mustBeQuiet(fmt.Sprintf("%s into round %d", passed, round))
		}
		w.skip(30*webhook.Day/time.Duration(rounds) - passed)
		w.mustBeQuiet(fmt.Sprint("after round ", round))
	}
	// At a provider without a list, only a recheck finds a refund whose webhook was lost.
	w.skip(7 * webhook.Day)
	w.mustBeWell("a week after the month")
}

func (w *world) mustBeQuiet(when string) {
	w.t.Helper()
	if problems := w.problems(); len(problems) > 0 {
		w.t.Fatalf("%s: %v", when, problems)
	}
}

// everydayTrouble is a round of trade with one of the things that need nobody.
func (w *world) everydayTrouble(round int) {
	inbox := w.checkout.inbox
	switch round % 5 {
	case 0:
		w.shop.setFront(failOnce())
		w.merchant.setFront(failOnce())
	case 1:
		w.shop.setFront(answering(http.StatusServiceUnavailable))
		w.merchant.setFront(answering(http.StatusBadGateway))
	case 2: // The provider's webhooks are lost.
		w.checkout.inbox += "-lost"
	case 3:
		w.sell() // The payer abandons the checkout.
		w.watch(fmt.Sprint("pi_never_begun_", round))
	case 4:
		w.sell(providertest.Transition{To: providertest.Failed})
	}
	w.trade()
	w.checkout.inbox = inbox
	w.node.PostWebhook(sourceID, "application/json", `{"hello":"from a stranger"}`)
}
