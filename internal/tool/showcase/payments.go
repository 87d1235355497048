package showcase

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// resource is a payment or a payout, as the invented platform describes it.
type resource struct {
	ID        string       `json:"id"`
	Status    string       `json:"status"`
	Amount    int          `json:"amount"`
	Currency  string       `json:"currency"`
	Method    string       `json:"method"`
	Reference string       `json:"reference"`
	UpdatedAt webhook.Time `json:"updated_at"`
}

func pick[T any](s *show, choices ...T) T { return choices[s.chance.IntN(len(choices))] }

func (s *show) newPayment(status string) resource {
	return resource{
		ID: fmt.Sprintf("pay_%010x", s.chance.Int64N(1<<40)), Status: status, Amount: 50 * (30 + s.chance.IntN(900)), Currency: "PEN",
		Method: pick(s, "card", "card", "wallet", "bank_transfer"), Reference: s.newReference(),
	}
}

func (s *show) newReference() string { return fmt.Sprint("order-", 10000+s.chance.IntN(90000)) }

// eventOf announces a resource's state. Without an id, the server chooses one.
func (s *show) eventOf(kind string, r resource, id string) webhook.Publication {
	r.UpdatedAt = webhook.Time(s.clock.now())
	data, _ := json.Marshal(r) // it holds only strings, numbers and a time
	return webhook.Publication{
		ID: webhook.NullIfZero(id), Type: kind + "." + r.Status, Data: data,
		Resource: &webhook.PublishedResource{Type: kind, ID: r.ID, Snapshot: true},
	}
}

func (s *show) publish(ctx context.Context, tenant string, events ...webhook.Publication) error {
	return call(ctx, s.platform, http.MethodPost, client.Tenant(tenant, "events", "batch"), webhook.Batch{Events: events})
}

// sell publishes the outcomes of some new payments.
func (s *show) sell(ctx context.Context, tenant string, count int) error {
	if count == 0 {
		return nil
	}
	events := make([]webhook.Publication, count)
	for i := range events {
		status := pick(s, "approved", "approved", "approved", "approved", "approved", "pending", "rejected", "refunded")
		events[i] = s.eventOf(webhook.PaymentResource, s.newPayment(status), "")
	}
	return s.publish(ctx, tenant, events...)
}

// trickle is one moment of live traffic. It leaves the bookshop alone, whose trouble is the visitor's to mend.
func (s *show) trickle(ctx context.Context) error {
	if s.chance.IntN(5) == 0 {
		return s.charge(ctx, pick(s, s.inboxes...))
	}
	return s.sell(ctx, pick(s, roastery, roastery, weavers), 1)
}
