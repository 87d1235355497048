// Package standard reads webhooks that are signed by Standard Webhooks, also under Svix's headers.
package standard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

// Kind describes a provider that follows Standard Webhooks.
var Kind = provider.Kind{
	Name:              "standard",
	FieldsAreSettings: true,
	New: func(s webhook.SourceSettings, secrets []string) (provider.Provider, error) {
		verifier, err := NewVerifier(secrets)
		return standard{provider.NewAPI(s), verifier, s.TypeField, s.PaymentIDField}, err
	},
}

type standard struct {
	provider.API
	verifier                  Verifier
	typeField, paymentIDField string
}

// Verify leaves the shape of the body to the source's settings, as the standard does.
func (p standard) Verify(_ context.Context, r provider.Request) ([]webhook.Arrival, error) {
	eventID, err := p.verifier.Verify(r)
	if err != nil {
		return nil, err
	}
	return []webhook.Arrival{{EventID: eventID, Type: provider.Field(r.Body, p.typeField), PaymentID: provider.Field(r.Body, p.paymentIDField)}}, nil
}

// Verifier checks signatures, for any provider that signs by the standard.
type Verifier struct{ keys *receiver.Verifier }

// NewVerifier returns the verifier of a source's secrets. Without any it must not be used.
func NewVerifier(secrets []string) (Verifier, error) {
	for _, secret := range secrets {
		if err := webhook.CheckNotEd25519(secret); err != nil {
			return Verifier{}, err
		}
	}
	keys, err := receiver.NewVerifier(secrets...)
	if err != nil && len(secrets) > 0 {
		return Verifier{}, webhook.Invalid("secret", "must be a Standard Webhooks secret: whsec_ and the key in base64")
	}
	return Verifier{keys}, nil
}

// Verify returns the signed id of a request's event.
func (v Verifier) Verify(r provider.Request) (eventID string, err error) {
	switch err := v.keys.VerifyAt(r.Header, r.Body, r.Now); {
	case errors.Is(err, receiver.ErrUnsigned):
		return "", provider.Refuse(webhook.RefusedUnsigned, err.Error()+"; check the source's provider")
	case errors.Is(err, receiver.ErrTimestamp):
		return "", provider.Refuse(webhook.RefusedClock, err.Error())
	case err != nil:
		return "", explainMismatch(r.Header)
	}
	return receiver.ID(r.Header), nil
}

// explainMismatch says why none of a request's signatures matched.
func explainMismatch(header http.Header) error {
	entries := strings.Join(slices.Concat(header.Values("Webhook-Signature"), header.Values("Svix-Signature")), " ")
	var signatures []string
	for entry := range strings.FieldsSeq(entries) {
		if signature, ok := strings.CutPrefix(entry, "v1,"); ok {
			signatures = append(signatures, signature)
		}
	}
	switch {
	case len(provider.Base64.Digests(signatures)) > 0:
		return provider.ErrWrongSecret
	case len(signatures) > 0:
		return provider.WrongFormat(signatures, provider.Base64)
	}
	return provider.Refuse(webhook.RefusedFormat,
		"the request has no signature of version v1, and Ed25519 ones (v1a, v2a) are not supported: have the provider sign with a whsec_ secret")
}
