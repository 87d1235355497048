package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutOrder creates an order or replaces what was asked of it, and watches its checkouts.
func (s *Store) PutOrder(
	ctx context.Context, name webhook.Tenant, reference string, request webhook.OrderRequest,
) (shown webhook.OrderEntry, created bool, err error) {
	// Answers show milliseconds, so an order that is read and put back must not differ by less.
	request.ExpiresAt = webhook.Time(request.ExpiresAt.Std().Truncate(time.Millisecond))
	err = s.Write(ctx, LaneOfTenant(name), func(t *Txn) error {
		if err := t.loadTenants(name); err != nil {
			return err
		}
		if err := t.watchCheckouts(name, reference, request); err != nil {
			return err
		}
		work := t.touchOrder(name, reference)
		work.request = &request
		if err := t.saveRecords(); err != nil {
			return err
		}
		if err := t.searchForOrder(work); err != nil {
			return err
		}
		shown, created = work.after.OrderEntry, work.before.seq == 0
		if request.ByTenant && work.after.Version != work.before.Version {
			return t.spend(name, OrderChanges)
		}
		return nil
	})
	return shown, created, err
}

func (t *Txn) watchCheckouts(name webhook.Tenant, reference string, request webhook.OrderRequest) error {
	watch := webhook.WatchRequest{Reference: reference, ByTenant: request.ByTenant}
	for i, checkout := range request.Checkouts {
		source, err := t.source(name, checkout.SourceID)
		if apperr.CodeOf(err) == apperr.CodeNotFound {
			return apperr.Invalid(fmt.Sprintf("checkouts[%d].source_id", i),
				"the tenant has no source %s in the key's environment, which is %s", checkout.SourceID, name.Env)
		}
		if err == nil {
			watch.Account = checkout.Account
			_, err = t.putWatch(source, checkout.ID, watch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// existingOrder returns an order and its tenant, or refuses as not found.
func (r *Reader) existingOrder(name webhook.Tenant, reference string) (tenant stamp.Stamp, o storedOrder, err error) {
	if tenant, err = r.tenantRef(name); err == nil {
		o, err = r.order(tenant, reference)
	}
	if err == nil && o.seq == 0 {
		err = notFound("order", reference)
	}
	return tenant, o, err
}

// Order returns one order.
func (s *Store) Order(ctx context.Context, name webhook.Tenant, reference string) (webhook.OrderEntry, error) {
	var found storedOrder
	err := s.Read(ctx, func(r *Reader) (err error) {
		_, found, err = r.existingOrder(name, reference)
		return err
	})
	return found.OrderEntry, err
}

// DeleteOrder forgets an order and its problems. Its payments, watches and events stay. So does its row in the table
// resources, so that the versions of an order that is put again go on rising.
func (s *Store) DeleteOrder(ctx context.Context, act Action, reference string) error {
	return s.writeAct(ctx, act, func(t *Txn) error {
		tenant, o, err := t.existingOrder(act.Tenant, reference)
		if err = cmp.Or(err, t.loadTenants(act.Tenant)); err != nil {
			return err
		}
		t.Exec("DELETE FROM tenant_orders"+byOrderKey, reference, tenant)
		t.Exec("DELETE FROM misfits"+byOrderKey, reference, tenant)
		if micros.Of(o.CreatedAt.Std()) == t.tenant(act.Tenant).ordersSince { // It may have been the tenant's last.
			t.revise()
		}
		t.Audit(act, "order.delete", reference, "")
		t.Purge()
		return nil
	})
}

// Orders lists a tenant's orders, the last to be created first.
func (s *Store) Orders(
	ctx context.Context, name webhook.Tenant, filter webhook.OrderFilter,
) (webhook.Page[webhook.OrderEntry], error) {
	page := newPager[webhook.OrderEntry](filter.Paging)
	// A stamp is never behind the clock but can be ahead of it, so only the start of the span can be told by stamps.
	within, err := stamp.Between(name.Env, filter.Since, webhook.Time{}).Page(filter.Paging)
	if err != nil {
		return page.Page, err
	}
	index, c := "orders_by_seq", &conditions{terms: []string{"seq > 0"}}
	if filter.State != "" {
		index, c.terms = "orders_by_state", []string{"state <> ''"}
		c.add("state = ?", string(filter.State))
	}
	c.add("created_at >= ?", micros.Of(filter.Since.Std()))
	if !filter.Until.IsZero() {
		c.add("created_at < ?", micros.Of(filter.Until.Std()))
	}
	c.add("seq >= ?", within.Low)
	c.add("seq < ?", within.High)
	err = s.list(ctx, func(r *Reader) error {
		owner, err := r.tenantRef(name)
		if err != nil {
			return err
		}
		c.add("tenant = ?", owner)
		rest := r.IndexedBy(index) + "WHERE " + c.String() + " ORDER BY seq DESC LIMIT " + c.place(page.limit())
		var sizes []int
		err = r.Query(database.Collect(&sizes), "SELECT 2 * length(payments) FROM tenant_orders"+rest, c.args...)
		if err != nil {
			return err
		}
		page.size = min(page.size, fitting(sizes))
		c.args[len(c.args)-1] = page.limit()
		return r.Query(scanOrders(func(o storedOrder) { page.add(o.seq, o.OrderEntry) }), selectOrders+rest, c.args...)
	})
	return page.Page, err
}

// deleteOrders is the job that removes the orders of a deleted tenant.
func deleteOrders(t *Txn, job *Job) (done bool, err error) {
	var references []string
	err = cmp.Or(
		t.Query(database.Collect(&references), "SELECT reference FROM tenant_orders"+t.IndexedBy("orders_by_seq")+
			"WHERE tenant = $1 AND seq > 0 ORDER BY seq LIMIT $2", job.Subject, StepSize),
		t.Query(database.Collect(&references),
			"SELECT reference FROM misfits WHERE tenant = $1 ORDER BY reference LIMIT $2", job.Subject, StepSize))
	keys := database.Each(references).With(job.Subject)
	t.ExecEach("DELETE FROM tenant_orders"+byOrderKey, keys)
	t.ExecEach("DELETE FROM misfits"+byOrderKey, keys)
	t.Purge()
	return len(references) < StepSize, err
}
