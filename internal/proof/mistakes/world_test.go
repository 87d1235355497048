package mistakes

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// world is one server, with a shop that receives payments through it and a platform that publishes them.
type world struct {
	t         *testing.T
	engine    testdb.Engine
	db        string
	rows      database.DB // shows only whether the server is busy
	node      *servertest.Node
	closeRows func()
	testKey   string
	skipped   atomic.Int64 // the time that the clock has been moved ahead by

	applications   []*application
	shop, merchant *application
	checkout       checkout
	book           orderBook
	publisher      publisher
	orders         int

	// refusals are the errors with which the API has answered the operator or the publisher.
	refusals []string
}

type newMock func(providertest.Options) *providertest.Mock

func newWorld(t *testing.T, engine testdb.Engine, provider newMock, shopTakes string) *world {
	w := &world{t: t, engine: engine, db: engine.New(t)}
	w.start()
	w.testKey = w.node.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token
	w.shop = w.newApplication("shop", shopTakes)
	w.merchant = w.newApplication("bakery", typePaid, typeRefunded)
	w.openCheckout(provider)
	return w
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.skipped.Load())) }

// start runs the server with its defaults, but for the clock and the given flags.
func (w *world) start(flags ...func(*server.Config)) {
	before := w.node
	w.node = servertest.Start(w.t, w.db, append(flags, func(c *server.Config) {
		c.Now, c.Log = w.now, slog.New(slog.NewTextHandler(w.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	})...)
	if before != nil {
		w.node.API.Key = before.API.Key
	}
	rows, err := database.Open(w.t.Context(), w.db)
	servertest.Must(w.t, err)
	w.rows, w.closeRows = rows, sync.OnceFunc(func() { _ = rows.Close() })
	w.t.Cleanup(w.closeRows)
}

func (w *world) stop() {
	w.node.API.HTTP.CloseIdleConnections()
	w.closeRows()
	servertest.Must(w.t, w.node.Stop())
}

func (w *world) restart(flags ...func(*server.Config)) {
	w.stop()
	w.start(flags...)
}

// call makes a request that the server may refuse, and returns the refusal.
func (w *world) call(api client.Client, method, path, body string) error {
	var content any
	if body != "" {
		content = json.RawMessage(body)
	}
	_, err := client.Call[json.RawMessage](w.t.Context(), api, method, path, content)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status < http.StatusInternalServerError {
		return err
	}
	servertest.Must(w.t, err)
	return nil
}

// try makes a request whose refusal its maker sees.
func (w *world) try(method, path, body string) {
	if refusal := w.call(w.node.API, method, path, body); refusal != nil {
		w.refusals = append(w.refusals, refusal.Error())
	}
}

// pass lets time go by in steps that grow, so that the first retries are made about when they are due.
func (w *world) pass(span time.Duration) {
	w.settle()
	for step := 40 * time.Second; span > 0; span, step = span-step, 4*step {
		w.skip(min(step, span))
	}
}

func (w *world) skip(span time.Duration) {
	w.skipped.Add(int64(span))
	w.settle()
}

// settle waits until the server has done all that is due. The chores run twice, since some look at what attempts and
// lookups have left.
func (w *world) settle() {
	for range 2 {
		servertest.Must(w.t, w.node.RunChores(w.t.Context()))
		// A look takes several queries, between which work can move from one stage to another.
		servertest.Eventually(w.t, "the server is idle", func() bool {
			wasIdle := w.isIdle()
			return wasIdle && w.isIdle()
		})
	}
}

func (w *world) isIdle() bool {
	const soon = 20 * time.Millisecond
	sources, err := w.node.Store.DueSources(w.t.Context(), soon)
	servertest.Must(w.t, err)
	tx, err := w.rows.Read(w.t.Context())
	servertest.Must(w.t, err)
	defer tx.Close()
	var busy int
	servertest.Must(w.t, tx.Query(database.Into(&busy), `SELECT (SELECT COUNT(*) FROM deliveries WHERE state = 'sending')
		+ (SELECT COUNT(*) FROM watches WHERE lease <> 0) + (SELECT COUNT(*) FROM reconcilers WHERE lease <> 0)
		+ (SELECT COUNT(*) FROM queues WHERE wake_at <= $1 AND NOT EXISTS (SELECT 1 FROM holds WHERE lifted_at = 0))`,
		w.now().Add(soon).UnixMicro()))
	return busy+len(sources) == 0 && w.publisher.isRead()
}
