package simulation

import (
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// These are the manual's numbers. They are not taken from the product, so that a change there shows here.
const (
	leaseMargin = 12 * time.Second
	jitter      = 0.1
	decisiveRun = 5
	maxFailing  = 5 * webhook.Day
	// After throttlingRun answers of 429 in a row, an endpoint gets one request in throttledGap.
	throttlingRun = 7
	throttledGap  = time.Second
	// claimLife is how long after its lease an attempt can start. Until then it can follow settings that have changed.
	claimLife = leaseMargin/2 + 100*time.Millisecond
)

// checkRequest checks that an attempt may start now.
func (w *world) checkRequest(r *request) {
	d, e := r.delivery, r.delivery.to
	e.open = slices.DeleteFunc(e.open, func(other *request) bool { return !other.end.After(w.now) })
	if d.afterwards != "" { // the lease that a command was waiting for has ended unseen, or this is that lease
		d.loosen()
	}
	// A step ahead ends leases early, so their attempts can overlap with those that replace them.
	if !w.clock.leaptBetween(w.now.Add(-claimLife-maxTimeout), w.now) {
		w.checkCause(r)
		if w.now.Sub(e.changedAt) > claimLife {
			w.checkConcurrency(r)
			w.checkOrder(d)
		}
	}
	w.checkHold(r)
	w.checkRate(r)
	if w.budget == tightBudget {
		w.crowdedUntil = latest(w.crowdedUntil, r.end)
	}
	d.last, d.owed = r, false
	e.last, e.open, e.busyUntil = r, append(e.open, r), latest(e.busyUntil, r.end, r.start.Add(e.gap()))
}

// checkCause finds the reason for an attempt: the schedule, a command, or a fault that met the one before.
func (w *world) checkCause(r *request) {
	d := r.delivery
	if d.loose {
		w.refresh(d)
	}
	switch last := d.last; {
	case last != nil && !last.recorded:
		if w.counts["attempts repeated after a fault"]++; !last.from.mayHaveLost(last.start, last.heard, last.timeout) {
			w.failf("repeat: %s is sent again, and no fault met request %d", d, last.number)
		}
	case d.status != webhook.Pending:
		w.failf("repeat: %s is sent although it has %s", d, d.status)
	case !d.loose && w.now.Before(d.notBefore) && !w.clock.steppedSince(d.plannedAt.Add(-2*w.patience())):
		if r.early = true; !d.to.recoveredAt.After(d.plannedAt.Add(-w.patience())) &&
			!w.troubleUntil.After(d.to.recoveredAt) {
			w.failf("schedule: %s is sent %s early", d, d.notBefore.Sub(w.now))
		}
	}
}

func (w *world) checkConcurrency(r *request) {
	switch e := r.delivery.to; {
	case e.deleted || e.settings.Status != webhook.Active:
		w.failf("pause: %s is sent although its endpoint is not active", r.delivery)
	case len(e.open) >= *e.settings.MaxInFlight:
		w.failf("concurrency: %s has %d requests open, and allows %d", e.id, len(e.open)+1, *e.settings.MaxInFlight)
	}
}

func (w *world) checkOrder(d *delivery) {
	for _, other := range d.siblings() {
		if slices.Contains(d.to.open, other.last) {
			w.failf("order: %s is sent while %s is in flight", d, other)
		}
		if other.status == webhook.Pending && !d.loose && other.place < d.place {
			w.refresh(other)
			// A replay goes behind the deliveries that exist, and a wide fan-out may not have made this one yet.
			// An older event then goes before a newer one, which is the order in which they were accepted.
			unmade := !other.event.fannedOut && d.event.position < other.event.position
			if other.status == webhook.Pending && !other.loose && !unmade {
				w.failf("order: %s overtakes %s", d, other)
			}
		}
	}
}

// checkRate allows for a request that started late because its node was frozen.
func (w *world) checkRate(r *request) {
	e := r.delivery.to
	if e.last == nil {
		return
	}
	gap, leased := e.gap(), e.last.start.Add(-claimLife)
	if e.tooMany >= throttlingRun && e.throttledAt.Before(leased) {
		w.counts["attempts under a throttle"]++
		gap = max(gap, throttledGap)
	}
	if r.start.Sub(e.last.start) >= gap-2*maxDelay {
		return
	}
	if e.changedAt.Before(leased) && !r.from.outageSince(leased) && !e.last.from.outageSince(leased) &&
		!w.clock.steppedSince(leased.Add(-2*w.patience())) {
		w.failf("rate: %s has two requests within %s, and allows one in %s", e.id, r.start.Sub(e.last.start), gap)
	}
}
