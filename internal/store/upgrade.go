package store

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file finishes an upgrade, and is the only code that knows how earlier releases stored their data.
//
// A migration has no keys and cannot ask a provider's package, so it leaves such work as rows in the table jobs.
// Store.Unlock does all of those jobs before it returns, so no other code ever meets the old data. Each step locks a
// lane and saves its position, as in any job. So a process that is killed is followed by one that goes on from there,
// and nodes that start together share the steps.

// conversions are done in this order, since the later ones read the settings that the first two make readable.
var conversions = []struct {
	kind JobKind
	step jobStep
}{
	{"convert_endpoints", sealUnderDataKey("endpoints")},
	{"convert_sources", sealUnderDataKey("sources")},
	{"hash_fingerprints", hashFingerprints},
	{"describe_endpoints", describeEndpoints},
	{"shape_payments", shapePayments},
}

// conversion is a job of one of those kinds that has not finished.
type conversion struct {
	kind    JobKind
	step    jobStep
	subject stamp.Stamp
}

func (s *Store) conversionsLeft(ctx context.Context) (left []conversion, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		for _, c := range conversions {
			var subjects []stamp.Stamp
			if err := r.Query(database.Collect(&subjects), "SELECT subject FROM jobs WHERE kind = $1",
				c.kind); err != nil {
				return err
			}
			for _, subject := range subjects {
				left = append(left, conversion{c.kind, c.step, subject})
			}
		}
		return nil
	})
	return left, err
}

// HasOldData reports whether Unlock has data of an earlier release to convert.
func (s *Store) HasOldData(ctx context.Context) (bool, error) {
	left, err := s.conversionsLeft(ctx)
	return len(left) > 0, err
}

func (s *Store) convertOldData(ctx context.Context) error {
	left, err := s.conversionsLeft(ctx)
	if len(left) > 0 {
		s.options.Log.Info("converting the data of an earlier release")
	}
	for i := 0; err == nil && i < len(left); i++ {
		err = finishJobsBy(ctx, s, left[i].subject, left[i].kind, left[i].step)
	}
	if err != nil {
		return fmt.Errorf("finish the upgrade: %w", err)
	}
	return nil
}

// sealUnderDataKey converts the settings that schema 1 sealed under the master key itself. It writes rows of every
// lane without their locks, which is safe because no node works before the conversions are done.
func sealUnderDataKey(table string) jobStep {
	return func(t *Txn, job *Job) (bool, error) {
		var resealed database.Args
		v, count := t.store.vault, 0
		err := t.Query(func(row database.Row) error {
			var ref stamp.Stamp
			var sealed []byte
			if err := row.Scan(&ref, &sealed); err != nil {
				return err
			}
			count, job.Rows.Low = count+1, ref+1
			// What no master key opens is under a data key already, or is damaged and must not stop the upgrade.
			if text, _, err := v.MasterKeys.Open(sealLabel(ref), sealed); err == nil {
				resealed.Add(ref, v.Seal(sealLabel(ref), text))
			}
			return nil
		}, "SELECT ref, config FROM "+table+" WHERE ref >= $1 ORDER BY ref LIMIT $2", job.Rows.Low, StepSize)
		t.ExecEach("UPDATE "+table+" SET config = $2 WHERE ref = $1", resealed)
		if len(resealed) > 0 {
			// If the old bytes stayed in SQLite's log, a master key that has been replaced would still open them.
			t.Purge()
		}
		return count < StepSize, err
	}
}

// hashFingerprints converts the short fingerprints that schema 1 stored as text, which begins with a quoted status.
// Left as it is, such a one would differ from the next lookup's, and its payment would be announced again.
func hashFingerprints(t *Txn, job *Job) (bool, error) {
	last, err := lastOfPage(&t.Reader, "payments", job.Name, 2*StepSize)
	if err != nil || last == "" {
		return true, err
	}
	var hashed database.Args
	err = t.Query(func(row database.Row) error {
		var id, sourceID, text string
		var tenant stamp.Stamp
		err := row.Scan(&id, &tenant, &sourceID, &text)
		hashed.Add(id, tenant, sourceID, payment.HashFingerprint(text))
		return err
	}, `SELECT id, tenant, source_id, fingerprint FROM payments WHERE id > $1 AND id <= $2 AND fingerprint LIKE '"%'`,
		job.Name, last)
	t.ExecEach("UPDATE payments SET fingerprint = $4 WHERE id = $1 AND tenant = $2 AND source_id = $3", hashed)
	job.Name = last
	return false, err
}

