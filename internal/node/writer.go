package node

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// Beyond these, publishers are outrunning the disk and are told to come back.
	maxWaiting = 8192
	maxWait    = 5 * time.Second

	// A round takes no further submission once it has this much.
	roundEvents = 1000
	roundBytes  = 4 << 20

	stopPatience = 10 * time.Second // for a database that is away when the last results are in hand
)

var errOverloaded = webhook.Errorf(webhook.CodeUnavailable, "the server cannot take events this fast; nothing was stored, so try again shortly")

type request struct {
	submission *ledger.Submission
	since      time.Time
	done       func(error)
}

// writer commits all that is waiting, answers everyone, and starts again. It has no timer to
// gather a group: a lone request commits at once, and under load the next group forms during a commit.
type writer struct {
	*Node
	loop     loop
	finished chan struct{} // closed once a stop has recorded the last result

	mu       sync.Mutex
	waiting  []*request
	results  []ledger.Result
	agenda   agenda
	inFlight int
	stopping bool

	// Only step and what it calls use these, so they need no lock.
	failingSince, resumeAt time.Time
	finish                 sync.Once
}

func newWriter(n *Node) *writer {
	w := &writer{Node: n, finished: make(chan struct{}), agenda: newAgenda()}
	w.loop.world, w.loop.step = n.World, w.step
	return w
}

// change makes a change under the lock, and wakes the writer to see it.
func (w *writer) change(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	w.loop.runBy(w.World.Now())
}

func (w *writer) schedule(due ledger.Due, now time.Time) {
	w.mu.Lock()
	w.agenda.add(due, now)
	w.mu.Unlock()
	w.loop.runBy(due.At)
}

// offer puts a submission in line for the next round, unless the line is full.
func (w *writer) offer(submission *ledger.Submission, done func(error)) *request {
	r := &request{submission, w.World.Now(), done}
	refused := false
	w.change(func() {
		if refused = w.stopping || len(w.waiting) >= maxWaiting; !refused {
			w.waiting = append(w.waiting, r)
		}
	})
	if refused {
		done(errOverloaded)
	}
	return r
}

// submit waits for the outcome of an offer, and withdraws it if no round takes it in time.
func (w *writer) submit(ctx context.Context, submission *ledger.Submission) error {
	outcome := make(chan error, 1)
	r := w.offer(submission, func(err error) { outcome <- err })
	patience := time.NewTimer(maxWait)
	defer patience.Stop()
	select {
	case err := <-outcome:
		return err
	case <-patience.C:
	case <-ctx.Done():
	}
	w.change(func() {
		if i := slices.Index(w.waiting, r); i >= 0 {
			w.waiting = slices.Delete(w.waiting, i, i+1)
			r.done(errOverloaded)
		}
	})
	return <-outcome // if a round has taken it, that round's outcome is the only true answer
}

// step commits one round, and returns when to look for the next.
func (w *writer) step() time.Time {
	now := w.World.Now()
	work, next, finished := w.take(now)
	switch {
	case finished:
		w.finish.Do(func() { close(w.finished) })
		return time.Time{}
	case work.empty():
		return next
	}
	w.commit(work)
	runtime.Gosched() // on a busy node, requests that are nearly ready join the next round
	return now
}

// work is what goes into one round.
type work struct {
	requests []*request
	results  []ledger.Result
	serve    []stamp.Stamp
}

func (w work) empty() bool { return len(w.requests)+len(w.results)+len(w.serve) == 0 }

// take returns the next round's work, and when to look again if there is none.
func (w *writer) take(now time.Time) (taken work, next time.Time, finished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopping && w.inFlight == 0 && len(w.waiting) == 0 {
		if len(w.results) == 0 {
			return taken, next, true
		}
		if !w.failingSince.IsZero() && now.Sub(w.failingSince) > stopPatience {
			w.Log.Warn("stopping with results that the database did not take; those attempts will be made again", "results", len(w.results))
			return taken, next, true
		}
	}

	count, events, size := 0, 0, 0
	for ; count < len(w.waiting) && events < roundEvents && size < roundBytes; count++ {
		for _, entry := range w.waiting[count].submission.Entries {
			events, size = events+1, size+len(entry.Data)+len(entry.DataBase64)
		}
	}
	taken.requests = slices.Clone(w.waiting[:count])
	w.waiting = slices.Delete(w.waiting, 0, count)
	if now.Before(w.resumeAt) {
		return taken, w.resumeAt, false
	}
	taken.results, w.results = w.results, nil
	taken.serve = w.agenda.take(now, w.budget)
	return taken, w.agenda.next(), false
}

func (w *writer) commit(work work) {
	spent := &spending{budget: w.budget}
	round := ledger.Round{Results: work.results, Serve: work.serve, Budget: spent}
	for _, r := range work.requests {
		round.Submissions = append(round.Submissions, r.submission)
	}
	claims, err := w.ledger.Commit(context.Background(), round)
	if err != nil {
		spent.refund()
		w.salvage(work, err)
		return
	}
	if !w.failingSince.IsZero() {
		w.Log.Info("the database takes writes again")
		w.failingSince = time.Time{}
	}

	for i, claim := range claims {
		w.World.At(claim.NotBefore, func() { w.deliver(claim, spent.tickets[i]) })
	}
	var deferred []*request
	for _, r := range work.requests {
		switch {
		case !errors.Is(r.submission.Err, ledger.ErrDeferred):
			r.done(nil)
		case w.World.Now().Sub(r.since) > maxWait:
			r.done(errOverloaded)
		default:
			deferred = append(deferred, r)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight += len(claims)
	w.waiting = slices.Insert(w.waiting, 0, deferred...)
}

func (w *writer) deliver(claim ledger.Claim, ticket ticket) {
	w.attempt(claim, func(result ledger.Result) {
		w.budget.release(ticket, result.Answer)
		w.change(func() {
			w.inFlight--
			w.results = append(w.results, result)
		})
	})
}
