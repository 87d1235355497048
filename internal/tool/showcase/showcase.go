// Package showcase runs a real server full of invented merchants, for looking around the console.
package showcase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const trickleEvery = 4 * time.Second

var environment = webhook.Tenant{Env: webhook.Live}

// show is the server, the world around it, and the clock that they share.
type show struct {
	*server.Server
	clock    *clock
	chance   *rand.Rand
	http     *http.Client
	world    string // the URL of the merchants' servers and the providers' APIs
	inboxes  []*inbox
	platform client.Client // publishes, and sets things up
	support  client.Client // puts things right
	operator webhook.Key   // of support
}

// Serve fills a temporary database with a day of history, prints how to sign in, and keeps a little
// traffic going until ctx ends. It calls only loopback, and leaves no files behind.
func Serve(ctx context.Context, out io.Writer, listen string) (err error) {
	dir, err := os.MkdirTemp("", "chasqui-showcase-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	s := &show{clock: newClock(historyLength), chance: rand.New(rand.NewPCG(1, 2)), http: &http.Client{Transport: &http.Transport{}}}
	routes := http.NewServeMux()
	s.mountMerchants(routes)
	s.mountProviders(routes)
	world := httptest.NewServer(routes)
	defer world.Close()
	s.world = world.URL

	s.Server, err = server.Start(ctx, server.Config{
		Listen: listen, DB: filepath.Join(dir, "chasqui.db"), Now: s.clock.now,
		Policy: guard.Policy{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, TrustTenants: true},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Stop()) }()
	defer s.http.CloseIdleConnections()

	if err = s.run(ctx, out); ctx.Err() != nil {
		err = nil // being told to stop is how it ends
	}
	return err
}

func (s *show) run(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "Playing a day of payments through a temporary server…")
	if err := s.createKeys(ctx); err != nil {
		return err
	}
	if err := s.play(ctx, s.history()); err != nil {
		return fmt.Errorf("play the history: %w", err)
	}
	if err := s.invite(ctx, out); err != nil {
		return err
	}
	ticker := time.NewTicker(trickleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := s.trickle(ctx); err != nil {
			return fmt.Errorf("keep the traffic going: %w", err)
		}
	}
}

func (s *show) createKeys(ctx context.Context) error {
	act := ledger.Act{Actor: webhook.Actor{ID: "demo", Name: "chasqui demo"}, Tenant: environment}
	platform, err := s.Store.CreateKey(ctx, act, webhook.NewKey{Name: "payments backend"})
	if err != nil {
		return err
	}
	s.operator, err = s.Store.CreateKey(ctx, act, webhook.NewKey{Name: "support desk"})
	s.platform = client.Client{URL: s.URL, Key: platform.Token, HTTP: s.http}
	s.support = client.Client{URL: s.URL, Key: s.operator.Token, HTTP: s.http}
	return err
}

func (s *show) invite(ctx context.Context, out io.Writer) error {
	token, _, err := s.Store.CreateLink(ctx, ledger.Act{Actor: s.operator.Actor(), Tenant: environment}, s.operator, webhook.MaxLinkLife.Std())
	if err != nil {
		return err
	}
	portal, err := client.Call[webhook.PortalLink](ctx, s.platform, http.MethodPost, client.Tenant(bookshop, "portal-links"),
		webhook.NewPortalLink{ExpiresIn: webhook.MaxLinkLife})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, `
  Console          %s
  Operator key     %s
  Merchant portal  %s

Each link works once; the key signs in again at %s/console/.
A merchant has not heard of a payment. Search for %s to see why.
Ctrl-C stops the server and removes its data.
`, console.Options{PublicURL: s.URL}.PortalURL(nil, token), s.operator.Token, portal.URL, s.URL, missedPayment)
	return err
}

// call makes a request whose answer does not matter.
func call[Body any](ctx context.Context, as client.Client, method, path string, body Body) error {
	_, err := client.Call[struct{}](ctx, as, method, path, body)
	return err
}
