package node

import (
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/payment"
)

func TestASourceEarnsRoomByAnsweringAndLosesItByHanging(t *testing.T) {
	n := &Node{Options: Options{World: stillWorld{}, Attempts: MaxAttempts}}
	worker := func(mayEarn int) *sourceWorker {
		w := &sourceWorker{Node: n, mayEarn: mayEarn}
		w.loop.world = n.World
		return w
	}
	answer := func(w *sourceWorker, times int, failure *payment.Failure) {
		for range times {
			w.asking, n.sources.asking = w.asking+1, n.sources.asking+1
			w.answered(payment.Result{Failure: failure})
		}
	}
	want := func(what string, w *sourceWorker, room int) {
		t.Helper()
		if got := w.room(); got != room {
			t.Errorf("%s has room for %d requests, want %d", what, got, room)
		}
	}
	usual, fast := worker(0), worker(10000)
	want("a fast source that has not answered", fast, usualAsking)
	answer(usual, 1000, nil)
	answer(fast, 1000, nil)
	want("a source with the default limit", usual, usualAsking)
	want("a fast source", fast, 256)
	fast.asking, n.sources.asking = 256, 256
	want("a fast source that has begun to hang", fast, 0)
	want("the source beside it", usual, usualAsking)
	fast.asking, n.sources.asking = 0, 0
	answer(fast, 1, &payment.Failure{Message: "timed out"})
	want("a fast source after a timeout", fast, usualAsking)
}
