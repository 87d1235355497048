package payment_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// searching is a source with the search for one open order.
type searching struct {
	payment.Rules
	order  webhook.OrderEntry
	record *payment.Record
}

func newSearching() *searching {
	now := time.Unix(1800000000, 0)
	s := &searching{Rules: payment.Rules{
		Policy: payment.Policy{Every: 5 * time.Minute, LeaseTime: time.Minute},
		Now:    now, Source: &payment.SourceState{}, Records: &payment.RecordSet{},
	}}
	s.order.Reference, s.order.State, s.order.CreatedAt = "A-1", webhook.OrderOpen, webhook.Time(now)
	s.record = s.Records.Record(payment.SearchID("1"))
	s.record.StartSearch(now, now)
	return s
}

// next makes the next search, and reports whether there was one.
func (s *searching) next(answer payment.Result) bool {
	if s.Now = s.record.Watch.DueAt; !s.record.PrepareSearch(&s.order, s.Now) {
		return false
	}
	s.record.Watch.Lease = 1
	answer.Request = payment.Request{Query: s.record.Query(), Lease: 1, StartAt: s.Now}
	s.RecordSearch(answer)
	return true
}

func TestSearchForAnAbandonedOrderIsCheapAndEndsInSilence(t *testing.T) {
	for name, c := range map[string]struct {
		answer             payment.Result
		expiresIn, atLeast time.Duration
	}{
		"nothing found": {atLeast: 30 * webhook.Day},
		"refused":       {answer: payment.Result{Failure: &payment.Failure{StatusCode: http.StatusBadRequest}}},
		"late expiry":   {expiresIn: 60 * webhook.Day, atLeast: 67 * webhook.Day},
	} {
		s, count := newSearching(), 0
		began, last := s.Now, s.Now
		s.order.ExpiresAt = webhook.Time(began.Add(c.expiresIn))
		for count < 100 && s.next(c.answer) {
			count, last = count+1, s.Now
		}
		if count > 27 || last.Sub(began) < c.atLeast || len(s.Notices) > 0 || s.Source.Health != (payment.Health{}) {
			t.Errorf("%s: %d searches in %s, with %v and %+v", name, count, last.Sub(began), s.Notices, s.Source.Health)
		}
	}
}

func TestSearchGoesOnOnlyWhileMoneyIsLacking(t *testing.T) {
	for state, want := range map[webhook.OrderState]bool{
		webhook.OrderPartlyPaid: true, webhook.OrderExpired: true,
		webhook.OrderPaid: false, webhook.OrderRefunded: false,
	} {
		s := newSearching()
		if s.order.State = state; s.next(payment.Result{}) != want {
			t.Errorf("an order that is %s is searched for: %t", state, !want)
		}
	}
}

func TestSearchIsTriedAgainSoonAfterAnOutage(t *testing.T) {
	s := newSearching()
	s.next(payment.Result{Failure: &payment.Failure{StatusCode: http.StatusBadGateway}})
	if gap := s.record.Watch.DueAt.Sub(s.Now); gap != time.Second {
		t.Errorf("the next try is in %s", gap)
	}
}

func TestSearchAnnouncesOnlyWhatIsNotBeingImported(t *testing.T) {
	s := newSearching()
	s.Records.Put("importing", webhook.WatchRequest{Backfill: true}, s.Now)
	s.Records.Record("imported").Payment = payment.Payment{Normalized: &webhook.Payment{}, Fingerprint: "older"}
	s.Records.Record("known").Payment = payment.Payment{Normalized: &webhook.Payment{}, Fingerprint: "f"}
	want := map[string]webhook.LookupCause{
		"new": webhook.CauseCatchUp, "importing": webhook.CauseBackfill, "imported": webhook.CauseSchedule, "known": "",
	}
	var found payment.Finding
	for id := range want {
		found.Matches = append(found.Matches, payment.ListedPayment{PaymentID: id, Fingerprint: "f"})
	}
	s.next(payment.Result{Finding: found})
	for id, cause := range want {
		if got := webhook.ZeroIfNull(s.Records.Record(id).Watch).Cause; got != cause {
			t.Errorf("%s is looked up for the cause %q, want %q", id, got, cause)
		}
	}
}
