package demo

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// provider is the bakery's card provider, which signs by Standard Webhooks and answers lookups.
// Unlike the day's mock providers, it lets the story choose the ids and the statuses that it prints.
type provider struct {
	secret string

	mu       sync.Mutex
	payments map[string]payment
}

func (s *stage) openProvider() *provider {
	p := &provider{secret: webhook.NewSecret(), payments: map[string]payment{}}
	s.world.HandleFunc("GET /payments/{id}", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if found, ok := p.payments[r.PathValue("id")]; ok {
			_ = json.NewEncoder(w).Encode(found) // Chasqui asks again
		} else {
			http.NotFound(w, r)
		}
	})
	return p
}

// record changes a payment and tells nobody.
func (p *provider) record(changed payment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.payments[changed.ID] = changed
}

// notify sends a signed webhook, which names a payment and says no more.
func (p *provider) notify(ctx context.Context, via *http.Client, url, id, paymentID string) (receipt webhook.Receipt, err error) {
	body, err := json.Marshal(struct {
		Type string `json:"type"`
		ID   string `json:"id"`
	}{"charge.updated", paymentID})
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
