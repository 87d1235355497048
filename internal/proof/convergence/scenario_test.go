//go:build unix

package convergence

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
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
	kind        string
	dropPercent int
	source      string
	provider    provider

	mu       sync.Mutex
	payments map[string]payment
	plain    map[string]providertest.State // what a handler that trusts each webhook believes
}

// payment is what the test knows beside the provider's state.
type payment struct {
	amount  int64
	wasPaid bool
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

// life draws the changes of a payment after its creation.
func life(random *rand.Rand, amount int64) (steps []step) {
	if random.IntN(2) == 0 {
		steps = append(steps, step{stage: providertest.Processing})
	}
	paid, part := step{stage: providertest.Paid}, 1+random.Int64N(amount/3)
	endings := [][]step{
		{}, // it stays open
		{{stage: providertest.Failed}},
		{paid}, {paid}, {paid},
		{paid, {refund: amount}},
		{paid, {refund: part}},
		{paid, {refund: part}, {refund: part}},
		{paid, {refund: part}, {refund: amount - part}},
		{paid, {stage: providertest.Disputed}},
	}
	return append(steps, endings[random.IntN(len(endings))]...)
}

// pay takes one payment through its life.
func (s *scenario) pay(number int) error {
	random := s.random(fmt.Sprint("payment ", number))
	p := payment{amount: 100 + random.Int64N(100_000)}
	paymentID, err := s.provider.create(s.ctx, p.amount)
	if err != nil {
		return err
	}
	o := order{Source: s.source, PaymentID: paymentID, Amount: p.amount}
	if random.IntN(4) == 0 { // news of the payment can reach the shop before its order does
		s.after(upTo(random, longestDelay), func() error { return s.place(o) })
	} else if err := s.placeAndAwait(o); err != nil {
		return err
	}
	for _, next := range life(random, p.amount) {
		<-time.After(upTo(random, longestStep))
		if err := s.provider.change(s.ctx, paymentID, next); err != nil {
			return err
		}
		p.wasPaid = p.wasPaid || next.stage == providertest.Paid
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.payments[paymentID] = p
	return nil
}

func (s *scenario) place(o order) error {
	return insist(s.ctx, func() error {
		_, err := client.Call[order](s.ctx, s.shop.api, http.MethodPost, "/orders", o)
		return err
	})
}

// placeAndAwait returns once the shop has put its watch and heard of the first lookup. A watch is a
// hint, so one that came after the payment's last change would hide whatever Chasqui had missed.
func (s *scenario) placeAndAwait(o order) error {
	if err := s.place(o); err != nil {
		return err
	}
	if err := s.books.awaitStart(s.ctx, orderKey{o.Source, o.PaymentID}); err != nil {
		return fmt.Errorf("%w\n%s", err, s.trace(o.PaymentID))
	}
	return nil
}

// trace shows how far a payment has come: its watch, what was sent about it, and its order.
func (s *scenario) trace(paymentID string) string {
	read := func(api client.Client, path string) string {
		var answer json.RawMessage
		err := insist(s.ctx, func() (err error) {
			answer, err = client.Call[json.RawMessage](s.ctx, api, http.MethodGet, path, nil)
			return err
		})
		if err != nil {
			return err.Error()
		}
		return string(answer)
	}
	sent := url.Values{"type": {webhook.TypeReconciled}, "source_id": {s.source}, "resource_id": {paymentID}}
	return fmt.Sprintf("watch: %s\nevents: %s\norder: %s",
		read(s.nodes[0].api, client.Tenant(shopTenant, "sources", s.source, "watches", paymentID)),
		read(s.nodes[0].api, client.Tenant(shopTenant, "events")+"?"+sent.Encode()),
		read(s.shop.api, "/orders/"+s.source+"/"+paymentID))
}

// letter is a webhook that a provider has sent.
type letter struct {
	name      string // decides its fate
	paymentID string
	request   func(ctx context.Context, inbox string) (*http.Request, error)
	trust     func(known *providertest.State) // writes down what it says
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
			s.mu.Lock()
			known := s.believed(l.paymentID)
			l.trust(&known)
			s.plain[l.paymentID] = known
			s.mu.Unlock()
			return insist(s.ctx, func() error { return deliver(s.ctx, l, inbox) })
		})
	}
}

// believed is the plain handler's state of a payment, which it knows to begin as pending.
func (s *scenario) believed(paymentID string) providertest.State {
	if known, ok := s.plain[paymentID]; ok {
		return known
	}
	return providertest.State{ID: paymentID, Status: s.provider.status(providertest.Pending)}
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
		if refusal, ok := errors.AsType[*client.Error](err); err == nil || ok && refusal.Status != http.StatusServiceUnavailable {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}
