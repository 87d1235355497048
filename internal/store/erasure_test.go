package store

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (f *fixture) erasePayment(id string, force bool) (int, error) {
	return f.EraseResource(ctx, act, webhook.PaymentResource, id, nil, force)
}

func TestErasedEventKeepsItsResultsAndIsNeverSentAgain(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		claims := f.publishPersonal("gone", "pay1:sent")
		f.echo(410, claims[0])
		f.echo(200, claims[1])
		before := f.outcome("gone")
		for _, id := range []string{"gone", "pay1:sent", "gone"} {
			f.want(ok(f.EraseEvent(ctx, act, id, false))(f), 0)
			f.want(code(f.Replay(ctx, act, id, webhook.Replay{})), apperr.CodeConflict)
		}
		f.want(f.tablesWithTaxID(), "[]")
		f.want([]string{f.outcome("gone"), f.outcome("pay1:sent")}, []string{before, "succeeded 1"})
		for _, body := range ok(f.Feed(ctx, shop, webhook.FeedQuery{}))(f).Data {
			f.want(bytes.HasSuffix(body, []byte(`,"erased":true,"data":null}`)), true)
		}

		f.want(ok(f.Recover(ctx, act, "ep", webhook.Recovery{}, nil))(f).Deliveries, 0)
		f.want(len(f.publishPersonal("gone"))+len(f.poll()), 0)
		other := f.submission(event("gone"))
		f.commit(Round{Submissions: []*Submission{other}})
		f.want(apperr.CodeOf(other.Err), apperr.CodeConflict)

		f.expire(2 * time.Hour)
		state := ok(f.State(ctx, shop, "payment", "pay1", nil))(f)
		f.want(fmt.Sprint(string(state.Data), " ", state.Erased, state.Version), "null true 1")
	})
}

func TestErasureOfAPendingDeliveryNeedsForceAndDropsTheAnswerInFlight(t *testing.T) {
	for _, status := range []int{200, 500} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				f.addEndpoint("ep", webhook.EndpointSettings{})
				claims := f.publishPersonal("pay1:flying", "pay1:waiting")
				f.echo(500, claims[1])
				other := f.peer()
				f.want(code(other.erasePayment("pay1", false)), apperr.CodeConflict)
				f.want(code(other.EraseEvent(ctx, act, "pay1:waiting", false)), apperr.CodeConflict)
				f.want(ok(f.Event(ctx, shop, "pay1:waiting"))(f).Erased, false)
				f.want(f.count("audit WHERE action LIKE '%erase'"), 0)

				f.want(ok(other.erasePayment("pay1", true))(f), 2)
				ok(other.Dismiss(ctx, act, "pay1:flying", ""))(f)
				ok(other.Recover(ctx, act, "ep", webhook.Recovery{}, nil))(f)
				f.echo(status, claims[0])
				f.want(f.tablesWithTaxID(), "[]")
				f.want(f.outcome("pay1:waiting"), "failed dismissed 1")
				f.want(f.outcome("pay1:flying") == "succeeded 1", status == 200)
				f.advance(webhook.Day)
				f.want(len(f.poll()), 0)
			})
		})
	}
}

func TestErasingAResourceTakesAllOfItsEventsAndNoOthers(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publishPersonal("pay1:old")
		f.expire(2 * time.Hour)
		var many []webhook.Publication
		for i := range 250 {
			p := personal(fmt.Sprint("pay1:", i))
			p.Resource.Snapshot = false
			many = append(many, p)
		}
		order := event("pay1:order")
		order.Resource.Type, order.Resource.Snapshot = "order", false
		f.commit(Round{Submissions: []*Submission{f.submission(append(many, order, event("pay2:1"))...)}})
		f.want(f.tablesWithTaxID(), "[events states]")

		f.want(code(f.EraseResource(ctx, act, "invoice", "pay1", nil, false)), apperr.CodeNotFound)
		ok(f.erasePayment("pay1", false))(f)
		f.want(f.tablesWithTaxID(), "[]")
		f.want([]any{
			ok(f.Event(ctx, shop, "pay1:order"))(f).Erased, ok(f.Event(ctx, shop, "pay2:1"))(f).Erased, f.count("jobs"),
		}, "[false false 0]")
		ok(f.EraseResource(ctx, act, "order", "pay1", nil, false))(f)
		f.want(ok(f.Event(ctx, shop, "pay1:order"))(f).Erased, true)
	})
}

