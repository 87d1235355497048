package dispatch

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func idleWriter(s *store.Store) *writer {
	return newWriter(&Dispatcher{store: s, budget: newBudget(time.Now), log: slog.New(slog.DiscardHandler)})
}

func TestPanicInARoundSparesItsNeighbours(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, db string) {
		s, err := store.Open(t.Context(), db, store.Options{})
		testdb.Check(t, err)
		defer s.Close()
		submit := func(entry webhook.Entry) *request {
			entry.Type, entry.Data = "payment.approved", []byte("{}")
			shop := webhook.Tenant{Env: webhook.Live, ID: "shop"}
			return &request{submission: &store.Submission{Tenant: shop, Entries: []webhook.Entry{entry}}, done: make(chan error, 1)}
		}
		// The store takes it for granted that a snapshot has a resource.
		good, bad := submit(webhook.Entry{}), submit(webhook.Entry{Snapshot: true})
		w := idleWriter(s)
		w.commit(work{requests: []*request{good, bad}})

		if err := <-bad.done; err == nil || !strings.HasPrefix(err.Error(), "panic") || !w.failingSince.IsZero() {
			t.Errorf("the faulty submission got %v", err)
		}
		if err := <-good.done; err != nil || len(good.submission.Receipts) != 1 {
			t.Errorf("its neighbour got %v and %+v", err, good.submission.Receipts)
		}
	})
}

func TestPanicInAnAttemptFailsThatAttempt(t *testing.T) {
	w := idleWriter(nil)
	ticket, _ := w.budget.take(1, 1, 0)
	w.deliver(store.Claim{NotAfter: time.Now().Add(time.Hour)}, ticket) // It has no endpoint.
	if got := w.results[0]; got.Started.IsZero() || !strings.Contains(got.Answer.Error, "internal error") {
		t.Errorf("got %+v", got)
	}
}

func TestQueueThatMeetsABugIsLeftAloneForAWhile(t *testing.T) {
	w := idleWriter(nil)
	w.salvage(work{serve: []store.Stamp{1}}, errors.New("bug"))
	for wait, want := range []int{0, 1} {
		now := time.Now().Add(time.Duration(wait) * bugPause)
		w.schedule(store.Due{Endpoint: 1}, now)
		if round, _, _ := w.take(now); len(round.serve) != want {
			t.Errorf("after %d pauses the round serves %v", wait, round.serve)
		}
	}
}
