package receiver_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testdb"
	"github.com/chasqui-hooks/chasqui/receiver"
)

func TestFailuresRollBackAndAreTriedAgain(t *testing.T) {
	failures := map[string]func(*sql.Tx) error{
		"no such order":   func(*sql.Tx) error { return errors.New("no such order \xff\x00" + strings.Repeat("é", 9000)) },
		"panic: no price": func(*sql.Tx) error { panic("no price") },
		"rolled back":     (*sql.Tx).Rollback,
	}
	onBoth(t, receiver.Options{}, func(_ *testing.T, s *shop) {
		for says := range failures {
			s.deliver(says, "{}")
		}
		s.deliver("sound", "{}")
		s.runDue(func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
			if err := record(ctx, tx, event); err != nil || event.ID == "sound" {
				return err
			}
			return failures[event.ID](tx)
		})
		s.expectEffects("sound")
		s.expect("SELECT count(*) FROM webhook_events WHERE last_error LIKE '%' || id || '%' AND length(last_error) <= 4096", "3")
		s.advance(time.Second)
		s.runDue(record)
		s.expectEffects("no such order", "panic: no price", "rolled back", "sound")
		s.expect("SELECT id FROM webhook_events WHERE done_at IS NULL OR due_at IS NOT NULL OR last_error IS NOT NULL")
	})
}

func TestAnUnmatchedEventBacksOffAndIsNeverDropped(t *testing.T) {
	onBoth(t, receiver.Options{}, func(t *testing.T, s *shop) {
		s.deliver("evt_1", "{}")
		attempt := 0
		unmatched := func(_ context.Context, _ *sql.Tx, event receiver.Event) error {
			attempt = event.Attempt
			s.advance(time.Minute) // the wait counts from the end of the run
			return errors.New("no such order")
		}
		for i, seconds := range append([]time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 512}, slices.Repeat([]time.Duration{600}, 60)...) {
			s.runDue(unmatched)
			s.advance(seconds*time.Second - time.Millisecond)
			s.runDue(unmatched)
			if attempt != i+1 {
				t.Fatalf("attempt %d, want %d", attempt, i+1)
			}
			s.advance(time.Millisecond)
		}
		s.runDue(record)
		s.expectEffects("evt_1")
	})
}

func TestAFuncThatCommitsDoesNotRunAgain(t *testing.T) {
	onBoth(t, receiver.Options{}, func(_ *testing.T, s *shop) {
		s.deliver("evt_1", "{}")
		s.runDue(func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
			return errors.Join(record(ctx, tx, event), tx.Commit())
		})
		s.advance(time.Hour)
		s.runDue(record)
		s.expectEffects("evt_1")
	})
}

func TestTimeoutEndsARun(t *testing.T) {
	onBoth(t, receiver.Options{Timeout: 50 * time.Millisecond}, func(_ *testing.T, s *shop) {
		s.deliver("evt_1", "{}")
		s.runDue(func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
			err := record(ctx, tx, event)
			<-ctx.Done()
			return err
		})
		s.expectEffects()
		s.expect("SELECT id FROM webhook_events WHERE last_error LIKE 'ran past the Timeout of 50ms%'", "evt_1")
	})
}

func TestRunTakesArrivalsAndStopsWithoutLoss(t *testing.T) {
	onBoth(t, receiver.Options{}, func(t *testing.T, s *shop) {
		ctx, stop := context.WithCancel(t.Context())
		running := make(chan string)
		var worker sync.WaitGroup
		worker.Go(func() {
			s.Run(ctx, func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
				err := record(ctx, tx, event)
				running <- event.ID
				<-ctx.Done()
				return err
			})
		})
		s.deliver("evt_1", "{}")
		<-running
		s.deliver("evt_1", "{}") // a duplicate does not wait for the run
		stop()
		worker.Wait()
		s.expectEffects()

		must(s.db.Exec("UPDATE webhook_events SET inbox = inbox")) // waits for the rollback
		s.advance(time.Second)
		s.runDue(record)
		s.expectEffects("evt_1")
	})
}

