// Package providertest has in-memory payment providers for tests. Their routes and bodies follow the
// providers' specifications and official libraries, some of which drive them in the module ../oracle;
// they share no code with package provider.
//
// Given Options.Now, a mock is deterministic: the same calls give the same bytes, but for PayPal's key,
// which each process makes anew. It starts no goroutine.
package providertest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The credentials of every mock.
const (
	Secret   = "whsec_mock_signing_secret"
	Token    = "sk_test_mock_token"
	ClientID = "mock_client_id" // goes with Token, where a provider takes a pair
)

// Options adjust a mock. The zero value is a prompt provider on the real clock.
type Options struct {
	Now       func() time.Time // the provider's clock, which must not go back
	ListDelay time.Duration    // until a change shows in lists; a lookup shows it at once
	PageSize  int              // the most entries in a page, whatever is asked for; 100 by default
	Secret    string           // what signs the webhooks, or at PayPal the webhook's id; Secret by default

	NotificationURL string        // the one that is registered at Square, which it signs
	TokenLife       time.Duration // of PayPal's access tokens; 9 hours by default
}

// dialect is what sets one provider apart. It runs under the mock's lock.
type dialect interface {
	settings(baseURL string) webhook.SourceSettings
	currency() string
	// ids returns those that a new payment has or can get, the merchant's first, or none if there is no such sale.
	ids(s Sale, number int) []string
	allows(p payment, to Stage) bool
	status(payment) string
	truth(payment) Truth
	// publish enters a change in the provider's list, and returns its notifications.
	publish(change) []Notification
	authorized(*http.Request) bool
	refuse(w http.ResponseWriter, status int, message string)
	route(*http.ServeMux, *Mock)
}

// reader is a dialect whose lookup has all of a State in one answer.
type reader interface {
	read(paymentJSON []byte) (State, error)
}

// biller is a dialect that has subscriptions.
type biller interface {
	// subscriptionID returns the id of the subscription that the payment with that number began.
	subscriptionID(number int) string
}

// change is a payment just after a step.
type change struct {
	payment
	isRefund, isFirstAttempt bool
	secret                   string
}

// Mock is a provider: an http.Handler for its API, and the payments behind it. It is safe for
// concurrent use. Methods panic on an unknown payment or an impossible step, which is a test's own fault.
type Mock struct {
	dialect dialect
	options Options
	routes  *http.ServeMux

	mu         sync.Mutex
	payments   []payment      // the latest versions, by number
	numbers    map[string]int // by any of a payment's ids
	lastChange time.Time
	faults     func(*http.Request) Fault
	requests   int
}

func newMock(d dialect, options Options) *Mock {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.PageSize == 0 {
		options.PageSize = 100
	}
	options.Secret = cmp.Or(options.Secret, Secret)
	m := &Mock{dialect: d, options: options, routes: http.NewServeMux(), numbers: map[string]int{}}
	d.route(m.routes, m)
	return m
}

// Settings returns those of a source for the mock, served at baseURL. The source's secret is the mock's.
// From then on, PayPal's webhooks name a certificate under baseURL.
func (m *Mock) Settings(baseURL string) webhook.SourceSettings {
	s := m.dialect.settings(baseURL)
	if s.Reconcile.BaseURL = baseURL; s.Reconcile.OAuth == nil {
		s.Reconcile.Token = cmp.Or(s.Reconcile.Token, Token)
	}
	return s
}

// Begin makes a Pending payment. It returns the id that the merchant is given, and the notifications, if there are any.
func (m *Mock) Begin(s Sale) (paymentID string, news []Notification) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s.Currency = cmp.Or(s.Currency, m.dialect.currency())
	number := len(m.payments)
	ids := m.dialect.ids(s, number)
	biller, bills := m.dialect.(biller)
	if len(ids) == 0 || !slices.Contains(Currencies, s.Currency) || !bills && (s.Subscribes || s.Renews != "") {
		panic(fmt.Sprintf("this provider has no sale like %+v", s))
	}
	for _, id := range ids {
		m.numbers[id] = number
	}
	now := m.timeOfChange()
	begun := &sale{Sale: s, number: number, id: ids[0], created: now}
	if s.Renews != "" {
		first := m.mustFind(s.Renews).sale
		begun.renewed, begun.Reference, first.renewals = first, first.Reference, append(first.renewals, number)
	} else if s.Subscribes {
		m.numbers[biller.subscriptionID(number)] = number
	}
	m.payments = append(m.payments, payment{})
	return ids[0], m.record(change{payment: payment{sale: begun, updated: now}})
}

// paymentsOf returns the payments of a subscription, oldest first.
func (m *Mock) paymentsOf(subscriptionID string) []payment {
	first, ok := m.find(subscriptionID)
	if !ok || !first.Subscribes {
		return nil
	}
	all := []payment{first}
	for _, number := range first.renewals {
		all = append(all, m.payments[number])
	}
	return all
}

