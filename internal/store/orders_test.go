package store

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var onlyOrders = webhook.EndpointSettings{EventTypes: []string{webhook.TypeOrderReconciled}}

func (f *fixture) putOrderUntil(reference string, amount int64, expiry time.Time) webhook.OrderEntry {
	f.t.Helper()
	request := webhook.OrderRequest{Amount: amount, Currency: "ARS", ExpiresAt: webhook.Time(expiry)}
	o, _, err := f.PutOrder(ctx, shop, reference, request)
	f.must(err)
	return o
}

func (f *fixture) putOrder(reference string, amount int64) webhook.OrderEntry {
	f.t.Helper()
	return f.putOrderUntil(reference, amount, time.Time{})
}

func inPesos(state webhook.PaymentState, reference string, amount int64) webhook.Payment {
	return webhook.Payment{State: state, Amount: &amount, Currency: new("ARS"), Reference: webhook.NullIfZero(reference)}
}

// lookUpAs watches a payment, and has its lookup find the given shape.
func (f *fixture) lookUpAs(source *Source, id string, request webhook.WatchRequest, shape webhook.Payment) {
	f.t.Helper()
	f.advance(time.Second)
	ok(f.PutWatch(ctx, shop, source.ID, id, request))(f)
	answer := found(f.ask(source)[0], string(shape.State))
	answer.Finding.Payment, answer.Finding.Final = &shape, true
	f.ask(source, answer)
}

func (f *fixture) pay(source *Source, id string, state webhook.PaymentState, reference string, amount int64) {
	f.t.Helper()
	f.lookUpAs(source, id, webhook.WatchRequest{}, inPesos(state, reference, amount))
}

func (f *fixture) orderEvents(reference string) []webhook.Event {
	f.t.Helper()
	filter := webhook.EventFilter{Type: webhook.TypeOrderReconciled, ResourceID: reference}
	filter.Limit = webhook.MaxLimit
	events := ok(f.Events(ctx, shop, filter))(f).Data
	slices.Reverse(events)
	return events
}

// story lists the states that were sent of an order, oldest first, and checks that their versions rise.
func (f *fixture) story(reference string) (states []webhook.OrderState) {
	f.t.Helper()
	var last int64
	for _, e := range f.orderEvents(reference) {
		f.want(*e.Resource.Version > last, true)
		states, last = append(states, e.Order.State), *e.Resource.Version
	}
	return states
}

func TestOrderFollowsItsPaymentsAtEverySource(t *testing.T) {
	onBoth(t, func(f *fixture) {
		one, two := f.addSource("one", lookups()), f.addSource("two", lookups())
		f.pay(one, "p1", "paid", "A", 60)
		f.must(f.DeleteSource(ctx, act, "one"))
		// The first node has cached that the tenant has no orders.
		f.want(f.peer().putOrder("A", 100).Paid, 60)
		f.putOrder("B", 40)
		f.pay(two, "p2", "paid", "A", 40)
		f.putOrder("A", 100)
		renewal := inPesos("paid", "A", 100)
		renewal.Renewal = true
		f.lookUpAs(two, "p3", webhook.WatchRequest{}, renewal)
		f.want(f.story("A"), "[partly_paid paid]")

		f.lookUpAs(two, "p2", webhook.WatchRequest{Reference: "B"}, inPesos("paid", "A", 40))
		f.putOrder("A", 60)
		f.must(f.DeleteOrder(ctx, act, "A"))
		f.want(code(f.Order(ctx, shop, "A")), apperr.CodeNotFound)
		f.putOrder("A", 50)
		f.want(f.story("A"), "[partly_paid paid partly_paid paid overpaid]")
		f.lookUpAs(two, "p2", webhook.WatchRequest{Announce: true}, inPesos("paid", "A", 40))
		f.want(f.story("B"), "[open paid paid]")

		listed := func(filter webhook.OrderFilter) (references []string) {
			for _, o := range ok(f.Orders(ctx, shop, filter))(f).Data {
				references = append(references, o.Reference)
			}
			return references
		}
		recreated := ok(f.Order(ctx, shop, "A"))(f).CreatedAt
		f.want([][]string{
			listed(webhook.OrderFilter{}), listed(webhook.OrderFilter{State: "paid"}),
			listed(webhook.OrderFilter{Since: recreated}), listed(webhook.OrderFilter{Until: recreated}),
		}, "[[A B] [B] [A] [B]]")
	})
}

