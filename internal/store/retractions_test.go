package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tryRetract asks for a retraction, by default of the events of the last year.
func (f *fixture) tryRetract(request webhook.RetractionRequest) (webhook.Retraction, error) {
	if request.Since.IsZero() {
		request.Since = webhook.Time(f.now().Add(-365 * webhook.Day))
	}
	return f.Retract(ctx, Action{Tenant: webhook.Tenant{Env: webhook.Live}}, request)
}

func (f *fixture) retract(request webhook.RetractionRequest) webhook.Retraction {
	f.t.Helper()
	return ok(f.tryRetract(request))(f)
}

func (f *fixture) retractIDs(ids ...string) webhook.Retraction {
	f.t.Helper()
	return f.retract(webhook.RetractionRequest{IDs: ids})
}

// reaches reads a retraction's recipients, two to a page.
func (f *fixture) reaches(id string) (list []string) {
	f.t.Helper()
	for paging := (webhook.Paging{Limit: 2}); ; {
		page := ok(f.Recipients(ctx, webhook.Live, id, paging))(f)
		for _, r := range page.Data {
			list = append(list, r.EventID+"="+string(r.Reach))
		}
		if paging.After = page.Next; page.Next == "" {
			slices.Sort(list)
			return list
		}
	}
}

// holding returns the event that a payment's data is from, or why it has none.
func (f *fixture) holding(paymentID string) string {
	state, err := f.State(ctx, shop, webhook.PaymentResource, paymentID, nil)
	if err != nil {
		return string(apperr.CodeOf(err))
	}
	var data struct{ Event string }
	f.must(json.Unmarshal(state.Data, &data))
	return data.Event
}

func (f *fixture) publishAs(id string, version int64) webhook.Receipt {
	p := event(id)
	p.Resource.Version = &version
	s := f.submission(p)
	f.commit(Round{Submissions: []*Submission{s}})
	f.must(s.Err)
	return s.Receipts[0]
}

func TestRetractedEventIsNeverSentAgain(t *testing.T) {
	onBoth(t, func(f *fixture) {
		since := webhook.Time(f.now())
		f.addEndpoint("ep", webhook.EndpointSettings{Ordered: true})
		f.answer(200, f.publish("delivered")...)
		f.answer(410, f.publish("failed")...)
		f.answer(500, f.publish("pay1:head")...)
		f.publish("pay1:behind")
		failing, crashed := f.publish("failing"), f.publish("crashed")
		ok(f.Replay(ctx, act, "failing", webhook.Replay{}))(f)
		wrong := []string{"delivered", "failed", "pay1:head", "failing", "crashed"}
		started := f.retractIDs(wrong...)
		f.want([]any{started.Done, started.Retracted, started.InFlight, len(crashed)}, "[true 5 2 1]")

		sent := append(f.answer(500, failing...), f.poll()...)
		f.want(ids(sent), "[pay1:behind]")
		f.answer(200, sent...)
		f.must(f.TakeOverAll(ctx))
		again := f.submission(event("delivered"))
		f.commit(Round{Submissions: []*Submission{again}})
		f.want([]bool{again.Receipts[0].Duplicate, again.Receipts[0].Warning != ""}, "[true true]")
		f.addEndpoint("new", webhook.EndpointSettings{})
		for _, id := range wrong {
			for _, to := range []string{"", "ep", "new"} {
				f.want(code(f.Replay(ctx, act, id, webhook.Replay{EndpointID: to})), apperr.CodeConflict)
			}
			f.want(code(f.Reprocess(ctx, act, id)), apperr.CodeConflict)
		}
		ok(f.Recover(ctx, act, "ep", webhook.Recovery{Since: since}, nil))(f)
		for _, to := range []string{"ep", "new"} {
			include := []webhook.Inclusion{webhook.IncludeUnsent, webhook.IncludeDelivered}
			ok(f.Recover(ctx, act, to, webhook.Recovery{Since: since, Include: include}, nil))(f)
			again := f.poll()
			f.want(ids(again), "[pay1:behind]")
			f.answer(200, again...)
		}
		f.want(ids(f.publish(wrong...)), "[]")
		f.advance(48 * time.Hour)
		f.want(ids(f.poll()), "[]")
		f.want(len(ok(f.Feed(ctx, shop, webhook.FeedQuery{}))(f).Data), 1)
		failed := webhook.EventFilter{WithoutRetracted: true, Status: webhook.Failed}
		f.want(len(ok(f.Events(ctx, shop, failed))(f).Data), 0)
		f.want(ok(f.Event(ctx, shop, "failed"))(f).RetractionID, started.ID)
	})
}

