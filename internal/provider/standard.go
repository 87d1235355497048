package provider

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

var standard = kind{
	name:              "standard",
	fieldsAreSettings: true,
	newReader: func(s webhook.SourceSettings, secrets []string) (reader, error) {
		return standardReader(secrets, func(body []byte) webhook.Arrival {
			return webhook.Arrival{Type: field(body, s.TypeField), PaymentID: field(body, s.PaymentIDField)}
		})
	},
}

// standardReader verifies by Standard Webhooks, which leaves the shape of the body to describe.
func standardReader(secrets []string, describe func(body []byte) webhook.Arrival) (reader, error) {
	for _, secret := range secrets {
		if err := webhook.CheckNotEd25519(secret); err != nil {
			return nil, err
		}
	}
	verifier, err := receiver.NewVerifier(secrets...)
	if err != nil {
		return nil, webhook.Invalid("secret", "must be a Standard Webhooks secret: whsec_ and the key in base64")
	}
	return func(r Request, now time.Time) (webhook.Arrival, error) {
		switch err := verifier.VerifyAt(r.Header, r.Body, now); {
		case errors.Is(err, receiver.ErrUnsigned):
			return webhook.Arrival{}, &Refusal{webhook.RefusedUnsigned, err.Error() + "; check the source's provider"}
		case errors.Is(err, receiver.ErrTimestamp):
			return webhook.Arrival{}, &Refusal{webhook.RefusedClock, err.Error()}
		case err != nil:
			return webhook.Arrival{}, explainStandard(r.Header)
		}
		arrival := describe(r.Body)
		arrival.EventID = receiver.ID(r.Header)
		return arrival, nil
	}, nil
}

// explainStandard says why none of a request's signatures matched.
func explainStandard(header http.Header) error {
	entries := strings.Join(slices.Concat(header.Values("Webhook-Signature"), header.Values("Svix-Signature")), " ")
	var signatures []string
	for entry := range strings.FieldsSeq(entries) {
		if signature, ok := strings.CutPrefix(entry, "v1,"); ok {
			signatures = append(signatures, signature)
		}
	}
	switch {
	case len(inBase64.digests(signatures)) > 0:
		return errWrongSecret
	case len(signatures) > 0:
		return wrongFormat(signatures, inBase64)
	}
	return &Refusal{webhook.RefusedFormat,
		"the request has no signature of version v1, and Ed25519 ones (v1a, v2a) are not supported: have the provider sign with a whsec_ secret"}
}
