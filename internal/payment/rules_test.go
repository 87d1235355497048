package payment_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// desk drives the rules for one source, with all its records in memory.
type desk struct {
	payment.Rules
	t      *testing.T
	leases payment.Lease
}

func newDesk(t *testing.T) *desk {
	policy := payment.NewPolicy(webhook.Reconcile{Every: webhook.DefaultEvery, RateLimit: 1000}, time.Minute,
		15*time.Minute)
	// Before 2026 versions still count from 1, so a test can name them.
	return &desk{
		t: t, Rules: payment.Rules{
			Policy: policy, Now: time.Date(2025, 3, 2, 9, 0, 0, 0, time.UTC), Source: &payment.SourceState{},
			Records: &payment.RecordSet{},
		},
	}
}

func (d *desk) want(got, want any) {
	d.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Fatalf("got %v, want %v", got, want)
	}
}

func (d *desk) webhook(id string) {
	d.Records.Hint(webhook.Hint{PaymentID: id, Signed: true}, webhook.CauseWebhook, d.Now)
}

func (d *desk) lease(room int) ([]payment.Request, time.Time) {
	var candidates []*payment.Record
	var failing payment.FailingWatches
	for _, r := range d.Records.All() {
		if w := r.Watch; w != nil {
			failing.Any, failing.BlameSource = failing.Any || w.Failures > 0, failing.BlameSource || w.BlamesSource
			candidates = append(candidates, r)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *payment.Record) int {
		return cmp.Or(cmp.Compare(a.Watch.Priority, b.Watch.Priority), a.Watch.DueAt.Compare(b.Watch.DueAt))
	})
	d.CheckHealth(failing)
	return d.Lease(candidates, room, func() payment.Lease { d.leases++; return d.leases })
}

// run lets time pass, answers every lookup through provider, and returns the times of the requests.
func (d *desk) run(span time.Duration, provider func(id string) payment.Result) (asked []time.Duration) {
	start := d.Now
	for {
		requests, next := d.lease(32)
		for _, request := range requests {
			answer := provider(request.Query.PaymentID)
			answer.Request, asked = request, append(asked, request.StartAt.Sub(start).Round(time.Second))
			d.RecordLookup(answer)
		}
		if len(requests) > 0 {
			continue
		}
		if next.IsZero() || next.Sub(start) > span {
			d.Now = start.Add(span)
			return asked
		}
		d.Now = next
	}
}

func found(state webhook.PaymentState) payment.Finding {
	return payment.Finding{
		Status: string(state), Fingerprint: string(state), Final: state != webhook.PaymentPending,
		Payment: &webhook.Payment{State: state},
	}
}

func finding(f payment.Finding) func(string) payment.Result {
	return func(string) payment.Result { return payment.Result{Finding: f} }
}

func says(state webhook.PaymentState) func(string) payment.Result { return finding(found(state)) }

func refuses(status int) func(string) payment.Result {
	return func(string) payment.Result {
		return payment.Result{Failure: &payment.Failure{Message: fmt.Sprint("HTTP ", status), StatusCode: status}}
	}
}

// sent lists the events since the last call, as "id version state reference".
func (d *desk) sent() (list []string) {
	for _, u := range d.Updates {
		if u.Announce {
			list = append(list,
				fmt.Sprintf("%s %d %s %s", u.PaymentID, u.Version, u.Payment.State,
					cmp.Or(webhook.ZeroIfNull(u.Payment.Reference), "-")))
		}
	}
	d.Updates = nil
	return list
}

func (d *desk) told() (types []string) {
	for _, n := range d.Notices {
		types = append(types, n.Type)
	}
	d.Notices = nil
	return types
}

func TestOpenPaymentIsLookedUpLessAndLessOften(t *testing.T) {
	d := newDesk(t)
	d.webhook("p")
	d.want(d.run(40*time.Minute, says(webhook.PaymentPending)), "[0s 5m0s 15m0s 35m0s]")
	late := d.run(3*webhook.Day, says(webhook.PaymentPending))
	d.want(late[len(late)-1]-late[len(late)-2], 100*d.Policy.Every)
	d.want(d.sent(), "[p 1 pending -]")
}

