package providertest

import (
	"fmt"
	"net/http"
	"slices"
	"sort"
	"time"
)

// search goes by reference or by date_last_updated. It spells amounts otherwise than a lookup does, as JSON allows.
func (mp *mercadoPago) search(w http.ResponseWriter, r *http.Request, m *Mock) {
	query := r.URL.Query()
	if query.Has("external_reference") {
		mp.searchByReference(w, r, m)
		return
	}
	limit, limitOK := number(r, "limit", 30)
	offset, offsetOK := number(r, "offset", 0)
	begin, beginErr := time.Parse(mercadoPagoTime, query.Get("begin_date"))
	end, endErr := time.Parse(mercadoPagoTime, query.Get("end_date"))
	by, criteria := query.Get("sort"), query.Get("criteria")
	limitOK, offsetOK = limitOK && limit <= 50, offsetOK && offset+limit <= 10_000
	if !limitOK || !offsetOK || beginErr != nil || endErr != nil || query.Get("range") != "date_last_updated" ||
		by != "date_last_updated" && by != "id" || criteria != "asc" && criteria != "desc" {
		mp.refuse(w, http.StatusBadRequest, "Params Error")
		return
	}
	limit = min(limit, m.options.PageSize)

	total, nth := mp.index.find(m, begin, end)
	if by == "id" { // this order has no index, and is meant for a short range
		matching := make([]payment, total)
		for i := range matching {
			matching[i] = nth(i)
		}
		slices.SortFunc(matching, func(a, b payment) int { return a.number - b.number })
		nth = func(i int) payment { return matching[i] }
	}
	results := []mercadoPagoPayment{}
	for i := offset; i < total && len(results) < limit; i++ {
		place := i
		if criteria == "desc" {
			place = total - 1 - i
		}
		p := nth(place)
		results = append(results, paymentOf(p, p.major))
	}
	reply(w, http.StatusOK,
		fmt.Appendf(nil, `{"paging":{"total":%d,"limit":%d,"offset":%d},"results":%s}`, total, limit, offset,
			encode(results)))
}

// searchOrders finds the orders with a reference that were made in a span of time.
func (mp *mercadoPago) searchOrders(w http.ResponseWriter, r *http.Request, m *Mock) {
	query := r.URL.Query()
	begin, beginErr := time.Parse(time.RFC3339, query.Get("begin_date"))
	end, endErr := time.Parse(time.RFC3339, query.Get("end_date"))
	if beginErr != nil || endErr != nil {
		mp.refuse(w, http.StatusBadRequest, "begin_date and end_date are required")
		return
	}
	orders := []mercadoPagoOrder{}
	for _, p := range m.payments {
		if p.Flow == Order && p.Reference == query.Get("external_reference") && !p.created.Before(begin) &&
			!p.created.After(end) {
			orders = append(orders, orderOf(p))
		}
	}
	reply(w, http.StatusOK, fmt.Appendf(nil, `{"data":%s,"paging":{"total":"%d"}}`, encode(orders), len(orders)))
}

// searchIndex finds payments by the time of their last update, without reading those that a page leaves out.
type searchIndex struct {
	versions []payment // of all payments, oldest first
	shown    []int     // by a payment's number, the place in versions of the one that the search shows
	counts   fenwick   // 1 for each of those places, as far as the search has come
}

func (x *searchIndex) add(p payment) { x.versions = append(x.versions, p) }

// find counts the payments that were last updated in a closed range. Nth returns one of them, oldest first.
func (x *searchIndex) find(m *Mock, from, to time.Time) (total int, nth func(int) payment) {
	for end := len(listed(m, x.versions)); len(x.counts) < end; x.counts.push(1) {
		place := len(x.counts)
		if number := x.versions[place].number; number < len(x.shown) {
			x.counts.add(x.shown[number], -1)
			x.shown[number] = place
		} else {
			x.shown = append(x.shown, place)
		}
	}
	first, end := span(x.versions[:len(x.counts)], from, to)
	earlier := x.counts.sum(first)
	return x.counts.sum(end) - earlier, func(n int) payment {
		return x.versions[first+sort.Search(end-first, func(i int) bool { return x.counts.sum(first+i+1) > earlier+n })]
	}
}

// fenwick is a Fenwick tree: a list of numbers in which a change and a sum both take logarithmic time.
type fenwick []int

func (f *fenwick) push(value int) {
	n := len(*f) + 1
	*f = append(*f, value+f.sum(n-1)-f.sum(n&(n-1)))
}

func (f *fenwick) add(place, delta int) {
	for n := place + 1; n <= len(*f); n += n & -n {
		(*f)[n-1] += delta
	}
}

// sum adds up the first n numbers.
func (f *fenwick) sum(n int) (total int) {
	for ; n > 0; n &= n - 1 {
		total += (*f)[n-1]
	}
	return total
}
