package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// unlock gives the store its master key.
func unlock(ctx context.Context, s *store.Store, config Config) error {
	key, readFrom := config.MasterKey, "CHASQUI_MASTER_KEY"
	if key == "" {
		if s.Shared() {
			return errors.New("PostgreSQL needs CHASQUI_MASTER_KEY, the same on every node; `openssl rand -base64 32` makes one")
		}
		readFrom = vault.KeyFile(config.DB)
		var err error
		if key, err = keyFromFile(ctx, s, readFrom); err != nil {
			return err
		}
	}
	v, err := vault.New(key)
	if err == nil {
		err = s.Unlock(ctx, v)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", readFrom, err)
	}
	return nil
}

// keyFromFile reads the key file, or creates it for a database that has never had a key.
func keyFromFile(ctx context.Context, s *store.Store, path string) (string, error) {
	key, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(key), err
	}
	if used, err := s.HasMasterKey(ctx); err != nil {
		return "", err
	} else if used {
		return "", fmt.Errorf("this database's secrets need its master key: set CHASQUI_MASTER_KEY, or restore %s", path)
	}
	return vault.CreateKeyFile(path)
}
