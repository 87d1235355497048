package mistakes

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	sourceID     = "psp"
	sourcePath   = "/v1/tenants/shop/sources/" + sourceID
	typePaid     = "payment.paid"
	typeRefunded = "payment.refunded"
)

// checkout is the shop's dealings with its provider, which never repeats a webhook unless it is asked to.
type checkout struct {
	mock     *providertest.Mock
	url      string
	inbox    string                      // the path that the provider has been told to post to
	refused  []providertest.Notification // the webhooks that got no 2xx
	lastPaid string
}

func (w *world) openCheckout(provider newMock) {
	c := &w.checkout
	c.mock, c.inbox = provider(providertest.Options{Now: w.now}), "/in/"+sourceID
	c.url = w.serve(c.mock)
	w.createSource(w.shop.tenant, c.source())
}

// source returns the right settings. The rate limit is high, since waits for it take real time.
func (c *checkout) source() webhook.NewSource {
	source := webhook.NewSource{ID: sourceID}
	source.SourceSettings, source.Secret = c.mock.Settings(c.url), providertest.Secret
	source.Reconcile.RateLimit = 1000
	return source
}

func (w *world) createSource(tenant string, source webhook.NewSource) {
	w.node.Do(http.MethodPost, client.Tenant(tenant, "sources"), source)
}

func (w *world) notify(news []providertest.Notification) {
	for _, n := range news {
		request, err := n.Request(w.t.Context(), w.node.URL+w.checkout.inbox, w.now())
		servertest.Must(w.t, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		servertest.Must(w.t, err)
		servertest.Must(w.t, response.Body.Close())
		if !webhook.Succeeds(response.StatusCode) {
			w.checkout.refused = append(w.checkout.refused, n)
		}
	}
}

// watch ignores a refusal, since a shop does not fail a checkout for one.
func (w *world) watch(paymentID string) {
	_ = w.call(w.node.API, http.MethodPut, sourcePath+"/watches/"+paymentID, `{}`)
}

func (w *world) newOrder() (reference string, amount int64) {
	w.orders++
	return fmt.Sprint("order-", w.orders), 1000 + int64(w.orders)
}

// sell begins a payment at the shop, and takes it through some steps.
func (w *world) sell(steps ...providertest.Transition) (paymentID string) {
	reference, amount := w.newOrder()
	paymentID, news := w.checkout.mock.Begin(providertest.Sale{Amount: amount, Reference: reference})
	w.notify(news)
	w.watch(paymentID)
	if w.usesOrders() {
		w.placeOrder(order{reference, amount, w.checkout.mock.Truth(paymentID).Currency})
	}
	w.change(paymentID, steps...)
	return paymentID
}

func (w *world) change(paymentID string, steps ...providertest.Transition) {
	for _, step := range steps {
		w.notify(w.checkout.mock.Apply(paymentID, step))
	}
	truth := w.checkout.mock.Truth(paymentID)
	key := paymentID
	if w.usesOrders() {
		key = truth.Reference
	}
	w.shop.truth[key] = payment{
		State: truth.State, Amount: truth.Amount, Refunded: truth.Refunded, Currency: truth.Currency,
		Reference: truth.Reference,
	}
}

// publisher is the platform's program. Its zero value makes no mistake.
type publisher struct {
	tenant, paidType, key string // in place of the right ones
	refundVersion         int64  // 0 leaves it to the server
	outbox                *servertest.Application
	readsOutbox           bool
	history               []publication
	sent                  int
	lastPaid              payment
}

type publication struct {
	to        *application
	eventType string
	payment
}

func (p *publisher) isRead() bool { return !p.readsOutbox || p.outbox.Count("error IS NULL") == 0 }

func (w *world) publish(to *application, eventType string, state payment) {
	if to.handles(eventType) {
		to.truth[state.Reference] = state
	}
	event := publication{to, eventType, state}
	w.publisher.history = append(w.publisher.history, event)
	w.send(event)
}

func (w *world) send(event publication) {
	p, api := &w.publisher, w.node.API
	resource := `"type":"payment","snapshot":true,"id":"` + event.Reference + `"`
	if event.eventType == typePaid {
		event.eventType = cmp.Or(p.paidType, typePaid)
	} else if p.refundVersion != 0 {
		resource += fmt.Sprintf(`,"version":%d`, p.refundVersion)
	}
	p.sent++
	tenant, body := cmp.Or(p.tenant, event.to.tenant), fmt.Sprintf(`{"id":"e%d","type":%q,"resource":{%s},"data":%s}`,
		p.sent, event.eventType, resource, encode(event.payment))
	if p.outbox != nil {
		p.outbox.Insert(tenant, body)
		return
	}
	api.Key = cmp.Or(p.key, api.Key)
	if refusal := w.call(api, http.MethodPost, client.Tenant(tenant, "events"), body); refusal != nil {
		w.refusals = append(w.refusals, refusal.Error())
	}
}

func (w *world) publishAgain() {
	for _, event := range w.publisher.history {
		w.send(event)
	}
}

// charge publishes a new payment of a merchant's.
func (w *world) charge(to *application) payment {
	reference, amount := w.newOrder()
	state := payment{State: "paid", Amount: amount, Currency: "PEN", Reference: reference, Note: strings.Repeat("n", 100)}
	w.publish(to, typePaid, state)
	return state
}

var paid = providertest.Transition{To: providertest.Paid}

// trade has the shop and the merchant each refund a part of their last payment, and take a new one.
func (w *world) trade() {
	if last := w.publisher.lastPaid; last.Reference != "" {
		w.change(w.checkout.lastPaid, providertest.Transition{Refund: 100})
		last.Refunded = 100
		w.publish(w.merchant, typeRefunded, last)
	}
	w.checkout.lastPaid, w.publisher.lastPaid = w.sell(paid), w.charge(w.merchant)
}
