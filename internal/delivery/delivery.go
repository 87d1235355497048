package delivery

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file has every change of a delivery's state. docs/contributor/architecture.md draws them.
//
//	new                    → Sending    Accept, if nothing is ahead of it
//	new                    → Waiting    Accept; Replay, to an endpoint that never had the event
//	Waiting                → Sending    lease, which Serve calls when it is due
//	Waiting                → Held       hold, which Serve calls if an earlier event of its resource is pending
//	Held                   → Waiting    Release, Replay, Resend
//	Sending                → Succeeded  finish, which Record calls, after a 2xx
//	Sending                → Waiting    finish, for another attempt; Abandon, when the lease has ended; Postpone
//	Sending                → Failed     finish, when the retry rule gives up
//	Sending                → Dismissed  finish or Abandon, if Dismiss or Erase came during a failed attempt
//	Waiting, Held          → Failed     Close
//	Waiting, Held, Failed  → Dismissed  Dismiss, Erase
//	Failed                 → Waiting    Resend, Replay
//	Succeeded, Dismissed   → Waiting    Replay
//
// If the endpoint is disabled or deleted, a delivery that would become Waiting becomes Failed: see enqueue.
//
// Nothing interrupts an attempt. What is asked of a Sending delivery is kept in Afterwards, and done when the attempt
// ends.

// State is where a delivery stands.
type State string

// The states. The first three are "pending" in the API, and the last two "failed".
const (
	Waiting   State = "waiting"
	Held      State = "held" // behind another delivery of its resource, on an ordered endpoint
	Sending   State = "sending"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Dismissed State = "dismissed"
)

// Status is the state as the API shows it.
func (s State) Status() webhook.Status {
	switch s {
	case Succeeded:
		return webhook.Succeeded
	case Failed, Dismissed:
		return webhook.Failed
	}
	return webhook.Pending
}

// Queued reports whether a delivery in this state is waiting for an attempt.
func (s State) Queued() bool { return s == Waiting || s == Held }

// Command is something that an operator or an application asks of a delivery. Its text is stored.
type Command string

// The commands.
const (
	CommandReplay  Command = "replay"
	CommandDismiss Command = "dismiss"
	CommandErase   Command = "erase"   // Dismiss, and the attempt's answer is not kept
	CommandRecover Command = "recover" // Resend, for a recovery of the endpoint
	CommandWatch   Command = "watch"   // Resend, because the application has put a watch on the payment
)

// LeaseMargin is the time beyond its timeout in which an attempt must be started and recorded.
const LeaseMargin = 12 * time.Second

// localPause is how long a queue rests after a failure of the node's own.
const localPause = time.Second

// Delivery is one event for one endpoint.
type Delivery struct {
	Queue *Queue
	Event stamp.Stamp
	// Ahead is how far the event's stamp ran ahead of the clock. The event's time is that of Event - Ahead.
	Ahead stamp.Stamp
	// Resource is what an ordered endpoint keeps in order, or "".
	Resource string
	Size     int // of the event's body

	State  State
	Reason webhook.Reason // of a delivery that has failed or been dismissed
	At     time.Time      // when it is due, when its lease ends, or when it ended
	// Wait is the gap that was planned between the last attempt and this retry, or 0 if the delivery was due at once.
	// After Hasten it is the part of the gap that was skipped, which Record gives back if the early attempt fails.
	Wait time.Duration
	// Place orders the deliveries of one resource on an ordered endpoint: the lowest goes first.
	Place stamp.Stamp
	// Lease is the token of the attempt in flight. A result counts only while its token is this one,
	// so a node that was frozen cannot overwrite what another has done since.
	Lease stamp.Stamp
	// Afterwards is a command that came during the attempt in flight. It is carried out when that attempt ends.
	Afterwards Command
	Trigger    webhook.Trigger // of the next attempt
	Attempts   int
	Progress   Progress
	Figure     Figure

	// New is set until the delivery has been stored.
	New bool
	// listed is set while the delivery is in Effects.Changed, so that it is not added twice.
	listed bool
}

// Event is what its deliveries need to know of an event.
type Event struct {
	Seq      stamp.Timed
	Resource string // as in Delivery
	Size     int
}

// NewEvent returns the event with this stamp, head and length of body.
func NewEvent(seq stamp.Timed, head webhook.Head, size int) Event {
	e := Event{Seq: seq, Size: size}
	if r := head.Resource; r != nil {
		e.Resource = ResourceName(head.SourceID(), r.Type, r.ID)
	}
	return e
}

// ResourceName names a resource within its tenant. Only the id can hold a space.
func ResourceName(sourceID, kind, id string) string { return sourceID + " " + kind + " " + id }

