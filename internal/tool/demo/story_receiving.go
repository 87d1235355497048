package demo

import (
	"context"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (s *story) webhookRepeats(ctx context.Context) error {
	source, err := s.addSource(ctx, nil)
	if err != nil {
		return err
	}
	const webhookID = "msg_7"
	pastries := newOrder("pay_3", "six croissants", 1500, approved)
	var receipt webhook.Receipt
	for range 3 {
		if receipt, err = s.provider.notify(ctx, s.api.HTTP, s.api.URL+source.Path, webhookID, pastries); err != nil {
			return err
		}
		verdict := "verified and stored"
		if receipt.Duplicate {
			verdict = "a duplicate"
		}
		s.say("provider", "sends %s for %s; Chasqui answers 200: %s", webhookID, pastries.ID, verdict)
		if err := pause(ctx, beat/2); err != nil {
			return err
		}
	}
	if _, err := s.follow(ctx, receipt.ID, webhook.Succeeded, func(webhook.Attempt) {}); err != nil {
		return err
	}
	got, err := s.expectPaid(ctx, pastries.ID, 1)
	if err == nil {
		s.say("shop", "has had %s once. Paid, once: %s", webhook.ZeroIfNull(got.Source).EventID, got.Payment.Reference)
	}
	return err
}

func (s *story) webhookNeverComes(ctx context.Context) error {
	source, err := s.addSource(ctx, &webhook.Reconcile{
		BaseURL: s.worldURL, Token: "demo", LookupPath: "/payments/{id}", FinalStatuses: []string{approved}, Every: webhook.Duration(2 * beat),
	})
	if err != nil {
		return err
	}
	lunch := newOrder("pay_4", "a dozen empanadas", 2400, pending)
	s.provider.record(lunch)
	path := client.Tenant(tenant, "sources", source.ID, "watches", lunch.ID)
	if _, err := client.Call[webhook.Watch](ctx, s.api, http.MethodPut, path, nil); err != nil {
		return err
	}
	s.say("shop", "takes an order, and asks Chasqui to watch %s", lunch.ID)
	first, err := s.shop.await(ctx, lunch.ID, 1)
	if err != nil {
		return err
	}
	s.say("chasqui", "asks the provider about %s: %q", lunch.ID, first[0].Payment.Status)

	if err := pause(ctx, beat); err != nil {
		return err
	}
	lunch.Status = approved
	s.provider.record(lunch)
	s.say("provider", "approves %s, and sends no webhook", lunch.ID)
	got, err := s.expectPaid(ctx, lunch.ID, 2)
	if err != nil {
		return err
	}
	watch, err := client.Call[webhook.Watch](ctx, s.api, http.MethodGet, path, nil)
	if err == nil {
		s.say("chasqui", "has heard nothing, so it asks again: %q", webhook.ZeroIfNull(watch.Status))
		s.say("shop", "gets %s. Paid all the same: %s", got.Type, got.Payment.Reference)
	}
	return err
}

func (s *story) addSource(ctx context.Context, reconcile *webhook.Reconcile) (webhook.Source, error) {
	var source webhook.NewSource
	source.Provider, source.Secret, source.PaymentIDField, source.Reconcile = "standard", s.provider.secret, webhook.FieldPaths{"id"}, reconcile
	return client.Call[webhook.Source](ctx, s.api, http.MethodPost, client.Tenant(tenant, "sources"), source)
}
