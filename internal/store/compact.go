package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

// CloseAndCompact is Close for a server that stops. If anything has been erased from its SQLite file, it then rewrites that.
// SQLite's secure_delete would not do, since it misses the copies that a row leaves when it moves between pages.
func (s *Store) CloseAndCompact(path string, log *slog.Logger) error {
	var due int
	var err error
	if !s.Shared() {
		err = s.read(context.Background(), func(r reader) error {
			return r.Query(database.Into(&due), "SELECT COUNT(*) FROM compaction_due WHERE id = 0")
		})
	}
	if err = errors.Join(err, s.Close()); err != nil || due == 0 {
		return err
	}
	log.Info("rewriting the database, so that its files hold nothing that has been erased")
	if err := database.Compact(path, "DELETE FROM compaction_due"); err != nil {
		return fmt.Errorf("what has been erased may still be in the database's files, and the next stop tries again: %w", err)
	}
	return nil
}
