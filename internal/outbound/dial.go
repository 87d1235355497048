package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// helloPatience is the longest that a first TLS handshake may take. Some old firewalls drop a modern hello without a
// word, and a second handshake with the compatible settings then needs time too.
const helloPatience = 3 * time.Second

// HandshakeError is a TLS handshake that failed.
type HandshakeError struct {
	Err                 error
	AskedForCertificate bool // The server asked for a client certificate.
}

func (e *HandshakeError) Error() string { return e.Err.Error() }

func (e *HandshakeError) Unwrap() error { return e.Err }

// dialer opens connections, and refuses each address that judge refuses. The check comes after the name has been
// resolved, so that a DNS record cannot lead it to a private address.
type dialer struct {
	judge       func(socket string) error
	tcp         net.Dialer
	proxy       *Proxy           // nil connects directly
	certificate *tls.Certificate // for a server that asks; an empty one is none
	// A server that fails a handshake under modern is tried once more under compatible.
	modern, compatible *tls.Config

	pool     *pool
	sessions *sessions
	serial   uint64 // tells its sessions from those of other dialers
}

func newDialer(judge func(socket string) error, roots *x509.CertPool) *dialer {
	d := &dialer{judge: judge, certificate: &tls.Certificate{}, modern: &tls.Config{
		RootCAs:       roots,
		NextProtos:    []string{"http/1.1"},
		Renegotiation: tls.RenegotiateOnceAsClient, // IIS renegotiates to ask for an optional client certificate.
	}}
	d.pool, d.sessions = newPool(0), newSessions(0) // Transports gives it those that all dialers share.
	d.tcp.Control = func(_, socket string, _ syscall.RawConn) error { return judge(socket) }

	// Without a post-quantum key share or a session ticket the hello fits in one packet, as old
	// middleboxes require. The added suites serve old servers, and leave out RC4 and 3DES.
	d.compatible = d.modern.Clone()
	d.compatible.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	d.compatible.CipherSuites = []uint16{
		tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256,
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA, tls.TLS_RSA_WITH_AES_128_CBC_SHA256,
	}
	for _, suite := range tls.CipherSuites() {
		d.compatible.CipherSuites = append(d.compatible.CipherSuites, suite.ID)
	}
	return d
}

func (d *dialer) connect(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if d.proxy != nil {
		conn, err = d.connectByProxy(ctx, address)
	} else {
		bounded := d.tcp
		bounded.Deadline = deadlineOf(ctx)
		conn, err = bounded.DialContext(ctx, network, address)
	}
	if err != nil {
		return nil, err
	}
	return patientConn{conn}, nil
}

func (d *dialer) plain(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return d.watch(conn, address), nil
}

func (d *dialer) secure(ctx context.Context, network, address string) (net.Conn, error) {
	left := time.Until(deadlineOf(ctx))
	conn, err := d.handshake(ctx, network, address, d.modern, min(helloPatience, left/2))
	_, inHandshake := errors.AsType[*HandshakeError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if inHandshake && !untrusted {
		return d.handshake(ctx, network, address, d.compatible, left)
	}
	return conn, err
}

func (d *dialer) handshake(
	ctx context.Context, network, address string, config *tls.Config, patience time.Duration,
) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	conn, err := d.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, min(patience, time.Until(deadlineOf(ctx))))
	defer cancel()

	failure := &HandshakeError{}
	resumes := config == d.modern
	if config = config.Clone(); resumes {
		config.ClientSessionCache = sessionSlot{d.sessions, sessionKey{d.serial, address}}
	}
	config.ServerName = host
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		failure.AskedForCertificate = true
		return d.certificate, nil
	}
	secured := tls.Client(conn, config)
	if failure.Err = secured.HandshakeContext(ctx); failure.Err != nil {
		_ = conn.Close()
		return nil, failure
	}
	return d.watch(secured, address), nil
}

// openingSize is enough for a status line up to its code, or the header of a TLS record or an HTTP/2 frame.
const openingSize = len("HTTP/1.1 200 ")

// patientConn leaves it to reads to report a broken connection. A server may answer 401 or 413 and
// close before it has read a large body, and net/http drops that answer if a write fails first.
type patientConn struct{ net.Conn }

func (c patientConn) Write(data []byte) (int, error) {
	_, _ = c.Conn.Write(data)
	return len(data), nil
}

// watchedConn remembers how the current answer opens, which net/http does not tell when it refuses one. It also
// keeps the pool informed.
type watchedConn struct {
	net.Conn
	route   route
	dropped atomic.Bool // It is being closed.

	// The pool's lock guards these.
	uses   int
	unused *time.Timer

	mu      sync.Mutex
	opening []byte
}

func (d *dialer) watch(conn net.Conn, address string) *watchedConn {
	c := &watchedConn{Conn: conn, route: route{d, address}}
	d.pool.keepIfUnused(c)
	return c
}

// Write sends nothing on a connection that a request got just as the pool dropped it. The answer would be cut off,
// and the receiver would get the request twice.
func (c *watchedConn) Write(data []byte) (int, error) {
	if c.dropped.Load() {
		return 0, &net.OpError{Op: "write", Err: net.ErrClosed}
	}
	return c.Conn.Write(data)
}

func (c *watchedConn) Close() error {
	c.dropped.Store(true)
	c.route.dialer.pool.take(c)
	return c.Conn.Close()
}

func (c *watchedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opening = append(c.opening, data[:min(n, openingSize-len(c.opening))]...)
	return n, err
}

// takeOpening returns the first bytes that were read since the last call.
func (c *watchedConn) takeOpening() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	opening := string(c.opening)
	c.opening = c.opening[:0]
	return opening
}

type deadlineKey struct{}

// WithTimeout bounds a request together with the connection that is opened for it.
//
// net/http lets a dial and a handshake go on after their request has ended, so a host that hangs
// in either would keep more sockets than the attempts that are counted against it.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	deadline := time.Now().Add(timeout)
	return context.WithDeadline(context.WithValue(ctx, deadlineKey{}, deadline), deadline)
}

// deadlineOf returns the deadline that WithTimeout gave, or else the latest that it could have given.
func deadlineOf(ctx context.Context) time.Time {
	if deadline, ok := ctx.Value(deadlineKey{}).(time.Time); ok {
		return deadline
	}
	return time.Now().Add(webhook.MaxTimeout.Std())
}
