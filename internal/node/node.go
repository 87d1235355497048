// Package node is what a running server does by itself: it commits events in groups, makes the attempts
// and the lookups that the store leases to it, and does the chores that no request asks for.
//
// Its timers, its clock and its requests all go through a World, so that the simulation
// can run several nodes under one seeded scheduler.
package node

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// DefaultPollEvery is how often a node looks for work that it has not been told of.
const DefaultPollEvery = 500 * time.Millisecond

// Options configure a Node.
type Options struct {
	World     World
	Log       *slog.Logger
	Retention time.Duration
	// ID tells the node's leases on jobs from those of others. It is random by default.
	ID int64
	// StateRetention is how long a state stays after its last change. With 0 it stays for good.
	StateRetention time.Duration
	// PollEvery sets the pace of all chores. A simulation lengthens it, so that idle days pass quickly.
	PollEvery time.Duration
	// Attempts is how many can be open at once; MaxAttempts by default.
	Attempts int
	// Conditions says what is wrong now with the things outside the database that the node depends on. It can be nil.
	Conditions func(context.Context) []store.Condition
}

// Node does one server's background work: group commit, attempts, lookups and chores.
type Node struct {
	Options
	store   *store.Store
	budget  *budget
	writers []*writer
	sources sources
	chores  []*chore
	poll    *chore // the one that finds due deliveries

	conditions conditionWatch
}

// New returns a node that accepts events and delivers them. It sets the store's OnQueueDue and OnSourceDue,
// so a store can have only one node.
func New(l *store.Store, options Options) *Node {
	options.ID, options.PollEvery = cmp.Or(options.ID, rand.Int64()|1), cmp.Or(options.PollEvery, DefaultPollEvery)
	options.Attempts = cmp.Or(options.Attempts, MaxAttempts)
	n := &Node{Options: options, store: l, budget: newBudget(options.World.Now, options.Attempts)}
	n.sources.workers = map[stamp.Stamp]*sourceWorker{}
	for range l.Writers() {
		n.writers = append(n.writers, newWriter(n))
	}
	n.planChores()
	l.OwnLanesAs(n.ID)
	l.OnQueueDue(n.schedule)
	l.OnSourceDue(n.wakeSource)
	return n
}

// horizon is how far ahead due work is kept in memory. It exceeds the time between polls, or work that comes due
// between two of them would start late.
func (n *Node) horizon() time.Duration { return 4 * n.PollEvery }

// Submit returns once the submission is on disk or has been refused.
func (n *Node) Submit(ctx context.Context, submission *store.Submission) ([]webhook.Receipt, error) {
	n.store.ReadAhead(ctx, submission)
	if err := n.writerOf(stamp.Home(submission.Tenant)).submit(ctx, submission); err != nil {
		return nil, err
	}
	return submission.Receipts, submission.Err
}

// Offer is Submit for a caller that must not block. It calls done once: with the error of the whole round or,
// when the submission's Receipts or Err have been set, with nil.
func (n *Node) Offer(submission *store.Submission, done func(error)) {
	n.writerOf(stamp.Home(submission.Tenant)).offer(submission, done)
}

func (n *Node) writerOf(ref stamp.Stamp) *writer { return n.writers[ref.Lane()%len(n.writers)] }

// StopAttempts keeps new attempts from starting. Events are still accepted.
func (n *Node) StopAttempts() { n.budget.close() }

// Stop lets the attempts and the lookups in flight finish, and records them.
func (n *Node) Stop() {
	n.StopAttempts()
	n.stopSources()
	for _, w := range n.writers {
		w.change(func() { w.stopAt = n.World.Now() })
	}
	for _, w := range n.writers {
		<-w.finished
		w.loop.stop()
		w.laneCheck.stop()
	}
}

// pollQueues finds the deliveries that this node has not been told of.
func (n *Node) pollQueues(ctx context.Context) error {
	n.budget.forgetIdle()
	return n.store.DueQueues(ctx, n.horizon(), n.schedule)
}

func (n *Node) schedule(list []store.Due) {
	now := n.World.Now()
	for _, due := range list {
		if due.At.Sub(now) <= n.horizon() {
			n.writerOf(due.Endpoint).schedule(due, now)
		}
	}
}