func TestFoldedPaymentSendsItsOrderInTheSameRound(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", onlyOrders)
		settings := webhook.SourceSettings{Provider: "adyen", Capture: "manual"}
		config := SourceConfig{SourceChange: webhook.SourceChange{SourceSettings: settings}}
		ok(f.CreateSource(ctx, act, "psp", config))(f)
		source := ok(f.FindSource(ctx, "psp"))(f)
		checkouts := []webhook.Checkout{{SourceID: "psp", ID: "p1"}}
		put(f.PutOrder(ctx, shop, "A", webhook.OrderRequest{Amount: 100, Currency: "ARS", Checkouts: checkouts}))(f)
		f.answer(200, f.poll()...)
		awaited := func() int { return len(ok(f.Watches(ctx, shop, "psp", webhook.WatchFilter{Open: true}))(f).Data) }
		f.want([]int{awaited(), ok(f.Unsettled(ctx, shop, "psp"))(f).Payments}, "[1 1]")
		capture := arrival("1", "p1")
		capture.Fact = `{"eventCode":"CAPTURE","pspReference":"c1","originalReference":"p1","success":"true",
			"value":"100","currency":"ARS"}`
		s := &Submission{Tenant: shop, Source: source, Entries: []webhook.Entry{capture.Entry("psp", "adyen")}}
		f.want(len(f.commit(Round{Submissions: []*Submission{s}})), 1)
		ok(f.PutWatch(ctx, shop, "psp", "p1", webhook.WatchRequest{Announce: true}))(f)
		f.want([]any{f.story("A"), awaited()}, "[[open paid paid] 0]")
	})
}

func TestImportedOrderIsSilentUntilItsPaymentChanges(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source, backfill := f.addSource("psp", lookups()), webhook.WatchRequest{Backfill: true}
		f.lookUpAs(source, "p1", backfill, inPesos("paid", "A", 100))
		o := f.putOrder("A", 90)
		f.lookUpAs(source, "p2", backfill, inPesos("paid", "without order", 100))
		f.want([]any{o.State, o.Announced, f.story("A"), f.lateProblems()}, "[overpaid false [] []]")
		f.pay(source, "p1", "refunded", "A", 100)
		f.want(f.story("A"), "[refunded]")
	})
}

func TestOrderExpiresOnceOnAnyNode(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source, expiry := f.addSource("psp", lookups()), f.now().Add(time.Hour)
		f.putOrderUntil("A", 100, expiry)
		f.finish(f.ExpireOrders)
		f.advance(2 * time.Hour)
		f.finish(f.peer().ExpireOrders)
		f.finish(f.ExpireOrders)
		f.advance(-2 * time.Hour)
		f.putOrderUntil("A", 100, expiry)
		f.want(f.story("A"), "[open expired]")
		f.putOrderUntil("A", 100, expiry.Add(time.Minute))
		f.advance(2 * time.Hour)
		f.finish(f.ExpireOrders)
		f.pay(source, "p1", "paid", "A", 100)
		f.want(f.story("A"), "[open expired open expired paid]")
	})
}

func TestCheckoutOfAnExpiredOrderEndsWithoutANotice(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		for id, expiry := range map[string]time.Time{"abandoned": f.now().Add(time.Hour), "awaited": {}} {
			put(f.PutOrder(ctx, shop, id, webhook.OrderRequest{
				Amount: 100, Currency: "ARS", ExpiresAt: webhook.Time(expiry),
				Checkouts: []webhook.Checkout{{SourceID: "psp", ID: id}},
			}))(f)
		}
		f.advance(webhook.MaxWatch + time.Hour)
		var answers []payment.Result
		for _, request := range f.ask(source) {
			answers = append(answers, found(request, "pending"))
		}
		notices := ok(f.RecordAndLease(ctx, source.Ref, answers, 1))(f).Notices
		f.want([]any{len(answers), len(notices), notices[0].PaymentID}, "[2 1 awaited]")
	})
}

