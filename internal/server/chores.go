package server

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/bug"
	"github.com/chasqui-hooks/chasqui/internal/dispatch"
	"github.com/chasqui-hooks/chasqui/internal/reconcile"
	"github.com/chasqui-hooks/chasqui/internal/store"
)

const (
	pollEvery = 500 * time.Millisecond
	// After an outage every lease may have ended. The nodes that hold them get this long to record
	// the results that they have in hand, before any is taken over.
	outageGrace = 3 * time.Second
)

// chore is work that every node does on a timer, in bounded steps.
type chore struct {
	name  string
	every time.Duration
	step  func(context.Context) (more bool, err error)
	hint  chan struct{} // makes it run before its time
}

type chores struct {
	list    []chore
	log     *slog.Logger
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startChores(s *store.Store, dispatcher *dispatch.Dispatcher, reconciler *reconcile.Reconciler, config Config) *chores {
	ctx, cancel := context.WithCancel(context.Background())
	c := &chores{log: config.Log, cancel: cancel}
	once := func(step func(context.Context) error) func(context.Context) (bool, error) {
		return func(ctx context.Context) (bool, error) { return false, step(ctx) }
	}
	heard := make(chan struct{}, 1)
	c.list = []chore{
		{name: "take over leases", every: time.Second, step: withGrace(s.TakeOver, s.Ping)},
		{name: "continue recoveries", every: pollEvery, step: s.ContinueRecoveries},
		{name: "publish notices", every: pollEvery, step: s.PublishNotices},
		{name: "find due deliveries", every: pollEvery, step: once(dispatcher.Poll), hint: heard},
		{name: "find due lookups", every: pollEvery, step: once(reconciler.Poll)},
		{name: "give old payments their shape", every: time.Minute, step: s.ShapeOldPayments},
		{name: "save counts", every: 2 * time.Second, step: once(s.SaveTallies)},
		{name: "apply retention", every: min(config.Retention/4, 5*time.Second), step: func(ctx context.Context) (bool, error) {
			return s.Expire(ctx, config.Retention)
		}},
	}
	for _, job := range c.list {
		c.running.Go(func() { c.repeat(ctx, job) })
	}
	c.running.Go(func() { listen(ctx, s, heard) })
	return c
}

// withGrace makes a step wait for outageGrace once the database is back.
func withGrace(step func(context.Context) (bool, error), ping func(context.Context) error) func(context.Context) (bool, error) {
	var failedAt atomic.Pointer[time.Time]
	return func(ctx context.Context) (more bool, err error) {
		if last := failedAt.Load(); last != nil && time.Since(*last) < outageGrace {
			err = ping(ctx)
		} else {
			more, err = step(ctx)
		}
		if err != nil {
			failedAt.Store(new(time.Now()))
		}
		return more, err
	}
}

func (c *chores) stop() {
	c.cancel()
	c.running.Wait()
}

func (c *chores) repeat(ctx context.Context, job chore) {
	ticker := time.NewTicker(job.every)
	defer ticker.Stop()
	for failing := false; ; {
		err := job.finish(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			c.log.Error("cannot "+job.name+"; trying again", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-job.hint:
		}
	}
}

func (job chore) finish(ctx context.Context) (err error) {
	defer bug.Catch(&err)
	for more := true; more && err == nil && ctx.Err() == nil; {
		more, err = job.step(ctx)
	}
	return err
}

func (c *chores) runOnce(ctx context.Context) error {
	for _, job := range c.list {
		if err := job.finish(ctx); err != nil {
			return err
		}
	}
	return nil
}

// listen passes on other nodes' hints. Polling finds the same work, so its failures only cost time.
func listen(ctx context.Context, s *store.Store, heard chan<- struct{}) {
	for {
		_ = s.Listen(ctx, func() {
			select {
			case heard <- struct{}{}:
			default:
			}
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}
