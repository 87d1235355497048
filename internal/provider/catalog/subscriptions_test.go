package catalog_test

import (
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestSubscriptionsAtTheMocks(t *testing.T) {
	const declined, paid, failed = providertest.Declined, providertest.Paid, providertest.Failed
	for _, c := range []struct {
		name    string
		newMock func(providertest.Options) *providertest.Mock
		flow    providertest.Flow
	}{
		{"Stripe", providertest.Stripe, providertest.Direct},
		{"Stripe's Checkout", providertest.Stripe, providertest.Checkout},
		{"PayPal", providertest.PayPal, providertest.Direct},
		{"Paddle", providertest.Paddle, providertest.Direct},
		{"Mollie", providertest.Mollie, providertest.Direct},
		{"Mercado Pago", providertest.MercadoPago, providertest.Direct},
	} {
		t.Run(c.name, func(t *testing.T) {
			now := epoch
			w := watch(t, subject{newMock: c.newMock}, providertest.Options{Now: func() time.Time { return now }})
			live := func(sale providertest.Sale, stages ...providertest.Stage) string {
				now = now.Add(30 * webhook.Day)
				id, _ := w.Begin(sale)
				for _, stage := range slices.Insert(stages, 0, providertest.Pending) {
					if step := (providertest.Transition{To: stage}); w.Allows(id, step) {
						w.Apply(id, step)
					}
					got, truth := w.lookUp(id).Payment, w.Truth(id)
					if p := webhook.ZeroIfNull(got); shapeOf(got) != shapeOfTruth(truth) ||
						webhook.ZeroIfNull(p.Subscription) != truth.Subscription || p.Renewal != truth.Renewal {
						t.Errorf("%s at stage %d: got %s %+v, want %+v", id, stage, shapeOf(got), got, truth)
					}
				}
				return id
			}
			first := live(providertest.Sale{Flow: c.flow, Amount: 900, Reference: "plan", Subscribes: true}, declined, paid)
			for _, end := range []providertest.Stage{paid, failed, paid} {
				if id := live(providertest.Sale{Amount: 900, Renews: first}, declined, end); !w.Truth(id).Renewal {
					t.Errorf("%s is no renewal", id)
				}
			}
		})
	}
}
