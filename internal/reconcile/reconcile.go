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

	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// horizon is how long a worker stays for its next request. It must exceed the time between polls.
	horizon = 2 * time.Second

	// Open requests on this node. Beyond maxOpen a source can still have one.
	maxOpenPerSource = 32
	maxOpen          = 256

	// A reply waits for a step that is this near, which spares a busy source half of its commits.
	sharedStep = 100 * time.Millisecond

	outagePause = 250 * time.Millisecond
)

// Reconciler is one node's part in reconciliation.
type Reconciler struct {
	store *store.Store
	asker asker
	log   *slog.Logger
	open  atomic.Int64

	stopping context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	workers map[store.Stamp]chan struct{} // to wake each
}

// Options say how requests are made.
type Options struct {
	Transports *guard.Transports
	Timeout    time.Duration
	UserAgent  string
}

// Start starts a reconciler, which takes over the store's OnSourceDue.
func Start(s *store.Store, options Options, log *slog.Logger) *Reconciler {
	r := &Reconciler{store: s, asker: asker(options), log: log, workers: map[store.Stamp]chan struct{}{}}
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
		w := &worker{Reconciler: r, source: source, woken: make(chan struct{}, 1), answered: make(chan store.Reply, maxOpenPerSource)}
		r.workers[source] = w.woken
		r.running.Go(w.run)
	}
}

// worker reconciles one source.
type worker struct {
	*Reconciler
	source   store.Stamp
	woken    chan struct{}
	answered chan store.Reply
	asking   int
	replies  []store.Reply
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
		case reply := <-w.answered:
			w.collect(reply)
			if due != nil && time.Until(next) < sharedStep && !slices.ContainsFunc(w.replies, urgent) {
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
func urgent(reply store.Reply) bool { return reply.Error != "" || reply.Question.PaymentID == "" }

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

func (w *worker) collect(first store.Reply) {
	w.replies, w.asking = append(w.replies, first), w.asking-1
	for len(w.answered) > 0 {
		w.replies, w.asking = append(w.replies, <-w.answered), w.asking-1
	}
}

func (w *worker) room() int {
	if w.stopping.Err() != nil {
		return 0
	}
	return max(min(maxOpenPerSource-w.asking, maxOpen-int(w.open.Load())), 1-w.asking, 0)
}

// step records the replies in hand and starts further requests. It returns when to take the next step.
func (w *worker) step() time.Time {
	questions, next, err := w.store.Reconcile(context.Background(), w.source, w.replies, w.room())
	if webhook.CodeOf(err) == webhook.CodeUnavailable {
		return time.Now().Add(outagePause)
	}
	if w.replies = nil; err != nil { // their leases end, and the questions are asked again
		w.log.Error("reconciliation failed", "error", err)
		return time.Now().Add(horizon)
	}
	for _, question := range questions {
		w.asking++
		w.open.Add(1)
		go func() {
			reply := w.asker.ask(question)
			w.open.Add(-1)
			w.answered <- reply
		}()
	}
	return next
}
