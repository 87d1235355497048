package showcase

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

func (s *show) mountProviders(routes *http.ServeMux) {
	options := providertest.Options{Now: s.clock.now}
	s.inboxes = []*inbox{
		{Mock: providertest.Stripe(options), id: "puna-cards", description: "International cards"},
		{Mock: providertest.MercadoPago(options), id: "puna-wallet", description: "Wallet and cash"},
	}
	for _, in := range s.inboxes {
		routes.Handle("/"+in.id+"/", http.StripPrefix("/"+in.id, in))
	}
}

func (s *show) createSources(ctx context.Context) error {
	for _, in := range s.inboxes {
		source := webhook.NewSource{ID: in.id}
		source.SourceSettings, source.Secret = in.Settings(s.world+"/"+in.id), providertest.Secret
		source.Reconcile.Token = marketToken
		source.Description, source.Reconcile.Every, source.Reconcile.RateLimit = in.description, webhook.Duration(30*time.Minute), 1000
		if err := call(ctx, s.platform, http.MethodPost, client.Tenant(market, "sources"), source); err != nil {
			return err
		}
	}
	return nil
}

// order opens a payment at a provider, and has it watched under the market's reference.
func (s *show) order(ctx context.Context, in *inbox) (providertest.Notification, error) {
	created := in.Create(int64(100 * (8 + s.chance.IntN(240))))
	watch := client.Tenant(market, "sources", in.id, "watches", created.PaymentID)
	return created, call(ctx, s.platform, http.MethodPut, watch, webhook.WatchRequest{Reference: s.newReference()})
}

// charge takes a payment at a provider. Some stay open, and some are paid without a webhook.
func (s *show) charge(ctx context.Context, in *inbox) error {
	created, err := s.order(ctx, in)
	if err != nil {
		return err
	}
	switch in.charges++; in.charges % 4 {
	case 1:
		return s.notify(ctx, in, in.Move(created.PaymentID, providertest.Processing), 0)
	case 2:
		in.Move(created.PaymentID, providertest.Paid)
		return nil
	}
	return s.notify(ctx, in, in.Move(created.PaymentID, providertest.Paid), 0)
}

// misdeliver sends a source webhooks that it must refuse: a stale one, and altered ones.
func (s *show) misdeliver(ctx context.Context) error {
	in := s.inboxes[0]
	notification, err := s.order(ctx, in)
	if err != nil {
		return err
	}
	err = s.notify(ctx, in, notification, time.Hour)
	notification.Body = []byte(`{"id":"evt_altered"}`)
	for i := 0; err == nil && i < 3; i++ {
		err = s.notify(ctx, in, notification, 0)
	}
	return err
}

// notify posts a webhook that was signed a while ago. A refusal is no error: the source shows it.
func (s *show) notify(ctx context.Context, in *inbox, n providertest.Notification, age time.Duration) error {
	request, err := n.Request(ctx, s.URL+"/in/"+in.id, s.clock.now().Add(-age))
	if err != nil {
		return err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
