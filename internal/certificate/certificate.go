// Package certificate keeps the certificate with which the server speaks HTTPS: from an ACME authority, or from files.
package certificate

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/idna"
)

// longestWarning is how long before its end a certificate is about to expire, unless its life is short.
const longestWarning = 14 * 24 * time.Hour

// Current holds the certificate that is being served, and the reason why it could not be replaced.
type Current struct {
	pair    atomic.Pointer[tls.Certificate]
	failure atomic.Pointer[string]
}

// Get is for tls.Config.GetCertificate. It never waits for an authority, so a visitor cannot cause an order.
func (c *Current) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := c.pair.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("there is no certificate yet")
}

// Status is the state of the certificate that is being served.
type Status struct {
	Expiry            time.Time // zero without a certificate
	Valid, IsExpiring bool
	Failure           string // of the last try to get or replace it, if that failed
}

// Status returns the state at a given time.
func (c *Current) Status(now time.Time) (status Status) {
	if failure := c.failure.Load(); failure != nil {
		status.Failure = *failure
	}
	if pair := c.pair.Load(); pair != nil {
		status.Expiry, status.Valid = pair.Leaf.NotAfter, now.Before(pair.Leaf.NotAfter)
		// A renewal is due with a third of the life left, so one that works never causes this warning.
		status.IsExpiring = status.Expiry.Sub(now) < min(longestWarning, lifeOf(pair)/6)
	}
	return status
}

// setFailure records a failure, or with "" its end, and reports whether that is news.
func (c *Current) setFailure(failure string) bool {
	before := c.failure.Swap(&failure)
	return failure != "" && (before == nil || *before != failure)
}

func lifeOf(pair *tls.Certificate) time.Duration { return pair.Leaf.NotAfter.Sub(pair.Leaf.NotBefore) }

// parsePair reads a chain and its key. Unlike tls.X509KeyPair it refuses a chain that is cut off after its first
// certificate, which clients could not verify.
func parsePair(chain, key []byte) (*tls.Certificate, error) {
	block, rest := pem.Decode(chain)
	for block != nil {
		block, rest = pem.Decode(rest)
	}
	if bytes.Contains(rest, []byte("-----")) {
		return nil, errors.New("the last certificate is cut off")
	}
	pair, err := tls.X509KeyPair(chain, key)
	return &pair, err
}

// ParseDomain checks a host's name, and returns it as a certificate has it.
func ParseDomain(given string) (string, error) {
	const example = "such as hooks.example.com"
	_, notAddress := netip.ParseAddr(strings.Trim(given, "[]"))
	switch {
	case notAddress == nil:
		return "", errors.New("must be a name, " + example + ", and not an IP address")
	case strings.ContainsAny(given, ":/"):
		return "", errors.New("must be a name alone, " + example + ", and not a URL or a name with a port")
	case strings.Contains(given, "*"):
		return "", errors.New("must be one name, " + example + ", and not a wildcard")
	}
	name, err := idna.Registration.ToASCII(strings.ToLower(strings.TrimSuffix(given, ".")))
	if err != nil || !strings.Contains(name, ".") {
		return "", fmt.Errorf("must be one full name, %s, which %q is not", example, given)
	}
	return name, nil
}
