package provider

import (
	"errors"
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
	verifier, err := receiver.NewVerifier(secrets...)
	if err != nil {
		return nil, webhook.Invalid("secret", "must be a Standard Webhooks secret: whsec_ and the key in base64")
	}
	return func(r Request, now time.Time) (webhook.Arrival, error) {
		switch err := verifier.VerifyAt(r.Header, r.Body, now); {
		case errors.Is(err, receiver.ErrUnsigned):
			return webhook.Arrival{}, unsigned("the headers webhook-id, webhook-timestamp and webhook-signature")
		case errors.Is(err, receiver.ErrTimestamp):
			return webhook.Arrival{}, errClock
		case err != nil:
			return webhook.Arrival{}, errWrongSecret
		}
		arrival := describe(r.Body)
		arrival.EventID = receiver.ID(r.Header)
		return arrival, nil
	}, nil
}
