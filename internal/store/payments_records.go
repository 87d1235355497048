package store

import (
	"reflect"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
)

// recordSet loads a source's watches and payments for the rules, and writes back what they have changed.
type recordSet struct {
	payment.RecordSet
	source *Source
	// These hold each row that has been asked for as the database has it, or nil if there is none.
	watches  map[string]*watchRow
	payments map[string]*paymentRow
}

// newRecordSet returns an empty set for reading. Txn.recordsOf returns one whose changes are saved.
func newRecordSet(source *Source) *recordSet {
	return &recordSet{source: source, watches: map[string]*watchRow{}, payments: map[string]*paymentRow{}}
}

// recordsOf returns the records of a source that the transaction has loaded. The commit saves their changes.
func (t *Txn) recordsOf(source *Source) *recordSet {
	for _, set := range t.recordSets {
		// Payments are stored by tenant and source id. The source's ref cannot tell them apart, since a deleted source
		// has none, and one tenant's changes would then be saved as another's.
		if set.source.TenantRef == source.TenantRef && set.source.ID == source.ID {
			return set
		}
	}
	t.recordSets = append(t.recordSets, newRecordSet(source))
	return t.recordSets[len(t.recordSets)-1]
}

// recordsBySourceID is Txn.recordsOf for a source that may have been deleted, since its payments outlive it.
func (t *Txn) recordsBySourceID(tenant stamp.Stamp, sourceID string) (*recordSet, error) {
	source, err := t.sourceByID(sourceID)
	// The source has been deleted, and another tenant may have taken its id. A stand-in without settings and with the
	// ref 0 serves to reach the payments that it has left.
	if source == nil || source.TenantRef != tenant {
		source = &Source{TenantRef: tenant, ID: sourceID}
	}
	return t.recordsOf(source), err
}

const (
	selectWatches  = "SELECT payment_id, " + watchColumns + " FROM watches "
	selectPayments = "SELECT id, " + paymentColumns + " FROM payments "
)

// scanWatches adds rows to the set, and calls each with their records. It keeps a watch that the set has already,
// since the rules may have changed that.
func (set *recordSet) scanWatches(each func(*payment.Record)) database.Scanner {
	return func(row database.Row) error {
		var id string
		stored := &watchRow{}
		if err := row.Scan(append([]any{&id}, stored.fields()...)...); err != nil {
			return err
		}
		record := set.Record(id)
		if set.watches[id] == nil {
			set.watches[id], record.Watch = stored, stored.watch()
		}
		each(record)
		return nil
	}
}

func (set *recordSet) scanPayment(row database.Row) error {
	var id string
	stored := &paymentRow{}
	err := row.Scan(append([]any{&id}, stored.fields()...)...)
	if err == nil && set.payments[id] == nil {
		set.payments[id], set.Record(id).Payment = stored, stored.payment()
	}
	return err
}

// wantWatches queues the reading of watches, which is all that a hint needs.
func (set *recordSet) wantWatches(r *Reader, ids ...string) {
	var args database.Args
	for _, id := range ids {
		if _, asked := set.watches[id]; !asked {
			set.watches[id] = nil
			args.Add(set.source.Ref, id)
		}
	}
	r.Bulk(set.scanWatches(func(*payment.Record) {}), selectWatchesByID, args)
}

// load reads whole records.
func (set *recordSet) load(r *Reader, ids ...string) error {
	set.wantWatches(r, ids...)
	var args database.Args
	for _, id := range ids {
		if _, asked := set.payments[id]; !asked {
			set.payments[id] = nil
			args.Add(id, set.source.TenantRef, set.source.ID)
		}
	}
	return r.QueryEach(set.scanPayment, selectPayments+"WHERE id = $1 AND tenant = $2 AND source_id = $3", args)
}

// watch is a record that a query of watches has found, and its place in their lists.
type watch struct {
	*payment.Record
	Seq stamp.Stamp
}

// findWatches loads the watches, but not the payments, that a query finds. The query is what follows
// "FROM watches", and has the source's ref as $1.
func (set *recordSet) findWatches(r *Reader, query string, args ...any) (found []watch, err error) {
	err = r.Query(set.scanWatches(func(record *payment.Record) {
		found = append(found, watch{record, set.watches[record.ID].seq})
	}),
		selectWatches+query, append([]any{set.source.Ref}, args...)...)
	return found, err
}

// maxAliases bounds a chain of aliases, which no provider makes longer than two.
const maxAliases = 4

// resolve loads an id's record or, for an alias, that of the id under which its money settles.
func (set *recordSet) resolve(r *Reader, id string) (*payment.Record, error) {
	for range maxAliases {
		if err := set.load(r, id); err != nil {
			return nil, err
		}
		next := set.Record(id).Payment.SameAs
		if next == "" {
			break
		}
		id = next
	}
	return set.Record(id), set.load(r, id)
}

