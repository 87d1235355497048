package dispatch

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/bug"
	"github.com/chasqui-hooks/chasqui/internal/store"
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
	submission *store.Submission
	since      time.Time
	done       chan error
}

// writer commits all that is waiting, answers everyone, and starts again. It has no timer to
// gather a group: a lone request commits at once, and under load the next group forms during a commit.
type writer struct {
	*Dispatcher
	wake chan struct{}

	mu       sync.Mutex
	waiting  []*request
	results  []store.Result
	agenda   agenda
	inFlight int
	stopping bool

	// These belong to run.
	failingSince, resumeAt time.Time
}

func newWriter(d *Dispatcher) *writer {
	return &writer{Dispatcher: d, wake: make(chan struct{}, 1), agenda: newAgenda()}
}

// change makes a change under the lock, and wakes the writer to see it.
func (w *writer) change(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *writer) schedule(due store.Due, now time.Time) { w.change(func() { w.agenda.add(due, now) }) }

func (w *writer) stop() { w.change(func() { w.stopping = true }) }

func (w *writer) submit(ctx context.Context, submission *store.Submission) error {
	r := &request{submission, time.Now(), make(chan error, 1)}
	w.change(func() {
		if w.stopping || len(w.waiting) >= maxWaiting {
			r.done <- errOverloaded
		} else {
			w.waiting = append(w.waiting, r)
		}
	})
	patience := time.NewTimer(maxWait)
	defer patience.Stop()
	select {
	case err := <-r.done:
		return err
	case <-patience.C:
	case <-ctx.Done():
	}
	w.change(func() {
		if i := slices.Index(w.waiting, r); i >= 0 {
			w.waiting = slices.Delete(w.waiting, i, i+1)
			r.done <- errOverloaded
		}
	})
	return <-r.done // if a round has taken it, that round's outcome is the only true answer
}

func (w *writer) run() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		work, next, finished := w.take(time.Now())
		switch {
		case finished:
			return
		case !work.empty():
			w.commit(work)
			runtime.Gosched() // on a busy node, requests that are nearly ready join the next round
			continue
		}
		timer.Reset(time.Until(next))
		select {
		case <-w.wake:
		case <-timer.C:
		}
	}
}

// work is what goes into one round.
type work struct {
	requests []*request
	results  []store.Result
	serve    []store.Stamp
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
			w.log.Warn("stopping with results that the database did not take; those attempts will be made again", "results", len(w.results))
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
	return taken, w.agenda.next, false
}

func (w *writer) commit(work work) {
	spent := &spending{budget: w.budget}
	round := store.Round{Results: work.results, Serve: work.serve, Budget: spent}
	for _, r := range work.requests {
		round.Submissions = append(round.Submissions, r.submission)
	}
	claims, err := w.store.Commit(context.Background(), round)
	if err != nil {
		spent.refund()
		w.salvage(work, err)
		return
	}
	if !w.failingSince.IsZero() {
		w.log.Info("the database takes writes again")
		w.failingSince = time.Time{}
	}

	for i, claim := range claims {
		go w.deliver(claim, spent.tickets[i])
	}
	var deferred []*request
	for _, r := range work.requests {
		switch {
		case !errors.Is(r.submission.Err, store.ErrDeferred):
			r.done <- nil
		case time.Since(r.since) > maxWait:
			r.done <- errOverloaded
		default:
			deferred = append(deferred, r)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight += len(claims)
	w.waiting = slices.Insert(w.waiting, 0, deferred...)
}

func (w *writer) deliver(claim store.Claim, ticket ticket) {
	var result store.Result
	if err := bug.Try(func() { result = w.attempt(claim) }); err != nil {
		w.log.Error("an attempt failed with an internal error", "event", claim.EventID, "error", err)
		result = store.Result{Claim: claim, Started: time.Now()}
		result.Answer.Error = "unreachable: the sender had an internal error; tell the operator"
	}
	w.budget.settle(ticket, result.Answer)
	w.change(func() {
		w.inFlight--
		w.results = append(w.results, result)
	})
}
