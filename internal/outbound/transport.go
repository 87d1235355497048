package outbound

import (
	"bufio"
	"cmp"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var errUnsendable = errors.New("the request has a scheme or a header that HTTP does not allow")

// Transports has a dialer for each reach, and keeps their connections apart, so that one which a target was allowed to
// open is never reused by a target that would not have been.
type Transports struct {
	AddressPolicy
	roots      *x509.CertPool
	byReach    map[reach]*dialer
	identities *recent[identityKey, webhook.TLS, *ownTransport]
	tokens     *recent[stamp.Stamp, Grant, *tokenSource]
	pool       *pool
	sessions   *sessions
	dialers    atomic.Uint64 // how many have been made
}

// NewTransports returns the transports of a policy, which keep at most so many idle connections together. With nil
// roots they trust the system's authorities.
func NewTransports(policy AddressPolicy, roots *x509.CertPool, idle int) *Transports {
	t := &Transports{
		AddressPolicy: policy, roots: roots, byReach: map[reach]*dialer{},
		pool: newPool(idle), sessions: newSessions(sessionMemory),
		identities: newRecent[identityKey, webhook.TLS](maxIdentities, (*ownTransport).close),
		tokens:     newRecent[stamp.Stamp, Grant](maxTokens, func(*tokenSource) {}),
	}
	for _, r := range []reach{{false, false}, {false, true}, {true, false}, {true, true}} {
		t.byReach[r] = t.newDialer(r, roots)
	}
	return t
}

// NewOperatorTransports returns transports for the URLs in the server's own flags, which may be at any address. They
// keep no connection, and so need no closing. The proxy and the roots can be nil.
func NewOperatorTransports(proxy *Proxy, roots *x509.CertPool) *Transports {
	anywhere := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	return NewTransports(AddressPolicy{Allowed: anywhere, Proxy: proxy}, roots, 0)
}

func (t *Transports) newDialer(r reach, roots *x509.CertPool) *dialer {
	dial := newDialer(func(socket string) error { return t.judgeSocket(r, socket) }, roots)
	dial.proxy, dial.pool, dial.sessions, dial.serial = t.Proxy, t.pool, t.sessions, t.dialers.Add(1)
	return dial
}

// For returns the transport that enforces the policy on a target. It follows no redirects.
// A request that has a body must have GetBody, and must be safe to send twice.
func (t *Transports) For(target Target) http.RoundTripper {
	if target.Identity != nil && target.URL.Scheme == "https" {
		return t.own(target.Identity, t.reach(target))
	}
	return t.byReach[t.reach(target)]
}

// Close drops the idle connections, and keeps no more.
func (t *Transports) Close() {
	for _, dial := range t.byReach {
		t.pool.retire(dial)
	}
	t.identities.clear()
}

// RoundTrip makes a request on the caller's goroutine, which costs less than the two for each connection that
// http.Transport has. If the server has closed a kept connection without an answer, the request is sent once more on a
// new one. HTTP/2 is not used, or endpoints that hang could use up the streams of a host that they share with others.
func (d *dialer) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	request, to, err := d.routeOf(request)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	if kept := d.pool.take(to, deadlineOf(ctx)); kept != nil {
		response, err := kept.exchange(request)
		if !isStale(response, err) || ctx.Err() != nil {
			return response, err
		}
		if err == nil {
			_ = response.Body.Close()
		}
		if request, err = rewound(request); err != nil {
			return nil, err
		}
	}
	open, c := d.connect, &connection{route: to, deadline: deadlineOf(ctx)}
	if to.secure {
		open = d.secure
	}
	if c.Conn, err = open(ctx, to.address); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	c.reader = bufio.NewReaderSize(c, answerBuffer)
	c.listen()
	return c.exchange(request)
}

// rewound returns a copy of a request that can be changed, and sent although the original has been.
func rewound(request *http.Request) (again *http.Request, err error) {
	if again = request.Clone(request.Context()); request.GetBody != nil {
		again.Body, err = request.GetBody()
	}
	return again, err
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// routeOf returns a request's route, and the request to send. For an international name that has the name which is
// dialled in its Host header, where net/http would not fold the case and the accents.
func (d *dialer) routeOf(request *http.Request) (*http.Request, route, error) {
	host, port, defaultPort := request.URL.Hostname(), request.URL.Port(), defaultPorts[request.URL.Scheme]
	isValid := host != "" && defaultPort != ""
	for name, values := range request.Header {
		for _, value := range values {
			isValid = isValid && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
		}
	}
	if !isValid {
		return nil, route{}, errUnsendable
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		if name, err := idna.Lookup.ToASCII(host); err == nil { // Otherwise the dial will fail and name the cause.
			host, request = name, new(*request)
			request.Host = strings.TrimSuffix(name+":"+port, ":")
		}
	}
	return request, route{d, net.JoinHostPort(host, cmp.Or(port, defaultPort)), request.URL.Scheme == "https"}, nil
}
