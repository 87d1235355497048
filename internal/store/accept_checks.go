package store

import (
	"bytes"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ErrStaleSource refuses a webhook that was verified under settings that have changed since.
var ErrStaleSource = errors.New("the source has changed")

// checkCredentials refuses the submissions whose key has been revoked or whose source has changed.
func (t *txn) checkCredentials(submissions []*Submission) error {
	for _, s := range submissions {
		l := t.lane(homeOf(s.Tenant))
		if _, asked := l.validKeys[s.KeyID]; s.KeyID != "" && !asked {
			l.validKeys[s.KeyID] = false
			t.Query(func(database.Row) error {
				l.validKeys[s.KeyID] = true
				return nil
			}, "SELECT id FROM keys WHERE id = $1 AND revoked_at = 0", s.KeyID)
		}
		if s.Source == nil {
			continue
		}
		if _, asked := l.sources[s.Source.Ref]; !asked {
			l.sources[s.Source.Ref] = 0
			t.Query(func(row database.Row) error {
				var revision int64
				err := row.Scan(&revision)
				l.sources[s.Source.Ref] = revision
				return err
			}, "SELECT revision FROM sources WHERE ref = $1", s.Source.Ref)
		}
	}
	if err := t.Flush(); err != nil {
		return err
	}
	for _, s := range submissions {
		s.Receipts, s.Err = nil, nil
		switch l := t.lane(homeOf(s.Tenant)); {
		case s.KeyID != "" && !l.validKeys[s.KeyID]:
			s.Err = errUnknownKey
		case s.Source != nil && l.sources[s.Source.Ref] != s.Source.revision:
			s.Err = ErrStaleSource
		}
	}
	return nil
}

func (in *intake) findConflict(owner *tenant, entries []webhook.Entry) error {
	earlier := map[string][]byte{}
	for _, entry := range entries {
		if entry.ID == "" || entry.Source != nil { // a provider's repeat is a duplicate whatever it holds
			continue
		}
		digest, seen := earlier[entry.ID]
		if known, stored := in.known[eventKey{owner.ref, entry.ID}]; stored {
			digest, seen = known.digest, true
		}
		if seen && !bytes.Equal(digest, entry.Digest) {
			return &webhook.Error{Code: webhook.CodeConflict, Field: "id",
				Message: entry.ID + " was published with another type, resource or data; a new event needs a new id"}
		}
		earlier[entry.ID] = entry.Digest
	}
	return nil
}

func (in *intake) checkFanOut(owner *tenant, s *Submission) error {
	if s.Source != nil || len(s.Entries)*len(owner.endpoints) <= webhook.MaxFanOut {
		return nil
	}
	count := 0
	for _, entry := range s.Entries {
		for _, endpoint := range owner.endpoints {
			if in.wants(s, endpoint, entry) {
				count++
			}
		}
	}
	if count > webhook.MaxFanOut {
		return webhook.Invalid("events", "would make %d deliveries, and one batch can make %d; publish them in smaller batches", count, webhook.MaxFanOut)
	}
	return nil
}
