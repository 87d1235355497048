package sample

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// providerAnswer is what the made-up provider, behind a source of the kind standard, answers to a lookup.
type providerAnswer struct {
	ID        string `json:"id"`
	Status    string `json:"status"`
	Amount    int64  `json:"amount"`
	Refunded  int64  `json:"amount_refunded"`
	Currency  string `json:"currency"`
	Reference string `json:"reference"`
}

// Events returns the story as payment.reconciled or order.reconciled, oldest first.
func (s Story) Events(sale Sale, now time.Time) []webhook.Envelope {
	if s.orderTurns != nil {
		return s.orderEvents(sale, now)
	}
	events, paymentID := sale.versions(len(s.turns), now), cmp.Or(sale.PaymentID, webhook.NewID("pay_sample_"))
	for i, t := range s.turns {
		event, refunded := &events[i], t.refunded(sale.Amount)
		// Texts and numbers always encode.
		event.Data, _ = json.Marshal(providerAnswer{
			paymentID, t.status, sale.Amount, refunded, sale.Currency, sale.Reference,
		})
		event.Type = webhook.TypeReconciled
		event.Resource.Type, event.Resource.ID, event.Resource.Status = webhook.PaymentResource, paymentID, t.status
		event.Payment = &webhook.Payment{
			State: t.state, Amount: &sale.Amount, Refunded: &refunded, Currency: &sale.Currency,
			Reference: webhook.NullIfZero(sale.Reference), Dispute: webhook.NullIfZero(t.dispute),
		}
		event.Source = &webhook.Origin{ID: sale.SourceID, Provider: "standard", ContentType: "application/json"}
	}
	return events
}

// versions returns events that have only their ids, times and versions: a second apart, with the last one now.
func (s Sale) versions(count int, now time.Time) (events []webhook.Envelope) {
	environment := webhook.Test
	if s.Live {
		environment = webhook.Live
	}
	var version int64
	for i := range count {
		at := now.Add(time.Duration(i+1-count) * time.Second)
		version = webhook.NextVersion(version, at)
		events = append(events, webhook.Envelope{Head: webhook.Head{
			ID: webhook.NewID("evt_sample_"), Environment: environment, Timestamp: webhook.Time(at),
			Resource: &webhook.Resource{Version: new(version)},
		}})
	}
	return events
}
