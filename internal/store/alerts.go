package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// AlertMemory is what the nodes remember together of the alerts that they have sent. Package alert gives it meaning.
type AlertMemory struct {
	Revision int64 // 0 until one has been stored
	JSON     []byte
}

// AlertMemory returns the stored memory, and the time that all nodes agree on.
func (s *Store) AlertMemory(ctx context.Context) (stored AlertMemory, now time.Time, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		clock, err := r.readClock()
		if now = clock.Now; err != nil {
			return err
		}
		var memory string
		err = r.Query(database.Into(&stored.Revision, &memory),
			"SELECT revision, memory FROM alerts WHERE name = 'chat'")
		stored.JSON = []byte(memory)
		return err
	})
	return stored, now, err
}

// SwapAlertMemory stores a memory under the next revision, unless another node has stored one since its own was read.
func (s *Store) SwapAlertMemory(ctx context.Context, changed AlertMemory) (saved bool, err error) {
	var revision int64
	err = s.Write(ctx, 0, func(t *Txn) error {
		return t.Query(database.Into(&revision), `INSERT INTO alerts (name, revision, memory) VALUES ('chat', $1, $2)
			ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, memory = excluded.memory
			WHERE alerts.revision = excluded.revision - 1 RETURNING revision`, changed.Revision+1, string(changed.JSON))
	})
	return err == nil && revision != 0, err
}

// RecordHeartbeat commits a write, and returns for how long live has been on hold. Only a commit shows that the
// database can store: one whose synchronous standby is gone answers every read.
func (s *Store) RecordHeartbeat(ctx context.Context) (heldFor time.Duration, err error) {
	err = s.Write(ctx, 0, func(t *Txn) error {
		t.Exec(`INSERT INTO alerts (name, revision, memory) VALUES ('heartbeat', 1, '')
			ON CONFLICT (name) DO UPDATE SET revision = alerts.revision + 1`)
		hold, err := t.Hold(webhook.Live)
		if hold.Held {
			heldFor = t.Now.Sub(hold.Since.Std())
		}
		return err
	})
	return heldFor, err
}
