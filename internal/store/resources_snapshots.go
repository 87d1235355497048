package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// resourceKey names a resource, such as a payment, whose latest state can be asked for.
type resourceKey struct {
	Tenant             stamp.Stamp
	Kind, ID, SourceID string
}

func resourceOf(tenant stamp.Stamp, head webhook.Head) resourceKey {
	if head.Order != nil {
		return orderResource(tenant, head.Resource.ID)
	}
	return resourceKey{tenant, head.Resource.Type, head.Resource.ID, head.SourceID()}
}

// snapshot says where a resource's latest state is: in the event with its stamp or, without such an event, in the table
// states.
type snapshot struct {
	Version int64
	stamp.Timed
}

// removed reports whether retention or a retraction has removed the state. Its row stays with the stamp negated, so
// that versions still only rise.
func (s snapshot) removed() bool { return s.Stamp < 0 }

// setAt returns when the state was set, also if it has been removed since.
func (s snapshot) setAt() webhook.Time { return (max(s.Stamp, -s.Stamp) - s.Ahead).Time() }

type snapshotChange struct {
	key      resourceKey
	latest   snapshot
	stored   stamp.Stamp         // 0 if the database has no state
	numbered int                 // 1 if Chasqui chose the latest version, and 0 if it was given
	row      webhook.OutboxPlace // that set the latest state, or zero
	// raisedBy is what a retraction has added to the version. The publisher knows nothing of that, so it does not count
	// against a version of its own, or the corrected event would be ignored.
	raisedBy int64
	// keepsStored is set once a published event has replaced the stored state, which its retraction would bring back.
	keepsStored bool
}

// toPass is the version above which a publisher's own replaces the state.
func (c *snapshotChange) toPass() int64 { return c.latest.Version - c.raisedBy }

func (c *snapshotChange) asFormer() formerState {
	switch {
	case c.latest.Stamp == 0:
		return formerState{noState, anyVersion}
	case c.latest.removed():
		return formerState{noState, c.toPass()}
	}
	return formerState{c.latest.Stamp, c.toPass()}
}

// snapshots are the states that a transaction may replace.
type snapshots struct {
	list  []*snapshotChange
	byKey map[resourceKey]*snapshotChange
}

