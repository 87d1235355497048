package outbound

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// MaxIdle is how many idle connections are kept in all, unless the process is short of sockets.
const MaxIdle = 8192

const (
	idleTimeout = 45 * time.Second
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
	secure  bool
}

// pool holds the idle connections of all reaches and identities to one limit.
//
// A full pool does not as a rule keep the newcomer. If it dropped the oldest, as http.Transport does, and more hosts
// took turns than it has room for, each connection would be closed just before its next use.
type pool struct {
	limit int
	now   func() time.Time

	mu        sync.Mutex
	idle      map[*connection]time.Time // since when
	byRoute   map[route][]*connection   // the newest last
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

func newPool(limit int) *pool {
	return &pool{
		limit: limit, now: time.Now,
		idle: map[*connection]time.Time{}, byRoute: map[route][]*connection{}, byTenant: map[webhook.Tenant]int{},
	}
}

// take gives a request an idle connection, or returns nil. It is the newest, so that those which only a burst has
// needed time out.
func (p *pool) take(r route, deadline time.Time) (c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if kept := p.byRoute[r]; len(kept) > 0 {
		c = kept[len(kept)-1]
		p.remove(c)
		c.deadline = deadline
		_ = c.SetDeadline(time.Time{})
	}
	return c
}

// keep takes over a connection whose answer has been read, and closes it or another if there is no room.
func (p *pool) keep(c *connection, tenant webhook.Tenant) {
	p.mu.Lock()
	surplus := p.add(c, tenant)
	if surplus != c {
		_ = c.SetDeadline(time.Now().Add(idleTimeout)) // TLS may have to write too, if the server asks for new keys.
		c.listen()
	}
	if p.mu.Unlock(); surplus != nil {
		go surplus.Close() // The request must not wait for the farewell of TLS.
	}
}

// withdraw keeps a connection from further requests. It returns the deadline of the one that has it, if one does.
func (p *pool) withdraw(c *connection) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(c)
	return c.deadline
}

// retire closes a dialer's idle connections. Those in use are closed as they become idle.
func (p *pool) retire(d *dialer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d.retired = true
	for c := range p.idle {
		if c.route.dialer == d {
			p.remove(c)
			_ = c.SetReadDeadline(time.Now()) // It then closes itself.
		}
	}
}

// add returns the connection for which there is no room, if there is one. The caller holds the lock.
func (p *pool) add(c *connection, tenant webhook.Tenant) (surplus *connection) {
	if c.route.dialer.retired {
		return c
	}
	if len(p.idle) >= p.limit {
		if surplus = p.givesWay(c, tenant); surplus == c {
			return c
		}
		p.remove(surplus)
	}
	c.tenant, c.deadline = tenant, time.Time{}
	p.idle[c], p.byRoute[c.route] = p.now(), append(p.byRoute[c.route], c)
	p.byTenant[tenant]++
	return surplus
}

// givesWay returns a connection that has less claim to its place than the newcomer, or else the newcomer. Without that,
// one tenant with many hosts, or one host with many connections, could keep all others out.
func (p *pool) givesWay(newcomer *connection, tenant webhook.Tenant) *connection {
	p.newcomers++
	ofTenant, ofRoute := p.byTenant[tenant], len(p.byRoute[newcomer.route])
	asked, now := 0, p.now()
	for c, since := range p.idle { // The order of a map makes this a random sample.
		switch held := p.byTenant[c.tenant]; {
		case held > ofTenant+1,
			held >= ofTenant && len(p.byRoute[c.route]) > ofRoute+1,
			p.newcomers%admitEvery == 0 && now.Sub(since) >= disused:
			return c
		}
		if asked++; asked == candidates {
			break
		}
	}
	return newcomer
}

// remove does nothing if the connection is not idle. The caller holds the lock.
func (p *pool) remove(c *connection) {
	if _, idle := p.idle[c]; !idle {
		return
	}
	delete(p.idle, c)
	kept := slices.DeleteFunc(p.byRoute[c.route], func(other *connection) bool { return other == c })
	if p.byRoute[c.route] = kept; len(kept) == 0 {
		delete(p.byRoute, c.route)
	}
	if p.byTenant[c.tenant]--; p.byTenant[c.tenant] == 0 {
		delete(p.byTenant, c.tenant)
	}
}
