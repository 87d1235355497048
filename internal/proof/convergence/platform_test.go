//go:build unix

package convergence

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type platformPayment struct {
	Status   string `json:"status"`
	Amount   int64  `json:"amount_cents"`
	Refunded int64  `json:"refunded_cents"`

	version int64
}

// platform is a payment platform that publishes through a real Chasqui. Its own books are the truth.
type platform struct {
	scenario *scenario
	api      client.Client

	mu    sync.Mutex
	books map[string]platformPayment
}

// usePlatform makes the scenario a tenant of the platform's Chasqui, and returns the source for it.
// The test stands in both paths between the two, to lose webhooks and to fail lookups.
func (s *scenario) usePlatform(api client.Client) (source webhook.SourceChange) {
	p := &platform{scenario: s, api: api, books: map[string]platformPayment{}}
	s.provider = p
	var endpoint webhook.NewEndpoint
	endpoint.URL = s.serve(http.HandlerFunc(p.intercept))
	source.Provider = "chasqui"
	source.Secret = create[webhook.Endpoint](s.t, api, client.Tenant(s.source, "endpoints"), endpoint).Secret
	source.Reconcile = &webhook.Reconcile{
		BaseURL: s.serve(p.failingAPI()),
		Token:   create[webhook.Key](s.t, api, client.Tenant(s.source, "keys"), webhook.NewKey{}).Token,
	}
	return source
}

func (p *platform) status(stage providertest.Stage) string {
	return [...]string{"pending", "processing", "paid", "failed", "disputed"}[stage]
}

func (p *platform) create(ctx context.Context, amount int64) (string, error) {
	p.mu.Lock()
	paymentID := fmt.Sprint("pay_", len(p.books))
	p.books[paymentID] = platformPayment{Amount: amount}
	p.mu.Unlock()
	return paymentID, p.change(ctx, paymentID, step{stage: providertest.Pending})
}

func (p *platform) change(ctx context.Context, paymentID string, s step) error {
	p.mu.Lock()
	payment := p.books[paymentID]
	payment.version++
	if payment.Refunded += s.refund; s.refund == 0 {
		payment.Status = p.status(s.stage)
	} else if payment.Refunded == payment.Amount {
		payment.Status = "refunded"
	}
	p.books[paymentID] = payment
	p.mu.Unlock()

	data, err := json.Marshal(payment)
	if err != nil {
		return err
	}
	event := webhook.Publication{
		ID: new(fmt.Sprint(paymentID, "-", payment.version)), Type: "payment.updated", Data: data,
		Resource: &webhook.PublishedResource{Type: webhook.PaymentResource, ID: paymentID, Snapshot: true},
	}
	return insist(ctx, func() error {
		_, err := client.Call[webhook.Receipt](ctx, p.api, http.MethodPost, client.Tenant(p.scenario.source, "events"), event)
		return err
	})
}

func (p *platform) truth(paymentID string) providertest.State {
	p.mu.Lock()
	defer p.mu.Unlock()
	return providertest.State{ID: paymentID, Status: p.books[paymentID].Status, Refunded: p.books[paymentID].Refunded}
}

// intercept acknowledges a webhook, so that the platform does not make up for its loss.
func (p *platform) intercept(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the platform was killed, and will send it again
	}
	var event struct {
		webhook.Head
		Data platformPayment `json:"data"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		p.scenario.t.Errorf("the platform sent %s: %v", body, err)
	}
	header := r.Header.Clone()
	p.scenario.post(letter{
		name: event.ID, paymentID: event.PaymentID(),
		request: func(ctx context.Context, url string) (*http.Request, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
			if err == nil {
				request.Header = header
			}
			return request, err
		},
		trust: func(known *providertest.State) { known.Status, known.Refunded = event.Data.Status, event.Data.Refunded },
	})
}

// failingAPI passes requests on to the platform, and fails some in the ways that the mocks do.
func (p *platform) failingAPI() http.Handler {
	target, err := url.Parse(p.api.URL)
	servertest.Must(p.scenario.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, proxy.ErrorLog = web.Transport, log.New(io.Discard, "", 0) // it answers 502 while the platform is dead
	nextFault := p.scenario.apiFaults()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch nextFault(r) {
		case providertest.Healthy:
			proxy.ServeHTTP(w, r)
		case providertest.Unauthorized:
			w.WriteHeader(http.StatusUnauthorized)
		case providertest.NotFound:
			w.WriteHeader(http.StatusNotFound)
		case providertest.RateLimited:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case providertest.ServerError:
			w.WriteHeader(http.StatusServiceUnavailable)
		case providertest.HTML:
			_, _ = io.WriteString(w, "<!doctype html><title>Maintenance</title>")
		case providertest.HalfPage:
			proxy.ServeHTTP(halfWriter{w}, r)
		case providertest.EmptyBody:
		case providertest.Hang:
			<-r.Context().Done()
		case providertest.Disconnect:
			panic(http.ErrAbortHandler)
		}
	})
}

// halfWriter ends the connection in the middle of the first piece of a body.
type halfWriter struct{ http.ResponseWriter }

func (w halfWriter) Write(piece []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(piece[:len(piece)/2])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	panic(http.ErrAbortHandler)
}