func TestPostgresWorksPastASlowEvent(t *testing.T) {
	address := testdb.Database(t)
	slow := openShop(t, address, receiver.Options{})
	slow.deliver("evt_1", "{}")
	slow.runDue(func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
		other := openShop(t, address, receiver.Options{})
		other.advance(time.Hour) // long after evt_1's next attempt was due
		other.deliver("evt_2", "{}")
		other.runDue(record)
		other.expectEffects("evt_2")

		var frozenAfter string
		err := tx.QueryRowContext(ctx, "SHOW idle_in_transaction_session_timeout").Scan(&frozenAfter)
		if frozenAfter != "61s" {
			t.Errorf("a frozen process holds its event for %q (%v), want 61s", frozenAfter, err)
		}
		return record(ctx, tx, event)
	})
	slow.expectEffects("evt_1", "evt_2")
}

func TestEachEffectHappensOnceOverSeveralProcesses(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, address string) {
		var ids []string
		for i := range 40 {
			ids = append(ids, fmt.Sprintf("evt_%02d", i))
		}
		var shops []*shop
		for range 3 { // with no wait, the processes take over each other's claims
			shops = append(shops, openShop(t, address, receiver.Options{RetryAfter: func(int) time.Duration { return 0 }}))
		}
		failsAtFirst := func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
			if err := record(ctx, tx, event); err != nil || event.Attempt > 1 {
				return err
			}
			return errors.New("not yet")
		}
		var processes sync.WaitGroup
		for _, s := range shops {
			processes.Go(func() {
				for _, id := range ids {
					s.deliver(id, "{}")
					s.advance(time.Second)
					s.runDue(failsAtFirst)
				}
			})
		}
		processes.Wait()
		shops[0].advance(time.Hour)
		shops[0].runDue(record)
		shops[0].expectEffects(ids...)
	})
}

func TestSQLiteWithOneConnection(t *testing.T) {
	db := must(sql.Open("sqlite", ":memory:"))
	defer db.Close()
	db.SetMaxOpenConns(1)
	must(db.Exec("CREATE TABLE effects (event_id TEXT)"))
	s := &shop{t: t, db: db, Inbox: must(receiver.Open(t.Context(), db, receiver.Options{Secrets: []string{secret}}))}
	s.SetClock(s.now)
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			s.deliver("evt_1", "{}")
			s.runDue(record)
		})
	}
	clients.Wait()
	s.expectEffects("evt_1")
}

const (
	crashVariable = "RECEIVER_TEST_CRASH"
	crashCode     = 42
)

// runUntilCrash is a process that dies between evt_2's effect and its commit.
func runUntilCrash(address string) {
	inbox := must(receiver.Open(context.Background(), connect(address), receiver.Options{Secrets: []string{secret}}))
	inbox.SetClock(func() time.Time { return time.Unix(1700000000, 0) })
	panic(inbox.RunDue(context.Background(), func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
		err := record(ctx, tx, event)
		if err == nil && event.ID == "evt_2" {
			os.Exit(crashCode)
		}
		return err
	}))
}

func TestACrashLosesAndDoublesNothing(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, address string) {
		s := openShop(t, address, receiver.Options{})
		for _, id := range []string{"evt_1", "evt_2", "evt_3"} {
			s.deliver(id, "{}")
		}
		process := exec.CommandContext(t.Context(), must(os.Executable()))
		process.Env = append(os.Environ(), crashVariable+"="+address)
		if out, err := process.CombinedOutput(); process.ProcessState.ExitCode() != crashCode {
			t.Fatalf("%v: %s", err, out)
		}
		must(s.db.Exec("UPDATE webhook_events SET inbox = inbox")) // waits for the rollback
		s.expectEffects("evt_1")

		s.runDue(record)
		s.expectEffects("evt_1", "evt_3") // the event that crashed backs off
		s.expect("SELECT id FROM webhook_events WHERE last_error LIKE '%cut short'", "evt_2")
		s.advance(time.Second)
		s.runDue(record)
		s.expectEffects("evt_1", "evt_2", "evt_3")
	})
}
