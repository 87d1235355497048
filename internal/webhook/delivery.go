package webhook

import (
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Status is where a delivery stands.
type Status string

// The statuses of a delivery.
const (
	Pending   Status = "pending"
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
)

// Reason says why a delivery failed.
type Reason string

// The reasons for a failed delivery.
const (
	Exhausted        Reason = "exhausted"
	Gone             Reason = "gone"
	Rejected         Reason = "rejected"
	Dismissed        Reason = "dismissed"
	EndpointDisabled Reason = "endpoint_disabled"
	EndpointDeleted  Reason = "endpoint_deleted"
)

// Trigger says what caused an attempt.
type Trigger string

// The triggers of an attempt.
const (
	BySchedule Trigger = "schedule"
	ByReplay   Trigger = "replay"
	ByRecovery Trigger = "endpoint_recovered" // an extra attempt, made because the endpoint works again
)

// MaxResponse is how many bytes of an answer are kept.
const MaxResponse = 4 << 10

// ShownAttempts is how many of a delivery's newest attempts its event shows.
const ShownAttempts = 100

// A tenant's own keys cannot replay a delivery that has reached this many attempts, or an event that has reached this
// many deliveries. Each replay adds rows, which a tenant could otherwise do without end.
const (
	MaxReplayedAttempts   = 100
	MaxReplayedDeliveries = 2 * MaxEndpoints
)

// Delivery is one event for one endpoint.
type Delivery struct {
	EndpointID    string    `json:"endpoint_id" doc:"The endpoint that the event goes to."`
	Status        Status    `json:"status" enum:"pending,succeeded,failed" doc:"Pending until an attempt succeeds or the delivery is given up."`
	Reason        *Reason   `json:"reason" enum:"exhausted,gone,rejected,dismissed,endpoint_disabled,endpoint_deleted" doc:"Why it failed; null unless it did."`
	NextAttemptAt *Time     `json:"next_attempt_at" doc:"Null during an attempt and once the delivery has ended."`
	AttemptCount  int       `json:"attempt_count" doc:"How many attempts have been made."`
	Attempts      []Attempt `json:"attempts,omitzero" doc:"The newest 100 attempts, oldest first, or fewer if the event's attempts would pass 4 MiB; listAttempts has them all. Left out of lists."`
}

// Attempt is one HTTP request of a delivery.
type Attempt struct {
	Number     int     `json:"number" doc:"The attempt's place within its delivery, from 1."`
	Trigger    Trigger `json:"trigger" enum:"schedule,replay,endpoint_recovered" doc:"What caused it: the schedule, a replay, or the endpoint's first success after an outage."`
	URL        string  `json:"url" doc:"Where the request went, with its secrets masked."`
	StartedAt  Time    `json:"started_at" doc:"When the request began."`
	DurationMS int64   `json:"duration_ms" doc:"How long it took, in milliseconds."`
	StatusCode *int    `json:"status_code" doc:"The answer's HTTP status; null if no answer came."`
	Error      *string `json:"error" doc:"Why no answer came; null if one did."`
	Location   string  `json:"location,omitzero" doc:"Where a redirect pointed."`
	Response   string  `json:"response" doc:"The first 4 KiB of the answer."`
}

// Answer is what an endpoint answered to one HTTP request, or why it did not.
type Answer struct {
	StatusCode int    // 0 if no answer came
	Error      string // why not; it starts with one word for the cause
	TimedOut   bool
	Local      bool          // the request never left, through a failure of this node's own
	Repeated   bool          // with Local: the same failure has been reported lately
	Rest       time.Duration // with Local: how long to wait, if the failure has lasted
	Forbidden  bool          // the egress proxy has refused this target, which has heard nothing
	Challenged bool          // a firewall that takes the sender for a bot has answered in the receiver's place
	RetryAfter string
	Location   string
	Response   string
}

// NullIfZero returns a pointer to value, or nil, which JSON writes as null, for the zero value.
func NullIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// ZeroIfNull is the inverse of NullIfZero.
func ZeroIfNull[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// Replay asks for an event's deliveries to start again.
type Replay struct {
	EndpointID    string `json:"endpoint_id,omitzero" doc:"Only this endpoint, which need not have had the event."`
	SkipDelivered bool   `json:"skip_delivered,omitzero" doc:"Leave out the endpoints whose delivery has succeeded."`
	Reason        string `json:"reason,omitzero" doc:"Why, for the audit log."`
}

// DeliveredAlready is the refusal of a replay in which SkipDelivered has left no endpoint.
const DeliveredAlready = "the event has been delivered already, so nothing was sent"

// Dismissal gives up on an event's waiting and failed deliveries.
type Dismissal struct {
	EndpointID string `json:"endpoint_id,omitzero" doc:"Only the delivery to this endpoint; all by default."`
	Reason     string `json:"reason" doc:"Why, for the audit log."`
}

// Recovery asks for all that an endpoint missed of the events accepted in a span of time.
type Recovery struct {
	Since  Time   `json:"since" doc:"Events accepted at or after this time."`
	Until  Time   `json:"until,omitzero" doc:"Events accepted before this time; up to now by default."`
	Reason string `json:"reason,omitzero" doc:"Why, for the audit log."`
	DryRun bool   `json:"dry_run,omitzero" doc:"Count the deliveries and change nothing."`

	Include []Inclusion `json:"include,omitzero" enum:"unsent,delivered" doc:"Also send these: unsent, the events that the endpoint wants now and never had a delivery of; delivered, those that it has received."`
}

// Inclusion is a kind of event that a recovery sends only if it is asked to. Its text is stored.
type Inclusion string

// The inclusions.
const (
	IncludeUnsent    Inclusion = "unsent"
	IncludeDelivered Inclusion = "delivered"
)

// Includes reports whether the recovery asks for a kind of event.
func (r Recovery) Includes(kind Inclusion) bool { return slices.Contains(r.Include, kind) }

// Validate checks the span, the inclusions and the reason.
func (r Recovery) Validate() error {
	switch {
	case slices.ContainsFunc(r.Include, func(i Inclusion) bool { return i != IncludeUnsent && i != IncludeDelivered }):
		return apperr.Invalid("include", "can list only unsent and delivered")
	case r.Since.IsZero():
		return apperr.Invalid("since", "is required: an RFC 3339 time such as 2026-01-31T15:04:05Z")
	case !r.Until.IsZero() && r.Until.Std().Before(r.Since.Std()):
		return apperr.Invalid("until", "must not be before since")
	}
	return CheckNote("reason", r.Reason)
}

// Affected counts the deliveries that an operation applies to.
type Affected struct {
	Deliveries int `json:"deliveries" doc:"How many deliveries the operation applies to."`
	InFlight   int `json:"in_flight,omitzero" doc:"For a recovery: how many more are being attempted now. Each is sent again if its attempt fails."`

	RetainedSince *Time `json:"retained_since,omitzero" doc:"If a recovery passes retention: older events may be gone."`
	Breakdown
}

// Breakdown says more about the deliveries that a recovery has counted.
type Breakdown struct {
	Unsent    int  `json:"unsent,omitzero" doc:"For a recovery: how many of the deliveries are an event's first to its endpoint."`
	Delivered int  `json:"delivered,omitzero" doc:"For a recovery: how many of the deliveries had succeeded before."`
	AtLeast   bool `json:"at_least,omitzero" doc:"For a recovery: counting stopped after 20 seconds, so there may be more. The recovery itself sends them all."`
}

// LoggedAttempt is an attempt in the log of a whole environment.
type LoggedAttempt struct {
	Tenant     string `json:"tenant" doc:"The tenant that the event belongs to."`
	EventID    string `json:"event_id" doc:"The event that was sent."`
	EventType  string `json:"event_type" doc:"That event's type."`
	EndpointID string `json:"endpoint_id" doc:"The endpoint that it was sent to."`
	Attempt
}

// AttemptFilter selects attempts. All of its conditions must hold.
type AttemptFilter struct {
	Tenant string `query:"tenant" doc:"Only this tenant's attempts."`
	Since  Time   `query:"since" doc:"Begun at or after this time."`
	Until  Time   `query:"until" doc:"Begun before this time."`
	Paging
}

// RecoveryOfAll is what a recovery of a whole environment applies to.
type RecoveryOfAll struct {
	Deliveries int        `json:"deliveries" doc:"How many deliveries are sent again, those of paused endpoints included."`
	Endpoints  int        `json:"endpoints" doc:"How many endpoints those go to."`
	InFlight   int        `json:"in_flight" doc:"How many more are being attempted now. Each is sent again if its attempt fails."`
	Disabled   []MissedBy `json:"disabled" doc:"Endpoints that have missed events and are left out. Set them to active, and recover again."`
	Paused     []MissedBy `json:"paused" doc:"Endpoints whose deliveries wait until they are active."`

	RetainedSince *Time `json:"retained_since,omitzero" doc:"If the span passes retention: older events may be gone."`
	Breakdown
}

// MissedBy is what one endpoint has missed.
type MissedBy struct {
	Tenant     string `json:"tenant" doc:"The endpoint's tenant."`
	EndpointID string `json:"endpoint_id" doc:"The endpoint's id."`
	Deliveries int    `json:"deliveries" doc:"How many deliveries it has missed."`
}

// Add counts an endpoint, and reports whether the recovery applies to it.
func (r *RecoveryOfAll) Add(missed MissedBy, inFlight int, of Breakdown, status EndpointStatus) bool {
	r.AtLeast = r.AtLeast || of.AtLeast
	if status == Disabled {
		missed.Deliveries += inFlight
		r.Disabled = append(r.Disabled, missed)
		return false
	}
	r.Unsent, r.Delivered = r.Unsent+of.Unsent, r.Delivered+of.Delivered
	if r.InFlight += inFlight; missed.Deliveries > 0 {
		r.Endpoints, r.Deliveries = r.Endpoints+1, r.Deliveries+missed.Deliveries
		if status == Paused {
			r.Paused = append(r.Paused, missed)
		}
	}
	return true
}

// RecoveryProgress is what the recoveries of an environment have yet to do.
type RecoveryProgress struct {
	Deliveries int `json:"deliveries" doc:"Deliveries that have yet to be made due."`
	Endpoints  int `json:"endpoints" doc:"Endpoints with a recovery in progress; 0 once all have ended."`
	Waiting    int `json:"waiting" doc:"All the environment's deliveries that wait for an attempt, recovered or not."`
}

// MaxRetryAfter is the longest wait that a Retry-After header can ask for.
const MaxRetryAfter = Day

// Schedule holds the gaps from the end of one attempt to the start of the next.
type Schedule []Duration

// DefaultSchedule gives seven attempts in 31 h 12 min 30 s.
var DefaultSchedule = Schedule{
	Duration(30 * time.Second), Duration(2 * time.Minute), Duration(10 * time.Minute),
	Duration(time.Hour), Duration(6 * time.Hour), Duration(Day),
}

// Succeeds reports whether a status code is a success.
func Succeeds(statusCode int) bool { return 200 <= statusCode && statusCode <= 299 }
