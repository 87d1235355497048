package outbound

import (
	"cmp"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"golang.org/x/net/idna"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	maxAnswerHeader = 64 << 10
	// answerBuffer is small because answers are, and thousands of connections can be waiting for one.
	answerBuffer = 1 << 10
	// requestBuffer holds the headers and a usual event. Each idle connection has one too.
	requestBuffer = 2 << 10
)

// Transports holds one pool of connections for each reach, so that a connection that one target
// was allowed to open is never reused by a target that would not have been.
type Transports struct {
	AddressPolicy
	roots      *x509.CertPool
	byReach    map[reach]*transport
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
		AddressPolicy: policy, roots: roots, byReach: map[reach]*transport{},
		pool: newPool(idle), sessions: newSessions(sessionMemory),
		identities: newRecent[identityKey, webhook.TLS](maxIdentities, (*ownTransport).close),
		tokens:     newRecent[stamp.Stamp, Grant](maxTokens, func(*tokenSource) {}),
	}
	for _, r := range []reach{{false, false}, {false, true}, {true, false}, {true, true}} {
		t.byReach[r] = newTransport(t.newDialer(r, roots))
	}
	return t
}

// NewOperatorTransports returns transports for the URLs in the server's own flags, which may be at any address. They
// keep no connection, and so need no closing. The proxy and the roots can be nil.
func NewOperatorTransports(proxy *Proxy, roots *x509.CertPool) *Transports {
	const keepNone = -1
	anywhere := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	return NewTransports(AddressPolicy{Allowed: anywhere, Proxy: proxy}, roots, keepNone)
}

func (t *Transports) newDialer(r reach, roots *x509.CertPool) *dialer {
	dial := newDialer(func(socket string) error { return t.judgeSocket(r, socket) }, roots)
	dial.proxy, dial.pool, dial.sessions, dial.serial = t.Proxy, t.pool, t.sessions, t.dialers.Add(1)
	return dial
}

// newTransport leaves proxies to the dialer, or the guard would see only the proxy's address. It uses no HTTP/2,
// or endpoints that hang could use up the streams of a host that they share with others.
func newTransport(dial *dialer) *transport {
	keeping := func(idle int) *http.Transport {
		return &http.Transport{
			DialContext:            dial.plain,
			DialTLSContext:         dial.secure,
			MaxIdleConnsPerHost:    idle,
			IdleConnTimeout:        45 * time.Second,
			MaxResponseHeaderBytes: maxAnswerHeader,
			DisableCompression:     true,
			ReadBufferSize:         answerBuffer,
			WriteBufferSize:        requestBuffer,
		}
	}
	// The pool sets the limit, so the size is only a bound for one host.
	// A negative size keeps no connection. DisableKeepAlives would also add a header to the request.
	return &transport{pooled: keeping(cmp.Or(dial.pool.limit, -1)), fresh: keeping(-1)}
}

// For returns the transport that enforces the policy on a target. It follows no redirects.
// A request that has a body must have GetBody, and must be safe to send twice.
func (t *Transports) For(target Target) http.RoundTripper {
	if target.Identity != nil && target.URL.Scheme == "https" {
		return t.own(target.Identity, t.reach(target))
	}
	return t.byReach[t.reach(target)]
}

// Close drops the idle connections.
func (t *Transports) Close() {
	for _, transport := range t.byReach {
		transport.pooled.CloseIdleConnections()
	}
	t.identities.clear()
}

// transport sends a request once more, on a new connection, if the server closed a reused one
// without an answer. Left to itself, net/http would send it on each idle connection in turn.
type transport struct{ pooled, fresh *http.Transport }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = withASCIIHost(request)
	response, stale, err := (&exchange{tenant: tenantOf(request.Context())}).run(t.pooled, request)
	if !stale {
		return response, err
	}
	if err == nil {
		_ = response.Body.Close()
	}
	again := *request
	if request.GetBody != nil {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, _, err = new(exchange).run(t.fresh, &again)
	return response, err
}

// withASCIIHost puts the name that is dialled in the Host header. net/http folds the case and the
// accents of an international name for the first, and not for the second.
func withASCIIHost(request *http.Request) *http.Request {
	if !strings.ContainsFunc(request.URL.Host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return request
	}
	name, err := idna.Lookup.ToASCII(request.URL.Hostname())
	if err != nil {
		return request // The dial will fail and name the cause.
	}
	folded := *request
	if folded.Host = name; request.URL.Port() != "" {
		folded.Host = net.JoinHostPort(name, request.URL.Port())
	}
	return &folded
}
