package check

import (
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/format"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A signer signs as the server does, by the scheme of Standard Webhooks that its secret is for.
type signer struct {
	format *format.Format
	key    []byte
}

func newSigner(secret string) (signer, error) {
	if strings.HasPrefix(secret, "whpk_") {
		return signer{}, webhook.Invalid("secret", "is an Ed25519 public key, which can verify but not sign; give its whsk_ private key, "+
			"or make one up from whsk_ and 32 random bytes in base64, and give the receiver the public key that the report shows")
	}
	if !strings.HasPrefix(secret, "whsk_") {
		key, err := format.Standard.Key(secret)
		return signer{format.Standard, key}, err
	}
	ed25519, err := format.New(webhook.FormatSettings{Signature: webhook.Signature{Scheme: webhook.SchemeEd25519}})
	if err != nil {
		return signer{}, err
	}
	key, err := ed25519.Key(secret)
	if err != nil {
		return signer{}, webhook.Invalid("secret", "must be whsk_ and, in base64, an Ed25519 private key's 64 bytes or its 32-byte seed")
	}
	return signer{ed25519, key}, nil
}

// stranger has another key of the same scheme, so that a receiver cannot refuse it by its version alone.
func (s signer) stranger() signer {
	s.key, _ = s.format.Key(s.format.NewSecret()) // A format takes its own secrets.
	return s
}

func (s signer) sign(r request) string {
	header := http.Header{}
	s.format.Sign(header, format.Attempt{EventID: r.id, At: r.at}, r.body, [][]byte{s.key})
	return header.Get("Webhook-Signature")
}
