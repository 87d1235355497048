package outbound

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// recent holds the values that were used last, up to a limit. Each is good only for the settings that it was made from.
type recent[Key, Settings comparable, Value any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[Key, madeFrom[Settings, Value]]
}

type madeFrom[Settings comparable, Value any] struct {
	settings Settings
	value    Value
}

func newRecent[Key, Settings comparable, Value any](limit int, discard func(Value)) *recent[Key, Settings, Value] {
	r := &recent[Key, Settings, Value]{}
	// The only error is for a limit below 1, and the limits are constants.
	r.entries, _ = simplelru.NewLRU(limit, func(_ Key, entry madeFrom[Settings, Value]) { discard(entry.value) })
	return r
}

// get returns a key's value, and creates it if there is none for these settings.
func (r *recent[Key, Settings, Value]) get(key Key, settings Settings, create func() Value) Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry, found := r.entries.Get(key)
	if !found || entry.settings != settings {
		r.entries.Remove(key)
		entry = madeFrom[Settings, Value]{settings, create()}
		r.entries.Add(key, entry)
	}
	return entry.value
}

func (r *recent[Key, Settings, Value]) clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries.Purge()
}
