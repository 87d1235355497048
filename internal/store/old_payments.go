package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Schema 1 stored a payment's last answer and no shape. The shape is read from that answer, without
// a request: when the payment is next loaded, or when ShapeOldPayments reaches it.

func (b *book) shapeOldPayments(r *reader, ids []string) error {
	for _, id := range ids {
		stored, payment := b.payments[id], &b.Record(id).Payment
		if stored == nil || stored.version == 0 || payment.Shape != nil {
			continue
		}
		var current snapshot
		r.Query(database.Into(&current.seq), "SELECT seq FROM resources WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = $4",
			id, b.source.tenantRef, webhook.PaymentResource, b.source.ID)
		if err := r.Flush(); err != nil {
			return err
		}
		state, err := r.state(resourceKey{}, current)
		if err != nil {
			return err
		}
		var last webhook.Finding
		if p, err := catalog.New(b.source.Config.SourceSettings); err == nil && b.source.Config.Reconcile != nil {
			last = p.Read(state.Data)
		}
		payment.Adopt(last)
		if payment.ChangedAt.IsZero() {
			payment.ChangedAt = state.UpdatedAt.Std()
		}
		stored.seq, stored.changedAt = current.seq, microsOf(payment.ChangedAt) // it keeps its place in the list of payments
	}
	return nil
}

// ShapeOldPayments gives some payments of schema 1 their shape, and reports whether there may be more.
func (s *Store) ShapeOldPayments(ctx context.Context) (more bool, err error) {
	const unshaped, atOnce = " FROM payments INDEXED BY payments_unshaped WHERE state = '' AND version > 0", 100
	// A source that has been deleted has no settings to read its payments by, and they become unknown.
	source := &Source{}
	err = s.read(ctx, func(r *reader) error {
		r.Query(database.Into(&source.tenantRef, &source.ID), "SELECT tenant, source_id"+unshaped+" ORDER BY tenant, source_id LIMIT 1")
		return nil
	})
	if err != nil || source.ID == "" {
		return false, err
	}
	return true, s.write(ctx, laneOf(source.tenantRef), func(t *txn) error {
		var ids []string
		t.Query(database.Collect(&ids), "SELECT id"+unshaped+" AND tenant = $1 AND source_id = $2 LIMIT $3", source.tenantRef, source.ID, atOnce)
		found, err := t.sourceByID(source.ID)
		if err != nil {
			return err
		}
		if found != nil && found.tenantRef == source.tenantRef {
			source = found
		}
		return t.book(source).load(&t.reader, ids...)
	})
}
