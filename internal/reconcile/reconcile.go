// Package reconcile asks providers for the real state of payments, and for what their webhooks left out.
//
// All of its state is in the store. A source has a worker only while it has requests to make.
package reconcile

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/settle"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// horizon is how long a worker stays for its next request. It must exceed the time between polls.
	horizon = 2 * time.Second

	// Open requests on this node. Beyond maxOpen a source can still have one.
	maxOpenPerSource = 32
	maxOpen          = 256

	// An answer waits for a step that is this near, which spares a busy source half of its commits.
	sharedStep = 100 * time.Millisecond

	outagePause = 250 * time.Millisecond
)

// Reconciler is one node's part in reconciliation.
type Reconciler struct {
	store   *store.Store
	options Options
	log     *slog.Logger
	open    atomic.Int64

	stopping context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	workers map[store.Stamp]chan struct{} // to wake each
}

// Start starts a reconciler, which takes over the store's OnSourceDue.
func Start(s *store.Store, options Options, log *slog.Logger) *Reconciler {
	r := &Reconciler{store: s, options: options, log: log, workers: map[store.Stamp]chan struct{}{}}
	r.stopping, r.stop = context.WithCancel(context.Background())
	s.OnSourceDue(r.wake)
	return r
}

// Poll finds the work that this node has not been told of.
func (r *Reconciler) Poll(ctx context.Context) error {
	due, err := r.store.DueSources(ctx, horizon)
	for _, source := range due {
		r.wake(source)
	}
	return err
}

// Stop lets the requests in flight finish, and records them.
func (r *Reconciler) Stop() {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.running.Wait()
}

func (r *Reconciler) wake(source store.Stamp) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if woken, running := r.workers[source]; running {
		select {
		case woken <- struct{}{}:
		default:
		}
	} else if r.stopping.Err() == nil {
		w := &worker{Reconciler: r, source: source, woken: make(chan struct{}, 1), answered: make(chan settle.Answer, maxOpenPerSource)}
		r.workers[source] = w.woken
		r.running.Go(w.run)
	}
}

// worker reconciles one source.
type worker struct {
	*Reconciler
	source   store.Stamp
	woken    chan struct{}
	answered chan settle.Answer
	asking   int
	answers  []settle.Answer
}

func (w *worker) run() {
	for {
		next := w.step()
		idle := next.IsZero() || time.Until(next) > horizon
		if w.asking == 0 && (w.stopping.Err() != nil || idle && w.retire()) {
			return
		}
		w.wait(next, idle)
	}
}

// wait returns when there is reason for another step.
func (w *worker) wait(next time.Time, idle bool) {
	var due <-chan time.Time
	var stopped <-chan struct{}
	if w.stopping.Err() == nil {
		stopped = w.stopping.Done()
		if !idle && (w.room() > 0 || w.asking == 0) {
			due = time.After(time.Until(next))
		}
	}
	for {
		select {
		case answer := <-w.answered:
			w.collect(answer)
			if due != nil && time.Until(next) < sharedStep && !slices.ContainsFunc(w.answers, urgent) {
				continue
			}
		case <-w.woken:
		case <-due:
		case <-stopped:
		}
		return
	}
}

// urgent matches a failure, which may ask for a pause, and a page of catch-up, which the next page waits for.
func urgent(answer settle.Answer) bool { return answer.Failure != nil || !answer.Request.IsLookup() }

// retire ends the worker, unless it was woken after its last step began.
func (w *worker) retire() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.woken) > 0 {
		return false
	}
	delete(w.workers, w.source)
	return true
}

func (w *worker) collect(first settle.Answer) {
	w.answers, w.asking = append(w.answers, first), w.asking-1
	for len(w.answered) > 0 {
		w.answers, w.asking = append(w.answers, <-w.answered), w.asking-1
	}
}

func (w *worker) room() int {
	if w.stopping.Err() != nil {
		return 0
	}
	return max(min(maxOpenPerSource-w.asking, maxOpen-int(w.open.Load())), 1-w.asking, 0)
}

// step records the answers in hand and starts further requests. It returns when to take the next step.
func (w *worker) step() time.Time {
	done, err := w.store.Reconcile(context.Background(), w.source, w.answers, w.room())
	if webhook.CodeOf(err) == webhook.CodeUnavailable {
		return time.Now().Add(outagePause)
	}
	if w.answers = nil; err != nil { // their leases end, and the requests are made again
		w.log.Error("reconciliation failed", "error", err)
		return time.Now().Add(horizon)
	}
	w.report(done)
	for _, request := range done.Requests {
		w.asking++
		w.open.Add(1)
		go func() {
			answer := w.options.ask(context.Background(), request)
			w.open.Add(-1)
			w.answered <- answer
		}()
	}
	return done.Next
}

// report logs the changes in a source's health.
func (w *worker) report(done store.Reconciled) {
	for _, notice := range done.Notices {
		log := w.log.With("environment", done.Source.Tenant.Env, "tenant", done.Source.Tenant.ID, "source", done.Source.ID)
		switch notice.Type {
		case webhook.TypeSourceFailing:
			log.Error("a source is failing, so its payments are not being settled", "cause", notice.Reason)
		case webhook.TypeSourceRecovered:
			log.Info("a source has recovered")
		}
	}
}
