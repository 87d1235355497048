package simulation

import (
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// paymentPolls is how long a payment can go on changing.
const paymentPolls = 80

// stage is a payment at one point of its life.
type stage struct {
	state    webhook.PaymentState
	refunded int64
	dispute  webhook.Dispute
}

var (
	pending = stage{state: webhook.PaymentPending}
	paid    = stage{state: webhook.PaymentPaid}
	lives   = [][]stage{
		{pending},
		{pending, {state: webhook.PaymentFailed}},
		{pending, paid},
		{pending, paid},
		{paid},
		{pending, {state: webhook.PaymentAuthorized}, paid},
		{pending, paid, {state: webhook.PaymentPaid, refunded: 30}, {state: webhook.PaymentRefunded, refunded: 100}},
		{paid, {state: webhook.PaymentPaid, refunded: 30}},
		{
			paid, {state: webhook.PaymentPaid, dispute: webhook.DisputeOpen},
			{state: webhook.PaymentChargedBack, dispute: webhook.DisputeLost},
		},
	}
)

// sale is a payment at its provider, and what Chasqui and the shop have made of it.
type sale struct {
	id   string
	life []stage
	step int // where it is in its life
	// old marks a payment from before the source, which a backfill imports and which must never be announced.
	old bool
	// lapsed means that its watch may have been ended, by an operator or by the clock, so the application must put it
	// again.
	lapsed bool

	// askedAt is when its last lookup began. hintedAt is when the last new webhook that was acknowledged had been sent.
	askedAt, hintedAt time.Time

	announced     *event // the newest payment.reconciled in the feed
	announcedStep int
	atShop        *event // the newest that the shop has accepted
}

// change is one entry of a provider's history.
type change struct {
	payment *sale
	step    int
}

func (pay *sale) finding(step int) payment.Finding {
	s := pay.life[step]
	return payment.Finding{
		Status: string(s.state), Final: s.state != webhook.PaymentPending && s.state != webhook.PaymentAuthorized,
		Fingerprint: fmt.Sprint(s), Body: fmt.Appendf(nil, `{"id":%q,"step":%d}`, pay.id, step),
		Payment: &webhook.Payment{
			State: s.state, Amount: new(int64(100)), Refunded: &s.refunded, Currency: new("USD"),
			Dispute: webhook.NullIfZero(s.dispute),
		},
	}
}

func (w *world) beginPayment() {
	p := pick(w, w.providers...)
	pay := &sale{id: w.newID("pay"), life: pick(w, lives...), old: w.oneIn(30)}
	p.add(pay)
	if pay.old {
		pay.life = []stage{paid}
		p.putWatch(pay, pay.id)
		return
	}
	// Without a list, only the application's watch finds a payment whose webhooks are all lost.
	if p.kind.list == noList || w.oneIn(3) {
		id := pay.id
		if p.kind.sessions {
			id = "session:" + id
		}
		w.after(w.inWave(w.upTo(2*time.Second), time.Second), func() { p.putWatch(pay, id) })
	}
	p.advance(pay, 0)
}

// beginPlainPayment is the commonest payment, and the cheapest to simulate: it is paid at once, nobody
// watches it, and its provider has a list.
func (w *world) beginPlainPayment() {
	p := pick(w, w.providers...)
	for p.kind.list == noList {
		p = pick(w, w.providers...)
	}
	pay := &sale{id: w.newID("pay"), life: []stage{paid}}
	p.add(pay)
	w.counts["payments that are plain"]++
	p.advance(pay, 0)
}

func (p *provider) add(pay *sale) {
	p.payments, p.byID[pay.id] = append(p.payments, pay), pay
	p.w.counts[countPayments]++
}

// advance moves a payment to a step of its life. Many changes come so soon that they meet a lookup in flight.
func (p *provider) advance(pay *sale, step int) {
	w, c := p.w, change{pay, step}
	pay.step, p.changes = step, append(p.changes, c)
	w.tracef("%s of %s reaches step %d", pay.id, p.id, step)
	if w.Float64() >= p.dropped {
		for range pick(w, 1, 1, 1, 2) {
			w.after(w.inWave(w.upTo(pick(w, 100*time.Millisecond, 3*time.Second)), answerWave),
				func() { p.sendWebhook(c) })
		}
	}
	if step+1 < len(pay.life) {
		w.errands++
		longest := pick(w, time.Second, w.polls(paymentPolls/8))
		w.after(w.inWave(w.upTo(longest), longest/2), func() {
			w.errands--
			p.advance(pay, step+1)
		})
	}
}

func (p *provider) arrival(c change) webhook.Arrival {
	key, named := fmt.Sprint(c.payment.id, ".", c.step), c.payment.id
	if p.kind.orders && c.step%2 == 1 {
		named = "order:" + named
	}
	if p.kind.sessions && c.step > 1 {
		named = "session:" + named
	}
	return webhook.Arrival{
		Key: key, EventID: key, Type: "payment.updated", PaymentID: c.payment.id,
		Hint: webhook.Hint{PaymentID: named, Signed: true}, ContentType: "application/json",
		Body: fmt.Appendf(nil, `{"event":%q}`, key),
	}
}

// sendWebhook does what the inbox does with a webhook whose signature is right.
func (p *provider) sendWebhook(c change) {
	w := p.w
	w.insist(func(to *process, succeeded func()) {
		source, err := to.store.FindSource(ctx, p.id)
		if w.expect(err, apperr.CodeNotFound); err == nil {
			entries := []webhook.Entry{p.arrival(c).Entry(p.id, p.kind.name)}
			sent, s := w.now, &store.Submission{Tenant: p.tenant.name, Source: source, Entries: entries}
			w.offer(to, p.tenant, s, func() {
				if succeeded(); !s.Receipts[0].Duplicate && entries[0].Hint.PaymentID == c.payment.id {
					c.payment.hintedAt, p.hinted = latest(c.payment.hintedAt, sent), append(p.hinted, c.payment)
				}
			})
		}
	})
}

// putWatch watches a payment under one of its ids, which also sends its undelivered events again.
func (p *provider) putWatch(pay *sale, id string) {
	w, t := p.w, p.tenant
	w.persist(func() bool {
		w.followFeed(t)
		var deliveries []*delivery
		for _, e := range t.byResource[pay.id] {
			deliveries = append(deliveries, e.deliveries...)
		}
		deliveries = w.refreshUndelivered(deliveries)
		var watch webhook.Watch
		committed := w.command(t, "watch", id, func(s *store.Store) (err error) {
			watch, err = s.PutWatch(ctx, t.name, p.id, id, webhook.WatchRequest{Backfill: pay.old})
			return err
		})
		for _, d := range deliveries {
			if committed && (id == pay.id || watch.SameAs == pay.id) && !d.to.closed() {
				w.obey(d, resend)
			}
		}
		return committed
	})
}

// lapse marks the payments that Chasqui has yet to see in their last state.
func (p *provider) lapse() {
	for _, pay := range p.payments {
		pay.lapsed = pay.lapsed || pay.announced == nil || pay.announcedStep < len(pay.life)-1
	}
}
