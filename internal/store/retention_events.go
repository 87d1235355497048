package store

import (
	"maps"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// expiryRows bounds the events, deliveries and attempts that one step removes.
	expiryRows = 5 * StepSize
	// crampedExpiryRows is the same on a disk that is nearly full, since all that a step removes goes through the log.
	crampedExpiryRows = expiryRows / 25
	// A large body costs as much as one row for each rowBytes.
	rowBytes = 4 << 10
	// expiryChunk is at most how many events' deliveries are read at once.
	expiryChunk = 128
)

// candidate is an event that retention is looking at.
type candidate struct {
	seq, tenant stamp.Stamp
	isOwed      bool  // it is from a source or reconciled, so no publisher could send it again
	isState     bool  // it is its resource's latest state
	since       int64 // when its last delivery ended; the retention period counts from then
	rows        int   // how many rows removing it would delete
}

// expireEvents removes some old events of a lane: those in the job's span or, if it has none, those that an earlier
// sweep had to keep, which are listed in kept_events.
func expireEvents(t *Txn, job *Job) (bool, error) {
	cutoff, sweeping := job.Times.High.Micros(), job.Rows.Low < job.Rows.High
	var seqs []stamp.Stamp
	var err error
	if sweeping {
		err = t.Query(database.Collect(&seqs),
			"SELECT seq FROM events WHERE seq >= $1 AND seq < $2 AND seq % 16 = $3 ORDER BY seq LIMIT $4", job.Rows.Low,
			job.Rows.High, job.Subject, StepSize)
	} else {
		err = t.Query(database.Collect(&seqs), "SELECT seq"+fromKept(&t.Reader), job.Subject, cutoff, StepSize)
	}
	if err != nil {
		return false, err
	}
	candidates, err := examine(t, seqs, cutoff)
	if err != nil {
		return false, err
	}

	// A full disk must not stop retention. It can get past the events that stay only by noting them, which takes room.
	database.UseSpareRoom(t.Tx)
	var gone []*candidate
	var kept database.Args
	for _, c := range candidates {
		if c.since <= cutoff {
			gone = append(gone, c)
		} else {
			kept.Add(c.seq, c.since)
		}
	}
	t.ExecEach("INSERT INTO kept_events (seq, since) VALUES ($1, $2) ON CONFLICT (seq) DO UPDATE SET since = excluded.since", kept)
	exhausted := len(candidates) == len(seqs) && len(seqs) < StepSize
	if sweeping && !exhausted {
		job.Rows.Low = candidates[len(candidates)-1].seq + 1
	}
	return exhausted, remove(t, gone)
}

// examine reads the deliveries of as many of the events as one step can remove, and of at least one.
func examine(t *Txn, seqs []stamp.Stamp, cutoff int64) (candidates []*candidate, err error) {
	rows, stays := 0, max(t.earliest().UnixMicro(), cutoff+1)
	mostRows := expiryRows
	if database.IsLogCramped(t.Tx) {
		mostRows = crampedExpiryRows
	}
	// One event can have a thousand deliveries. Chunks begin small and double, so that a step does not read far more
	// rows than it may remove.
	for len(candidates) < len(seqs) {
		chunk := seqs[len(candidates):]
		chunk = chunk[:min(len(chunk), len(candidates)+1, expiryChunk)]
		bySeq := make(map[stamp.Stamp]*candidate, len(chunk))
		for _, seq := range chunk {
			bySeq[seq] = &candidate{seq: seq, rows: 1}
		}
		t.Bulk(func(row database.Row) error {
			var c candidate
			var sourceID, eventType string
			var size, states, fanOuts int
			var retraction stamp.Stamp
			err := row.Scan(&c.seq, &c.tenant, &sourceID, &eventType, &size, &states, &fanOuts, &retraction)
			c.since = retraction.Micros() // The list of its recipients must last for a whole period.
			c.isOwed = sourceID != "" || webhook.IsReconciled(eventType)
			c.isState, c.rows = states > 0, 1+size/rowBytes
			if fanOuts > 0 {
				c.since = stays
			}
			*bySeq[c.seq] = c
			return err
		}, selectCandidates, database.Each(chunk))
		t.Bulk(func(row database.Row) error {
			var seq stamp.Stamp
			var state delivery.State
			var at int64
			var attempts int
			if err := row.Scan(&seq, &state, &at, &attempts); err != nil {
				return err
			}
			c := bySeq[seq]
			// A pending delivery keeps its event. So does a failed one of a received or reconciled event, until it is
			// delivered or dismissed, because nobody else has a copy to send.
			if state.Status() == webhook.Pending || state == delivery.Failed && c.isOwed {
				at = stays
			}
			c.since, c.rows = max(c.since, at), c.rows+1+attempts
			return nil
		}, selectEnds, database.Each(chunk))
		if err := t.Flush(); err != nil {
			return nil, err
		}
		for _, seq := range chunk {
			candidates = append(candidates, bySeq[seq])
			if rows += bySeq[seq].rows; rows >= mostRows {
				return candidates, nil
			}
		}
	}
	return candidates, nil
}

