package node

import (
	"context"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// conditionKey tells one of a node's conditions from its others.
type conditionKey struct {
	env  webhook.Environment
	kind webhook.ProblemKind
}

// conditionWatch turns what is wrong with a node now into problems, once it has lasted.
type conditionWatch struct {
	sync.Mutex
	firstSeen   map[conditionKey]time.Time
	hasReported bool
}

// reportConditions stores the problems that only this node can see. A node without any writes nothing.
func (n *Node) reportConditions(ctx context.Context) error {
	// The lock covers the look too, or an earlier look could be stored after a later one.
	n.conditions.Lock()
	defer n.conditions.Unlock()
	var present []store.Condition
	if n.Conditions != nil {
		present = n.Conditions(ctx)
	}
	for _, c := range n.chores {
		for _, env := range stamp.Environments {
			if c.failing.Load() {
				present = append(present, store.Condition{Env: env, Kind: webhook.ProblemChoreFailing, Detail: c.name})
			}
		}
	}
	var lasting []store.Condition
	now, firstSeen := n.store.ConditionClock(), map[conditionKey]time.Time{}
	for _, c := range present {
		key := conditionKey{c.Env, c.Kind}
		since, known := n.conditions.firstSeen[key]
		if !known {
			since = now.Add(-c.Since)
		}
		// The next look would come too late for a condition that will have lasted long enough by then.
		firstSeen[key], c.Since = since, now.Sub(since)
		if c.IsFinal || c.Since+2*n.conditionsEvery() >= n.store.FailingAfter() {
			lasting = append(lasting, c)
		}
	}
	if n.conditions.firstSeen = firstSeen; len(lasting) == 0 && !n.conditions.hasReported {
		return nil
	}
	err := n.store.ReportConditions(ctx, lasting)
	n.conditions.hasReported = len(lasting) > 0 || err != nil
	return err
}

// withdrawConditions ends the problems of a node that stops, so that none outlasts a restart with the right flags.
// If that fails they end by themselves a minute later.
func (n *Node) withdrawConditions() {
	if n.conditions.hasReported {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = n.store.ReportConditions(ctx, nil)
	}
}

func (n *Node) conditionsEvery() time.Duration {
	return max(min(n.store.FailingAfter()/4, 20*n.PollEvery), n.PollEvery)
}
