package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A later event about an erased payment brings the payer's data back. It must still reach its endpoints whole, or the
// payment would end wrong there. So it is listed in the table erasures_due, and erased once it has been delivered.

var insertErasuresDue = database.Bulk{
	SQLite: `INSERT INTO erasures_due (seq) SELECT ?
		WHERE EXISTS (SELECT 1 FROM payments WHERE id IN (?, ?) AND tenant = ? AND erased + 0 = 1)`,
	Postgres: `INSERT INTO erasures_due (seq) SELECT a.seq
		FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bigint[]) AS a(seq, id, hint, tenant), LATERAL (
		SELECT 1 FROM payments p
		WHERE p.id IN (a.id, a.hint) AND p.tenant = a.tenant AND p.erased + 0 = 1 LIMIT 1) found`,
}

// noteIfErased lists a new event if it names an erased payment. It costs nothing in a tenant that has none.
func (in *intake) noteIfErased(s *Submission, owner *tenant, entry webhook.Entry, seq stamp.Stamp) {
	id, hint := entry.PaymentID(), entry.Hint.PaymentID
	if owner.erasures > 0 && (id != "" || hint != "") && !s.withholds(entry) {
		in.erasuresDue.Add(seq, id, hint, owner.ref)
	}
}

// fileUnder gives a stored webhook that names no resource the id that it leads to, as Submission.resourceID does for
// a new one. If that payment has been erased, the webhook follows it.
func (t *Txn) fileUnder(seq stamp.Stamp, paymentID string, erased bool) {
	t.Exec("UPDATE events SET resource_id = $2 WHERE seq = $1", seq, paymentID)
	if erased {
		t.Exec("INSERT INTO erasures_due (seq) VALUES ($1) ON CONFLICT DO NOTHING", seq)
	}
}

// eraseLater adds the events and the state of an erased payment, and the events of its aliases, to erasures_due. A
// lookup may have shown only now that they belong to that payment, as when a Checkout Session turns out to be its
// alias, and the first erasure has then missed them.
func (t *Txn) eraseLater(source *Source, id string) {
	if source.ID == "" { // A published id has no aliases, and its events can be about another kind of resource.
		return
	}
	const ids = `WITH ids (id) AS (SELECT CAST($1 AS text) UNION
		SELECT p.id FROM payments p WHERE p.tenant = $2 AND p.source_id = $3 AND p.same_as = $1 AND p.same_as <> '') `
	t.Exec("UPDATE payments SET erased = 1 WHERE tenant = $2 AND source_id = $3 AND same_as = $1 AND same_as <> ''",
		id, source.TenantRef, source.ID)
	t.Exec(ids+"INSERT INTO erasures_due (seq) SELECT e.seq FROM ids CROSS JOIN events e"+
		t.IndexedBy("events_by_resource")+`WHERE e.resource_id = ids.id AND e.resource_id <> ''
		AND e.tenant = $2 AND e.source_id = $3 ON CONFLICT DO NOTHING`, id, source.TenantRef, source.ID)
	t.Exec(`INSERT INTO erasures_due (seq) SELECT seq FROM resources
		WHERE id = $1 AND tenant = $2 AND type = 'payment' AND source_id = $3 AND seq > 0 ON CONFLICT DO NOTHING`,
		id, source.TenantRef, source.ID)
}

// selectDelivered finds the listed events whose deliveries have all succeeded or been dismissed. An event with a failed
// delivery is not erased yet, since a recovery must still be able to send it.
const selectDelivered = `SELECT x.seq FROM erasures_due x
	WHERE NOT EXISTS (SELECT 1 FROM deliveries d
		WHERE d.event = x.seq AND d.state || '' NOT IN ('succeeded', 'dismissed'))
	AND NOT EXISTS (SELECT 1 FROM events e CROSS JOIN fan_outs f
		WHERE e.seq = x.seq AND f.tenant = e.tenant AND f.event = e.seq)`

// EraseDelivered erases some of the listed events that nobody waits for, and reports whether there may be more.
func (s *Store) EraseDelivered(ctx context.Context) (more bool, err error) {
	var delivered []stamp.Stamp
	err = s.Read(ctx, func(r *Reader) error {
		return r.Query(database.Collect(&delivered), selectDelivered+" ORDER BY x.seq LIMIT $1", erasingStep)
	})
	var byLane [stamp.Lanes][]stamp.Stamp
	for _, seq := range delivered {
		byLane[seq.Lane()] = append(byLane[seq.Lane()], seq)
	}
	more = len(delivered) == erasingStep
	for lane, seqs := range byLane {
		if err != nil || len(seqs) == 0 {
			continue
		}
		if err = s.writeUnlessBusy(ctx, 1<<lane, func(t *Txn) error { return t.eraseDelivered(seqs) }); isBusy(err) {
			more, err = false, nil
		}
	}
	return more, err
}

func (t *Txn) eraseDelivered(seqs []stamp.Stamp) error {
	// The events are checked again with the lane locked, since a replay may have made one pending after it was read.
	var delivered, stored []stamp.Stamp
	err := t.QueryEach(database.Collect(&delivered), selectDelivered+" AND x.seq = $1", database.Each(seqs))
	if err != nil {
		return err
	}
	err = t.QueryEach(database.Collect(&stored), "SELECT seq FROM events WHERE seq = $1", database.Each(delivered))
	for i := 0; err == nil && i < len(stored); i++ {
		_, err = t.erase(stored[i], "")
	}
	// Retention may have removed the event first, and kept its data as the state.
	t.ExecEach("UPDATE states SET data = $2, status = $3, erased = 1 WHERE seq = $1",
		database.Each(delivered).With([]byte(webhook.NoData()), []byte{}))
	t.ExecEach("DELETE FROM erasures_due WHERE seq = $1", database.Each(delivered))
	t.Purge()
	return err
}
