package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// conditionLife is how long a node's condition stands after the node has last reported it. It ends the problems of a
// node that has been stopped.
const conditionLife = time.Minute

// Condition is a problem that only one node can see, such as its egress proxy being down.
type Condition struct {
	Env    webhook.Environment
	Kind   webhook.ProblemKind
	Since  time.Duration // how long it has lasted
	Detail string
	// IsFinal is set if it cannot mend itself, and so is a problem without having lasted.
	IsFinal bool
}

// ConditionClock is the one by which a node tells how long a condition has lasted. It is the node's own, since the
// database may be away, unless the store has been given a clock.
func (s *Store) ConditionClock() time.Time {
	if s.options.Now != nil {
		return s.options.Now()
	}
	return s.options.Steady()
}

// ReportConditions replaces the conditions of this node, so that every node can list them. While there are any, the
// node must call it several times a minute.
func (s *Store) ReportConditions(ctx context.Context, conditions []Condition) error {
	node := fmt.Sprintf("%d ", s.node)
	return s.Write(ctx, 0, func(t *Txn) error {
		for _, env := range stamp.Environments {
			t.Exec("DELETE FROM mishaps WHERE subject = $1 AND kind = $2 AND name LIKE $3", stamp.At(env, 0),
				mishapCondition, node+"%")
		}
		for i, c := range conditions {
			t.noteMishap(mishap{
				mishapKey: mishapKey{stamp.At(c.Env, 0), mishapCondition, fmt.Sprint(node, i)}, verdict: c.Kind,
				since: t.Now.Add(-c.Since).UnixMicro(), lastAt: t.Now.UnixMicro(), detail: c.Detail,
			})
		}
		return nil
	})
}

func (v *survey) reportCondition(m mishap) {
	v.add(m.mishapKey, webhook.NewProblem(m.verdict, "", "", "", timeOf(m.since), m.detail))
}

// lookAtServer reports what keeps every tenant's events from being stored or sent.
func (v *survey) lookAtServer() error {
	hold, err := v.Hold(v.env)
	if hold.Held {
		v.add(mishapKey{}, webhook.NewProblem(webhook.ProblemHold, "", "", "", *hold.Since,
			strings.TrimSuffix(cmp.Or(webhook.ZeroIfNull(hold.Reason), "-"), "."))).Command = "chasqui hold --lift"
	}
	var liftedAt int64
	if err == nil {
		err = v.Query(database.Into(&liftedAt), "SELECT lifted_at FROM holds WHERE env = $1", stamp.At(v.env, 0))
	}
	if v.wasHeld = hold.Held || liftedAt > v.cutoff(); err != nil || v.isForTenant {
		return err
	}
	// None of these can be noted in the database, so each node remembers when it first saw them.
	var kind webhook.ProblemKind
	var detail string
	space, err := database.SpaceOf(v.Tx)
	if refusal := v.checkCanStore(); refusal != nil {
		kind, detail = webhook.ProblemCannotStore, refusal.Error()
	} else if space != database.SpaceAmple {
		kind = webhook.ProblemDiskNearlyFull
	}
	if kind == "" {
		v.store.crampedSince.Store(0)
		return err
	}
	v.store.crampedSince.CompareAndSwap(0, v.now.UnixMicro())
	v.add(mishapKey{}, webhook.NewProblem(kind, "", "", "", timeOf(v.store.crampedSince.Load()), detail))
	return err
}
