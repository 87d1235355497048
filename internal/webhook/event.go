package webhook

import (
	"encoding/json"
	"net/url"
	"slices"
)

// Event is a stored event and what became of it.
type Event struct {
	Envelope
	Tenant     string     `json:"tenant"`
	AcceptedAt Time       `json:"accepted_at"`
	Deliveries []Delivery `json:"deliveries"`
}

// Status sums up the deliveries: pending if any is, else failed if any is. It is "" without deliveries.
func (e Event) Status() Status {
	for _, status := range []Status{Pending, Failed, Succeeded} {
		if slices.ContainsFunc(e.Deliveries, func(d Delivery) bool { return d.Status == status }) {
			return status
		}
	}
	return ""
}

// EventFilter selects events. All of its conditions must hold.
type EventFilter struct {
	ID         string `query:"id"`
	Type       string `query:"type"`
	Status     Status `query:"status" enum:"pending,succeeded,failed" doc:"Events with a delivery in this status."`
	ResourceID string `query:"resource_id"`
	EndpointID string `query:"endpoint_id"`
	SourceID   string `query:"source_id"`
	Since      Time   `query:"since" doc:"Accepted at or after this time."`
	Until      Time   `query:"until" doc:"Accepted before this time."`
	Paging
}

// Validate checks the status; any other value at worst matches nothing.
func (f EventFilter) Validate() error {
	if !slices.Contains([]Status{"", Pending, Succeeded, Failed}, f.Status) {
		return Invalid("status", "must be pending, succeeded or failed")
	}
	return nil
}

// Reprocessing asks for an event from a source to be sent again under a new id.
type Reprocessing struct {
	Reason string `json:"reason"`
}

// State is the latest known state of a resource.
type State struct {
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	SourceID  string          `json:"source_id,omitzero"`
	Version   int64           `json:"version"`
	UpdatedAt Time            `json:"updated_at"`
	EventID   *string         `json:"event_id" doc:"Null for a state that was put without an event."`
	Data      json.RawMessage `json:"data"`
}

// StateChange sets a resource's state without an event.
type StateChange struct {
	Data    json.RawMessage `json:"data"`
	Version *int64          `json:"version,omitzero" doc:"The last plus one by default. One that is not higher changes nothing."`
}

// Validate checks the change to the named resource.
func (c StateChange) Validate(resourceType, id string) error {
	if err := CheckResource(resourceType, id, c.Version); err != nil {
		return err
	}
	return checkData(c.Data)
}

// FeedQuery says where to read a feed from.
type FeedQuery struct {
	Since Time `query:"since"`
	Paging
}

// Feed is a page of a tenant's events, oldest first, each as its webhook's body.
type Feed struct {
	Data []json.RawMessage `json:"data"`
	Next string            `json:"next"`
	More bool              `json:"more" doc:"Further events are waiting."`
}

// Report holds the facts that support needs about an event, and nothing secret.
type Report struct {
	EventID     string      `json:"event_id"`
	PaymentID   *string     `json:"payment_id"`
	Environment Environment `json:"environment"`
	Tenant      string      `json:"tenant"`
	Type        string      `json:"type"`
	Timestamp   Time        `json:"timestamp"`
	AcceptedAt  Time        `json:"accepted_at"`
	Deliveries  []Delivery  `json:"deliveries" doc:"Each attempt's url is only its origin, and its response is empty."`
}

// Report leaves out all that the publisher or a receiver wrote. Of a URL only the origin stays,
// since a path can hold a token as well as a query can.
func (e Event) Report() Report {
	deliveries := slices.Clone(e.Deliveries)
	for i := range deliveries {
		attempts := slices.Clone(deliveries[i].Attempts)
		for j := range attempts {
			attempts[j].URL, attempts[j].Location, attempts[j].Response = originOf(attempts[j].URL), "", ""
		}
		deliveries[i].Attempts = attempts
	}
	return Report{
		EventID: e.ID, PaymentID: NullIfZero(e.PaymentID()), Environment: e.Environment, Tenant: e.Tenant,
		Type: e.Type, Timestamp: e.Timestamp, AcceptedAt: e.AcceptedAt, Deliveries: deliveries,
	}
}

func originOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

// Notice is the data of the events that Chasqui publishes to OperatorTenant.
type Notice struct {
	Tenant     string `json:"tenant"`
	EndpointID string `json:"endpoint_id,omitzero"`
	SourceID   string `json:"source_id,omitzero"`
	EventID    string `json:"event_id,omitzero"`
	PaymentID  string `json:"payment_id,omitzero"`
	Reason     string `json:"reason,omitzero"`
	Count      int    `json:"count"` // of which the other fields describe the first
}
