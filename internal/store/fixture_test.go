package store

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/database/schema"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	testdb.Main(m)
}

var (
	ctx      = context.Background()
	shop     = webhook.Tenant{Env: webhook.Live, ID: "shop"}
	operator = webhook.Tenant{Env: webhook.Live, ID: webhook.OperatorTenant}
	act      = Action{Actor: webhook.Actor{ID: "key_1", Name: "support"}, Tenant: shop}
)

// patientTxTimeout keeps a starved machine from failing a test that has large transactions.
const patientTxTimeout = 2 * time.Minute

// fixture is a node that a test drives by hand, under a clock that only the test moves.
type fixture struct {
	*Store
	t       *testing.T
	db      string
	clock   *atomic.Int64
	node    int64
	counted *testdb.Counting
	keys    vault.MasterKeys
	encrypt bool
	// steady is the nodes' monotonic clock, if the test tells it from the database's.
	steady func() time.Time
}

// onBoth is the behavioural suite's entry: each test runs on SQLite and on PostgreSQL.
func onBoth(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) { test(newFixture(t, db)) })
}

func newFixture(t *testing.T, db string) *fixture {
	f := &fixture{t: t, db: db, clock: newClock()}
	f.keys = vault.MasterKeys{f.newKey()}
	f = f.peer()
	t.Cleanup(f.checkQueues)
	return f
}

// newClock begins before 2026, when versions still count from 1, so that a test can name them.
func newClock() *atomic.Int64 {
	clock := new(atomic.Int64)
	clock.Store(time.Date(2025, 3, 2, 9, 0, 0, 0, time.UTC).UnixMicro())
	return clock
}

// peer opens the same database again, as another node would.
func (f *fixture) peer() *fixture {
	other := *f
	other.node++
	db, err := database.Open(ctx, f.db)
	f.must(err)
	f.must(schema.Migrate(ctx, db))
	other.counted = &testdb.Counting{DB: db}
	other.Store = New(other.counted, Options{
		Defaults: webhook.Defaults{Schedule: webhook.DefaultSchedule, Timeout: webhook.DefaultTimeout}, Now: f.now,
		Steady: f.steady, EncryptEvents: f.encrypt, TxTimeout: patientTxTimeout,
	})
	f.t.Cleanup(func() { f.must(other.Close()) })
	ok(other.Unlock(ctx, f.keys))(f)
	return &other
}

func (f *fixture) newKey() vault.MasterKey { return ok(vault.ParseKey(vault.NewKey()))(f) }

func (f *fixture) now() time.Time { return time.UnixMicro(f.clock.Load()) }

func (f *fixture) advance(by time.Duration) { f.clock.Add(by.Microseconds()) }

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// ok returns a value whose error must be nil, as in ok(f.Event(…))(f).
func ok[T any](value T, err error) func(*fixture) T {
	return func(f *fixture) T {
		f.t.Helper()
		f.must(err)
		return value
	}
}

func (f *fixture) want(got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Fatalf("got %v, want %v", got, want)
	}
}

// checkQueues compares each queue's sums with the deliveries themselves.
func (f *fixture) checkQueues() {
	var wrong []stamp.Stamp
	f.must(f.Read(ctx, func(r *Reader) error {
		f.must(r.Query(database.Collect(&wrong), `WITH queued AS MATERIALIZED (
			SELECT endpoint, COUNT(*) AS count, MIN(at) FILTER (WHERE state = 'waiting') AS first_at
			FROM deliveries WHERE state IN ('waiting', 'held') GROUP BY endpoint)
			SELECT q.endpoint FROM queues q LEFT JOIN queued d ON d.endpoint = q.endpoint WHERE q.waiting <> COALESCE(d.count, 0) OR d.first_at < q.head_at`))
		return nil
	}))
	f.want(wrong, "[]")
}

func (f *fixture) addEndpoint(id string, settings webhook.EndpointSettings) {
	f.t.Helper()
	settings.URL = "https://shop.example/" + id
	ok(f.CreateEndpoint(ctx, act, id,
		EndpointConfig{
			EndpointChange: webhook.EndpointChange{EndpointSettings: settings, Secret: signing.NewSecret()},
		}))(f)
}

// change edits the endpoint "ep".
func (f *fixture) change(edit func(*EndpointConfig)) {
	f.t.Helper()
	ok(f.UpdateEndpoint(ctx, act, "ep", func(config EndpointConfig) (EndpointConfig, error) {
		edit(&config)
		return config, nil
	}))(f)
}

func (f *fixture) setStatus(status webhook.EndpointStatus) {
	f.t.Helper()
	f.change(func(c *EndpointConfig) { c.Status = status })
}

