package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// latestWebhooks is how many of a source's latest events must all name no payment for that to be a problem.
	latestWebhooks = 10
	// unknownWatches is how many watched ids a provider must not know, while it has known none, for the token to be
	// taken for one of another account. Fewer may be checkouts that were abandoned before the provider heard of them.
	unknownWatches = 3
)

// sourceSign is a query for one kind of problem, over the sources s with their reconcilers r and their tenants t. It
// gives the problem's time and two details, or 0 and two empty texts. $1 is the survey's cutoff.
type sourceSign struct {
	kind webhook.ProblemKind
	// from is a FROM and a WHERE clause, with an ORDER BY that puts the row to report first. It may be empty.
	from string
	// since, first and second are expressions over those tables.
	since, first, second string
}

// acknowledged is an expression for the time up to which the problems of one kind at the source s have been acknowledged.
func acknowledged(kind webhook.ProblemKind) string {
	return fmt.Sprintf("COALESCE((SELECT m.since FROM mishaps m WHERE m.subject = s.ref AND m.kind = '%s' AND m.name = '%s'), 0)",
		mishapAcknowledged, kind)
}

func (v *survey) sourceSigns() []sourceSign {
	failingWatches := " FROM watches w" + v.IndexedBy("watches_failing") +
		"WHERE w.source = s.ref AND w.failures > 0 AND w.open + 0 = 1 AND w.unconfirmed + 0 = 0"
	return []sourceSign{
		{
			kind: webhook.ProblemSourceGap, since: "r.last_gap_at", first: "r.last_gap",
			from: " WHERE r.last_gap_at > " + acknowledged(webhook.ProblemSourceGap),
		},
		{
			kind: webhook.ProblemSourceBehind, since: "w.due_at",
			from: " FROM watches w" + v.IndexedBy("watches_due") + fmt.Sprintf("WHERE r.failing = 0 AND w.source = s.ref "+
				"AND w.priority = %d AND w.due_at >= r.due_from AND w.due_at <= $1 AND w.due_at < %d ORDER BY w.due_at",
				payment.Hinted, micros.Never),
		},
		{
			// An application may watch an id that the provider does not know, so a 404 alone proves nothing.
			kind: webhook.ProblemLookupFailing, since: "w.failing_since", first: "w.payment_id", second: "w.last_error",
			from: failingWatches + " AND r.failing = 0 AND w.failing_since <= $1 AND w.failing_since > " +
				acknowledged(webhook.ProblemLookupFailing) + fmt.Sprintf(" AND (w.signed = 1 OR w.last_error NOT LIKE '%s%%' "+
				"OR r.last_success_at = 0 AND EXISTS (SELECT 1%s LIMIT 1 OFFSET %d)) ORDER BY w.seq",
				webhook.ProviderAnswered(404), failingWatches, unknownWatches-1),
		},
		{
			kind: webhook.ProblemUnknownStatus, since: "p.changed_at", first: "p.id", second: "p.status",
			from: " FROM payments p" + v.IndexedBy("payments_by_state") + "WHERE p.tenant = s.tenant AND p.state = 'unknown' " +
				"AND p.state <> '' AND p.source_id || '' = s.id AND p.announced = 1 AND p.changed_at <= $1 AND p.changed_at > " +
				acknowledged(webhook.ProblemUnknownStatus) + " ORDER BY p.seq",
		},
	}
}

