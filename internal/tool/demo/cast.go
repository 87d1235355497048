package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

// payment is what the platform and the provider say about an order.
type payment struct {
	ID       string `json:"id"`
	Order    string `json:"reference"`
	Amount   int64  `json:"amount"` // in cents
	Refunded int64  `json:"refunded"`
	Currency string `json:"currency"`
	Status   string `json:"status"`
}

const (
	pending  = "pending"
	approved = "approved"
)

func newPayment(id, order string, cents int64, status string) payment {
	return payment{ID: id, Order: order, Amount: cents, Currency: "USD", Status: status}
}

// site is an HTTP server on loopback.
type site struct {
	*http.Server
	url string
}

func openSite(handler http.Handler) (site, error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return site{}, err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: timeLimit}
	server.SetKeepAlivesEnabled(false)         // a sender may quietly try again when a reused connection breaks
	go func() { _ = server.Serve(listener) }() // until Close
	return site{server, "http://" + listener.Addr().String()}, nil
}

// hangUp stands in an outage for a connection that breaks without an answer.
const hangUp = 0

// shop is the merchant's application. It does not deduplicate, so every repeat would show.
type shop struct {
	site
	secret   string
	verifier *receiver.Verifier

	mu     sync.Mutex
	outage []int // the statuses of the next answers
	taken  []sale
}

// sale is a verified webhook that the shop has acted on.
type sale struct {
	webhook.Head
	Payment payment `json:"data"`
}

func openShop() (s *shop, err error) {
	s = &shop{secret: webhook.NewSecret()}
	if s.verifier, err = receiver.NewVerifier(s.secret); err == nil {
		s.site, err = openSite(s)
	}
	return s, err
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	var event sale
	switch {
	case len(s.outage) > 0:
		status := s.outage[0]
		if s.outage = s.outage[1:]; status == hangUp {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
	case err != nil || s.verifier.Verify(r.Header, body) != nil:
		w.WriteHeader(http.StatusUnauthorized)
	case json.Unmarshal(body, &event) != nil:
		w.WriteHeader(http.StatusInternalServerError)
	default:
		s.taken = append(s.taken, event)
	}
}

// fail gives the next requests these statuses, after which the shop works again.
func (s *shop) fail(statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = statuses
}

// await returns the webhooks about a payment, once there are at least so many.
func (s *shop) await(ctx context.Context, paymentID string, count int) (found []sale, err error) {
	err = poll(ctx, func() (bool, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		found = nil
		for _, event := range s.taken {
			if event.Payment.ID == paymentID {
				found = append(found, event)
			}
		}
		return len(found) >= count, nil
	})
	return found, err
}

// provider is somebody else's payment service, which signs by Standard Webhooks and answers lookups.
type provider struct {
	site
	secret string

	mu       sync.Mutex
	payments map[string]payment
}

func openProvider() (p *provider, err error) {
	p = &provider{secret: webhook.NewSecret(), payments: map[string]payment{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /payments/{id}", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if found, ok := p.payments[r.PathValue("id")]; ok {
			_ = json.NewEncoder(w).Encode(found) // Chasqui asks again
		} else {
			http.NotFound(w, r)
		}
	})
	p.site, err = openSite(mux)
	return p, err
}

// record changes a payment and tells nobody.
func (p *provider) record(changed payment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.payments[changed.ID] = changed
}

// notify sends a signed webhook about a payment.
func (p *provider) notify(ctx context.Context, via *http.Client, url, id string, about payment) (receipt webhook.Receipt, err error) {
	body, err := json.Marshal(struct {
		Type string `json:"type"`
		payment
	}{"payment." + about.Status, about})
	if err != nil {
		return receipt, err
	}
	key, err := webhook.SecretKey(p.secret)
	if err != nil {
		return receipt, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return receipt, err
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	request.Header.Set("Webhook-Signature", webhook.Sign(id, now, body, key))
	response, err := via.Do(request)
	if err != nil {
		return receipt, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return receipt, fmt.Errorf("the inbox answered %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&receipt)
	return receipt, err
}
