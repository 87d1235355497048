package store

import (
	"context"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxSharing bounds the calls in one transaction, and so the time for which it holds its lane.
const maxSharing = 64

// sharedWrites lets the calls of one kind that wait for the same source share a transaction. With a commit for each,
// a source could take no more of them a second than the database makes commits. No call waits for company: a group
// is whoever arrives while its first call waits for the lane.
type sharedWrites[Call any] struct {
	mu      sync.Mutex
	forming map[sourceName]*callGroup[Call]
}

// sourceCalls has the kinds of calls that bulk commands make.
type sourceCalls struct {
	backfills sharedWrites[*backfill]
	probes    sharedWrites[*probeTurn]
	answers   sharedWrites[payment.Result]
}

type sourceName struct {
	tenant webhook.Tenant
	id     string
}

type callGroup[Call any] struct {
	calls []Call
	done  chan struct{}
	err   error
}

// write is Store.withSource for a call that may be served together with others. All calls must give the same body.
func (w *sharedWrites[Call]) write(
	ctx context.Context, s *Store, name sourceName, call Call, body func(*Txn, *Source, []Call) error,
) error {
	group, leads := w.join(name, call)
	if leads {
		// A caller that hangs up must not fail the others.
		group.err = s.withSource(context.WithoutCancel(ctx), name.tenant, name.id, func(t *Txn, source *Source) error {
			w.stopForming(name, group)
			return body(t, source, group.calls)
		})
		w.stopForming(name, group)
		close(group.done)
	}
	<-group.done
	if group.err == nil || len(group.calls) == 1 || apperr.CodeOf(group.err) == apperr.CodeUnavailable {
		return group.err
	}
	// The error may be about another call, so each finds its own outcome.
	return s.withSource(ctx, name.tenant, name.id, func(t *Txn, source *Source) error {
		return body(t, source, []Call{call})
	})
}

func (w *sharedWrites[Call]) join(name sourceName, call Call) (_ *callGroup[Call], leads bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.forming == nil {
		w.forming = map[sourceName]*callGroup[Call]{}
	}
	group := w.forming[name]
	if leads = group == nil || len(group.calls) == maxSharing; leads {
		group = &callGroup[Call]{done: make(chan struct{})}
		w.forming[name] = group
	}
	group.calls = append(group.calls, call)
	return group, leads
}

func (w *sharedWrites[Call]) stopForming(name sourceName, group *callGroup[Call]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.forming[name] == group {
		delete(w.forming, name)
	}
}
