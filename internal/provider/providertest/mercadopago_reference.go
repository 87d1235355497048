package providertest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// searchByReference finds the payments that were made in a span of time, newest first. No document says how the
// reference is compared, so it is as loose as could be: a part of it in either case is enough.
func (mp *mercadoPago) searchByReference(w http.ResponseWriter, r *http.Request, m *Mock) {
	query := r.URL.Query()
	offset, offsetOK := number(r, "offset", 0)
	begin, beginErr := time.Parse(mercadoPagoTime, query.Get("begin_date"))
	end, endErr := time.Parse(mercadoPagoTime, query.Get("end_date"))
	if !offsetOK || beginErr != nil || endErr != nil || query.Get("range") != "date_created" {
		mp.refuse(w, http.StatusBadRequest, "Params Error")
		return
	}
	wanted, results := strings.ToLower(query.Get("external_reference")), []mercadoPagoPayment{}
	for _, p := range slices.Backward(m.payments) {
		if strings.Contains(strings.ToLower(p.Reference), wanted) && !p.created.Before(begin) && !p.created.After(end) {
			results = append(results, paymentOf(p, p.major))
		}
	}
	total := len(results)
	reply(w, http.StatusOK, fmt.Appendf(nil, `{"paging":{"total":%d,"offset":%d},"results":%s}`, total, offset,
		encode(results[min(offset, total):min(offset+min(m.options.PageSize, 50), total)])))
}
