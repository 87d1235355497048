package provider

import (
	"regexp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Kind says all that the rest of Chasqui knows about a provider. Validation, warnings, the console's form, the
// command line's help and the API's description are derived from it. Only Name, Title and New are required.
type Kind struct {
	// Name is the value of a source's setting provider. It is stored, so it never changes.
	Name string
	// Title is the name as people write it.
	Title string
	// New takes settings that have their defaults, and the secrets that a webhook may be signed with.
	// There may be no secret yet. Its error names the setting or the secret that cannot work.
	New func(s webhook.SourceSettings, secrets []string) (Provider, error)
	// Settings lists which of the settings that only some providers have apply to this one.
	Settings []Setting
	// Help explains settings in the console's form, by their names in the API, in place of the general hint.
	Help map[string]string
	// Warnings names the settings that are valid but probably cannot work, for reasons of this provider's own.
	Warnings func(s webhook.SourceChange, env webhook.Environment) []webhook.Warning
	// Sample makes up the provider's own webhooks. Without it, `chasqui sample --provider` does not offer them.
	Sample *Sampler

	// TakesPublicKey is set where the secret may be an Ed25519 public key of Standard Webhooks.
	TakesPublicKey bool
	// SendsSecret is set where a webhook carries the secret itself, and no signature of its body.
	SendsSecret bool
	// HeaderPrefixes begin the names of the provider's own headers, which are passed on to the application.
	HeaderPrefixes []string

	// Reconcile holds the defaults of the provider's lookup. Without a LookupPath, each source describes its own.
	Reconcile webhook.Reconcile
	// HasNoLookup is set where the provider cannot be asked about a payment, and is therefore a Folder.
	HasNoLookup bool
	// Lists is set where the provider is a Lister.
	Lists bool
	// Searches is set where the provider is a Searcher, and reports whether a search can work with a source's settings.
	Searches func(webhook.Reconcile) bool
	// ListPreamble is how many requests catch-up can make before it reaches the list itself. Catch-up goes on if
	// those are refused, so the trial of a token would prove nothing if it stopped at them.
	ListPreamble int
	// Sandbox is the base_url for test money, if that is not the default one.
	Sandbox string

	// TokenPath is the route under base_url that gives OAuth tokens, if the provider has one.
	TokenPath string
	// TokenMode says whether a token is for live or for test money, and returns "" if its spelling does not tell.
	TokenMode func(token string) webhook.Environment
	// UnfitTokens are the other credentials that the provider gives out beside the one that lookups need.
	UnfitTokens []UnfitToken
	// CheckCredentials refuses credentials that cannot work for a reason that the token's spelling alone does not show.
	CheckCredentials func(API) error
	// UntriedPermissions is a sentence that begins with "That", and says what the token needs beyond what a trial of
	// it shows. By default it speaks of refunds and disputes.
	UntriedPermissions string
}

// Setting is the name in the API of a setting that only some providers have. The catalog refuses it for the others.
type Setting string

// The settings that a Kind can list.
const (
	TypeField       Setting = "type_field"
	PaymentIDField  Setting = "payment_id_field"
	HMAC            Setting = "hmac"
	Token           Setting = "token"
	UnsignedHints   Setting = "unsigned_hints" // The provider must be a Hinter.
	Capture         Setting = "capture"
	NotificationURL Setting = "notification_url"
	CertificateURL  Setting = "certificate_url"
	Settle          Setting = "reconcile.settle"
	// Account is given with a watch or a lookup, for a payment of another account than the token's own.
	Account Setting = "account"
)

// Takes reports whether a setting applies to the provider.
func (k Kind) Takes(setting Setting) bool { return slices.Contains(k.Settings, setting) }

// KnowsAPI reports whether Chasqui knows where the provider's API is and how it writes amounts.
// Otherwise a source that looks payments up must give base_url and amount_units.
func (k Kind) KnowsAPI() bool { return k.Reconcile.BaseURL != "" }

// UnfitToken is a kind of credential that is easily taken for the token. The provider would answer
// it with a bare 401 or 404, which does not tell a person what they have mixed up.
type UnfitToken struct {
	Spelling *regexp.Regexp
	// Cause goes on from the setting's name: it says what the credential is, and what to give instead.
	Cause string
}

// Unfit describes the tokens that match a regular expression.
func Unfit(spelling, cause string) UnfitToken { return UnfitToken{regexp.MustCompile(spelling), cause} }

// ModeIn returns a TokenMode for tokens that have their mode in the first group of a regular expression.
// Any word there but "live" stands for test money.
func ModeIn(spelling string) func(token string) webhook.Environment {
	pattern := regexp.MustCompile(spelling)
	return func(token string) webhook.Environment {
		switch match := pattern.FindStringSubmatch(token); {
		case match == nil:
			return ""
		case match[1] == "live":
			return webhook.Live
		}
		return webhook.Test
	}
}