// lookAtSources reports the sources whose payments do not settle.
func (v *survey) lookAtSources() error {
	reconcilers := "reconcilers"
	// PostgreSQL chooses the order of a plain join, and could walk all reconcilers in search of each tenant's.
	if v.Postgres && v.tenants != nil {
		reconcilers = "LATERAL (SELECT * FROM reconcilers WHERE source = s.ref" + newest + ")"
	}
	sources := " FROM sources s CROSS JOIN " + reconcilers + " r CROSS JOIN tenants t " +
		"WHERE r.source = s.ref AND t.ref = s.tenant AND " + v.within("s.tenant")
	var ref stamp.Stamp
	var id, tenant string
	report := func(kind webhook.ProblemKind, since int64, details ...string) {
		v.add(mishapKey{ref, mishapAcknowledged, string(kind)},
			webhook.NewProblem(kind, tenant, id, "", timeOf(since), details...))
	}
	err := v.queryWithin(scanReconcilers(func(state *payment.SourceState) {
		streak := state.Oldest()
		report(webhook.ProblemSourceFailing, micros.Of(streak.Since), streak.Last)
	}, &ref, &id, &tenant), selectReconcilers+", s.ref, s.id, t.id"+sources+" AND r.failing = 1")
	for _, sign := range v.sourceSigns() {
		if err != nil {
			return err
		}
		value := func(expression string) string { return "(SELECT " + cmp.Or(expression, "''") + sign.from + " LIMIT 1)" }
		err = v.queryWithin(func(row database.Row) error {
			var since int64
			var first, second string
			err := row.Scan(&ref, &id, &tenant, &since, &first, &second)
			report(sign.kind, since, first, second)
			return err
		}, "SELECT s.ref, s.id, t.id, "+value(sign.since)+", "+value(sign.first)+", "+value(sign.second)+sources+
			" AND r.enabled = 1 AND CAST($1 AS bigint) > 0 AND "+value(sign.since)+" > 0", v.cutoff())
	}
	if err != nil {
		return err
	}
	return cmp.Or(v.lookForNamelessWebhooks(sources), v.lookForUnreadAmounts(sources), v.lookForMissingLookups())
}

// lookForNamelessWebhooks reports the sources whose payment_id_field finds nothing in their webhooks. Other sources know
// where their provider puts the id, and get many webhooks that are about no payment.
func (v *survey) lookForNamelessWebhooks(sources string) error {
	seq := v.AsIndexed("seq")
	latest := " FROM (SELECT seq - ahead AS at, resource_id FROM events" + v.IndexedBy("events_by_origin") +
		fmt.Sprintf("WHERE tenant = s.tenant AND tenant > 0 AND source_id = s.id ORDER BY %s DESC LIMIT %d) e", seq, latestWebhooks)
	nameless := "(SELECT CASE WHEN MAX(e.resource_id) = '' THEN MIN(e.at) ELSE 0 END" + latest + ")"
	suspects := map[stamp.Stamp]suspicion{}
	err := v.queryWithin(func(row database.Row) error {
		var source, since stamp.Stamp
		var acknowledgedAt int64
		err := row.Scan(&source, &since, &acknowledgedAt)
		if at := since.Micros(); at <= v.cutoff() && at > acknowledgedAt {
			suspects[source] = suspicion{since: at}
		}
		return err
	}, "SELECT s.ref, "+nameless+", "+acknowledged(webhook.ProblemNoPaymentIDs)+sources+" AND r.enabled = 1 AND "+nameless+" > 0")
	return cmp.Or(err, v.confirm(webhook.ProblemNoPaymentIDs, suspects, func(source *Source) bool {
		return catalog.KindOf(source.Config.Provider).Takes(provider.PaymentIDField)
	}))
}

// suspicion is a problem that a source has if its sealed settings agree.
type suspicion struct {
	since   int64
	details []string
}

// confirm reads the settings of all suspects in one round trip, and reports those for which the suspicion holds.
func (v *survey) confirm(kind webhook.ProblemKind, suspects map[stamp.Stamp]suspicion, holds func(*Source) bool) error {
	return v.QueryEach(v.scanSources(func(source *Source) {
		if s := suspects[source.Ref]; source.Damage == nil && holds(source) {
			v.addAboutSource(source, kind, s.since, s.details...)
		}
	}), selectSources+" AND s.ref = $1", database.Each(slices.Sorted(maps.Keys(suspects))))
}

// lookForUnreadAmounts reports the sources whose amount_field finds nothing in one of their latest payments. A source
// without that setting may be of a provider that gives no amounts.
func (v *survey) lookForUnreadAmounts(sources string) error {
	const latestPayments = "20"
	unread := " FROM (SELECT id, seq, state, amount, changed_at FROM payments" + v.IndexedBy("payments_by_source") +
		"WHERE tenant = s.tenant AND source_id = s.id AND seq <> 0 ORDER BY seq DESC LIMIT " + latestPayments + ") p " +
		"WHERE p.state = 'paid' AND p.amount < 0 AND p.changed_at > " + acknowledged(webhook.ProblemAmountUnread) +
		" ORDER BY p.seq LIMIT 1)"
	suspects := map[stamp.Stamp]suspicion{}
	err := v.queryWithin(func(row database.Row) error {
		var source stamp.Stamp
		var since int64
		var paymentID string
		err := row.Scan(&source, &since, &paymentID)
		suspects[source] = suspicion{since, []string{paymentID}}
		return err
	}, "SELECT s.ref, (SELECT p.changed_at"+unread+", (SELECT p.id"+unread+sources+
		" AND r.enabled = 1 AND (SELECT p.changed_at"+unread+" > 0")
	return cmp.Or(err, v.confirm(webhook.ProblemAmountUnread, suspects, func(source *Source) bool {
		return webhook.ZeroIfNull(source.Config.Reconcile).AmountField != ""
	}))
}

