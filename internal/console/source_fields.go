package console

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// sourceField describes a setting of a source, given its name in the API.
func sourceField(name string, advanced bool) formField {
	field := fieldOf[webhook.SourceChange](name)
	field.Advanced = advanced
	switch name {
	case "secret", "reconcile.token", "reconcile.oauth.client_secret":
		field.Control = passwordControl
	case "hmac.algorithm":
		field.offer("sha256", "sha512", "sha1")
	}
	return field
}

// sourceFields lists what can be set for a provider. What it cannot do without comes first, and the rest is advanced.
func sourceFields(providerName string, isNew bool) (fields []formField) {
	k := catalog.KindOf(providerName)
	add := func(applies, advanced bool, names ...string) {
		if !applies {
			return
		}
		for _, name := range names {
			field := sourceField(name, advanced)
			field.Hint = providerHint(k.Name, name)
			fields = append(fields, field)
		}
	}
	const basic, advanced = false, true
	hasLookup, hasHMAC, usesOAuth := !k.HasNoLookup, k.Takes(provider.HMAC), k.TokenPath != ""
	// The source's settings describe the provider, which could be any.
	generic := k.Takes(provider.PaymentIDField)
	ownLookup := hasLookup && k.Reconcile.LookupPath == "" // The lookup has no defaults, and is seldom wanted.
	readsAnyAnswer := ownLookup || hasLookup && generic

	add(isNew, basic, "secret")
	add(k.Takes(provider.Capture), basic, "capture")
	add(k.Takes(provider.NotificationURL), basic, "notification_url")
	add(hasHMAC, basic, "hmac.header")
	add(k.Takes(provider.Token), basic, "token.header", "token.id_field")
	add(true, isNew, "description")
	add(hasHMAC, advanced, "hmac.prefix", "hmac.algorithm", "hmac.encoding", "hmac.signed_text",
		"hmac.timestamp_header", "hmac.id_field", "hmac.id_header")
	add(k.Takes(provider.TypeField), advanced, "type_field")
	add(generic, advanced, "payment_id_field")
	add(true, advanced, "keep_headers")
	add(k.Takes(provider.CertificateURL), advanced, "certificate_url")

	add(hasLookup, ownLookup || usesOAuth, "reconcile.token")
	add(hasLookup, ownLookup || k.KnowsAPI(), "reconcile.base_url")
	add(hasLookup && !k.KnowsAPI(), ownLookup, "reconcile.amount_units")
	add(generic || usesOAuth, generic, "reconcile.oauth.client_id")
	add(generic || usesOAuth, generic, "reconcile.oauth.client_secret")
	add(generic, advanced, "reconcile.oauth.token_url")
	add(generic, advanced, "reconcile.oauth.audience")
	add(hasLookup, advanced, "reconcile.every")
	add(hasLookup, advanced, "reconcile.rate_limit")
	add(ownLookup, advanced, "reconcile.lookup_path", "reconcile.token_header",
		"reconcile.status_field", "reconcile.final_statuses")
	for _, mapping := range (webhook.StateMap{}).Mappings() {
		add(readsAnyAnswer, advanced, "reconcile.states."+mapping.Name)
	}
	add(readsAnyAnswer, advanced, "reconcile.amount_field", "reconcile.refunded_field",
		"reconcile.currency_field", "reconcile.currency")
	add(hasLookup, advanced, "reconcile.reference_field")
	add(k.Takes(provider.Settle), advanced, "reconcile.settle")
	add(k.Takes(provider.UnsignedHints), advanced, "unsigned_hints")
	return fields
}

// dropEmptyStates brings the common words back once the last status has been removed from the form. With an empty
// map in their place, every payment would be unknown.
func dropEmptyStates(r *webhook.Reconcile) {
	hasStatuses := func(mapping webhook.StateMapping) bool { return len(mapping.Statuses) > 0 }
	if r != nil && r.States != nil && !slices.ContainsFunc(r.States.Mappings(), hasStatuses) {
		r.States = nil
	}
}
