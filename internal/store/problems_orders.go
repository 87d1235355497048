package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A misfit is money that does not fit an order. Finding them would take a search of all payments, so the transaction
// that settles an order keeps a row for each, and deletes it when the money fits again.

// misfitKey is the primary key of the table misfits.
type misfitKey struct {
	reference string
	tenant    stamp.Stamp
	kind      webhook.ProblemKind
	payment   string // the source's id, a space and the payment's, for a payment without an order
}

const byMisfitKey = byOrderKey + " AND kind = $3 AND payment = $4"

func (k misfitKey) args(more ...any) []any {
	return append([]any{k.reference, k.tenant, k.kind, k.payment}, more...)
}

// raiseMisfit stores a misfit, or makes it news again if its extent has grown. It is acknowledged from the start if its
// kind has been acknowledged for good.
func (t *Txn) raiseMisfit(key misfitKey, extent int64) {
	// The extent also falls, or money that comes after a refund would be no news until it had made up for that.
	t.Exec("UPDATE misfits SET extent = $5"+byMisfitKey+" AND extent > $5", key.args(extent)...)
	t.Exec(`INSERT INTO misfits (reference, tenant, kind, payment, extent, since, acknowledged)
		VALUES ($1, $2, $3, $4, $5, $6, (SELECT COUNT(*) FROM mishaps WHERE subject = $2 AND kind = $7 AND name = $3))
		ON CONFLICT (tenant, reference, kind, payment) DO UPDATE
		SET extent = excluded.extent, since = excluded.since, acknowledged = excluded.acknowledged
		WHERE excluded.extent > misfits.extent`, key.args(extent, t.Now.UnixMicro(), mishapAcknowledged)...)
}

// noteMisfits brings the misfits of an order up to date.
func (t *Txn) noteMisfits(tenant stamp.Stamp, order webhook.Order, payments []webhook.OrderPayment) {
	var uncounted int64
	for _, p := range payments {
		if p.State == webhook.PaymentPaid && !payment.CountsTowards(order, p) {
			uncounted++
		}
	}
	note := func(kind webhook.ProblemKind, stands bool, extent int64) {
		if key := (misfitKey{reference: order.Reference, tenant: tenant, kind: kind}); stands {
			t.raiseMisfit(key, extent)
		} else {
			t.Exec("DELETE FROM misfits"+byMisfitKey, key.args()...)
		}
	}
	note(webhook.ProblemMoneyUncounted, uncounted > 0, uncounted)
	note(webhook.ProblemOrderOverpaid, order.State == webhook.OrderOverpaid, order.Paid)
	note(webhook.ProblemOrderPartlyPaid, order.State == webhook.OrderPartlyPaid, order.Paid)
}

// noteMovedPayment raises a misfit for an order that was paid, and no longer is because a payment has been given another
// reference. The shop has shipped it, and would ship the other order for the same money.
func (t *Txn) noteMovedPayment(tenant stamp.Stamp, w *orderWork) {
	isCovered := func(o storedOrder) bool { return o.State == webhook.OrderPaid || o.State == webhook.OrderOverpaid }
	hasLeft := func(c paymentChange) bool { return c.after.reference != w.reference }
	key := misfitKey{reference: w.reference, tenant: tenant, kind: webhook.ProblemPaymentMoved}
	switch was, is := isCovered(w.before), isCovered(w.after); {
	case was && !is && slices.ContainsFunc(w.changes, hasLeft):
		t.raiseMisfit(key, 0)
	case is && !was:
		t.Exec("DELETE FROM misfits"+byMisfitKey, key.args()...)
	}
}

// noteOrphans follows the payments that have, or have just lost, a reference for which there is no order.
func (t *Txn) noteOrphans(owner *tenant, w *orderWork) {
	for _, c := range w.changes {
		key := misfitKey{w.reference, owner.ref, webhook.ProblemPaymentWithoutOrder, c.source.ID + " " + c.id}
		switch {
		case c.after.reference != w.reference || c.after.state != webhook.PaymentPaid || c.after.renewal == 1:
			t.Exec("DELETE FROM misfits"+byMisfitKey, key.args()...)
		case c.isNewMoney(owner):
			t.raiseMisfit(key, 0)
		}
	}
}

// isNewMoney reports whether a paid payment has only now become one that an order should account for. That is not so
// for an imported one. Nor is it for one from before the tenant's first order, unless no endpoint hears of
// payments.
func (c paymentChange) isNewMoney(owner *tenant) bool {
	wasPaid := c.before.state == webhook.PaymentPaid
	switch {
	case c.after.announced == 0 || wasPaid && (c.before.reference == c.after.reference || c.before.announced == 0):
		return false
	case c.before.state != "" && c.before.changedAt < owner.ordersSince:
		return len(owner.audienceOf(webhook.TypeReconciled).endpoints) == 0
	}
	return true
}

// misfitsShown is how many misfits of one kind a tenant has in the list of problems. A shop that has stopped putting
// its orders would otherwise make the list as long as its sales.
const misfitsShown = 100

