package demo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const trickleEvery = 4 * time.Second

var environment = webhook.Tenant{Env: webhook.Live}

// day is the invented platform, with the clock that it shares with the server and the providers.
type day struct {
	*stage
	clock    *clock
	chance   *rand.Rand
	inboxes  []*inbox
	platform client.Client // publishes, and sets things up
	support  client.Client // puts things right
	operator webhook.Key   // of support
}

// Serve fills a temporary database with a day of history, prints how to sign in, and keeps a little
// traffic going until ctx ends. It calls only loopback, and leaves no files behind.
func Serve(ctx context.Context, out io.Writer, listen string) error {
	d := &day{clock: newClock(historyLength), chance: rand.New(rand.NewPCG(1, 2))}
	config := server.Config{Listen: listen, Now: d.clock.now, Policy: outbound.AddressPolicy{TrustTenants: true}}
	return onStage(ctx, config, func(set *stage) error {
		d.stage = set
		d.openProviders()
		err := d.run(ctx, out)
		if ctx.Err() != nil {
			err = nil // being told to stop is how it ends
		}
		return err
	})
}

func (d *day) run(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "Playing a day of payments through a temporary server…")
	if err := d.createKeys(ctx); err != nil {
		return err
	}
	if err := d.play(ctx, d.history()); err != nil {
		return fmt.Errorf("play the history: %w", err)
	}
	if err := d.invite(ctx, out); err != nil {
		return err
	}
	ticker := time.NewTicker(trickleEvery)
	defer ticker.Stop()
	keepGoing(ctx, out, ticker.C, d.trickle)
	return nil
}

// keepGoing makes up some traffic at each tick, until ctx ends. A visitor may delete or change what that traffic needs,
// such as a source, which must not end the demo under their hands. So a failure is only told, and only the first.
func keepGoing(ctx context.Context, out io.Writer, ticks <-chan time.Time, traffic func(context.Context) error) {
	for told := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := traffic(ctx); err != nil && ctx.Err() == nil && !told {
			fmt.Fprintf(out, "Some made-up payments are left out from now on: %v\n", err)
			told = true
		}
	}
}

func (d *day) createKeys(ctx context.Context) (err error) {
	if d.platform, _, err = d.signIn(ctx, environment.Env, "payments backend"); err == nil {
		d.support, d.operator, err = d.signIn(ctx, environment.Env, "support desk")
	}
	return err
}

func (d *day) invite(ctx context.Context, out io.Writer) error {
	token, _, err := d.Store.CreateLink(ctx, store.Action{Actor: d.operator.Actor(), Tenant: environment}, d.operator,
		webhook.MaxLinkLife.Std())
	if err != nil {
		return err
	}
	portal, err := client.Call[webhook.PortalLink](ctx, d.platform, http.MethodPost,
		client.Tenant(bookshop, "portal-links"),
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
`, console.Options{PublicURL: d.URL}.PortalURL(nil, token), d.operator.Token, portal.URL, d.URL, missedPayment)
	return err
}
