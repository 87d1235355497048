package store

import (
	"cmp"
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Probe is a request that a caller waits for, and that stores nothing.
type Probe struct {
	ProviderRequest
	Known payment.Payment
	// Wait is set if the source's pace allows no request yet, and says when to ask again.
	Wait time.Duration
}

// ReserveProbe takes one request from a source's rate limit, unless a hint is waiting for it.
// Without a payment, the request is for the first page of the provider's list.
func (s *Store) ReserveProbe(
	ctx context.Context, name webhook.Tenant, sourceID string, request webhook.LookupRequest,
) (Probe, error) {
	turn := &probeTurn{request: request}
	err := s.locks.sourceCalls.probes.write(ctx, s, sourceName{name, sourceID}, turn, (*Txn).reserveProbes)
	return turn.probe, err
}

// probeTurn is a call of ReserveProbe.
type probeTurn struct {
	request webhook.LookupRequest
	probe   Probe
}

func (t *Txn) reserveProbes(source *Source, turns []*probeTurn) error {
	var hinted stamp.Stamp
	err := t.Query(database.Into(&hinted),
		"SELECT seq FROM watches"+t.IndexedBy("watches_due")+"WHERE source = $1 AND priority = $2 AND "+planned+
			" AND due_at <= $3 ORDER BY due_at LIMIT 1", source.Ref, payment.Hinted, t.Now.UnixMicro())
	if err := cmp.Or(source.checkReconciles(), err); err != nil {
		return err
	}
	r, err := t.loadSourceTxn(source)
	if err != nil {
		return err
	}
	var lookups []*probeTurn
	var ids []string
	for _, turn := range turns {
		if err := catalog.CheckAccount(source.InForce, turn.request.Account); err != nil {
			return err
		}
		if turn.probe = (Probe{Wait: r.Source.ProbeWait(hinted != 0, r.Now)}); turn.probe.Wait > 0 {
			continue
		}
		turn.probe.ProviderRequest = r.onThisNode(payment.Request{StartAt: r.Source.Reserve(r.Policy, r.Now)})
		if id := turn.request.PaymentID; id != "" {
			lookups, ids = append(lookups, turn), append(ids, id)
		}
	}
	if err := r.records.load(&t.Reader, ids...); err != nil {
		return err
	}
	for _, turn := range lookups {
		record, err := r.records.resolve(&t.Reader, turn.request.PaymentID)
		if err != nil {
			return err
		}
		turn.probe.Query, turn.probe.Known = record.Query(), record.Payment
		turn.probe.Query.Account = cmp.Or(turn.request.Account, turn.probe.Query.Account)
	}
	return r.save()
}

// RecordProbe slows the source down or speeds it up by how a probe went, as after any other lookup.
func (s *Store) RecordProbe(ctx context.Context, probe Probe, answer payment.Result) error {
	name := sourceName{probe.Source.Tenant, probe.Source.ID}
	return s.locks.sourceCalls.answers.write(ctx, s, name, answer, (*Txn).recordProbes)
}

func (t *Txn) recordProbes(source *Source, answers []payment.Result) error {
	r, err := t.loadSourceTxn(source)
	if err != nil {
		return err
	}
	for _, answer := range answers {
		r.RecordProbe(answer)
	}
	return r.save()
}
