package store

import (
	"context"
	"fmt"

	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Fingerprints has a text for each setting that is shown masked, under the setting's name in the API. The text
// changes when the hidden value does, which the mask cannot show, and gives nothing of the value away.
type Fingerprints map[string]string

// fingerprints binds each value to its owner, so that nobody can see that two of them have the same secret.
func (s *Store) fingerprints(name webhook.Tenant, id string, hidden map[string]string) Fingerprints {
	all := Fingerprints{}
	for setting, value := range hidden {
		all[setting] = s.vault.Fingerprint(fmt.Appendf(nil, "%q %q %q %q", name, id, setting, value))
	}
	return all
}

// ifMasked returns "" for a URL that is shown whole.
func ifMasked(address string, masked func(string) string) string {
	if masked(address) == address {
		return ""
	}
	return address
}

// FingerprintEndpoint takes the unmasked settings of one of a tenant's endpoints.
func (s *Store) FingerprintEndpoint(name webhook.Tenant, id string, settings webhook.EndpointSettings) Fingerprints {
	client := webhook.ZeroIfNull(settings.OAuth)
	return s.fingerprints(name, id, map[string]string{
		"url":                 ifMasked(settings.URL, mask.Password),
		"headers":             fmt.Sprintf("%q", map[string]string(settings.Headers)),
		"tls.key":             webhook.ZeroIfNull(settings.TLS).Key,
		"oauth.token_url":     ifMasked(client.TokenURL, mask.URL),
		"oauth.client_secret": client.ClientSecret,
	})
}

// FingerprintSource takes the unmasked settings of one of a tenant's sources.
func (s *Store) FingerprintSource(name webhook.Tenant, id string, settings webhook.SourceSettings) Fingerprints {
	lookups := webhook.ZeroIfNull(settings.Reconcile)
	client := webhook.ZeroIfNull(lookups.OAuth)
	credentials := lookups.Token + "\n" + client.ClientSecret // Setting one of them can drop the other.
	return s.fingerprints(name, id, map[string]string{
		"reconcile":                     credentials,
		"reconcile.token":               credentials,
		"reconcile.oauth.client_secret": credentials,
		"reconcile.oauth.token_url":     ifMasked(client.TokenURL, mask.URL),
	})
}

// EndpointFingerprints are those of what is stored now.
func (s *Store) EndpointFingerprints(ctx context.Context, name webhook.Tenant, id string) (f Fingerprints, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		e, err := r.endpoint(name, id)
		if err == nil {
			f = s.FingerprintEndpoint(name, id, e.Config.EndpointSettings)
		}
		return err
	})
	return f, err
}

// SourceFingerprints are those of what is stored now.
func (s *Store) SourceFingerprints(ctx context.Context, name webhook.Tenant, id string) (f Fingerprints, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		source, err := r.sourceEvenIfDamaged(name, id)
		if err == nil {
			f = s.FingerprintSource(name, id, source.Config.SourceSettings)
		}
		return err
	})
	return f, err
}
