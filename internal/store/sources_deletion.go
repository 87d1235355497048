package store

import (
	"context"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// DeleteSource removes a source with its watches. Its events and its payments stay. Nothing would ever be heard again
// of those that are still open, so they become a problem.
func (s *Store) DeleteSource(ctx context.Context, act Action, id string) error {
	return s.changeSource(ctx, act, id, func(t *Txn, source *Source) error {
		open, err := t.countOpenPayments(source)
		if err != nil {
			return err
		}
		if open > 0 {
			// The name has the ref, since a later source can have the same id and leave other payments behind.
			name := id + " " + strconv.FormatInt(int64(source.Ref), 10)
			t.noteMishap(mishap{
				mishapKey: mishapKey{source.TenantRef, mishapAbandoned, name},
				verdict:   webhook.ProblemPaymentsAbandoned, detail: strconv.Itoa(open),
			})
		}
		deleteSource(t, source.Ref)
		t.Audit(act, "source.delete", id, "")
		return startOnWatches(t, jobDeleteWatches, source)
	})
}

func (v *survey) reportAbandoned(m mishap, tenant string) {
	sourceID, _ := m.stream()
	v.add(m.mishapKey, webhook.NewProblem(m.verdict, tenant, tenant, m.name, timeOf(m.since), sourceID, m.detail))
}

// countOpenPayments counts a source's open watches. If its provider has no lookup, a watch ends with the first webhook,
// and so the payments that wait for their next one count too.
func (r *Reader) countOpenPayments(source *Source) (int, error) {
	var watches, payments int
	err := r.Query(database.Into(&watches),
		"SELECT COUNT(*) FROM watches"+r.IndexedBy("watches_open")+"WHERE source = $1 AND open = 1", source.Ref)
	if err == nil && catalog.KindOf(source.Config.Provider).HasNoLookup {
		err = r.Query(database.Into(&payments), "SELECT COUNT(*) FROM payments"+r.IndexedBy("payments_by_state")+
			"WHERE tenant = $1 AND state IN ('pending', 'authorized') AND state <> '' AND source_id || '' = $2",
			source.TenantRef, source.ID)
	}
	return watches + payments, err
}

// Unsettled is what may still wait for a source.
type Unsettled struct {
	Payments int // that are open at the source
	Orders   int // of its tenant that lack money, since an order does not say where it will be paid
}

// Unsettled counts what may never settle if a source is deleted.
func (s *Store) Unsettled(ctx context.Context, name webhook.Tenant, id string) (left Unsettled, err error) {
	err = s.list(ctx, func(r *Reader) error {
		source, err := r.sourceEvenIfDamaged(name, id)
		if err != nil {
			return err
		}
		if left.Payments, err = r.countOpenPayments(source); err != nil {
			return err
		}
		return r.Query(database.Into(&left.Orders), "SELECT COUNT(*) FROM tenant_orders"+r.IndexedBy("orders_by_state")+
			"WHERE tenant = $1 AND state IN ('open', 'authorized', 'partly_paid') AND state <> ''", source.TenantRef)
	})
	return left, err
}
