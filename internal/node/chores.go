package node

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
	"github.com/chasqui-hooks/chasqui/internal/store"
)

// After an outage every lease may have ended. The nodes that hold them get this long to record
// the results that they have in hand, before any is taken over.
const outageGrace = 3 * time.Second

// longestStateSweep is at most how long a state outlives its retention, beside the time of a sweep.
const longestStateSweep = 6 * time.Hour

// chore is work that every node does on a timer. Each run does a bounded amount of it.
type chore struct {
	name  string
	every time.Duration
	run   choreFunc

	loop    loop
	cancel  context.CancelFunc
	failing atomic.Bool
}

// choreFunc reports whether there may be more to do at once.
type choreFunc func(context.Context) (more bool, err error)

func once(step func(context.Context) error) choreFunc {
	return func(ctx context.Context) (bool, error) { return false, step(ctx) }
}

func (n *Node) planChores() {
	l, every, runner := n.store, n.PollEvery, store.JobRunner{Store: n.store, Node: n.ID}
	n.poll = &chore{name: "find due deliveries", every: every, run: once(n.pollQueues)}
	n.chores = []*chore{
		{name: "follow the clock", every: 2 * every, run: once(l.FollowClock)},
		{name: "follow the data keys", every: 2 * every, run: once(l.FollowKeys)},
		{name: "take over leases", every: 2 * every, run: n.withGrace(n.takeOver)},
		{name: "continue jobs", every: every, run: runner.Step},
		{name: "expire orders", every: 2 * every, run: l.ExpireOrders},
		{name: "erase delivered events", every: 2 * every, run: l.EraseDelivered},
		{name: "look for failing endpoints", every: 2 * every, run: l.SoundAlarms},
		{name: "judge events without an endpoint", every: 2 * every, run: l.JudgeMishaps},
		{name: "tidy the list of problems", every: 60 * every, run: l.TidyMishaps},
		{name: "report this node's problems", every: n.conditionsEvery(), run: once(n.reportConditions)},
		{name: "publish notices", every: every, run: l.PublishNotices},
		n.poll,
		{name: "find due lookups", every: every, run: once(n.pollSources)},
		{name: "save counts", every: 4 * every, run: once(l.SaveDueTallies)},
		{name: "note which keys are used", every: 4 * every, run: once(l.SaveKeyUses)},
		{name: "apply retention", every: min(n.Retention/4, 10*every), run: func(ctx context.Context) (bool, error) {
			return runner.Retain(ctx, n.Retention)
		}},
	}
	if n.StateRetention > 0 {
		sweep := &store.StateSweep{Store: l, Period: n.StateRetention}
		n.chores = append(n.chores,
			&chore{name: "remove old states", every: min(n.StateRetention/4, longestStateSweep), run: sweep.Step})
	}
}

// StartChores starts the node's timers. All chores run now, and then each at a moment of its own. If they kept running
// together they would take every connection and core at once, and hold up the event that came just then.
func (n *Node) StartChores() {
	for i, c := range n.chores {
		var ctx context.Context
		ctx, c.cancel = context.WithCancel(context.Background())
		early := min(c.every, n.PollEvery) * time.Duration(i) / time.Duration(len(n.chores))
		c.loop.world, c.loop.run = n.World, func() time.Time {
			next := n.runChore(ctx, c).Add(-early)
			early = 0
			return next
		}
		c.loop.runBy(n.World.Now())
	}
}

// StopChores ends what StartChores began.
func (n *Node) StopChores() {
	for _, c := range n.chores {
		c.cancel()
	}
	for _, c := range n.chores {
		c.loop.stop()
	}
	n.withdrawConditions()
}

// PollNow looks for due deliveries before the timer does, as when another node has left some. The chores must have
// started.
func (n *Node) PollNow() { n.poll.loop.runBy(n.World.Now()) }

// RunChores does at once all that the node otherwise does on timers. Tests call it when they have moved the clock.
func (n *Node) RunChores(ctx context.Context) (err error) {
	for _, c := range n.chores {
		for more := err == nil; more; more = more && err == nil {
			more, err = c.try(ctx)
		}
	}
	return err
}

func (c *chore) try(ctx context.Context) (more bool, err error) {
	defer bug.Catch(&err)
	return c.run(ctx)
}

// runChore logs the first of a run of failures, and returns when to run the chore again.
func (n *Node) runChore(ctx context.Context, c *chore) time.Time {
	began := n.World.Now()
	more, err := c.try(ctx)
	if wasFailing := c.failing.Swap(err != nil); err != nil && !wasFailing && ctx.Err() == nil {
		n.Log.Error("cannot "+c.name+"; trying again", "error", err)
	}
	if more && apperr.CodeOf(err) != apperr.CodeUnavailable {
		return began
	}
	if err != nil { // A chore that runs seldom would otherwise be a problem for hours after one failure.
		return began.Add(min(c.every, 60*n.PollEvery))
	}
	return began.Add(c.every)
}

// takeOver frees the deliveries whose leases have ended. On SQLite it does nothing while this node holds results that
// it cannot store, since those leases are its own. A full disk can have room for a new lease and none for a result, and
// the same attempts would then be made again and again.
func (n *Node) takeOver(ctx context.Context) (more bool, err error) {
	if !n.store.Shared() && slices.ContainsFunc(n.writers, func(w *writer) bool { return w.cannotRecord.Load() }) {
		return false, nil
	}
	return n.store.TakeOver(ctx)
}

// withGrace makes a chore wait after a failure until the database has answered for outageGrace. Meanwhile it only pings
// the database.
func (n *Node) withGrace(step choreFunc) choreFunc {
	var failedAt atomic.Pointer[time.Time]
	return func(ctx context.Context) (more bool, err error) {
		if last := failedAt.Load(); last != nil && n.World.Now().Sub(*last) < outageGrace {
			// Deliveries go on while the disk is full, so that is no outage and must not keep ended leases from being
			// freed.
			if err = n.store.Ping(ctx); errors.Is(err, database.ErrDiskFull) {
				err = nil
			}
		} else {
			more, err = step(ctx)
		}
		if err != nil {
			failedAt.Store(new(n.World.Now()))
		}
		return more && err == nil, err
	}
}
