package demo

import (
	"encoding/json"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// payment is what the invented platform says about a payment or a payout.
type payment struct {
	ID        string       `json:"id"`
	Status    string       `json:"status"`
	Amount    int          `json:"amount"` // in cents
	Currency  string       `json:"currency"`
	Method    string       `json:"method,omitzero"`
	Reference string       `json:"reference"`
	UpdatedAt webhook.Time `json:"updated_at,omitzero"`
}

const (
	pending  = "pending"
	approved = "approved"
)

// event announces the payment as the state of a resource of that kind. Without an id, the server chooses one.
func (p payment) event(kind, id string) webhook.Publication {
	data, _ := json.Marshal(p) // it holds only strings, numbers and a time
	return webhook.Publication{
		ID: webhook.NullIfZero(id), Type: kind + "." + p.Status, Data: data,
		Resource: &webhook.PublishedResource{Type: kind, ID: p.ID, Snapshot: true},
	}
}
