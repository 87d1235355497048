package outbound

import (
	"crypto/x509"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxIdentities is how many transports are kept for endpoints that have their own TLS settings.
const maxIdentities = 1024

// Identity is an endpoint's own TLS settings. Connections and TLS sessions that are made under it serve no other.
type Identity struct {
	Owner stamp.Stamp
	webhook.TLS
	// Elsewhere is set for a token server on another host than the endpoint. The public authorities are then trusted
	// beside the endpoint's own, since that server may have an ordinary certificate.
	Elsewhere bool
}

// IdentityError is the failure of a request that was made under an Identity.
type IdentityError struct {
	Err                   error
	HasCA, HasCertificate bool
}

func (e *IdentityError) Error() string { return e.Err.Error() }

func (e *IdentityError) Unwrap() error { return e.Err }

// ExpiredError is a request that was not made, because the client certificate has expired.
type ExpiredError struct{ At webhook.Time }

func (e *ExpiredError) Error() string { return "the client certificate expired at " + e.At.String() }

// ErrUnreadableIdentity is a request that was not made, because TLS settings that were once accepted no longer are.
var ErrUnreadableIdentity = errors.New("the endpoint's stored tls cannot be read; give it again")

type identityKey struct {
	owner     stamp.Stamp
	reach     reach
	elsewhere bool
}

// ownTransport is the transport of one identity and reach.
type ownTransport struct {
	// ready reads the keys on first use, since that is too slow to do while the cache is locked.
	ready func() (*dialer, error)
	// ready sets these.
	hasCA bool
	leaf  *x509.Certificate
}

func (t *Transports) own(identity *Identity, r reach) *ownTransport {
	return t.identities.get(identityKey{identity.Owner, r, identity.Elsewhere}, identity.TLS, func() *ownTransport {
		own := &ownTransport{hasCA: identity.CA != ""}
		own.ready = sync.OnceValues(func() (*dialer, error) {
			roots, err := t.rootsOf(identity)
			certificate, unreadable := identity.KeyPair()
			if err != nil || unreadable != nil {
				return nil, ErrUnreadableIdentity
			}
			dial := t.newDialer(r, roots)
			if certificate != nil {
				dial.certificate, own.leaf = certificate, certificate.Leaf
			}
			return dial, nil
		})
		return own
	})
}

func (t *Transports) rootsOf(identity *Identity) (roots *x509.CertPool, err error) {
	authorities, err := identity.Authorities()
	switch {
	case err != nil || len(authorities) == 0:
		return t.roots, err
	case !identity.Elsewhere:
		roots = x509.NewCertPool()
	case t.roots != nil:
		roots = t.roots.Clone()
	default:
		if roots, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
	}
	for _, authority := range authorities {
		roots.AddCert(authority)
	}
	return roots, nil
}

func (o *ownTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	dial, err := o.ready()
	if err != nil {
		return nil, err
	}
	// An open connection or a resumed session would hide the expiry until some later handshake.
	if o.leaf != nil && time.Now().After(o.leaf.NotAfter) {
		return nil, &ExpiredError{webhook.Time(o.leaf.NotAfter)}
	}
	response, err := dial.RoundTrip(request)
	if err != nil {
		return nil, &IdentityError{Err: err, HasCA: o.hasCA, HasCertificate: o.leaf != nil}
	}
	return response, nil
}

func (o *ownTransport) close() {
	if dial, err := o.ready(); err == nil {
		dial.pool.retire(dial)
	}
}
