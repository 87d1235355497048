package node

import (
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A node has one pool of credits for its open attempts. An attempt costs one for its socket, and
// one for each creditBytes of its body. It can start if it leaves enough free: a part of the pool
// that depends on its standing, and as much again as its tenant holds. So one tenant alone can have
// half, many greedy ones settle at equal parts, and those that hang never take the last.
const (
	// MaxAttempts is the size of the pool, unless the process may not open so many sockets.
	MaxAttempts = 4096
	creditBytes = 16 << 10

	// silence is how long an endpoint can leave all its requests open and still count as answering.
	silence = 2 * time.Second
	// reputationMemory is how long an idle endpoint's reputation is kept.
	reputationMemory = 10 * time.Minute
)

// standing is what an attempt must leave free.
type standing struct {
	eighths int // of the pool
	weight  int // of each credit that its tenant holds
}

// The standings. An endpoint's first open attempt has that of its reputation.
var (
	firstAttempt   = [...]standing{answering: {0, 1}, untried: {1, 3}, timedOutOnce: {1, 3}, timingOut: {4, 3}}
	whileAnswering = standing{2, 1} // a further attempt to an endpoint that is answering
	whileSilent    = standing{7, 3} // and to one that is not
)

// reputation is what this node has seen of an endpoint's latest attempts.
type reputation int

const (
	untried reputation = iota
	answering
	timedOutOnce // and it answered before that
	timingOut
)

type endpointUse struct {
	open       int
	reputation reputation
	active     time.Time // when it last answered or timed out, or its first open attempt began
}

// budget shares a node's sockets and memory between tenants and their endpoints.
type budget struct {
	now     func() time.Time
	credits int

	mu        sync.Mutex
	used      int
	endpoints map[stamp.Stamp]endpointUse
	tenants   map[stamp.Stamp]int // credits
	closed    bool
}

// ticket is one attempt's part of the budget.
type ticket struct {
	endpoint, tenant stamp.Stamp
	credits          int
	reputation       reputation // of the endpoint, when the attempt began
}

func newBudget(now func() time.Time, credits int) *budget {
	return &budget{now: now, credits: credits, endpoints: map[stamp.Stamp]endpointUse{}, tenants: map[stamp.Stamp]int{}}
}

// available returns how many credits a tenant can take with a standing.
func (b *budget) available(s standing, tenant stamp.Stamp) int {
	if b.closed {
		return 0
	}
	return max(b.credits-b.used-s.eighths*b.credits/8-s.weight*b.tenants[tenant], 0) / (1 + s.weight)
}

// further returns the standing of an attempt that is not the only one open to its endpoint.
func (b *budget) further(use endpointUse) standing {
	if use.reputation == answering && (use.open == 0 || b.now().Sub(use.active) <= silence) {
		return whileAnswering
	}
	return whileSilent
}

// peek returns at most how many attempts an endpoint can start, and whether it has any open on this node.
func (b *budget) peek(endpoint, tenant stamp.Stamp) (room int, open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.endpoints[endpoint]
	room = b.available(b.further(use), tenant)
	if use.open == 0 {
		room = max(room, min(b.available(firstAttempt[use.reputation], tenant), 1))
	}
	return room, use.open > 0
}

func (b *budget) take(endpoint, tenant stamp.Stamp, size int) (ticket, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	use := b.endpoints[endpoint]
	// No body costs more than the lowest standing of a first attempt allows, or it could never go.
	t := ticket{endpoint, tenant, min(1+size/creditBytes, max(b.credits/16, 1)), use.reputation}
	s := b.further(use)
	if use.open == 0 {
		s, use.active = firstAttempt[use.reputation], b.now()
	}
	if t.credits > b.available(s, tenant) {
		return t, false
	}
	use.open++
	b.endpoints[endpoint], b.used = use, b.used+t.credits
	b.tenants[tenant] += t.credits
	return t, true
}

// release gives a ticket back, and updates the endpoint's reputation by the answer, if there was one.
func (b *budget) release(t ticket, answer webhook.Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= t.credits
	if b.tenants[t.tenant] -= t.credits; b.tenants[t.tenant] == 0 {
		delete(b.tenants, t.tenant)
	}
	use := b.endpoints[t.endpoint]
	switch use.open--; {
	case answer.Local || answer == webhook.Answer{}:
	case !answer.TimedOut:
		use.reputation, use.active = answering, b.now()
	case t.reputation == answering: // attempts that time out together count once
		use.reputation, use.active = timedOutOnce, b.now()
	default:
		use.reputation, use.active = timingOut, b.now()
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
