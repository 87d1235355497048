package webhook

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Limits of publishing.
const (
	MaxBatch    = 1000
	MaxFanOut   = 100_000 // deliveries that one batch can make
	MaxEventKey = 256     // bytes in an idempotency_key, which is as long as Svix's eventId can be
)

// Publication is an event as its publisher gives it.
type Publication struct {
	ID        *string            `json:"id,omitzero" doc:"Unique within the tenant; publishing it again sends nothing."`
	Key       *string            `json:"idempotency_key,omitzero" doc:"In place of id, for a name that cannot be one: any line of up to 256 bytes. The id follows from it, so publishing it again sends nothing. It is not sent to endpoints."`
	Type      string             `json:"type" doc:"What happened, such as payment.approved. The types payment.reconciled, order.reconciled and chasqui.* are reserved."`
	Data      json.RawMessage    `json:"data" doc:"Any JSON value. It is delivered byte for byte."`
	Timestamp Time               `json:"timestamp,omitzero" doc:"When it happened; the time of acceptance by default."`
	Resource  *PublishedResource `json:"resource,omitzero" doc:"What the event is about."`
	To        *Target            `json:"to,omitzero" doc:"Sends the event to one endpoint alone, whatever its filters, and perhaps to a URL of its own."`
}

// PublishedResource names what a published event is about.
type PublishedResource struct {
	Type     string `json:"type" doc:"The kind of resource. The state of a payment can be read at /v1/payments/{payment_id}."`
	ID       string `json:"id" doc:"The resource's id."`
	Version  *int64 `json:"version,omitzero" minimum:"0" doc:"The resource's version. Give it for all of the resource's events or for none. A snapshot without one gets a version that always rises, and one that is not higher leaves the state alone."`
	Status   string `json:"status,omitzero" doc:"Where the resource stands, in your own word of up to 60 bytes, such as approved. It is sent in the webhook, and support sees it although the data is hidden from them."`
	Snapshot bool   `json:"snapshot,omitzero" doc:"The data is the whole resource and becomes its state."`
}

// Batch is several events that are accepted all or none.
type Batch struct {
	Events []Publication `json:"events" minItems:"1" maxItems:"1000" doc:"The events, in the order in which they are to be accepted."`
}

// Receipt says that an event is on disk.
type Receipt struct {
	ID           string `json:"id" doc:"The event's id."`
	Duplicate    bool   `json:"duplicate" doc:"The event was there already, and nothing is sent."`
	AcceptedAt   Time   `json:"accepted_at" doc:"When the event was first stored."`
	Deliveries   int    `json:"deliveries" doc:"How many endpoints this request sends the event to; 0 for a duplicate."`
	StateApplied *bool  `json:"state_applied,omitzero" doc:"For a snapshot: whether this request made it the resource's state. It is false if the version was not higher, and for a duplicate."`
	Warning      string `json:"warning,omitzero" doc:"Why the event will have no effect: its id is that of a retracted one, its version is below those that Chasqui has given the resource, or it is a reprocessed copy that no endpoint takes."`
}

// Entry is an event on its way into the store, wherever it came from.
type Entry struct {
	Envelope            // without an ID it gets a new one; without a Timestamp, the time of acceptance
	Snapshot bool       // Data becomes the resource's state
	Digest   []byte     // an event with the same id must have the same digest
	Hint     Hint       // the payment to look up, if any
	Fact     string     // see Arrival.Fact
	Alias    string     // what a search by the provider's event id looks for, if that is not ID
	To       *Target    // the one endpoint that it goes to, if any
	TestMode bool       // The provider marked it as a test. In live it is stored, and not delivered.
	Row      *OutboxRow // the row of an outbox that it was read from, if any
	// TraceParent is the W3C trace context of its publish, or "".
	TraceParent string
}

// Named reports whether the publisher gave an id or an idempotency_key, by which a repeat of the event can be
// recognized.
func (p Publication) Named() bool { return p.ID != nil || p.Key != nil }

// KeyedEventID returns the id of the event that has an idempotency_key. The key itself cannot be the id, because it may
// hold dots. A signature covers "id.timestamp.body", so with a dot in the id, the same signature would be valid for
// another id and body too.
func KeyedEventID(key string) string { return DerivedEventID("idempotency key", key) }

// Entry validates the publication and prepares it for the store.
func (p Publication) Entry() (_ Entry, err error) {
	if err := p.validate(); err != nil {
		return Entry{}, err
	}
	entry := Entry{
		Envelope: Envelope{Head: Head{ID: ZeroIfNull(p.ID), Type: p.Type, Timestamp: p.Timestamp}, Data: p.Data},
	}
	if p.Key != nil {
		entry.ID = KeyedEventID(*p.Key)
	}
	content := sha256.New()
	content.Write([]byte(p.Type))
	if r := p.Resource; r != nil {
		entry.Resource = &Resource{Type: r.Type, ID: r.ID, Version: r.Version, Status: r.Status}
		entry.Snapshot = r.Snapshot
		fmt.Fprintf(content, " %s %s %t", r.Type, r.ID, r.Snapshot)
		if r.Version != nil {
			fmt.Fprintf(content, " %d", *r.Version)
		}
		if r.Status != "" { // Digests are stored, so that of an event without a status must never change.
			fmt.Fprintf(content, "\tstatus %q", r.Status)
		}
	}
	if p.To != nil {
		if entry.To, err = p.To.resolved(); err != nil {
			return Entry{}, err
		}
		fmt.Fprintf(content, "\tto %s %q", entry.To.EndpointID, entry.To.URL)
	}
	content.Write([]byte("\n"))
	content.Write(p.Data)
	entry.Digest = content.Sum(nil)[:16]
	return entry, nil
}

