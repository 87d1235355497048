package cli

import "sync"

const (
	// A diff can have one lookup open for every lookupsASecond of its source's rate limit. That uses the whole limit of
	// a provider that answers within a fifth of a second, and is requestsAtOnce under the default limit.
	lookupsASecond    = 5
	mostLookupsAtOnce = 200
	// windowGrowth is how many more lookups may be open after each answer.
	windowGrowth = 3
)

// lookupWindow bounds the open lookups. It begins with a few and widens only with answers, so that a provider that
// hangs or refuses the token gets few requests, whatever the rate limit.
type lookupWindow struct {
	most int

	mu         sync.Mutex
	changed    *sync.Cond
	size, open int
}

func newLookupWindow(rateLimit float64) *lookupWindow {
	w := &lookupWindow{
		most: min(max(int(rateLimit/lookupsASecond), requestsAtOnce), mostLookupsAtOnce), size: requestsAtOnce,
	}
	w.changed = sync.NewCond(&w.mu)
	return w
}

// enter waits until another lookup may be open.
func (w *lookupWindow) enter() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.open >= w.size {
		w.changed.Wait()
	}
	w.open++
}

// leave ends a lookup. One that has failed halves the window.
func (w *lookupWindow) leave(answered bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open--; answered {
		w.size = min(w.size+windowGrowth, w.most)
	} else {
		w.size = max(w.size/2, requestsAtOnce)
	}
	w.changed.Broadcast()
}
