package providertest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Paddle returns a provider with transactions, their adjustments and the list of events. No adjustment
// changes a transaction's status. A chargeback takes the money at once, so a Disputed payment is
// charged back already and Lost adds nothing; one that is Won has its chargeback reversed.
// A payment that has Failed is "canceled", and one that is Processing is "billed".
func Paddle(options Options) *Mock { return newMock(&paddle{}, options) }

type paddle struct{ events []paddleEvent }

type paddleEvent struct {
	id, eventType string
	at            time.Time
	data          []byte
}

func (e paddleEvent) changedAt() time.Time { return e.at }

// body has a notification's id only in a webhook, so the list's copy has other bytes.
func (e paddleEvent) body(isWebhook bool) []byte {
	return fmt.Appendf(nil, `{"event_id":%q,"event_type":%q,"occurred_at":%q,%s"data":%s}`,
		e.id, e.eventType, paddleDate(e.at), onlyIf(isWebhook, `"notification_id":"ntf%s",`, e.id[len("evt"):]), e.data)
}

func (*paddle) settings(string) webhook.SourceSettings {
	return webhook.SourceSettings{Provider: "paddle", Reconcile: &webhook.Reconcile{}}
}

func (*paddle) currency() string { return "USD" }

func paddleID(prefix string, number int) string {
	return fmt.Sprintf("%s_01hmock%019d", prefix, number)
}

// paddleEventID is a ULID as the real ones are: ten characters of time in milliseconds, then sixteen more.
func paddleEventID(at time.Time, serial int) string {
	const alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	var millis [10]byte
	for i := range millis {
		millis[i] = alphabet[at.UnixMilli()>>(5*(len(millis)-1-i))&31]
	}
	return fmt.Sprintf("evt_%s%016d", millis[:], serial)
}

func (*paddle) ids(s Sale, number int) []string {
	if s.Flow != Direct || s.Account != "" {
		return nil
	}
	return []string{paddleID("txn", number)}
}

func (*paddle) subscriptionID(number int) string { return paddleID("sub", number) }

func (*paddle) allows(p payment, to Stage) bool {
	return to != Expired && to != Authorized && (to != Failed || !p.isRenewal() || p.stage == Declined)
}

func (*paddle) status(p payment) string { return paddleStatus(p) }

func (*paddle) truth(p payment) Truth {
	truth := Truth{Shape: p.takenAtOnce(), IDs: []string{p.id}, unlinked: p.Subscribes && !p.wasPaid()}
	if p.stage == Failed && !p.isRenewal() {
		truth.State = "cancelled"
	}
	return truth
}

func (pd *paddle) publish(c change) (news []Notification) {
	enter := func(eventType string, data []byte) {
		event := paddleEvent{paddleEventID(c.updated, len(pd.events)+1), eventType, c.updated, data}
		pd.events = append(pd.events, event)
		body := event.body(true)
		news = append(news, Notification{Body: body, sign: func(at time.Time) http.Header {
			return http.Header{
				"Paddle-Signature": {
					fmt.Sprintf("ts=%d;h1=%x", at.Unix(), c.mac(fmt.Sprintf("%d:%s", at.Unix(), body))),
				},
			}
		}})
	}
	transaction, adjustments := paddleTransaction(c.payment, paddleStatus(c.payment), ""), paddleAdjustments(c.payment)
	switch last := len(adjustments) - 1; {
	case c.isRefund:
		requested := adjustments[last]
		requested.status = "pending_approval"
		enter("adjustment.created", requested.body())
		enter("adjustment.updated", adjustments[last].body())
	case c.stage == Won:
		enter("adjustment.created", adjustments[last].body())
		enter("adjustment.updated", adjustments[last-1].body())
	case c.stage == Lost:
	case c.dispute() != "":
		enter("adjustment.created", adjustments[last].body())
	case c.stage == Pending:
		enter("transaction.created", transaction)
	case c.stage == Declined:
		enter("transaction.payment_failed", transaction)
	case c.stage == Paid:
		enter("transaction.paid", paddleTransaction(c.payment, "paid", ""))
		fallthrough
	default:
		enter("transaction."+paddleStatus(c.payment), transaction)
	}
	return news
}

