package store

import (
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (f *fixture) addSearchingSource() *Source {
	return f.addSourceOf("mercadopago", "mp",
		&webhook.Reconcile{BaseURL: "https://psp.example", Token: "t", RateLimit: 1e5})
}

func (f *fixture) putSearchedOrder(reference string) {
	f.t.Helper()
	_, _, err := f.PutOrder(ctx, shop, reference, webhook.OrderRequest{Amount: 1000, Currency: "BRL"})
	f.must(err)
}

// searched answers all requests that are due with nothing, and lists the references that were searched for.
func (f *fixture) searched(source *Source) (references []string) {
	f.t.Helper()
	for requests := f.ask(source); len(requests) > 0; {
		var answers []payment.Result
		for _, request := range requests {
			answers = append(answers, payment.Result{Request: request, Page: payment.CatchUpPage{Complete: true}})
			if search := request.Query.Search; search != nil {
				references = append(references, search.Reference)
			}
		}
		requests = f.ask(source, answers...)
	}
	slices.Sort(references)
	return references
}

func TestSearchFollowsItsOrderAndShowsNowhere(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.putSearchedOrder("too old")
		f.advance(31 * webhook.Day)
		f.putSearchedOrder("before")
		source := f.addSearchingSource()
		f.addSource("other", lookups())
		f.putSearchedOrder("after")
		f.putSearchedOrder("deleted")
		f.must(f.DeleteOrder(ctx, act, "deleted"))
		f.want(f.searched(source), "[after before]")
		f.want(len(ok(f.Watches(ctx, shop, "mp", webhook.WatchFilter{}))(f).Data), 0)
		f.want(ok(f.Source(ctx, shop, "mp"))(f).Reconciliation.OpenPayments, 0)

		f.putSearchedOrder("after")
		f.want(f.searched(source), "[]")
		f.must(f.ReconcileNow(ctx, act, "mp"))
		f.want(f.searched(source), "[after before]")
		f.advance(31 * webhook.Day)
		f.want(f.searched(source), "[after before]")
		f.advance(31 * webhook.Day)
		f.want(f.searched(source), "[]")
		f.want([]any{f.count("watches"), f.count("payments"), f.notices()}, "[0 0 []]")
	})
}

func TestSearchWaitsBehindEveryLookup(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSearchingSource()
		f.searched(source)
		f.putSearchedOrder("A-1")
		f.advance(time.Second)
		ok(f.PutWatch(ctx, shop, "mp", "77", webhook.WatchRequest{Backfill: true}))(f)
		f.want(f.askUpTo(1, source)[0].Query.PaymentID, "77")
	})
}

func TestSearchMovesBackWithTheClock(t *testing.T) {
	onBoth(t, func(f *fixture) {
		source := f.addSearchingSource()
		f.putSearchedOrder("A-1")
		f.searched(source)
		f.advance(-webhook.Day)
		f.followClock()
		f.advance(6 * time.Minute)
		f.want(f.searched(source), "[A-1]")
	})
}
