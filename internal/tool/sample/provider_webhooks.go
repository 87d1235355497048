package sample

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
)

// Providers lists those whose own webhooks can be made.
func Providers() []string {
	return slices.Sorted(slices.Values(catalog.NamesWhere(func(k provider.Kind) bool { return k.Sample != nil })))
}

// ProviderWebhooks returns the story as a provider's own webhooks, oldest first.
func (s Story) ProviderWebhooks(k provider.Kind, sale Sale, now time.Time) ([]provider.SampleWebhook, error) {
	if k.Sample == nil {
		return nil, apperr.Invalid("provider",
			"must be one of %s; leave it out for payment.reconciled", strings.Join(Providers(), ", "))
	}
	if s.orderTurns != nil {
		return nil, apperr.Invalid("provider", "sends no events about orders; choose a payment's story, such as paid")
	}
	change := provider.SampleChange{
		Last: s.ending().change, At: now.UTC(), ChosenID: sale.PaymentID, Serial: provider.FreshID(),
		Amount: sale.Amount, Currency: sale.Currency, Reference: sale.Reference, Live: sale.Live,
	}
	var all []provider.SampleWebhook
	for _, t := range s.turns {
		change.Type, change.Refunded = t.change, t.refunded(sale.Amount)
		webhooks, err := k.Sample.Webhooks(change)
		if errors.Is(err, provider.ErrNoSuchChange) {
			return nil, apperr.Invalid("provider", "%s has no such story as %s", k.Name, s.Name)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, webhooks...)
	}
	return all, nil
}
