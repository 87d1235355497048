//go:build unix

package convergence

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const shopTenant = "shop"

// rechecks outlast a payment's changes, of which the last comes up to three steps after it is paid.
var rechecks = []webhook.Duration{
	webhook.Duration(longestStep), webhook.Duration(3 * longestStep), webhook.Duration(8 * longestStep),
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 30 * time.Second}

// program is a server process that the test kills.
type program struct {
	*servertest.Process
	api   client.Client
	ready string // a path that answers 200 once it has started
	kills int
}

func (p *program) start() {
	p.Start()
	p.Await(p.api.URL + p.ready)
}

// world is the shop, its Chasqui and all of its providers.
type world struct {
	t   *testing.T
	ctx context.Context

	engine         testdb.Engine
	db             string // of the nodes
	restores       int
	nodes          []*program
	platform, shop *program
	books          shopBooks
	scenarios      []*scenario
	purchases      []*purchase
	mu             sync.Mutex // guards what their payments have come to

	busy                                        atomic.Int64 // what has been started with after, and has not ended
	unfinished                                  atomic.Int64 // orders
	webhooks, dropped, apiRequests, apiFailures atomic.Int64
}

func startWorld(t *testing.T, engine testdb.Engine, chasqui, shop string) *world {
	w := &world{t: t, ctx: t.Context(), engine: engine, db: engine.New(t)}
	shopDB := filepath.Join(t.TempDir(), "shop.db")
	nodes := 1
	if engine.Name == "postgres" {
		nodes = 2
	}
	w.nodes = newChasqui(t, chasqui, w.db, nodes)
	w.platform = newChasqui(t, chasqui, engine.New(t), 1)[0]
	api, address := w.nodes[0].api, servertest.FreeAddress(t)

	var endpoint webhook.NewEndpoint
	// The shop acts on orders alone. Its inbox keeps the payments' events too, and the judge reads them there.
	endpoint.URL = "http://" + address + "/webhooks"
	endpoint.EventTypes = []string{webhook.TypeOrderReconciled, webhook.TypeReconciled}
	// The shop can stay dead for longer than this, so some deliveries run out of attempts.
	endpoint.Schedule = webhook.Schedule{
		webhook.MinGap, webhook.Duration(300 * time.Millisecond), webhook.Duration(500 * time.Millisecond),
	}
	w.shop = &program{api: client.Client{URL: "http://" + address, HTTP: web}, ready: "/orders"}
	w.shop.Process = servertest.NewProcess(t, shop, "-listen", address, "-db", shopDB, "-chasqui",
		api.URL+client.Tenant(shopTenant))
	w.shop.Env = []string{
		"WEBHOOK_SECRET=" + create[webhook.Endpoint](t, api, client.Tenant(shopTenant, "endpoints"), endpoint).Secret,
		"CHASQUI_KEY=" + create[webhook.Key](t, api, client.Tenant(shopTenant, "keys"), webhook.NewKey{}).Token,
	}
	w.shop.start()
	db, err := sql.Open("sqlite", shopDB+"?_pragma=busy_timeout(30000)")
	servertest.Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	w.books.db, w.books.announced, w.books.changedAt = db, map[paymentKey][]announcement{}, map[paymentKey]int64{}

	for _, kind := range kinds {
		for _, dropPercent := range []int{0, 50, 100} {
			w.addScenario(kind, dropPercent)
		}
	}
	t.Cleanup(func() { servertest.Eventually(t, "the test's own goroutines have ended", w.idle) })
	return w
}

func newChasqui(t *testing.T, chasqui, db string, count int) (nodes []*program) {
	key, err := exec.CommandContext(t.Context(), chasqui, "keys", "create", "--db", db).Output()
	servertest.Must(t, err)
	for range count {
		address := servertest.FreeAddress(t)
		node := &program{
			api:   client.Client{URL: "http://" + address, Key: strings.TrimSpace(string(key)), HTTP: web},
			ready: "/readyz",
		}
		// A short --failing-after bounds the wait after failed lookups, which would double to minutes while the
		// platform keeps dying.
		node.Process = servertest.NewProcess(t, chasqui, "serve", "--listen", address, "--db", db,
			"--allow-network", "127.0.0.0/8", "--timeout", "2s", "--schedule", "1s,1s,1s,1s,1s,1s", "--failing-after",
			"12s", "--log-level", "warn")
		node.start()
		nodes = append(nodes, node)
	}
	return nodes
}

func (w *world) addScenario(k kind, dropPercent int) {
	s := &scenario{
		world: w, kind: k, dropPercent: dropPercent, source: fmt.Sprint(k.name, "-", dropPercent),
		mock: k.newMock(providertest.Options{
			ListDelay: 500 * time.Millisecond, PageSize: 25, TokenLife: 5 * time.Second,
		}),
		plain: map[string]providertest.Shape{},
	}
	source := webhook.NewSource{ID: s.source}
	if k.platform {
		source.SourceChange = s.usePlatform(w.platform.api)
	} else {
		source.SourceChange = s.useMock()
	}
	source.Reconcile.Every, source.Reconcile.RateLimit = webhook.Duration(time.Second), 500
	// A source with a list gets no rechecks, since they would make up for whatever its catch-up misses.
	if k.unlisted {
		source.Reconcile.Every, source.Reconcile.Recheck = webhook.Duration(300*time.Millisecond), rechecks
	}
	create[webhook.Source](w.t, w.nodes[0].api, client.Tenant(shopTenant, "sources"), source)
	w.scenarios = append(w.scenarios, s)
}

func create[Answer, Body any](t *testing.T, api client.Client, path string, body Body) Answer {
	t.Helper()
	answer, err := client.Call[Answer](t.Context(), api, http.MethodPost, path, body)
	servertest.Must(t, err)
	return answer
}

// after does something in the background, later.
func (w *world) after(delay time.Duration, do func() error) {
	w.busy.Add(1)
	go func() {
		defer w.busy.Add(-1)
		select {
		case <-w.ctx.Done():
		case <-time.After(delay):
			if err := do(); err != nil && w.ctx.Err() == nil {
				w.t.Error(err)
			}
		}
	}()
}

func (w *world) idle() bool { return w.busy.Load() == 0 }

// killInTurn kills each program once, in a new order, and starts it again.
func (w *world) killInTurn(random *rand.Rand) {
	victims := append([]*program{w.platform, w.shop}, w.nodes...)
	for _, i := range random.Perm(len(victims)) {
		victim := victims[i]
		<-time.After(500*time.Millisecond + upTo(random, time.Second))
		if !victim.Running() {
			w.t.Fatalf("%s exited by itself:\n%s", victim.Command[0], victim.Log())
		}
		victim.Kill()
		victim.kills++
		<-time.After(upTo(random, 2*time.Second))
		victim.start()
	}
}
