package catalog

import (
	"regexp"

	"github.com/chasqui-hooks/chasqui/internal/provider/stripe"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// stripeKey matches Stripe's API keys, which say their kind and their mode.
var stripeKey = regexp.MustCompile(`^([srp])k_(test|live)_`)

// ed25519Key matches the public and the private keys of Standard Webhooks, which are easily taken for a secret.
var ed25519Key = regexp.MustCompile(`^wh[ps]k_`)

// Warnings names the settings of a source that are valid but probably cannot work. It repeats no secret.
func Warnings(s webhook.SourceChange, env webhook.Environment) []string {
	warnings := []string{}
	k, _ := kindOf(s.Provider)
	if k.FieldsAreSettings && s.Reconcile != nil && len(s.PaymentIDField) == 0 {
		warnings = append(warnings, "payment_id_field: is not set, so no webhook leads to a lookup")
	}
	if ed25519Key.MatchString(s.Secret) && !k.TakesPublicKey {
		warnings = append(warnings, "secret: is an Ed25519 key of Standard Webhooks, and this provider signs with an HMAC secret")
	}
	if k.Name != stripe.Kind.Name {
		return warnings
	}
	if stripeKey.MatchString(s.Secret) {
		warnings = append(warnings, "secret: is an API key; the signing secret of a Stripe webhook endpoint begins with whsec_")
	}
	switch key := stripeKey.FindStringSubmatch(webhook.ZeroIfNull(s.Reconcile).Token); {
	case key == nil:
	case key[1] == "p":
		warnings = append(warnings, "reconcile.token: is a publishable key, which cannot read payments")
	case key[2] != string(env):
		warnings = append(warnings, "reconcile.token: is a key of Stripe's "+key[2]+" mode, and the source is in the environment "+string(env))
	}
	return warnings
}
