package webhook

import (
	"cmp"
	"errors"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// A retraction cannot be undone, so one that looks like a mistyped time or a forgotten filter must say how many events
// it expects. That is one of more than UnconfirmedEvents events, or of an event that is older than UnconfirmedAge.
const (
	UnconfirmedEvents = 10_000
	UnconfirmedAge    = Day
)

// MaxRetractedIDs is how many ids one retraction can name.
const MaxRetractedIDs = 1000

// RetractionRequest asks for published events to be taken back. All of its conditions must hold.
type RetractionRequest struct {
	Since     Time     `json:"since" doc:"Events accepted at or after this time."`
	Until     Time     `json:"until,omitzero" doc:"Events accepted before this time; up to now by default."`
	Type      *string  `json:"type,omitzero" doc:"Only events of exactly this type."`
	Tenant    *string  `json:"tenant,omitzero" doc:"Only this tenant's events."`
	IDs       []string `json:"ids,omitzero" doc:"Only the events with these ids, up to 1000. Each must match."`
	Reason    string   `json:"reason" required:"false" doc:"Why, for the audit log. Only a dry run can go without."`
	DryRun    bool     `json:"dry_run,omitzero" doc:"Count the events and change nothing."`
	MaxEvents int      `json:"max_events,omitzero" doc:"Refuse if more events match. It is needed for more than 10,000, and for events older than a day that ids does not name."`
}

// Validate refuses an empty filter too. That is usually a script's unset variable, and would match every event.
func (r RetractionRequest) Validate() error {
	var eventType, tenant, ids, maxEvents error
	if r.Type != nil {
		eventType = TypeSpelling.Check("type", *r.Type)
	}
	if r.Tenant != nil {
		tenant = TenantSpelling.Check("tenant", *r.Tenant)
	}
	if r.IDs != nil && (len(r.IDs) == 0 || len(r.IDs) > MaxRetractedIDs) {
		ids = apperr.Invalid("ids", "must have from 1 to %d ids, or be left out", MaxRetractedIDs)
	}
	for _, id := range r.IDs {
		ids = cmp.Or(ids, IDSpelling.Check("ids", id))
	}
	if r.MaxEvents < 0 {
		maxEvents = apperr.Invalid("max_events", "must not be negative")
	}
	span := Recovery{Since: r.Since, Until: r.Until, Reason: r.Reason}.Validate()
	return errors.Join(span, eventType, tenant, ids, maxEvents)
}

// CheckExtent refuses a retraction that would take back nothing, or more than was meant.
func (r RetractionRequest) CheckExtent(found Retraction, now time.Time) error {
	switch {
	case found.Events == 0:
		return apperr.Errorf(apperr.CodeConflict, "nothing matches: only published events can be retracted, and each "+
			"only once; if an earlier retraction has taken these, read its result")
	case r.MaxEvents > 0 && found.Events > r.MaxEvents:
		return apperr.At("max_events", apperr.Errorf(apperr.CodeConflict,
			"is less than the %d events that match, so nothing was retracted; count again", found.Events))
	case r.MaxEvents > 0 || r.IDs != nil:
		return nil
	case found.Events > UnconfirmedEvents || now.Sub(found.OldestAt.Std()) > UnconfirmedAge:
		return apperr.At("max_events", apperr.Errorf(apperr.CodeConflict,
			"is needed, since the %d events that match go back to %s; nothing was retracted; "+
				"check them with a dry run, and give their number", found.Events, found.OldestAt.String()))
	}
	return nil
}

// Retraction is what a retraction applies to, and how far it has come.
type Retraction struct {
	ID        string   `json:"id,omitzero" doc:"The retraction's id. A dry run has none."`
	CreatedAt Time     `json:"created_at" doc:"When it was asked for."`
	Since     Time     `json:"since" doc:"As in the request."`
	Until     Time     `json:"until,omitzero" doc:"As in the request."`
	Type      string   `json:"type,omitzero" doc:"As in the request."`
	Tenant    string   `json:"tenant,omitzero" doc:"As in the request."`
	IDs       []string `json:"ids,omitzero" doc:"As in the request. Lists leave it out."`
	Reason    string   `json:"reason" doc:"As in the request."`

	Events   int         `json:"events" doc:"How many events matched when it was asked for."`
	Tenants  int         `json:"tenants" doc:"How many tenants those belong to."`
	OldestAt Time        `json:"oldest_at,omitzero" doc:"In a dry run: when the oldest of them was accepted."`
	Types    []TypeCount `json:"types,omitzero" doc:"In a dry run: their most frequent types, up to 20."`

	Done           bool `json:"done" doc:"It has reached all of its events. Until then, the others can still be sent."`
	Retracted      int  `json:"retracted" doc:"How many events it has retracted so far."`
	StatesRestored int  `json:"states_restored" doc:"How many times a resource has returned to an earlier state."`
	StatesRemoved  int  `json:"states_removed" doc:"How many resources it has left without a state."`
	InFlight       int  `json:"in_flight" doc:"Attempts of its events that began earlier and have yet to end. Lists give 0."`

	RetainedSince *Time `json:"retained_since,omitzero" doc:"If retention may have removed some of its events, which its recipients then lack."`
}

// TypeCount is how many events have a type.
type TypeCount struct {
	Type   string `json:"type" doc:"The type."`
	Events int    `json:"events" doc:"How many events have it."`
}

// Reach says how surely a receiver has an event.
type Reach string

// The reaches, from the surest.
const (
	ReachDelivered  Reach = "delivered"
	ReachInFlight   Reach = "in_flight"
	ReachUnanswered Reach = "unanswered"
	ReachErrored    Reach = "errored"
)

// Recipient is an endpoint that has a retracted event, or may have it.
type Recipient struct {
	Tenant     string `json:"tenant" doc:"The merchant to tell."`
	TenantName string `json:"tenant_name,omitzero" doc:"The tenant's name, if it has one."`
	EndpointID string `json:"endpoint_id" doc:"The endpoint that the event was sent to."`
	EventID    string `json:"event_id" doc:"The retracted event."`
	EventType  string `json:"event_type" doc:"That event's type."`
	ResourceID string `json:"resource_id,omitzero" doc:"The payment or other resource that it is about."`
	AcceptedAt Time   `json:"accepted_at" doc:"When Chasqui stored the event."`
	Reach      Reach  `json:"reach" enum:"delivered,in_flight,unanswered,errored" doc:"The endpoint answered 2xx; or an attempt has yet to end; or the answer to one was lost; or it answered with an error. In the last three cases it may have acted on the event."`
}

// RecipientColumns is the header of recipients in CSV.
var RecipientColumns = []string{
	"tenant", "tenant_name", "endpoint_id", "event_id", "event_type", "resource_id", "accepted_at", "reach",
}

// Cells returns the recipient's row under RecipientColumns.
func (r Recipient) Cells() []string {
	return []string{
		r.Tenant, r.TenantName, r.EndpointID, r.EventID, r.EventType, r.ResourceID, r.AcceptedAt.String(),
		string(r.Reach),
	}
}

// FailuresBeforeSending are the causes that end an attempt before its request has left. After any other, the receiver
// may have the event.
var FailuresBeforeSending = []FailureCause{
	FailedRefused, FailedDNS, FailedTLS, FailedBlocked, FailedUnreachable, FailedOAuth, FailedStoredQueue,
	FailedStoredEvent, FailedSettings,
}
