package console

import (
	"cmp"
	"errors"
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var orderWords = map[string]string{
	"order.open":         "Awaiting payment",
	"order.authorized":   "Authorized",
	"order.partly_paid":  "Partly paid",
	"order.paid":         "Paid",
	"order.overpaid":     "Overpaid",
	"order.refunded":     "Refunded",
	"order.charged_back": "Charged back",
	"order.expired":      "Expired",
	"match.order":        "Order",
}

// orderView is an order whose amounts are ready to show.
type orderView struct{ webhook.OrderEntry }

// Sum writes an amount in the order's currency.
func (o orderView) Sum(minorUnits int64) *amount { return amountOf(&minorUnits, o.Currency) }

// Missing is what a partly paid order still needs, and otherwise nil.
func (o orderView) Missing() *amount {
	if o.State != webhook.OrderPartlyPaid {
		return nil
	}
	return o.Sum(o.Amount - o.Paid)
}

type ordersPage struct {
	list[orderView]
	Filter webhook.OrderFilter
	Query  url.Values
	States []webhook.OrderState

	ProblemCount int
}

// Narrowed reports whether any filter is set.
func (p ordersPage) Narrowed() bool {
	return p.Filter.State != "" || !p.Filter.Since.IsZero() || !p.Filter.Until.IsZero()
}

func showOrders(v *visit) error {
	if v.tenant == service.AllTenants && v.hasOrders() {
		return v.redirect(link("orders", "tenant", webhook.ShopTenant))
	} else if v.tenant == service.AllTenants {
		return v.redirect(link("tenants"))
	}
	since, badSince := v.timeField("since")
	until, badUntil := v.timeField("until")
	page := ordersPage{Query: v.query, States: webhook.OrderStates, Filter: webhook.OrderFilter{
		State: webhook.OrderState(v.query.Get("state")), Since: since, Until: until, Paging: v.paging(),
	}}
	var found webhook.Page[webhook.OrderEntry]
	err := errors.Join(badSince, badUntil)
	if err == nil {
		found, err = v.Orders(v.ctx, v.tenant, page.Filter)
	}
	if err := v.showInvalid(err); err != nil {
		return err
	}
	for _, entry := range found.Data {
		page.Items = append(page.Items, orderView{entry})
	}
	page.Pager = v.pager(found.Next)
	problems, err := v.AllProblems(v.ctx, v.tenant)
	if err != nil {
		return err
	}
	page.ProblemCount = len(problemsWhere(problems, webhook.OpenProblem.IsAboutOrders))
	return render(v, "orders", page)
}

type orderPage struct {
	orderView
	Rows       []orderPaymentRow
	Events     []webhook.Event
	MoreEvents bool
	Problems   []webhook.OpenProblem
}

type orderPaymentRow struct {
	ID, SourceID string
	Shape        *shape
	Uncounted    bool // its money is in another currency, or of unknown amount
}

func showOrder(v *visit) error {
	order, err := v.orderWith(v.id)
	if err != nil {
		return err
	} else if order == nil {
		return errNoPage
	}
	page := orderPage{orderView: orderView{*order}}
	for _, p := range order.Payments {
		page.Rows = append(page.Rows, orderPaymentRow{
			ID: p.ID, SourceID: p.SourceID,
			Shape: shapeOf(
				&webhook.Payment{State: p.State, Amount: p.Amount, Refunded: p.Refunded, Currency: p.Currency}),
			Uncounted: p.State == webhook.PaymentPaid && !payment.CountsTowards(order.Order, p),
		})
	}
	events, err := v.Events(v.ctx, v.tenant, webhook.EventFilter{ResourceID: v.id, Type: webhook.TypeOrderReconciled})
	if err != nil {
		return err
	}
	page.Events, page.MoreEvents = events.Data, events.Next != ""
	problems, err := v.AllProblems(v.ctx, v.tenant)
	if err != nil {
		return err
	}
	page.Problems = problemsWhere(problems, func(p webhook.OpenProblem) bool { return p.OrderReference() == v.id })
	return render(v, "order", page)
}

// orderWith returns nil if no order has the reference.
func (v *visit) orderWith(reference string) (*webhook.OrderEntry, error) {
	if webhook.CheckOrderReference(reference) != nil {
		return nil, nil //nolint:nilerr // No order can have such a reference.
	}
	return optional(v.Order(v.ctx, v.tenant, reference))
}

// hasOrders decides whether the navigation leads to orders, which a tenant that puts none need never hear of. An error
// only hides that link, since this also runs for the page that reports the error. A page about all tenants
// goes by the shop's, since a shop signs in as the operator and knows nothing of tenants.
func (v *visit) hasOrders() bool {
	if v.Key.ID == "" {
		return false
	}
	tenant := cmp.Or(v.tenant, webhook.ShopTenant)
	page, err := v.Orders(v.ctx, tenant, webhook.OrderFilter{Paging: webhook.Paging{Limit: 1}})
	return err == nil && len(page.Data) > 0
}
