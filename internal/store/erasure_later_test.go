package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// receivePersonal takes a provider's webhook that has the tax id.
func (f *fixture) receivePersonal(source *Source, key, paymentID string) (string, []Claim) {
	a := arrival(key, paymentID)
	a.Body = personal("").Data
	s := &Submission{Tenant: shop, Source: source, Entries: []webhook.Entry{a.Entry(source.ID, "standard")}}
	claims := f.commit(Round{Submissions: []*Submission{s}})
	f.must(s.Err)
	return s.Receipts[0].ID, claims
}

func TestLaterWebhookIsDeliveredWholeAndThenErased(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.receivePersonal(source, "1", "pay1")
		f.ask(source, foundPersonal(f.ask(source)[0], "paid"))
		ok(f.peer().erasePayment("pay1", false))(f)
		f.addEndpoint("ep", webhook.EndpointSettings{EventTypes: []string{arrival("", "").Type}})

		id, claims := f.receivePersonal(source, "2", "pay1")
		f.finish(f.EraseDelivered)
		f.echo(410, claims...)
		f.finish(f.EraseDelivered)
		f.want(ok(f.Replay(ctx, act, id, webhook.Replay{}))(f), 1)
		claims = f.poll()
		f.want(bytes.Contains(claims[0].Body, []byte(taxID)), true)
		f.echo(200, claims...)
		f.advance(time.Minute)
		f.ask(source, foundPersonal(f.ask(source)[0], "refunded"))
		f.finish(f.EraseDelivered)

		f.want([]any{f.tablesWithTaxID(), f.outcome(id), f.count("erasures_due")}, "[[] succeeded 2 0]")
		f.want(ok(f.State(ctx, shop, "payment", "pay1", nil))(f).Payment.State, webhook.PaymentRefunded)
	})
}

func TestLaterEventsThatNoEndpointTakesAreErasedAndNoOthers(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", nil)
		f.publishPersonal("pay1:first")
		ok(f.erasePayment("pay1", false))(f)
		f.publishPersonal("pay1:later")
		f.receivePersonal(source, "1", "pay1")
		order := event("pay1:order")
		order.Resource.Type = "order"
		f.commit(Round{Submissions: []*Submission{f.submission(order, event("pay2:other"))}})
		f.finish(f.EraseDelivered)
		f.want(f.tablesWithTaxID(), "[]")
		f.want(ok(f.Event(ctx, shop, "pay1:order"))(f).Erased || ok(f.Event(ctx, shop, "pay2:other"))(f).Erased, false)
		f.want(len(f.payments(webhook.PaymentFilter{})), 0)

		f.publishPersonal("pay1:expired")
		f.expire(2 * time.Hour)
		f.finish(f.EraseDelivered)
		f.want([]any{f.tablesWithTaxID(), f.count("erasures_due")}, "[[] 0]")
	})
}

func TestWebhookUnderANewIDIsErasedWhenALookupJoinsIt(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSource("psp", lookups())
		f.receivePersonal(source, "1", "pay1")
		f.ask(source, found(f.ask(source)[0], "paid"))
		ok(f.erasePayment("pay1", false))(f)
		f.receivePersonal(source, "2", "session2")
		joined := payment.Finding{Status: "complete", SameAs: payment.Alias{PaymentID: "pay1"}}
		f.ask(source, payment.Result{Request: f.ask(source)[0], Finding: joined})
		f.finish(f.EraseDelivered)
		f.want(f.tablesWithTaxID(), "[]")
	})
}

func TestErasureTakesEveryOriginOrNone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, id := range []string{"gone", "gone_too", "psp"} {
			f.receivePersonal(f.addSource(id, nil), "1", "pay1")
		}
		f.must(f.DeleteSource(ctx, act, "gone"))
		f.must(f.DeleteSource(ctx, act, "gone_too"))
		f.publishPersonal("pay1:published")

		f.want(code(f.EraseResource(ctx, act, webhook.PaymentResource, "pay1", new("psp"), false)), apperr.CodeConflict)
		f.want(f.count("payments")+f.count("jobs WHERE kind = 'erase_resource'")+f.count("erasures_due"), 0)
		ok(f.erasePayment("pay1", false))(f)
		f.want([]any{f.tablesWithTaxID(), f.count("payments WHERE erased = 1")}, "[[] 4]")
	})
}

// sale is a webhook of PayPal's that has the tax id, and leads to a payment without naming a resource.
func sale(key, id string) webhook.Arrival {
	body := `{"event_type":"PAYMENT.SALE.COMPLETED","resource":{"id":"` + id + `","payer":"` + taxID + `"}}`
	return webhook.Arrival{Key: key, Type: "a", Hint: webhook.Hint{PaymentID: id}, Body: []byte(body)}
}

func TestErasureTakesAWebhookThatOnlyLeadsToThePayment(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSourceOf("paypal", "psp", nil)
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		f.receiveAll(source, sale("1", "SALE1"))
		ok(f.Reprocess(ctx, act, webhook.DerivedEventID("psp", "1")))(f)

		f.want(code(f.erasePayment("SALE1", false)), apperr.CodeConflict)
		f.want(ok(f.erasePayment("SALE1", true))(f), 2)
		f.want(f.tablesWithTaxID(), "[]")
		f.want(askedFor(f.ask(f.setLookups(&webhook.Reconcile{Token: "t", RateLimit: 1e5}))), "[SALE1]")
	})
}

func TestErasureReachesWebhooksThatWereStoredWithoutTheirPayment(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSourceOf("paypal", "psp", nil)
		for _, id := range []string{"ERASED_BEFORE", "ERASED_AFTER"} {
			unfiled := sale(id, id)
			unfiled.Hint = webhook.Hint{} // An earlier release stored nothing of it.
			f.receiveAll(source, unfiled)
		}
		f.receive(source, "named", "ERASED_BEFORE")
		ok(f.erasePayment("ERASED_BEFORE", false))(f)

		f.must(f.withSource(ctx, shop, "psp", startOnUnsettled)) // The upgrade starts this job.
		f.finish(f.EraseDelivered)
		f.want(ok(f.Event(ctx, shop, webhook.DerivedEventID("psp", "ERASED_AFTER")))(f).Erased, false)
		ok(f.erasePayment("ERASED_AFTER", false))(f)
		f.want([]any{f.tablesWithTaxID(), f.count("watches")}, "[[] 0]")
	})
}

func TestErasureWaitsForTheFanOutOfAWebhookThatOnlyLeadsToThePayment(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSourceOf("paypal", "psp", nil)
		f.publishWide()
		f.receiveAll(source, sale("1", "SALE1"))
		f.want(code(f.erasePayment("SALE1", true)), apperr.CodeUnavailable)
	})
}
