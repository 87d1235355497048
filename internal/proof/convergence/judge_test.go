//go:build unix

package convergence

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/receiver"
)

// verdict compares the shop's orders and payments with their providers.
type verdict struct {
	bySource map[*scenario]*paymentCounts
	byPlan   map[plan]*orderCounts
	wrong    []mistake
}

type paymentCounts struct {
	payments, wrong, paidTwice, plainHasWrong int
	hiddenDisputes                            int // that were won before any lookup saw them, and left no trace
}

type orderCounts struct {
	orders, wrong, shipped, shippedTwice int
	states                               map[receiver.OrderState]int // the true ones
}

type mistake struct {
	purchase *purchase
	what     string
}

// judge is for a world whose providers have made their last change.
func (w *world) judge() verdict {
	list, err := client.Call[[]order](w.ctx, w.shop.api, http.MethodGet, "/orders", nil)
	servertest.Must(w.t, err)
	if len(list) != len(w.purchases) {
		w.t.Fatalf("the shop has %d orders of %d", len(list), len(w.purchases))
	}
	held := map[string]order{}
	for _, o := range list {
		held[o.Reference] = o
	}
	v := verdict{bySource: map[*scenario]*paymentCounts{}, byPlan: map[plan]*orderCounts{}}
	for _, s := range w.scenarios {
		v.bySource[s] = &paymentCounts{}
	}
	for _, each := range plans {
		v.byPlan[each] = &orderCounts{states: map[receiver.OrderState]int{}}
	}
	servertest.Must(w.t, w.books.read(w.ctx, time.Now(), func() {
		for _, p := range w.purchases {
			v.add(p, held[p.Reference])
		}
	}))
	return v
}

func (v *verdict) add(p *purchase, held order) {
	for _, each := range p.payments {
		counts := v.bySource[each.scenario]
		if what := each.judge(counts, p.Reference); what != "" {
			counts.wrong++
			v.wrong = append(v.wrong, mistake{p, fmt.Sprintf("%s at %s: %s", each.id, each.source, what)})
		}
	}
	counts := v.byPlan[p.plan]
	counts.orders++
	counts.states[p.truth().state]++
	if held.Shipments > 0 {
		counts.shipped++
	}
	if held.Shipments > 1 {
		counts.shippedTwice++
	}
	if what := p.fault(held); what != "" {
		counts.wrong++
		v.wrong = append(v.wrong, mistake{p, what})
	}
}

// shapeOf spells an amount that is null as -1, so that it equals no true one.
func shapeOf(p receiver.Payment) providertest.Shape {
	amount := func(n *int64) int64 {
		if n == nil {
			return -1
		}
		return *n
	}
	return providertest.Shape{
		State: string(p.State), Amount: amount(p.Amount), Refunded: amount(p.Refunded),
		Currency: p.Currency, Reference: p.Reference, Dispute: string(p.Dispute),
	}
}

// history sums up all that Chasqui has told the shop about one payment's money, under any of its ids.
type history struct {
	ids, paidIDs             int
	disputed, wrongReference bool
	latest                   announcement // the one with the highest version
}

func (s *scenario) historyOf(reference string, ids []string) (h history) {
	for _, id := range ids {
		told := s.books.announced[paymentKey{s.source, id}]
		if len(told) > 0 {
			h.ids++
		}
		if slices.ContainsFunc(told, func(p announcement) bool { return p.State == receiver.Paid }) {
			h.paidIDs++
		}
		for _, p := range told {
			h.disputed = h.disputed || p.Dispute != ""
			h.wrongReference = h.wrongReference || p.Reference != "" && p.Reference != reference
			if p.version >= h.latest.version {
				h.latest = p
			}
		}
	}
	return h
}

// judge counts a payment, and says what is wrong with it or returns "".
func (p *payment) judge(counts *paymentCounts, reference string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts.payments++
	truth := p.mock.Truth(p.id)
	if p.plain[p.id] != truth.Shape {
		counts.plainHasWrong++
	}
	told := p.historyOf(reference, truth.IDs)
	if told.paidIDs > 1 {
		counts.paidTwice++
	}
	// A restore can lose the only sight of a dispute that has left no trace at the provider.
	if truth.DisputeHidden && (!told.disputed || p.restores > 0 && told.latest.Dispute == "") {
		truth.Dispute = ""
		counts.hiddenDisputes++
	}
	truth.Reference = reference
	ids := 1
	if truth.Silent {
		ids = 0
	}
	switch got := shapeOf(told.latest.Payment); {
	case told.ids != ids:
		return fmt.Sprintf("it was announced under %d ids; want %d like %+v", told.ids, ids, truth.Shape)
	case told.wrongReference:
		return "it was announced with another order's reference"
	case !truth.Silent && got != truth.Shape:
		return fmt.Sprintf("it is %+v; want %+v", got, truth.Shape)
	case told.latest.Subscription != truth.Subscription:
		return fmt.Sprintf("its subscription is %q; want %q", told.latest.Subscription, truth.Subscription)
	}
	return ""
}