func TestDeclinedAttemptsDoNotGrowAnOrder(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.putOrder("A", 100)
		for i := range webhook.MaxOrderPayments + 10 {
			f.pay(source, fmt.Sprintf("p%03d", i), "failed", "A", 100)
		}
		f.pay(source, "q", "paid", "A", 100)
		o := ok(f.Order(ctx, shop, "A"))(f)
		f.want([]any{o.State, o.Payments[0].ID, len(o.Payments), len(f.story("A"))}, "[paid q 50 52]")
	})
}

func TestPublishedOrderKeepsItsOwnState(t *testing.T) {
	onBoth(t, func(f *fixture) {
		publish := func(version int64) webhook.Receipt {
			s := f.submission(webhook.Publication{Type: "order.updated", Data: []byte(`"own"`),
				Resource: &webhook.PublishedResource{Type: "order", ID: "A", Version: &version, Snapshot: true}})
			f.commit(Round{Submissions: []*Submission{s}})
			return s.Receipts[0]
		}
		publish(1)
		f.putOrder("A", 100)
		f.want(*publish(2).StateApplied, true)
		state := ok(f.State(ctx, shop, "order", "A", nil))(f)
		f.want([]any{state.Version, string(state.Data), ok(f.OtherTypes(ctx, shop, "A"))(f)}, `[2 "own" [order]]`)
	})
}

func TestNewestOrderEventIsNeverGivenUp(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", onlyOrders)
		f.putOrder("A", 100)
		f.putOrder("A", 90)
		events := f.orderEvents("A")
		older, newest := events[0].ID, events[1].ID
		f.failUntil(10*webhook.Day, 410, f.poll())
		_, _ = f.tryRetract(webhook.RetractionRequest{IDs: []string{newest}})
		f.finishJobs()
		f.expire(2 * time.Hour)
		f.want([]any{f.status(), f.delivery(older).Status, f.delivery(newest).Status}, "[active failed pending]")
		f.want(code(f.Reprocess(ctx, act, older)), apperr.CodeConflict)
		f.want(ok(f.Reprocess(ctx, act, newest))(f).Deliveries, 1)
	})
}

func TestPaymentThatLeavesAPaidOrderIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", onlyOrders)
		source := f.addSource("psp", lookups())
		moveTo := func(reference string) []string {
			f.lookUpAs(source, "p1", webhook.WatchRequest{Reference: reference}, inPesos("paid", "", 100))
			f.deliverAll()
			return f.problems()
		}
		f.putOrder("A", 100)
		f.putOrder("B", 100)
		f.want(moveTo("A"), "[]")
		f.want(moveTo("B"), "[order_lost_payment:shop]")
		f.pay(source, "p2", "paid", "A", 100)
		f.want(f.problems(), "[]")
	})
}

func TestMoneyThatDoesNotFitItsOrderIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", onlyOrders)
		source := f.addSource("psp", lookups())
		check := func(now, later string) {
			f.t.Helper()
			f.deliverAll()
			f.want([]any{f.problems(), f.lateProblems()}, "["+now+" "+later+"]")
		}
		f.putOrder("A", 100)
		f.pay(source, "p1", "paid", "A", 60)
		check("[]", "[order_partly_paid:shop]")
		f.want(ok(f.Problems(ctx, live))(f)[0].Message.Values, "[A 0.60 ARS 1.00 ARS]")
		f.pay(source, "p2", "paid", "A", 60)
		check("[order_overpaid:shop]", "[order_overpaid:shop]")
		f.must(f.acknowledge(false))
		f.pay(source, "p3", "failed", "A", 60)
		check("[]", "[]")
		f.pay(source, "p4", "paid", "A", 60)
		check("[order_overpaid:shop]", "[order_overpaid:shop]")
		f.must(f.acknowledge(false))
		f.pay(source, "p4", "refunded", "A", 60)
		check("[]", "[]")
		f.pay(source, "again", "paid", "A", 60)
		check("[order_overpaid:shop]", "[order_overpaid:shop]")
		f.putOrder("A", 180)
		foreign := inPesos("paid", "A", 1)
		foreign.Currency = new("USD")
		f.lookUpAs(source, "p5", webhook.WatchRequest{}, foreign)
		check("[order_money_uncounted:shop]", "[order_money_uncounted:shop]")
		f.must(f.acknowledge(true))
		f.lookUpAs(source, "p6", webhook.WatchRequest{}, foreign)
		check("[]", "[]")
	})
}

func TestPaidPaymentThatReachesNobodyIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", onlyOrders)
		source := f.addSource("psp", lookups())
		late := func() []string { f.deliverAll(); return f.lateProblems() }
		f.pay(source, "p0", "failed", "B", 100)
		f.pay(source, "p1", "paid", "A", 100)
		f.want([]any{f.problems(), late()}, "[[] [payment_without_order:shop]]")
		f.putOrder("A", 100)
		f.want(late(), "[]")
		f.lookUpAs(source, "p1", webhook.WatchRequest{Reference: "typo"}, inPesos("paid", "A", 100))
		f.want(late(), "[order_lost_payment:shop payment_without_order:shop]")
		f.must(f.acknowledge(false))
		f.must(f.acknowledge(false))
		f.pay(source, "p2", "paid", "", 100)
		f.want(late(), "[payment_without_order:shop]")
		f.putOrder("B", 100)
		f.lookUpAs(source, "p2", webhook.WatchRequest{Reference: "B"}, inPesos("paid", "", 100))
		f.want(late(), "[]")

		renewal := inPesos("paid", "C", 100)
		renewal.Renewal = true
		f.lookUpAs(source, "p3", webhook.WatchRequest{}, renewal)
		f.want(late(), "[]")
	})
}

func TestOrderThatNoEndpointTakesIsAProblemOnceItHasMoney(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{webhook.TypeReconciled}})
		source := f.addSource("psp", lookups())
		f.pay(source, "old", "pending", "before orders", 100)
		f.advance(time.Second)
		f.putOrder("A", 100)
		f.pay(source, "old", "paid", "before orders", 100)
		f.deliverAll()
		f.want(f.lateProblems(), "[]")
		f.pay(source, "p1", "paid", "A", 100)
		f.deliverAll()
		f.want(f.lateProblems(), "[orders_unheard:shop]")
		f.change(func(c *EndpointConfig) { c.EventTypes = onlyOrders.EventTypes })
		f.answer(200, f.recoverAll("unsent")...)
		f.want(f.lateProblems(), "[]")
	})
}

func TestOrdersFollowErasureRetentionAndDeletion(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const reference = "pedido 1/2 100% ñ"
		f = f.encrypting()
		source := f.addSource("psp", lookups())
		f.putOrderUntil("abandoned", 100, f.now())
		f.putOrder(reference, 100)
		f.pay(source, "p1", "paid", reference, 100)
		f.pay(source, "p2", "paid", "", 100)
		ok(f.EraseResource(ctx, act, "order", reference, nil, false))(f)
		for _, e := range f.orderEvents(reference) {
			f.want(e.Erased, true)
		}
		f.expireStates(2 * time.Hour)
		f.want([]any{code(f.Order(ctx, shop, "abandoned")), f.count("tenant_orders")}, []any{apperr.CodeNotFound, 1})

		f.putOrderUntil("due", 100, f.now().Add(time.Second))
		f.must(f.DeleteTenant(ctx, act))
		f.advance(time.Hour)
		f.finish(f.ExpireOrders)
		f.want(f.problems(), "[]")
		f.finishJobs()
		f.want([]int{f.count("tenant_orders"), f.count("misfits"), f.count("events")}, "[0 0 0]")
	})
}