// describeEndpoints fills the columns that repeat an endpoint's sealed settings, which earlier releases had fewer of.
// Like sealUnderDataKey it writes rows of every lane.
func describeEndpoints(t *Txn, job *Job) (bool, error) {
	var described database.Args
	count := 0
	err := t.Query(t.scanEndpoints(func(e *Endpoint) {
		if count, job.Rows.Low = count+1, e.Ref+1; e.Damage == nil {
			described = append(described, append(e.Config.plain(), e.Ref))
		}
	}), selectEndpoints+"e.ref >= $1 AND e.deleted_at = 0 ORDER BY e.ref LIMIT $2", job.Rows.Low, StepSize)
	t.ExecEach(setPlainColumns+" WHERE ref = $5", described)
	return count < StepSize, err
}

// shapingStep is how many payments one step of shapePayments reads the last answer of.
const shapingStep = 100

// shapePayments gives a tenant's payments the state and the amounts that schema 1 did not store.
func shapePayments(t *Txn, job *Job) (bool, error) {
	unshaped := " FROM payments" + t.IndexedBy("payments_unshaped") + "WHERE state = '' AND version > 0 AND tenant = $1"
	var sourceID string
	err := t.Query(database.Into(&sourceID), "SELECT source_id"+unshaped+" ORDER BY source_id LIMIT 1", job.Subject)
	if err != nil || sourceID == "" {
		return true, err
	}
	b, err := t.recordsBySourceID(job.Subject, sourceID)
	if err != nil {
		return false, err
	}
	var ids []string
	err = t.Query(database.Collect(&ids), "SELECT id"+unshaped+" AND source_id = $2 LIMIT $3", job.Subject,
		sourceID, shapingStep)
	if err == nil {
		err = b.load(&t.Reader, ids...)
	}
	for i := 0; err == nil && i < len(ids); i++ {
		err = shapePayment(t, b, ids[i])
	}
	return false, err
}

// shapePayment reads a payment from the provider's last answer, which is stored as its state. The next lookup is
// compared with the result, so an upgrade by itself announces nothing. A payment whose source is gone, or whose
// answer is damaged, becomes unknown, so that it cannot keep the server from starting.
func shapePayment(t *Txn, b *recordSet, id string) error {
	var current snapshot
	err := t.Query(database.Into(&current.Stamp),
		"SELECT seq FROM resources WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = $4",
		id, b.source.TenantRef, webhook.PaymentResource, b.source.ID)
	if err != nil {
		return err
	}
	state, err := t.state(resourceKey{}, current)
	if isUnreadable(err) {
		t.store.options.Log.Warn("a payment's stored answer cannot be read", "source", b.source.ID, "payment",
			id, "error", err)
	} else if err != nil {
		return err
	}
	var last payment.Finding
	if p, err := catalog.New(b.source.Config.SourceSettings); err == nil && b.source.Config.Reconcile != nil {
		last = p.Read(state.Data)
	}
	pay := &b.Record(id).Payment
	pay.Normalized = cmp.Or(last.Payment, &webhook.Payment{State: webhook.PaymentUnknown})
	pay.Warnings, pay.JoinKey = last.Warnings, last.JoinKey
	if pay.Fingerprint == "" {
		pay.Status, pay.Fingerprint, pay.ProviderVersion = last.Status, last.Fingerprint, last.Version
	}
	if pay.ChangedAt.IsZero() {
		pay.ChangedAt = state.UpdatedAt.Std()
	}
	// With these the save sees no change of the payment, which would move it to the top of the list of payments.
	b.payments[id].seq, b.payments[id].changedAt = current.Stamp, micros.Of(pay.ChangedAt)
	return nil
}

// WipeOldRemains rewrites a SQLite file once after an upgrade, since earlier releases left in its free space what they
// had erased, removed or masked. It holds up every write, so it is for the start of the server.
func (s *Store) WipeOldRemains(ctx context.Context, path string, log *slog.Logger) error {
	var due int
	err := s.Read(ctx, func(r *Reader) error {
		return r.Query(database.Into(&due), "SELECT COUNT(*) FROM compaction_due")
	})
	if err != nil || due == 0 {
		return err
	}
	log.Info("rewriting the database once, so that it holds nothing that an earlier release has erased")
	if err := database.Rewrite(ctx, path); err != nil { // A disk without room for the copy must not stop the payments.
		log.Error("what an earlier release has erased may still be in the database's free space; "+
			"the next start tries again, and needs free disk for two copies of the database", "error", err)
		return nil
	}
	return s.Write(ctx, operatorLane, func(t *Txn) error {
		t.Exec("DELETE FROM compaction_due")
		t.Purge()
		return nil
	})
}