func TestFailedLookupIsTriedLessAndLessOften(t *testing.T) {
	d := newDesk(t)
	d.Records.Put("p", webhook.WatchRequest{}, d.Now)
	d.want(d.run(10*time.Second, refuses(http.StatusNotFound)), "[0s 1s 3s 7s]")
	late := d.run(3*webhook.Day, refuses(http.StatusNotFound))
	d.want(late[len(late)-1]-late[len(late)-2], 100*d.Policy.Every)
}

func TestRechecksFindALateRefund(t *testing.T) {
	d := newDesk(t)
	d.webhook("listed")
	d.want(d.run(webhook.MaxWatch, says(webhook.PaymentPaid)), "[0s]")

	unlisted := found(webhook.PaymentPaid)
	unlisted.Unlisted = true
	d.webhook("unlisted")
	d.want(d.run(2*webhook.MaxWatch, finding(unlisted)), "[0s 1h0m0s 24h0m0s 168h0m0s 720h0m0s]")

	d.Policy.Recheck = []webhook.Duration{webhook.Duration(time.Hour)}
	d.webhook("p")
	d.run(time.Minute, says(webhook.PaymentPaid))
	d.want(d.Records.Record("p").Watch.Open, false)
	d.run(time.Hour, says(webhook.PaymentRefunded))
	d.want(d.sent()[2:], "[p 1 paid - p 2 refunded -]")
	d.want([]any{d.Source.SilentChanges, d.told()}, "[1 []]")
}

func TestReferenceIsAVersionAndOutlivesTheWatch(t *testing.T) {
	d := newDesk(t)
	d.webhook("p")
	d.run(time.Second, says(webhook.PaymentPaid))
	d.Records.Put("p", webhook.WatchRequest{Reference: "o-1", Account: "acct_1"}, d.Now)
	d.run(time.Second, says(webhook.PaymentPaid))
	d.Records.Record("p").Watch = nil
	d.webhook("p")
	d.want(d.Records.Record("p").Query().Account, "acct_1")
	d.run(time.Second, says(webhook.PaymentPaid))
	d.want(d.sent(), "[p 1 paid - p 2 paid o-1]")
	d.want(d.Source.SilentChanges, 0)
}

func TestSessionAndIntentAreOnePaymentInEitherOrder(t *testing.T) {
	provider := func(id string) payment.Result {
		if id == "cs" {
			return payment.Result{
				Finding: payment.Finding{
					Status: "complete", SameAs: payment.Alias{PaymentID: "pi", Reference: "of-the-session"},
				},
			}
		}
		intent := found(webhook.PaymentPaid)
		intent.Aliases = []payment.Alias{{PaymentID: "cs", Reference: "of-the-session"}}
		return payment.Result{Finding: intent}
	}
	for _, intentFirst := range []bool{false, true} {
		for given, want := range map[string]string{"": "of-the-session", "own": "own"} {
			d := newDesk(t)
			d.Records.Put("cs", webhook.WatchRequest{Reference: given}, d.Now)
			d.run(time.Second, finding(payment.Finding{Status: "open"}))
			d.want(d.sent(), "[]")
			if intentFirst {
				d.webhook("pi")
			}
			d.run(time.Hour, provider)
			d.webhook("cs")
			d.webhook("pi")
			d.run(time.Hour, provider)
			d.want(d.sent(), "[pi 1 paid "+want+"]")
			d.want([]any{d.Records.Record("cs").Payment.SameAs, d.Records.Record("cs").Watch == nil}, "[pi true]")
		}
	}
}

// The lookup of an order has read it as paid. Before that is recorded, a webhook of a refund names its capture.
func TestAHintUnderAnotherIDOutlastsTheLookupInFlight(t *testing.T) {
	order := func(state webhook.PaymentState) payment.Finding {
		f := found(state)
		f.Aliases = []payment.Alias{{PaymentID: "capture"}}
		return f
	}
	for name, meanwhile := range map[string]func(*desk){
		"the hint waits":          func(*desk) {},
		"its lookup is in flight": func(d *desk) { d.lease(1) },
		"its lookup has failed":   func(d *desk) { d.run(0, refuses(http.StatusNotFound)) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.webhook("order")
			stale, _ := d.lease(1)
			d.Now = d.Now.Add(time.Second)
			d.webhook("capture")
			meanwhile(d)
			d.RecordLookup(payment.Result{Request: stale[0], Finding: order(webhook.PaymentPaid)})
			d.want(len(d.run(webhook.Day, finding(order(webhook.PaymentRefunded)))), 1)
			d.want(d.sent(), "[order 1 paid - order 2 refunded -]")
		})
	}
}

