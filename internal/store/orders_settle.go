package store

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Every payment is written by recordSet.save, which notes what has changed. Txn.saveRecords then works the orders out
// again from the stored payments, in the same transaction. So it does not matter how a payment has changed, or whether
// it was known before its order.

// paymentChange is a write of a payment that can matter to an order.
type paymentChange struct {
	source        *Source
	id            string
	before, after paymentRow // before is zero for a new payment
}

// orderWork is an order that the transaction must work out again.
type orderWork struct {
	tenant    webhook.Tenant
	reference string
	request   *webhook.OrderRequest // if the order is being put
	// announce sends the order even if it has not changed, as when its payment is announced again after a restore.
	announce bool
	changes  []paymentChange // of the payments that have or had its reference

	before, after storedOrder // set once it has been worked out
}

// notePayment is called for each payment that is written. The stored row is nil for a new one.
func (t *Txn) notePayment(source *Source, id string, stored, row *paymentRow) {
	before := webhook.ZeroIfNull(stored)
	// A stand-in for a deleted source has no tenant's name. Only erasures and upgrades write through one.
	if row.state != "" && source.Tenant.ID != "" && (row.version != before.version || row.renewal != before.renewal) {
		t.paymentChanges = append(t.paymentChanges, paymentChange{source, id, before, *row})
	}
}

// touchOrder has saveRecords work an order out again, if it exists.
func (t *Txn) touchOrder(name webhook.Tenant, reference string) *orderWork {
	i := slices.IndexFunc(t.orders, func(w *orderWork) bool { return w.reference == reference && w.tenant == name })
	if i < 0 {
		i, t.orders = len(t.orders), append(t.orders, &orderWork{tenant: name, reference: reference})
	}
	return t.orders[i]
}

// saveRecords writes the watches and payments that have changed, and settles their orders.
func (t *Txn) saveRecords() error {
	for _, set := range t.recordSets {
		set.save(t)
	}
	for _, change := range t.paymentChanges {
		if err := t.followPayment(change); err != nil {
			return err
		}
	}
	pending := t.orders
	t.paymentChanges, t.orders = nil, nil
	for _, work := range pending {
		if err := t.settleOrder(work); err != nil {
			return err
		}
	}
	return nil
}

// followPayment touches the order that a payment belongs to, and the one that it has left. The cache knows whether the
// tenant uses orders, so for one that does not this makes no query.
func (t *Txn) followPayment(c paymentChange) error {
	name := c.source.Tenant
	if err := t.loadTenants(name); err != nil {
		return err
	}
	if owner := t.tenant(name); owner.ordersSince == 0 && !owner.takesOrders() {
		return nil
	}
	if c.before.state != "" && c.before.reference != c.after.reference {
		left := t.touchOrder(name, c.before.reference)
		left.changes = append(left.changes, c)
	}
	work := t.touchOrder(name, c.after.reference)
	work.changes = append(work.changes, c)
	if c.before.state != "" && c.before.announced < c.after.announced && c.after.renewal == 0 {
		work.announce = true
	}
	return nil
}

// settleOrder stores what an order comes to now, and sends order.reconciled if that has changed.
func (t *Txn) settleOrder(w *orderWork) (err error) {
	if err := t.loadTenants(w.tenant); err != nil {
		return err
	}
	owner := t.tenant(w.tenant)
	if w.before, err = t.order(owner.ref, w.reference); err != nil {
		return err
	}
	if w.before.seq == 0 && w.request == nil {
		t.noteOrphans(owner, w)
		return nil
	}
	o, err := t.askedOrder(owner, w)
	if err != nil {
		return err
	}
	payments, anyAnnounced, err := t.paymentsOfOrder(w.tenant, owner.ref, w.reference)
	if err != nil {
		return err
	}
	o.Order, o.live = payment.SettleOrder(o.Order, payments, t.Now), o.live || anyAnnounced
	// An order whose payments were all imported is history. The shop would ship it again if it were sent.
	sends := o.live || len(payments) == 0
	changed := !o.Equal(w.before.Order) || sends && (w.announce || !o.Announced)
	if changed {
		o.Version, o.Announced, o.ChangedAt = webhook.NextVersion(o.Version, t.Now), sends, webhook.Time(t.Now)
	}
	if w.after = o; changed || o.live != w.before.live {
		err = t.saveOrder(owner.ref, o)
	}
	if o.live {
		t.noteMisfits(owner.ref, o.Order, payments)
		t.noteMovedPayment(owner.ref, w)
	}
	if err != nil || !changed || !sends {
		return err
	}
	return t.announceOrder(w.tenant, o.OrderEntry)
}

