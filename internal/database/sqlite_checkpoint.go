package database

import (
	"context"
	"sync/atomic"
)

// checkpointPages is the length of the log at which it is copied into the database. In a long log
// the busy pages of an index appear many times and are copied once.
const checkpointPages = 16384

// checkpointer copies the log into the database while the writer goes on committing.
type checkpointer struct {
	own, writer *sqlitePool
	pages       atomic.Int64
	due         chan struct{}
	cancel      context.CancelFunc
	done        chan struct{}
}

func startCheckpointer(path string, writer *sqlitePool) *checkpointer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &checkpointer{
		own: newSQLitePool(path, 1, "synchronous(FULL)"), writer: writer,
		due: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{}),
	}
	go func() {
		defer close(c.done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-c.due:
				c.checkpoint(ctx)
			}
		}
	}()
	return c
}

func (c *checkpointer) wrote(pages int) {
	if c.pages.Add(int64(pages)) >= checkpointPages {
		c.pages.Store(0)
		select {
		case c.due <- struct{}{}:
		default:
		}
	}
}

// checkpoint copies the log twice while the writer goes on, and then the little that is left on the writer's own
// connection, which pauses the writer. SQLite reuses the log from its start only if a commit finds all of it copied.
// A copy that fails loses nothing, and the next one makes up for it.
func (c *checkpointer) checkpoint(ctx context.Context) {
	for _, pool := range []*sqlitePool{c.own, c.own, c.writer} {
		if conn, err := pool.take(ctx); err == nil {
			_ = conn.run(nil, "PRAGMA wal_checkpoint(PASSIVE)", Args{nil})
			pool.give(conn)
		}
	}
}

func (c *checkpointer) stop() error {
	c.cancel()
	<-c.done
	return c.own.close()
}
