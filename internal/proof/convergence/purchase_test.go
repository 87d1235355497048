//go:build unix

package convergence

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// plan is the way in which a customer sets out to pay an order. Each of its payments then has a life of its own.
type plan string

const (
	single       plan = "one payment"
	split        plan = "split"
	twoProviders plan = "two providers"
	double       plan = "double"
	short        plan = "short"
	late         plan = "late"
	foreign      plan = "other currency"
	subscription plan = "subscription"
)

var plans = []plan{single, split, twoProviders, double, short, late, foreign, subscription}

// purchase is an order, and the payments that its customer makes.
type purchase struct {
	order
	plan     plan
	payments []*payment // The shop gives the first as the order's checkout.
}

// payment is one of a purchase's, at one source. Its id, its watch and wasPaid are guarded by the world's mutex.
type payment struct {
	*scenario
	sale   providertest.Sale
	name   string // decides its life and the fates of its webhooks
	smooth bool   // It is simply paid.
	sent   int

	id        string // empty until it has begun
	watchedAt time.Time
	wasPaid   bool
}

// drawPurchase decides an order whose first payment is at this source.
func (s *scenario) drawPurchase(reference string) *purchase {
	random := s.random(reference)
	p := &purchase{plan: single}
	first := p.add(s, s.sale(random, reference))
	p.order = order{Reference: reference, Amount: first.sale.Amount, Currency: first.sale.Currency}
	switch {
	case p.Amount == 0: // A coupon has made the Session free, which the shop's price does not know.
		p.Amount = 100
	case s.bills && random.IntN(3) == 0:
		p.plan, first.sale.Subscribes, first.sale.Reference = subscription, true, reference
	case random.IntN(2) == 0:
		p.plan = pick(random, split, twoProviders, double, short, late, foreign)
	}
	another := func(at *scenario, amount int64) {
		sale := at.sale(random, reference)
		sale.Amount, sale.Currency = amount, p.Currency
		p.add(at, sale)
	}
	rest := 100 + random.Int64N(100_000)
	switch p.plan {
	case split:
		p.Amount += rest
		another(s, rest)
	case twoProviders:
		p.Amount += rest
		another(s.otherThatTakes(random, p.Currency), rest)
	case double:
		another(pick(random, s, s.otherThatTakes(random, p.Currency)), p.Amount)
	case short:
		p.Amount += pick(random, 1, rest)
	case foreign:
		for p.Currency == first.sale.Currency {
			p.Currency = pick(random, providertest.Currencies...)
		}
		if random.IntN(2) == 0 {
			another(s.otherThatTakes(random, p.Currency), p.Amount)
		}
	default:
	}
	for i, each := range p.payments {
		each.name, each.smooth = fmt.Sprint(reference, "-", i), len(p.payments) > 1 && random.IntN(2) == 0
	}
	return p
}

func (p *purchase) add(at *scenario, sale providertest.Sale) *payment {
	p.payments = append(p.payments, &payment{scenario: at, sale: sale})
	return p.payments[len(p.payments)-1]
}

func (s *scenario) otherThatTakes(random *rand.Rand, currency string) *scenario {
	return pick(random, slices.DeleteFunc(slices.Clone(s.scenarios), func(other *scenario) bool {
		return other.name == s.name || other.currencies != nil && !slices.Contains(other.currencies, currency)
	})...)
}

// buy takes an order and its payments through their lives.
func (w *world) buy(p *purchase) error {
	first := p.payments[0]
	random := first.random(p.Reference + " timing")
	if err := first.begin(); err != nil {
		return err
	}
	p.Source, p.PaymentID, p.Account = first.source, first.id, first.sale.Account
	if p.plan == late {
		p.ExpiresAt = time.Now().Add(2 * longestStep).Truncate(time.Second).UTC()
	}
	place := func() error { return w.place(p.order) }
	timing := random.IntN(8)
	putLast, putFirst := timing == 0, timing > 1
	if putFirst {
		if err := place(); err != nil {
			return err
		}
		if err := w.awaitStart(p, first); err != nil {
			return err
		}
	} else if !putLast { // News of the payments can reach Chasqui before their order does.
		w.after(upTo(random, longestDelay), place)
	}
	if p.plan == late {
		<-time.After(time.Until(p.ExpiresAt) + upTo(random, longestStep))
	}
	var lives errgroup.Group
	for _, further := range p.payments[1:] {
		lives.Go(func() error { return w.payFurther(p, further) })
	}
	lives.Go(func() error {
		if err := first.live(); err != nil || p.plan != subscription || !first.wasPaid {
			return err
		}
		return w.renew(p, 1+random.IntN(2))
	})
	if err := lives.Wait(); err != nil || !putLast {
		return err
	}
	<-time.After(upTo(random, longestDelay))
	return place()
}

