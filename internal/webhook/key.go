package webhook

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// Scope narrows what a key can do.
type Scope string

// The scopes of keys.
const (
	ScopeFull    Scope = "full"
	ScopeRead    Scope = "read"
	ScopeSupport Scope = "support"
	ScopePublish Scope = "publish"
)

// Key describes an API key. One without a tenant is an operator's.
type Key struct {
	ID          string      `json:"id" doc:"Names the key in lists and in the audit log. It is not secret."`
	Name        string      `json:"name" doc:"The label that the key was given."`
	Environment Environment `json:"environment" enum:"test,live" doc:"The only environment that the key reaches."`
	Tenant      string      `json:"tenant,omitzero" doc:"The only tenant that the key reaches; absent for an operator key."`
	Scope       Scope       `json:"scope" enum:"full,read,support,publish" doc:"With read, the key changes nothing and sees payloads, but none of Chasqui's secrets. With support, it also replays, recovers and dismisses, and sees no payload, state data or answer. With publish, it only publishes events and puts states."`
	CreatedAt   Time        `json:"created_at" doc:"When the key was created."`
	RevokedAt   *Time       `json:"revoked_at" doc:"When the key was revoked; null if it has not been."`
	ExpiresAt   *Time       `json:"expires_at" doc:"From when the key is refused; null if it does not expire."`
	LastUsedAt  *Time       `json:"last_used_at" doc:"When the key, or a session made from it, was last used, to within about a minute; null if no use is known."`
	Token       string      `json:"key,omitzero" doc:"The bearer token. Only in the answer that creates the key."`
	// Link has the options of the portal link or console link that opened this session, if one did.
	Link LinkOptions `json:"-"`
}

// ErrKeyExpired is the cause of the error that an expired key gets, as do the links and sessions made from it.
var ErrKeyExpired = errors.New("the key has expired")

// CheckExpiry refuses a key whose time is up.
func (k Key) CheckExpiry(now time.Time) error {
	if k.ExpiresAt == nil || now.Before(k.ExpiresAt.Std()) {
		return nil
	}
	return &apperr.Error{
		Code: apperr.CodeUnauthorized, Cause: ErrKeyExpired,
		Message: "the key expired at " + k.ExpiresAt.String() + "; get a new one from the operator",
	}
}

// IsOperator reports whether the key reaches every tenant of its environment.
func (k Key) IsOperator() bool { return k.Tenant == "" }

// Actor names the key in the audit log.
func (k Key) Actor() Actor { return Actor{ID: k.ID, Name: k.Name} }

// MaxKeyLife is the longest life of a key that expires.
const MaxKeyLife = Duration(3650 * Day)

// NewKey is the request to create a key.
type NewKey struct {
	Name      string    `json:"name,omitzero" doc:"A label, which the audit log shows beside what is done."`
	Scope     Scope     `json:"scope,omitzero" enum:"full,read,support" doc:"With read, its holder changes nothing and sees payloads, but none of Chasqui's secrets. With support, they also replay, recover and dismiss, and see no payload. full by default."`
	ExpiresIn *Duration `json:"expires_in,omitzero" doc:"How long the key works, such as 90d; at most 3650d. By default it does not expire."`
}

// Validate checks the request for a key of the given tenant, or of an operator if that is "".
func (n NewKey) Validate(tenant string) error {
	if life := n.ExpiresIn; life != nil && (*life <= 0 || *life > MaxKeyLife) {
		return apperr.Invalid("expires_in", "must be more than 0s and at most 3650d; leave it out for no expiry")
	}
	scopes := []Scope{ScopeFull, ScopeRead, ScopeSupport}
	if tenant == "" {
		scopes = append(scopes, ScopePublish)
	}
	return cmp.Or(CheckNote("name", n.Name), oneOf("scope", n.Scope, scopes...))
}

// Lifetimes of portal links and console links.
const (
	DefaultLinkLife = Duration(15 * time.Minute)
	MaxLinkLife     = Duration(Day)
)

// LinkOptions fit a session to the application that has sent its reader.
type LinkOptions struct {
	Locale    string `json:"locale,omitzero" doc:"The reader's language, such as es or pt-BR. The nearest of English, Spanish and Portuguese is used; the browser's by default."`
	ReturnURL string `json:"return_url,omitzero" doc:"A page of yours, to which a link leads back, also once the session has ended."`
}

