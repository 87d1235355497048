package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// keyUseLag is by how much a key's stored last use may be behind. Without it a busy key's row would be written all
// the time.
const keyUseLag = time.Minute

// keyUses gathers in memory when keys were sent, so that no request waits for a write.
type keyUses struct {
	sync.Mutex
	unsaved map[string]keyUse // by the key's id
}

// keyUse has times as they are stored.
type keyUse struct{ usedAt, refusedAt int64 }

// note brings a key's last use up to date, unless it is recent. For a key in a lane's cache that is nearly always just
// one comparison.
func (u *keyUses) note(key *webhook.Key, now time.Time) {
	if key.LastUsedAt == nil || now.Sub(key.LastUsedAt.Std()) >= keyUseLag {
		key.LastUsedAt = new(webhook.Time(now))
		u.add(key.ID, keyUse{usedAt: now.UnixMicro()})
	}
}

// noteRefusal notes that a key was sent after its expiry.
func (u *keyUses) noteRefusal(id string, now time.Time) {
	u.add(id, keyUse{refusedAt: now.UnixMicro()})
}

func (u *keyUses) add(id string, use keyUse) {
	u.Lock()
	defer u.Unlock()
	if u.unsaved == nil {
		u.unsaved = map[string]keyUse{}
	}
	earlier := u.unsaved[id]
	u.unsaved[id] = keyUse{max(use.usedAt, earlier.usedAt), max(use.refusedAt, earlier.refusedAt)}
}

// SaveKeyUses writes when keys were last sent. If it fails, they are kept for the next call.
func (s *Store) SaveKeyUses(ctx context.Context) error {
	s.keyUses.Lock()
	uses := s.keyUses.unsaved
	s.keyUses.unsaved = nil
	s.keyUses.Unlock()
	if len(uses) == 0 {
		return nil
	}
	var used, refused database.Args
	for _, id := range slices.Sorted(maps.Keys(uses)) {
		if at := uses[id].usedAt; at > 0 {
			used.Add(id, at, at)
		}
		if at := uses[id].refusedAt; at > 0 {
			refused.Add(id, at, at-keyUseLag.Microseconds())
		}
	}
	err := s.Write(ctx, 0, func(t *Txn) error {
		// No lane is locked, so waiting for a row could deadlock with another node or with a tenant's deletion. Whoever
		// holds the row is noting the same use, or is ending the key.
		key := "id = $1"
		if t.Postgres {
			key = "id = (SELECT id FROM keys WHERE id = $1 FOR UPDATE SKIP LOCKED)"
		}
		t.ExecEach("UPDATE keys SET used_at = $2 WHERE "+key+" AND used_at < $3", used)
		t.ExecEach("UPDATE keys SET refused_at = $2 WHERE "+key+" AND refused_at < $3", refused)
		return nil
	})
	if err != nil {
		for id, use := range uses {
			s.keyUses.add(id, use)
		}
	}
	return err
}
