package cli

import (
	"net/http"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

// verifier says why a request is not a genuine webhook.
type verifier func(header http.Header, body []byte) error

func newVerifier(format *signing.Format, secrets []string) (verifier, error) {
	recipe := format.Recipe()
	if recipe.Scheme != webhook.SchemeHMAC {
		// These secrets can be listed with commas. That of an hmac cannot, since it may hold one.
		standard, err := receiver.NewVerifier(strings.Split(strings.Join(secrets, ","), ",")...)
		return func(header http.Header, body []byte) error {
			return standard.Verify(withStandardNames(format, header), body)
		}, err
	}
	keys := make([][]byte, len(secrets))
	for i, secret := range secrets {
		var err error
		if keys[i], err = format.Key(secret); err != nil {
			return nil, err
		}
	}
	return func(header http.Header, body []byte) error {
		return recipe.VerifyHMAC(header, body, keys, time.Now())
	}, nil
}

// withStandardNames returns the headers of a format with a prefix of its own under the names that package receiver
// reads.
func withStandardNames(format *signing.Format, header http.Header) http.Header {
	prefix := format.Settings.Signature.HeaderPrefix
	if prefix == "" {
		return header
	}
	renamed := http.Header{}
	for _, suffix := range []string{"-id", "-timestamp", "-signature"} {
		renamed.Set("webhook"+suffix, header.Get(prefix+suffix))
	}
	return renamed
}
