//go:build unix

package convergence

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	_ "modernc.org/sqlite"

	"github.com/chasqui-hooks/chasqui/internal/servertest"
)

type orderKey struct{ source, paymentID string }

// shopBooks reads the shop's database, which tells its progress without adding to its load.
type shopBooks struct {
	db *sql.DB

	mu        sync.Mutex
	readAt    time.Time
	unstarted map[orderKey]bool // the orders that had no watch or no status at that time
}

// awaitStart returns once the shop has put a stored order's watch and heard of its first lookup.
func (b *shopBooks) awaitStart(ctx context.Context, key orderKey) error {
	const every = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, 3*servertest.Patience) // kills can cut several lookups short in a row
	defer cancel()
	for {
		since := time.Now()
		<-time.After(every)
		started, err := b.started(ctx, key, since)
		if err != nil {
			return fmt.Errorf("waiting for the watch and the first status of %v: %w", key, err)
		}
		if started {
			return nil
		}
	}
}

// started shares one query among all who wait.
func (b *shopBooks) started(ctx context.Context, key orderKey, since time.Time) (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.readAt.After(since) {
		return !b.unstarted[key], ctx.Err()
	}
	readAt, unstarted := time.Now(), map[orderKey]bool{}
	rows, err := b.db.QueryContext(ctx, "SELECT source, payment_id FROM orders WHERE NOT watched OR status = ''")
	if err != nil {
		return false, err
	}
	defer rows.Close()
	for rows.Next() {
		var found orderKey
		if err := rows.Scan(&found.source, &found.paymentID); err != nil {
			return false, err
		}
		unstarted[found] = true
	}
	if err := rows.Err(); err != nil {
		return false, err
	}
	b.readAt, b.unstarted = readAt, unstarted
	return !unstarted[key], nil
}

func (b *shopBooks) waitingEvents(ctx context.Context) (count int, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM webhook_events WHERE due_at IS NOT NULL").Scan(&count)
	return count, err
}
