package store

import (
	"encoding/json"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// storedOrder is a row of the table tenant_orders.
type storedOrder struct {
	webhook.OrderEntry
	seq stamp.Stamp // its place in the lists; 0 if there is no such order
	// live is set once the order has had a payment that was announced. From then on each of its changes is sent.
	live bool
}

// orderPaymentRecord is the stored form of a webhook.OrderPayment. Add fields here, and never rename one.
type orderPaymentRecord struct {
	SourceID string               `json:"source"`
	ID       string               `json:"id"`
	State    webhook.PaymentState `json:"state"`
	Amount   *int64               `json:"amount,omitzero"`
	Refunded *int64               `json:"refunded,omitzero"`
	Currency *string              `json:"currency,omitzero"`
}

const (
	orderColumns = `reference, seq, created_at, changed_at, version, announced, live, state, amount, currency, paid,
		refunded, expires_at, payments`
	selectOrders = "SELECT " + orderColumns + " FROM tenant_orders"
	byOrderKey   = " WHERE reference = $1 AND tenant = $2"
)

// scanOrders calls each with the rows of selectOrders.
func scanOrders(each func(storedOrder)) database.Scanner {
	return func(row database.Row) error {
		var o storedOrder
		var createdAt, changedAt, expiresAt int64
		var announced, live int
		var listed string
		err := row.Scan(&o.Reference, &o.seq, &createdAt, &changedAt, &o.Version, &announced, &live, &o.State,
			&o.Amount, &o.Currency, &o.Paid, &o.Refunded, &expiresAt, &listed)
		if err != nil {
			return err
		}
		var records []orderPaymentRecord
		if err := json.Unmarshal([]byte(listed), &records); err != nil {
			return err
		}
		o.CreatedAt, o.ChangedAt, o.ExpiresAt = timeOf(createdAt), timeOf(changedAt), timeOf(expiresAt)
		o.Announced, o.live, o.Payments = announced == 1, live == 1, make([]webhook.OrderPayment, len(records))
		for i, record := range records {
			o.Payments[i] = webhook.OrderPayment(record)
		}
		each(o)
		return nil
	}
}

// order reads one order. Its seq is 0 if the tenant has none with that reference.
func (r *Reader) order(tenant stamp.Stamp, reference string) (found storedOrder, err error) {
	err = r.Query(scanOrders(func(o storedOrder) { found = o }), selectOrders+byOrderKey, reference, tenant)
	return found, err
}

// saveOrder queues the write of a new or changed order.
func (t *Txn) saveOrder(tenant stamp.Stamp, o storedOrder) error {
	records := make([]orderPaymentRecord, len(o.Payments))
	for i, p := range o.Payments {
		records[i] = orderPaymentRecord(p)
	}
	listed, err := json.Marshal(records)
	t.Exec("INSERT INTO tenant_orders (tenant, "+orderColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
		ON CONFLICT (reference, tenant) DO UPDATE SET changed_at = excluded.changed_at, version = excluded.version,
		announced = excluded.announced, live = excluded.live, state = excluded.state, amount = excluded.amount,
		currency = excluded.currency, paid = excluded.paid, refunded = excluded.refunded,
		expires_at = excluded.expires_at, payments = excluded.payments`,
		tenant, o.Reference, o.seq, micros.Of(o.CreatedAt.Std()), micros.Of(o.ChangedAt.Std()), o.Version,
		oneIf(o.Announced), oneIf(o.live), string(o.State), o.Amount, o.Currency, o.Paid, o.Refunded,
		micros.Of(o.ExpiresAt.Std()), string(listed))
	return err
}

// orderStateKind is the type under which the table resources points to an order's newest event. No publisher can spell
// it, so a tenant's own resource of the type order keeps its own state and versions.
const orderStateKind = "#order"

func orderResource(tenant stamp.Stamp, reference string) resourceKey {
	return resourceKey{Tenant: tenant, Kind: orderStateKind, ID: reference}
}

// tenantOrdersSince is when the oldest order of the tenant t was put, or 0 if it has none.
const tenantOrdersSince = `COALESCE((SELECT o.created_at FROM tenant_orders o
	WHERE o.tenant = t.ref AND o.seq > 0 ORDER BY o.seq LIMIT 1), 0)`
