package store

import (
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestPaymentThatTwoSourcesFindCountsOnce(t *testing.T) {
	onBoth(t, func(f *fixture) {
		one, twin := f.addSource("one", lookups()), f.addSource("twin", lookups())
		elsewhere := lookups()
		elsewhere.BaseURL = "https://another.example"
		other := f.addSource("other", elsewhere)
		f.putOrder("A", 100)
		f.pay(one, "77", "paid", "A", 50)
		f.pay(twin, "77", "paid", "A", 50)
		f.want(ok(f.Order(ctx, shop, "A"))(f).Paid, 50)
		f.pay(other, "77", "paid", "A", 50)
		f.want(ok(f.Order(ctx, shop, "A"))(f).State, webhook.OrderPaid)

		f.putOrder("B", 100)
		f.pay(one, "78", "paid", "B", 100)
		f.must(f.DeleteSource(ctx, act, "one"))
		f.pay(twin, "78", "refunded", "B", 100)
		f.want(f.story("B"), "[open paid refunded]")
	})
}

func TestCheckoutIsWatchedInItsAccount(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addSourceOf("stripe", "stripe", &webhook.Reconcile{Token: "sk_test_1"})
		_, _, err := f.PutOrder(ctx, shop, "A", webhook.OrderRequest{
			Amount: 100, Currency: "USD",
			Checkouts: []webhook.Checkout{{SourceID: "stripe", ID: "pi_1", Account: "acct_1"}},
		})
		f.must(err)
		f.want(ok(f.Watch(ctx, shop, "stripe", "pi_1"))(f).Account, "acct_1")
	})
}
