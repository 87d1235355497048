package node

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A writer that does not run stands for one whose commit is stuck.
func TestPublishersWaitABoundedTimeInBoundedNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := idleWriter(nil)
		began, waits := time.Now(), make(chan time.Duration)
		w.waiting = make([]*request, maxWaiting-2)
		for range 3 {
			go func() {
				if err := w.submit(context.Background(), &ledger.Submission{}); !errors.Is(err, errOverloaded) {
					t.Errorf("got %v", err)
				}
				waits <- time.Since(began)
			}()
		}
		if got := [3]time.Duration{<-waits, <-waits, <-waits}; got != [3]time.Duration{0, maxWait, maxWait} || len(w.waiting) != maxWaiting-2 {
			t.Errorf("refused after %v, with %d left waiting", got, len(w.waiting))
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

func TestRoundIsBoundedInBytes(t *testing.T) {
	w := idleWriter(nil)
	large := &ledger.Submission{Entries: []webhook.Entry{{Envelope: webhook.Envelope{Data: make([]byte, roundBytes/2)}}}}
	w.waiting = []*request{{submission: large}, {submission: large}, {submission: large}}
	if round, _, _ := w.take(time.Now()); len(round.requests) != 2 || len(w.waiting) != 1 {
		t.Errorf("a round took %d of 3", len(round.requests))
	}
}