func (v *survey) addAboutSource(s *Source, kind webhook.ProblemKind, since int64, details ...string) {
	v.add(mishapKey{s.Ref, mishapAcknowledged, string(kind)},
		webhook.NewProblem(kind, s.Tenant.ID, s.ID, "", timeOf(since), details...))
}

// lookForMissingLookups reports the tenants whose every endpoint takes only payment.reconciled, and which have a source
// that sends none. This goes by the settings alone, since it must be found even if no webhook ever comes.
func (v *survey) lookForMissingLookups() error {
	type waiting struct {
		tenant, since                  stamp.Stamp
		tenantID, endpointID, sourceID string
	}
	var list []waiting
	// The table streams remembers deleted sources too.
	err := v.queryWithin(func(row database.Row) error {
		var w waiting
		err := row.Scan(&w.tenant, &w.tenantID, &w.endpointID, &w.since, &w.sourceID)
		list = append(list, w)
		return err
	}, "SELECT t.ref, t.id, e.id, e.ref - e.ahead, o.source_id FROM endpoints e"+v.IndexedBy("endpoints_only_reconciled")+
		"CROSS JOIN streams o CROSS JOIN tenants t WHERE e.only_reconciled = 1 AND e.deleted_at + 0 = 0 AND "+v.within("e.tenant")+
		` AND o.tenant = e.tenant AND o.source_id <> '' AND t.ref = e.tenant
		AND NOT EXISTS (SELECT 1 FROM sources s CROSS JOIN reconcilers r
			WHERE s.id = o.source_id AND r.source = s.ref AND r.enabled = 1)
		AND NOT EXISTS (SELECT 1 FROM endpoints x WHERE x.tenant = e.tenant AND x.deleted_at + 0 = 0 AND x.only_reconciled = 0)`)
	for i := 0; err == nil && i < len(list); i++ {
		w, sources := list[i], 0
		err = v.Query(database.Into(&sources), "SELECT COUNT(*) FROM sources WHERE tenant = $1", w.tenant)
		if err == nil && sources > 0 {
			err = v.reportNoLookups(w.tenant, w.sourceID, w.since.Micros())
		} else if w.since.Micros() <= v.cutoff() {
			v.add(mishapKey{}, webhook.NewProblem(webhook.ProblemSourceMissing, w.tenantID, w.tenantID, "",
				w.since.Time(), w.endpointID))
		}
	}
	return err
}

// sourceWithoutLookups returns a tenant's source if it sends no payment.reconciled, and otherwise nil.
func (r *Reader) sourceWithoutLookups(tenant stamp.Stamp, id string) (found *Source, err error) {
	err = r.Query(r.scanSources(func(s *Source) {
		if s.Damage == nil && s.Config.Reconcile == nil && !catalog.KindOf(s.Config.Provider).HasNoLookup {
			found = s
		}
	}), selectSources+" AND s.id = $1 AND s.tenant + 0 = $2", id, tenant)
	return found, err
}

// reportNoLookups reports a source if it still makes no lookups, for which the application has waited since a time.
func (v *survey) reportNoLookups(tenant stamp.Stamp, sourceID string, since int64) error {
	source, err := v.sourceWithoutLookups(tenant, sourceID)
	if source == nil {
		return err
	}
	var acknowledgedAt int64
	err = v.Query(database.Into(&acknowledgedAt), "SELECT "+acknowledged(webhook.ProblemNoLookups)+
		" FROM sources s WHERE s.ref = $1", source.Ref)
	// The cause goes on, so an acknowledgement that is not for good lasts only until the settings are next changed.
	changedAt := stamp.Stamp(source.revision).Micros()
	if since = max(since, source.CreatedAt.Std().UnixMicro()); since <= v.cutoff() && changedAt > acknowledgedAt {
		v.addAboutSource(source, webhook.ProblemNoLookups, since)
	}
	return err
}