// renew charges for the further periods of a subscription.
func (w *world) renew(p *purchase, times int) error {
	first := p.payments[0]
	sale := first.sale
	sale.Flow, sale.Subscribes, sale.Renews = providertest.Direct, false, first.id
	for i := range times {
		w.mu.Lock()
		renewal := p.add(first.scenario, sale)
		renewal.name = fmt.Sprint(p.Reference, "-renewal-", i)
		w.mu.Unlock()
		if err := w.payFurther(p, renewal); err != nil {
			return err
		}
	}
	return nil
}

// payFurther makes a payment after the first. It is watched only if no list would bring it with its reference.
func (w *world) payFurther(p *purchase, further *payment) error {
	if err := further.begin(); err != nil {
		return err
	}
	if further.unlisted || further.sale.Reference == "" {
		if err := further.watch(webhook.WatchRequest{Reference: p.Reference}); err != nil {
			return err
		}
		if err := w.awaitStart(p, further); err != nil {
			return err
		}
	}
	return further.live()
}

func (w *world) place(o order) error {
	return insist(w.ctx, func() error {
		_, err := client.Call[order](w.ctx, w.shop.api, http.MethodPost, "/orders", o)
		return err
	})
}

// awaitStart returns once a payment is watched and the shop has heard of its first lookup. A watch is a hint, so one
// that came after the payment's last change would hide whatever Chasqui had missed. An open Checkout Session or PayPal
// order sends nothing, so there only the watch is awaited.
func (w *world) awaitStart(p *purchase, of *payment) error {
	truth := of.mock.Truth(of.id)
	err := w.books.await(w.ctx, func() bool {
		return !w.books.unwatched[p.Reference] && (truth.Silent || slices.ContainsFunc(truth.IDs, func(id string) bool {
			return len(w.books.announced[paymentKey{of.source, id}]) > 0
		}))
	})
	if err != nil {
		return fmt.Errorf("waiting for the watch and the first state of %s: %w\n%s", of.name, err, w.trace(p))
	}
	return nil
}

func (p *payment) watch(request webhook.WatchRequest) error {
	request.Account = p.sale.Account
	path := client.Tenant(shopTenant, "sources", p.source, "watches", p.id)
	err := insist(p.ctx, func() error {
		_, err := client.Call[webhook.Watch](p.ctx, p.nodes[0].api, http.MethodPut, path, request)
		return err
	})
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	p.watchedAt = time.Now()
	return err
}

func (p *payment) renews() bool { return p.sale.Renews != "" }

func (p *payment) begin() error {
	id, news := p.mock.Begin(p.sale)
	p.world.mu.Lock()
	p.id = id
	p.world.mu.Unlock()
	p.believe(id, p.mock.Truth(id).Shape)
	return p.sendAll(news)
}

func (p *payment) sendAll(news []providertest.Notification) error {
	for _, n := range news {
		p.sent++
		if err := p.send(fmt.Sprint(p.name, "-", p.sent), n); err != nil {
			return err
		}
	}
	return nil
}

// live takes a payment that has begun through its changes.
func (p *payment) live() error {
	random := p.random(p.name)
	changes := life(random, p.sale)
	if p.smooth {
		changes = []choice{{{To: providertest.Paid}}}
	}
	for _, steps := range changes {
		steps = slices.DeleteFunc(slices.Clone(steps), func(step providertest.Transition) bool {
			return !p.mock.Allows(p.id, step)
		})
		if len(steps) == 0 {
			continue
		}
		step := pick(random, steps...)
		<-time.After(upTo(random, longestStep))
		p.world.mu.Lock()
		p.wasPaid = p.wasPaid || step.To == providertest.Paid
		p.world.mu.Unlock()
		if err := p.sendAll(p.mock.Apply(p.id, step)); err != nil {
			return err
		}
	}
	return nil
}
