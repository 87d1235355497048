package store

import (
	"slices"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file keeps the searches for orders' payments, which package payment describes. A search names its order by the
// order's stamp and reads the order each time it is due. So nothing has to be done to it when the order is paid or
// deleted, and no reference stays behind in the table watches.

// maxSearchedSources keeps a marketplace, which has a source for each seller, from asking all sellers about each order.
const maxSearchedSources = 20

// searchingSources returns the sources at which a tenant's orders are searched for.
func (r *Reader) searchingSources(tenant stamp.Stamp) (sources []*Source, err error) {
	err = r.Query(r.scanSources(func(s *Source) { sources = append(sources, s) }),
		selectSources+" AND s.tenant = $1 LIMIT $2", tenant, maxSearchedSources+1)
	if err != nil || len(sources) > maxSearchedSources {
		return nil, err
	}
	return slices.DeleteFunc(sources, func(s *Source) bool { return !catalog.Searches(s.InForce) }), nil
}

func searchID(order storedOrder) string {
	return payment.SearchID(strconv.FormatInt(int64(order.seq), 10))
}

// searchForOrder starts the searches for an order that has just been put. A request that changes nothing leaves their
// schedule alone, or a shop that puts its open orders every hour would have them all searched for every hour.
func (t *Txn) searchForOrder(w *orderWork) error {
	if w.after.Version == w.before.Version || !payment.AwaitsMoney(w.after.Order) {
		return nil
	}
	sources, err := t.searchingSources(t.tenant(w.tenant).ref)
	if err != nil {
		return err
	}
	for _, source := range sources {
		records, id := t.recordsOf(source), searchID(w.after)
		if err := records.load(&t.Reader, id); err != nil {
			return err
		}
		records.Record(id).StartSearch(t.Now, t.Now)
		t.wakeSource(source)
	}
	return nil
}

// startOnOrders starts the job that has a source search now for the orders of the last 30 days that lack money.
func startOnOrders(t *Txn, source *Source) error {
	rows := stamp.Between(source.Tenant.Env, webhook.Time(t.Now.Add(-webhook.MaxWatch)), webhook.Time{})
	rows.High = t.newStamp(source.Ref)
	return startJob(t, Job{Kind: jobSearchOrders, Subject: source.Ref, Rows: rows})
}

func searchOrders(t *Txn, job *Job) (bool, error) {
	source, err := t.sourceByRef(job.Subject)
	if err != nil || source == nil {
		return true, err
	}
	searching, err := t.searchingSources(source.TenantRef)
	if err != nil || !slices.ContainsFunc(searching, func(s *Source) bool { return s.Ref == source.Ref }) {
		return true, err
	}
	var waiting []storedOrder
	var ids []string
	read := 0
	err = t.Query(scanOrders(func(o storedOrder) {
		if read, job.Rows.Low = read+1, o.seq+1; payment.AwaitsMoney(o.Order) {
			waiting, ids = append(waiting, o), append(ids, searchID(o))
		}
	}), selectOrders+t.IndexedBy("orders_by_seq")+
		"WHERE tenant = $1 AND seq > 0 AND seq >= $2 AND seq < $3 ORDER BY seq LIMIT $4",
		source.TenantRef, job.Rows.Low, job.Rows.High, StepSize)
	if err != nil {
		return false, err
	}
	records := t.recordsOf(source)
	if err := records.load(&t.Reader, ids...); err != nil {
		return false, err
	}
	for i, o := range waiting {
		records.Record(ids[i]).StartSearch(o.CreatedAt.Std(), t.Now)
		t.wakeSource(source)
	}
	return read < StepSize, nil
}

// prepareSearches reads the order of each search among the candidates that is due, and ends those that are not needed
// any more. It returns the candidates that are left.
func (r *sourceTxn) prepareSearches(candidates []*payment.Record) (left []*payment.Record, err error) {
	for _, record := range candidates {
		key, isSearch := payment.SearchedOrder(record.ID)
		if !isSearch || record.Watch.DueAt.After(r.Now) {
			left = append(left, record)
			continue
		}
		order, err := r.searchedOrder(key)
		if err != nil {
			return nil, err
		}
		if record.PrepareSearch(order, r.Now) {
			left = append(left, record)
		}
	}
	return left, nil
}

// searchedOrder returns nil if the order is gone, or if the source's settings no longer allow a search.
func (r *sourceTxn) searchedOrder(key string) (order *webhook.OrderEntry, err error) {
	seq, err := strconv.ParseInt(key, 10, 64)
	if err != nil || !catalog.Searches(r.source.InForce) {
		return nil, err
	}
	err = r.t.Query(scanOrders(func(o storedOrder) { order = &o.OrderEntry }),
		selectOrders+r.t.IndexedBy("orders_by_seq")+"WHERE tenant = $1 AND seq > 0 AND seq = $2",
		r.source.TenantRef, seq)
	return order, err
}
