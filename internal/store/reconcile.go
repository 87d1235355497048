package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Question is the right to make one request to a provider: a lookup or, without a PaymentID, a step of catch-up.
type Question struct {
	Source              *Source
	PaymentID           string
	Position            string
	At                  time.Time // NotBefore, on the database's clock
	NotBefore, NotAfter time.Time // on this node's clock

	lease Stamp
	hints int
}

// Reply is what came of a Question.
type Reply struct {
	Question   Question
	Finding    webhook.Finding     // of a lookup
	Page       webhook.CatchUpPage // of catch-up
	Error      string              // if set, nothing was learnt
	RetryAfter string
}

// reconcilerRow mirrors the table reconcilers.
type reconcilerRow struct {
	slotAt, catchUpAt int64
	catchUpLease      Stamp
	position          string
	failures          int
	lastRunAt         int64
	lastError         string
	lastErrorAt       int64
	silentChanges     int
}

// reconciler is one source's reconciliation within a transaction.
type reconciler struct {
	*txn
	reconcilerRow
	source   *Source
	settings webhook.Reconcile
}

// OnSourceDue sets what is called, after each commit, with each source that it gave a lookup to make.
// It must be set before the store is shared, and must not block.
func (s *Store) OnSourceDue(notify func(Stamp)) { s.onSourceDue = notify }

// DueSources lists the sources that have a request to make now or within the horizon.
func (s *Store) DueSources(ctx context.Context, horizon time.Duration) (due []Stamp, err error) {
	err = s.read(ctx, func(r *reader) error {
		now, err := r.currentTime()
		r.Query(database.Collect(&due), `SELECT r.source FROM reconcilers r WHERE r.enabled = 1 AND r.slot_at <= $1 AND (r.catch_up_at <= $1 OR
			(SELECT w.due_at FROM watches w INDEXED BY watches_due WHERE w.source = r.source ORDER BY w.due_at LIMIT 1) <= $1)`, now+horizon.Microseconds())
		return err
	})
	return due, err
}

// Reconcile records a source's replies and leases up to room further questions, in one transaction.
// It also returns when there is next something to ask; that is zero if there is nothing.
func (s *Store) Reconcile(ctx context.Context, source Stamp, replies []Reply, room int) (questions []Question, next time.Time, err error) {
	err = s.write(ctx, laneOf(source), func(t *txn) error {
		r := &reconciler{txn: t}
		t.Query(t.scanSources(func(s *Source) { r.source = s }), selectSources+" AND s.ref = $1", source)
		t.Query(database.Into(&r.slotAt, &r.catchUpAt, &r.catchUpLease, &r.position, &r.failures, &r.lastRunAt, &r.lastError, &r.lastErrorAt, &r.silentChanges),
			`SELECT slot_at, catch_up_at, lease, position, failures, last_run_at, last_error, last_error_at, silent_changes
			FROM reconcilers WHERE source = $1`, source)
		if err := t.Flush(); err != nil || r.source == nil || r.source.InForce.Reconcile == nil {
			return err
		}
		r.settings = *r.source.InForce.Reconcile
		stored := r.reconcilerRow

		if err := r.record(replies); err != nil {
			return err
		}
		var dueAt int64
		if questions, dueAt, err = r.ask(room); err != nil {
			return err
		}
		if dueAt != never {
			next = t.local(max(dueAt, r.slotAt-lookahead/2))
		}
		if r.reconcilerRow != stored {
			t.Exec(`UPDATE reconcilers SET slot_at = $2, catch_up_at = $3, lease = $4, position = $5, failures = $6, last_run_at = $7,
				last_error = $8, last_error_at = $9, silent_changes = $10 WHERE source = $1`,
				source, r.slotAt, r.catchUpAt, r.catchUpLease, r.position, r.failures, r.lastRunAt, r.lastError, r.lastErrorAt, r.silentChanges)
		}
		t.dueSources = nil // the caller has next
		return nil
	})
	if err != nil {
		return nil, time.Time{}, err
	}
	return questions, next, nil
}

func (r *reconciler) record(replies []Reply) error {
	var lookups []Reply
	for _, reply := range replies {
		if reply.Question.PaymentID != "" {
			lookups = append(lookups, reply)
		} else if err := r.recordCatchUp(reply); err != nil {
			return err
		}
	}
	return r.recordLookups(lookups)
}

// noteFailure shows a failed request on the source, and stops all requests for as long as the provider asked.
func (r *reconciler) noteFailure(what string, reply Reply) {
	r.lastError, r.lastErrorAt = what+": "+reply.Error, r.now
	r.slotAt = max(r.slotAt, r.now+webhook.RetryAfter(reply.RetryAfter, timeOf(r.now).Std()).Microseconds())
}

// ask leases what is due, within the rate limit, and returns when the first of the rest is due.
func (r *reconciler) ask(room int) (questions []Question, dueAt int64, err error) {
	lease := func(question Question) (token Stamp, until int64) {
		startAt := max(r.slotAt, r.now)
		r.slotAt = startAt + gapOf(r.settings.RateLimit)
		question.Source, question.lease, question.At = r.source, r.stamp(r.source.Ref), timeOf(startAt).Std()
		question.NotBefore, question.NotAfter = r.local(startAt), r.local(startAt).Add(leaseMargin/2)
		questions = append(questions, question)
		return question.lease, startAt + (r.store.options.Defaults.Timeout.Std() + leaseMargin).Microseconds()
	}
	canAsk := func() bool { return len(questions) < room && r.slotAt <= r.now+lookahead }

	var candidates []*watch
	r.Query(collectWatches(&candidates), selectWatches+"INDEXED BY watches_due WHERE source = $1 AND due_at < $2 ORDER BY due_at LIMIT $3",
		r.source.Ref, int64(never), room+1)
	if err := r.Flush(); err != nil {
		return nil, 0, err
	}
	catchUp := func() {
		if r.catchUpAt <= r.now && canAsk() {
			r.catchUpLease, r.catchUpAt = lease(Question{Position: r.position})
		}
	}
	// Catch-up goes first once something else has been asked since it came due, so neither can starve the other.
	if r.slotAt-gapOf(r.settings.RateLimit) >= r.catchUpAt {
		catchUp()
	}
	dueAt = never
	var leased []*watch
	for _, w := range candidates {
		if w.dueAt <= r.now && canAsk() {
			w.lease, w.dueAt = lease(Question{PaymentID: w.paymentID, hints: w.hints})
			leased = append(leased, w)
		}
		dueAt = min(dueAt, w.dueAt)
	}
	catchUp()
	r.saveWatches(leased)
	return questions, min(dueAt, r.catchUpAt), nil
}