// askedOrder returns the stored order with what a request asks of it, or a new one.
func (t *Txn) askedOrder(owner *tenant, w *orderWork) (o storedOrder, err error) {
	if o = w.before; w.request == nil {
		return o, nil
	}
	if !o.ExpiresAt.Std().Equal(w.request.ExpiresAt.Std()) {
		o.State = "" // An expired order that is given more time is open again.
	}
	o.Amount, o.Currency, o.ExpiresAt = w.request.Amount, w.request.Currency, w.request.ExpiresAt
	if o.seq != 0 {
		return o, nil
	}
	o.Reference, o.seq, o.CreatedAt = w.reference, t.newStamp(owner.ref), webhook.Time(t.Now)
	if owner.ordersSince == 0 { // Other nodes have cached that the tenant has no orders, and would pass this one by.
		owner.ordersSince = t.Now.UnixMicro()
		t.revise()
	}
	t.Exec("DELETE FROM misfits"+byOrderKey, w.reference, owner.ref) // Its payments have an order now.
	err = t.Query(database.Into(&o.Version),
		"SELECT version FROM resources WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = ''",
		w.reference, owner.ref, orderStateKind)
	return o, err
}

// paymentsOfOrder returns the payments with a reference at all sources, deleted ones too, and whether any of them has
// been announced. A subscription's renewals carry its reference, and would make the order overpaid.
func (r *Reader) paymentsOfOrder(
	name webhook.Tenant, tenant stamp.Stamp, reference string,
) (payments []webhook.OrderPayment, anyAnnounced bool, err error) {
	var found []paymentCopy
	err = r.Query(func(row database.Row) error {
		var listed paymentCopy
		var stored paymentRow
		err := row.Scan(&listed.SourceID, &listed.ID, &stored.state, &stored.amount, &stored.refunded,
			&stored.currency, &stored.announced, &listed.changedAt)
		shape := webhook.ZeroIfNull(stored.payment().Normalized)
		listed.State, listed.Amount, listed.Refunded, listed.Currency =
			shape.State, shape.Amount, shape.Refunded, shape.Currency
		found, anyAnnounced = append(found, listed), anyAnnounced || stored.announced == 1
		return err
	}, "SELECT source_id, id, state, amount, refunded, currency, announced, changed_at FROM payments"+
		r.IndexedBy("payments_by_reference")+"WHERE tenant = $1 AND reference = $2 AND reference <> '' AND renewal = 0",
		tenant, reference)
	if err == nil {
		payments, err = r.withoutCopies(name, found)
	}
	return payments, anyAnnounced, err
}

// announceOrder sends order.reconciled.
func (t *Txn) announceOrder(name webhook.Tenant, o webhook.OrderEntry) error {
	entry := webhook.Entry{Snapshot: true, Envelope: o.Reconciled(o.Version)}
	return t.submit(&Submission{Tenant: name, Entries: []webhook.Entry{entry}})
}

// takesOrders reports whether an endpoint with these event_types waits for order.reconciled. A pattern such as order.*
// may be meant for a platform's own events, so it counts only in a tenant that has orders.
func takesOrders(eventTypes []string, hasOrders bool) bool {
	return slices.Contains(eventTypes, webhook.TypeOrderReconciled) ||
		hasOrders && webhook.MatchesType(eventTypes, webhook.TypeOrderReconciled)
}

func (owner *tenant) takesOrders() bool {
	return slices.ContainsFunc(owner.routes, func(r route) bool { return takesOrders(r.types, owner.ordersSince != 0) })
}

func (r *Reader) hasOrders(tenant stamp.Stamp) (bool, error) {
	var since int64
	err := r.Query(database.Into(&since), "SELECT "+tenantOrdersSince+" FROM tenants t WHERE t.ref = $1", tenant)
	return since != 0, err
}