// Entries validates the batch and prepares it for the store.
func (b Batch) Entries() ([]Entry, error) {
	if len(b.Events) == 0 || len(b.Events) > MaxBatch {
		return nil, apperr.Invalid("events", "must hold 1 to %d events, not %d", MaxBatch, len(b.Events))
	}
	entries := make([]Entry, len(b.Events))
	for i, event := range b.Events {
		var err error
		if entries[i], err = event.Entry(); err != nil {
			return nil, apperr.Within(fmt.Sprintf("events[%d]", i), err)
		}
	}
	return entries, nil
}

func (p Publication) checkName() error {
	switch {
	case p.ID != nil && p.Key != nil:
		return apperr.Invalid("idempotency_key", "cannot be used together with id; remove one of them")
	case p.ID != nil && !IDSpelling.Allows(*p.ID):
		return apperr.Invalid("id", "must be 1 to %d characters of A-Za-z0-9%s; give any other name as idempotency_key",
			MaxName, string(IDSpelling))
	case p.Key != nil && (*p.Key == "" || !IsLine(*p.Key, MaxEventKey)):
		return apperr.Invalid("idempotency_key", "must be one line of 1 to %d bytes", MaxEventKey)
	}
	return nil
}

func (p Publication) validate() error {
	if err := p.checkName(); err != nil {
		return err
	}
	if err := TypeSpelling.Check("type", p.Type); err != nil {
		return err
	}
	if reservedType(p.Type) {
		return apperr.Invalid("type", "%s, %s and chasqui.* are Chasqui's own; choose another type",
			TypeReconciled, TypeOrderReconciled)
	}
	if r := p.Resource; r != nil {
		if err := cmp.Or(CheckResource(r.Type, r.ID, r.Version), checkStatus(r.Status)); err != nil {
			return apperr.Within("resource", err)
		}
	}
	return checkData(p.Data)
}

// CheckResource refuses a resource that could not be published.
func CheckResource(resourceType, id string, version *int64) error {
	if err := TypeSpelling.Check("type", resourceType); err != nil {
		return err
	}
	if v := ZeroIfNull(version); v < 0 || v > MaxVersion {
		return apperr.Invalid("version", "must be from 0 to %d", MaxVersion)
	}
	return TenantSpelling.Check("id", id)
}

func checkData(data json.RawMessage) error {
	if len(data) == 0 {
		return apperr.Invalid("data", "is required; it can be any JSON value")
	}
	return nil
}

func reservedType(eventType string) bool {
	return IsReconciled(eventType) || strings.HasPrefix(eventType, "chasqui.")
}

// EventIDTaken refuses an event whose id is that of another. The command line compares a batch's refusal with it to
// find the line at fault.
func EventIDTaken(id string) *apperr.Error {
	return &apperr.Error{
		Code: apperr.CodeConflict, Field: "id",
		Message: id + " was published with another type, resource, target or data; a new event needs a new id",
	}
}

// MixedBatch is events of any tenants that are accepted all or none.
type MixedBatch struct {
	Events []TenantPublication `json:"events" minItems:"1" maxItems:"1000" doc:"The events, in the order in which they are to be accepted."`
}

// TenantPublication is an event that names its tenant.
type TenantPublication struct {
	Tenant string `json:"tenant" doc:"The tenant that the event belongs to."`
	Publication
}

// Entries validates the batch, and returns an entry for each event.
func (b MixedBatch) Entries() ([]Entry, error) {
	batch := Batch{Events: make([]Publication, len(b.Events))}
	for i, event := range b.Events {
		if err := TenantSpelling.Check("tenant", event.Tenant); err != nil {
			return nil, apperr.Within(fmt.Sprintf("events[%d]", i), err)
		}
		batch.Events[i] = event.Publication
	}
	return batch.Entries()
}

// Target sends an event to one endpoint alone, whatever its filters.
type Target struct {
	EndpointID string `json:"endpoint_id" doc:"The endpoint whose secret, format, schedule and limits apply."`
	URL        string `json:"url,omitzero" doc:"Takes the place of the endpoint's URL. It is guarded as one that a tenant key sets, and shown masked."`
}

// resolved checks the target, and cleans its URL.
func (t Target) resolved() (_ *Target, err error) {
	if err = IDSpelling.Check("endpoint_id", t.EndpointID); err == nil && t.URL != "" {
		t.URL, err = ResolveURL(t.URL, "")
	}
	return &t, apperr.Within("to", err)
}

// AtOwnURL returns the URL and the headers for an event that was published with a URL of its own. The endpoint's
// headers, user and password are sent only if that URL has the endpoint's scheme, host and port, or a publisher could
// have them sent to any server.
func AtOwnURL(own, endpoint *url.URL, headers Headers) (*url.URL, Headers) {
	if !sameOrigin(own.String(), endpoint.String()) {
		return own, nil
	}
	address := *own
	if address.User == nil {
		address.User = endpoint.User
	}
	return &address, headers
}
