package guard

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	maxIdleConnections = 1024
	maxAnswerHeader    = 64 << 10
)

// Transports holds one pool of connections for each reach, so that a connection that one target
// was allowed to open is never reused by a target that would not have been.
type Transports struct {
	Policy
	byReach map[reach]*http.Transport
}

// NewTransports returns the transports of a policy. With nil roots they trust the system's authorities.
func NewTransports(policy Policy, roots *x509.CertPool) *Transports {
	t := &Transports{Policy: policy, byReach: map[reach]*http.Transport{}}
	for _, r := range []reach{{false, false}, {false, true}, {true, false}, {true, true}} {
		dial := dialer{tls.Dialer{
			NetDialer: &net.Dialer{
				Timeout: webhook.MaxTimeout.Std(),
				Control: func(_, socket string, _ syscall.RawConn) error { return policy.judgeSocket(r, socket) },
			},
			Config: &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(maxIdleConnections)},
		}}
		// There is no proxy, or the guard would see only the proxy's address. There is no HTTP/2,
		// or endpoints that hang could use up the streams of a host that they share with others.
		t.byReach[r] = &http.Transport{
			DialContext:            dial.plain,
			DialTLSContext:         dial.secure,
			MaxIdleConns:           maxIdleConnections,
			MaxIdleConnsPerHost:    maxIdleConnections,
			IdleConnTimeout:        45 * time.Second,
			MaxResponseHeaderBytes: maxAnswerHeader,
			DisableCompression:     true,
		}
	}
	return t
}

// For returns the transport that enforces the policy on a target. It follows no redirects.
func (t *Transports) For(target Target) http.RoundTripper { return t.byReach[t.reach(target)] }

// Close drops the idle connections.
func (t *Transports) Close() {
	for _, transport := range t.byReach {
		transport.CloseIdleConnections()
	}
}
