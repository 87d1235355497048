package store

import (
	"cmp"
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/settle"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Probe is a lookup that a caller waits for, and that stores nothing.
type Probe struct {
	ProviderRequest
	Known settle.Payment
	// Wait is set if the source's pace allows no request yet, and says when to ask again.
	Wait time.Duration
}

func errNoReconcile(sourceID string) error {
	return webhook.Errorf(webhook.CodeConflict, "the source %s has no reconcile settings; give it a token first", sourceID)
}

// ReserveProbe takes one request from a source's rate limit, unless a hint is waiting for it.
func (s *Store) ReserveProbe(ctx context.Context, name webhook.Tenant, sourceID string, request webhook.LookupRequest) (probe Probe, err error) {
	err = s.withSource(ctx, name, sourceID, func(t *txn, source *Source) error {
		if source.Config.Reconcile == nil {
			return errNoReconcile(sourceID)
		}
		if err := catalog.CheckAccount(source.InForce, request.Account); err != nil {
			return err
		}
		var hinted Stamp
		t.Query(database.Into(&hinted), "SELECT seq FROM watches INDEXED BY watches_due WHERE source = $1 AND priority = $2 AND "+planned+
			" AND due_at <= $3 ORDER BY due_at LIMIT 1", source.Ref, settle.Hinted, t.now)
		r, err := t.reconciler(source)
		if err != nil {
			return err
		}
		if probe.Wait = r.Source.ProbeWait(hinted != 0, r.Now); probe.Wait > 0 {
			return nil
		}
		record, err := r.book.resolve(&t.reader, request.PaymentID)
		if err != nil {
			return err
		}
		lookup := settle.Request{Query: record.Query()}
		lookup.Query.Account = cmp.Or(request.Account, lookup.Query.Account)
		lookup.StartAt, _ = r.Source.Reserve(r.Policy, r.Now)
		probe = Probe{ProviderRequest: r.onThisNode(lookup), Known: record.Payment}
		return r.save()
	})
	return probe, err
}

// RecordProbe lets the source's pace learn from a probe.
func (s *Store) RecordProbe(ctx context.Context, probe Probe, answer settle.Answer) error {
	return s.withSource(ctx, probe.Source.Tenant, probe.Source.ID, func(t *txn, source *Source) error {
		r, err := t.reconciler(source)
		if err != nil {
			return err
		}
		r.RecordProbe(answer)
		return r.save()
	})
}
