//go:build unix

package convergence

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// apiFailsOneIn is how often a request to a provider's API fails.
const apiFailsOneIn = 20

// step is one change of a payment: a refund of so many cents, or else a move to a stage.
type step struct {
	stage  providertest.Stage
	refund int64
}

// provider keeps payments, and hands the webhook of each change to its scenario's post.
type provider interface {
	create(ctx context.Context, amount int64) (paymentID string, err error)
	change(ctx context.Context, paymentID string, s step) error
	truth(paymentID string) providertest.State
	status(providertest.Stage) string
}

// apiFaults returns what decides the fate of each request to an API.
func (s *scenario) apiFaults() func(*http.Request) providertest.Fault {
	var mu sync.Mutex
	random := s.random("api")
	return func(*http.Request) providertest.Fault {
		mu.Lock()
		defer mu.Unlock()
		if s.apiRequests.Add(1); random.IntN(apiFailsOneIn) > 0 {
			return providertest.Healthy
		}
		s.apiFailures.Add(1)
		return providertest.Faults[random.IntN(len(providertest.Faults))]
	}
}

var mocks = map[string]func(providertest.Options) *providertest.Mock{
	"stripe": providertest.Stripe, "mercadopago": providertest.MercadoPago, "settings": providertest.Generic,
}

type mockProvider struct {
	*providertest.Mock
	scenario *scenario
}

// useMock gives the scenario a mock as its provider, and returns the source for it.
func (s *scenario) useMock() (source webhook.SourceChange) {
	mock := mocks[s.kind](providertest.Options{ListDelay: 500 * time.Millisecond, PageSize: 25})
	mock.SetFaults(s.apiFaults())
	s.provider = mockProvider{mock, s}
	source.SourceSettings, source.Secret = mock.Settings(s.serve(mock)), providertest.Secret
	if s.kind == "settings" && s.dropPercent > 0 {
		// Without a list, only a lookup finds a refund whose webhook is lost. So a paid payment has to stay open.
		source.Reconcile.FinalStatuses = slices.DeleteFunc(source.Reconcile.FinalStatuses, func(status string) bool { return status == "paid" })
		source.Reconcile.Every = webhook.Duration(200 * time.Millisecond)
	}
	return source
}

// serve returns the URL of a handler that lasts as long as the test.
func (s *scenario) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	return server.URL
}

func (m mockProvider) create(_ context.Context, amount int64) (string, error) {
	n := m.Create(amount)
	m.notify(n, step{stage: providertest.Pending})
	return n.PaymentID, nil
}

func (m mockProvider) change(_ context.Context, paymentID string, s step) error {
	if s.refund > 0 {
		m.notify(m.Refund(paymentID, s.refund), s)
	} else {
		m.notify(m.Move(paymentID, s.stage), s)
	}
	return nil
}

func (m mockProvider) truth(paymentID string) providertest.State { return m.State(paymentID) }
func (m mockProvider) status(stage providertest.Stage) string    { return m.Status(stage) }

func (m mockProvider) notify(n providertest.Notification, s step) {
	m.scenario.post(letter{
		name:      fmt.Sprint(n.State, s),
		paymentID: n.PaymentID,
		request:   func(ctx context.Context, url string) (*http.Request, error) { return n.Request(ctx, url, time.Now()) },
		trust: func(known *providertest.State) {
			switch kind := m.scenario.kind; {
			case kind == "mercadopago": // its webhook has no status, so even a plain handler has to ask
				*known = m.State(n.PaymentID)
			case kind != "stripe":
				*known = n.State
			case s.refund > 0: // an event about the charge
				known.Refunded = n.State.Refunded
			case s.stage != providertest.Disputed:
				known.Status = n.State.Status
			}
		},
	})
}
