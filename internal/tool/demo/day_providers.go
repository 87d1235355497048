package demo

import (
	"context"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// marketToken stands in for the mocks' own, which is spelt as a test key and would draw a warning in the live environment.
const marketToken = "invented-token"

// inbox is one of the market's sources, and the mock provider behind it.
type inbox struct {
	*providertest.Mock
	id, description string
	charges         int
}

// ServeHTTP answers as the mock does to its own token.
func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Header.Set("Authorization", "Bearer "+providertest.Token)
	in.Mock.ServeHTTP(w, r)
}

func (d *day) openProviders() {
	options := providertest.Options{Now: d.clock.now}
	d.inboxes = []*inbox{
		{Mock: providertest.Stripe(options), id: "puna-cards", description: "International cards"},
		{Mock: providertest.MercadoPago(options), id: "puna-wallet", description: "Wallet and cash"},
	}
	for _, in := range d.inboxes {
		d.world.Handle("/"+in.id+"/", http.StripPrefix("/"+in.id, in))
	}
}

func (d *day) createSources(ctx context.Context) error {
	for _, in := range d.inboxes {
		source := webhook.NewSource{ID: in.id}
		source.SourceSettings, source.Secret = in.Settings(d.worldURL+"/"+in.id), providertest.Secret
		source.Reconcile.Token = marketToken
		source.Description, source.Reconcile.Every, source.Reconcile.RateLimit = in.description, webhook.Duration(30*time.Minute), 1000
		if err := call(ctx, d.platform, http.MethodPost, client.Tenant(market, "sources"), source); err != nil {
			return err
		}
	}
	return nil
}

// order opens a payment at a provider, and has it watched under the market's reference.
func (d *day) order(ctx context.Context, in *inbox) (providertest.Notification, error) {
	created := in.Create(int64(100 * (8 + d.chance.IntN(240))))
	watch := client.Tenant(market, "sources", in.id, "watches", created.PaymentID)
	return created, call(ctx, d.platform, http.MethodPut, watch, webhook.WatchRequest{Reference: d.newReference()})
}

// charge takes a payment at a provider. Some stay open, and some are paid without a webhook.
func (d *day) charge(ctx context.Context, in *inbox) error {
	created, err := d.order(ctx, in)
	if err != nil {
		return err
	}
	switch in.charges++; in.charges % 4 {
	case 1:
		return d.notify(ctx, in, in.Move(created.PaymentID, providertest.Processing), 0)
	case 2:
		in.Move(created.PaymentID, providertest.Paid)
		return nil
	}
	return d.notify(ctx, in, in.Move(created.PaymentID, providertest.Paid), 0)
}

// misdeliver sends a source webhooks that it must refuse: a stale one, and altered ones.
func (d *day) misdeliver(ctx context.Context) error {
	in := d.inboxes[0]
	notification, err := d.order(ctx, in)
	if err != nil {
		return err
	}
	err = d.notify(ctx, in, notification, time.Hour)
	notification.Body = []byte(`{"id":"evt_altered"}`)
	for i := 0; err == nil && i < 3; i++ {
		err = d.notify(ctx, in, notification, 0)
	}
	return err
}

// notify posts a webhook that was signed a while ago. A refusal is no error: the source shows it.
func (d *day) notify(ctx context.Context, in *inbox, n providertest.Notification, age time.Duration) error {
	request, err := n.Request(ctx, d.URL+"/in/"+in.id, d.clock.now().Add(-age))
	if err != nil {
		return err
	}
	response, err := d.http.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
