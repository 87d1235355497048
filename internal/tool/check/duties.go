package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/signing"
)

// The duties' ids, as reports give them.
const (
	validEvent     = "valid_event"
	duplicate      = "duplicate"
	simultaneous   = "simultaneous_duplicates"
	replay         = "replay"
	wrongSignature = "wrong_signature"
	oldTimestamp   = "old_timestamp"
	strangeType    = "unknown_type"
	unknownPayment = "unknown_payment"
	answerTime     = "answer_time"
	redirect       = "redirect"

	refundFirst  = "refund_before_payment"
	versionTwice = "version_twice"

	orderBackwards = "order_versions_reversed"
	orderTwice     = "order_version_twice"
	orderAtOnce    = "order_versions_at_once"
)

var duties = []Duty{
	{ID: validEvent, Title: "Accepts a valid event",
		Remedy: "Check the URL and the secret, verify the raw bytes of the body, and answer 2xx. " +
			"The route must need no login or CSRF token, and must take events of the test environment."},
	{ID: duplicate, Title: "Answers 2xx to a duplicate",
		Remedy: "Store events under a unique {id}, and answer 2xx when the id is already there."},
	{ID: simultaneous, Title: "Answers 2xx to simultaneous duplicates",
		Remedy: "Let a unique index decide, as with INSERT … ON CONFLICT DO NOTHING. Looking first and inserting afterwards is a race."},
	{ID: replay, Title: "Treats a replay as any delivery",
		Remedy: "Judge freshness by {time}, never by the body's timestamp, and answer 2xx to a known id under a new signature."},
	{ID: wrongSignature, Title: "Refuses a wrong signature",
		Remedy: "Verify {signature} over the raw bytes before parsing them, and answer 401 if it is wrong or missing."},
	{ID: oldTimestamp, Title: "Refuses an old or future timestamp",
		Remedy: "Answer 401 if {time} is more than 5 minutes from your clock, in either direction."},
	{ID: strangeType, Title: "Accepts an unknown type",
		Remedy: "Answer 2xx to types that you do not handle. Senders add types, and retry whatever is refused."},
	{ID: unknownPayment, Title: "Keeps an event for an unknown payment",
		Remedy: "Store the event, answer 2xx and match it later: a webhook can come before your own record of the payment. " +
			"400, 405, 410, 415 and 422 end its delivery early."},
	{ID: answerTime, Title: "Answers within " + fastEnough.String(),
		Remedy: "Store the event and answer. Do slow work afterwards, from what you stored."},
	{ID: redirect, Title: "Does not redirect",
		Remedy: "Give the sender the final URL, with its scheme, host and any trailing slash. Redirects are never followed."},
}

var paymentDuties = []Duty{
	{ID: refundFirst, Title: "Accepts a refund before its payment",
		Remedy: "Each version is the whole payment, so store any that is higher than the one you have, and answer 2xx to a lower one without applying it."},
	{ID: versionTwice, Title: "Accepts a version that comes twice",
		Remedy: "Answer 2xx to a version that you already have, also under a new {id}, and ship only when the order first becomes paid."},
}

var orderDuties = []Duty{
	{ID: orderBackwards, Title: "Accepts an order's versions in any order",
		Remedy: "Each version is the whole order, so store any that is higher than the one you have, " +
			"and answer 2xx to a lower one without applying it."},
	{ID: orderTwice, Title: "Accepts an order's version that comes twice",
		Remedy: "Answer 2xx to a version that you already have, also under a new {id}, " +
			"and let a unique index keep the order from shipping again."},
	{ID: orderAtOnce, Title: "Accepts an order's versions at once",
		Remedy: "Compare the version in the statement that writes, as with INSERT … ON CONFLICT DO UPDATE … WHERE, " +
			"and let writers wait for each other. Looking first and writing afterwards is a race."},
}

var unseen = []string{
	"That an event is on disk before the 2xx goes out.",
	"That a duplicate or a replay has no second effect, and a refused request has none at all.",
	"That an event for an unknown payment is kept, and applied once the payment is known.",
	"That a late event does not undo a newer one.",
	"That the receiver stays available through the whole retry window, deploys included.",
	"That pending payments are reconciled with the provider, and not judged by silence.",
	"That effects run again only through a separate tool that records the decision.",
}

// A finding is what a run learnt about one duty.
type finding struct {
	result Result
	detail string
}

// findings are keyed by duty. A duty that is missing could not be tried.
type findings map[string]finding

func met(detail string) finding { return finding{Met, detail} }
func notMet(a answer) finding   { return finding{NotMet, a.String()} }

// require finds a duty met if every answer is good, and otherwise names the first that is not.
func require(good func(answer) bool, answers ...answer) finding {
	var statuses []string
	for _, a := range answers {
		if !good(a) {
			return notMet(a)
		}
		statuses = append(statuses, strconv.Itoa(a.Status))
	}
	return met("answered " + strings.Join(statuses, ", "))
}

func (f findings) report(address string, recipe signing.Recipe) Report {
	time := "the time of arrival"
	if recipe.Time != nil {
		time = "the time in " + strings.ToLower(recipe.Time.Header)
	}
	names := strings.NewReplacer(
		"{id}", strings.ToLower(recipe.IDHeader), "{signature}", strings.ToLower(recipe.Header), "{time}", time)
	return Report{
		URL: address, Duties: f.judge(duties, names), PaymentDuties: f.judge(paymentDuties, names),
		OrderDuties: f.judge(orderDuties, names), Unseen: slices.Clone(unseen),
	}
}

// judge fills the names of the format's headers into the remedies.
func (f findings) judge(list []Duty, names *strings.Replacer) []Duty {
	list = slices.Clone(list)
	for i := range list {
		duty := &list[i]
		found, tried := f[duty.ID]
		if !tried {
			found = finding{NotChecked, "no valid event was accepted"}
		}
		duty.Remedy = names.Replace(duty.Remedy)
		if duty.Result, duty.Detail = found.result, found.detail; found.result != NotMet {
			duty.Remedy = ""
		}
	}
	return list
}
