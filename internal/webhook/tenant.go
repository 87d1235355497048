package webhook

import (
	"cmp"
	"encoding/json"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// MaxMetadata is the size of a tenant's metadata, in bytes of JSON.
const MaxMetadata = 4 << 10

// TenantEntry is a tenant as the operator sees it.
type TenantEntry struct {
	ID string `json:"id" doc:"The tenant's id."`
	TenantProfile
	CreatedAt Time `json:"created_at" doc:"When the tenant was first used."`
}

// TenantProfile is what the operator notes about a tenant. Notices about the tenant carry it.
type TenantProfile struct {
	Name     string          `json:"name,omitzero" doc:"The merchant's name."`
	Metadata json.RawMessage `json:"metadata,omitzero" doc:"Any JSON object, such as the address at which to write to the merchant. Tenant keys never see it."`
}

// Validate checks the name and the metadata.
func (p TenantProfile) Validate() error {
	if len(p.Metadata) > MaxMetadata {
		return apperr.Invalid("metadata", "must be at most %d bytes", MaxMetadata)
	}
	return cmp.Or(CheckNote("name", p.Name), checkObject("metadata", p.Metadata))
}

// TenantFilter selects tenants.
type TenantFilter struct {
	ID     string `query:"id" doc:"Only the tenant with this id."`
	Search string `query:"search" doc:"Only the tenants whose id or name holds this text, whatever its capitals and accents."`
	Paging
}

// SearchForm returns a name without its capitals and accents, which people leave out when they search.
func SearchForm(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(strings.TrimSpace(name)))
}
