package dispatch

import (
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// An endpoint's first open attempt takes a seat. Each further one takes a slot, and so does each
// slotBytes of a body. Seats and slots are kept apart, so that however many slots the hung
// endpoints hold, every other endpoint can still be called.
const (
	seats          = 2560
	untriedSeats   = 2048 // an endpoint that has never answered gets none beyond these,
	timingOutSeats = 1024 // and those that time out share these

	// An endpoint's share of the slots follows how many are free, as in the shared buffer of a
	// network switch: one alone can have most, and many greedy ones settle at equal parts.
	slots         = 1536
	doubtfulSlots = 512 // of those, for endpoints that are not known to answer
	slotBytes     = 32 << 10
	// spareSlots are for the bodies of first attempts, which must go even when the others are taken.
	spareSlots = 1024

	// silence is how long an endpoint can leave all its requests open and still count as answering.
	silence = 2 * time.Second
	// memory is how long an idle endpoint's record is kept.
	memory = 10 * time.Minute
)

type record int

const (
	untried record = iota
	answering
	timingOut
)

// pool is the kind of slots that an attempt holds.
type pool int

const (
	trusted pool = iota
	doubtful
	spare
)

type endpointUse struct {
	open, slots int
	record      record
	seatedAs    record    // its record when it took its seat
	active      time.Time // when it last answered or timed out, or took its seat
}

// budget shares a node's sockets and memory between endpoints and between tenants.
type budget struct {
	now func() time.Time

	mu        sync.Mutex
	seated    [timingOut + 1]int
	used      [spare + 1]int
	endpoints map[store.Stamp]endpointUse
	tenants   map[store.Stamp]int // slots
	closed    bool
}

// ticket is one attempt's part of the budget.
type ticket struct {
	endpoint, tenant store.Stamp
	slots            int
	pool             pool
}

func newBudget(now func() time.Time) *budget {
	return &budget{now: now, endpoints: map[store.Stamp]endpointUse{}, tenants: map[store.Stamp]int{}}
}

func (b *budget) hasSeat(r record) bool {
	taken := b.seated[untried] + b.seated[answering] + b.seated[timingOut]
	if r == answering {
		return taken < seats
	}
	return taken < untriedSeats && (r == untried || b.seated[timingOut] < timingOutSeats)
}

// share returns how many further slots an endpoint can have, and of which kind.
func (b *budget) share(use endpointUse, tenant store.Stamp) (int, pool) {
	free := slots - b.used[trusted] - b.used[doubtful]
	forTenant := 3*free - b.tenants[tenant]
	if use.record == answering && (use.open == 0 || b.now().Sub(use.active) <= silence) {
		return min(2*free-use.slots, forTenant, free), trusted
	}
	return min(min(free, doubtfulSlots-b.used[doubtful])/8-use.slots, forTenant), doubtful
}

// hasSpare admits a body only if as much again stays free, so large ones always leave room for smaller
// ones. A tenant that holds slots already, or an endpoint that times out, must leave three times as much.
func (b *budget) hasSpare(use endpointUse, t ticket) bool {
	need := 2 * t.slots
	if use.record == timingOut || b.tenants[t.tenant] > 0 {
		need *= 2
	}
	return min(need, spareSlots) <= spareSlots-b.used[spare]
}

// peek returns at most how many attempts an endpoint can start, and whether it has any open on this node.
func (b *budget) peek(endpoint, tenant store.Stamp) (room int, busy bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.endpoints[endpoint]
	if b.closed || use.open == 0 && !b.hasSeat(use.record) {
		return 0, use.open > 0
	}
	room, _ = b.share(use, tenant)
	if use.open == 0 {
		room = max(room, 0) + 1
	}
	return room, use.open > 0
}

func (b *budget) take(endpoint, tenant store.Stamp, size int) (ticket, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.endpoints[endpoint]
	share, kind := b.share(use, tenant)
	t := ticket{endpoint, tenant, size / slotBytes, kind}
	if use.open == 0 && t.slots > max(share, 0) {
		t.pool = spare
	}
	switch {
	case b.closed:
		return t, false
	case use.open > 0:
		if t.slots++; t.slots > share {
			return t, false
		}
	case !b.hasSeat(use.record) || t.pool == spare && !b.hasSpare(use, t):
		return t, false
	default:
		use.seatedAs, use.active = use.record, b.now()
		b.seated[use.seatedAs]++
	}
	b.endpoints[endpoint] = b.add(use, t, +1)
	return t, true
}

func (b *budget) add(use endpointUse, t ticket, sign int) endpointUse {
	use.open, use.slots = use.open+sign, use.slots+sign*t.slots
	b.used[t.pool] += sign * t.slots
	if b.tenants[t.tenant] += sign * t.slots; b.tenants[t.tenant] == 0 {
		delete(b.tenants, t.tenant)
	}
	return use
}

// settle returns a ticket, and learns from the answer that came of it, if any.
func (b *budget) settle(t ticket, answer webhook.Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.add(b.endpoints[t.endpoint], t, -1)
	if use.open == 0 {
		b.seated[use.seatedAs]--
	}
	switch {
	case answer.TimedOut:
		use.record, use.active = timingOut, b.now()
	case answer != webhook.Answer{}:
		use.record, use.active = answering, b.now()
	}
	b.endpoints[t.endpoint] = use
}

func (b *budget) forgetIdle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.now().Add(-memory)
	for endpoint, use := range b.endpoints {
		if use.open == 0 && use.active.Before(before) {
			delete(b.endpoints, endpoint)
		}
	}
}

func (b *budget) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}

// spending is the budget as one round sees it. Its tickets are in the order of the round's claims.
type spending struct {
	budget  *budget
	tickets []ticket
}

func (s *spending) Room(endpoint, tenant store.Stamp) int {
	room, _ := s.budget.peek(endpoint, tenant)
	return room
}

func (s *spending) Take(endpoint, tenant store.Stamp, size int) bool {
	t, ok := s.budget.take(endpoint, tenant, size)
	if ok {
		s.tickets = append(s.tickets, t)
	}
	return ok
}

func (s *spending) refund() {
	for _, t := range s.tickets {
		s.budget.settle(t, webhook.Answer{})
	}
}
