package store

import (
	"cmp"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// hintLead puts a hinted lookup ahead of every scheduled one, however far behind those are.
const hintLead = 10 * 365 * 24 * hourMicros

// lastDay is the age, in stamps, from which a hint begins a watch anew, so that its lookup has time to succeed.
var lastDay = strconv.FormatInt((webhook.MaxWatch-webhook.Day).Microseconds()<<laneBits, 10)

// watch mirrors the table watches.
type watch struct {
	source               Stamp
	paymentID            string
	seq                  Stamp
	open                 int
	dueAt                int64
	lease                Stamp
	hints                int
	cause                webhook.LookupCause
	status, mark         string
	providerVersion      int64
	unchanged, failures  int
	lastError            string
	checkedAt, changedAt int64
	foundBy              webhook.LookupCause
	silentChanges        int
}

const selectWatches = `SELECT source, payment_id, seq, open, due_at, lease, hints, cause, status, mark, provider_version,
	unchanged, failures, last_error, checked_at, changed_at, found_by, silent_changes FROM watches `

const byPayment = "WHERE source = $1 AND payment_id = $2"

func collectWatches(list *[]*watch) database.Scanner {
	return func(row database.Row) error {
		w := &watch{}
		*list = append(*list, w)
		return row.Scan(&w.source, &w.paymentID, &w.seq, &w.open, &w.dueAt, &w.lease, &w.hints, &w.cause, &w.status, &w.mark,
			&w.providerVersion, &w.unchanged, &w.failures, &w.lastError, &w.checkedAt, &w.changedAt, &w.foundBy, &w.silentChanges)
	}
}

func (t *txn) saveWatches(list []*watch) {
	var args database.Args
	for _, w := range list {
		args.Add(w.source, w.paymentID, w.open, w.dueAt, w.lease, w.cause, w.status, w.mark, w.providerVersion,
			w.unchanged, w.failures, w.lastError, w.checkedAt, w.changedAt, w.foundBy, w.silentChanges, w.seq)
	}
	t.ExecAll(`UPDATE watches SET open = $3, due_at = $4, lease = $5, cause = $6, status = $7, mark = $8, provider_version = $9, unchanged = $10,
		failures = $11, last_error = $12, checked_at = $13, changed_at = $14, found_by = $15, silent_changes = $16, seq = $17 `+byPayment, args)
}

func (w *watch) show(now int64) webhook.Watch {
	shown := webhook.Watch{
		PaymentID: w.paymentID, Status: webhook.NullIfZero(w.status), Open: w.open == 1, Since: w.seq.time(),
		CheckedAt: timeOrNull(w.checkedAt), ChangedAt: timeOrNull(w.changedAt), NextLookupAt: timeOrNull(max(w.dueAt, now)),
		FoundBy: w.foundBy, SilentChanges: w.silentChanges, LastError: webhook.NullIfZero(w.lastError),
	}
	if w.lease != 0 {
		shown.NextLookupAt = timeOrNull(now)
	}
	return shown
}

type watchKey struct {
	source    Stamp
	paymentID string
}

// hints are the payments that a transaction gives reason to look up.
type hints map[watchKey]webhook.LookupCause

func (h hints) add(source Stamp, paymentID string, cause webhook.LookupCause) {
	h[watchKey{source, paymentID}] = cmp.Or(cause, webhook.CauseWebhook)
}

// save makes each payment's lookup due. During a lookup it only counts the hint, which that lookup's commit sees.
func (h hints) save(t *txn) {
	var args database.Args
	sources := map[Stamp]bool{}
	for key, cause := range h {
		args.Add(key.source, key.paymentID, t.stamp(key.source), t.now-hintLead, cause)
		if !sources[key.source] {
			sources[key.source] = true
			t.dueSources = append(t.dueSources, key.source)
		}
	}
	t.ExecAll(`INSERT INTO watches (source, payment_id, seq, open, due_at, lease, hints, cause, status, mark, provider_version,
		unchanged, failures, last_error, checked_at, changed_at, found_by, silent_changes)
		VALUES ($1, $2, $3, 1, $4, 0, 1, $5, '', '', 0, 0, 0, '', 0, 0, '', 0)
		ON CONFLICT (source, payment_id) DO UPDATE SET hints = watches.hints + 1, open = 1,
		seq = CASE WHEN watches.open = 1 AND watches.seq > excluded.seq - `+lastDay+` THEN watches.seq ELSE excluded.seq END,
		due_at = CASE WHEN watches.lease <> 0 OR watches.due_at < excluded.due_at THEN watches.due_at ELSE excluded.due_at END,
		cause = CASE WHEN watches.cause = 'webhook' THEN watches.cause ELSE excluded.cause END`, args)
}
