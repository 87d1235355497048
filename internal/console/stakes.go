package console

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A form that cannot be undone posts the numbers that its page showed, and is refused if one has grown since.
// Its template calls "stakes" or "stakes-field", its route is wrapped in asShown, and it has a word "deed." + route.
const (
	stakesField = "stakes"
	anywayField = "anyway" // Without it, a number that grows all the time would refuse the form for ever.
)

var errStakesGrown = refusal{apperr.CodeConflict, "problem.stakes_grown"}

var stakeWords = map[string]string{
	"problem.stakes_grown":     "This would now do more than the page showed.",
	"problem.grown":            "More has gone wrong since you saw this problem.",
	"stake.waiting":            "Waiting deliveries that will fail: %d.",
	"stake.failed":             "Failed deliveries that can no longer be recovered: %d.",
	"stake.pending":            "Deliveries in progress: %d.",
	"stake.undelivered":        "Deliveries that have not arrived: %d.",
	"stake.copies":             "Times that it has been reprocessed: %d.",
	"stake.recovered":          "Deliveries that would be sent: %d.",
	"stake.open":               "Open payments that will no longer be looked up: %d.",
	"stake.old_secret":         "The secret has been changed again, so the old one is not the one that the page meant.",
	"deed.source/drop-secret":  "Stop accepting it",
	"stake.hold":               "This is a newer hold than the one that the page showed.",
	"deed.endpoint/delete":     "Delete endpoint",
	"deed.endpoint/recover":    "Start recovery",
	"deed.endpoints/recover":   "Start recovery",
	"deed.event/dismiss":       "Dismiss",
	"deed.event/reprocess":     "Reprocess",
	"deed.event/erase":         "Erase for good",
	"deed.payment/erase":       "Erase for good",
	"deed.source/stop-lookups": "Switch lookups off",
	"deed.retract":             "Retract events",
	"deed.hold/lift":           "Lift the hold",

	"deed.problems/acknowledge": "Acknowledge",
}

// stake is one thing that a form would end or send. The word "stake." + Kind says it.
type stake struct {
	Kind  string
	Count int
}

type stakes []stake

// Field is the value of stakesField.
func (s stakes) Field() string {
	values := url.Values{}
	for _, one := range s {
		values.Set(one.Kind, strconv.Itoa(one.Count))
	}
	return values.Encode()
}

// asShown lets a form act only if no more is at stake than its page showed. It counts within the transaction that
// acts, or deliveries that arrive between the two would be ended unannounced.
func asShown(act handler, count func(*visit) (stakes, error)) handler {
	return func(v *visit) error {
		v.Caller = v.Provided(func(ctx context.Context) error {
			defer func(outer context.Context) { v.ctx = outer }(v.ctx)
			v.ctx = ctx
			return v.checkStakes(count)
		})
		return act(v)
	}
}

// asCounted is asShown for a recovery, which is counted before it starts. That can take longer than a transaction may
// last, and a recovery of all endpoints has no one transaction. What slips in between is sent, and nothing is ended.
func asCounted(act handler, recovery func(*visit, bool) (webhook.RecoveryOfAll, error)) handler {
	return func(v *visit) error {
		err := v.checkStakes(func(v *visit) (stakes, error) {
			count, err := recovery(v, true)
			count.AtLeast = false // Even a part of the count can be more than was shown.
			return recoveryPage{Count: &count}.Stakes(), err
		})
		if err != nil {
			return err
		}
		return act(v)
	}
}

func (v *visit) checkStakes(count func(*visit) (stakes, error)) error {
	if v.field(stakesField) == "" || v.field(anywayField) != "" {
		return nil
	}
	now, err := count(v)
	if err != nil {
		return err
	}
	shown, _ := url.ParseQuery(v.field(stakesField))
	if slices.ContainsFunc(now, func(s stake) bool {
		before, _ := strconv.Atoi(shown.Get(s.Kind))
		return s.Count > before
	}) {
		v.grown = now
		return errStakesGrown
	}
	return nil
}

// deed is the key of the word that names what the posted form does, or "" if it can be undone.
func (v *visit) deed() string {
	if key := "deed." + strings.TrimPrefix(v.r.URL.Path, root); words[key] != "" {
		return key
	}
	return ""
}

// Stakes are the deliveries that deleting the endpoint would end. One that waits for a retry counts as missed too,
// so the second number is of those that have failed.
func (e endpointView) Stakes() stakes {
	return stakes{{"waiting", e.Health.Waiting + e.Health.InFlight}, {"failed", e.Health.Failed}}
}

func endpointStakes(v *visit) (stakes, error) {
	endpoint, err := v.Endpoint(v.ctx, v.tenant, v.id)
	return endpointView{Endpoint: endpoint}.Stakes(), err
}

// LookupStakes are the payments that would be left open if the source's lookups were switched off.
func (s sourceView) LookupStakes() stakes {
	return stakes{{"open", webhook.ZeroIfNull(s.Reconciliation).OpenPayments}}
}

func countDeliveries(event webhook.Event, standings ...string) (count int) {
	for _, d := range event.Deliveries {
		if slices.Contains(standings, tabOf(d)) {
			count++
		}
	}
	return count
}

// ErasureStakes are the deliveries that a forced erasure would end.
func (p eventPage) ErasureStakes() stakes {
	return stakes{{"pending", countDeliveries(p.Event, "pending")}}
}

// DismissalStakes has the pending deliveries apart, since someone may have replayed one that the page showed failed.
func (p eventPage) DismissalStakes() stakes {
	return append(p.ErasureStakes(), stake{"undelivered", countDeliveries(p.Event, "pending", "failed")})
}

// ReprocessingStakes keep two people from each running the application's effects again, unaware of the other.
func (p eventPage) ReprocessingStakes() stakes { return stakes{{"copies", len(p.ReprocessedAs)}} }

// ofEvent counts some stakes of an event's page anew.
func ofEvent(count func(eventPage) stakes) func(*visit) (stakes, error) {
	return func(v *visit) (stakes, error) {
		event, err := v.Event(v.ctx, v.tenant, v.id)
		return count(eventPage{Event: event}), err
	}
}

// Stakes are the deliveries that the recovery would send. A count that was cut short has promised no limit.
func (p recoveryPage) Stakes() stakes {
	if p.Count.AtLeast {
		return nil
	}
	return stakes{{"recovered", p.Count.Deliveries + p.Count.InFlight}}
}

// OldSecretStakes keep an old page from ending the overlap of a later rotation, which would refuse genuine webhooks.
func (s sourceView) OldSecretStakes() stakes {
	return stakes{{"old_secret", int(microsOf(s.RotatingUntil))}}
}

// ofSource counts some stakes of a source's page anew.
func ofSource(count func(sourceView) stakes) func(*visit) (stakes, error) {
	return func(v *visit) (stakes, error) {
		source, err := v.Source(v.ctx, v.tenant, v.id)
		return count(sourceView{Source: source}), err
	}
}

// HoldStakes keep an old page from lifting a hold that someone has placed since, for another reason.
func (f frame) HoldStakes() stakes { return stakes{{"hold", int(microsOf(f.Hold.Since))}} }

func holdStakes(v *visit) (stakes, error) {
	hold, err := v.Hold(v.ctx)
	return frame{Hold: hold}.HoldStakes(), err
}
