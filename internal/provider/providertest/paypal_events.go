package providertest

import (
	"fmt"
	"net/http"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type payPalEvent struct {
	serial int
	at     time.Time
	body   []byte
}

func (e payPalEvent) changedAt() time.Time { return e.at }

func (pp *payPal) publish(c change) (news []Notification) {
	enter := func(eventType, resourceType string, resource []byte) {
		serial := len(pp.events)
		id := fmt.Sprintf("WH-%s-%s", payPalID("4E", serial), payPalID("9E", c.number))
		body := fmt.Appendf(nil,
			`{"id":%q,"event_version":"1.0","create_time":%q,"resource_type":%q,"event_type":%q,"resource":%s,"links":[%s]}`, id, c.updated.UTC().Format("2006-01-02T15:04:05.000Z"), resourceType, eventType, resource, payPalLink("self", "/v1/notifications/webhooks-events/"+id))
		pp.events = append(pp.events, payPalEvent{serial, c.updated, body})
		news = append(news,
			Notification{Body: body, sign: func(at time.Time) http.Header {
				return pp.sign(serial, at, c.secret, body)
			}})
	}
	p := c.payment
	if c.Flow == Order && c.isFirstAttempt {
		approved := p
		approved.stage, approved.authorized = Declined, false
		enter("CHECKOUT.ORDER.APPROVED", "checkout-order", payPalOrder(approved))
	}
	switch {
	case c.isRefund:
		enter("PAYMENT.CAPTURE.REFUNDED", "refund", payPalRefund(p, len(p.refunds)-1))
	case c.dispute() == "open":
		enter("CUSTOMER.DISPUTE.CREATED", "dispute", payPalDispute(p, true))
	case c.dispute() != "":
		enter("CUSTOMER.DISPUTE.RESOLVED", "dispute", payPalDispute(p, true))
		if c.stage == Lost {
			enter("PAYMENT.CAPTURE.REVERSED", "refund", payPalReversal(p))
		}
	case c.stage == Authorized:
		enter("PAYMENT.AUTHORIZATION.CREATED", "authorization", payPalAuthorization(p, true))
	case c.stage == Cancelled:
		enter("PAYMENT.AUTHORIZATION.VOIDED", "authorization", payPalAuthorization(p, true))
	case c.ofSubscription():
		enter("PAYMENT.SALE."+strings.Replace(captureStatus(p), "DECLINED", "DENIED", 1), "sale", pp.sale(p))
	case c.stage == Failed && c.number%2 == 1: // PayPal's pages have both words
		enter("PAYMENT.CAPTURE.DENIED", "capture", payPalCapture(p, true))
	case hasCapture(p):
		enter("PAYMENT.CAPTURE."+captureStatus(p), "capture", payPalCapture(p, true))
	}
	return news
}

// listEvents is newest first, and is paged only by its next link, which names the real host.
func (pp *payPal) listEvents(w http.ResponseWriter, r *http.Request, m *Mock) {
	now, query := m.options.Now(), r.URL.Query()
	size, sizeOK := number(r, "page_size", 10)
	before, beforeOK := number(r, "index_id", len(pp.events))
	from, fromOK := moment(r, "start_time", time.Time{})
	to, toOK := moment(r, "end_time", now)
	if !sizeOK || !beforeOK || !fromOK || !toOK || size < 1 || to.Before(from) {
		pp.refuse(w, http.StatusBadRequest, "Invalid page size, range or cursor")
		return
	}
	kept := within(within(listed(m, pp.events), now.Add(-30*webhook.Day), now), from, to)
	kept = kept[:sort.Search(len(kept), func(i int) bool { return kept[i].serial >= before })]
	page, next := newestFirst(kept, 0, min(size, m.options.PageSize)), ""
	if len(page) < len(kept) {
		query.Set("move_to", "next")
		query.Set("index_id", strconv.Itoa(page[len(page)-1].serial))
		next = payPalLink("next", r.URL.Path+"?"+query.Encode())
	}
	reply(w, http.StatusOK,
		fmt.Appendf(nil, `{"events":%s,"count":%d,"links":[%s]}`,
			array(page, func(e payPalEvent) []byte { return e.body }), len(page), next))
}
