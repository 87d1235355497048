package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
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

// dialer makes requests, and refuses each address that judge refuses. The check comes after the name has been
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
	retired  bool   // Its connections are no longer kept. The pool's lock guards this.
}

func newDialer(judge func(socket string) error, roots *x509.CertPool) *dialer {
	d := &dialer{judge: judge, certificate: &tls.Certificate{}, modern: &tls.Config{
		RootCAs:       roots,
		NextProtos:    []string{"http/1.1"},
		Renegotiation: tls.RenegotiateOnceAsClient, // IIS renegotiates to ask for an optional client certificate.
	}}
	d.pool, d.sessions = newPool(0), newSessions(0) // Transports gives it those that all dialers share.
	d.tcp.Timeout = webhook.MaxTimeout.Std()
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

func (d *dialer) connect(ctx context.Context, address string) (net.Conn, error) {
	if d.proxy != nil {
		return d.connectByProxy(ctx, address)
	}
	return d.tcp.DialContext(ctx, "tcp", address)
}

func (d *dialer) secure(ctx context.Context, address string) (net.Conn, error) {
	left := time.Until(deadlineOf(ctx))
	conn, err := d.handshake(ctx, address, d.modern, min(helloPatience, left/2))
	if is[*HandshakeError](err) && !is[*tls.CertificateVerificationError](err) {
		return d.handshake(ctx, address, d.compatible, left)
	}
	return conn, err
}

func (d *dialer) handshake(
	ctx context.Context, address string, config *tls.Config, patience time.Duration,
) (net.Conn, error) {
	conn, err := d.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	failure := &HandshakeError{}
	resumes := config == d.modern
	if config = config.Clone(); resumes {
		config.ClientSessionCache = sessionSlot{d.sessions, sessionKey{d.serial, address}}
	}
	config.ServerName, _, _ = net.SplitHostPort(address) // It has been dialled, so it is well formed.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		failure.AskedForCertificate = true
		return d.certificate, nil
	}
	secured := tls.Client(conn, config)
	if failure.Err = secured.HandshakeContext(ctx); failure.Err != nil {
		_ = conn.Close()
		return nil, failure
	}
	return secured, nil
}

// deadlineOf returns a request's deadline, or else the latest that an endpoint's timeout could give.
func deadlineOf(ctx context.Context) time.Time {
	if deadline, ok := ctx.Deadline(); ok {
		return deadline
	}
	return time.Now().Add(webhook.MaxTimeout.Std())
}
