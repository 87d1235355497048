package store

import (
	"context"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// This file gives a node the keys of its database. data_keys_rekey.go changes them.

const proofLabel = "master key"

// keyState says whether a data key has been taken into use. Its text is stored.
type keyState string

// A new data key is first offered, so that every node has it before anything is sealed under it.
const (
	keyOffered keyState = "offered"
	keyRefused keyState = "refused" // by a node that cannot unwrap it
	keyInUse   keyState = "in_use"  // for good, since what it has sealed may still be stored
)

var errLacksKey = apperr.Errorf(apperr.CodeUnavailable,
	"the database has a new data key that this node cannot read: restart it with the new master key")

// storedKeys mirrors the tables master_key and data_keys.
type storedKeys struct {
	proof    []byte // nil until a master key has been used
	dataKeys []storedDataKey
}

type storedDataKey struct {
	vault.DataKey
	state keyState
}

func (r *Reader) storedKeys() (keys storedKeys, err error) {
	if err := r.Query(database.Into(&keys.proof), "SELECT proof FROM master_key"); err != nil {
		return keys, err
	}
	err = r.Query(func(row database.Row) error {
		var key storedDataKey
		err := row.Scan(&key.ID, &key.Wrapped, &key.state)
		keys.dataKeys = append(keys.dataKeys, key)
		return err
	}, "SELECT id, wrapped, state FROM data_keys WHERE id > 0 ORDER BY id")
	return keys, err
}

func (s *Store) readKeys(ctx context.Context) (keys storedKeys, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		keys, err = r.storedKeys()
		return err
	})
	return keys, err
}

// HasMasterKey reports whether a master key has been used with this database.
func (s *Store) HasMasterKey(ctx context.Context) (bool, error) {
	keys, err := s.readKeys(ctx)
	return keys.proof != nil, err
}

// MasterKeyTest returns a function that tells whether a text is the master key under which the database is now.
func (s *Store) MasterKeyTest(ctx context.Context) (func(text string) bool, error) {
	keys, err := s.readKeys(ctx)
	return func(text string) bool {
		key, err := vault.ParseKey(text)
		if err == nil {
			_, _, err = vault.MasterKeys{key}.Open(proofLabel, keys.proof)
		}
		return err == nil
	}, err
}

// Unlock lets the store read and write secrets. A new database takes the first of the keys.
// It reports whether the database is still under one of the others.
// After an upgrade it also converts the data that a migration cannot, which can take a while.
func (s *Store) Unlock(ctx context.Context, masterKeys vault.MasterKeys) (underPrevious bool, err error) {
	keys, err := s.readKeys(ctx)
	if err == nil && len(keys.dataKeys) == 0 {
		err = s.Write(ctx, operatorLane, func(t *Txn) error {
			keys, err = t.createKeys(masterKeys)
			return err
		})
	}
	if err != nil {
		return false, err
	}
	_, which, err := masterKeys.Open(proofLabel, keys.proof)
	if errors.Is(err, vault.ErrWrongKey) {
		return false, keys.explainWrongKey(masterKeys)
	}
	s.vault = vault.New(masterKeys)
	if _, err := s.takeKeys(keys); err != nil {
		return false, errUnfinishedChange
	}
	return which > 0, s.convertOldData(ctx)
}

var errUnfinishedChange = errors.New("a change of the master key is unfinished: give the new key as " +
	vault.KeyVariable +
	" and the old one as " + vault.PreviousKeyVariable + ", and run `chasqui db rekey`")

// explainWrongKey returns the error for master keys that do not open the database. If one of them unwraps a data key, a
// change to that key was cut short, and the operator must finish it and not look for another key.
func (keys storedKeys) explainWrongKey(masterKeys vault.MasterKeys) error {
	for _, key := range keys.dataKeys {
		if _, err := masterKeys.Rewrap(key.DataKey); err == nil {
			return errUnfinishedChange
		}
	}
	return vault.ErrWrongKey
}

// createKeys stores the first data key, unless another node has been quicker.
func (t *Txn) createKeys(masterKeys vault.MasterKeys) (storedKeys, error) {
	keys, err := t.storedKeys()
	if err != nil || len(keys.dataKeys) > 0 {
		return keys, err
	}
	if keys.proof == nil {
		keys.proof = masterKeys[0].Seal(proofLabel, nil)
		t.Exec("INSERT INTO master_key (proof) VALUES ($1)", keys.proof)
	}
	_, which, err := masterKeys.Open(proofLabel, keys.proof)
	if err != nil {
		return keys, err
	}
	keys.dataKeys = []storedDataKey{{vault.NewDataKey(1, masterKeys[which]), keyInUse}}
	t.addDataKey(keys.dataKeys[0])
	return keys, nil
}

func (t *Txn) addDataKey(key storedDataKey) {
	t.Exec("INSERT INTO data_keys (id, wrapped, state) VALUES ($1, $2, $3)", key.ID, key.Wrapped, key.state)
}

// takeKeys puts the data keys in the vault, and returns the ids of the offered ones that it cannot unwrap.
func (s *Store) takeKeys(keys storedKeys) (unreadable []int64, err error) {
	for _, key := range keys.dataKeys {
		if key.state == keyRefused || s.vault.Add(key.DataKey, key.state == keyInUse) == nil {
			continue
		}
		if key.state == keyInUse {
			err = errLacksKey
		} else {
			unreadable = append(unreadable, key.ID)
		}
	}
	s.lacksKey.Store(err != nil)
	return unreadable, err
}

// FollowKeys takes the data keys that have been made since the node started. It refuses an offered one
// that it cannot unwrap, so a node that has only the old master key goes on working.
func (s *Store) FollowKeys(ctx context.Context) error {
	keys, err := s.readKeys(ctx)
	if err != nil {
		return err
	}
	unreadable, err := s.takeKeys(keys)
	if err != nil || len(unreadable) == 0 {
		return err
	}
	s.options.Log.Warn(
		"the master key is being changed, and this node has only the old one; give it the new one before it next starts")
	return s.Write(ctx, 0, func(t *Txn) error {
		t.ExecEach("UPDATE data_keys SET state = $2 WHERE id = $1 AND state = $3",
			database.Each(unreadable).With(keyRefused, keyOffered))
		return nil
	})
}

// open decrypts a value. If its data key is one that this node has not loaded yet, the error says to try again, so that
// the caller does not take the value for damaged.
func open(v *vault.Vault, label string, sealed []byte) ([]byte, error) {
	value, err := v.Open(label, sealed)
	if errors.Is(err, vault.ErrUnknownDataKey) {
		return nil, &apperr.Error{
			Code: apperr.CodeUnavailable, Message: "the keys are being changed; try again shortly", Cause: err,
		}
	}
	return value, err
}
