package node

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	outagePause = 250 * time.Millisecond
	// bugPause is how long a queue that cannot be served is left alone. Otherwise each poll would fail a round with it.
	bugPause = time.Minute
)

// salvage deals with a round that failed. In an outage it keeps the results for later. Any other error is
// caused by something in the round, so it commits the parts one by one and sets the faulty one aside.
func (w *writer) salvage(failed work, err error) {
	switch {
	case webhook.CodeOf(err) == webhook.CodeUnavailable:
		w.awaitDatabase(failed, err)
	case len(failed.requests)+len(failed.results)+len(failed.serve) > 1:
		w.commitApart(failed)
		return
	default:
		w.Log.Error("a commit failed with an internal error", "error", err)
		w.setAside(failed)
	}
	for _, r := range failed.requests {
		r.done(err)
	}
}

// awaitDatabase keeps a round's results through an outage. The next poll finds the queues that it was to serve.
func (w *writer) awaitDatabase(failed work, err error) {
	if w.failingSince.IsZero() {
		w.Log.Error("the database takes no writes; events are refused and results wait", "error", err)
		w.failingSince = w.World.Now()
	}
	if len(failed.results)+len(failed.serve) > 0 {
		w.resumeAt = w.World.Now().Add(outagePause)
	}
	w.change(func() { w.results = append(failed.results, w.results...) })
}

// commitApart gives each part of a failed round a commit of its own, so that only the faulty part fails again.
func (w *writer) commitApart(failed work) {
	for _, r := range failed.requests {
		w.commit(work{requests: []*request{r}})
	}
	for _, result := range failed.results {
		w.commit(work{results: []ledger.Result{result}})
	}
	for _, endpoint := range failed.serve {
		w.commit(work{serve: []stamp.Stamp{endpoint}})
	}
}

// setAside deals with a queue or a result that failed by itself.
func (w *writer) setAside(failed work) {
	for _, endpoint := range failed.serve {
		w.change(func() { w.agenda.shelve(endpoint, w.World.Now().Add(bugPause)) })
	}
	// An attempt that is not recorded is made again when its lease ends. The receiver's text is the likeliest
	// thing that the database refused, so the result is tried once more without it.
	for _, result := range failed.results {
		if answer := &result.Answer; answer.Response != "" || answer.Location != "" {
			answer.Response, answer.Location = "", ""
			w.commit(work{results: []ledger.Result{result}})
		}
	}
}
