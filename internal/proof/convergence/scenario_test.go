//go:build unix

package convergence

import (
	"context"
	"encoding/json"
	"errors"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	longestStep  = time.Second     // between two changes of a payment
	longestDelay = 2 * time.Second // of a webhook, so that it is often overtaken
)

// scenario is one source: a provider, and the share of its webhooks that never arrive.
type scenario struct {
	*world
	kind
	dropPercent int
	source      string
	mock        *providertest.Mock
	send        func(name string, n providertest.Notification) error // gets a webhook on its way to post

	mu    sync.Mutex
	plain map[string]providertest.Shape // what a handler that trusts each webhook believes
}

// random returns a generator that depends on the seed, the scenario and the name, and not on timing.
func (s *scenario) random(name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, s.source+" "+name)
	return rand.New(rand.NewPCG(*seed, hash.Sum64()))
}

func upTo(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(longest)))
}

// trace shows how far a purchase has come: its order, and the watch and the events of each id of its payments.
func (w *world) trace(p *purchase) string {
	read := func(api client.Client, path string) string {
		var answer json.RawMessage
		err := insist(w.ctx, func() (err error) {
			answer, err = client.Call[json.RawMessage](w.ctx, api, http.MethodGet, path, nil)
			return err
		})
		if err != nil {
			return err.Error()
		}
		return string(answer)
	}
	api := w.nodes[0].api
	lines := []string{
		"at the shop: " + read(w.shop.api, "/orders/"+p.Reference),
		"at Chasqui: " + read(api, client.Tenant(shopTenant, "orders", p.Reference)),
	}
	for _, each := range w.begun(p) {
		for _, id := range each.mock.Truth(each.id).IDs {
			sent := url.Values{"type": {webhook.TypeReconciled}, "source_id": {each.source}, "resource_id": {id}}
			lines = append(lines,
				"watch of "+id+": "+read(api, client.Tenant(shopTenant, "sources", each.source, "watches", id)),
				"events of "+id+": "+read(api, client.Tenant(shopTenant, "events")+"?"+sent.Encode()))
		}
	}
	return strings.Join(lines, "\n")
}

// begun returns the payments of a purchase that their providers have by now.
func (w *world) begun(p *purchase) []*payment {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.payments), func(each *payment) bool { return each.id == "" })
}

// letter is a webhook that a provider has sent.
type letter struct {
	name string // decides its fate
	providertest.Notification
	request func(ctx context.Context, inbox string) (*http.Request, error)
}

// post drops, repeats and delays a webhook. Chasqui and the plain handler get the same copies.
func (s *scenario) post(l letter) {
	random := s.random(l.name)
	if s.webhooks.Add(1); random.IntN(100) < s.dropPercent {
		s.dropped.Add(1)
		return
	}
	for range []int{1, 1, 1, 2, 3}[random.IntN(5)] {
		inbox := s.nodes[random.IntN(len(s.nodes))].api.URL + "/in/" + s.source
		s.after(upTo(random, longestDelay), func() error {
			shape := l.Shape
			if s.thin { // even a plain handler has to ask
				shape = s.mock.Truth(l.PaymentID).Shape
			}
			s.believe(l.PaymentID, shape)
			return insist(s.ctx, func() error { return deliver(s.ctx, l, inbox) })
		})
	}
}

// believe is the plain handler, which writes down whatever it heard last.
func (s *scenario) believe(paymentID string, shape providertest.Shape) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plain[paymentID] = shape
}

func deliver(ctx context.Context, l letter, inbox string) error {
	request, err := l.request(ctx, inbox)
	if err != nil {
		return err
	}
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		refusal := &client.Error{}
		refusal.Status, refusal.Detail = response.StatusCode, inbox+": "+string(answer)
		return refusal
	}
	return err
}

// insist repeats a request while its server is away. Any refusal but 503 is an error.
func insist(ctx context.Context, request func() error) error {
	for {
		err := request()
		if refusal, ok := errors.AsType[*client.Error](err); err == nil ||
			ok && refusal.Status != http.StatusServiceUnavailable {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}