func TestDamagedEventIsErasedAndStopsNoOtherErasure(t *testing.T) {
	onBoth(t, func(f *fixture) {
		stateless := personal("pay2:broken")
		stateless.Resource.Snapshot = false
		f.commit(Round{
			Submissions: []*Submission{
				f.submission(personal("pay1:broken"), personal("pay1:whole"), stateless, personal("broken")),
			},
		})
		f.tamper("UPDATE events SET body = $1 WHERE id LIKE '%broken'", []byte("noise "+taxID))

		ok(f.erasePayment("pay1", false))(f)
		ok(f.erasePayment("pay2", false))(f)
		ok(f.EraseEvent(ctx, act, "broken", false))(f)
		f.want([]any{f.tablesWithTaxID(), f.count("jobs")}, "[[] 0]")
		events := ok(f.Events(ctx, shop, webhook.EventFilter{}))(f).Data
		f.want([]any{len(events), events[0].ID, events[0].Erased, events[1].Resource.ID}, "[4 broken true pay2]")
	})
}

func foundPersonal(q payment.Request, status string) payment.Result {
	answer := found(q, status)
	answer.Finding.Body, answer.Finding.Aliases = personal("").Data, []payment.Alias{{PaymentID: "session1"}}
	return answer
}

func TestErasedPaymentGoesUnderAllItsIDsAndLaterLookupsKeepOnlyItsShape(t *testing.T) {
	for _, id := range []string{"pay1", "session1"} {
		t.Run("by "+id, func(t *testing.T) {
			onBoth(t, func(f *fixture) {
				source := f.addSource("psp", lookups())
				webhookOfSession := arrival("1", "session1")
				webhookOfSession.Body, webhookOfSession.Headers, webhookOfSession.Hint =
					[]byte(taxID), map[string]string{"X-Payer": taxID}, webhook.Hint{PaymentID: "pay1"}
				entry := webhookOfSession.Entry("psp", "standard")
				f.commit(Round{
					Submissions: []*Submission{{Tenant: shop, Source: source, Entries: []webhook.Entry{entry}}},
				})
				f.ask(source, foundPersonal(f.ask(source)[0], "pending"))
				f.publish(id + ":published")
				f.want(code(f.EraseResource(ctx, act, webhook.PaymentResource, id, new(""), false)),
					apperr.CodeConflict)

				f.advance(time.Minute)
				inFlight := f.ask(source)
				ok(f.EraseResource(ctx, act, webhook.PaymentResource, id, &source.ID, false))(f)
				f.want(f.tablesWithTaxID(), "[]")
				f.want(code(f.Reprocess(ctx, act, entry.ID)), apperr.CodeConflict)
				f.ask(source, foundPersonal(inFlight[0], "paid"))
				f.want(f.tablesWithTaxID(), "[]")
				f.want(f.reconciled(), "[2 paid 1 pending]")
				state := ok(f.State(ctx, shop, "payment", "pay1", &source.ID))(f)
				f.want([]any{
					state.Payment.State, state.Erased, string(state.Data),
					ok(f.Event(ctx, shop, entry.ID))(f).DataBase64,
				}, "[paid true null []]")
				f.want(ok(f.Event(ctx, shop, id+":published"))(f).Erased, true)
			})
		})
	}
}

