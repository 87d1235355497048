package webhook

import (
	"cmp"
	"time"
)

// Scope narrows what a key can do.
type Scope string

// The scopes of keys.
const (
	ScopeFull    Scope = "full"
	ScopeRead    Scope = "read"
	ScopePublish Scope = "publish"
)

// Key describes an API key. One without a tenant is an operator's.
type Key struct {
	ID          string      `json:"id"`
	Name        string      `json:"name"`
	Environment Environment `json:"environment" enum:"test,live"`
	Tenant      string      `json:"tenant,omitzero" doc:"Absent for an operator key."`
	Scope       Scope       `json:"scope" enum:"full,read,publish"`
	CreatedAt   Time        `json:"created_at"`
	RevokedAt   *Time       `json:"revoked_at"`
	Token       string      `json:"key,omitzero" doc:"Only in the answer that creates the key."`
}

// IsOperator reports whether the key reaches every tenant of its environment.
func (k Key) IsOperator() bool { return k.Tenant == "" }

// Actor names the key in the audit log.
func (k Key) Actor() Actor { return Actor{ID: k.ID, Name: k.Name} }

// NewKey is the request to create a key.
type NewKey struct {
	Name  string `json:"name,omitzero"`
	Scope Scope  `json:"scope,omitzero" enum:"full,read"`
}

// Validate checks the request for a key of the given tenant, or of an operator if that is "".
func (n NewKey) Validate(tenant string) error {
	scopes := []Scope{ScopeFull, ScopeRead}
	if tenant == "" {
		scopes = append(scopes, ScopePublish)
	}
	return cmp.Or(CheckNote("name", n.Name), oneOf("scope", n.Scope, scopes...))
}

// Lifetimes of portal links.
const (
	DefaultLinkLife = Duration(15 * time.Minute)
	MaxLinkLife     = Duration(Day)
)

// NewPortalLink is the request for a link into a tenant's portal.
type NewPortalLink struct {
	NewKey
	ExpiresIn Duration `json:"expires_in,omitzero" doc:"15m by default, at most 24h."`
}

// Validate checks the request for a link to the given tenant.
func (n NewPortalLink) Validate(tenant string) error {
	if n.ExpiresIn < 0 || n.ExpiresIn > MaxLinkLife {
		return Invalid("expires_in", "must be more than 0s and at most 24h")
	}
	return n.NewKey.Validate(tenant)
}

// PortalLink signs one browser in to a tenant's portal, once.
type PortalLink struct {
	URL       string `json:"url"`
	ExpiresAt Time   `json:"expires_at"`
}

// Actor is who did something.
type Actor struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// AuditEntry records one administrative act.
type AuditEntry struct {
	Action string  `json:"action" doc:"Such as event.replay or endpoint.update."`
	Actor  Actor   `json:"actor"`
	Tenant string  `json:"tenant,omitzero"`
	Target string  `json:"target" doc:"The id of the event, endpoint, source or key."`
	Detail string  `json:"detail,omitzero"`
	Reason *string `json:"reason"`
	At     Time    `json:"at"`
}

// AuditFilter selects entries of the audit log.
type AuditFilter struct {
	Tenant string `query:"tenant" doc:"Only what was done to this tenant."`
	Paging
}

// TenantEntry is a tenant in the list of tenants.
type TenantEntry struct {
	ID        string `json:"id"`
	CreatedAt Time   `json:"created_at"`
}

// TenantFilter selects tenants.
type TenantFilter struct {
	ID string `query:"id"`
	Paging
}