type unlimited struct{}

func (unlimited) Room(*delivery.Queue) int       { return webhook.MaxInFlight }
func (unlimited) Take(*delivery.Queue, int) bool { return true }

func (f *fixture) commit(round Round) []Claim {
	f.t.Helper()
	round.Budget = unlimited{}
	return ok(f.Commit(ctx, round))(f)
}

// event is a publication. An id such as "pay1:2" makes it a snapshot of the payment pay1.
func event(id string) webhook.Publication {
	p := webhook.Publication{ID: &id, Type: "payment.updated", Data: json.RawMessage(`{"event": "` + id + `"}`)}
	if payment, _, found := strings.Cut(id, ":"); found {
		p.Resource = &webhook.PublishedResource{Type: webhook.PaymentResource, ID: payment, Snapshot: true}
	}
	return p
}

func (f *fixture) submission(events ...webhook.Publication) *Submission {
	f.t.Helper()
	return &Submission{Tenant: shop, Entries: ok(webhook.Batch{Events: events}.Entries())(f)}
}

// publish commits the events in as few rounds as take them, and returns the attempts that it starts.
func (f *fixture) publish(ids ...string) []Claim {
	f.t.Helper()
	var claims []Claim
	var waiting []*Submission
	for _, id := range ids {
		waiting = append(waiting, f.submission(event(id)))
	}
	for len(waiting) > 0 {
		claims = append(claims, f.commit(Round{Submissions: waiting})...)
		waiting = slices.DeleteFunc(waiting, func(s *Submission) bool {
			deferred := errors.Is(s.Err, ErrDeferred)
			if !deferred {
				f.must(s.Err)
			}
			return !deferred
		})
	}
	return claims
}

// answer records the same status for each attempt, and returns the attempts that this starts.
func (f *fixture) answer(status int, claims ...Claim) []Claim {
	f.t.Helper()
	var round Round
	for _, claim := range claims {
		round.Results = append(round.Results,
			Result{Claim: claim, Started: claim.NotBefore, Answer: webhook.Answer{StatusCode: status}})
	}
	if len(claims) == 0 {
		f.t.Fatal("there is no attempt to answer")
	}
	return f.commit(round)
}

// poll starts the attempts that are due.
func (f *fixture) poll() []Claim {
	f.t.Helper()
	return f.commit(Round{Serve: f.dueQueues()})
}

func (f *fixture) dueQueues() (endpoints []stamp.Stamp) {
	f.t.Helper()
	f.must(f.DueQueues(ctx, 0, func(list []Due) {
		for _, due := range list {
			endpoints = append(endpoints, due.Endpoint)
		}
	}))
	return endpoints
}

func (f *fixture) finish(step func(context.Context) (bool, error)) {
	f.t.Helper()
	for more := true; more; {
		more = ok(step(ctx))(f)
	}
}

func (f *fixture) runner() JobRunner { return JobRunner{Store: f.Store, Node: f.node} }

func (f *fixture) finishJobs() {
	f.t.Helper()
	f.finish(f.runner().Step)
}

func ids(claims []Claim) (list []string) {
	for _, claim := range claims {
		list = append(list, claim.EventID)
	}
	slices.Sort(list)
	return list
}

func numbered(count int) (list []string) {
	for i := range count {
		list = append(list, fmt.Sprintf("e%04d", i))
	}
	return list
}

func (f *fixture) delivery(eventID string) webhook.Delivery {
	f.t.Helper()
	return ok(f.Event(ctx, shop, eventID))(f).Deliveries[0]
}

// outcome sums up an event's first delivery, as in "failed exhausted 7".
func (f *fixture) outcome(eventID string) string {
	f.t.Helper()
	d := f.delivery(eventID)
	return strings.Join(
		strings.Fields(fmt.Sprintf("%s %s %d", d.Status, webhook.ZeroIfNull(d.Reason), len(d.Attempts))), " ")
}

// notices publishes what is due to the operator, and returns all so far, oldest first.
func (f *fixture) notices() (list []string) {
	f.t.Helper()
	f.finish(f.PublishNotices)
	for _, e := range slices.Backward(ok(f.Events(ctx, operator, webhook.EventFilter{}))(f).Data) {
		var n webhook.Notice
		f.must(json.Unmarshal(e.Data, &n))
		list = append(list, fmt.Sprintf("%s %s%s×%d", e.Type, n.EventID, n.PaymentID, n.Count))
	}
	return list
}

func code[T any](_ T, err error) apperr.Code { return apperr.CodeOf(err) }
