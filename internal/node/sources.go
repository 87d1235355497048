package node

import (
	"context"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// A node can have one request to a provider open for every attemptsPerAsking attempts that it can have open. A
	// source that has none open can start one even beyond that, so that slow providers cannot stop the other sources.
	attemptsPerAsking = 8
	// Any source can have usualAsking requests open. One with a high rate limit earns one more with each answer, up to
	// what its limit starts in busyLatency, and loses them all when a request gets no answer. Those further requests
	// come from one half of the node's, so a fast source that begins to hang leaves the other half to the rest.
	usualAsking = 32
	busyLatency = 250 * time.Millisecond

	// If a worker will run within sharedStep anyway, an answer waits to be recorded by that run. This spares a busy
	// source half of its commits.
	recordWithin = 100 * time.Millisecond
)

// sources is the node's part in reconciliation. All its state is in the store, and a source has a
// worker only while it has requests to make.
type sources struct {
	mu       sync.Mutex // for the workers' fields too
	workers  map[stamp.Stamp]*sourceWorker
	asking   int
	stopping bool
	working  sync.WaitGroup
}

// sourceWorker reconciles one source.
type sourceWorker struct {
	*Node
	source stamp.Stamp
	loop   loop

	asking  int
	earned  int // requests that it may have open beyond usualAsking
	mayEarn int
	answers []payment.Result
	woken   bool      // since the last run began
	next    time.Time // of the next run, if one is planned
}

// pollSources finds the lookups that this node has not been told of.
func (n *Node) pollSources(ctx context.Context) error {
	due, err := n.store.DueSources(ctx, n.horizon())
	for _, source := range due {
		n.wakeSource(source)
	}
	return err
}

func (n *Node) wakeSource(source stamp.Stamp) {
	s := &n.sources
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return
	}
	w := s.workers[source]
	if w == nil {
		w = &sourceWorker{Node: n, source: source}
		w.loop.world, w.loop.run, s.workers[source] = n.World, w.run, w
		s.working.Add(1)
	}
	w.wake()
}

// stopSources lets the requests in flight finish, and records them.
func (n *Node) stopSources() {
	s := &n.sources
	s.mu.Lock()
	s.stopping = true
	for _, w := range s.workers {
		w.wake()
	}
	s.mu.Unlock()
	s.working.Wait()
}

// wake makes the worker run at once. The caller must hold sources.mu.
func (w *sourceWorker) wake() {
	w.woken = true
	w.loop.runBy(w.World.Now())
}

// room is how many more requests the worker may start. The caller must hold sources.mu.
func (w *sourceWorker) room() int {
	if w.sources.stopping {
		return 0
	}
	all := w.Attempts / attemptsPerAsking
	usual := min(usualAsking-w.asking, all-w.sources.asking)
	earned := min(usualAsking+w.earned-w.asking, all/2-w.sources.asking)
	return max(usual, earned, 1-w.asking, 0)
}

// run records the answers in hand and starts further requests.
func (w *sourceWorker) run() (next time.Time) {
	s := &w.sources
	s.mu.Lock()
	// A wake that comes just as a run begins is served by that run, and still plans another. If the worker has ended
	// by then it must not end twice, which would crash the process.
	if s.workers[w.source] != w {
		s.mu.Unlock()
		return time.Time{}
	}
	answers, room := w.answers, w.room()
	w.answers, w.woken, w.next = nil, false, time.Time{}
	s.mu.Unlock()

	done, err := w.store.RecordAndLease(context.Background(), w.source, answers, room)
	w.report(done)

	s.mu.Lock()
	defer s.mu.Unlock()
	now := w.World.Now()
	switch next = done.Next; {
	case apperr.CodeOf(err) == apperr.CodeUnavailable:
		w.answers, next = append(answers, w.answers...), now.Add(outagePause)
	case err != nil:
		// The answers are dropped, since they may be the cause. Their leases run out, and the requests are made again.
		w.Log.Error("reconciliation failed", "error", err)
		next = now.Add(w.horizon())
	}
	for _, request := range done.Requests {
		w.mayEarn = max(int(request.Source.InForce.Reconcile.RateLimit*busyLatency.Seconds())-usualAsking, 0)
		w.asking, s.asking = w.asking+1, s.asking+1
		w.World.At(request.NotBefore, func() { w.ask(request) })
	}

	idle := next.IsZero() || next.Sub(now) > w.horizon()
	if w.asking == 0 && !w.woken && (idle || s.stopping) {
		delete(s.workers, w.source)
		s.working.Done()
	}
	if !idle && w.room() > 0 { // otherwise an answer or a poll brings the next run
		w.next = next
	}
	return w.next
}

// ask makes a request, unless the node has been frozen for so long that another may have its lease.
func (w *sourceWorker) ask(request store.ProviderRequest) {
	if w.World.Now().After(request.NotAfter) {
		w.answered(payment.Result{
			Request: request.Request,
			Failure: &payment.Failure{Message: "the node stalled before it could ask", Local: true},
		})
	} else {
		w.World.Ask(request, w.answered)
	}
}

func (w *sourceWorker) answered(answer payment.Result) {
	s := &w.sources
	s.mu.Lock()
	defer s.mu.Unlock()
	w.answers, w.asking, s.asking = append(w.answers, answer), w.asking-1, s.asking-1
	if w.earned = min(w.earned+1, w.mayEarn); answer.Failure != nil && answer.Failure.StatusCode == 0 {
		w.earned = 0
	}
	// A failure is recorded at once, since it may have to pause the source. So is a page of catch-up, since the next
	// page cannot be asked for before.
	urgent := answer.Failure != nil || !answer.Request.IsLookup()
	if urgent || !pace.IsDue(w.next, w.World.Now().Add(recordWithin)) {
		w.wake()
	}
}

// report logs the changes in a source's health.
func (w *sourceWorker) report(done store.LookupWork) {
	for _, notice := range done.Notices {
		log := w.Log.With("environment", done.Source.Tenant.Env, "tenant", done.Source.Tenant.ID, "source",
			done.Source.ID)
		switch notice.Type {
		case webhook.TypeSourceFailing:
			log.Error("a source is failing, so its payments are not being settled", "cause", notice.Reason)
		case webhook.TypeSourceRecovered:
			log.Info("a source has recovered")
		}
	}
}
