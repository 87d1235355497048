package webhook

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/pemtext"
)

// Limits of an endpoint's tls, in bytes of PEM. Together they fit in one request.
const (
	MaxCA          = 32 << 10
	MaxCertificate = 16 << 10
	MaxKey         = 8 << 10
)

const (
	minRSABits, maxRSABits = 2048, 4096 // A larger key would make every handshake costly.
	expiryNotice           = 30 * Day
	issuerSkew             = 5 * time.Minute // by which an authority's clock may be ahead
)

// TLS has the authorities that an endpoint's connections trust, and the client certificate that they present.
type TLS struct {
	CA          string `json:"ca,omitzero" doc:"In PEM: the authorities that the server's certificate must come from, in place of the public ones."`
	Certificate string `json:"certificate,omitzero" doc:"In PEM: the client certificate, with its chain."`
	Key         string `json:"key,omitzero" doc:"In PEM: the certificate's private key. It is shown as xxxxx, and sending that back keeps it."`
}

func (t *TLS) masked() *TLS {
	if t == nil || t.Key == "" {
		return NullIfZero(ZeroIfNull(t))
	}
	return &TLS{CA: t.CA, Certificate: t.Certificate, Key: Mask}
}

// Authorities returns the certificates of ca.
func (t TLS) Authorities() ([]*x509.Certificate, error) {
	return pemtext.ReadCertificates("ca", t.CA)
}

// KeyPair returns the client certificate with its key, or nil if there is none.
func (t TLS) KeyPair() (*tls.Certificate, error) {
	if t.Certificate == "" {
		return nil, nil
	}
	pair, err := tls.X509KeyPair([]byte(t.Certificate), []byte(t.Key))
	return &pair, err
}

// ExpiresAt returns when the client certificate expires, or nil if there is none.
func (t *TLS) ExpiresAt() *Time {
	chain, _ := pemtext.ReadCertificates("certificate", ZeroIfNull(t).Certificate)
	if len(chain) == 0 {
		return nil
	}
	return new(Time(chain[0].NotAfter))
}

// resolved returns the settings as they are to be stored: PEM without other text, the key's own certificate first in
// the chain, and the private key only in its own field, which is the one that is masked. Values that are already stored
// are not checked again, or an endpoint whose certificate has expired could not be changed at all.
func (t TLS) resolved(stored TLS, now time.Time) (_ TLS, keptKey bool, err error) {
	t.Key = strings.TrimSpace(t.Key)
	if (t.Key == "" || t.Key == Mask) && strings.Contains(t.Certificate, pemtext.PrivateKeyLabel+"-----") {
		t.Key = t.Certificate // One file often holds both.
	}
	if keptKey = t.Key == Mask; keptKey {
		if t.Key = stored.Key; t.Key == "" {
			return t, false, apperr.Invalid("key", "has the mask %s, and no key is stored; give the real one", Mask)
		}
	}
	if t.CA != stored.CA {
		t.CA, err = cleanCA(t.CA, now)
	}
	if err == nil && (t.Certificate != stored.Certificate || t.Key != stored.Key) {
		t.Certificate, t.Key, err = cleanKeyPair(t.Certificate, t.Key, now)
	}
	return t, keptKey, err
}

func cleanCA(text string, now time.Time) (string, error) {
	authorities, err := pemtext.ReadCertificates("ca", text)
	if err != nil || len(authorities) == 0 {
		return "", err
	}
	if end := lastExpiry(authorities); now.After(end) {
		return "", apperr.Invalid("ca", "expired at %s", Time(end))
	}
	return pemtext.WriteCertificates("ca", authorities, MaxCA)
}

// lastExpiry returns when the last authority of a bundle expires. One that has expired is no fault, since a bundle can
// hold an old authority beside its successor.
func lastExpiry(authorities []*x509.Certificate) time.Time {
	return slices.MaxFunc(authorities, func(a, b *x509.Certificate) int {
		return a.NotAfter.Compare(b.NotAfter)
	}).NotAfter
}

func cleanKeyPair(certificateText, keyText string, now time.Time) (certificate, key string, err error) {
	chain, err := pemtext.ReadCertificates("certificate", certificateText)
	switch {
	case err != nil, len(chain) == 0 && keyText == "":
		return "", "", err
	case len(chain) == 0:
		return "", "", apperr.Invalid("certificate", "is required with a key; to stop using one, remove both")
	case keyText == "":
		return "", "", apperr.Invalid("key", "is required with a certificate; an authority to trust goes in ca")
	}
	signer, key, err := pemtext.ReadKey("key", keyText, MaxKey)
	if err != nil {
		return "", "", err
	}
	if key, isRSA := signer.(*rsa.PrivateKey); isRSA && (key.N.BitLen() < minRSABits || key.N.BitLen() > maxRSABits) {
		return "", "", apperr.Invalid("key", "is an RSA key of %d bits, and must have from %d to %d", key.N.BitLen(),
			minRSABits, maxRSABits)
	}
	public := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	own := slices.IndexFunc(chain, func(c *x509.Certificate) bool { return public.Equal(c.PublicKey) })
	if own < 0 {
		return "", "", apperr.Invalid("key",
			"does not match the certificate; give the key that the certificate was requested with")
	}
	switch leaf := chain[own]; {
	case now.After(leaf.NotAfter):
		return "", "", apperr.Invalid("certificate", "expired at %s", Time(leaf.NotAfter))
	case now.Add(issuerSkew).Before(leaf.NotBefore):
		return "", "", apperr.Invalid("certificate", "is not valid until %s", Time(leaf.NotBefore))
	}
	certificate, err = pemtext.WriteCertificates("certificate",
		slices.Concat(chain[own:own+1], chain[:own], chain[own+1:]), MaxCertificate)
	return certificate, key, cmp.Or(err, pemtext.CheckSize("key", key, MaxKey))
}

// TLSExpiry returns when the first of an endpoint's client certificate and its authorities stops working, or the zero time.
func (s EndpointSettings) TLSExpiry() (end time.Time) {
	if s.TLS == nil {
		return end
	}
	end = ZeroIfNull(s.TLS.ExpiresAt()).Std()
	if authorities, _ := s.TLS.Authorities(); len(authorities) > 0 && (end.IsZero() || lastExpiry(authorities).Before(end)) {
		return lastExpiry(authorities)
	}
	return end
}

// TLSWarnings names what in an endpoint's tls has expired, is about to, or is never used.
func (s EndpointSettings) TLSWarnings(now time.Time) (warnings []Warning) {
	if s.TLS == nil {
		return nil
	}
	warnOfExpiry := func(field string, end time.Time) {
		if now.After(end) {
			warnings = append(warnings, Warn(field, "expired at %s, so attempts fail; give a new one", Time(end)))
		} else if end.Sub(now) < expiryNotice {
			warnings = append(warnings, Warn(field, "expires at %s; give a new one before then", Time(end)))
		}
	}
	if end := s.TLS.ExpiresAt(); end != nil {
		warnOfExpiry("tls.certificate", end.Std())
	}
	if authorities, _ := s.TLS.Authorities(); len(authorities) > 0 {
		warnOfExpiry("tls.ca", lastExpiry(authorities))
	}
	if strings.HasPrefix(s.URL, "http:") {
		warnings = append(warnings,
			Warn("tls", "is not used for webhooks, since the URL begins with http and not https"))
	}
	return warnings
}
