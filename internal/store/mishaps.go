package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Most problems can be read from the state of queues and sources. Others would take a search of all deliveries or
// events, so the transaction in which such a thing happens leaves a mishap: one row for all like it, which says where
// to look. Whether the problem still stands is always read from the deliveries and events themselves.

// mishapKind says what has happened. The values are stored.
type mishapKind string

const (
	mishapFailed       mishapKind = "failed"     // deliveries to an endpoint
	mishapChallenged   mishapKind = "challenged" // attempts at an endpoint
	mishapUnrouted     mishapKind = "unrouted"   // a tenant's events went to no endpoint
	mishapSlip         mishapKind = "slip"       // an endpoint may miss a type of event by mistake
	mishapVersion      mishapKind = "version"    // of a tenant's event was ignored
	mishapAbandoned    mishapKind = "abandoned"  // the open payments of a tenant's deleted source
	mishapRefused      mishapKind = "refused"    // signed webhooks at a source
	mishapCondition    mishapKind = "condition"  // of a node
	mishapAcknowledged mishapKind = "acknowledged"
)

// harmless is the verdict on a mishap that is no problem. Its row stays, so that the next like it is not judged again.
const harmless webhook.ProblemKind = "harmless"

// mishapKey is the primary key of the table mishaps.
type mishapKey struct {
	subject stamp.Stamp
	kind    mishapKind
	name    string
}

func (k mishapKey) compare(other mishapKey) int {
	return cmp.Or(cmp.Compare(k.subject, other.subject), cmp.Compare(k.kind, other.kind), cmp.Compare(k.name, other.name))
}

// mishap is a row of that table.
type mishap struct {
	mishapKey
	verdict       webhook.ProblemKind
	since, lastAt int64
	firstEvent    stamp.Stamp
	detail        string
}

const (
	mishapColumns = "subject, kind, name, verdict, since, last_at, first_event, detail"
	selectMishaps = "SELECT " + mishapColumns + " FROM mishaps"
	insertMishap  = "INSERT INTO mishaps (" + mishapColumns + ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8) " +
		"ON CONFLICT (subject, kind, name) "
	byMishapKey = " WHERE subject = $1 AND kind = $2 AND name = $3"
)

func (m mishap) row() []any {
	return []any{m.subject, m.kind, m.name, m.verdict, m.since, m.lastAt, m.firstEvent, m.detail}
}

func collectMishaps(list *[]mishap) database.Scanner {
	return func(row database.Row) error {
		var m mishap
		err := row.Scan(&m.subject, &m.kind, &m.name, &m.verdict, &m.since, &m.lastAt, &m.firstEvent, &m.detail)
		*list = append(*list, m)
		return err
	}
}

// A row that exists is written only if the new mishap reaches further back. So an endpoint that fails all day, or a
// type that nobody wants, leaves no old versions of its row on PostgreSQL.
const widenMishap = ` ON CONFLICT (subject, kind, name) DO UPDATE SET
	first_event = CASE WHEN excluded.first_event < mishaps.first_event THEN excluded.first_event ELSE mishaps.first_event END,
	since = CASE WHEN excluded.since < mishaps.since THEN excluded.since ELSE mishaps.since END,
	last_at = excluded.last_at
	WHERE excluded.first_event < mishaps.first_event OR excluded.since < mishaps.since OR excluded.last_at > mishaps.last_at`

var upsertMishaps = database.Bulk{
	SQLite: "INSERT INTO mishaps (" + mishapColumns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?)" + widenMishap,
	Postgres: "INSERT INTO mishaps (" + mishapColumns + `) SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[],
		$4::text[], $5::bigint[], $6::bigint[], $7::bigint[], $8::text[])` + widenMishap,
}

// noteMishap has the commit store a mishap, joined with others of the same key.
func (t *Txn) noteMishap(m mishap) {
	if t.mishaps == nil {
		t.mishaps = map[mishapKey]mishap{}
	}
	m.since = cmp.Or(m.since, t.Now.UnixMicro())
	if noted, found := t.mishaps[m.mishapKey]; found {
		m.since, m.firstEvent, m.detail = min(m.since, noted.since), min(m.firstEvent, noted.firstEvent), noted.detail
	}
	t.mishaps[m.mishapKey] = m
}

