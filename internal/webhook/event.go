package webhook

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Event is a stored event and what became of it.
type Event struct {
	Envelope
	Tenant        string     `json:"tenant" doc:"The tenant that the event belongs to."`
	AcceptedAt    Time       `json:"accepted_at" doc:"When Chasqui stored it."`
	To            *Target    `json:"to,omitzero" doc:"The one endpoint that it was published for. Lists leave it out."`
	ReprocessedAs []string   `json:"reprocessed_as,omitzero" doc:"The ids of the copies that reprocessing has made of it, up to 100. Lists leave it out."`
	Withdrawn     bool       `json:"withdrawn,omitzero" doc:"The operator has dismissed it, so a tenant key cannot replay it. Lists leave it out."`
	Withheld      bool       `json:"withheld,omitzero" doc:"It is of the provider's test mode and came to a live source, so it is stored and never sent."`
	RetractionID  string     `json:"retraction_id,omitzero" doc:"The retraction that has taken it back. It is never sent again, and tenant keys do not find it."`
	Deliveries    []Delivery `json:"deliveries" doc:"One for each endpoint that it goes to."`
	Hidden        bool       `json:"hidden,omitzero" doc:"The key's scope is support: data is null, the provider's headers are left out, and answers are masked."`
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
	ID         string `query:"id" doc:"Only the event with this id."`
	Type       string `query:"type" doc:"Only events of exactly this type."`
	Status     Status `query:"status" enum:"pending,succeeded,failed" doc:"Events with a delivery in this status."`
	Dismissed  string `query:"dismissed" enum:"only,none" doc:"With the status failed: count only the deliveries that have been dismissed or erased, or none of those."`
	ResourceID string `query:"resource_id" doc:"Only events about the payment or other resource with this id."`
	EndpointID string `query:"endpoint_id" doc:"Only events with a delivery to this endpoint."`
	SourceID   string `query:"source_id" doc:"Only events from this source."`
	Since      Time   `query:"since" doc:"Accepted at or after this time."`
	Until      Time   `query:"until" doc:"Accepted before this time."`
	Paging

	// WithoutRetracted follows from who asks, and so is no part of the query.
	WithoutRetracted bool
}

// Validate checks the status; any other value at worst matches nothing.
func (f EventFilter) Validate() error {
	if !slices.Contains([]Status{"", Pending, Succeeded, Failed}, f.Status) {
		return apperr.Invalid("status", "must be pending, succeeded or failed")
	}
	return oneOf("dismissed", f.Dismissed, "only", "none")
}

// Reprocessing asks for an event from a source to be sent again under a new id.
type Reprocessing struct {
	Reason string `json:"reason" doc:"Why, for the audit log."`
}

// State is the latest known state of a resource.
type State struct {
	ID        string          `json:"id" doc:"The resource's id."`
	Type      string          `json:"type" doc:"The resource's type, such as payment."`
	SourceID  string          `json:"source_id,omitzero" doc:"The source whose lookup found the state; absent for a published state."`
	Version   int64           `json:"version" doc:"Higher for each later state of the resource."`
	UpdatedAt Time            `json:"updated_at" doc:"When Chasqui stored this state."`
	EventID   *string         `json:"event_id" doc:"The event that set the state; null if it was put without one."`
	EventType string          `json:"event_type,omitzero" doc:"The type of that event."`
	Status    string          `json:"status,omitzero" doc:"The status that was published with the state. An erasure removes it."`
	Payment   *Payment        `json:"payment,omitzero" doc:"For a source's payment, the shape that all providers share."`
	Data      json.RawMessage `json:"data" doc:"The whole resource, as it was published or looked up."`
	Erased    bool            `json:"erased,omitzero" doc:"The data has been erased, and is null."`
	Hidden    bool            `json:"hidden,omitzero" doc:"The key's scope is support, and data is null."`
}

// StateChange sets a resource's state without an event.
type StateChange struct {
	Data    json.RawMessage `json:"data" doc:"The whole resource, as any JSON value."`
	Version *int64          `json:"version,omitzero" minimum:"0" doc:"The last plus one by default. One that is not higher changes nothing."`
	Status  string          `json:"status,omitzero" doc:"Where the resource stands, as in an event's resource."`
}

// Validate checks the change to the named resource.
func (c StateChange) Validate(resourceType, id string) error {
	return cmp.Or(CheckResource(resourceType, id, c.Version), checkStatus(c.Status), checkData(c.Data))
}

// FeedQuery says where to read a feed from.
type FeedQuery struct {
	Since   Time     `query:"since" doc:"Begin with the events accepted at this time. It is ignored if after is given."`
	Wait    Duration `query:"wait" doc:"If no event is waiting, answer as soon as one comes, or after this long, at most 30s."`
	Cursors bool     `query:"cursors" doc:"Also give a cursor for each event."`
	Paging
}

const (
	// MaxFeedWait is the longest that a request can wait for news in a feed.
	MaxFeedWait = Duration(30 * time.Second)
	// MaxFeedWaits is how many requests of a tenant's keys can wait on one node at once.
	MaxFeedWaits = 16
)

// Validate refuses a wait that would outlast the server's patience with a request.
func (q FeedQuery) Validate() error {
	if q.Wait < 0 || q.Wait > MaxFeedWait {
		return apperr.Invalid("wait", "must be from 0s to %s", MaxFeedWait)
	}
	return nil
}

// Feed is a page of a tenant's events, oldest first, each as its webhook's body.
type Feed struct {
	Data []json.RawMessage `json:"data" doc:"The events, oldest first, each as the body of its webhook."`
	Next string            `json:"next" doc:"The cursor to give as after in the next request, also when no event is waiting."`
	More bool              `json:"more" doc:"Further events are waiting."`

	Cursors []string `json:"cursors,omitzero" doc:"If they were asked for and data is not empty: the cursor just past each of its events."`
}

// FeedEvent is an item of a feed.
type FeedEvent struct {
	Envelope
	Hidden bool `json:"hidden,omitzero" doc:"The key's scope is support: data is null, and the provider's headers are left out."`
}

// Report holds the facts that support needs about an event, and nothing secret.
type Report struct {
	EventID     string      `json:"event_id" doc:"The event's id."`
	PaymentID   *string     `json:"payment_id" doc:"The payment that the event is about; null if it is about none."`
	Environment Environment `json:"environment" enum:"test,live" doc:"The event's environment."`
	Tenant      string      `json:"tenant" doc:"The tenant that the event belongs to."`
	Type        string      `json:"type" doc:"The event's type."`
	Timestamp   Time        `json:"timestamp" doc:"When the event happened."`
	AcceptedAt  Time        `json:"accepted_at" doc:"When Chasqui stored it."`
	Deliveries  []Delivery  `json:"deliveries" doc:"The event's deliveries. Each attempt's url is only its origin, and its response is empty."`
	Erased      bool        `json:"erased,omitzero" doc:"The payload has been erased, so the event cannot be sent again."`
	Withheld    bool        `json:"withheld,omitzero" doc:"It is of the provider's test mode and came to a live source, so it is stored and never sent."`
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
		Type: e.Type, Timestamp: e.Timestamp, AcceptedAt: e.AcceptedAt, Deliveries: deliveries, Erased: e.Erased,
		Withheld: e.Withheld,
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

// NoticeData is a notice as it is published, with its tenant's profile.
type NoticeData struct {
	Notice
	TenantName     string          `json:"tenant_name,omitzero"`
	TenantMetadata json.RawMessage `json:"tenant_metadata,omitzero"`
}
