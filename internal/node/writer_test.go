package node

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
)

// A writer that does not run stands for one whose commit is stuck.
func TestPublishersWaitABoundedTimeInBoundedNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := idleWriter(nil)
		began, waits := time.Now(), make(chan time.Duration)
		w.turns.waiting = maxWaiting - 4 // of which one tenant can have half
		for range 3 {
			go func() {
				if err := w.submit(context.Background(), &ledger.Submission{}); !errors.Is(err, errOverloaded) {
					t.Errorf("got %v", err)
				}
				waits <- time.Since(began)
			}()
		}
		if got := [3]time.Duration{<-waits, <-waits, <-waits}; got != [3]time.Duration{0, maxWait, maxWait} || w.turns.waiting != maxWaiting-4 {
			t.Errorf("refused after %v, with %d left waiting", got, w.turns.waiting)
		}
	})
}

func TestSubmissionInARoundGetsThatRoundsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := idleWriter(nil)
		ctx, cancel := context.WithCancel(context.Background())
		answer := make(chan error)
		go func() { answer <- w.submit(ctx, &ledger.Submission{}) }()
		synctest.Wait()
		round, _, _ := w.take(time.Now())
		cancel()
		synctest.Wait()
		round.requests[0].done(nil)
		if err := <-answer; err != nil {
			t.Errorf("a stored event was answered with %v", err)
		}
	})
}
