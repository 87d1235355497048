package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// A server that has started on a new database in place of its own answers every provider with 404, and looks well.

// timeToSetUp is how long a new server may go without its first API key.
const timeToSetUp = 15 * time.Minute

var errUnused = errors.New("the database has never had an API key, so it may not be the one that was meant")

// refuseLostDatabase fails if a SQLite file is gone, and what a server has left beside it is still there.
func refuseLostDatabase(path string) error {
	info, err := os.Stat(path)
	isMissing := errors.Is(err, fs.ErrNotExist)
	// A link to a key is the operator's work, and may come before the first start.
	key, noKey := os.Lstat(vault.KeyFile(path))
	hasKey := noKey == nil && key.Mode().IsRegular()
	// An empty file with only a lock beside it is what a first start leaves if it is killed.
	if isMissing && (hasKey || database.WasReserved(path)) || err == nil && info.Size() == 0 && hasKey {
		return fmt.Errorf("the database %s is missing or empty, although the files beside it show that there was one: "+
			"put it or a backup there, or to start afresh run `chasqui keys create` with the same --db", path)
	}
	return nil
}

// checkUsed finds a lost database that has left no trace, as on a volume that was not mounted. Without an API key
// nobody can have added a source or an endpoint. A database that cannot be read is reported elsewhere.
func (s *Server) checkUsed(ctx context.Context) error {
	if s.isUsed.Load() || s.config.now().Sub(s.startedAt) < timeToSetUp {
		return nil
	}
	hasKey, err := s.Store.HasHadKey(ctx)
	if s.isUsed.Store(hasKey); err == nil && !hasKey {
		return errUnused
	}
	return nil
}
