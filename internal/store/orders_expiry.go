package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// expiringStep is at most how many orders one run of ExpireOrders looks at. All can be in one lane, and each takes
// several round trips, so a larger step could outlast its transaction on a distant database every time.
const expiringStep = 25

// ExpireOrders settles some of the open orders whose time is up, and reports whether there may be more. Each is worked
// out again with its lane locked, so it expires once however many nodes have found it.
func (s *Store) ExpireOrders(ctx context.Context) (more bool, err error) {
	var byLane [stamp.Lanes][]orderWork
	count := 0
	err = s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if err != nil {
			return err
		}
		return r.Query(func(row database.Row) error {
			var tenant stamp.Stamp
			var due orderWork
			err := row.Scan(&tenant, &due.tenant.ID, &due.reference)
			due.tenant.Env = tenant.Env()
			byLane[tenant.Lane()], count = append(byLane[tenant.Lane()], due), count+1
			return err
		}, "SELECT t.ref, t.id, o.reference FROM tenant_orders o"+r.IndexedBy("orders_expiring")+`CROSS JOIN tenants t
			WHERE o.state = 'open' AND o.expires_at > 0 AND o.expires_at <= $1 AND t.ref = o.tenant
			AND t.deleted + 0 = 0 ORDER BY o.expires_at LIMIT $2`, clock.Now.UnixMicro(), expiringStep)
	})
	more = count == expiringStep
	for lane, due := range byLane {
		if len(due) == 0 {
			continue
		}
		failure := s.writeUnlessBusy(ctx, 1<<lane, func(t *Txn) error { return t.touchExisting(due) })
		if more = more && failure == nil; !isBusy(failure) {
			err = cmp.Or(err, failure)
		}
	}
	return more, err
}

// touchExisting passes over the orders of a tenant that has been deleted meanwhile, since loading it would create it.
func (t *Txn) touchExisting(orders []orderWork) error {
	for _, o := range orders {
		tenant, err := t.tenantRef(o.tenant)
		if err != nil {
			return err
		}
		if tenant != 0 {
			t.touchOrder(o.tenant, o.reference)
		}
	}
	return nil
}

// dropAbandonedCheckouts takes back the notices about watches that have expired unpaid, if their order's time is up. A
// buyer who walks away is no news for the operator. A watch whose lookups fail may hide a payment, so it is still told.
func (r *sourceTxn) dropAbandonedCheckouts() (err error) {
	r.Notices = slices.DeleteFunc(r.Notices, func(n payment.Notice) bool {
		if n.Type != webhook.TypeWatchExpired || err != nil {
			return false
		}
		record := r.Records.Record(n.PaymentID)
		shape := webhook.ZeroIfNull(record.Payment.Normalized)
		unpaid := shape.State == "" || shape.State == webhook.PaymentPending || payment.EndedUnpaid(&shape)
		if !unpaid || webhook.ZeroIfNull(record.Watch).Failures > 0 {
			return false
		}
		var o storedOrder
		o, err = r.t.order(r.source.TenantRef, cmp.Or(record.Payment.Reference, webhook.ZeroIfNull(shape.Reference)))
		return !o.ExpiresAt.IsZero() && !r.Now.Before(o.ExpiresAt.Std())
	})
	return err
}

// removeAbandonedOrders deletes the expired orders among states that retention has just removed. Any other order stays,
// as its payments do, since a refund or a chargeback must still reach it.
func removeAbandonedOrders(t *Txn, states []oldState) {
	var keys database.Args
	for _, state := range states {
		if state.Kind == orderStateKind {
			keys.Add(state.ID, state.Tenant, orderStateKind, -state.seq)
		}
	}
	t.ExecEach("DELETE FROM tenant_orders"+byOrderKey+` AND state || '' = 'expired'
		AND EXISTS (SELECT 1 FROM resources WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = '' AND seq = $4)
		AND NOT EXISTS (SELECT 1 FROM misfits WHERE reference = $1 AND tenant = $2)`, keys)
}