// NewDelivery returns a delivery without a state. Accept or Replay gives it one.
func NewDelivery(q *Queue, e Event) *Delivery {
	return &Delivery{
		Queue: q, Event: e.Seq.Stamp, Ahead: e.Seq.Ahead, Resource: e.Resource, Size: e.Size, Place: e.Seq.Stamp,
		Trigger: webhook.BySchedule, New: true,
	}
}

// Accept starts a new delivery's attempt at once if nothing is ahead of it, which spares it the
// queue and a second commit. Otherwise the delivery waits. It reports whether the attempt starts.
func (s *Rules) Accept(d *Delivery) bool {
	q := d.Queue
	free := s.Budget != nil && q.Policy.Status == webhook.Active && !pace.IsDue(q.HeadAt, s.Now) && !d.isOrdered()
	if free && s.lease(d) {
		return true
	}
	s.enqueue(d, s.Now)
	return false
}

// lease starts an attempt, if there is no hold, and the endpoint's limits and the node's budget allow.
func (s *Rules) lease(d *Delivery) bool {
	q := d.Queue
	if q.OnHold || q.Room() <= 0 || !q.Rate.Allows(s.Now) {
		return false
	}
	if !s.Budget.Take(q, d.Size) {
		q.Starved = true
		return false
	}
	startAt := q.Rate.Take(q.gap(), s.Now)
	s.move(d, Sending, startAt.Add(q.Policy.Timeout+LeaseMargin))
	d.Lease = s.NewStamp(q.Endpoint)
	s.Started = append(s.Started, Start{d, startAt})
	return true
}

// finish ends an attempt with the retry rule's verdict, unless a command came during it.
// It reports whether the delivery has failed by that verdict.
func (s *Rules) finish(d *Delivery, verdict Verdict) (failed bool) {
	switch ended := verdict.Status != webhook.Pending; {
	case d.Afterwards == CommandReplay:
		s.startOver(d, ended)
	case verdict.Status == webhook.Succeeded:
		s.move(d, Succeeded, s.Now)
	case d.Afterwards == CommandDismiss, d.Afterwards == CommandErase:
		s.fail(d, webhook.Dismissed)
	case d.Afterwards != "" && ended:
		s.startOver(d, true)
	case d.Afterwards != "":
		s.makeDue(d, d.Afterwards)
	case !ended:
		s.enqueue(d, verdict.Next)
		d.Wait = verdict.Wait
	default:
		s.fail(d, verdict.Reason)
		return true
	}
	return false
}

// Abandon ends a lease without a result, as after a crash. The attempt does not count, and is made again.
func (s *Rules) Abandon(d *Delivery) {
	switch d.Afterwards {
	case CommandDismiss, CommandErase:
		s.fail(d, webhook.Dismissed)
	case CommandReplay:
		s.startOver(d, false)
	default:
		s.makeDue(d, d.Afterwards)
	}
}

// Postpone ends the lease of an attempt that this node could not make, as for lack of sockets. The attempt does not
// count. The whole queue pauses for a moment, or the delivery would be leased again at once and fail in the same way.
func (s *Rules) Postpone(d *Delivery, rest time.Duration) {
	s.Abandon(d)
	d.Queue.Rate.NextAt = pace.Later(d.Queue.Rate.NextAt, s.Now.Add(max(rest, localPause)))
}

// Replay gives a delivery a whole new schedule, whatever its state.
func (s *Rules) Replay(d *Delivery) {
	if d.State == Sending {
		s.afterAttempt(d, CommandReplay)
	} else {
		s.startOver(d, !d.State.Queued())
	}
}

// Resend replays a failed delivery and makes a waiting one due. It leaves alone what has succeeded or
// been dismissed. An attempt in flight may have begun before the receiver was ready, so its delivery is sent again if
// it fails.
func (s *Rules) Resend(d *Delivery, why Command) {
	switch {
	case d.State == Failed:
		s.startOver(d, true)
	case d.State.Queued():
		s.makeDue(d, why)
	case d.State == Sending && d.Afterwards == "":
		s.afterAttempt(d, why)
	}
}

// Hasten makes a delivery that waits for a retry due now, because its endpoint has recovered. That attempt is an
// extra one: if it fails, Record gives the delivery the rest of its wait and all of its schedule back.
func (s *Rules) Hasten(d *Delivery) {
	if rest := d.At.Sub(s.Now); d.State == Waiting && rest > 0 {
		s.enqueue(d, s.Now)
		d.Trigger, d.Wait = webhook.ByRecovery, rest
	}
}

// isEarly reports whether Hasten has caused the next attempt, or the one in flight.
func (d *Delivery) isEarly() bool { return d.Trigger == webhook.ByRecovery }

