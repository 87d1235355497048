package outbound

import (
	"context"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// MaxIdle is how many idle connections are kept in all, unless the process is short of sockets.
const MaxIdle = 8192

const (
	// handOver is ample time for a new connection to reach the request that waits for it.
	handOver = time.Second
	// candidates is how many connections of a full pool are asked to give way. Whoever holds enough of the pool to
	// keep others out is almost surely among so many.
	candidates = 16
	// One in every admitEvery newcomers to a full pool can replace a connection that has been idle for disused. A host
	// that has become busy thus gets in after a few requests, and hosts that take slow turns displace few others.
	admitEvery = 8
	disused    = 5 * time.Second
)

// route says which requests can share a connection.
type route struct {
	dialer  *dialer
	address string
}

// pool holds the idle connections of all reaches and identities to one limit. Each http.Transport stores its own and
// has no limit; it forgets a connection that the pool closes, as it does one that a server closes.
//
// A full pool does not as a rule keep the newcomer. If it dropped the oldest, as http.Transport does, and more hosts
// took turns than it has room for, each connection would be closed just before its next use.
type pool struct {
	limit int
	now   func() time.Time

	mu        sync.Mutex
	idle      map[*watchedConn]place
	byRoute   map[route]int
	byTenant  map[webhook.Tenant]int
	newcomers int // that have found the pool full
}

type tenantKey struct{}

// withTenant makes the connection of a request count against a tenant's share of the pool. Requests without a tenant,
// such as lookups, have one share together.
func withTenant(ctx context.Context, tenant webhook.Tenant) context.Context {
	return context.WithValue(ctx, tenantKey{}, tenant)
}

func tenantOf(ctx context.Context) webhook.Tenant {
	tenant, _ := ctx.Value(tenantKey{}).(webhook.Tenant)
	return tenant
}

// place says whose request left a connection idle, and when.
type place struct {
	tenant webhook.Tenant
	since  time.Time
}

func newPool(limit int) *pool {
	return &pool{
		limit: limit, now: time.Now,
		idle: map[*watchedConn]place{}, byRoute: map[route]int{}, byTenant: map[webhook.Tenant]int{},
	}
}

// take notes that a request has a connection, or that it is being closed. It returns the number of that use.
func (p *pool) take(c *watchedConn) (use int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(c)
	if c.uses++; c.unused != nil {
		c.unused.Stop()
		c.unused = nil
	}
	return c.uses
}

// keep notes that a connection is idle after that use, and closes it or another if there is no room.
func (p *pool) keep(c *watchedConn, use int, tenant webhook.Tenant) {
	if surplus := p.add(c, use, tenant); surplus != nil {
		_ = surplus.Close()
	}
}

// keepIfUnused counts a new connection as idle unless a request takes it at once. The request for which it was opened
// may have ended or got another meanwhile, and net/http then stores it without a word.
func (p *pool) keepIfUnused(c *watchedConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.unused = time.AfterFunc(handOver, func() { p.keep(c, 0, webhook.Tenant{}) })
}

func (p *pool) add(c *watchedConn, use int, tenant webhook.Tenant) (surplus *watchedConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// net/http tells of an idle connection only after it has offered it, so the next request may have it already.
	if c.uses != use || c.dropped.Load() {
		return nil
	}
	if len(p.idle) >= p.limit {
		surplus = p.givesWay(c, tenant)
		if surplus.dropped.Store(true); surplus == c {
			return c
		}
		p.remove(surplus)
	}
	p.idle[c] = place{tenant, p.now()}
	p.byRoute[c.route]++
	p.byTenant[tenant]++
	return surplus
}

// givesWay returns a connection that has less claim to its place than the newcomer, or else the newcomer. Without that,
// one tenant with many hosts, or one host with many connections, could keep all others out.
func (p *pool) givesWay(newcomer *watchedConn, tenant webhook.Tenant) *watchedConn {
	p.newcomers++
	ofTenant, ofRoute := p.byTenant[tenant], p.byRoute[newcomer.route]
	asked, now := 0, p.now()
	for c, at := range p.idle { // The order of a map makes this a random sample.
		switch held := p.byTenant[at.tenant]; {
		case held > ofTenant+1,
			held >= ofTenant && p.byRoute[c.route] > ofRoute+1,
			p.newcomers%admitEvery == 0 && now.Sub(at.since) >= disused:
			return c
		}
		if asked++; asked == candidates {
			break
		}
	}
	return newcomer
}

// remove does nothing if the connection is not idle. The caller holds the lock.
func (p *pool) remove(c *watchedConn) {
	if at, idle := p.idle[c]; idle {
		delete(p.idle, c)
		countDown(p.byRoute, c.route)
		countDown(p.byTenant, at.tenant)
	}
}

func countDown[Key comparable](counts map[Key]int, key Key) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}
