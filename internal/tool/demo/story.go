package demo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type story struct {
	narrator
	api      client.Client // with an operator key
	shop     *shop
	provider *provider
}

func (s *story) tell(ctx context.Context) error {
	var endpoint webhook.NewEndpoint
	endpoint.URL, endpoint.Secret = s.shop.url, s.shop.secret
	if _, err := client.Call[webhook.Endpoint](ctx, s.api, http.MethodPost, client.Tenant(tenant, "endpoints"), endpoint); err != nil {
		return err
	}
	s.print("A bad morning at the bakery\n")
	s.print("This is a real Chasqui server, on a temporary database. Its retries are")
	s.print("shortened from 31 hours to 2 seconds. The shop and the provider are pretend.")

	chapters := []struct {
		title string
		play  func(context.Context) error
	}{
		{"The shop is down when the first customer pays", s.shopIsDown},
		{"The next outage lasts longer than all the retries", s.attemptsRunOut},
		{"The bakery's card provider sends the same webhook three times", s.webhookRepeats},
		{"The provider's next webhook never comes", s.webhookNeverComes},
	}
	for i, chapter := range chapters {
		if err := cmp.Or(s.err, pause(ctx, beat)); err != nil {
			return err
		}
		s.print("\n%d. %s", i+1, chapter.title)
		if err := chapter.play(ctx); err != nil {
			return fmt.Errorf("part %d of the demo: %w", i+1, err)
		}
	}
	s.print("\nFour orders, all paid, and none twice. To run your own server: chasqui serve")
	return s.err
}

// expectPaid reports the last of count webhooks about a payment, which must be the only one to approve it.
func (s *story) expectPaid(ctx context.Context, paymentID string, count int) (sale, error) {
	got, err := s.shop.await(ctx, paymentID, count)
	if err != nil {
		return sale{}, err
	}
	last := got[len(got)-1]
	if len(got) != count || last.Payment.Status != approved {
		return last, fmt.Errorf("the shop got %d webhooks about %s, the last one %s; expected %d, approved", len(got), paymentID, last.Payment.Status, count)
	}
	return last, nil
}

// follow waits for an event's delivery to end in the given status. It passes each attempt to seen, once and in order.
func (s *story) follow(ctx context.Context, eventID string, want webhook.Status, seen func(webhook.Attempt)) (delivery webhook.Delivery, err error) {
	err = poll(ctx, func() (bool, error) {
		event, err := client.Call[webhook.Event](ctx, s.api, http.MethodGet, client.Tenant(tenant, "events", eventID), nil)
		if err != nil || len(event.Deliveries) == 0 {
			return false, err
		}
		for _, attempt := range event.Deliveries[0].Attempts[len(delivery.Attempts):] {
			seen(attempt)
		}
		delivery = event.Deliveries[0]
		return delivery.Status != webhook.Pending, nil
	})
	if err == nil && delivery.Status != want {
		err = fmt.Errorf("the delivery of %s has %s; expected it to have %s", eventID, delivery.Status, want)
	}
	return delivery, err
}
