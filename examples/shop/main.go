// Shop takes orders and learns whether they are paid from Chasqui's order.reconciled alone.
//
// It keeps nothing in memory, so it can be killed at any moment. README.md shows how to try it.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	_ "modernc.org/sqlite"

	"github.com/chasqui-hooks/chasqui/receiver"
)

const schema = `
CREATE TABLE IF NOT EXISTS orders (
	reference  TEXT PRIMARY KEY,
	amount     INTEGER NOT NULL, -- in the currency's minor units
	currency   TEXT NOT NULL,
	expires_at TEXT NOT NULL, -- empty if it never does
	source     TEXT NOT NULL, -- this and the next two name the checkout at the provider
	payment_id TEXT NOT NULL,
	account    TEXT NOT NULL,
	watched    BOOLEAN NOT NULL DEFAULT FALSE, -- Chasqui has confirmed the order
	version    INTEGER NOT NULL DEFAULT 0,     -- the highest that Chasqui has sent
	reconciled TEXT NOT NULL DEFAULT 'null',   -- that version's order, as JSON
	fulfilled  BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX IF NOT EXISTS orders_unwatched ON orders (watched) WHERE NOT watched;

-- What the warehouse has to send.
CREATE TABLE IF NOT EXISTS shipments (reference TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS shipments_by_order ON shipments (reference)`

type shop struct {
	db         *sql.DB
	tenantURL  string
	chasquiKey string
	ordered    chan struct{} // tells the watcher of a new order
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the shop's address")
	file := flag.String("db", "shop.db", "its SQLite file")
	tenantURL := flag.String("chasqui", "http://127.0.0.1:8787/v1/tenants/shop", "its tenant at Chasqui")
	flag.Parse()
	log.Fatal(run(context.Background(), *listen, *file, *tenantURL))
}

func run(ctx context.Context, listen, file, tenantURL string) error {
	key, secret := os.Getenv("CHASQUI_KEY"), os.Getenv("WEBHOOK_SECRET")
	if key == "" || secret == "" {
		return errors.New(
			"set CHASQUI_KEY to the tenant's key and WEBHOOK_SECRET to its endpoint's secret, or start with examples/shop/run")
	}
	db, err := sql.Open("sqlite", file+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)")
	if err != nil {
		return err
	}
	defer db.Close()
	// SQLite allows one writer at a time. With one connection, writers queue in Go; with several, they would poll
	// SQLite's lock, and one of them could keep losing.
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return fmt.Errorf("open %s: %w", file, err)
	}
	inbox, err := receiver.Open(ctx, db, receiver.Options{Secrets: []string{secret}})
	if err != nil {
		return err
	}

	s := &shop{db: db, tenantURL: tenantURL, chasquiKey: key, ordered: make(chan struct{}, 1)}
	go s.watchOrders(ctx)
	go inbox.Run(ctx, settle)

	routes := http.NewServeMux()
	routes.HandleFunc("POST /orders", s.takeOrder)
	routes.HandleFunc("GET /orders", s.listOrders)
	routes.HandleFunc("GET /orders/{reference}", s.showOrder)
	routes.Handle("/webhooks", inbox)
	server := &http.Server{Addr: listen, Handler: routes, ReadTimeout: 30 * time.Second}
	return server.ListenAndServe()
}