// onSQLiteFile returns a fixture that the test must close.
func onSQLiteFile(t *testing.T) *fixture {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "chasqui.db")
	f := &fixture{t: t, db: path, clock: newClock()}
	f.keys = append(f.keys, f.newKey())
	f.reopen()
	return f
}

func (f *fixture) reopen() {
	f.Store = ok(Open(ctx, f.db,
		Options{
			Defaults: webhook.Defaults{Schedule: webhook.DefaultSchedule, Timeout: webhook.DefaultTimeout}, Now: f.now,
			TxTimeout: patientTxTimeout,
		}))(f)
	ok(f.Unlock(ctx, f.keys))(f)
}

// purgedFiles closes the store, which makes the purge that is due without its pause, and returns the files' bytes.
// Another process has the database open, so closing does nothing else to the log.
func (f *fixture) purgedFiles() (all []byte) {
	other := ok(database.Open(ctx, f.db))(f)
	defer func() { f.must(other.Close()) }()
	f.must(f.Close())
	for _, file := range ok(filepath.Glob(f.db + "*"))(f) {
		all = append(all, ok(os.ReadFile(file))(f)...)
	}
	return all
}

func TestAfterARekeyTheOldKeyOpensNothingInSQLitesFiles(t *testing.T) {
	f := onSQLiteFile(t)
	for _, id := range numbered(200) {
		f.addEndpoint(id, webhook.EndpointSettings{})
	}
	f.sealAsSchema1()
	var old [][]byte
	f.must(f.Read(ctx, func(r *Reader) error {
		return r.Query(database.Collect(&old), "SELECT config FROM endpoints")
	}))
	f.must(f.Close())
	f.must(database.Rewrite(ctx, f.db)) // This fills the pages, so that rows that grow must move.
	f.keys = append(vault.MasterKeys{f.newKey()}, f.keys...)
	f.reopen()
	ok(f.Rekey(ctx, act.Actor, func() error { return nil }))(f)

	files := f.purgedFiles()
	f.want(slices.ContainsFunc(old, func(sealed []byte) bool { return bytes.Contains(files, sealed) }), false)
}

func TestNothingErasedOrRemovedStaysInSQLitesFiles(t *testing.T) {
	for name, remove := range map[string]func(*fixture){
		"erasure":   func(f *fixture) { ok(f.erasePayment("pay0", false))(f) },
		"retention": func(f *fixture) { f.expire(2 * time.Hour) },
		"deletion": func(f *fixture) {
			f.must(f.DeleteTenant(ctx, act))
			f.finishJobs()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := onSQLiteFile(t)
			f.deliverMixedSizes()
			remove(f)
			f.want(bytes.Count(f.purgedFiles(), []byte(taxID)), 0)
		})
	}
}

// deliverMixedSizes leaves the tax id in the events of pay0 and in their answers, but not in its state.
func (f *fixture) deliverMixedSizes() {
	f.addEndpoint("ep", webhook.EndpointSettings{MaxInFlight: new(200)})
	// Rows of many sizes that come out of order move between pages, and some overflow.
	random := rand.New(rand.NewPCG(1, 2))
	var events []webhook.Publication
	for i := range 200 {
		p := event(fmt.Sprintf("pay%d:%d", i%2, i))
		p.Data = fmt.Appendf(nil, "%q", strings.Repeat([]string{taxID, "kept"}[i%2], 1+random.IntN(400)))
		p.Resource.Snapshot = false
		events = append(events, p)
	}
	claims := f.commit(Round{Submissions: []*Submission{f.submission(events...)}})
	random.Shuffle(len(claims), func(i, j int) { claims[i], claims[j] = claims[j], claims[i] })
	for _, claim := range claims {
		f.commit(Round{
			Results: []Result{
				{
					Claim: claim, Started: claim.NotBefore,
					Answer: webhook.Answer{StatusCode: 200, Response: string(claim.Body)},
				},
			},
		})
	}
}
