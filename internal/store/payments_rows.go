package store

import (
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file turns the state of package payment into rows and back. A row is comparable, which is how
// a transaction finds what it has changed.

// watchRow mirrors the table watches, without its key.
type watchRow struct {
	seq                      stamp.Stamp
	since, dueAt             int64
	open, priority           int
	cause                    webhook.LookupCause
	account                  string
	signed, unconfirmed      int
	lease                    payment.Lease
	hintedDuringLookup       int
	checkedAt, finalAt       int64
	unchanged, silentChanges int
	foundBy                  webhook.LookupCause
	failures, blamesSource   int
	failingSince             int64
	lastError                string
	endedAt                  int64 // for retention alone
}

const watchColumns = `seq, since, open, due_at, priority, cause, account, signed, lease, hinted_during_lookup,
	checked_at, final_at, unchanged, found_by, silent_changes, failures, failing_since, last_error, blames_source,
	ended_at, unconfirmed`

func (r *watchRow) fields() []any {
	return []any{&r.seq, &r.since, &r.open, &r.dueAt, &r.priority, &r.cause, &r.account, &r.signed, &r.lease,
		&r.hintedDuringLookup, &r.checkedAt, &r.finalAt, &r.unchanged, &r.foundBy, &r.silentChanges, &r.failures,
		&r.failingSince, &r.lastError, &r.blamesSource, &r.endedAt, &r.unconfirmed}
}

func (r watchRow) watch() *payment.Watch {
	return &payment.Watch{
		Since: micros.Time(r.since), Open: r.open == 1, DueAt: micros.Time(r.dueAt),
		Priority: payment.Priority(r.priority), Cause: r.cause, Account: r.account, Signed: r.signed == 1,
		Unconfirmed: r.unconfirmed == 1, Lease: r.lease, HintedDuringLookup: r.hintedDuringLookup == 1,
		CheckedAt: micros.Time(r.checkedAt), FinalAt: micros.Time(r.finalAt), Unchanged: r.unchanged,
		FoundBy: r.foundBy, SilentChanges: r.silentChanges, Failures: r.failures,
		FailingSince: micros.Time(r.failingSince), LastError: r.lastError, BlamesSource: r.blamesSource == 1,
	}
}

func watchRowOf(w *payment.Watch, seq stamp.Stamp) watchRow {
	return watchRow{
		seq: seq, since: micros.Of(w.Since), open: oneIf(w.Open), dueAt: micros.OfPlan(w.DueAt),
		priority: int(w.Priority), cause: w.Cause, account: w.Account, signed: oneIf(w.Signed),
		unconfirmed: oneIf(w.Unconfirmed), lease: w.Lease, hintedDuringLookup: oneIf(w.HintedDuringLookup),
		checkedAt: micros.Of(w.CheckedAt), finalAt: micros.Of(w.FinalAt), unchanged: w.Unchanged, foundBy: w.FoundBy,
		silentChanges: w.SilentChanges, failures: w.Failures, failingSince: micros.Of(w.FailingSince),
		lastError: w.LastError, blamesSource: oneIf(w.BlamesSource),
	}
}

// paymentRow mirrors the table payments, without its key.
type paymentRow struct {
	seq                               stamp.Stamp
	changedAt, version                int64
	announced, erased                 int
	state                             webhook.PaymentState
	amount, refunded                  int64
	currency, reference               string
	dispute                           webhook.Dispute
	status, fingerprint               string
	providerVersion                   int64
	warnings, memo, joinKey           string
	account, givenReference, sameAsID string
	subscription                      string
	renewal                           int
}

const paymentColumns = `seq, changed_at, version, announced, state, amount, refunded, currency, reference, dispute,
	status, fingerprint, provider_version, warnings, memo, join_key, account, given_reference, same_as, erased,
	subscription, renewal`

func (r *paymentRow) fields() []any {
	return []any{&r.seq, &r.changedAt, &r.version, &r.announced, &r.state, &r.amount, &r.refunded, &r.currency,
		&r.reference, &r.dispute, &r.status, &r.fingerprint, &r.providerVersion, &r.warnings, &r.memo, &r.joinKey,
		&r.account, &r.givenReference, &r.sameAsID, &r.erased, &r.subscription, &r.renewal}
}

// nullAmount stands for an amount that could not be read.
const nullAmount = -1

func (r paymentRow) payment() payment.Payment {
	p := payment.Payment{
		Version: r.version, Announced: r.announced == 1, ChangedAt: micros.Time(r.changedAt), Status: r.status,
		Fingerprint: r.fingerprint, ProviderVersion: r.providerVersion,
		Warnings: strings.FieldsFunc(r.warnings, func(c rune) bool { return c == '\n' }), Memo: r.memo,
		JoinKey: r.joinKey, Account: r.account, Reference: r.givenReference, SameAs: r.sameAsID, Erased: r.erased == 1,
	}
	amount := func(stored int64) *int64 {
		if stored == nullAmount {
			return nil
		}
		return &stored
	}
	if r.state != "" {
		p.Normalized = &webhook.Payment{
			State: r.state, Amount: amount(r.amount), Refunded: amount(r.refunded),
			Currency: webhook.NullIfZero(r.currency), Reference: webhook.NullIfZero(r.reference),
			Dispute: webhook.NullIfZero(r.dispute), Subscription: webhook.NullIfZero(r.subscription),
			Renewal: r.renewal == 1,
		}
	}
	return p
}

func paymentRowOf(p payment.Payment, seq stamp.Stamp) paymentRow {
	amount := func(read *int64) int64 {
		if read == nil {
			return nullAmount
		}
		return *read
	}
	shape := webhook.ZeroIfNull(p.Normalized)
	return paymentRow{
		seq: seq, changedAt: micros.Of(p.ChangedAt), version: p.Version, announced: oneIf(p.Announced),
		state: shape.State, amount: amount(shape.Amount), refunded: amount(shape.Refunded),
		currency: webhook.ZeroIfNull(shape.Currency), reference: webhook.ZeroIfNull(shape.Reference),
		dispute: webhook.ZeroIfNull(shape.Dispute), status: p.Status, fingerprint: p.Fingerprint,
		providerVersion: p.ProviderVersion, warnings: strings.Join(p.Warnings, "\n"), memo: p.Memo, joinKey: p.JoinKey,
		account: p.Account, givenReference: p.Reference, sameAsID: p.SameAs, erased: oneIf(p.Erased),
		subscription: webhook.ZeroIfNull(shape.Subscription), renewal: oneIf(shape.Renewal),
	}
}

// reconcilerRow mirrors the table reconcilers, without its key.
type reconcilerRow struct {
	nextRequestAt, pausedUntil, backoff, slowedAt int64
	failureRun                                    int
	catchUpAt                                     int64
	lease                                         payment.Lease
	position                                      string
	failures                                      int
	lastRunAt, lastGapAt                          int64
	lastGap                                       string
	catchUp, lookups                              streakColumns
	lastSuccessAt                                 int64
	failing, silentChanges, hurriedRuns           int
}

type streakColumns struct {
	since, lastAt int64
	last          string
}

const reconcilerColumns = `next_request_at, paused_until, backoff, slowed_at, failure_run, catch_up_at, lease,
	position, failures, last_run_at, last_gap, last_gap_at, catch_up_failing_since, catch_up_error, catch_up_error_at,
	lookups_failing_since, lookup_error, lookup_error_at, last_success_at, failing, silent_changes, hurried_runs`

func (r *reconcilerRow) fields() []any {
	return []any{&r.nextRequestAt, &r.pausedUntil, &r.backoff, &r.slowedAt, &r.failureRun, &r.catchUpAt, &r.lease,
		&r.position, &r.failures, &r.lastRunAt, &r.lastGap, &r.lastGapAt, &r.catchUp.since, &r.catchUp.last,
		&r.catchUp.lastAt, &r.lookups.since, &r.lookups.last, &r.lookups.lastAt, &r.lastSuccessAt, &r.failing,
		&r.silentChanges, &r.hurriedRuns}
}

func (r reconcilerRow) source() *payment.SourceState {
	streak := func(t streakColumns) payment.FailureStreak {
		return payment.FailureStreak{Since: micros.Time(t.since), Last: t.last, LastAt: micros.Time(t.lastAt)}
	}
	return &payment.SourceState{
		Pace: payment.Pace{
			Limiter: pace.Limiter{NextAt: micros.Time(r.nextRequestAt)}, PausedUntil: micros.Time(r.pausedUntil),
			Backoff: micros.Duration(r.backoff), SlowedAt: micros.Time(r.slowedAt), FailureRun: r.failureRun,
		},
		Health: payment.Health{
			CatchUpFailures: streak(r.catchUp), LookupFailures: streak(r.lookups),
			LastSuccessAt: micros.Time(r.lastSuccessAt), Failing: r.failing == 1,
		},
		CatchUp: payment.CatchUp{
			DueAt: micros.Time(r.catchUpAt), Lease: r.lease, Position: r.position, Failures: r.failures,
			LastRunAt: micros.Time(r.lastRunAt), LastGap: r.lastGap, LastGapAt: micros.Time(r.lastGapAt),
			HurriedRuns: r.hurriedRuns,
		},
		SilentChanges: r.silentChanges,
	}
}

func reconcilerRowOf(s *payment.SourceState) reconcilerRow {
	streak := func(t payment.FailureStreak) streakColumns {
		return streakColumns{micros.Of(t.Since), micros.Of(t.LastAt), t.Last}
	}
	c := s.CatchUp
	return reconcilerRow{
		nextRequestAt: micros.Of(s.NextAt), pausedUntil: micros.Of(s.PausedUntil), backoff: s.Backoff.Microseconds(),
		slowedAt: micros.Of(s.SlowedAt), failureRun: s.FailureRun,
		catchUpAt: micros.OfPlan(c.DueAt), lease: c.Lease, position: c.Position, failures: c.Failures,
		lastRunAt: micros.Of(c.LastRunAt), lastGap: c.LastGap, lastGapAt: micros.Of(c.LastGapAt),
		catchUp: streak(s.CatchUpFailures), lookups: streak(s.LookupFailures),
		lastSuccessAt: micros.Of(s.LastSuccessAt), failing: oneIf(s.Failing), silentChanges: s.SilentChanges,
		hurriedRuns: c.HurriedRuns,
	}
}

func oneIf(set bool) int {
	if set {
		return 1
	}
	return 0
}

// selectReconcilers begins a query for scanReconcilers. Further columns, and then a FROM with the table reconcilers,
// follow.
const selectReconcilers = "SELECT " + reconcilerColumns

// scanReconcilers calls each with the state of each source, when the query's further columns have been scanned into
// more.
func scanReconcilers(each func(*payment.SourceState), more ...any) database.Scanner {
	return func(row database.Row) error {
		var stored reconcilerRow
		err := row.Scan(append(stored.fields(), more...)...)
		if err == nil {
			each(stored.source())
		}
		return err
	}
}

// storedPayment is a row of the table payments.
type storedPayment struct {
	payment.Payment
	ID, SourceID string
	Seq          stamp.Stamp // its place in the lists
}

// SelectPayments begins a query for scanPayments.
const SelectPayments = "SELECT id, source_id, " + paymentColumns + " FROM payments"

// scanPayments calls each with the rows of SelectPayments.
func scanPayments(each func(storedPayment)) database.Scanner {
	return func(row database.Row) error {
		var found storedPayment
		var stored paymentRow
		err := row.Scan(append([]any{&found.ID, &found.SourceID}, stored.fields()...)...)
		found.Payment, found.Seq = stored.payment(), stored.seq
		if err == nil {
			each(found)
		}
		return err
	}
}
