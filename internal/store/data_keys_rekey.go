package store

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Rekey moves the database to the first of the master keys that it was unlocked with. It can be cut short and run
// again.
//
// It also makes a new data key, so that the old master key and an old backup together open no settings and no later
// event. awaitNodes must give the running nodes time to see that key. If one cannot unwrap it, the old data key goes on
// sealing.
func (s *Store) Rekey(ctx context.Context, actor webhook.Actor, awaitNodes func() error) (newDataKey bool, err error) {
	offered, err := s.offerDataKey(ctx)
	if err == nil {
		err = awaitNodes()
	}
	if err == nil {
		newDataKey, err = s.useDataKey(ctx, offered)
	}
	if err == nil {
		err = s.resealSettings(ctx)
	}
	if err != nil {
		return false, err
	}
	detail := "the data key stays"
	if newDataKey {
		detail = "with a new data key"
	}
	return newDataKey, s.wrapDataKeys(ctx, Action{Actor: actor}, detail)
}

func (s *Store) resealSettings(ctx context.Context) error {
	kinds := []JobKind{jobResealEndpoints, jobResealSources}
	err := s.Write(ctx, operatorLane, func(t *Txn) error {
		for lane := range stamp.Stamp(stamp.Lanes) {
			for _, kind := range kinds {
				t.AddJob(Job{Kind: kind, Subject: lane})
			}
		}
		return t.resealCertificates()
	})
	for lane := range stamp.Stamp(stamp.Lanes) {
		for _, kind := range kinds {
			if err == nil {
				err = finishJobs(ctx, s, lane, kind)
			}
		}
	}
	return err
}

// The functions below are the stages of a change of keys, in their order. Each is a transaction, and after any of them
// the database opens with the new master key and the old one together.

// offerDataKey stores a new data key under the new master key, and returns its id.
func (s *Store) offerDataKey(ctx context.Context) (id int64, err error) {
	err = s.Write(ctx, operatorLane, func(t *Txn) error {
		if err := t.Query(database.Into(&id), "SELECT MAX(id) + 1 FROM data_keys"); err != nil {
			return err
		}
		t.addDataKey(storedDataKey{vault.NewDataKey(id, s.vault.MasterKeys[0]), keyOffered})
		return nil
	})
	return id, err
}

// useDataKey makes every node seal under an offered key, unless one has refused it.
func (s *Store) useDataKey(ctx context.Context, id int64) (accepted bool, err error) {
	var found int64
	err = s.Write(ctx, operatorLane, func(t *Txn) error {
		return t.Query(database.Into(&found),
			"UPDATE data_keys SET state = $2 WHERE id = $1 AND state = $3 RETURNING id", id, keyInUse, keyOffered)
	})
	return found != 0, err
}

// takeNewestKeys makes the transaction seal under the data key that is in use now, which a chore may not have seen yet.
func (t *Txn) takeNewestKeys() error {
	keys, err := t.storedKeys()
	if err == nil {
		_, err = t.store.takeKeys(keys)
	}
	return err
}

// reseal puts the next settings of a lane, from the table endpoints or sources, under the data key that seals now.
// It returns the ref to go on from, or 0 after the last.
func (t *Txn) reseal(table string, lane int, from stamp.Stamp) (next stamp.Stamp, err error) {
	if err := t.takeNewestKeys(); err != nil {
		return 0, err
	}
	var resealed database.Args
	v, count := t.store.vault, 0
	err = t.Query(func(row database.Row) error {
		var ref stamp.Stamp
		var sealed []byte
		if err := row.Scan(&ref, &sealed); err != nil {
			return err
		}
		if next, count = ref+1, count+1; v.IsCurrent(sealed) {
			return nil
		}
		if text, err := v.Open(sealLabel(ref), sealed); err == nil {
			resealed.Add(ref, v.Seal(sealLabel(ref), text))
		} else {
			// No key can open these settings. Failing here would let one damaged row block every change of keys.
			t.store.options.Log.Warn("damaged settings are left as they are", "table", table, "ref", int64(ref))
		}
		return nil
	}, "SELECT ref, config FROM "+table+" WHERE ref >= $1 AND ref % 16 = $2 ORDER BY ref LIMIT $3", from,
		lane, StepSize)
	t.ExecEach("UPDATE "+table+" SET config = $2 WHERE ref = $1", resealed)
	if count < StepSize {
		next = 0
	}
	return next, err
}

// wrapDataKeys puts every data key under the new master key. From its commit, the old one opens nothing.
func (s *Store) wrapDataKeys(ctx context.Context, act Action, detail string) error {
	masterKeys := s.vault.MasterKeys
	return s.Write(ctx, operatorLane|LaneOfTenant(act.Tenant), func(t *Txn) error {
		keys, err := t.storedKeys()
		if err != nil {
			return err
		}
		if _, _, err := masterKeys.Open(proofLabel, keys.proof); err != nil { // another change has been quicker
			return err
		}
		for _, key := range keys.dataKeys {
			wrapped, failure := masterKeys.Rewrap(key.DataKey)
			// A key that was never used has sealed nothing, so it is wiped. Its row stays so that its id is not used
			// again.
			if key.state != keyInUse {
				wrapped.Wrapped, key.state, failure = []byte{}, keyRefused, nil
			}
			t.Exec("UPDATE data_keys SET wrapped = $2, state = $3 WHERE id = $1", key.ID, wrapped.Wrapped, key.state)
			err = cmp.Or(err, failure)
		}
		t.Exec("UPDATE master_key SET proof = $1", masterKeys[0].Seal(proofLabel, nil))
		for _, act.Tenant.Env = range stamp.Environments {
			t.Audit(act, "db.rekey", "database", detail)
		}
		return err
	})
}
