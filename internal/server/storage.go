package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (s *Server) openStore(ctx context.Context) (err error) {
	config := s.config
	if !database.IsPostgres(config.DB) {
		if err := refuseLostDatabase(config.DB); err != nil {
			return err
		}
		release, err := database.Reserve(config.DB)
		if err != nil {
			return err
		}
		s.stopSteps = append(s.stopSteps, release)
	}
	options := store.Options{
		Defaults:     webhook.Defaults{Schedule: config.Schedule, Timeout: config.Timeout},
		FailingAfter: config.FailingAfter, EncryptEvents: config.EncryptEvents, Now: config.Now, Log: config.Log,
		TxTimeout: config.TxTimeout,
	}
	if config.MetricsListen != "" {
		options.Observe = s.metrics.Observe
	}
	if s.Store, err = store.Open(ctx, config.DB, options); err != nil {
		return err
	}
	s.stopSteps = append(s.stopSteps, s.Store.Close)
	if err := unlock(ctx, s.Store, config); err != nil || s.Store.Shared() {
		return err
	}
	s.watchKeyFile()
	if err = s.Store.WipeOldRemains(ctx, config.DB, config.Log); err == nil {
		// Only one server can use a SQLite file, so any lease in it belongs to a process that has ended. Its work is
		// taken over now, and need not wait for the lease to run out.
		err = s.Store.TakeOverAll(ctx)
	}
	if apperr.CodeOf(err) == apperr.CodeUnavailable && ctx.Err() == nil {
		config.Log.Error("the database takes no writes; only reads are served until it does", "error", err)
		return nil
	}
	return err
}

// holdIfAsked must run before the node exists, so that nothing which is due in a restored database can go out first.
// If the hold cannot be stored the server does not start, since it would send once the database takes writes again.
func (s *Server) holdIfAsked(ctx context.Context) error {
	if !s.config.Hold {
		return nil
	}
	if err := s.Store.HoldAtStart(ctx); err != nil {
		return fmt.Errorf("--hold: %w", err)
	}
	s.config.Log.Warn("--hold: nothing is delivered in live or test until `chasqui hold --lift` with a key of each; " +
		"remove the flag or CHASQUI_HOLD now, or every start holds them again")
	return nil
}

// unlock gives the store its master keys.
func unlock(ctx context.Context, s *store.Store, config Config) (err error) {
	keys, readFrom := config.MasterKeys, vault.KeyVariable
	if len(keys) == 0 {
		if s.Shared() {
			return errors.New("PostgreSQL needs CHASQUI_MASTER_KEY, the same on every node; a copied or restored " +
				"database needs the key that it had, and for a new one `openssl rand -base64 32` makes one")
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
		config.Log.Warn(
			"the database is still under the previous master key; run `chasqui db rekey` once every node has the new one")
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
		return nil, fmt.Errorf("this database's secrets need its master key: set CHASQUI_MASTER_KEY, or restore %s",
			vault.KeyFile(db))
	}
	if err := vault.CreateKeyFile(vault.KeyFile(db)); err != nil {
		return nil, err
	}
	return vault.ReadKeyFiles(db)
}
