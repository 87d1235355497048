package node

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/store"
)

const (
	// maxWait is how long a request can wait for a round. If none has taken it by then, events are coming faster than
	// the disk can store them, and the publisher is told to try again.
	maxWait = 5 * time.Second
	// maxFanOutWait is how long a publisher whose events are stored waits for all their deliveries to be made. It is
	// then answered with success, and a job makes the rest.
	maxFanOutWait = 20 * time.Second

	// stopPatience is how long a stopping node keeps trying to record its last results in a database that takes none.
	stopPatience = 10 * time.Second
)

var errOverloaded = apperr.Errorf(apperr.CodeUnavailable,
	"the server cannot take events this fast; nothing was stored, so try again shortly")

// writer commits what is waiting, answers everyone, and starts again. It has no timer to
// gather a group: a lone request commits at once, and under load the next group forms during a commit.
type writer struct {
	*Node
	loop      loop
	laneCheck loop          // looks whether the busy lanes have come free
	finished  chan struct{} // closed once a stop has recorded the last result

	mu       sync.Mutex
	requests fairQueue
	results  []store.Result
	due      dueQueues
	busy     store.Lanes // that someone else has held for long; their work waits, so that the rest can go on
	inFlight int
	stopAt   time.Time // when a stop began

	cannotRecord atomic.Bool               // The database has refused results, which wait for another round.
	roundBegan   atomic.Pointer[time.Time] // It is nil between rounds.

	// Only runRound and what it calls use these, so they need no lock.
	failingSince, resumeAt time.Time
	diskIsFull             bool
	finish                 sync.Once
}

func newWriter(n *Node) *writer {
	w := &writer{Node: n, finished: make(chan struct{}), due: newDueQueues(), requests: newFairQueue()}
	w.loop.world, w.loop.run = n.World, w.runRound
	w.laneCheck.world, w.laneCheck.run = n.World, w.checkBusyLanes
	return w
}

// change makes a change under the lock, and wakes the writer to see it.
func (w *writer) change(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.loop.runBy(w.World.Now())
}

func (w *writer) schedule(due store.Due, now time.Time) {
	w.mu.Lock()
	w.due.add(due, now)
	w.mu.Unlock()
	w.loop.runBy(due.At)
}

// offer puts a submission in its tenant's line, unless that is full.
func (w *writer) offer(submission *store.Submission, done func(error)) *request {
	r := &request{submission: submission, done: done}
	added := false
	w.change(func() { added = w.stopAt.IsZero() && w.requests.add(r) })
	if !added {
		done(errOverloaded)
	}
	return r
}

// submit waits for the outcome of an offer, and withdraws it if no round takes it in time.
func (w *writer) submit(ctx context.Context, submission *store.Submission) error {
	outcome := make(chan error, 1)
	r := w.offer(submission, func(err error) { outcome <- err })
	patience := time.NewTimer(maxWait)
	defer patience.Stop()
	for first := true; ; first = false {
		select {
		case err := <-outcome:
			return err
		case <-patience.C:
		case <-ctx.Done():
		}
		if w.withdraw(r, first && ctx.Err() == nil) {
			return <-outcome // if a round has taken it, that round's outcome is the only true answer
		}
		patience.Reset(maxFanOutWait - maxWait)
	}
}

// withdraw stops waiting for a request. One that is still in its line is answered now, and one that a round has taken
// is answered after that round. With unlessStored it leaves alone a request whose events are stored and still lack
// deliveries, and then returns false.
func (w *writer) withdraw(r *request, unlessStored bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if unlessStored && r.fanOut != nil {
		return false
	}
	if r.late = true; w.requests.remove(r) {
		r.giveUp(errOverloaded)
	}
	return true
}

// giveUp answers a request that gets no further round. If its events are stored it is answered with success, since a
// job makes their last deliveries and an error would make the publisher send them again.
func (r *request) giveUp(err error) {
	if r.fanOut != nil {
		err = nil
	}
	r.done(err)
}

// runRound commits one round, and returns when to look for the next.
func (w *writer) runRound() time.Time {
	now := w.World.Now()
	work, next, finished := w.take(now)
	switch {
	case finished:
		w.finish.Do(func() { close(w.finished) })
		return time.Time{}
	case work.size() == 0:
		return next
	}
	w.roundBegan.Store(new(now))
	w.commit(work)
	w.roundBegan.Store(nil)
	runtime.Gosched() // on a busy node, requests that are nearly ready join the next round
	return now
}

// work is what goes into one round.
type work struct {
	requests []*request
	results  []store.Result
	serve    []stamp.Stamp
	mode     store.RoundMode
	cost     int // of the requests
	// canGrow lets the round also take the work that arrives while it waits for its lanes.
	canGrow bool
}

