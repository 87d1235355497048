package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// formerState is the state that a published snapshot has replaced, as its event's row notes it. Going back to the
// resource's previous event would not do: that may be no snapshot, or a state may have been put since, and a payment
// would return to an outdated status.
//
// If the former state is in the table states, its row stays for as long as the event that has replaced it.
type formerState struct {
	seq     stamp.Stamp // or one of the constants below
	version int64       // that a publisher's had to pass, or anyVersion
}

const (
	notNoted   stamp.Stamp = 0  // The event is no published snapshot, or an earlier release stored it.
	passedOver stamp.Stamp = -1 // Its version, which is the one noted, was too low to make it the state.
	noState    stamp.Stamp = -2 // The resource had none.
	anyVersion int64       = -1
)

// deleteFormerStates removes the states that were kept only for the retraction of some events.
var deleteFormerStates = database.Bulk{
	SQLite: "DELETE FROM states WHERE seq = (SELECT former_state FROM events WHERE seq = ?)",
	Postgres: `DELETE FROM states WHERE seq = ANY(ARRAY(
		SELECT e.former_state FROM events e WHERE e.seq = ANY($1::bigint[]) AND e.former_state > 0))`,
}

// reversion is a resource whose state is a retracted event.
type reversion struct {
	key      resourceKey
	current  snapshot
	numbered int
	// first is the earliest of the retracted events that have replaced one another, and former is what it replaced.
	first  stamp.Stamp
	former formerState
	// to is the state to return to, with the version that it had then. Its stamp is 0 if there is none.
	to snapshot
}

// restoreStates returns each resource whose state is one of some retracted events to its last state that is not
// retracted. The resource points at that state again and copies nothing, so erasure and encryption hold as they were.
func (t *Txn) restoreStates(seqs []stamp.Stamp) (restored, removed int, err error) {
	var list []*reversion
	bySeq := map[stamp.Stamp]*reversion{}
	var current database.Args
	err = t.QueryEach(func(row database.Row) error {
		v := &reversion{}
		err := row.Scan(&v.key.ID, &v.key.Tenant, &v.key.Kind, &v.current.Version, &v.current.Stamp, &v.current.Ahead,
			&v.numbered)
		list, bySeq[v.current.Stamp] = append(list, v), v
		current.Add(v.current.Stamp)
		return err
	}, `SELECT r.id, r.tenant, r.type, r.version, r.seq, r.ahead, r.numbered FROM events e CROSS JOIN resources r
		WHERE e.seq = $1 AND r.id = e.resource_id AND r.tenant = e.tenant AND r.seq = e.seq`, database.Each(seqs))
	if err != nil {
		return 0, 0, err
	}
	if err := t.findFormerStates(current, bySeq); err != nil {
		return 0, 0, err
	}
	if err := t.findPassedOver(current, bySeq); err != nil {
		return 0, 0, err
	}
	var links, rows database.Args
	for _, v := range list {
		// The link is cut, or the removal of the retracted event would delete a state that holds again.
		links.Add(v.first, noState, anyVersion)
		if v.to.Stamp != 0 && v.to.Stamp != v.former.seq {
			links.Add(v.to.Stamp, v.former.seq, v.former.version)
		}
		if v.to.Stamp == 0 {
			v.to.Stamp, v.to.Ahead, removed = -v.current.Stamp, v.current.Ahead, removed+1
		}
		// A publisher's own count is raised by one alone, so that its later versions soon pass what readers have seen.
		version := v.current.Version + 1
		if v.numbered == 1 {
			version = webhook.NextVersion(v.current.Version, t.Now)
		}
		version = max(version, v.to.Version+1)
		rows.Add(v.key.ID, v.key.Tenant, v.key.Kind, version, version-v.to.Version, v.to.Stamp, v.to.Ahead)
	}
	t.ExecEach("UPDATE events SET former_state = $2, former_version = $3 WHERE seq = $1", links)
	t.ExecEach(`UPDATE resources SET version = $4, raised_by = $5, seq = $6, ahead = $7, row_seq = 0, row_created_at = 0,
		detached = 1 WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = ''`, rows)
	return len(list) - removed, removed, nil
}

// findFormerStates follows each resource's states back to the first that is not retracted. If retention has removed
// that one, the resource gets none, since any older state would be wrong.
func (t *Txn) findFormerStates(current database.Args, bySeq map[stamp.Stamp]*reversion) error {
	return t.QueryEach(func(row database.Row) error {
		var seq, first, ahead stamp.Stamp
		var former formerState
		if err := row.Scan(&seq, &first, &former.seq, &former.version, &ahead); err != nil {
			return err
		}
		v := bySeq[seq]
		if v.first, v.former, v.to.Version = first, former, former.version; former.seq == notNoted {
			v.to.Version = anyVersion
		}
		if ahead >= 0 {
			v.to.Timed = stamp.Timed{Stamp: former.seq, Ahead: ahead}
		}
		return nil
	}, `WITH RECURSIVE chain (origin, depth, seq, former_state, former_version) AS (
			SELECT seq, 0, seq, former_state, former_version FROM events WHERE seq = $1
			UNION ALL SELECT c.origin, c.depth + 1, e.seq, e.former_state, e.former_version
			FROM chain c CROSS JOIN events e WHERE e.seq = c.former_state AND e.retraction + 0 <> 0)
		SELECT c.origin, c.seq, c.former_state, c.former_version,
			COALESCE((SELECT e.ahead FROM events e WHERE e.seq = c.former_state),
				(SELECT 0 FROM states s WHERE s.seq = c.former_state), -1)
		FROM (SELECT * FROM chain ORDER BY depth DESC LIMIT 1) c`, current)
}

// findPassedOver prefers a snapshot that would have become the state if the retracted ones had not outnumbered it, such
// as a correction that was published before the retraction under the same version.
func (t *Txn) findPassedOver(current database.Args, bySeq map[stamp.Stamp]*reversion) error {
	return t.QueryEach(func(row database.Row) error {
		var seq stamp.Stamp
		var other snapshot
		var body []byte
		if err := row.Scan(&seq, &other.Stamp, &other.Ahead, &other.Version, &body); err != nil {
			return err
		}
		v := bySeq[seq]
		if v.former.seq == notNoted || other.Version <= v.to.Version {
			return nil
		}
		event, err := t.envelope(other.Stamp, body) // No column has the kind of its resource.
		if isUnreadable(err) {
			return nil // A damaged event must not stop the retraction.
		}
		if webhook.ZeroIfNull(event.Resource).Type == v.key.Kind {
			v.to = other
		}
		return err
	}, "SELECT s.seq, e.seq, e.ahead, e.former_version, e.body FROM events s CROSS JOIN events e"+
		t.IndexedBy("events_by_resource")+`WHERE s.seq = $1 AND e.resource_id = s.resource_id AND e.resource_id <> ''
		AND e.tenant + 0 = s.tenant AND e.former_state = $2 AND e.retraction = 0 ORDER BY e.seq - 0`,
		current.With(passedOver))
}

// eraseFormerStates removes what was kept for the retraction of a resource's events, since it holds the payer's data.
func (t *Txn) eraseFormerStates(key resourceKey) {
	t.Exec("DELETE FROM states WHERE seq IN (SELECT e.former_state FROM events e"+t.IndexedBy("events_by_resource")+
		"WHERE "+aboutResource+")", key.ID, key.Tenant, key.SourceID)
}