func (*paddle) authorized(r *http.Request) bool { return hasBearer(r) }

func (*paddle) refuse(w http.ResponseWriter, status int, message string) {
	errorType, code := "request_error", strings.ToLower(strings.ReplaceAll(http.StatusText(status), " ", "_"))
	if status >= 500 {
		errorType = "api_error"
	}
	reply(w, status,
		fmt.Appendf(nil, `{"error":{"type":%q,"code":%q,"detail":%s},"meta":{"request_id":"mock"}}`, errorType, code,
			encode(message)))
}

func (pd *paddle) route(routes *http.ServeMux, m *Mock) {
	m.serveObject(routes, "/transactions/{id}", func(r *http.Request, _ string, p payment) []byte {
		// Paddle's libraries ask with the singular, and its pages with the plural.
		adjustments, asked :=
			paddleAdjustments(p), includes(r, "include", "adjustment") || includes(r, "include", "adjustments")
		included := onlyIf(asked && len(adjustments) > 0, `,"adjustments":%s`,
			array(adjustments, paddleAdjustment.body)) +
			onlyIf(includes(r, "include", "adjustments_totals"), `,"adjustments_totals":%s`, paddleAdjustmentTotals(p))
		return fmt.Appendf(nil, `{"data":%s,"meta":{"request_id":"mock"}}`,
			paddleTransaction(p, paddleStatus(p), included))
	})
	m.serveObject(routes, "/subscriptions/{id}", func(_ *http.Request, id string, p payment) []byte {
		if id != pd.subscriptionID(p.number) {
			return nil
		}
		return fmt.Appendf(nil, `{"data":{"id":%q,"status":"active"}}`, id)
	})
	routes.HandleFunc("GET /transactions", func(w http.ResponseWriter, r *http.Request) {
		transactions := array(m.paymentsOf(r.URL.Query().Get("subscription_id")), func(p payment) []byte {
			return paddleTransaction(p, paddleStatus(p), "")
		})
		reply(w, http.StatusOK, fmt.Appendf(nil, `{"data":%s}`, transactions))
	})
	routes.HandleFunc("GET /events", func(w http.ResponseWriter, r *http.Request) { pd.listEvents(w, r, m) })
}

// listEvents has no filter of time. Its next link is there even on the last page.
func (pd *paddle) listEvents(w http.ResponseWriter, r *http.Request, m *Mock) {
	now, query := m.options.Now(), r.URL.Query()
	kept := within(listed(m, pd.events), now.Add(-90*webhook.Day), now)
	size, sizeOK := number(r, "per_page", 50)
	order, after := cmp.Or(query.Get("order_by"), "id[DESC]"), query.Get("after")
	if !sizeOK || size < 1 || order != "id[ASC]" && order != "id[DESC]" ||
		query.Has("after") && len(after) != len(paddleEventID(now, 0)) {
		pd.refuse(w, http.StatusBadRequest, "Invalid request.")
		return
	}
	size = min(size, 200, m.options.PageSize)
	place, found := slices.BinarySearchFunc(kept, after, func(e paddleEvent, id string) int {
		return strings.Compare(e.id, id)
	})
	var page []paddleEvent
	if order == "id[ASC]" {
		if found {
			place++
		}
		kept = kept[place:]
		page = kept[:min(size, len(kept))]
	} else {
		if after != "" {
			kept = kept[:place]
		}
		page = newestFirst(kept, 0, size)
	}
	if len(page) > 0 {
		query.Set("after", page[len(page)-1].id)
	}
	reply(w, http.StatusOK,
		fmt.Appendf(nil,
			`{"data":%s,"meta":{"request_id":"mock","pagination":{"per_page":%d,"next":%q,"has_more":%t,"estimated_total":%d}}}`, array(page, func(e paddleEvent) []byte { return e.body(false) }), size,
			"https://api.paddle.com/events?"+query.Encode(), len(page) < len(kept), len(kept)))
}
