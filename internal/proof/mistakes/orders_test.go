package mistakes

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// order is what the shop's checkout puts.
type order struct {
	Reference string `json:"-"`
	Amount    int64  `json:"amount"`
	Currency  string `json:"currency"`
}

// orderBook has the orders of a shop that follows order.reconciled alone. Each has one payment, so the shop must hold
// of an order what is true of that payment.
type orderBook struct {
	placed []order
	slip   func(*order) // what the checkout gets wrong, if anything
}

func (w *world) usesOrders() bool { return w.shop.handles(webhook.TypeOrderReconciled) }

func (w *world) placeOrder(o order) {
	w.book.placed = append(w.book.placed, o)
	w.putOrder(o)
}

func (w *world) putOrder(o order) {
	if w.book.slip != nil {
		w.book.slip(&o)
	}
	if o.Reference != "" {
		w.try(http.MethodPut, client.Tenant(w.shop.tenant, "orders", o.Reference), encode(o))
	}
}

func (w *world) putOrdersAgain() {
	for _, o := range w.book.placed {
		w.putOrder(o)
	}
}

func ordering(slip func(*order)) maker {
	return func(w *world) func() {
		w.book.slip = slip
		return func() { w.book.slip = nil }
	}
}

var orderMistakes = []mistake{
	{name: "an order's amount is in major units", where: inCheckout, make: ordering(func(o *order) { o.Amount /= 100 })},
	{name: "an order's amount is scaled twice", where: inCheckout, make: ordering(func(o *order) { o.Amount *= 100 })},
	{name: "an order has a wrong currency", where: inCheckout, make: ordering(func(o *order) { o.Currency = "BRL" })},
	{name: "an order's currency is in lower case", make: ordering(func(o *order) { o.Currency = "usd" })},
	{
		name: "an order's reference has a prefix", where: inCheckout,
		make: ordering(func(o *order) { o.Reference = "#" + o.Reference }),
	},
	{name: "the shop stops putting orders", where: inCheckout, make: ordering(func(o *order) { o.Reference = "" })},
	{name: "the shop misspells the type of orders", where: inSelection, make: takeTypes(shop, "order.reconcile")},
	{name: "the shop's endpoint for orders is deleted", where: inSelection, make: deleteEndpoint(shop)},
}

func withOrders(list []mistake) []mistake {
	for i := range list {
		list[i].shopTakes = webhook.TypeOrderReconciled
	}
	return list
}
