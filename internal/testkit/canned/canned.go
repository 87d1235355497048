// Package canned lets a provider's tests run it on literal requests and answers, without a socket.
package canned

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Secret is every source's secret, unless a test gives another.
const Secret = "example-secret"

// Now is 2023-11-14T22:13:20Z.
var Now = time.Unix(1700000000, 0).UTC()

// Source returns the provider of settings in JSON.
func Source(t *testing.T, settings string, secrets ...string) *catalog.Adapter {
	t.Helper()
	var s webhook.SourceSettings
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		t.Fatal(err)
	}
	if len(secrets) == 0 {
		secrets = []string{Secret}
	}
	source, err := catalog.New(s, secrets...)
	if err = cmp.Or(err, catalog.Validate(s, "")); err != nil {
		t.Fatal(err)
	}
	return source
}

// MAC returns the HMAC-SHA256 of a text under Secret.
func MAC(text string) []byte {
	mac := hmac.New(sha256.New, []byte(Secret))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// Request returns a webhook with headers given as names and values.
func Request(body string, headers ...string) provider.Request {
	r := provider.Request{Header: http.Header{}, Body: []byte(body), Now: Now}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

// Receive returns a webhook's event as "id|type|hinted payment", or the cause or code of its error.
func Receive(t *testing.T, source *catalog.Adapter, r provider.Request) string {
	t.Helper()
	arrivals, err := source.Receive(t.Context(), r)
	if refusal, refused := errors.AsType[*provider.Refusal](err); refused {
		return string(refusal.Cause)
	}
	if err != nil {
		return string(apperr.CodeOf(err))
	}
	return arrivals[0].EventID + "|" + arrivals[0].Type + "|" + arrivals[0].Hint.PaymentID
}

// API answers from a table. A key is a path, which may be followed by "?" and text that the query
// must hold; the longest that fits counts. A value is a body or a status, and anything else is 404.
type API struct {
	Answers  map[string]string
	Date     time.Time
	Requests []*http.Request
	mu       sync.Mutex
}

// Do answers a request, and records it.
func (a *API) Do(r *http.Request) (*http.Response, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.Requests = append(a.Requests, r)
	var best string
	for key := range a.Answers {
		if path, query, _ := strings.Cut(key, "?"); path == r.URL.Path && strings.Contains(r.URL.RawQuery, query) &&
			len(key) > len(best) {
			best = key
		}
	}
	w, body := httptest.NewRecorder(), cmp.Or(a.Answers[best], "404")
	if !a.Date.IsZero() {
		w.Header().Set("Date", a.Date.Format(http.TimeFormat))
	}
	var status int
	if json.Unmarshal([]byte(body), &status) == nil {
		w.WriteHeader(status)
	}
	w.Body.WriteString(body)
	return w.Result(), nil
}

// Lookup returns a finding in a few words, such as "paid 5000 1250 USD order-1 won final". What is null is "-".
func (a *API) Lookup(t *testing.T, source *catalog.Adapter, query payment.Query) string {
	t.Helper()
	found, err := source.Lookup(t.Context(), a, query)
	switch {
	case err != nil:
		return "error"
	case found.SameAs.PaymentID != "":
		return strings.Join(append([]string{"same as", found.SameAs.PaymentID}, found.Leads...), " ")
	}
	words := []string{"nothing"}
	if p := found.Payment; p != nil {
		words = []string{
			string(p.State), word(p.Amount), word(p.Refunded), word(p.Currency), word(p.Reference), word(p.Dispute),
		}
		if p.Renewal {
			words = append(words, "renews "+word(p.Subscription))
		} else if p.Subscription != nil {
			words = append(words, "begins "+*p.Subscription)
		}
	}
	if found.Final {
		words = append(words, "final")
	}
	if len(found.Warnings) > 0 {
		words = append(words, "warned")
	}
	for _, alias := range found.Aliases {
		words = append(words, "="+alias.PaymentID)
	}
	return strings.Join(words, " ")
}

func word[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

// CatchUp makes one whole run for a source that was created at Now, and returns the ids of its events and payments.
func (a *API) CatchUp(t *testing.T, source *catalog.Adapter, position *string, after time.Duration) string {
	t.Helper()
	var ids []string
	for range 20 {
		page, err := source.CatchUp(t.Context(),
			a, provider.Listing{Position: *position, Created: Now, Now: Now.Add(after)})
		if err != nil {
			return strings.Join(append(ids, "error"), " ")
		}
		for _, arrival := range page.Arrivals {
			ids = append(ids, arrival.EventID)
		}
		for _, listed := range page.Payments {
			ids = append(ids, listed.PaymentID)
		}
		if *position = page.Position; page.Complete {
			return strings.Join(ids, " ")
		}
	}
	return "endless"
}

// Want fails a test unless two texts are equal.
func Want(t *testing.T, name, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}