func (s *snapshots) want(key resourceKey) {
	if s.byKey == nil {
		s.byKey = map[resourceKey]*snapshotChange{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = &snapshotChange{key: key}
		s.list = append(s.list, s.byKey[key])
	}
}

// load queues the reading of the wanted states.
func (s *snapshots) load(t *Txn) {
	var args database.Args
	for _, c := range s.list {
		args.Add(c.key.ID, c.key.Tenant, c.key.Kind, c.key.SourceID)
	}
	t.Bulk(func(row database.Row) error {
		var key resourceKey
		var stored snapshot
		var numbered int
		var place webhook.OutboxPlace
		var raisedBy int64
		err := row.Scan(&key.ID, &key.Tenant, &key.Kind, &key.SourceID, &stored.Version, &stored.Stamp, &stored.Ahead,
			&numbered, &place.Seq, &place.CreatedAt, &raisedBy)
		if err != nil {
			return err
		}
		c := s.byKey[key]
		c.latest, c.stored, c.numbered, c.row, c.raisedBy = stored, stored.Stamp, numbered, place, raisedBy
		return nil
	}, selectSnapshots, args)
}

// set makes a stamp the resource's state, unless the given version is not higher than the state's.
func (s *snapshots) set(key resourceKey, given *int64, seq stamp.Timed) (version int64, applied bool) {
	c := s.byKey[key]
	version = webhook.NextVersion(c.latest.Version, seq.Time().Std())
	if given != nil {
		version = *given
	}
	if applied = c.latest.Stamp == 0 || version > c.toPass(); applied {
		c.latest, c.numbered, c.row, c.raisedBy = snapshot{version, seq}, oneIf(given == nil), webhook.OutboxPlace{}, 0
	}
	return version, applied
}

// outnumbered returns a warning if a publisher gives a version below one that Chasqui chose for the resource, and
// otherwise "". Chasqui's versions come from the clock, so the publisher's own count would never catch up, and all its
// later changes would be ignored without a word.
func (s *snapshots) outnumbered(key resourceKey, given *int64) string {
	c := s.byKey[key]
	if given == nil || c.numbered == 0 || *given >= c.toPass() {
		return ""
	}
	return fmt.Sprintf("the version %d of the %s %s is ignored, because Chasqui has numbered that resource up to %d; "+
		"send the change again without a version, or with a higher one", *given, key.Kind, key.ID, c.latest.Version)
}

// reportOutnumbered tells the operator of such an event, since a receipt is often not read and an outbox has none.
// All of a tenant's in one minute become one notice.
func (t *Txn) reportOutnumbered(owner stamp.Stamp, name webhook.Tenant, eventID, warning string) error {
	t.noteMishap(mishap{
		mishapKey: mishapKey{subject: owner, kind: mishapVersion}, verdict: webhook.ProblemVersionIgnored,
		lastAt: t.Now.UnixMicro(), detail: eventID,
	})
	notice := webhook.Notice{Tenant: name.ID, EventID: eventID, Reason: warning}
	return t.addNotice(owner, t.Now.Truncate(time.Minute).Add(time.Minute), webhook.TypeVersionIgnored, notice)
}

func (s *snapshots) save(t *Txn) {
	var created, replaced, outdated database.Args
	for _, c := range s.list {
		row := []any{c.latest.Version, c.latest.Stamp, c.latest.Ahead, c.numbered, c.row.Seq, c.row.CreatedAt,
			c.key.ID, c.key.Tenant, c.key.Kind, c.key.SourceID}
		switch c.stored {
		case c.latest.Stamp:
		case 0:
			created.Add(row...)
		default:
			replaced.Add(row...)
			if !c.keepsStored {
				outdated.Add(c.stored)
			}
		}
	}
	t.apply(insertSnapshots, created)
	t.apply(updateSnapshots, replaced)
	t.apply(deleteStates, outdated)
}

const insertState = `INSERT INTO states (seq, tenant, resource_id, event_id, data, erased, event_type, status)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`

func statusLabel(seq stamp.Stamp) string { return "status of " + payloadLabel(seq) }

// storedStatus returns the column states.status, which is sealed if the row's data is.
func (t *Txn) storedStatus(seq stamp.Stamp, status string, data []byte) []byte {
	if status != "" && vault.IsSealed(data) {
		return t.store.vault.Seal(statusLabel(seq), []byte(status))
	}
	return append([]byte{}, status...)
}

// putState sets a resource's state without an event, and returns the snapshot that then holds.
func (t *Txn) putState(key resourceKey, change webhook.StateChange, erased bool) (snapshot, error) {
	var states snapshots
	states.want(key)
	states.load(t)
	if err := t.Flush(); err != nil {
		return snapshot{}, err
	}
	if cause := states.outnumbered(key, change.Version); cause != "" {
		return snapshot{}, &apperr.Error{Code: apperr.CodeConflict, Field: "version", Message: cause}
	}
	seq := t.newTimedStamp(key.Tenant)
	if _, applied := states.set(key, change.Version, seq); applied {
		data := t.storedPayload(seq.Stamp, change.Data)
		t.Exec(insertState, seq.Stamp, key.Tenant, key.ID, "", data, oneIf(erased), "",
			t.storedStatus(seq.Stamp, change.Status, data))
		states.save(t)
	}
	return states.byKey[key].latest, nil
}

// keepStates copies the data of events that are about to be removed to the table states, a few bodies at a time.
func (t *Txn) keepStates(seqs []stamp.Stamp) error {
	for chunk := range slices.Chunk(seqs, 10) {
		var states database.Args
		err := t.QueryEach(func(row database.Row) error {
			var seq, tenant stamp.Stamp
			var resourceID string
			var body []byte
			if err := row.Scan(&seq, &tenant, &resourceID, &body); err != nil {
				return err
			}
			envelope, err := t.envelope(seq, body)
			data := t.restoredPayload(seq, envelope.Data, body)
			states.Add(seq, tenant, resourceID, envelope.ID, data, oneIf(envelope.Erased), envelope.Type,
				t.storedStatus(seq, envelope.PublishedStatus(), data))
			return err
		}, "SELECT seq, tenant, resource_id, body FROM events WHERE seq = $1", database.Each(chunk))
		if err != nil {
			return err
		}
		t.ExecEach(insertState, states)
	}
	return nil
}

// state reads the state that a snapshot points to. One that has been removed has null as its data.
func (r *Reader) state(key resourceKey, latest snapshot) (state webhook.State, err error) {
	state = webhook.State{ID: key.ID, Type: key.Kind, SourceID: key.SourceID, Version: latest.Version}
	if latest.removed() {
		state.UpdatedAt, state.Data = latest.setAt(), webhook.NoData()
		return state, nil
	}
	var stored webhook.Envelope
	var body []byte
	switch err = r.Query(database.Into(&body), "SELECT body FROM events WHERE seq = $1", latest.Stamp); {
	case err != nil:
	case body == nil:
		stored, err = r.keptState(latest.Stamp)
	default:
		stored, err = r.envelope(latest.Stamp, body)
	}
	state.UpdatedAt, state.EventID, state.Data, state.Erased =
		latest.Time(), webhook.NullIfZero(stored.ID), stored.Data, stored.Erased
	state.EventType, state.Status = stored.Type, stored.PublishedStatus()
	return state, err
}

// keptState reads a row of the table states, as what is left of an event.
func (r *Reader) keptState(seq stamp.Stamp) (kept webhook.Envelope, err error) {
	var data, status []byte
	var erased int
	err = r.Query(database.Into(&kept.ID, &kept.Type, &data, &status, &erased),
		"SELECT event_id, event_type, data, status, erased FROM states WHERE seq = $1", seq)
	if err == nil && len(status) > 0 && vault.IsSealed(data) {
		status, err = open(r.store.vault, statusLabel(seq), status)
	}
	if err != nil {
		return kept, err
	}
	kept.Erased, kept.Resource = erased == 1, &webhook.Resource{Status: string(status)}
	kept.Data, err = r.payload(seq, data)
	return kept, err
}
