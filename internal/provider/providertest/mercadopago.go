package providertest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// MercadoPago returns a provider with payments and their search. Its ids are numbers beyond 2^53,
// its times are whole seconds, and its notifications hold no status.
func MercadoPago(options Options) *Mock { return newMock(mercadoPago{}, options) }

type mercadoPago struct{}

type mercadoPagoPayment struct {
	ID              json.Number `json:"id"`
	Status          string      `json:"status"`
	StatusDetail    string      `json:"status_detail"`
	CurrencyID      string      `json:"currency_id"`
	Amount          json.Number `json:"transaction_amount"`
	Refunded        json.Number `json:"transaction_amount_refunded"`
	DateCreated     string      `json:"date_created"`
	DateLastUpdated string      `json:"date_last_updated"`
}

const (
	mercadoPagoTime      = "2006-01-02T15:04:05.000Z07:00"
	firstMercadoPagoID   = int64(1<<53 + 1)
	firstNotificationID  = int64(1<<54 + 1)
	mercadoPagoUTCOffset = -4 * 60 * 60
)

func (mercadoPago) settings() webhook.SourceSettings {
	return webhook.SourceSettings{Provider: "mercadopago", Reconcile: &webhook.Reconcile{}}
}

func (mercadoPago) paymentID(number int) string {
	return strconv.FormatInt(firstMercadoPagoID+int64(number), 10)
}

func (mercadoPago) statusAndDetail(p payment) (status, detail string) {
	switch {
	case p.stage == Pending:
		return "pending", "pending_waiting_payment"
	case p.stage == Processing:
		return "in_process", "pending_contingency"
	case p.stage == Failed:
		return "rejected", "cc_rejected_other_reason"
	case p.stage == Disputed:
		return "in_mediation", "pending"
	case p.refunded == p.amount:
		return "refunded", "refunded"
	case p.refunded > 0:
		return "approved", "partially_refunded"
	default:
		return "approved", "accredited"
	}
}

func (mp mercadoPago) status(p payment) string {
	status, _ := mp.statusAndDetail(p)
	return status
}

func (mercadoPago) read(answer []byte) (State, error) {
	var p mercadoPagoPayment
	if err := json.Unmarshal(answer, &p); err != nil {
		return State{}, err
	}
	refunded, err := p.Refunded.Float64()
	return State{ID: p.ID.String(), Status: p.Status, Refunded: int64(math.Round(refunded * 100))}, err
}

// payment spells amounts with so many decimals, or as few as needed for -1.
func (mp mercadoPago) payment(p payment, decimals int) mercadoPagoPayment {
	money := func(cents int64) json.Number {
		return json.Number(strconv.FormatFloat(float64(cents)/100, 'f', decimals, 64))
	}
	status, detail := mp.statusAndDetail(p)
	return mercadoPagoPayment{
		ID: json.Number(p.id), Status: status, StatusDetail: detail,
		CurrencyID: "PEN", Amount: money(p.amount), Refunded: money(p.refunded),
		DateCreated: mp.date(p.created), DateLastUpdated: mp.date(p.updated),
	}
}

func (mercadoPago) date(at time.Time) string {
	return at.Truncate(time.Second).In(time.FixedZone("", mercadoPagoUTCOffset)).Format(mercadoPagoTime)
}

func (mp mercadoPago) notify(c change) Notification {
	action := "payment.updated"
	if c.stage == Pending {
		action = "payment.created"
	}
	return Notification{
		Query: url.Values{"data.id": {c.id}, "type": {"payment"}},
		Body: fmt.Appendf(nil, `{"action":%q,"api_version":"v1","data":{"id":%q},"date_created":%q,"id":%d,"live_mode":false,"type":"payment","user_id":44444}`,
			action, c.id, mp.date(c.updated), firstNotificationID+int64(c.number)),
		sign: func(at time.Time) http.Header {
			requestID := rand.Text()
			signature := mac(fmt.Sprintf("id:%s;request-id:%s;ts:%d;", c.id, requestID, at.UnixMilli()))
			return http.Header{"X-Request-Id": {requestID}, "X-Signature": {fmt.Sprintf("ts=%d,v1=%x", at.UnixMilli(), signature)}}
		},
	}
}

func (mercadoPago) authorized(r *http.Request) bool {
	return r.Header.Get("Authorization") == "Bearer "+Token
}

func (mercadoPago) refuse(w http.ResponseWriter, status int, message string) {
	code := strings.ToLower(strings.ReplaceAll(http.StatusText(status), " ", "_"))
	reply(w, status, fmt.Appendf(nil, `{"message":%s,"error":%q,"status":%d,"cause":[]}`, encode(message), code, status))
}

func (mp mercadoPago) route(routes *http.ServeMux, m *Mock) {
	routes.HandleFunc("GET /v1/payments/{id}", func(w http.ResponseWriter, r *http.Request) {
		p, ok := m.find(r.PathValue("id"))
		if !ok {
			mp.refuse(w, http.StatusNotFound, "Payment not found")
			return
		}
		reply(w, http.StatusOK, encode(mp.payment(p, -1)))
	})
	routes.HandleFunc("GET /v1/payments/search", func(w http.ResponseWriter, r *http.Request) { mp.search(w, r, m) })
}

// search knows only the range date_last_updated. It spells amounts otherwise than a lookup does, as JSON allows.
func (mp mercadoPago) search(w http.ResponseWriter, r *http.Request, m *Mock) {
	query := r.URL.Query()
	limit, limitOK := number(r, "limit", 30)
	offset, offsetOK := number(r, "offset", 0)
	begin, beginErr := time.Parse(mercadoPagoTime, query.Get("begin_date"))
	end, endErr := time.Parse(mercadoPagoTime, query.Get("end_date"))
	sort, criteria := query.Get("sort"), query.Get("criteria")
	if !limitOK || !offsetOK || beginErr != nil || endErr != nil || query.Get("range") != "date_last_updated" ||
		sort != "date_last_updated" && sort != "id" || criteria != "asc" && criteria != "desc" {
		mp.refuse(w, http.StatusBadRequest, "Params Error")
		return
	}
	limit = min(limit, m.options.PageSize)

	listed := m.listed()
	inRange := within(listed, begin, end)
	var matching []*change
	for i := range inRange {
		if c := &inRange[i]; c.replacedBy == 0 || c.replacedBy >= len(listed) {
			matching = append(matching, c)
		}
	}
	if sort == "id" {
		slices.SortFunc(matching, func(a, b *change) int { return cmp.Compare(a.id, b.id) }) // ids are of one length
	}
	if criteria == "desc" {
		slices.Reverse(matching)
	}
	rest := matching[min(offset, len(matching)):]
	results := []mercadoPagoPayment{}
	for _, c := range rest[:min(limit, len(rest))] {
		results = append(results, mp.payment(c.payment, 2))
	}
	reply(w, http.StatusOK, fmt.Appendf(nil, `{"paging":{"total":%d,"limit":%d,"offset":%d},"results":%s}`, len(matching), limit, offset, encode(results)))
}