// lookAtOrders reports the newest misfits. The rest of a split payment may be on its way, and so may the order of a
// payment that has come first, so those two wait for FailingAfter.
func (v *survey) lookAtOrders() error {
	var groups database.Args
	tenantIDs := map[stamp.Stamp]string{}
	err := v.queryWithin(func(row database.Row) error {
		var tenant stamp.Stamp
		var id string
		var kind webhook.ProblemKind
		err := row.Scan(&tenant, &id, &kind)
		before := v.cutoff()
		if kind != webhook.ProblemOrderPartlyPaid && kind != webhook.ProblemPaymentWithoutOrder {
			before = micros.Never
		}
		tenantIDs[tenant] = id
		groups.Add(tenant, kind, before, misfitsShown)
		return err
	}, "SELECT t.ref, t.id, m.kind FROM (SELECT DISTINCT tenant, kind FROM misfits"+v.IndexedBy("misfits_open")+
		"WHERE acknowledged = 0 AND "+v.within("tenant")+
		") m CROSS JOIN tenants t WHERE t.ref = m.tenant AND t.deleted + 0 = 0")
	if err != nil {
		return err
	}
	ofOrder := func(column, otherwise string) string {
		return ", COALESCE((SELECT o." + column + " FROM tenant_orders o " +
			"WHERE o.reference = misfits.reference AND o.tenant = misfits.tenant), " + otherwise + ")"
	}
	return v.QueryEach(func(row database.Row) error {
		var key misfitKey
		var since, paid, amount int64
		var currency string
		err := row.Scan(&key.reference, &key.tenant, &key.kind, &key.payment, &since, &paid, &amount, &currency)
		details := []string{cmp.Or(key.reference, "null")}
		if sourceID, paymentID, isOrphan := strings.Cut(key.payment, " "); isOrphan {
			details = append(details, paymentID, sourceID)
		} else if key.kind == webhook.ProblemOrderOverpaid || key.kind == webhook.ProblemOrderPartlyPaid {
			details = append(details, money.Text(paid, currency), money.Text(amount, currency))
		}
		tenant := tenantIDs[key.tenant]
		v.add(mishapKey{key.tenant, mishapAcknowledged, string(key.kind)}, webhook.NewProblem(key.kind, tenant, tenant,
			key.payment+" "+key.reference, timeOf(since), details...)).misfit = key
		return err
	}, "SELECT reference, tenant, kind, payment, since"+ofOrder("paid", "0")+ofOrder("amount", "0")+
		ofOrder("currency", "''")+" FROM misfits"+v.IndexedBy("misfits_open")+
		`WHERE acknowledged = 0 AND tenant = $1 AND kind = $2 AND since <= $3
		ORDER BY since DESC LIMIT CAST($4 AS bigint)`, groups)
}

// acknowledgeMisfit ends one misfit's problem or, for good, those of its kind in its tenant.
func (t *Txn) acknowledgeMisfit(key misfitKey, forGood bool) {
	if forGood {
		t.Exec("UPDATE misfits SET acknowledged = 1 WHERE acknowledged = 0 AND tenant = $1 AND kind = $2", key.tenant,
			key.kind)
	} else {
		t.Exec("UPDATE misfits SET acknowledged = 1"+byMisfitKey, key.args()...)
	}
}

// isMissed reports whether it is a problem that no endpoint has taken a reconciled event. An order without money can go
// unheard. A tenant that listens to orders hears of a payment through its order, or else has the problem of a payment
// without one. A renewal belongs to no order, and a shop that takes only orders has chosen not to hear of it.
func (owner *tenant) isMissed(entry webhook.Entry) bool {
	if o := entry.Order; o != nil {
		return o.State != webhook.OrderOpen && o.State != webhook.OrderExpired
	}
	return !owner.takesOrders()
}

// These are tenant.isMissed as conditions on the stored event e. A paid payment from before the tenant listened to
// orders has neither an order nor a misfit, and is still missed.
const (
	isMissedOrder = `EXISTS (SELECT 1 FROM tenant_orders o WHERE o.reference = e.resource_id AND o.tenant = e.tenant
		AND o.state || '' NOT IN ('open', 'expired'))`
	isMissedByOrders = `EXISTS (SELECT 1 FROM payments p WHERE p.id = e.resource_id AND p.tenant = e.tenant
		AND p.source_id = e.source_id AND p.state || '' = 'paid' AND p.renewal = 0
		AND NOT EXISTS (SELECT 1 FROM tenant_orders o WHERE o.reference = p.reference AND o.tenant = p.tenant)
		AND NOT EXISTS (SELECT 1 FROM misfits x WHERE x.tenant = p.tenant AND x.reference = p.reference))`
)

// stillMissed returns the condition under which an unrouted event e of a mishap is a problem.
func (v *survey) stillMissed(m mishap) (string, error) {
	if m.verdict == webhook.ProblemOrdersUnheard {
		return isMissedOrder, nil
	}
	condition := "1 = 1"
	if m.verdict != webhook.ProblemPaymentsUnheard {
		return condition, nil
	}
	hasOrders, err := v.hasOrders(m.subject)
	err = cmp.Or(err, v.Query(v.scanEndpoints(func(e *Endpoint) {
		if takesOrders(e.InForce.EventTypes, hasOrders) {
			condition = isMissedByOrders
		}
	}), selectEndpoints+"e.tenant = $1 AND e.deleted_at = 0", m.subject))
	return condition, err
}