// signedTally is what a node has lately seen of one source's signed webhooks.
type signedTally struct {
	acceptedAt time.Time
	refused    signedRefusals // since then
	tooLarge   signedRefusals
}

type signedRefusals struct {
	mishap
	revision int64 // of the source's settings
}

func (s *Store) tallySigned(source stamp.Stamp, change func(*signedTally)) {
	s.tallies.Lock()
	defer s.tallies.Unlock()
	if s.tallies.signed == nil {
		s.tallies.signed = map[stamp.Stamp]signedTally{}
	}
	tally := s.tallies.signed[source]
	change(&tally)
	s.tallies.signed[source] = tally
}

// CountAccepted notes that a source has taken a webhook, which ends the problem of its refusing all.
func (s *Store) CountAccepted(source *Source, at time.Time) {
	s.tallySigned(source.Ref, func(tally *signedTally) { tally.acceptedAt, tally.refused = at, signedRefusals{} })
}

// unsavedAcceptance returns when a source last took a webhook at this node, unless that has been saved since.
func (s *Store) unsavedAcceptance(source stamp.Stamp) time.Time {
	s.tallies.Lock()
	defer s.tallies.Unlock()
	return s.tallies.signed[source].acceptedAt
}

// CountSignedRefusal notes that a source has turned away a request that looks like one of its provider's.
func (s *Store) CountSignedRefusal(source *Source, cause webhook.RefusalCause, detail string, at time.Time) {
	s.tallySigned(source.Ref, func(tally *signedTally) {
		m, verdict := &tally.refused, webhook.ProblemSourceRefusing
		if cause == webhook.RefusedTooLarge { // A smaller webhook that is accepted does not make up for this one.
			m, verdict = &tally.tooLarge, webhook.ProblemWebhookTooLarge
		}
		m.revision, m.mishap = source.revision, mishap{
			mishapKey: mishapKey{source.Ref, mishapRefused, string(verdict)}, verdict: verdict,
			since: cmp.Or(m.since, at.UnixMicro()), lastAt: at.UnixMicro(), detail: detail,
		}
	})
}

// save stores the tally. A refusal counts only if the source still has the settings that caused it.
func (tally signedTally) save(t *Txn, source stamp.Stamp) {
	if !tally.acceptedAt.IsZero() {
		t.Exec("DELETE FROM mishaps"+byMishapKey+" AND since <= $4 AND verdict <> 'harmless'", source, mishapRefused,
			webhook.ProblemSourceRefusing, tally.acceptedAt.UnixMicro())
		// Another node may have saved a later time. One in the future is from before the clock stepped back.
		t.Exec(`INSERT INTO last_webhooks (source, accepted_at) SELECT ref, $2 FROM sources WHERE ref = $1
			ON CONFLICT (source) DO UPDATE SET accepted_at = excluded.accepted_at
			WHERE last_webhooks.accepted_at NOT BETWEEN excluded.accepted_at AND $3`,
			source, tally.acceptedAt.UnixMicro(), t.Now.UnixMicro())
	}
	for _, m := range []signedRefusals{tally.refused, tally.tooLarge} {
		if m.subject != 0 {
			t.Exec("INSERT INTO mishaps ("+mishapColumns+") SELECT ref, $2, $3, $4, $5, $6, $7, $8 FROM sources "+
				"WHERE ref = $1 AND revision = $9 ON CONFLICT (subject, kind, name) "+
				"DO UPDATE SET detail = excluded.detail, last_at = excluded.last_at", append(m.row(), m.revision)...)
		}
	}
}

// reportRefused waits for FailingAfter, since a provider retries and a secret may be in the middle of its rotation.
func (v *survey) reportRefused(m mishap) error {
	if m.since > v.cutoff() {
		return nil
	}
	return v.Query(func(row database.Row) error {
		var tenant, id string
		err := row.Scan(&tenant, &id)
		v.add(m.mishapKey, webhook.NewProblem(m.verdict, tenant, id, "", timeOf(m.since), m.detail))
		return err
	}, "SELECT t.id, s.id FROM sources s CROSS JOIN tenants t WHERE s.ref = $1 AND t.ref = s.tenant", m.subject)
}