func TestAnUnsignedHintOutlastsTheLastTryOfItsID(t *testing.T) {
	d, tries := newDesk(t), 0
	d.Records.Record("p").HintUnsigned(d.Now)
	d.run(time.Hour, func(id string) payment.Result {
		if tries++; tries > 3 {
			return says(webhook.PaymentPaid)(id)
		}
		if tries == 3 {
			d.Records.Record(id).HintUnsigned(d.Now)
		}
		return refuses(http.StatusNotFound)(id)
	})
	d.want(d.sent(), "[p 1 paid -]")
}

func TestJoinedRecordsArePaidOnce(t *testing.T) {
	other := map[string]string{"order": "payment", "payment": "order"}
	for first, second := range other {
		d, state := newDesk(t), webhook.PaymentPaid
		provider := func(id string) payment.Result {
			f := found(state)
			f.JoinKey, f.JoinsWith = id, other[id]
			return payment.Result{Finding: f}
		}
		d.webhook(first)
		d.webhook(second)
		d.run(time.Hour, provider)
		state = webhook.PaymentRefunded
		d.webhook(second)
		d.run(time.Hour, provider)
		d.want(d.sent(), []string{first + " 1 paid -", first + " 2 refunded -"})
	}
}

// A payer who fails with one means pays the same order with another, which has the same reference and amount.
func TestPaidMoneyIsNotHiddenBehindAnotherAttempt(t *testing.T) {
	const pending, paid, failed = webhook.PaymentPending, webhook.PaymentPaid, webhook.PaymentFailed
	for name, c := range map[string]struct {
		first, second [2]webhook.PaymentState // when it is first seen, and later without any webhook
		want          string
	}{
		"the first has failed": {
			[...]webhook.PaymentState{failed, failed}, [...]webhook.PaymentState{paid, paid},
			"[order 1 failed - payment 1 paid -]",
		},
		"the second is paid later": {
			[...]webhook.PaymentState{failed, failed}, [...]webhook.PaymentState{pending, paid},
			"[order 1 failed - payment 1 paid -]",
		},
		"the first fails later": {
			[...]webhook.PaymentState{pending, failed}, [...]webhook.PaymentState{paid, paid},
			"[order 1 pending - order 2 failed - payment 1 paid -]",
		},
		"one payment, seen too soon": {
			[...]webhook.PaymentState{pending, paid}, [...]webhook.PaymentState{paid, paid},
			"[order 1 pending - order 2 paid -]",
		},
		"one failure, seen too soon": {
			[...]webhook.PaymentState{failed, failed}, [...]webhook.PaymentState{pending, failed}, "[order 1 failed -]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, moment := newDesk(t), 0
			provider := func(id string) payment.Result {
				f, other := found(c.first[moment]), "payment"
				if id == "payment" {
					f, other = found(c.second[moment]), "order"
				}
				f.JoinKey, f.JoinsWith = id, other
				return payment.Result{Finding: f}
			}
			for _, id := range []string{"order", "payment"} {
				d.webhook(id)
				d.run(time.Second, provider)
			}
			moment++
			d.run(time.Hour, provider)
			d.want(d.sent(), c.want)
			second := d.Records.Record("payment")
			d.want(second.Payment.SameAs == "", second.Payment.Normalized != nil)
			d.want(d.run(webhook.Day, provider), "[]")
		})
	}
}

