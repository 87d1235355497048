package upgrade

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

// outside plays the fixture's receivers, which now accept everything, and its Mercado Pago.
type outside struct {
	url              string
	providerRequests atomic.Int64

	mu       sync.Mutex
	webhooks []servertest.Webhook
}

func startOutside(t *testing.T) *outside {
	o := &outside{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /", o.receive)
	mux.HandleFunc("GET /v1/payments/{id}", o.provide)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	o.url = server.URL
	return o
}

func (o *outside) receive(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a body that is cut short fails the check of its signature
	o.mu.Lock()
	defer o.mu.Unlock()
	o.webhooks = append(o.webhooks, servertest.Webhook{ID: r.Header.Get("Webhook-Id"), Header: r.Header, Body: body})
}

func (o *outside) received() []servertest.Webhook {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.webhooks)
}

// provide answers as it did for the release, except that it now knows the payment 103, and names a subscription,
// which the release did not read.
func (o *outside) provide(w http.ResponseWriter, r *http.Request) {
	o.providerRequests.Add(1)
	id, status := r.PathValue("id"), "approved"
	if id == "101" {
		status = "pending"
	}
	switch {
	case r.Header.Get("Authorization") != "Bearer a-throwaway-token":
		w.WriteHeader(http.StatusUnauthorized)
	case id == "search":
		_, _ = io.WriteString(w, `{"results":[],"paging":{"total":0,"limit":30,"offset":0}}`)
	default:
		_, _ = fmt.Fprintf(w, `{"id":%s,"status":%q,"status_detail":"x","currency_id":"PEN","transaction_amount":25.5,
			"transaction_amount_refunded":0,"external_reference":"order-%[1]s",
			"metadata":{"preapproval_id":"sub-%[1]s"}}`, id, status)
	}
}
