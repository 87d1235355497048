package check_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/tool/check"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// byVersion makes a flaw that gives status when a version stands so to the highest that its resource has had.
func byVersion(
	handles func(arrival) bool, status int, condition func(version, highest int64) bool,
) func(*model, arrival) int {
	var mu sync.Mutex
	highest := map[string]int64{}
	return answers(status, func(a arrival) bool {
		if !handles(a) {
			return false
		}
		mu.Lock()
		defer mu.Unlock()
		before := highest[a.Resource.ID]
		highest[a.Resource.ID] = max(before, *a.Resource.Version)
		return condition(*a.Resource.Version, before)
	})
}

func TestThePaymentDutiesCountOnlyForAStrictCheck(t *testing.T) {
	shaped := func(a arrival) bool { return a.Payment != nil }
	for _, test := range []struct {
		name          string
		flaw          func(*model, arrival) int
		results, says string
	}{
		{
			"none", func(*model, arrival) int { return 0 }, "met met",
			"Accepts a version that comes twice: answered 204, 204",
		},
		{"cannot refund what is not paid",
			answers(500, func(a arrival) bool { return shaped(a) && a.Payment.State == webhook.PaymentRefunded }),
			"not_met met", "a refund before its payment got 500"},
		{
			"refuses an older version", byVersion(shaped, 409, func(v, highest int64) bool { return v < highest }),
			"not_met met", "older version that says paid got 409",
		},
		{
			"has a unique version", byVersion(shaped, 500, func(v, highest int64) bool { return v == highest }), "met not_met",
			"under a new id got 500",
		},
		{"rejects unknown orders", answers(422, shaped), "not_met not_met", "got 422"},
		{
			"leaves unknown orders to retries", answers(503, shaped), "not_checked not_checked",
			"the made-up order was not taken",
		},
		{"redirects unknown orders", answers(302, shaped), "not_checked not_checked", "got 302"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := &model{t: t, flaw: test.flaw, seen: map[string][]string{}}
			m.clock.Store(time.Now().Unix())
			report := run(t, check.Options{URL: serve(t, m), Now: m.now})
			expect(t, report, "", test.says)
			if got := resultsOf(report.PaymentDuties); got != test.results || report.PassedStrictly() != (got == "met met") {
				t.Errorf("got %s, passed strictly %t; want %s", got, report.PassedStrictly(), test.results)
			}
		})
	}
}

// Each of these receivers ignores payment.reconciled, and so meets its duties.
func TestTheOrderDutiesCountOnlyForAStrictCheck(t *testing.T) {
	order := func(a arrival) bool { return a.Order != nil }
	for _, test := range []struct {
		name          string
		flaw          func(*model, arrival) int
		results, says string
	}{
		{"none", answers(200, order), "met met met", "versions at once: answered 200, 200, 200, 200, 200, 200"},
		{"cannot refund what is not paid",
			answers(500, func(a arrival) bool { return order(a) && a.Order.Refunded > 0 }),
			"not_met met met", "a refund before its payment got 500"},
		{"has a unique version", byVersion(order, 500, func(v, highest int64) bool { return v == highest }),
			"met not_met not_met", "under a new id got 500"},
		{"fails on a copy", answers(500, func(a arrival) bool { return order(a) && len(a.earlier) > 0 }),
			"met met not_met", "an order's versions sent at once got 500"},
		{"rejects unknown orders", answers(422, order), "not_met not_met not_met", "got 422"},
		{"leaves unknown orders to retries", answers(503, order), "not_checked not_checked not_checked",
			"the made-up order was not taken"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := &model{t: t, flaw: test.flaw, seen: map[string][]string{}}
			m.clock.Store(time.Now().Unix())
			report := run(t, check.Options{URL: serve(t, m), Now: m.now})
			expect(t, report, "", test.says)
			got := resultsOf(report.OrderDuties)
			if got != test.results || report.PassedStrictly() != (got == "met met met") {
				t.Errorf("got %s, passed strictly %t; want %s", got, report.PassedStrictly(), test.results)
			}
		})
	}
}

func resultsOf(duties []check.Duty) string {
	var results []string
	for _, duty := range duties {
		results = append(results, string(duty.Result))
	}
	return strings.Join(results, " ")
}
