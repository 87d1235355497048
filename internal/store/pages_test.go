package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// meteredDB counts the rows that reading transactions hand over.
type meteredDB struct {
	database.DB
	rows *int
}

type meteredTx struct {
	database.Tx
	rows *int
}

func (db meteredDB) Read(ctx context.Context) (database.Tx, error) {
	tx, err := db.DB.Read(ctx)
	return meteredTx{tx, db.rows}, err
}

func (tx meteredTx) Query(each database.Scanner, sql string, args ...any) error {
	return tx.QueryEach(each, sql, database.Args{args})
}

func (tx meteredTx) QueryEach(each database.Scanner, sql string, args database.Args) error {
	return tx.Tx.QueryEach(func(row database.Row) error { *tx.rows++; return each(row) }, sql, args)
}

// metered returns the same database as a store that counts the rows it reads.
func (f *fixture) metered() (s *Store, rows *int) {
	rows = new(int)
	s = New(meteredDB{f.Store.db, rows}, Options{Now: f.now})
	ok(s.Unlock(ctx, f.keys))(f)
	return s, rows
}

// wantPageSized fails if an answer is much larger than a page.
func (f *fixture) wantPageSized(answer any) {
	f.t.Helper()
	if size := len(ok(json.Marshal(answer))(f)); size > webhook.PageBytes*11/10 {
		f.t.Fatalf("the answer has %d bytes", size)
	}
}

func (f *fixture) addEndpoints(count int, settings webhook.EndpointSettings) {
	f.t.Helper()
	for _, id := range numbered(count) {
		f.addEndpoint(id, settings)
	}
}

func TestAPageOfEventsCountsTheirDeliveries(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const endpoints, events, bodyBytes = 40, 150, 20_000
		f.addEndpoints(endpoints, webhook.EndpointSettings{Status: webhook.Paused})
		for _, id := range numbered(events) {
			e := event(id)
			e.Data = json.RawMessage(`"` + strings.Repeat("x", bodyBytes) + `"`)
			f.commit(Round{Submissions: []*Submission{f.submission(e)}})
		}
		feed := ok(f.Feed(ctx, shop, webhook.FeedQuery{Paging: webhook.Paging{Limit: 1000}}))(f)
		f.want(len(feed.Data), events)

		s, rows := f.metered()
		first := ok(s.Events(ctx, shop, webhook.EventFilter{Paging: webhook.Paging{Limit: 1000}}))(f)
		f.wantPageSized(first)
		if len(first.Data) == events || *rows > len(first.Data)*endpoints+3*events+10 {
			f.t.Fatalf("%d rows were read for %d events", *rows, len(first.Data))
		}
		rest := ok(s.Events(ctx, shop, webhook.EventFilter{Paging: webhook.Paging{Limit: 1000, After: first.Next}}))(f)
		f.want([]any{len(first.Data) + len(rest.Data), rest.Next}, []any{events, ""})
	})
}

func TestAPageHasOneEventHoweverLarge(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for i, size := range []int{
			1, webhook.PageBytes + 1, webhook.PageBytes / 3, webhook.PageBytes / 3, webhook.PageBytes / 3,
		} {
			e := event(fmt.Sprint("e", i))
			e.Data = json.RawMessage(`"` + strings.Repeat("x", size) + `"`)
			f.commit(Round{Submissions: []*Submission{f.submission(e)}})
		}
		var counts []int
		for feed := (webhook.Feed{More: true}); feed.More; {
			feed = ok(f.Feed(ctx, shop, webhook.FeedQuery{Paging: webhook.Paging{After: feed.Next}}))(f)
			counts = append(counts, len(feed.Data))
		}
		f.want(counts, "[1 1 2 1]")
		f.want(len(ok(f.Events(ctx, shop, webhook.EventFilter{}))(f).Data), 2)
	})
}

func TestAPageOfEndpointsIsBoundedByItsSize(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const count = 100
		f.addEndpoints(count, webhook.EndpointSettings{Description: strings.Repeat("x", 100_000)})
		s, rows := f.metered()
		var seen []string
		for paging := (webhook.Paging{Limit: 1000}); ; {
			*rows = 0
			page := ok(s.Endpoints(ctx, shop, webhook.EndpointFilter{Paging: paging}))(f)
			if f.wantPageSized(page); *rows > count+2*len(page.Data)+5 {
				f.t.Fatalf("%d rows were read for %d endpoints", *rows, len(page.Data))
			}
			for _, e := range page.Data {
				seen = append(seen, e.ID)
			}
			if paging.After = page.Next; page.Next == "" {
				break
			}
		}
		slices.Reverse(seen)
		f.want(seen, numbered(count))
	})
}

