package store

import (
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestDeletingASourceWithOpenPaymentsIsAProblem(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, id := range []string{"idle", "busy", "other"} {
			f.addSource(id, lookups())
		}
		ok(f.PutWatch(ctx, shop, "busy", "pay1", webhook.WatchRequest{Reference: "o-1"}))(f)
		put(f.PutOrder(ctx, shop, "o-1", webhook.OrderRequest{Amount: 100, Currency: "ARS"}))(f)
		f.want(ok(f.Unsettled(ctx, shop, "busy"))(f), "{1 1}")

		f.must(f.DeleteSource(ctx, act, "idle"))
		f.want(f.problems(), "[]")
		f.must(f.DeleteSource(ctx, act, "busy"))
		f.want(f.lateProblems(), "[payments_abandoned:shop]")
		f.want(ok(f.Problems(ctx, shop))(f)[0].Message.Values, "[busy 1]")
		f.must(f.acknowledge(false))
		f.want(f.problems(), "[]")
	})
}

func TestDeletingASourceWithoutLookupsCountsItsUncapturedPayments(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		settings := webhook.SourceSettings{Provider: "adyen", Capture: "manual"}
		config := SourceConfig{SourceChange: webhook.SourceChange{SourceSettings: settings}}
		ok(f.CreateSource(ctx, act, "psp", config))(f)
		authorized := arrival("1", "p1")
		authorized.Fact = `{"eventCode":"AUTHORISATION","pspReference":"p1","success":"true",
			"value":"100","currency":"ARS"}`
		f.answer(200, f.commit(Round{Submissions: []*Submission{{
			Tenant: shop, Source: ok(f.FindSource(ctx, "psp"))(f),
			Entries: []webhook.Entry{authorized.Entry("psp", "adyen")},
		}}})...)
		f.must(f.DeleteSource(ctx, act, "psp"))
		f.want(f.problems(), "[payments_abandoned:shop]")
	})
}
