// Package delivery holds the rules of delivery: when an attempt starts, what its answer does to the
// delivery and to its endpoint, and what a replay, a recovery or a dismissal changes.
//
// The rules are pure. Rules are given the time and a source of randomness; their methods change the
// deliveries and queues that they are handed, and list what else must happen. Loading
// and storing all that, in one transaction, is the job of package store.
//
// Begin with delivery.go, which has every state of a delivery and every way between two of them.
package delivery

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Rules changes the deliveries of one transaction. Its methods are the rules, and Effects gathers what the caller must
// then store or do.
type Rules struct {
	Now time.Time
	// Random returns a number in [0, 1).
	Random func() float64
	// NewStamp returns a new stamp in the same environment and lane as the given one.
	NewStamp func(beside stamp.Stamp) stamp.Stamp
	// Budget is nil if the transaction starts no attempts.
	Budget Budget

	Effects
}

// Budget is what a node can spend on attempts.
type Budget interface {
	// Room is at most how many attempts to the endpoint the node can start.
	Room(q *Queue) int
	// Take reserves one attempt with a body of this size, if it can.
	Take(q *Queue, size int) bool
}

// Effects are what the rules leave for their caller to store or to do.
type Effects struct {
	// Changed holds each delivery that must be saved, once.
	Changed []*Delivery
	// Started holds the attempts that the node must make once the transaction has committed.
	Started []Start
	// Recorded holds the new lines of the attempt log.
	Recorded []Attempt
	// Recounts are the changes to the tenants' usage.
	Recounts []Recount
	// Unblocked holds the resources whose next delivery may now have its turn. The caller loads
	// that delivery and calls Release with it.
	Unblocked []Resource
	// Failures are what the operator is told of.
	Failures []FailureReport
	// Alarms are the endpoints that have begun or ceased to be failing.
	Alarms []Alarm
	// Disabled holds the queues whose endpoints have failed enough to be disabled. The caller calls Queue.Disable,
	// unless it spares the endpoint, as it does one that is told of payments.
	Disabled []Disabling
}

// Start is a leased delivery, and when its attempt begins.
type Start struct {
	*Delivery
	At time.Time
}

// FailureReport tells the operator of a failed delivery. Reports with the same queue and time become one.
type FailureReport struct {
	Queue   *Queue
	EventID string
	Reason  webhook.Reason
	At      time.Time
}

// Disabling says which rule has given up on an endpoint.
type Disabling struct {
	Queue *Queue
	Why   webhook.DisabledReason
}

// TakeChanged returns the deliveries that must be saved, and starts the list anew.
func (e *Effects) TakeChanged() []*Delivery {
	changed := e.Changed
	for _, d := range changed {
		d.listed = false
	}
	e.Changed = nil
	return changed
}