func (t *Txn) saveMishaps() {
	var rows database.Args
	for _, key := range slices.SortedFunc(maps.Keys(t.mishaps), mishapKey.compare) {
		rows = append(rows, t.mishaps[key].row())
	}
	t.apply(upsertMishaps, rows)
}

// noteFailed is called for each delivery that is written as failed.
func (t *Txn) noteFailed(d *delivery.Delivery) {
	if !d.Queue.Policy.Deleted {
		t.noteMishap(mishap{
			mishapKey: mishapKey{subject: d.Queue.Endpoint, kind: mishapFailed},
			verdict:   webhook.ProblemDeliveriesFailed, since: micros.Of(d.At), firstEvent: d.Event,
		})
	}
}

// noteChallenged is called for each attempt that a firewall has answered in the receiver's place.
func (t *Txn) noteChallenged(d *delivery.Delivery) {
	t.noteMishap(mishap{
		mishapKey: mishapKey{subject: d.Queue.Endpoint, kind: mishapChallenged},
		verdict:   webhook.ProblemEndpointChallenged, firstEvent: d.Event,
		lastAt: max(t.Now.UnixMicro(), micros.Of(d.At)),
	})
}

// unroutedKey names the events of a tenant that are judged together. An empty type stands for every type.
func unroutedKey(tenant stamp.Stamp, sourceID, eventType string) mishapKey {
	return mishapKey{tenant, mishapUnrouted, sourceID + " " + eventType}
}

// stream is the inverse of unroutedKey.
func (k mishapKey) stream() (sourceID, eventType string) {
	sourceID, eventType, _ = strings.Cut(k.name, " ")
	return sourceID, eventType
}

// noteUnrouted is called for each new event that no endpoint wants. Most are harmless, and JudgeMishaps finds out which.
func (t *Txn) noteUnrouted(s *Submission, owner *tenant, entry webhook.Entry, seq stamp.Stamp) {
	switch {
	case s.withholds(entry) || s.Tenant.ID == webhook.OperatorTenant:
	case webhook.IsReconciled(entry.Type):
		if owner.isMissed(entry) {
			t.noteMishap(unheard(owner.ref, entry.Type, seq))
		}
	case len(owner.routes) == 0: // One row serves for all types, since a platform can have many such merchants.
		t.noteMishap(mishap{mishapKey: unroutedKey(owner.ref, entry.SourceID(), ""), firstEvent: seq})
	case s.Source != nil && s.Source.Config.Reconcile == nil:
		t.noteMishap(mishap{mishapKey: unroutedKey(owner.ref, entry.SourceID(), entry.Type), firstEvent: seq})
	}
}

// unheard is the mishap that a reconciled event of a type, from the given event on, may have no endpoint to go to.
func unheard(tenant stamp.Stamp, eventType string, from stamp.Stamp) mishap {
	verdict := webhook.ProblemPaymentsUnheard
	if eventType == webhook.TypeOrderReconciled {
		verdict = webhook.ProblemOrdersUnheard
	}
	return mishap{mishapKey: unroutedKey(tenant, "", eventType), verdict: verdict, firstEvent: from}
}

// reconsider forgets that a subject's mishaps were harmless or meant, since that went by settings which have changed.
func (t *Txn) reconsider(subject stamp.Stamp) {
	t.Exec("DELETE FROM mishaps WHERE subject = $1 AND verdict = 'harmless' AND (kind <> $2 OR since = $3)", subject,
		mishapAcknowledged, micros.Never)
}

// endMishap removes a mishap, so that the next like it is a new one.
func (t *Txn) endMishap(key mishapKey) {
	if t.Exec("DELETE FROM mishaps"+byMishapKey, key.subject, key.kind, key.name); key.kind == mishapSlip {
		t.examineAgain(key.subject)
	}
}

// forgetMishaps removes all that is noted of subjects that are being deleted.
func (t *Txn) forgetMishaps(subjects ...stamp.Stamp) {
	t.ExecEach("DELETE FROM mishaps WHERE subject = $1", database.Each(subjects))
}

// silence keeps the mishaps of a key from being a problem, up to a time or, with the zero time, until their subject's
// settings change.
func (t *Txn) silence(key mishapKey, until time.Time) {
	row := mishap{mishapKey: key, verdict: harmless, since: micros.OfPlan(until)}.row()
	t.Exec(insertMishap+"DO UPDATE SET verdict = excluded.verdict, since = excluded.since", row...)
}