// Allows reports whether a payment can take that step now. No provider has every stage.
func (m *Mock) Allows(paymentID string, step Transition) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.allows(m.mustFind(paymentID), step)
}

func (m *Mock) allows(p payment, step Transition) bool {
	if step.Refund != 0 {
		return p.stage == Paid && step.Refund > 0 && p.refunded+step.Refund <= p.Amount
	}
	return slices.Contains(nextStages[p.stage], step.To) && !p.fullyRefunded() && m.dialect.allows(p, step.To)
}

// Apply takes a payment one step on, and returns the notifications. Some steps have none at some providers.
func (m *Mock) Apply(paymentID string, step Transition) []Notification {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := change{payment: m.mustFind(paymentID), isRefund: step.Refund != 0}
	if !m.allows(c.payment, step) {
		panic(fmt.Sprintf("payment %s at stage %d cannot take the step %+v", paymentID, c.stage, step))
	}
	c.updated = m.timeOfChange()
	if c.isRefund {
		c.refunded, c.refunds = c.refunded+step.Refund, append(slices.Clip(c.refunds), refund{step.Refund, c.updated})
	} else {
		c.stage, c.before = step.To, c.stage
		c.isFirstAttempt = !c.attempted && step.To != Expired && c.Amount > 0
		c.attempted = c.attempted || c.isFirstAttempt
		c.authorized = c.authorized || step.To == Authorized
		if c.dispute() == "open" {
			c.disputedAt = c.updated
		}
	}
	return m.record(c)
}

// Create begins a Direct payment of so many cents. Its id is the notification's PaymentID.
func (m *Mock) Create(amount int64) Notification {
	return m.first(m.Begin(Sale{Amount: amount}))
}

// Move takes a payment to a later stage, and returns the first notification of that.
func (m *Mock) Move(paymentID string, to Stage) Notification {
	return m.first(paymentID, m.Apply(paymentID, Transition{To: to}))
}

// Refund gives back so many more cents of a Paid payment, and returns the first notification of that.
func (m *Mock) Refund(paymentID string, amount int64) Notification {
	return m.first(paymentID, m.Apply(paymentID, Transition{Refund: amount}))
}

// first returns a notification without a body, which cannot be sent, for a change that had none.
func (m *Mock) first(paymentID string, news []Notification) Notification {
	if len(news) == 0 {
		return Notification{PaymentID: paymentID, State: m.State(paymentID), Shape: m.Truth(paymentID).Shape}
	}
	return news[0]
}

// State returns a payment in the provider's words.
func (m *Mock) State(paymentID string) State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stateOf(m.mustFind(paymentID))
}

// Truth returns a payment's true shape, by any of its ids.
func (m *Mock) Truth(paymentID string) Truth {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.mustFind(paymentID)
	truth := m.dialect.truth(p)
	if biller, bills := m.dialect.(biller); bills && p.ofSubscription() && !truth.unlinked {
		truth.Subscription, truth.Renewal = biller.subscriptionID(p.first().number), p.isRenewal()
	}
	return truth
}

// Read reads an answer to the lookup of a Direct payment, such as the data of a payment.reconciled.
// It is for Stripe, MercadoPago and Generic.
func (m *Mock) Read(answer []byte) (State, error) { return m.dialect.(reader).read(answer) }

// Status returns the provider's status for a Direct payment at that stage with nothing refunded.
func (m *Mock) Status(stage Stage) string {
	return m.dialect.status(payment{sale: &sale{}, stage: stage})
}

func (m *Mock) stateOf(p payment) State {
	return State{ID: p.id, Status: m.dialect.status(p), Refunded: p.refunded}
}

func (m *Mock) find(anyID string) (payment, bool) {
	number, ok := m.numbers[anyID]
	if !ok {
		return payment{}, false
	}
	return m.payments[number], true
}

func (m *Mock) mustFind(anyID string) payment {
	p, ok := m.find(anyID)
	if !ok {
		panic("no payment " + anyID)
	}
	return p
}

// timeOfChange never goes back, since lists are searched by time.
func (m *Mock) timeOfChange() time.Time {
	if now := m.options.Now(); now.After(m.lastChange) {
		m.lastChange = now
	}
	return m.lastChange
}

func (m *Mock) record(c change) []Notification {
	m.payments[c.number], c.secret = c.payment, m.options.Secret
	news := m.dialect.publish(c)
	state, shape := m.stateOf(c.payment), m.dialect.truth(c.payment).Shape
	for i := range news {
		news[i].PaymentID, news[i].State, news[i].Shape = c.id, state, shape
	}
	return news
}
