package store

import (
	"bytes"
	"errors"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ErrStaleSource refuses a webhook that was verified under settings that have changed since.
var ErrStaleSource = errors.New("the source has changed")

// errUnknownKey refuses a key that does not exist or has been revoked.
var errUnknownKey = apperr.Errorf(apperr.CodeUnauthorized,
	"the key is missing, unknown or revoked; "+apperr.RemedySendKey)

// loadCredentials brings into the cache whether the submissions' keys are valid, and their sources' revisions.
func (t *Txn) loadCredentials(submissions []*Submission) error {
	var keys, sources database.Args
	for _, s := range submissions {
		home := stamp.Home(s.Tenant)
		l := t.lane(home)
		if _, asked := l.validKeys[s.KeyID]; s.KeyID != "" && !asked {
			l.validKeys[s.KeyID] = nil
			keys.Add(home, s.KeyID)
		}
		if s.Source == nil {
			continue
		}
		if _, asked := l.sourceRevisions[s.Source.Ref]; !asked {
			l.sourceRevisions[s.Source.Ref] = 0
			sources.Add(s.Source.Ref)
		}
	}
	if len(keys)+len(sources) == 0 {
		return nil
	}
	t.Bulk(func(row database.Row) error {
		var id string
		var home stamp.Stamp
		var expiresAt, usedAt int64
		if err := row.Scan(&id, &expiresAt, &usedAt, &home); err != nil {
			return err
		}
		t.lane(home).validKeys[id] = &webhook.Key{
			ID: id, ExpiresAt: micros.Shown(expiresAt), LastUsedAt: micros.Shown(usedAt),
		}
		return nil
	}, selectValidKeys, keys)
	t.Bulk(func(row database.Row) error {
		var ref stamp.Stamp
		var revision int64
		if err := row.Scan(&ref, &revision); err != nil {
			return err
		}
		t.lane(ref).sourceRevisions[ref] = revision
		return nil
	}, selectSourceRevisions, sources)
	return t.Flush()
}

// checkCredentials refuses the submissions whose key has ended or whose source has changed.
func (t *Txn) checkCredentials(submissions []*Submission) error {
	if err := t.loadCredentials(submissions); err != nil {
		return err
	}
	for _, s := range submissions {
		s.Receipts, s.Err, s.Deliveries, s.FanOut = nil, nil, 0, nil
		l := t.lane(stamp.Home(s.Tenant))
		if s.KeyID != "" {
			s.Err = t.useCachedKey(l.validKeys[s.KeyID])
		}
		if s.Err == nil && s.Source != nil && l.sourceRevisions[s.Source.Ref] != s.Source.revision {
			s.Err = ErrStaleSource
		}
	}
	return nil
}

// useCachedKey compares the expiry with the time of each round, since nothing is written when a key expires, and so
// nothing drops it from the cache.
func (t *Txn) useCachedKey(key *webhook.Key) error {
	if key == nil {
		return errUnknownKey
	}
	err := key.CheckExpiry(t.Now)
	if err == nil {
		t.store.keyUses.note(key, t.Now)
	}
	return err
}

func (in *intake) findConflict(owner *tenant, entries []webhook.Entry) error {
	earlier := map[string][]byte{}
	for _, entry := range entries {
		// A provider's repeated webhook is a duplicate even if its content differs. Refusing it as a conflict would
		// only make the provider send it again.
		if entry.ID == "" || entry.Source != nil {
			continue
		}
		digest, seen := earlier[entry.ID]
		if known, stored := in.known[eventKey{owner.ref, entry.ID}]; stored {
			digest, seen = known.digest, true
		}
		if seen && !bytes.Equal(digest, entry.Digest) {
			return webhook.EventIDTaken(entry.ID)
		}
		earlier[entry.ID] = entry.Digest
	}
	return nil
}

// A row of an outbox can come long after it was written: when it has been mended, or when a failover or a restore
// brings it back. The functions below keep such a row from undoing what has happened since.

// ageMargin is by how much a row's age may be off, as when a round began before the row was read.
const ageMargin = time.Second

// writtenAt returns when a row was written, on the database's clock.
func (t *Txn) writtenAt(row *webhook.OutboxRow) time.Time { return t.Now.Add(-row.Age) }

// refuseRowsOfDeletedTenants refuses the submissions that have a row from before their tenant's deletion.
// Its ids went with the tenant, so nothing else would stop the payers' data from coming back.
func (t *Txn) refuseRowsOfDeletedTenants(submissions []*Submission) error {
	for _, s := range submissions {
		oldest := t.Now
		for _, entry := range s.Entries {
			if entry.Row != nil && t.writtenAt(entry.Row).Before(oldest) {
				oldest = t.writtenAt(entry.Row)
			}
		}
		if s.Err != nil || oldest.Equal(t.Now) {
			continue
		}
		// A row that was written after the present tenant was created cannot be from before a deletion. That is the
		// usual case, and needs no query.
		if owner := t.tenant(s.Tenant); owner != nil && owner.checked && oldest.After(owner.ref.Time().Std()) {
			continue
		}
		deletedAt, err := t.deletedAt(s.Tenant)
		if err != nil {
			return err
		}
		if oldest.Before(deletedAt) {
			s.Err = &apperr.Error{Code: apperr.CodeConflict, Field: "tenant", Message: "was deleted at " +
				webhook.Time(deletedAt).String() + ", after this row was written; delete the row, or insert it anew"}
		}
	}
	return nil
}

// isOvertaken reports whether an entry is a row without a version that is older than its resource's state.
// Numbering it as the newest would take a payment back, as from refunded to paid.
func (in *intake) isOvertaken(state *snapshotChange, entry webhook.Entry) bool {
	switch {
	case entry.Row == nil || entry.Resource.Version != nil || state.latest.Stamp == 0:
		return false
	case state.row == webhook.OutboxPlace{}: // The state came through the API.
		// If the state's time is in the future, the clock has been set back. The times are then not compared, or every
		// new row would seem older and be ignored.
		setAt := state.latest.setAt().Std()
		return in.writtenAt(entry.Row).Add(ageMargin).Before(setAt) && !setAt.After(in.Now.Add(ageMargin))
	}
	return entry.Row.Before(state.row)
}

// setState makes a snapshot its resource's state unless that is newer, and returns the snapshot's version.
// A row that has been overtaken gets 0, which is below all that Chasqui chooses, so that handlers discard it too.
// For a published snapshot it also returns what a retraction would need to undo it.
func (in *intake) setState(
	key resourceKey, entry webhook.Entry, seq stamp.Timed,
) (version int64, applied bool, former formerState) {
	state := in.snapshots.byKey[key]
	if in.isOvertaken(state, entry) {
		return 0, false, former
	}
	before := state.asFormer()
	if version, applied = in.snapshots.set(key, entry.Resource.Version, seq); applied && entry.Row != nil {
		state.row = entry.Row.OutboxPlace
	}
	switch {
	case entry.Source != nil || entry.Order != nil: // It cannot be retracted, so no former state is needed.
	case applied:
		former, state.keepsStored = before, true
	default:
		former = formerState{passedOver, version}
	}
	return version, applied, former
}