func TestRecipientsAreAllWhoMayHaveTheEvent(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.addEndpoint("ep", webhook.EndpointSettings{})
		f.publish("crashed")
		f.setStatus(webhook.Paused)
		f.must(f.TakeOverAll(ctx))
		f.setStatus(webhook.Active)
		fail := func(claims []Claim, cause webhook.FailureCause) {
			f.commit(Round{Results: []Result{{
				Claim: claims[0], Started: claims[0].NotBefore, Answer: webhook.Answer{Error: cause.Text("no")},
			}}})
		}
		fail(f.poll(), webhook.FailedRefused)
		fail(f.publish("refused"), webhook.FailedRefused)
		fail(f.publish("slow"), webhook.FailedTimeout)
		f.answer(504, f.publish("gateway")...)
		f.answer(200, f.publish("replayed")...)
		flying := f.publish("flying")
		f.setStatus(webhook.Paused)
		ok(f.Replay(ctx, act, "replayed", webhook.Replay{}))(f)
		f.publish("unsent")
		f.advance(50 * time.Minute)

		id := f.retract(webhook.RetractionRequest{}).ID
		const want = "[crashed=unanswered flying=%s gateway=errored replayed=delivered slow=unanswered]"
		f.want(f.reaches(id), fmt.Sprintf(want, "in_flight"))
		f.answer(200, flying...)
		f.expire(30 * time.Minute)
		f.want(f.reaches(id), fmt.Sprintf(want, "delivered"))
		f.must(f.DeleteTenant(ctx, act))
		f.want(f.reaches(id), "[]")
	})
}

func TestRetractionRestoresTheLastState(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f = f.encrypting()
		f.publish("expired:good")
		f.expire(2 * time.Hour)
		f.publish("plain:good", "put:outdated", "erased:good", "later:good", "twice:good", "twice:first")
		for _, id := range []string{"put", "forgotten"} {
			ok(f.PutState(ctx, shop, webhook.PaymentResource, id,
				webhook.StateChange{Data: json.RawMessage(`{"event": "` + id + `"}`)}))(f)
		}
		ok(f.EraseEvent(ctx, act, "erased:good", false))(f)
		wrong := strings.Fields("expired:bad plain:bad plain:worse put:bad erased:bad later:bad twice:bad " +
			"forgotten:bad new:bad")
		f.publish(wrong...)
		f.publish("later:fixed")
		ok(f.erasePayment("forgotten", false))(f)
		before := f.version("plain")

		done := f.retractIDs(wrong...)
		f.want([]any{done.StatesRestored, done.StatesRemoved, f.version("plain") > before}, "[5 2 true]")
		f.want(f.holding("twice"), "twice:first")
		f.retractIDs("twice:first")
		for range 2 { // The states outlast the removal of all events.
			for id, want := range map[string]string{
				"expired": "expired:good", "plain": "plain:good", "put": "put", "erased": "", "later": "later:fixed",
				"twice": "twice:good", "forgotten": "not_found", "new": "not_found",
			} {
				f.want(id+" "+f.holding(id), id+" "+want)
			}
			f.want(f.expire(2*time.Hour), "[]")
		}
		f.publish("put:next")
		f.expire(2 * time.Hour)
		f.want(f.count("states"), 6)
	})
}

func TestRetractionLetsThePublishersOwnVersionsGoOn(t *testing.T) {
	onBoth(t, func(f *fixture) {
		for _, id := range []string{"same", "next", "early", "numbered"} {
			f.publishAs(id+":good", 4)
		}
		f.publishAs("same:bad", 5)
		f.publishAs("next:bad", 5)
		f.publishAs("new:bad", 0)
		f.publishAs("early:bad", 900)
		f.publishAs("early:stale", 3)
		f.publishAs("early:fixed", 5)
		f.publish("numbered:bad")
		f.retractIDs("same:bad", "next:bad", "new:bad", "early:bad", "numbered:bad")
		f.want([]any{f.version("same"), f.holding("early"), f.version("early")}, "[6 early:fixed 901]")

		f.want(*f.publishAs("same:stale", 4).StateApplied, false)
		for id, version := range map[string]int64{"same": 5, "next": 6, "new": 0, "early": 6, "numbered": 5} {
			receipt := f.publishAs(id+":corrected", version)
			f.want([]any{f.holding(id), f.version(id), receipt.Warning}, []any{id + ":corrected", version, ""})
		}
		f.retractIDs("early:corrected", "early:fixed")
		f.want(f.holding("early"), "early:good")
	})
}

