package receiver

import (
	"encoding/json"
	"time"
)

// An Event is a stored webhook. ID, Body and Attempt are always set. The other fields come from
// Chasqui's envelope, and each is zero if the body does not have it in that form.
type Event struct {
	ID      string // the signed id, the same in every retry and replay
	Body    []byte // the request's body, untouched
	Attempt int    // 1 on the first run, also after [Inbox.Reprocess]

	Type        string
	Timestamp   time.Time // when the event happened, not when it was sent
	Environment string    // "test" or "live"
	Resource    Resource
	Payment     *Payment // in payment.reconciled; nil in other events
	Order       *Order   // in order.reconciled; nil in other events
	Source      Source
	Headers     map[string]string // the provider's own that Chasqui passed on, by canonical name
	Data        []byte            // the publisher's JSON or the provider's body, untouched
	ReprocessOf string            // the id of an earlier event that Chasqui's operator had sent again as this one
}

// A Resource is what an event is about, such as a payment or an order.
type Resource struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Version int64  `json:"version"` // rises with each change; events can come in any order
	Status  string `json:"status"`  // as the publisher gave it or, in payment.reconciled, the provider
}

// A Source is the provider from which Chasqui had an event.
type Source struct {
	ID          string `json:"id"`
	Provider    string `json:"provider"`
	EventID     string `json:"event_id"`     // the provider's own
	ContentType string `json:"content_type"` // of the event's Data
	Account     string `json:"account"`      // at the provider, such as a Shopify shop or a connected Stripe account
}

// readEnvelope fills in the fields that Body has. Other senders have other shapes, and a signed
// event is never refused for its content, so whatever does not fit stays zero.
func (e *Event) readEnvelope() {
	var envelope struct {
		Type        string          `json:"type"`
		Timestamp   string          `json:"timestamp"`
		Environment string          `json:"environment"`
		Resource    Resource        `json:"resource"`
		Payment     json.RawMessage `json:"payment"`
		Order       json.RawMessage `json:"order"`
		Source      struct {
			Source
			Headers map[string]string `json:"headers"`
		} `json:"source"`
		Data        json.RawMessage `json:"data"`
		DataBase64  []byte          `json:"data_base64"`
		ReprocessOf string          `json:"reprocess_of"`
	}
	_ = json.Unmarshal(e.Body, &envelope)
	e.Type, e.Environment, e.ReprocessOf = envelope.Type, envelope.Environment, envelope.ReprocessOf
	e.Resource, e.Source, e.Data = envelope.Resource, envelope.Source.Source, envelope.Data
	e.Headers = envelope.Source.Headers
	if json.Unmarshal(envelope.Payment, &e.Payment) != nil {
		e.Payment = nil // half of a payment could show an amount of 0 that nobody sent
	}
	// Another sender's body can have a member "order" too, with a meaning of its own.
	if e.Type != "order.reconciled" || json.Unmarshal(envelope.Order, &e.Order) != nil {
		e.Order = nil
	}
	e.Timestamp, _ = time.Parse(time.RFC3339, envelope.Timestamp)
	if envelope.DataBase64 != nil {
		e.Data = envelope.DataBase64
	}
}
