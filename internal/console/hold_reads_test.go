package console_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// holdReads is a database that counts the queries for the hold.
type holdReads struct {
	database.DB
	count atomic.Int64
}

type holdReadsTx struct {
	database.Tx
	db *holdReads
}

func (db *holdReads) Read(ctx context.Context) (database.Tx, error) {
	tx, err := db.DB.Read(ctx)
	return holdReadsTx{tx, db}, err
}

func (tx holdReadsTx) Query(each database.Scanner, sql string, args ...any) error {
	if strings.Contains(sql, "FROM holds") {
		tx.db.count.Add(1)
	}
	return tx.Tx.Query(each, sql, args...)
}

func TestEndpointsReadTheHoldNoMoreOftenThanOtherPages(t *testing.T) {
	t.Parallel()
	opened, err := database.Open(t.Context(), migrated.SQLite(t))
	servertest.Must(t, err)
	db := &holdReads{DB: opened}
	s := store.New(db, store.Options{})
	t.Cleanup(func() { servertest.Must(t, s.Close()) })
	key, err := s.CreateKey(t.Context(), store.Action{Tenant: webhook.Tenant{Env: webhook.Live}},
		webhook.NewKey{Name: "test", Scope: webhook.ScopeFull})
	servertest.Must(t, err)
	mux := http.NewServeMux()
	console.Mount(mux, console.Options{
		Service:        service.New(s, nil, node.Prober{}, outbound.AddressPolicy{}),
		ResponseMemory: fair.NewPool(1 << 30), Now: time.Now, Log: slog.Default(),
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	site.Client().Jar, _ = cookiejar.New(nil)
	v := (&visitor{tb: t, base: site.URL + "/console/", client: site.Client(), header: http.Header{}}).unfollowing()
	v.post("sign-in", "key", key.Token).is(http.StatusSeeOther)
	reads := func(page string) int64 {
		v.get(page).is(http.StatusOK)
		return db.count.Swap(0)
	}
	if got, want := reads("endpoints"), reads("problems"); got != want || want == 0 {
		t.Errorf("the hold was read %d times, and for the problems %d times", got, want)
	}
}
