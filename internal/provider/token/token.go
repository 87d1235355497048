// Package token reads the webhooks of any provider that signs nothing, and sends a fixed token in a header.
package token

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Kind describes a provider whose header is given by the source's settings.
var Kind = provider.Kind{
	Name:     "token",
	Title:    "Another provider (fixed token)",
	Settings: []provider.Setting{provider.Token, provider.TypeField, provider.PaymentIDField},
	Help: map[string]string{
		"secret": "The header’s whole value, of at least 16 characters. " +
			"For Basic authentication, that is Basic, a space, and user:password in base64.",
	},
	SendsSecret: true,
	New:         newSender,
}

// minSecret is the shortest secret. Anyone can try one guess after another at a source's URL.
const minSecret = 16

var (
	errWrongToken = provider.Refuse(webhook.RefusedSignature,
		"the token does not match: check that the source's secret is the header's whole value, as the provider sends it")
	errUnexpectedBasic = provider.Refuse(webhook.RefusedFormat,
		"the request has Basic authentication, and the source's secret is not of that form: "+
			"it must be Basic, a space, and user:password in base64")
)

type sender struct {
	provider.API
	settings webhook.SourceSettings
	secrets  []string
}

func newSender(s webhook.SourceSettings, secrets []string) (provider.Provider, error) {
	err := checkSettings(webhook.ZeroIfNull(s.Token))
	for _, secret := range secrets {
		err = cmp.Or(err, checkSecret(secret))
	}
	return sender{provider.NewAPI(s), s, secrets}, err
}

func checkSettings(t webhook.FixedToken) error {
	switch {
	case t.Header == "":
		return apperr.Invalid("token.header", "is required: name the header that holds the token")
	// Content-Type is stored with each event, so a token in it would be passed on.
	case webhook.IsFramingHeader(t.Header), strings.HasPrefix(strings.ToLower(t.Header), "content-"):
		return apperr.Invalid("token.header", "cannot be a header that frames the request")
	}
	return cmp.Or(webhook.CheckHeaderName("token.header", t.Header), provider.CheckPath("token.id_field", t.IDField))
}

// checkSecret measures only the part that a stranger would have to guess, and not a scheme's name or a user's.
func checkSecret(secret string) error {
	hidden := strings.TrimSpace(strings.TrimPrefix(secret, "Bearer "))
	if encoded, isBasic := cutBasic(secret); isBasic {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		user, password, isPair := strings.Cut(string(decoded), ":")
		if err != nil || !isPair {
			return apperr.Invalid("secret", "must have user:password in base64 after Basic")
		}
		hidden = cmp.Or(password, user) // Some providers send a key as the user, with no password.
	}
	if len(hidden) < minSecret {
		return apperr.Invalid("secret",
			"could be guessed: give the provider a random token or password of at least %d characters", minSecret)
	}
	return nil
}

// cutBasic returns the credentials of Basic authentication, whose name HTTP allows in any case.
func cutBasic(value string) (encoded string, isBasic bool) {
	scheme, encoded, _ := strings.Cut(value, " ")
	return strings.TrimSpace(encoded), strings.EqualFold(scheme, "Basic")
}

// digest is what is compared. All digests have one length, so the time of a refusal does not tell the secret's.
func digest(value string) []byte {
	if encoded, isBasic := cutBasic(value); isBasic {
		value = "Basic " + encoded
	}
	sum := sha256.Sum256([]byte(value))
	return sum[:]
}

func (p sender) Verify(_ context.Context, r provider.Request) ([]webhook.Arrival, error) {
	if err := p.authenticate(r.Header.Get(p.settings.Token.Header)); err != nil {
		return nil, err
	}
	// Some providers repeat the token in the body. Whoever could read it in an event could forge webhooks.
	body := r.Body
	for _, secret := range p.secrets {
		body = bytes.ReplaceAll(body, []byte(secret), []byte(webhook.Mask))
	}
	return []webhook.Arrival{{
		ContentType: r.Header.Get("Content-Type"), Body: body,
		EventID:   provider.Field(body, p.settings.Token.IDField),
		Type:      provider.Field(body, p.settings.TypeField),
		PaymentID: provider.FirstAt(body, p.settings.PaymentIDField...),
	}}, nil
}

func (p sender) authenticate(given string) error {
	if given == "" {
		return provider.Refuse(webhook.RefusedUnsigned, "the request lacks the header "+p.settings.Token.Header+
			": check token.header, that the provider has been given the token, and that no proxy drops it")
	}
	got, matches := digest(given), 0
	for _, secret := range p.secrets {
		matches |= subtle.ConstantTimeCompare(got, digest(secret))
	}
	isBasic := func(value string) bool {
		_, is := cutBasic(value)
		return is
	}
	switch {
	case matches == 1:
		return nil
	case isBasic(given) && !slices.ContainsFunc(p.secrets, isBasic):
		return errUnexpectedBasic
	}
	return errWrongToken
}
