package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A payment's stamp is drawn when it changes, so a span of time is nearly a span of stamps. But one that is announced
// again, or changes after the clock has stepped back, has a later stamp. The index payments_stamped_late has those.
const (
	stampSlack  = time.Second
	stampedLate = "seq % 2305843009213693952 / 16 - changed_at > 1000000"
)

const partlyRefunded = "refunded > 0 AND state || '' = 'paid'"

// paymentWalk is one query for a list of payments.
type paymentWalk struct {
	index     string
	condition string // of that partial index, without which neither engine would use it
	seq       string // an expression for the stamp
	within    stamp.Span
}

// paymentWalks returns the queries that give a list, one after the other. They follow the index of the most selective
// condition, and check the others on their way.
func paymentWalks(filter webhook.PaymentFilter, within stamp.Span) []paymentWalk {
	walk := paymentWalk{"payments_by_change", "seq > 0", "seq", within}
	switch {
	case filter.Reference != "":
		return []paymentWalk{{"payments_by_reference", "reference <> ''", "seq", within}}
	case filter.PartlyRefunded:
		walk.index, walk.condition = "payments_partly_refunded", partlyRefunded
	case filter.State != "":
		walk.index, walk.condition = "payments_by_state", "state <> ''"
	case filter.SourceID != "":
		walk.index, walk.condition = "payments_by_source", "seq <> 0"
	}
	if filter.ChangedUntil.IsZero() {
		return []paymentWalk{walk}
	}
	edge := stamp.At(within.Low.Env(), filter.ChangedUntil.Std().Add(stampSlack).UnixMicro())
	late := paymentWalk{"payments_stamped_late", stampedLate, "seq + 0", within}
	late.within.Low, walk.within.High = max(within.Low, edge), min(within.High, edge)
	return []paymentWalk{late, walk}
}

func (w paymentWalk) conditions(tenant stamp.Stamp, filter webhook.PaymentFilter) *conditions {
	c := &conditions{terms: []string{w.condition}}
	if filter.PartlyRefunded && w.condition != partlyRefunded {
		c.terms = append(c.terms, partlyRefunded)
	}
	c.add("tenant = ?", tenant)
	c.addIfSet("reference = ?", filter.Reference)
	c.addIfSet("state = ?", string(filter.State))
	c.addIfSet("source_id = ?", filter.SourceID)
	c.add("changed_at >= ?", micros.Of(filter.ChangedSince.Std()))
	if !filter.ChangedUntil.IsZero() {
		c.add("changed_at < ?", micros.Of(filter.ChangedUntil.Std()))
	}
	c.add(w.seq+" >= ?", w.within.Low)
	c.add(w.seq+" < ?", w.within.High)
	return c
}

// Payments lists the payments that a tenant's sources have found, the last to change first.
func (s *Store) Payments(
	ctx context.Context, name webhook.Tenant, filter webhook.PaymentFilter,
) (webhook.Page[webhook.PaymentEntry], error) {
	page := newPager[webhook.PaymentEntry](filter.Paging)
	within, err := stamp.Between(name.Env, filter.ChangedSince, webhook.Time{}).Page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	add := scanPayments(func(p storedPayment) {
		page.add(p.Seq, webhook.PaymentEntry{
			ID: p.ID, SourceID: p.SourceID, Account: p.Account, Status: p.Status,
			Payment: webhook.ZeroIfNull(p.Normalized), Version: p.Version, Announced: p.Announced,
			ChangedAt: webhook.Time(p.ChangedAt),
		})
	})
	err = s.list(ctx, func(r *Reader) error {
		owner, err := r.tenantRef(name)
		for _, walk := range paymentWalks(filter, within) {
			if err != nil || page.Next != "" {
				break
			}
			c := walk.conditions(owner, filter)
			query := SelectPayments + r.IndexedBy(walk.index) + "WHERE " + c.String() + " ORDER BY " + walk.seq +
				" DESC LIMIT " + c.place(page.limit()-len(page.Data))
			err = r.Query(add, query, c.args...)
		}
		return err
	})
	return page.Page, err
}

// shapeOf returns the shape of a source's payment, or nil if it has none.
func (r *Reader) shapeOf(name webhook.Tenant, sourceID, id string) (shape *webhook.Payment, err error) {
	err = r.Query(scanPayments(func(p storedPayment) { shape = p.Normalized }), SelectPayments+`
		WHERE id = $1 AND tenant = (SELECT t.ref FROM tenants t WHERE t.id = $2 AND t.env = $3) AND source_id = $4`,
		id, name.ID, name.Env, sourceID)
	return shape, err
}

// aliasOf returns the source and the id under which an alias settles, if exactly one source has that alias.
func (r *Reader) aliasOf(name webhook.Tenant, id string, sourceID *string) (target resourceKey, err error) {
	var found []resourceKey
	err = r.Query(func(row database.Row) error {
		var key resourceKey
		err := row.Scan(&key.SourceID, &key.ID)
		if sourceID == nil || *sourceID == key.SourceID {
			found = append(found, key)
		}
		return err
	}, `SELECT source_id, same_as FROM payments
		WHERE id = $1 AND tenant = (SELECT t.ref FROM tenants t WHERE t.id = $2 AND t.env = $3) AND same_as <> ''`,
		id, name.ID, name.Env)
	if len(found) == 1 {
		target = found[0]
	}
	return target, err
}
