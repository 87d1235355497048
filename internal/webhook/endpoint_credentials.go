package webhook

import (
	"net/url"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Credentials records which of an endpoint's credentials a tenant key set. All others count as the operator's, and a
// tenant key cannot move those to another host, where the tenant could read them.
//
// Credentials inside the URL need no record, since ResolveURL never carries a stored password or query value to another
// host.
type Credentials struct {
	TenantHeaders  []string `json:"tenant_headers,omitzero" doc:"The headers whose values a tenant key gave, by canonical name."`
	TenantKey      bool     `json:"tenant_key,omitzero" doc:"A tenant key gave the private key of tls."`
	TenantSecret   bool     `json:"tenant_secret,omitzero" doc:"A tenant key gave the client secret of oauth."`
	TenantTokenURL bool     `json:"tenant_token_url,omitzero" doc:"The token URL may reach only what a tenant's URL may."`
}

// Resolve makes settings that a caller gave fit to store in place of stored, which is empty for a new
// endpoint: it cleans them, and puts back the secrets that masks stand for. It returns the new record
// of who set them. A tenant key cannot take a credential of the operator's to another host.
func (s *EndpointSettings) Resolve(
	stored EndpointSettings, record Credentials, byTenant bool,
) (updated Credentials, err error) {
	if s.URL, err = ResolveURL(s.URL, stored.URL); err != nil {
		return updated, err
	}
	if updated.TenantHeaders, err = s.resolveHeaders(stored, record, byTenant); err != nil {
		return updated, err
	}
	// The system's clock is used here, and not the database's, because TLS handshakes check a certificate's dates
	// against it too.
	security, keptKey, err := ZeroIfNull(s.TLS).resolved(ZeroIfNull(stored.TLS), time.Now())
	if err != nil {
		return updated, apperr.Within("tls", err)
	}
	client, keptSecret, err := ZeroIfNull(s.OAuth).resolved(ZeroIfNull(stored.OAuth))
	if err != nil {
		return updated, apperr.Within("oauth", err)
	}
	s.TLS, s.OAuth = NullIfZero(security), NullIfZero(client)

	updated.TenantKey = security.Key != "" && (keptKey && record.TenantKey || !keptKey && byTenant)
	updated.TenantSecret = s.OAuth != nil && (keptSecret && record.TenantSecret || !keptSecret && byTenant)
	// The token URL counts as the tenant's if a tenant key set it, and also if a tenant key moved the endpoint to
	// another host. Otherwise a tenant could have tokens sent to a host of their own from a token server that only the
	// operator may reach.
	if client.TokenURL != ZeroIfNull(stored.OAuth).TokenURL || byTenant && !sameOrigin(s.URL, stored.URL) {
		record.TenantTokenURL = byTenant
	}
	updated.TenantTokenURL = s.OAuth != nil && record.TenantTokenURL
	if byTenant {
		err = s.checkOperatorsStay(stored, updated)
	}
	return updated, err
}

// checkOperatorsStay refuses a tenant key's change that could show the operator's key, secret or token to another
// server.
func (s EndpointSettings) checkOperatorsStay(stored EndpointSettings, owners Credentials) error {
	security, client, storedClient := ZeroIfNull(s.TLS), ZeroIfNull(s.OAuth), ZeroIfNull(stored.OAuth)
	operatorsKey, operatorsSecret := security.Key != "" && !owners.TenantKey, s.OAuth != nil && !owners.TenantSecret
	moved := !sameOrigin(s.URL, stored.URL)
	switch {
	case operatorsKey && moved:
		return apperr.Invalid("tls.key",
			"was set for another host, and does not follow the URL; give it again, or remove tls")
	case operatorsSecret && moved:
		return apperr.Invalid("oauth.client_secret",
			"was set for another host, and does not follow the URL; give it again, or remove oauth")
	case operatorsSecret && client != storedClient:
		return apperr.Invalid("oauth.client_secret",
			"was set for another token URL, client, scope or audience; give it again")
	case operatorsKey && s.OAuth != nil && !sameOrigin(client.TokenURL, storedClient.TokenURL) &&
		!sameOrigin(client.TokenURL, s.URL):
		return apperr.Invalid("oauth.token_url",
			"would get the client certificate, which was set for another host; give tls.key again")
	case security.CA != ZeroIfNull(stored.TLS).CA &&
		(operatorsKey || operatorsSecret || len(s.Headers) > len(owners.TenantHeaders)):
		return apperr.Invalid("tls.ca",
			"decides which server gets the credentials that the operator set; give those again, or ask the operator")
	}
	return nil
}

// KeepAccess copies the stored tls and oauth into settings that replace stored and leave them out. It refuses to if the
// URL moves to another host: a caller who does not mention a credential may not know of it, and would send it there
// unawares.
func (s *EndpointSettings) KeepAccess(stored EndpointSettings) error {
	const remedy = "is stored for another host; give it again, or give {} to remove it"
	address, err := ResolveURL(s.URL, stored.URL)
	switch moved := !sameOrigin(address, stored.URL); {
	case err != nil:
		return err
	case moved && s.TLS == nil && stored.TLS != nil:
		return apperr.Invalid("tls", remedy)
	case moved && s.OAuth == nil && stored.OAuth != nil:
		return apperr.Invalid("oauth", remedy)
	}
	if s.TLS == nil {
		s.TLS = stored.TLS.masked()
	}
	if s.OAuth == nil {
		s.OAuth = stored.OAuth.masked()
	}
	return nil
}

// SameOrigin reports whether two URLs have one scheme, host and port, and so may get the same credentials.
func SameOrigin(a, b *url.URL) bool { return sameOrigin(a.String(), b.String()) }