func TestBackfillIsSilentUntilSomethingEndsThat(t *testing.T) {
	backfill := webhook.WatchRequest{Backfill: true}
	renamed := found(webhook.PaymentPaid)
	renamed.Payment.Currency = new("USD")
	for name, c := range map[string]struct {
		then   func(*desk)
		answer payment.Finding
		want   string
	}{
		"a recheck":            {func(*desk) {}, found(webhook.PaymentPaid), "[]"},
		"a change of settings": {func(*desk) {}, renamed, "[]"},
		"another backfill": {func(d *desk) {
			d.Records.Put("p", webhook.WatchRequest{Backfill: true, Reference: "o"}, d.Now)
		}, found(webhook.PaymentPaid), "[]"},
		"a refund":  {func(*desk) {}, found(webhook.PaymentRefunded), "[p 2 refunded -]"},
		"a webhook": {func(d *desk) { d.webhook("p") }, found(webhook.PaymentPaid), "[p 2 paid -]"},
		"the application's watch": {func(d *desk) {
			d.Records.Put("p", webhook.WatchRequest{}, d.Now)
		}, found(webhook.PaymentPaid), "[p 2 paid -]"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.Policy.Recheck = webhook.DefaultRecheck
			d.Records.Put("p", backfill, d.Now)
			d.run(time.Second, says(webhook.PaymentPaid))
			d.want([]any{d.sent(), d.Source.SilentChanges}, "[[] 0]")
			c.then(d)
			d.run(2*webhook.Day, finding(c.answer))
			d.want(d.sent(), c.want)
		})
	}
}

func TestBackfillNeitherDelaysNorSilencesALivePayment(t *testing.T) {
	d := newDesk(t)
	d.Records.Put("session", webhook.WatchRequest{}, d.Now)
	d.run(time.Second, finding(payment.Finding{Status: "open"}))
	for _, id := range []string{"old", "hinted", "session"} {
		d.Records.Put(id, webhook.WatchRequest{Backfill: true}, d.Now)
	}
	d.Now = d.Now.Add(time.Hour)
	d.webhook("hinted")
	var order []string
	d.run(time.Second, func(id string) payment.Result {
		order = append(order, id)
		return says(webhook.PaymentPaid)(id)
	})
	d.want(order, "[hinted session old]")
	d.want(d.sent(), "[hinted 1 paid - session 1 paid -]")
}

func TestAlarmSoundsOnceAndEnds(t *testing.T) {
	d := newDesk(t)
	d.webhook("p")
	d.run(15*time.Minute-time.Second, refuses(http.StatusUnauthorized))
	d.want(d.told(), "[]")
	d.run(webhook.Day, refuses(http.StatusUnauthorized))
	d.want([]any{d.told(), d.Source.Failing}, "[[chasqui.source.failing] true]")
	d.run(6*time.Minute, says(webhook.PaymentPaid))
	d.want([]any{d.told(), d.Source.Latest().Last == ""}, "[[chasqui.source.recovered] true]")
}

func TestUnknownPaymentSoundsTheAlarmOnlyIfTheTokenMayBeWrong(t *testing.T) {
	d := newDesk(t)
	d.Records.Put("invented", webhook.WatchRequest{}, d.Now)
	d.run(webhook.Day, refuses(http.StatusNotFound))
	d.want(d.told(), "[]")

	d.webhook("signed")
	d.run(time.Hour, refuses(http.StatusNotFound))
	d.want(d.told(), "[chasqui.source.failing]")

	d.webhook("good")
	d.run(webhook.Day, func(id string) payment.Result {
		if id == "good" {
			return says(webhook.PaymentPaid)(id)
		}
		return refuses(http.StatusNotFound)(id)
	})
	d.want(d.told(), "[chasqui.source.recovered]")
}

func TestAlarmEndsWithTheWatchThatCausedIt(t *testing.T) {
	d := newDesk(t)
	d.webhook("p")
	d.run(time.Hour, refuses(http.StatusNotFound))
	d.Records.Record("p").Watch = nil
	d.lease(1)
	d.want(d.told(), "[chasqui.source.failing chasqui.source.recovered]")
}

func TestRefusalsSlowTheWholeSource(t *testing.T) {
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusUnauthorized} {
		d := newDesk(t)
		d.Policy.RequestGap = time.Second / 20
		for i := range 200 {
			d.webhook(fmt.Sprint(i))
		}
		if asked := d.run(time.Minute, refuses(status)); len(asked) > 12 {
			t.Errorf("%d: %d requests in a minute", status, len(asked))
		}
		d.run(45*time.Second, says(webhook.PaymentPaid))
		d.want(len(d.sent()), 200)
	}
}

func TestFurtherRequestsOfALookupCountTowardsTheRate(t *testing.T) {
	d := newDesk(t)
	d.Policy.RequestGap = time.Second
	d.webhook("a")
	d.webhook("b")
	d.want(d.run(time.Minute, func(string) payment.Result {
		return payment.Result{Finding: found(webhook.PaymentPaid), Calls: 3}
	}), "[0s 3s]")
}