// attemptAgain gives each delivery of the event "a" so many attempts, which are all answered alike.
func (f *fixture) attemptAgain(times int, response string) {
	claims := f.publish("a")
	for i := range times {
		if i > 0 {
			ok(f.Replay(ctx, act, "a", webhook.Replay{}))(f)
			claims = f.poll()
		}
		var round Round
		for _, claim := range claims {
			round.Results = append(round.Results,
				Result{
					Claim: claim, Started: claim.NotBefore, Answer: webhook.Answer{StatusCode: 200, Response: response},
				})
		}
		f.commit(round)
	}
}

func TestAnEventShowsTheNewestAttemptsAndTheListHasAll(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const total = webhook.ShownAttempts + 5
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.attemptAgain(total, "")
		d := f.delivery("a")
		f.want([]int{d.AttemptCount, len(d.Attempts), d.Attempts[0].Number, d.Attempts[len(d.Attempts)-1].Number},
			[]int{total, webhook.ShownAttempts, 6, total})

		next := total
		for paging := (webhook.Paging{Limit: 35}); next > 0; {
			page := ok(f.Attempts(ctx, shop, "a", "ep", paging))(f)
			for _, attempt := range page.Data {
				f.want(attempt.Number, next)
				next--
			}
			f.want([]any{len(page.Data), page.Next == ""}, []any{35, next == 0})
			paging.After = page.Next
		}
		f.want(code(f.Attempts(ctx, shop, "a", "other", webhook.Paging{})), apperr.CodeNotFound)
		f.want(code(f.Attempts(ctx, shop, "a", "ep", webhook.Paging{After: "-1"})), apperr.CodeInvalid)

		byTenant := act
		byTenant.ByTenant = true
		f.want(code(f.Replay(ctx, byTenant, "a", webhook.Replay{})), apperr.CodeConflict)
		f.want(len(f.poll()), 0)
		f.want(ok(f.Replay(ctx, act, "a", webhook.Replay{}))(f), 1)
	})
}

func TestAWideEventSharesAPageAmongItsDeliveries(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const endpoints, attempts = 50, 12
		f.addEndpoints(endpoints, webhook.EndpointSettings{})
		f.attemptAgain(attempts, strings.Repeat("\x01", webhook.MaxResponse))
		s, rows := f.metered()
		e := ok(s.Event(ctx, shop, "a"))(f)
		f.wantPageSized(e)
		for _, d := range e.Deliveries {
			if shown := len(d.Attempts); d.AttemptCount != attempts || shown < 3 || shown > 4 ||
				d.Attempts[shown-1].Number != attempts {
				f.t.Fatalf("%s shows %d of %d attempts", d.EndpointID, shown, d.AttemptCount)
			}
		}
		if *rows > endpoints*attempts/2 {
			f.t.Errorf("%d rows were read", *rows)
		}
	})
}

func TestATenantCannotWidenAnEventWithoutEnd(t *testing.T) {
	onBoth(t, func(f *fixture) {
		byTenant := act
		byTenant.ByTenant = true
		f.publish("a")
		f.addEndpoints(2, webhook.EndpointSettings{Status: webhook.Paused})
		f.want(ok(f.Replay(ctx, byTenant, "a", webhook.Replay{EndpointID: "e0000"}))(f), 1)
		// The copies stand for deliveries to endpoints that have been deleted since.
		f.tamper(copies(webhook.MaxReplayedDeliveries-1) + "INSERT INTO deliveries (event, endpoint, state, " +
			deliveryDetails + ") SELECT event, endpoint - 16 * i, 'succeeded', " + deliveryDetails +
			" FROM deliveries CROSS JOIN n")
		f.want(code(f.Replay(ctx, byTenant, "a", webhook.Replay{EndpointID: "e0001"})), apperr.CodeConflict)
	})
}

func TestSlowListsLeaveConnectionsForOtherTenantsKeysAndWriters(t *testing.T) {
	onBoth(t, func(f *fixture) {
		key := ok(f.CreateKey(ctx, act, webhook.NewKey{}))(f)
		var lists errgroup.Group
		entered, leave := make(chan struct{}, 100), make(chan struct{})
		listSlowly := func(owner fair.Owner) {
			lists.Go(func() error {
				return f.list(fair.WithOwner(ctx, owner), func(r *Reader) error {
					_, err := r.tenantRef(shop)
					entered <- struct{}{}
					<-leave
					return err
				})
			})
		}
		connections := f.Store.db.Connections() - spareConnections
		for range 50 {
			listSlowly(fair.Owner{Tenant: shop})
		}
		for range connections / 2 {
			<-entered
		}
		ok(f.Events(fair.WithOwner(ctx, fair.Owner{Tenant: operator}), operator, webhook.EventFilter{}))(f)
		f.want(len(entered), 0)

		for i := range 50 {
			listSlowly(fair.Owner{Tenant: webhook.Tenant{ID: fmt.Sprint(i)}})
		}
		for range connections - connections/2 {
			<-entered
		}
		ok(f.Authenticate(ctx, key.Token))(f)
		f.must(f.Ping(ctx))
		f.publish("a")
		f.want(len(entered), 0)
		close(leave)
		f.must(lists.Wait())
	})
}
