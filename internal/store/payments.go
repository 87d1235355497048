package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Payments lists the payments that a tenant's sources have found, the last to change first.
func (s *Store) Payments(ctx context.Context, name webhook.Tenant, filter webhook.PaymentFilter) (webhook.Page[webhook.PaymentEntry], error) {
	page := newPager[webhook.PaymentEntry](filter.Paging)
	within, err := spanOf(name.Env, filter.ChangedSince, webhook.Time{}).page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	// The walk follows the index of the most telling condition, and checks the others on its way.
	index, c := "payments_by_change", &conditions{terms: []string{"seq > 0"}}
	switch {
	case filter.Reference != "":
		index, c.terms = "payments_by_reference", []string{"reference <> ''"}
	case filter.State != "":
		index, c.terms = "payments_by_state", []string{"state <> ''"}
	case filter.SourceID != "":
		index, c.terms = "payments_by_source", []string{"seq <> 0"}
	}
	c.addIfSet("reference = ?", filter.Reference)
	c.addIfSet("state = ?", string(filter.State))
	c.addIfSet("source_id = ?", filter.SourceID)
	c.add("changed_at >= ?", microsOf(filter.ChangedSince.Std()))
	c.add("seq >= ?", within.low)
	c.add("seq < ?", within.high)

	err = s.read(ctx, func(r *reader) error {
		owner, err := r.tenantRef(name)
		c.add("tenant = ?", owner)
		query := "SELECT id, source_id, " + paymentColumns + " FROM payments INDEXED BY " + index + " WHERE " + c.String() + " ORDER BY seq DESC LIMIT " + c.place(page.limit())
		r.Query(func(row database.Row) error {
			var entry webhook.PaymentEntry
			var stored paymentRow
			err := row.Scan(append([]any{&entry.ID, &entry.SourceID}, stored.fields()...)...)
			p := stored.payment()
			entry.Account, entry.Status, entry.Payment = p.Account, p.Status, webhook.ZeroIfNull(p.Shape)
			entry.Version, entry.Announced, entry.ChangedAt = p.Version, p.Announced, webhook.Time(p.ChangedAt)
			page.add(stored.seq, entry)
			return err
		}, query, c.args...)
		return err
	})
	return page.Page, err
}

// shapeOf returns the shape of a source's payment, which is nil until an old payment has been given one.
func (r *reader) shapeOf(name webhook.Tenant, sourceID, id string) (*webhook.Payment, error) {
	var stored paymentRow
	r.Query(database.Into(stored.fields()...), "SELECT "+paymentColumns+` FROM payments
		WHERE id = $1 AND tenant = (SELECT t.ref FROM tenants t WHERE t.id = $2 AND t.env = $3) AND source_id = $4`, id, name.ID, name.Env, sourceID)
	err := r.Flush()
	return stored.payment().Shape, err
}

// aliasOf returns the source and the id under which an alias settles, if exactly one source has that alias.
func (r *reader) aliasOf(name webhook.Tenant, id string, sourceID *string) (target resourceKey, err error) {
	var found []resourceKey
	r.Query(func(row database.Row) error {
		var key resourceKey
		err := row.Scan(&key.sourceID, &key.id)
		if sourceID == nil || *sourceID == key.sourceID {
			found = append(found, key)
		}
		return err
	}, `SELECT source_id, same_as FROM payments
		WHERE id = $1 AND tenant = (SELECT t.ref FROM tenants t WHERE t.id = $2 AND t.env = $3) AND same_as <> ''`, id, name.ID, name.Env)
	if err = r.Flush(); len(found) == 1 {
		target = found[0]
	}
	return target, err
}