// maxLocale is the length that BCP 47 asks to be allowed for.
const maxLocale = 35

func (o LinkOptions) validate() error {
	if len(o.Locale) > maxLocale || o.Locale != "" && !Spelling("-_").Allows(o.Locale) {
		return apperr.Invalid("locale", "must be a language tag, such as es or pt-BR")
	}
	if o.ReturnURL != "" && !IsPage(o.ReturnURL) {
		return apperr.Invalid("return_url",
			"must be an http or https URL of at most %d bytes, without a user or a password", MaxReturnURL)
	}
	return nil
}

// MaxReturnURL is the longest return_url, in bytes. The URL is kept in a cookie, and must fit in one.
const MaxReturnURL = 1000

// IsPage reports whether a browser can safely be linked to an address. Unlike an endpoint's URL, it can have a
// fragment.
func IsPage(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && httpScheme.MatchString(address) && parsed.Hostname() != "" && parsed.User == nil &&
		IsLine(address, MaxReturnURL)
}

// NewPortalLink is the request for a link into a tenant's portal.
type NewPortalLink struct {
	NewKey
	// ExpiresIn shadows that of NewKey, since it is the life of the link and not of the rights that it gives.
	ExpiresIn Duration `json:"expires_in,omitzero" doc:"How long the link can be opened; 15m by default, at most 24h."`
	LinkOptions
}

// Validate checks the request for a link to the given tenant.
func (n NewPortalLink) Validate(tenant string) error {
	return cmp.Or(checkLinkLife(n.ExpiresIn), n.NewKey.Validate(tenant), n.validate())
}

// NewConsoleLink is the request for a link that signs a member of the operator's staff in.
type NewConsoleLink struct {
	Name      string   `json:"name" doc:"The person, as the audit log is to name them."`
	Scope     Scope    `json:"scope" enum:"full,read,support" doc:"The session has the rights of an operator key with this scope."`
	ExpiresIn Duration `json:"expires_in,omitzero" doc:"How long the link can be opened; 15m by default, at most 24h."`
	LinkOptions
}

// Validate checks the request. The scope has no default, so that a mistake cannot give someone every right.
func (n NewConsoleLink) Validate() error {
	switch {
	case strings.TrimSpace(n.Name) == "":
		return apperr.Invalid("name", "is required: the person, as the audit log is to name them")
	case n.Scope == "":
		return apperr.Invalid("scope", "is required: full, read or support")
	}
	return cmp.Or(CheckNote("name", n.Name), oneOf("scope", n.Scope, ScopeFull, ScopeRead, ScopeSupport),
		checkLinkLife(n.ExpiresIn), n.validate())
}

func checkLinkLife(life Duration) error {
	if life < 0 || life > MaxLinkLife {
		return apperr.Invalid("expires_in", "must be more than 0s and at most 24h")
	}
	return nil
}

// PortalLink signs one browser in, once: to a tenant's portal, or to the operator's console.
type PortalLink struct {
	URL       string `json:"url" doc:"The link, which works once. Treat it as a secret."`
	ExpiresAt Time   `json:"expires_at" doc:"When the link stops working if nobody has opened it."`
}

// Actor is who did something.
type Actor struct {
	ID   string `json:"id" doc:"The id of the key that was used."`
	Name string `json:"name" doc:"The name of that key, or the one in the portal link or console link that it made."`
}

// AuditEntry records one administrative act.
type AuditEntry struct {
	Action string  `json:"action" doc:"What was done, such as event.replay or endpoint.update."`
	Actor  Actor   `json:"actor" doc:"Who did it."`
	Tenant string  `json:"tenant,omitzero" doc:"The tenant that it was done to; absent if there is none, as for an operator key."`
	Target string  `json:"target" doc:"The id of the event, endpoint, source or key; for a console link, the person."`
	Detail string  `json:"detail,omitzero" doc:"More about the act, such as the names of the changed fields."`
	Reason *string `json:"reason" doc:"The reason that the actor gave; null if there was none."`
	At     Time    `json:"at" doc:"When it was done."`
}

// AuditFilter selects entries of the audit log.
type AuditFilter struct {
	Tenant string `query:"tenant" doc:"Only what was done to this tenant, which may since have been deleted."`
	Since  Time   `query:"since" doc:"Done at or after this time."`
	Until  Time   `query:"until" doc:"Done before this time."`
	Paging
}