// Dismiss gives up on a delivery, and reports whether there was anything to give up. One in flight is dismissed if its
// attempt fails.
func (s *Rules) Dismiss(d *Delivery) bool {
	switch d.State {
	case Succeeded, Dismissed:
		return false
	case Sending:
		s.afterAttempt(d, CommandDismiss)
	default:
		s.fail(d, webhook.Dismissed)
	}
	return true
}

// Erase ends a delivery whose event is being erased, so that no recovery sends it. One that has failed keeps its reason
// and its time.
func (s *Rules) Erase(d *Delivery) {
	switch reason := d.Reason; d.State {
	case Failed:
		s.move(d, Dismissed, d.At)
		d.Reason = reason
	case Sending:
		s.afterAttempt(d, CommandErase)
	default:
		s.Dismiss(d)
	}
}

// Close fails a queued delivery whose endpoint has been disabled or deleted.
func (s *Rules) Close(d *Delivery) { s.fail(d, d.Queue.Policy.Closed()) }

// hold takes a due delivery out of the queue until Release, so that it costs nothing meanwhile.
func (s *Rules) hold(d *Delivery) { s.move(d, Held, d.At) }

// Release lets a held delivery wait again, once it is the first of its resource or its endpoint is no longer ordered.
func (s *Rules) Release(d *Delivery) {
	if d.State == Held {
		s.move(d, Waiting, d.At)
	}
}

// Rewind moves a pending delivery's time back with a clock that has stepped back. A lease may have been
// given since the step, so it is only cut to the length of a new one. A retry may have been planned before
// the jump that the step undoes, so it keeps at least its whole wait.
func (s *Rules) Rewind(d *Delivery, by time.Duration) {
	switch {
	case d.State == Sending:
		d.At = pace.Sooner(d.At, s.Now.Add(pace.Lookahead+d.Queue.Policy.Timeout+LeaseMargin))
		s.changed(d)
	case d.At.After(s.Now) && d.isEarly():
		s.move(d, d.State, s.Now)
	case d.At.After(s.Now):
		s.move(d, d.State, pace.Rewind(d.At, by, s.Now.Add(d.Wait)))
	}
}

// startOver begins a new schedule, due now. A delivery that had ended goes behind its resource's
// pending ones; one that had not keeps its place among them.
func (s *Rules) startOver(d *Delivery, ended bool) {
	if ended {
		d.Place = s.NewStamp(d.Queue.Endpoint)
	}
	d.Progress, d.Trigger = Progress{}, webhook.ByReplay
	s.enqueue(d, s.Now)
}

// makeDue brings the next attempt forward to now, within the schedule that the delivery has.
func (s *Rules) makeDue(d *Delivery, why Command) {
	if why == CommandRecover {
		d.Trigger = webhook.ByReplay
	}
	s.enqueue(d, s.Now)
}

// enqueue makes a delivery wait for its time, unless its endpoint takes nothing any more.
func (s *Rules) enqueue(d *Delivery, dueAt time.Time) {
	// The early attempt that Hasten causes keeps its Wait, or a crash during that attempt would lose the part of the
	// gap that Record must give back.
	if !d.isEarly() {
		d.Wait = 0
	}
	if d.Queue.Policy.Closed() != "" {
		s.Close(d)
	} else {
		s.move(d, Waiting, dueAt)
	}
}

func (s *Rules) fail(d *Delivery, reason webhook.Reason) {
	to := Failed
	if reason == webhook.Dismissed {
		to = Dismissed
	}
	s.move(d, to, s.Now)
	d.Reason = reason
}

func (s *Rules) afterAttempt(d *Delivery, command Command) {
	// A later command must not replace an erasure, or the erased event could be sent again and its answer be kept.
	if d.Afterwards != CommandErase {
		d.Afterwards = command
	}
	s.changed(d)
}

// move is the only place where a delivery's state is set, so its queue's counts stay true.
func (s *Rules) move(d *Delivery, to State, at time.Time) {
	q := d.Queue
	q.count(d.State, -1)
	q.count(to, +1)
	s.countMove(d, to)
	if to == Waiting {
		q.HeadAt = pace.Sooner(q.HeadAt, at)
	}
	if leavesItsTurn := d.State == Sending || d.State.Queued() && to.Status() != webhook.Pending; leavesItsTurn &&
		d.isOrdered() {
		s.Unblocked = append(s.Unblocked, d.resource())
	}
	d.State, d.At, d.Reason, d.Lease, d.Afterwards = to, at, "", 0, ""
	s.changed(d)
}

func (s *Rules) changed(d *Delivery) {
	if !d.listed {
		d.listed, s.Changed = true, append(s.Changed, d)
	}
}
