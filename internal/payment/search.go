package payment

import (
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Some providers can list the payments that have a reference. An order that waits for money then has a search at the
// source, which finds its payments with no webhook and no id. A search is stored as a watch, so it has a watch's lease
// and shares the source's rate limit. It is never open and never fails, so nothing that reports on watches shows it.

const (
	// searchPrefix begins a search's id. No payment's id has a control character, so no caller can name a search.
	searchPrefix = "\x01"
	// searchMargin is how long before its order was put a payment may have been made. An older one is history that the
	// shop has dealt with, or is of an earlier order with the same number. Announcing it could ship an order wrongly.
	searchMargin = time.Hour
	// lateMoney is how long after its expiry an order is still searched for, since a boleto takes days to clear.
	lateMoney = 7 * webhook.Day
)

// Search asks a provider for the payments that have exactly this reference, and were made in a span of time.
type Search struct {
	Reference   string
	From, Until time.Time
}

// SearchID returns the id of the search for the order that has a key.
func SearchID(orderKey string) string { return searchPrefix + orderKey }

// SearchedOrder returns the key of the order that an id searches for, if it is a search's.
func SearchedOrder(id string) (orderKey string, isSearch bool) {
	return strings.CutPrefix(id, searchPrefix)
}

// AwaitsMoney reports whether a further payment is what an order lacks.
func AwaitsMoney(order webhook.Order) bool {
	return order.State == webhook.OrderOpen || order.State == webhook.OrderPartlyPaid ||
		order.State == webhook.OrderExpired
}

// StartSearch makes a search due. Its schedule and its end count from since, unless it has a later start already.
func (r *Record) StartSearch(since, now time.Time) {
	if r.Watch == nil {
		r.Watch = &Watch{Priority: Searching, DueAt: now}
	}
	if since.After(r.Watch.Since) {
		r.Watch.Since = since
	}
	r.Watch.LookUpNow(now)
}

// PrepareSearch tells a search that is due what to ask for, and reports whether it is still needed. It ends one whose
// order has its money, is gone, or has been searched for long enough. Nobody is told, since many orders are abandoned.
func (r *Record) PrepareSearch(order *webhook.OrderEntry, now time.Time) (isNeeded bool) {
	w := r.Watch
	if order == nil || !AwaitsMoney(order.Order) ||
		w.CheckedAt.After(w.Since.Add(webhook.MaxWatch)) && w.CheckedAt.After(order.ExpiresAt.Std().Add(lateMoney)) {
		r.Watch = nil
		return false
	}
	r.search = &Search{Reference: order.Reference, From: order.CreatedAt.Std().Add(-searchMargin), Until: now}
	return true
}

// RecordSearch asks for the lookups of what a search has found, and plans the next search. The gap is half the search's
// age, so an abandoned order costs about 25 searches in all. A failure raises no alarm: catch-up reads the same list,
// and reports a provider that cannot be asked.
func (s *Rules) RecordSearch(answer Result) {
	s.RecordProbe(answer)
	w := s.Records.Record(answer.Request.Query.PaymentID).Watch
	if w == nil || w.Lease != answer.Request.Lease {
		return
	}
	w.Lease, w.DueAt = 0, s.Now.Add(max(s.Policy.Every, s.Now.Sub(w.Since)/2))
	if failure := answer.Failure; failure != nil && (failure.Local || failure.concernsAll()) {
		w.Unchanged++
		if retryAt := s.Now.Add(failureGap(w.Unchanged, webhook.Day)); retryAt.Before(w.DueAt) {
			w.DueAt = retryAt
		}
		return
	}
	w.CheckedAt, w.Unchanged = s.Now, 0
	for _, match := range answer.Finding.Matches {
		if isID(match.PaymentID) {
			s.Records.matched(match, s.Now)
		}
	}
}

// matched asks for the lookup of a payment that a search shows, unless it is as the last lookup found it. Only a new
// payment gets a cause that announces it, or the search would make the shop ship an order that it is importing.
func (b *RecordSet) matched(match ListedPayment, now time.Time) {
	switch record := b.Record(match.PaymentID); {
	case record.Payment.Fingerprint == match.Fingerprint:
	case record.Watch != nil && record.Watch.Open:
		record.Watch.LookUpNow(now)
	case record.Payment.Normalized != nil:
		b.Hint(webhook.Hint{PaymentID: record.ID}, webhook.CauseSchedule, now)
	default:
		b.Hint(webhook.Hint{PaymentID: record.ID}, webhook.CauseCatchUp, now)
	}
}