func TestRetractionGoesOnAfterACrashAndSparesLaterEvents(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publish("pay:good")
		f.advance(time.Second)
		since := webhook.Time(f.now())
		f.addEndpoint("ep", webhook.EndpointSettings{Status: webhook.Paused})
		for _, id := range numbered(StepSize + 1) {
			f.publishAs("pay:"+id, f.version("pay")+1)
		}
		started := f.retract(webhook.RetractionRequest{Since: since, Tenant: &shop.ID})
		f.want([]any{started.Done, started.Events, started.Retracted}, []any{false, StepSize + 1, StepSize})
		f.publish("correction")

		other := f.peer()
		other.finishJobs()
		done := ok(other.Retraction(ctx, webhook.Live, started.ID))(f)
		f.want([]any{done.Done, done.Retracted, f.holding("pay")}, []any{true, StepSize + 1, "pay:good"})
		f.setStatus(webhook.Active)
		f.want(ids(f.poll()), "[correction]")
	})
}

func TestRetractionStopsAWideFanOut(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.publishWide()
		f.want(f.count("fan_outs") > 0, true)
		f.retract(webhook.RetractionRequest{Type: new("payment.updated")})
		f.finishJobs()
		f.want(f.count("deliveries WHERE state <> 'dismissed'")+f.count("lanes WHERE fan_outs <> 0"), 0)
	})
}

func TestRetractionRefusesWhatCannotBeMeant(t *testing.T) {
	onBoth(t, func(f *fixture) {
		received, _ := f.receive(f.addSource("psp", nil), "1", "pay2")
		f.publish("old")
		f.advance(25 * time.Hour)
		f.publish("recent")
		f.publishFor(operator, "notice")
		f.publishFor(webhook.Tenant{Env: webhook.Test, ID: "shop"}, "test")
		f.want(f.retract(webhook.RetractionRequest{DryRun: true}).Types, "[{payment.updated 2}]")
		for _, c := range []struct {
			request webhook.RetractionRequest
			want    apperr.Code
		}{
			{webhook.RetractionRequest{}, apperr.CodeConflict},
			{webhook.RetractionRequest{MaxEvents: 1}, apperr.CodeConflict},
			{webhook.RetractionRequest{Type: new(webhook.TypeReconciled)}, apperr.CodeConflict},
			{webhook.RetractionRequest{Tenant: new("shpo")}, apperr.CodeNotFound},
			{webhook.RetractionRequest{IDs: []string{"recent", received}}, apperr.CodeInvalid},
		} {
			f.want(code(f.tryRetract(c.request)), c.want)
		}
		f.want(f.count("events WHERE retraction <> 0")+f.count("retractions"), 0)
		f.want(f.retract(webhook.RetractionRequest{MaxEvents: 2}).Retracted, 2)
		f.want(code(f.tryRetract(webhook.RetractionRequest{IDs: []string{"old"}})), apperr.CodeConflict)
	})
}

func TestRetractionReachesEveryTenant(t *testing.T) {
	onBoth(t, func(f *fixture) {
		const tenants = 40
		var names []webhook.Tenant
		for _, id := range numbered(tenants) {
			name := webhook.Tenant{Env: webhook.Live, ID: id}
			names = append(names, name)
			f.answer(200, f.publishFor(name, "pay:good")...)
		}
		f.advance(time.Second)
		since := webhook.Time(f.now())
		for _, name := range names {
			for id, status := range map[string]int{"pay:sent": 200, "pay:waiting": 500} {
				wrong := f.submission(event(id))
				wrong.Tenant = name
				f.answer(status, f.commit(Round{Submissions: []*Submission{wrong}})...)
			}
		}
		done := f.retract(webhook.RetractionRequest{Since: since})
		f.want([]any{done.Done, done.Tenants, done.Retracted, done.StatesRestored},
			[]any{true, tenants, 2 * tenants, tenants})
		f.want(len(ok(f.Recipients(ctx, webhook.Live, done.ID, webhook.Paging{Limit: 1000}))(f).Data), 2*tenants)
		f.want(f.count("deliveries WHERE state = 'waiting'"), 0)
	})
}
