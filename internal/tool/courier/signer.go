package courier

import (
	"net/http"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A Signer signs as the server does.
type Signer struct {
	format *signing.Format
	key    []byte
}

// NewSigner signs by the scheme of Standard Webhooks that its secret is for: a whsec_ secret or a whsk_ private key.
func NewSigner(secret string) (Signer, error) {
	if !strings.HasPrefix(secret, "whsk_") {
		return NewFormatSigner(signing.Standard, secret)
	}
	ed25519, err := signing.NewFormat(webhook.FormatSettings{
		Signature: webhook.Signature{Scheme: webhook.SchemeEd25519},
	})
	if err != nil {
		return Signer{}, err
	}
	return NewFormatSigner(ed25519, secret)
}

// NewFormatSigner signs as a format does.
func NewFormatSigner(format *signing.Format, secret string) (Signer, error) {
	if strings.HasPrefix(secret, "whpk_") {
		return Signer{}, apperr.Invalid("secret",
			"is an Ed25519 public key, which can verify but not sign; give its whsk_ private key, "+
				"or make one up from whsk_ and 32 random bytes in base64, and give the receiver the public key that `chasqui check` shows for it")
	}
	key, err := format.Key(secret)
	if err != nil && format.Settings.Signature.Scheme == webhook.SchemeEd25519 {
		return Signer{}, apperr.Invalid("secret",
			"must be whsk_ and, in base64, an Ed25519 private key's 64 bytes or its 32-byte seed")
	}
	return Signer{format, key}, err
}

// Stranger returns a signer with a new random key of the same scheme. Its signatures look right, so a receiver can
// refuse them only by really verifying them.
func (s Signer) Stranger() Signer {
	s.key, _ = s.format.Key(s.format.NewSecret()) // A secret that the format has just made cannot be refused.
	return s
}

// Write returns the request that carries an event, with its body and its headers as the format writes them.
func (s Signer) Write(event []byte, a signing.Attempt, userAgent string) (Request, error) {
	content, err := s.format.Content(event, a.Tenant.ID, webhook.BodyEvent)
	// A format can sign these two headers, so they must be there before it signs.
	header := http.Header{"Content-Type": {content.ContentType}, "User-Agent": {userAgent}}
	s.format.Sign(header, a, content.Body, [][]byte{s.key})
	return Request{Header: header, Body: content.Body, Key: s.key}, err
}

// Sign returns the request that carries an event's body at that time.
func (s Signer) Sign(eventID string, body []byte, at time.Time) Request {
	header := http.Header{}
	s.format.Sign(header, signing.Attempt{EventID: eventID, At: at}, body, [][]byte{s.key})
	return Request{Header: header, Body: body, Key: s.key}
}
