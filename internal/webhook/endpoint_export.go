package webhook

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
)

// MaxPreviousSecrets bounds the old secrets that sign beside the current one.
const MaxPreviousSecrets = 4

// ExportQuery selects a page of an export of endpoints.
type ExportQuery struct {
	Tenant  string `query:"tenant" doc:"Only the endpoints of this tenant."`
	Secrets bool   `query:"secrets" doc:"Include signing secrets, private keys, passwords and the values of headers."`
	Paging
}

// ExportedEndpoint is an endpoint as an import reads it.
type ExportedEndpoint struct {
	Tenant string `json:"tenant" doc:"The merchant."`
	ID     string `json:"id" doc:"The endpoint's id."`
	EndpointChange
	Carried *Carried `json:"carried,omitzero" doc:"What the endpoint has beside its settings. Absent if it is damaged."`
	Damaged bool     `json:"damaged,omitzero" doc:"Its stored settings cannot be read, so none are given."`
}

// Carried is what an endpoint needs, beside its settings, to behave the same on another server.
type Carried struct {
	DefaultSchedule Schedule         `json:"default_schedule,omitzero" doc:"The schedule that it got from its server. It becomes its own if the new server's differs."`
	DefaultTimeout  *Duration        `json:"default_timeout,omitzero" doc:"The timeout that it got from its server. It becomes its own if the new server's differs."`
	PreviousSecrets []PreviousSecret `json:"previous_secrets,omitzero" doc:"The secrets that still sign after a rotation, newest first."`
	DisabledReason  DisabledReason   `json:"disabled_reason,omitzero" enum:"gone,failing" doc:"The rule that disabled it."`
	TenantURL       bool             `json:"tenant_url,omitzero" doc:"A tenant key set the URL, which narrows what it may reach."`
	Credentials
}

// PreviousSecret is a replaced secret that still signs.
type PreviousSecret struct {
	Secret string `json:"secret" doc:"The secret, or the private key."`
	Until  Time   `json:"until" doc:"When it stops signing."`
}

// Validate checks all but whether the previous secrets fit the endpoint's format.
func (c Carried) Validate() error {
	if len(c.PreviousSecrets) > MaxPreviousSecrets || !slices.IsSortedFunc(c.PreviousSecrets,
		func(a, b PreviousSecret) int { return b.Until.Std().Compare(a.Until.Std()) }) {
		return apperr.Invalid("carried.previous_secrets", "must be at most %d, with the one that ends last first",
			MaxPreviousSecrets)
	}
	return oneOf("carried.disabled_reason", c.DisabledReason, DisabledGone, DisabledFailing)
}

// WithoutSecrets leaves the signing secrets out, since the mask itself would be a valid one under an HMAC. The other
// secrets get masks, which no import takes for values.
func (e ExportedEndpoint) WithoutSecrets() ExportedEndpoint {
	if e.Damaged {
		return e
	}
	carried := *e.Carried
	e.EndpointSettings, e.Secret, e.Carried, carried.PreviousSecrets = e.Masked(), "", &carried, nil
	e.URL = mask.URL(e.URL)
	return e
}

// KeepingDefaults returns the import with the defaults of an exported endpoint's old server as its own settings, where
// this server's differ. Where they agree the endpoint goes on following its server.
func (i EndpointImport) KeepingDefaults(here Defaults) EndpointImport {
	old := ZeroIfNull(i.Carried)
	if i.Schedule == nil && !slices.Equal(old.DefaultSchedule, here.Schedule) {
		i.Schedule = old.DefaultSchedule
	}
	if i.Timeout == nil && ZeroIfNull(old.DefaultTimeout) != here.Timeout {
		i.Timeout = old.DefaultTimeout
	}
	return i
}
