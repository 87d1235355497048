package catalog

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Providers seldom sign their headers, so whoever repeats a webhook could add any. These limits keep such a request
// from filling the database.
const (
	maxKeptHeaders = 32
	maxKeptValue   = 1024
)

// keptHeaders returns the headers that an application may need: the provider's own, and those that the source names.
func (p *Adapter) keptHeaders(header http.Header) (kept map[string]string) {
	if len(p.kind.HeaderPrefixes)+len(p.settings.KeepHeaders) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		own := slices.ContainsFunc(p.kind.HeaderPrefixes, func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
		named := slices.ContainsFunc(p.settings.KeepHeaders, func(wanted string) bool {
			return strings.EqualFold(wanted, name)
		})
		if !named && (!own || isCredential(name) || len(name) > provider.MaxSetting || len(kept) >= maxKeptHeaders) {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[name] = webhook.ValidText(p.withoutSecret(strings.Join(header[name], ", ")), maxKeptValue)
	}
	return kept
}

// withoutSecret masks a fixed token that the provider or a proxy has copied into another header.
func (p *Adapter) withoutSecret(value string) string {
	if p.kind.SendsSecret {
		for _, secret := range p.secrets {
			value = strings.ReplaceAll(value, secret, webhook.Mask)
		}
	}
	return value
}

// isCredential matches the headers that authenticate a request. Whoever can read events must not
// get them, or they could send the provider's request again under another id.
func isCredential(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"authorization", "cookie", "signature", "hmac", "token", "secret"},
		func(word string) bool {
			return strings.Contains(name, word)
		})
}

func checkKeptHeaders(s webhook.SourceSettings) error {
	if len(s.KeepHeaders) > maxKeptHeaders {
		return apperr.Invalid("keep_headers", "must list at most %d headers", maxKeptHeaders)
	}
	for i, name := range s.KeepHeaders {
		field := fmt.Sprintf("keep_headers[%d]", i)
		switch lower := strings.ToLower(name); {
		case name == "" || webhook.CheckHeaderName(field, name) != nil:
			return apperr.Invalid(field, "must be the name of a header, such as X-Shop-Id")
		case isCredential(name), strings.EqualFold(name, webhook.ZeroIfNull(s.HMAC).Header),
			strings.EqualFold(name, webhook.ZeroIfNull(s.Token).Header):
			return apperr.Invalid(field, "names a signature or a credential, which is never passed on")
		case slices.Contains(framingHeaders, lower), strings.HasPrefix(lower, "content-"),
			strings.HasPrefix(lower, "webhook-"), strings.HasPrefix(lower, "svix-"):
			return apperr.Invalid(field, "names a header that frames the request or that Chasqui sets itself")
		}
	}
	return nil
}
