package delivery

import (
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Policy is the part of an endpoint's settings that the rules need.
type Policy struct {
	Status      webhook.EndpointStatus
	Deleted     bool
	Schedule    webhook.Schedule
	Timeout     time.Duration
	MaxInFlight int
	Gap         time.Duration // between two attempts; 0 without a rate limit
	Ordered     bool
}

// NewPolicy returns the policy of settings that have their defaults.
func NewPolicy(s webhook.EndpointSettings, deleted bool) Policy {
	p := Policy{
		Status: s.Status, Deleted: deleted, Schedule: s.Schedule, Timeout: s.Timeout.Std(), MaxInFlight: *s.MaxInFlight,
		Ordered: s.Ordered,
	}
	if s.RateLimit != nil {
		p.Gap = pace.Gap(*s.RateLimit)
	}
	return p
}

// Closed returns the reason for which the endpoint's deliveries fail unsent, or "".
func (p Policy) Closed() webhook.Reason {
	switch {
	case p.Deleted:
		return webhook.EndpointDeleted
	case p.Status == webhook.Disabled:
		return webhook.EndpointDisabled
	}
	return ""
}

// Queue sums up one endpoint's deliveries. Work is found by queue first, so a backlog of any size costs other endpoints
// one row.
type Queue struct {
	Endpoint, Tenant stamp.Stamp
	Policy           Policy
	// OnHold is set while the operator has stopped the attempts of the whole environment.
	OnHold bool

	Waiting  int // deliveries that are waiting or held
	InFlight int // over all nodes
	// HeadAt is a time before which no waiting delivery is due, or zero if none is waiting.
	HeadAt   time.Time
	Rate     pace.Limiter
	Throttle Throttle

	Health      Health
	LastFailure string
	// Alarmed is set once the operator has been told that the endpoint is failing.
	Alarmed bool
	// ReportAt is the time of the latest report of failed deliveries, which may be yet to come.
	ReportAt time.Time

	// HasSucceeded is set if a stored delivery to the endpoint has succeeded. Finding that out costs a query,
	// so the caller does it only if the budget has no room for the queue, and then sets Recalled.
	HasSucceeded, Recalled bool
	// Starved is set if this node had no room for one of the queue's attempts in this transaction. The queue is then
	// looked at again after a pause, since trying at once would spin.
	Starved bool
}

// Room is how many more attempts the endpoint's own limit allows.
func (q *Queue) Room() int { return q.Policy.MaxInFlight - q.InFlight }

// WakeAt is when a node should next serve the queue, or the zero time.
func (q *Queue) WakeAt() time.Time {
	if q.Waiting == 0 || q.OnHold || q.Policy.Status != webhook.Active || q.Policy.Deleted {
		return time.Time{}
	}
	return q.Rate.WakeAt(q.HeadAt)
}

func (q *Queue) count(state State, change int) {
	switch {
	case state.Queued():
		if q.Waiting += change; q.Waiting == 0 {
			q.HeadAt = time.Time{}
		}
	case state == Sending:
		q.InFlight += change
	}
}

// Reconfigure applies an endpoint's new settings. Deleting, disabling or enabling the endpoint clears its record of
// failures. Pausing or resuming it does not, because a pause repairs nothing; see Health.resume. The wait for the next
// attempt is cut to the new rate limit's gap, so that a higher limit applies at once.
func (q *Queue) Reconfigure(policy Policy, now time.Time) {
	switch was := q.Policy.Status; {
	case policy.Deleted || policy.Status != was && (was == webhook.Disabled || policy.Status == webhook.Disabled):
		q.Health, q.LastFailure, q.Throttle = Health{}, "", 0
	case policy.Status != was:
		if q.Health.Gone, q.Throttle = 0, 0; was == webhook.Paused {
			q.Health.resume(now)
		}
	}
	q.Policy, q.Rate.NextAt = policy, pace.Rewind(q.Rate.NextAt, max(q.Rate.NextAt.Sub(now)-policy.Gap, 0), now)
}

// StopClockIfOnHold keeps the time of a hold from counting towards disabling the endpoint. The count goes from one
// failure to the next, so it is enough to forget when the last one was.
func (q *Queue) StopClockIfOnHold() {
	if q.OnHold {
		q.Health.LastFailedAt = time.Time{}
	}
}

// Disable marks the queue of an endpoint that is disabled for its failures. Unlike Reconfigure it keeps the record of
// those failures, so that the operator can see why.
func (q *Queue) Disable() { q.Policy.Status = webhook.Disabled }

// Rewind moves the queue's own times back with a clock that has stepped back. Its deliveries follow, through
// Rules.Rewind.
func (q *Queue) Rewind(by time.Duration, now time.Time) {
	for _, at := range []*time.Time{&q.Rate.NextAt, &q.ReportAt, &q.Health.FailingSince, &q.Health.LastFailedAt} {
		*at = pace.Rewind(*at, by, now)
	}
}

// Throttle is how far an endpoint's answers of 429 have slowed it. Each one doubles the gap between
// its attempts, and any other answer halves it. So one among successes costs almost nothing, and an
// endpoint that has recovered is back at full speed after about two seconds.
type Throttle int

const (
	fullThrottle Throttle = 7
	slowestGap            = time.Second
)

func (t Throttle) gap() time.Duration {
	if t == 0 {
		return 0
	}
	return slowestGap >> (fullThrottle - t)
}

// gap is the least time between two of the queue's attempts.
func (q *Queue) gap() time.Duration { return max(q.Policy.Gap, q.Throttle.gap()) }

// adjustThrottle learns from an answer.
func (q *Queue) adjustThrottle(statusCode int, now time.Time) {
	if statusCode != http.StatusTooManyRequests {
		q.Throttle = max(q.Throttle-1, 0)
		return
	}
	q.Throttle = min(q.Throttle+1, fullThrottle)
	q.Rate.NextAt = pace.Later(q.Rate.NextAt, now.Add(q.Throttle.gap()))
}
