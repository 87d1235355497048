package store

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A watch has ended when it is closed and has no recheck left, or at once if its provider has no lookup. Retention
// removes it a period later. Its reference and what its lookups found stay in the table payments, so a later hint
// begins a new watch and announces only what is new.

// fromEndedWatches ends a query for at most $3 watches of the lane $1 that had ended by the time $2.
func fromEndedWatches(r *Reader) string {
	return " FROM watches" + r.IndexedBy("watches_ended") +
		"WHERE source % 16 = $1 AND ended_at > 0 AND ended_at <= $2 ORDER BY ended_at LIMIT $3"
}

// planWatchExpiry returns a job for each lane with a watch that had ended by the cutoff.
func planWatchExpiry(r *Reader, cutoff int64) (jobs []Job, err error) {
	var lanes database.Args
	for lane := range stamp.Lanes {
		lanes.Add(lane, cutoff, 1)
	}
	var sources []stamp.Stamp
	err = r.QueryEach(database.Collect(&sources), "SELECT source"+fromEndedWatches(r), lanes)
	for _, source := range sources {
		jobs = append(jobs,
			Job{
				Kind: jobExpireWatches, Subject: stamp.Stamp(source.Lane()),
				Times: stamp.Span{High: stamp.At(webhook.Test, cutoff)},
			})
	}
	return jobs, err
}

// expireWatches removes some of a lane's watches that ended long enough ago.
func expireWatches(t *Txn, job *Job) (bool, error) {
	var keys database.Args
	var failed []stamp.Stamp
	err := t.Query(func(row database.Row) error {
		var source stamp.Stamp
		var paymentID string
		var failures int
		err := row.Scan(&source, &paymentID, &failures)
		if keys.Add(source, paymentID); failures > 0 {
			failed = append(failed, source)
		}
		return err
	}, "SELECT source, payment_id, failures"+fromEndedWatches(&t.Reader), job.Subject,
		job.Times.High.Micros(), StepSize)
	if err != nil {
		return false, err
	}
	t.ExecEach("DELETE FROM watches WHERE source = $1 AND payment_id = $2", keys)
	t.Purge()
	// A source may show an error that only a removed watch had, and clears it when it is woken. Its settings are not
	// read for that, so damaged ones do not stop the lane's retention.
	for _, ref := range slices.Compact(failed) {
		t.wakeSource(&Source{Ref: ref})
	}
	return len(keys) < StepSize, nil
}
