package store

import (
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/settle"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file turns the state of package settle into rows and back. A row is comparable, which is how
// a transaction finds what it has changed.

// watchRow mirrors the table watches, without its key.
type watchRow struct {
	seq                      Stamp
	since, dueAt             int64
	open, priority           int
	cause                    webhook.LookupCause
	account                  string
	signed                   int
	lease                    settle.Lease
	hintedDuringLookup       int
	checkedAt, finalAt       int64
	unchanged, silentChanges int
	foundBy                  webhook.LookupCause
	failures, blamesSource   int
	failingSince             int64
	lastError                string
}

const watchColumns = `seq, since, open, due_at, priority, cause, account, signed, lease, hinted_during_lookup, checked_at, final_at,
	unchanged, found_by, silent_changes, failures, failing_since, last_error, blames_source`

func (r *watchRow) fields() []any {
	return []any{&r.seq, &r.since, &r.open, &r.dueAt, &r.priority, &r.cause, &r.account, &r.signed, &r.lease, &r.hintedDuringLookup,
		&r.checkedAt, &r.finalAt, &r.unchanged, &r.foundBy, &r.silentChanges, &r.failures, &r.failingSince, &r.lastError, &r.blamesSource}
}

func (r watchRow) watch() *settle.Watch {
	return &settle.Watch{
		Since: momentOf(r.since), Open: r.open == 1, DueAt: momentOf(r.dueAt), Priority: settle.Priority(r.priority), Cause: r.cause,
		Account: r.account, Signed: r.signed == 1, Lease: r.lease, HintedDuringLookup: r.hintedDuringLookup == 1,
		CheckedAt: momentOf(r.checkedAt), FinalAt: momentOf(r.finalAt), Unchanged: r.unchanged, FoundBy: r.foundBy, SilentChanges: r.silentChanges,
		Failures: r.failures, FailingSince: momentOf(r.failingSince), LastError: r.lastError, BlamesSource: r.blamesSource == 1,
	}
}

func watchRowOf(w *settle.Watch, seq Stamp) watchRow {
	return watchRow{
		seq: seq, since: microsOf(w.Since), open: oneIf(w.Open), dueAt: dueMicros(w.DueAt), priority: int(w.Priority), cause: w.Cause,
		account: w.Account, signed: oneIf(w.Signed), lease: w.Lease, hintedDuringLookup: oneIf(w.HintedDuringLookup),
		checkedAt: microsOf(w.CheckedAt), finalAt: microsOf(w.FinalAt), unchanged: w.Unchanged, foundBy: w.FoundBy, silentChanges: w.SilentChanges,
		failures: w.Failures, failingSince: microsOf(w.FailingSince), lastError: w.LastError, blamesSource: oneIf(w.BlamesSource),
	}
}

// paymentRow mirrors the table payments, without its key.
type paymentRow struct {
	seq                               Stamp
	changedAt, version                int64
	announced                         int
	state                             webhook.PaymentState
	amount, refunded                  int64
	currency, reference               string
	dispute                           webhook.Dispute
	status, fingerprint               string
	providerVersion                   int64
	warnings, memo, joinKey           string
	account, givenReference, sameAsID string
}

const paymentColumns = `seq, changed_at, version, announced, state, amount, refunded, currency, reference, dispute, status, fingerprint,
	provider_version, warnings, memo, join_key, account, given_reference, same_as`

func (r *paymentRow) fields() []any {
	return []any{&r.seq, &r.changedAt, &r.version, &r.announced, &r.state, &r.amount, &r.refunded, &r.currency, &r.reference, &r.dispute,
		&r.status, &r.fingerprint, &r.providerVersion, &r.warnings, &r.memo, &r.joinKey, &r.account, &r.givenReference, &r.sameAsID}
}

// nullAmount stands for an amount that could not be read.
const nullAmount = -1

func (r paymentRow) payment() settle.Payment {
	p := settle.Payment{
		Version: r.version, Announced: r.announced == 1, ChangedAt: momentOf(r.changedAt), Status: r.status, Fingerprint: r.fingerprint,
		ProviderVersion: r.providerVersion, Warnings: strings.FieldsFunc(r.warnings, func(c rune) bool { return c == '\n' }),
		Memo: r.memo, JoinKey: r.joinKey, Account: r.account, Reference: r.givenReference, SameAs: r.sameAsID,
	}
	amount := func(stored int64) *int64 {
		if stored == nullAmount {
			return nil
		}
		return &stored
	}
	if r.state != "" {
		p.Shape = &webhook.Payment{
			State: r.state, Amount: amount(r.amount), Refunded: amount(r.refunded), Currency: webhook.NullIfZero(r.currency),
			Reference: webhook.NullIfZero(r.reference), Dispute: webhook.NullIfZero(r.dispute),
		}
	}
	return p
}

func paymentRowOf(p settle.Payment, seq Stamp) paymentRow {
	amount := func(read *int64) int64 {
		if read == nil {
			return nullAmount
		}
		return *read
	}
	shape := webhook.ZeroIfNull(p.Shape)
	return paymentRow{
		seq: seq, changedAt: microsOf(p.ChangedAt), version: p.Version, announced: oneIf(p.Announced),
		state: shape.State, amount: amount(shape.Amount), refunded: amount(shape.Refunded), currency: webhook.ZeroIfNull(shape.Currency),
		reference: webhook.ZeroIfNull(shape.Reference), dispute: webhook.ZeroIfNull(shape.Dispute),
		status: p.Status, fingerprint: p.Fingerprint, providerVersion: p.ProviderVersion, warnings: strings.Join(p.Warnings, "\n"),
		memo: p.Memo, joinKey: p.JoinKey, account: p.Account, givenReference: p.Reference, sameAsID: p.SameAs,
	}
}

// reconcilerRow mirrors the table reconcilers, without its key.
type reconcilerRow struct {
	nextRequestAt, pausedUntil, backoff, slowedAt int64
	failureRun                                    int
	catchUpAt                                     int64
	lease                                         settle.Lease
	position                                      string
	failures                                      int
	lastRunAt, lastGapAt                          int64
	lastGap                                       string
	catchUp, lookups                              troubleColumns
	lastSuccessAt                                 int64
	failing, silentChanges                        int
}

type troubleColumns struct {
	since, lastAt int64
	last          string
}

const reconcilerColumns = `next_request_at, paused_until, backoff, slowed_at, failure_run, catch_up_at, lease, position, failures,
	last_run_at, last_gap, last_gap_at, catch_up_failing_since, catch_up_error, catch_up_error_at,
	lookups_failing_since, lookup_error, lookup_error_at, last_success_at, failing, silent_changes`

func (r *reconcilerRow) fields() []any {
	return []any{&r.nextRequestAt, &r.pausedUntil, &r.backoff, &r.slowedAt, &r.failureRun, &r.catchUpAt, &r.lease, &r.position, &r.failures,
		&r.lastRunAt, &r.lastGap, &r.lastGapAt, &r.catchUp.since, &r.catchUp.last, &r.catchUp.lastAt,
		&r.lookups.since, &r.lookups.last, &r.lookups.lastAt, &r.lastSuccessAt, &r.failing, &r.silentChanges}
}

func (r reconcilerRow) source() *settle.Source {
	trouble := func(t troubleColumns) settle.Trouble {
		return settle.Trouble{Since: momentOf(t.since), Last: t.last, LastAt: momentOf(t.lastAt)}
	}
	return &settle.Source{
		Pace: settle.Pace{
			NextRequestAt: momentOf(r.nextRequestAt), PausedUntil: momentOf(r.pausedUntil), Backoff: durationOf(r.backoff),
			SlowedAt: momentOf(r.slowedAt), FailureRun: r.failureRun,
		},
		Health: settle.Health{
			CatchUpTrouble: trouble(r.catchUp), LookupTrouble: trouble(r.lookups), LastSuccessAt: momentOf(r.lastSuccessAt), Failing: r.failing == 1,
		},
		CatchUp: settle.CatchUp{
			DueAt: momentOf(r.catchUpAt), Lease: r.lease, Position: r.position, Failures: r.failures,
			LastRunAt: momentOf(r.lastRunAt), LastGap: r.lastGap, LastGapAt: momentOf(r.lastGapAt),
		},
		SilentChanges: r.silentChanges,
	}
}

func reconcilerRowOf(s *settle.Source) reconcilerRow {
	trouble := func(t settle.Trouble) troubleColumns {
		return troubleColumns{microsOf(t.Since), microsOf(t.LastAt), t.Last}
	}
	c := s.CatchUp
	return reconcilerRow{
		nextRequestAt: microsOf(s.NextRequestAt), pausedUntil: microsOf(s.PausedUntil), backoff: s.Backoff.Microseconds(),
		slowedAt: microsOf(s.SlowedAt), failureRun: s.FailureRun,
		catchUpAt: dueMicros(c.DueAt), lease: c.Lease, position: c.Position, failures: c.Failures,
		lastRunAt: microsOf(c.LastRunAt), lastGap: c.LastGap, lastGapAt: microsOf(c.LastGapAt),
		catchUp: trouble(s.CatchUpTrouble), lookups: trouble(s.LookupTrouble), lastSuccessAt: microsOf(s.LastSuccessAt),
		failing: oneIf(s.Failing), silentChanges: s.SilentChanges,
	}
}

// momentOf reads a stored time. The rules have the zero time for both "not yet" and "never".
func momentOf(micros int64) time.Time {
	if micros == 0 || micros == never {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

func microsOf(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.UnixMicro()
}

// dueMicros stores a time at which something is due, so that "never" sorts last.
func dueMicros(at time.Time) int64 {
	if at.IsZero() {
		return never
	}
	return at.UnixMicro()
}

func oneIf(set bool) int {
	if set {
		return 1
	}
	return 0
}