func (w work) size() int { return len(w.requests) + len(w.results) + len(w.serve) }

// take returns the next round's work, and when to look again if there is none.
func (w *writer) take(now time.Time) (taken work, next time.Time, finished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopAt.IsZero() && w.inFlight == 0 && w.requests.waiting == 0 {
		if len(w.results) == 0 {
			return taken, next, true
		}
		if !w.failingSince.IsZero() && now.Sub(w.failingSince) > stopPatience ||
			w.busy != 0 && now.Sub(w.stopAt) > stopPatience {
			w.Log.Warn("stopping with results that the database did not take; those attempts will be made again",
				"results", len(w.results))
			return taken, next, true
		}
	}

	taken.requests = w.requests.take(w.busy, &taken.cost)
	if now.Before(w.resumeAt) {
		return taken, w.resumeAt, false
	}
	taken.results, taken.canGrow = w.takeResults(w.busy), true
	taken.serve = w.due.take(now, w.budget, w.busy)
	return taken, w.due.next(), false
}

// takeResults removes and returns the waiting results, except those of the busy lanes. The caller holds the lock.
func (w *writer) takeResults(busy store.Lanes) (taken []store.Result) {
	taken, w.results = w.results, nil
	return slices.DeleteFunc(taken, func(r store.Result) bool {
		isBusy := store.LaneOf(r.Claim.Endpoint.Ref)&busy != 0
		if isBusy {
			w.results = append(w.results, r)
		}
		return isBusy
	})
}

// grow adds what has come for a round's lanes while it waited for them.
func (w *writer) grow(work *work, held store.Lanes) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work.requests = append(work.requests, w.requests.take(^held, &work.cost)...)
	work.results = append(work.results, w.takeResults(^held)...)
}

func (w work) round(budget *roundBudget) store.Round {
	round := store.Round{Results: w.results, Serve: w.serve, Budget: budget, Mode: w.mode}
	for _, r := range w.requests {
		if r.fanOut != nil {
			round.FanOuts = append(round.FanOuts, r.fanOut)
		} else {
			round.Submissions = append(round.Submissions, r.submission)
		}
	}
	return round
}

func (w *writer) commit(work work) {
	spent := &roundBudget{budget: w.budget}
	round := work.round(spent)
	if work.canGrow && work.mode == store.FullRound {
		round.Refill = func(held store.Lanes) store.Round {
			w.grow(&work, held)
			return work.round(spent)
		}
	}
	claims, err := w.store.Commit(context.Background(), round)
	if len(work.results) > 0 && apperr.CodeOf(err) != apperr.CodeUnavailable {
		w.cannotRecord.Store(false)
	}
	if err != nil {
		spent.refund()
		w.salvage(work, err)
		return
	}
	if !w.failingSince.IsZero() {
		w.Log.Info("the database takes writes again")
		w.failingSince = time.Time{}
	}
	if w.diskIsFull && len(work.requests) > 0 {
		w.Log.Info("the disk has room for events again")
		w.diskIsFull = false
	}

	w.mu.Lock()
	w.inFlight += len(claims)
	answered := w.putBackUnfinished(work.requests)
	w.mu.Unlock()
	for i := range claims {
		w.World.At(claims[i].NotBefore, func() { w.deliver(&claims[i], spent.reservations[i]) })
	}
	for _, r := range answered {
		r.done(nil)
	}
}

// putBackUnfinished returns to their lines those requests of a committed round that need another, because they were
// deferred or still lack deliveries. It returns the others, which can be answered. The caller holds the lock.
func (w *writer) putBackUnfinished(requests []*request) (finished []*request) {
	var again []*request
	for _, r := range requests {
		if r.submission.Err == nil {
			r.fanOut = r.submission.FanOut
			w.requests.learn(r.submission)
		}
		if errors.Is(r.submission.Err, store.ErrDeferred) || r.fanOut != nil && !r.fanOut.Done {
			again = append(again, r)
		} else {
			finished = append(finished, r)
		}
	}
	w.putBack(again)
	return finished
}

// putBack returns requests to their lines, unless their publishers have waited enough. The caller holds the lock.
func (w *writer) putBack(requests []*request) {
	w.requests.putBack(slices.DeleteFunc(slices.Clone(requests), func(r *request) bool {
		if r.late {
			r.giveUp(errOverloaded)
		}
		return r.late
	}))
}

func (w *writer) deliver(claim *store.Claim, reserved reservation) {
	taken := *claim
	// All claims of a round share one slice, which would keep every body in memory until the slowest attempt has ended.
	claim.Body = nil
	w.attempt(taken, func(result store.Result) {
		w.budget.release(reserved, result.Answer)
		w.change(func() {
			w.inFlight--
			w.results = append(w.results, result)
		})
	})
}
