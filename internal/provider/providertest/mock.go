// Package providertest has in-memory payment providers for tests. Their routes and bodies follow the
// providers' official libraries, which drive them in the module ../oracle; they share no code with
// package provider.
package providertest

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The credentials of every mock.
const (
	Secret = "whsec_mock_signing_secret"
	Token  = "sk_test_mock_token"
)

// Options adjust a mock. The zero value is a prompt provider on the real clock.
type Options struct {
	Now       func() time.Time // the provider's clock, which must not go back
	ListDelay time.Duration    // until a change shows in lists; a lookup shows it at once
	PageSize  int              // the most entries in a page, whatever is asked for; 100 by default
}

// Stage is a step in a payment's life. Each provider has its own status for it.
type Stage int

// The stages. A payment is created Pending, and only a Paid one can be refunded or Disputed.
const (
	Pending Stage = iota
	Processing
	Paid
	Failed
	Disputed
)

// State is a payment as an application should end up knowing it.
type State struct {
	ID       string
	Status   string // in the provider's own words
	Refunded int64  // in cents
}

// payment is one version of a payment.
type payment struct {
	id               string
	stage            Stage
	amount, refunded int64
	created, updated time.Time
}

// change is an entry of a mock's history, which both kinds of list are read from.
type change struct {
	payment
	number     int // its index in the history
	isRefund   bool
	replacedBy int // the number of the payment's next change, or 0
}

// dialect is what sets one provider apart. Its routes run under the mock's lock.
type dialect interface {
	settings() webhook.SourceSettings
	paymentID(number int) string
	status(payment) string
	read(paymentJSON []byte) (State, error)
	notify(change) Notification
	authorized(*http.Request) bool
	refuse(w http.ResponseWriter, status int, message string)
	route(*http.ServeMux, *Mock)
}

// Mock is a provider: an http.Handler for its API, and the payments behind it. It is safe for
// concurrent use. Methods panic on an unknown payment or an impossible step, which is a test's own fault.
type Mock struct {
	dialect dialect
	options Options
	routes  *http.ServeMux

	mu       sync.Mutex
	history  []change
	latest   map[string]int // a payment's id to the number of its last change
	faults   func(*http.Request) Fault
	requests int
}

func newMock(d dialect, options Options) *Mock {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.PageSize == 0 {
		options.PageSize = 100
	}
	m := &Mock{dialect: d, options: options, routes: http.NewServeMux(), latest: map[string]int{}}
	d.route(m.routes, m)
	return m
}

// Settings returns those of a source for the mock, served at baseURL. The source's secret is Secret.
func (m *Mock) Settings(baseURL string) webhook.SourceSettings {
	s := m.dialect.settings()
	s.Reconcile.BaseURL, s.Reconcile.Token = baseURL, Token
	return s
}

// Create makes a Pending payment of so many cents. Its id is the notification's PaymentID.
func (m *Mock) Create(amount int64) Notification {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.record(change{payment: payment{id: m.dialect.paymentID(len(m.latest)), amount: amount}})
}

// Move takes a payment to a later stage.
func (m *Mock) Move(paymentID string, to Stage) Notification {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.mustFind(paymentID)
	possible := p.stage < Paid && to > p.stage && to != Disputed || p.stage == Paid && to == Disputed
	if !possible {
		panic(fmt.Sprintf("payment %s cannot go from stage %d to %d", paymentID, p.stage, to))
	}
	p.stage = to
	return m.record(change{payment: p})
}

// Refund gives back so many more cents of a Paid payment.
func (m *Mock) Refund(paymentID string, amount int64) Notification {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.mustFind(paymentID)
	if p.refunded += amount; p.stage != Paid || amount <= 0 || p.refunded > p.amount {
		panic(fmt.Sprintf("payment %s cannot be refunded by %d", paymentID, amount))
	}
	return m.record(change{payment: p, isRefund: true})
}

// State returns the truth about a payment.
func (m *Mock) State(paymentID string) State {
	m.mu.Lock()
	defer m.mu.Unlock()
	return stateOf(m.dialect, m.mustFind(paymentID))
}

// Read reads an answer to a lookup, such as the data of a payment.reconciled, as an application would.
func (m *Mock) Read(answer []byte) (State, error) { return m.dialect.read(answer) }

// Status returns the provider's status for a payment at that stage with nothing refunded.
func (m *Mock) Status(stage Stage) string { return m.dialect.status(payment{stage: stage, amount: 1}) }

func stateOf(d dialect, p payment) State {
	return State{ID: p.id, Status: d.status(p), Refunded: p.refunded}
}

func (m *Mock) find(paymentID string) (payment, bool) {
	number, ok := m.latest[paymentID]
	if !ok {
		return payment{}, false
	}
	return m.history[number].payment, true
}

func (m *Mock) mustFind(paymentID string) payment {
	p, ok := m.find(paymentID)
	if !ok {
		panic("no payment " + paymentID)
	}
	return p
}

func (m *Mock) record(c change) Notification {
	c.number, c.updated = len(m.history), m.options.Now()
	if c.number > 0 && c.updated.Before(m.history[c.number-1].updated) {
		c.updated = m.history[c.number-1].updated // lists are searched by time
	}
	if before, ok := m.latest[c.id]; ok {
		m.history[before].replacedBy = c.number
	} else {
		c.created = c.updated
	}
	m.history, m.latest[c.id] = append(m.history, c), c.number
	n := m.dialect.notify(c)
	n.PaymentID, n.State = c.id, stateOf(m.dialect, c.payment)
	return n
}
