//go:build unix

// Package convergence shows that every order of examples/shop ends as its payments truly stand,
// whatever becomes of the webhooks. docs/contributor/proofs.md has the method.
package convergence

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var (
	seed       = flag.Uint64("seed", 1, "decides the payments, their webhooks' fates and the kills")
	orderCount = flag.Int("orders", 300, "how many orders to place on each engine, over all sources")
)

const (
	mostAtOnce   = 400 // orders under way, so that a slow machine makes the run longer and no easier
	stragglers   = 100
	mostTraces   = 10
	restoreEvery = 3 // turns of kills, of which one is then lost
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestEveryOrderEndsRight(t *testing.T) {
	testdb.Long(t)
	chasqui, shop := servertest.Build(t, "cmd/chasqui"), servertest.Build(t, "examples/shop")
	for _, engine := range testdb.Engines {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			w := startWorld(t, engine, chasqui, shop)
			began := time.Now()
			w.makePurchases()
			// The last few may be waiting for a lease to end, and more kills would only add to their wait.
			for random := rand.New(rand.NewPCG(*seed, 0)); w.shop.kills == 0 ||
				w.unfinished.Load() > stragglers && !t.Failed(); {
				if turn := w.shop.kills; turn%restoreEvery == 0 {
					// so that even the first backup has payments
					<-time.After(2*longestStep + upTo(random, longestStep))
					made := w.backUp()
					w.killInTurn(random)
					w.restore(made)
				} else {
					w.killInTurn(random)
				}
			}
			if t.Failed() {
				return
			}
			servertest.Eventually(t, "the providers have made their last change", w.idle)
			calm := time.Now()
			w.settle()
			t.Logf("seed %d: payments and kills took %s, settling %s more", *seed, calm.Sub(began).Round(time.Second),
				time.Since(calm).Round(time.Second))
			w.report()
		})
	}
}

func (w *world) makePurchases() {
	queue := make(chan *purchase, *orderCount)
	for number := range *orderCount {
		p := w.scenarios[number%len(w.scenarios)].drawPurchase(fmt.Sprint("order-", number))
		w.purchases = append(w.purchases, p)
		queue <- p
	}
	close(queue)
	w.unfinished.Store(int64(*orderCount))
	for customer := range min(mostAtOnce, *orderCount) {
		w.after(time.Duration(customer)*20*time.Millisecond, func() error {
			for p := range queue {
				if err := w.buy(p); err != nil {
					return err
				}
				w.unfinished.Add(-1)
			}
			return nil
		})
	}
}

// settle waits until every order is right and nothing is on its way that could make one wrong again.
// It gives up when orders have stopped coming right.
func (w *world) settle() {
	fewest := math.MaxInt
	for progress := time.Now(); time.Since(progress) < servertest.Patience; <-time.After(500 * time.Millisecond) {
		wrong := len(w.judge().wrong)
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
	page, err := client.Call[webhook.Page[webhook.Event]](w.ctx, chasqui.api, http.MethodGet,
		"/v1/events?status=pending&limit=1", nil)
	servertest.Must(w.t, err)
	return len(page.Data) > 0
}

func (w *world) report() {
	v := w.judge()
	for _, m := range v.wrong[:min(len(v.wrong), mostTraces)] {
		w.t.Errorf("%s (%s) is wrong: %s\n%s", m.purchase.Reference, m.purchase.plan, m.what, w.trace(m.purchase))
	}
	var table strings.Builder
	const sourceRow, planRow = "%-12v %8v %9v %13v %6v %16v %20v\n", "%-15v %7v %8v %14v %6v  %v\n"
	fmt.Fprintf(&table, sourceRow, "provider", "dropped", "payments", "paid, two ids", "wrong", "hidden disputes",
		"plain handler wrong")
	for _, s := range w.scenarios {
		c := v.bySource[s]
		fmt.Fprintf(&table, sourceRow, s.name, fmt.Sprint(s.dropPercent, " %"), c.payments, c.paidTwice, c.wrong,
			c.hiddenDisputes, c.plainHasWrong)
	}
	fmt.Fprintf(&table, planRow, "plan", "orders", "shipped", "shipped twice", "wrong", "true states")
	for _, each := range plans {
		c := v.byPlan[each]
		fmt.Fprintf(&table, planRow, each, c.orders, c.shipped, c.shippedTwice, c.wrong, c.states)
	}
	nodeKills := 0
	for _, node := range w.nodes {
		nodeKills += node.kills
	}
	w.t.Logf("kills: Chasqui %d, shop %d, platform %d; restores %d; webhooks %d, dropped %d; API requests %d, failed %d\n%s",
		nodeKills, w.shop.kills, w.platform.kills, w.restores, w.webhooks.Load(), w.dropped.Load(),
		w.apiRequests.Load(), w.apiFailures.Load(), &table)
}
