package node

import (
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The budget counts two things apart. One is the endpoints that are being called, which have at least one
// attempt open. The other is credits: each further attempt costs one, and so does each creditBytes of a body.
// So however many credits the hung endpoints hold, every other endpoint can still be called.
const (
	maxCalled          = 2560
	maxCalledUntried   = 2048 // beyond this, an endpoint that has never answered must wait
	maxCalledTimingOut = 1024 // and those that time out share this many

	// An endpoint's share of the credits follows how many are free, as in the shared buffer of a
	// network switch: one alone can have most, and many greedy ones settle at equal parts.
	credits         = 1536
	doubtfulCredits = 512 // of those, for endpoints that are not known to answer
	creditBytes     = 32 << 10
	// spareCredits are for the bodies of first attempts, which must go even when the other credits are taken.
	spareCredits = 1024

	// silence is how long an endpoint can leave all its requests open and still count as answering.
	silence = 2 * time.Second
	// reputationMemory is how long an idle endpoint's reputation is kept.
	reputationMemory = 10 * time.Minute
)

// reputation is what this node has seen of an endpoint's last attempt.
type reputation int

const (
	untried reputation = iota
	answering
	timingOut
)

// pool is the kind of credits that an attempt holds.
type pool int

const (
	trusted pool = iota
	doubtful
	spare
)

type endpointUse struct {
	open, credits int
	reputation    reputation
	countedAs     reputation // its reputation when its first open attempt began
	active        time.Time  // when it last answered or timed out, or its first open attempt began
}

// budget shares a node's sockets and memory between endpoints and between tenants.
type budget struct {
	now func() time.Time

	mu        sync.Mutex
	called    [timingOut + 1]int
	used      [spare + 1]int
	endpoints map[stamp.Stamp]endpointUse
	tenants   map[stamp.Stamp]int // credits
	closed    bool
}

// ticket is one attempt's part of the budget.
type ticket struct {
	endpoint, tenant stamp.Stamp
	credits          int
	pool             pool
}

func newBudget(now func() time.Time) *budget {
	return &budget{now: now, endpoints: map[stamp.Stamp]endpointUse{}, tenants: map[stamp.Stamp]int{}}
}

func (b *budget) canCall(r reputation) bool {
	taken := b.called[untried] + b.called[answering] + b.called[timingOut]
	if r == answering {
		return taken < maxCalled
	}
	return taken < maxCalledUntried && (r == untried || b.called[timingOut] < maxCalledTimingOut)
}

// share returns how many further credits an endpoint can have, and of which kind.
func (b *budget) share(use endpointUse, tenant stamp.Stamp) (int, pool) {
	free := credits - b.used[trusted] - b.used[doubtful]
	forTenant := 3*free - b.tenants[tenant]
	if use.reputation == answering && (use.open == 0 || b.now().Sub(use.active) <= silence) {
		return min(2*free-use.credits, forTenant, free), trusted
	}
	return min(min(free, doubtfulCredits-b.used[doubtful])/8-use.credits, forTenant), doubtful
}

// hasSpare admits a body only if as much again stays free, so large ones always leave room for smaller
// ones. A tenant that holds credits already, or an endpoint that times out, must leave three times as much.
func (b *budget) hasSpare(use endpointUse, t ticket) bool {
	need := 2 * t.credits
	if use.reputation == timingOut || b.tenants[t.tenant] > 0 {
		need *= 2
	}
	return min(need, spareCredits) <= spareCredits-b.used[spare]
}

// peek returns at most how many attempts an endpoint can start, and whether it has any open on this node.
func (b *budget) peek(endpoint, tenant stamp.Stamp) (room int, busy bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.endpoints[endpoint]
	if b.closed || use.open == 0 && !b.canCall(use.reputation) {
		return 0, use.open > 0
	}
	room, _ = b.share(use, tenant)
	if use.open == 0 {
		room = max(room, 0) + 1
	}
	return room, use.open > 0
}

func (b *budget) take(endpoint, tenant stamp.Stamp, size int) (ticket, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.endpoints[endpoint]
	share, kind := b.share(use, tenant)
	t := ticket{endpoint, tenant, size / creditBytes, kind}
	if use.open == 0 && t.credits > max(share, 0) {
		t.pool = spare
	}
	switch {
	case b.closed:
		return t, false
	case use.open > 0:
		if t.credits++; t.credits > share {
			return t, false
		}
	case !b.canCall(use.reputation) || t.pool == spare && !b.hasSpare(use, t):
		return t, false
	default:
		use.countedAs, use.active = use.reputation, b.now()
		b.called[use.countedAs]++
	}
	b.endpoints[endpoint] = b.add(use, t, +1)
	return t, true
}

func (b *budget) add(use endpointUse, t ticket, sign int) endpointUse {
	use.open, use.credits = use.open+sign, use.credits+sign*t.credits
	b.used[t.pool] += sign * t.credits
	if b.tenants[t.tenant] += sign * t.credits; b.tenants[t.tenant] == 0 {
		delete(b.tenants, t.tenant)
	}
	return use
}

// release gives a ticket back to the budget, and updates the endpoint's reputation by the answer, if there was one.
func (b *budget) release(t ticket, answer webhook.Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.add(b.endpoints[t.endpoint], t, -1)
	if use.open == 0 {
		b.called[use.countedAs]--
	}
	switch {
	case answer.TimedOut:
		use.reputation, use.active = timingOut, b.now()
	case answer != webhook.Answer{}:
		use.reputation, use.active = answering, b.now()
	}
	b.endpoints[t.endpoint] = use
}

func (b *budget) forgetIdle() {
	b.mu.Lock()
	defer b.mu.Unlock()
	before := b.now().Add(-reputationMemory)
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

func (s *spending) Room(endpoint, tenant stamp.Stamp) int {
	room, _ := s.budget.peek(endpoint, tenant)
	return room
}

func (s *spending) Take(endpoint, tenant stamp.Stamp, size int) bool {
	t, ok := s.budget.take(endpoint, tenant, size)
	if ok {
		s.tickets = append(s.tickets, t)
	}
	return ok
}

func (s *spending) refund() {
	for _, t := range s.tickets {
		s.budget.release(t, webhook.Answer{})
	}
}
