package dispatch

import (
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A node has a fixed number of slots, and an attempt takes one for its socket and one for each
// slotBytes of its body. An endpoint's share follows what is still free, as in the shared buffer of
// a network switch: one endpoint alone can have much, and however many are greedy, some stays free.
const (
	capacity  = 2048
	slotBytes = 32 << 10
	maxCost   = capacity / 8 // so that any body can go

	// reserve is kept for the first attempt of endpoints that have none open,
	// and the last half of it for those that are known to answer.
	reserve = capacity / 8
	// Endpoints that are not known to answer share doubtfulPool, each up to 1/doubtfulShare of what is left.
	doubtfulPool  = capacity / 2
	doubtfulShare = 16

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

type endpointUse struct {
	slots  int
	record record
	active time.Time // when it last answered, or began to have requests open
}

// budget shares a node's sockets and memory between endpoints and between tenants.
type budget struct {
	now func() time.Time

	mu             sync.Mutex
	used, doubtful int
	endpoints      map[store.Stamp]endpointUse
	tenants        map[store.Stamp]int
	closed         bool
}

// ticket is one attempt's part of the budget.
type ticket struct {
	endpoint, tenant store.Stamp
	cost             int
	doubtful         bool
}

func newBudget(now func() time.Time) *budget {
	return &budget{now: now, endpoints: map[store.Stamp]endpointUse{}, tenants: map[store.Stamp]int{}}
}

// room is how many further slots an endpoint can have, if its next attempt has the given cost.
func (b *budget) room(endpoint, tenant store.Stamp, cost int) (slots int, doubtful bool) {
	if b.closed {
		return 0, false
	}
	use, free := b.endpoints[endpoint], capacity-b.used
	doubtful = use.record != answering || use.slots > 0 && b.now().Sub(use.active) > silence
	spare := free - reserve
	share, forFirst := spare, free
	if doubtful {
		spare = min(spare, doubtfulPool-b.doubtful)
		share, forFirst = spare/doubtfulShare, free-reserve/2
		if use.record == timingOut {
			forFirst = spare
		}
	}
	slots = min(share-use.slots, 2*(free-reserve)-b.tenants[tenant])
	// A large body needs room for more than itself, so that a few cannot use up the reserve.
	if use.slots == 0 && forFirst >= 3*cost-2 {
		slots = max(slots, cost)
	}
	return slots, doubtful
}

// peek returns an endpoint's room, and whether it has attempts open on this node.
func (b *budget) peek(endpoint, tenant store.Stamp) (slots int, busy bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	slots, _ = b.room(endpoint, tenant, 1)
	return slots, b.endpoints[endpoint].slots > 0
}

func (b *budget) take(endpoint, tenant store.Stamp, size int) (ticket, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cost := min(1+size/slotBytes, maxCost)
	room, doubtful := b.room(endpoint, tenant, cost)
	if room < cost {
		return ticket{}, false
	}
	t := ticket{endpoint, tenant, cost, doubtful}
	b.add(t, cost)
	return t, true
}

func (b *budget) add(t ticket, slots int) {
	use := b.endpoints[t.endpoint]
	if use.slots == 0 {
		use.active = b.now()
	}
	use.slots += slots
	b.endpoints[t.endpoint] = use
	b.used += slots
	if t.doubtful {
		b.doubtful += slots
	}
	if b.tenants[t.tenant] += slots; b.tenants[t.tenant] == 0 {
		delete(b.tenants, t.tenant)
	}
}

// settle returns a ticket, and learns from the answer that came of it, if any.
func (b *budget) settle(t ticket, answer webhook.Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(t, -t.cost)
	use := b.endpoints[t.endpoint]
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
		if use.slots == 0 && use.active.Before(before) {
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
	slots, _ := s.budget.peek(endpoint, tenant)
	return slots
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