// remove deletes events with their deliveries and attempts. It keeps their ids, and the data of those that are a state.
func remove(t *Txn, events []*candidate) error {
	var seqs database.Args
	var states []stamp.Stamp
	newest := map[stamp.Stamp]stamp.Stamp{}
	for _, c := range events {
		seqs.Add(c.seq)
		if newest[c.tenant] = max(newest[c.tenant], c.seq); c.isState {
			states = append(states, c.seq)
		}
	}
	for _, tenant := range slices.Sorted(maps.Keys(newest)) {
		t.Exec("UPDATE tenants SET removed = $2 WHERE ref = $1 AND removed < $2", tenant, newest[tenant])
	}
	if err := t.keepStates(states); err != nil {
		return err
	}
	t.Bulk(nil, rememberIDs, seqs)
	deleteRowsOf(t, seqs)
	return nil
}

func deleteRowsOf(t *Txn, events database.Args) {
	if len(events) > 0 {
		t.Purge()
	}
	t.Bulk(nil, deleteFormerStates, events)
	for _, table := range [][2]string{
		{"attempts", "event"}, {"deliveries", "event"}, {"kept_events", "seq"}, {"events", "seq"},
	} {
		where := "DELETE FROM " + table[0] + " WHERE " + table[1]
		t.Bulk(nil, database.Bulk{SQLite: where + " = ?", Postgres: where + " = ANY($1::bigint[])"}, events)
	}
}

// Retention removes as many rows as the rounds write, so its statements are in bulk like theirs.
const candidateColumns = `SELECT e.seq, e.tenant, e.source_id, e.type, length(e.body),
	(SELECT COUNT(*) FROM resources r WHERE r.id = e.resource_id AND r.tenant = e.tenant AND r.seq = e.seq),
	(SELECT COUNT(*) FROM fan_outs f WHERE f.tenant = e.tenant AND f.event = e.seq), e.retraction FROM events e`

var (
	selectCandidates = database.Bulk{
		SQLite:   candidateColumns + " WHERE e.seq = ?",
		Postgres: candidateColumns + " WHERE e.seq = ANY($1::bigint[])",
	}
	selectEnds = database.Bulk{
		SQLite:   "SELECT event, state, at, attempts FROM deliveries WHERE event = ?",
		Postgres: "SELECT event, state, at, attempts FROM deliveries WHERE event = ANY($1::bigint[])",
	}
	rememberIDs = database.Bulk{
		SQLite:   "INSERT INTO removed_events (seq, ahead, tenant, id, digest) SELECT seq, ahead, tenant, id, digest FROM events WHERE seq = ?",
		Postgres: "INSERT INTO removed_events (seq, ahead, tenant, id, digest) SELECT seq, ahead, tenant, id, digest FROM events WHERE seq = ANY($1::bigint[])",
	}
)