// save queues the writes of all that differs from what was loaded.
func (set *recordSet) save(t *Txn) {
	var newWatches, changedWatches, goneWatches, newPayments, changedPayments database.Args
	var newlyErased []string
	firstDue := micros.Never
	for _, record := range set.All() {
		if stored := set.payments[record.ID]; record.Payment.Erased && (stored == nil || stored.erased == 0) {
			newlyErased = append(newlyErased, record.ID)
		}
		stored := set.watches[record.ID]
		switch row := set.watchRowOf(t, record); {
		case row == nil && stored != nil:
			goneWatches.Add(set.source.Ref, record.ID)
			set.watches[record.ID] = nil
		case row != nil && stored == nil:
			newWatches.Add(valuesOf(row.fields(), set.source.Ref, record.ID)...)
			set.watches[record.ID], firstDue = row, min(firstDue, row.dueAt)
		case row != nil && *row != *stored:
			changedWatches.Add(valuesOf(row.fields(), set.source.Ref, record.ID)...)
			set.watches[record.ID], firstDue = row, min(firstDue, row.dueAt)
		}

		switch row, stored := set.paymentRowOf(t, record), set.payments[record.ID]; {
		case stored == nil && *row != paymentRowOf(payment.Payment{}, 0):
			t.notePayment(set.source, record.ID, nil, row)
			newPayments.Add(valuesOf(row.fields(), record.ID, set.source.TenantRef, set.source.ID)...)
			set.payments[record.ID] = row
		case stored != nil && *row != *stored:
			t.notePayment(set.source, record.ID, stored, row)
			changedPayments.Add(valuesOf(row.fields(), record.ID, set.source.TenantRef, set.source.ID)...)
			set.payments[record.ID] = row
		}
	}
	t.ExecEach("DELETE FROM watches WHERE source = $1 AND payment_id = $2", goneWatches)
	t.ExecEach("INSERT INTO watches (source, payment_id, "+watchColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
		$23)`, newWatches)
	t.ExecEach(`UPDATE watches SET seq = $3, since = $4, open = $5, due_at = $6, priority = $7, cause = $8,
		account = $9, signed = $10, lease = $11, hinted_during_lookup = $12, checked_at = $13, final_at = $14,
		unchanged = $15, found_by = $16, silent_changes = $17,
		failures = $18, failing_since = $19, last_error = $20, blames_source = $21, ended_at = $22, unconfirmed = $23
		WHERE source = $1 AND payment_id = $2`, changedWatches)
	if firstDue != micros.Never { // a lookup that is due before due_from would never be found
		t.Exec("UPDATE reconcilers SET due_from = $2"+whereReconciler+" AND due_from > $2", set.source.Ref, firstDue)
	}
	t.ExecEach("INSERT INTO payments (id, tenant, source_id, "+paymentColumns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
		$23, $24, $25)`, newPayments)
	t.ExecEach(`UPDATE payments SET seq = $4, changed_at = $5, version = $6, announced = $7, state = $8, amount = $9,
		refunded = $10, currency = $11, reference = $12, dispute = $13, status = $14, fingerprint = $15,
		provider_version = $16, warnings = $17, memo = $18,
		join_key = $19, account = $20, given_reference = $21, same_as = $22, erased = $23, subscription = $24,
		renewal = $25 WHERE id = $1 AND tenant = $2 AND source_id = $3`, changedPayments)
	for _, id := range newlyErased {
		t.eraseLater(set.source, id)
	}
}

// watchRowOf returns the row to store for a record's watch, or nil if it has none. A watch that has begun anew gets a
// new stamp, which moves it to the top of the lists.
func (set *recordSet) watchRowOf(t *Txn, record *payment.Record) *watchRow {
	if record.Watch == nil {
		return nil
	}
	row := watchRowOf(record.Watch, 0)
	if stored := set.watches[record.ID]; stored != nil && stored.since == row.since {
		row.seq, row.endedAt = stored.seq, stored.endedAt
	} else {
		row.seq = t.newStamp(set.source.Ref)
		if _, isSearch := payment.SearchedOrder(record.ID); isSearch {
			row.seq = -row.seq // The lists of watches begin above 0, so they need not read past thousands of searches.
		}
	}
	// Without a lookup nothing would close the watch of an abandoned checkout, so its retention runs from its beginning.
	isLookedUp := !catalog.KindOf(set.source.Config.Provider).HasNoLookup
	if isLookedUp && (record.Watch.Open || !record.Watch.DueAt.IsZero()) {
		row.endedAt = 0
	} else if row.endedAt == 0 {
		row.endedAt = t.Now.UnixMicro()
	}
	return &row
}

// paymentRowOf returns the row to store for a record's payment. One that has changed gets a new stamp, which moves it
// to the top of the lists.
func (set *recordSet) paymentRowOf(t *Txn, record *payment.Record) *paymentRow {
	row := paymentRowOf(record.Payment, 0)
	if stored := set.payments[record.ID]; stored != nil && stored.changedAt == row.changedAt &&
		stored.version == row.version {
		row.seq = stored.seq
	} else if row.state != "" {
		row.seq = t.newStamp(set.source.TenantRef)
	}
	return &row
}

// valuesOf returns a key followed by the values that a row's fields point to.
func valuesOf(fields []any, key ...any) []any {
	for _, field := range fields {
		key = append(key, reflect.ValueOf(field).Elem().Interface())
	}
	return key
}
