package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// unlock gives the store its master keys.
func unlock(ctx context.Context, s *store.Store, config Config) (err error) {
	keys, readFrom := config.MasterKeys, vault.KeyVariable
	if len(keys) == 0 {
		if s.Shared() {
			return errors.New("PostgreSQL needs CHASQUI_MASTER_KEY, the same on every node; `openssl rand -base64 32` makes one")
		}
		readFrom = vault.KeyFile(config.DB)
		if keys, err = keysFromFiles(ctx, s, config.DB); err != nil {
			return err
		}
	}
	underPrevious, err := s.Unlock(ctx, keys)
	if err != nil {
		return fmt.Errorf("%s: %w", readFrom, err)
	}
	if underPrevious {
		config.Log.Warn("the database is still under the previous master key; run `chasqui db rekey` once every node has the new one")
	}
	return nil
}

// keysFromFiles reads the key file, or creates it for a database that has never had a key.
func keysFromFiles(ctx context.Context, s *store.Store, db string) (vault.MasterKeys, error) {
	keys, err := vault.ReadKeyFiles(db)
	if !errors.Is(err, fs.ErrNotExist) {
		return keys, err
	}
	if used, err := s.HasMasterKey(ctx); err != nil {
		return nil, err
	} else if used {
		return nil, fmt.Errorf("this database's secrets need its master key: set CHASQUI_MASTER_KEY, or restore %s", vault.KeyFile(db))
	}
	if err := vault.CreateKeyFile(vault.KeyFile(db)); err != nil {
		return nil, err
	}
	return vault.ReadKeyFiles(db)
}
