//go:build unix

// Package convergence shows that every order of examples/shop ends with its provider's state,
// whatever becomes of the webhooks. docs/proofs.md has the method.
package convergence

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var (
	seed         = flag.Uint64("seed", 1, "decides the payments, their webhooks' fates and the kills")
	paymentCount = flag.Int("payments", 300, "how many payments to make on each engine, over all sources")
)

const (
	mostAtOnce = 400 // payments under way, so that a slow machine makes the run longer and no easier
	stragglers = 100
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestEveryOrderEndsRight(t *testing.T) {
	chasqui, shop := servertest.Build(t, "cmd/chasqui"), servertest.Build(t, "examples/shop")
	for _, engine := range testdb.Engines {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			w := startWorld(t, engine, chasqui, shop)
			began := time.Now()
			w.makePayments()
			// The last few may be waiting for a lease to end, and more kills would only add to their wait.
			for random := rand.New(rand.NewPCG(*seed, 0)); w.shop.kills == 0 || w.unfinished.Load() > stragglers && !t.Failed(); {
				w.killInTurn(random)
			}
			if t.Failed() {
				return
			}
			servertest.Eventually(t, "the providers have made their last change", w.idle)
			calm := time.Now()
			w.settle()
			t.Logf("seed %d: payments and kills took %s, settling %s more", *seed, calm.Sub(began).Round(time.Second), time.Since(calm).Round(time.Second))
			w.report()
		})
	}
}

func (w *world) makePayments() {
	w.unfinished.Store(int64(*paymentCount))
	var taken atomic.Int64
	for customer := range min(mostAtOnce, *paymentCount) {
		w.after(time.Duration(customer)*20*time.Millisecond, func() error {
			for number := int(taken.Add(1)) - 1; number < *paymentCount && w.ctx.Err() == nil; number = int(taken.Add(1)) - 1 {
				if err := w.scenarios[number%len(w.scenarios)].pay(number); err != nil && w.ctx.Err() == nil {
					w.t.Error(err)
				}
				w.unfinished.Add(-1)
			}
			return nil
		})
	}
}

// order is the shop's.
type order struct {
	Source    string `json:"source"`
	PaymentID string `json:"payment_id"`
	Amount    int64  `json:"amount"`
	Watched   bool   `json:"watched,omitzero"`
	Status    string `json:"status,omitzero"`
	Refunded  int64  `json:"refunded,omitzero"`
	Shipments int    `json:"shipments,omitzero"`
}

// outcome compares one source's orders with its provider.
type outcome struct {
	wrong                                []string
	shipped, shippedTwice, plainHasWrong int
}

func (w *world) outcomes() (outcomes []outcome, wrong int) {
	list, err := client.Call[[]order](w.ctx, w.shop.api, http.MethodGet, "/orders", nil)
	servertest.Must(w.t, err)
	orders := map[orderKey]order{}
	for _, o := range list {
		orders[orderKey{o.Source, o.PaymentID}] = o
	}
	if len(orders) != *paymentCount {
		w.t.Fatalf("the shop has %d orders for %d payments", len(orders), *paymentCount)
	}
	for _, s := range w.scenarios {
		var result outcome
		s.mu.Lock()
		for paymentID, p := range s.payments {
			s.judge(&result, orders[orderKey{s.source, paymentID}], s.provider.truth(paymentID), p)
		}
		s.mu.Unlock()
		outcomes, wrong = append(outcomes, result), wrong+len(result.wrong)
	}
	return outcomes, wrong
}

func (s *scenario) judge(result *outcome, o order, truth providertest.State, p payment) {
	// A payment that was paid and then undone is shipped or not, by what its lookups happened to see.
	fewest, most := 0, 0
	if p.wasPaid {
		most = 1
	}
	if truth.Status == s.provider.status(providertest.Paid) && truth.Refunded < p.amount {
		fewest = 1
	}
	if !o.Watched || o.Status != truth.Status || o.Refunded != truth.Refunded || o.Shipments < fewest || o.Shipments > most {
		result.wrong = append(result.wrong, truth.ID)
	}
	if o.Shipments > 0 {
		result.shipped++
	}
	if o.Shipments > 1 {
		result.shippedTwice++
	}
	if s.believed(truth.ID) != truth {
		result.plainHasWrong++
	}
}

// settle waits until every order is right and nothing is on its way that could make one wrong again.
// It gives up when orders have stopped coming right.
func (w *world) settle() {
	fewest := *paymentCount + 1
	for progress := time.Now(); time.Since(progress) < servertest.Patience; <-time.After(500 * time.Millisecond) {
		_, wrong := w.outcomes()
		if wrong < fewest {
			fewest, progress = wrong, time.Now()
		}
		if wrong == 0 && !w.delivering(w.platform) && w.idle() && !w.delivering(w.nodes[0]) {
			waiting, err := w.books.waitingEvents(w.ctx)
			servertest.Must(w.t, err)
			if waiting == 0 {
				return
			}
		}
	}
	w.t.Errorf("nothing has settled for %s", servertest.Patience)
}

func (w *world) delivering(chasqui *program) bool {
	page, err := client.Call[webhook.Page[webhook.Event]](w.ctx, chasqui.api, http.MethodGet, "/v1/events?status=pending&limit=1", nil)
	servertest.Must(w.t, err)
	return len(page.Data) > 0
}

func (w *world) report() {
	outcomes, _ := w.outcomes()
	var table strings.Builder
	const row = "%-12v %8v %9v %8v %6v %6v %20v\n"
	fmt.Fprintf(&table, row, "provider", "dropped", "payments", "shipped", "twice", "wrong", "plain handler wrong")
	for i, s := range w.scenarios {
		result := outcomes[i]
		fmt.Fprintf(&table, row, s.kind, fmt.Sprint(s.dropPercent, " %"), len(s.payments), result.shipped, result.shippedTwice, len(result.wrong), result.plainHasWrong)
		for _, paymentID := range result.wrong[:min(len(result.wrong), 3)] {
			w.t.Errorf("%s: the order of %+v is wrong\n%s", s.source, s.provider.truth(paymentID), s.trace(paymentID))
		}
	}
	nodeKills := 0
	for _, node := range w.nodes {
		nodeKills += node.kills
	}
	w.t.Logf("kills: Chasqui %d, shop %d, platform %d; webhooks %d, dropped %d; API requests %d, failed %d\n%s",
		nodeKills, w.shop.kills, w.platform.kills, w.webhooks.Load(), w.dropped.Load(), w.apiRequests.Load(), w.apiFailures.Load(), &table)
}
