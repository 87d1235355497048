// Package catalog finds a source's provider by its name, checks its settings and fills in their defaults.
package catalog

import (
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/adyen"
	"github.com/chasqui-hooks/chasqui/internal/provider/chasqui"
	"github.com/chasqui-hooks/chasqui/internal/provider/github"
	"github.com/chasqui-hooks/chasqui/internal/provider/hmac"
	"github.com/chasqui-hooks/chasqui/internal/provider/mercadopago"
	"github.com/chasqui-hooks/chasqui/internal/provider/mollie"
	"github.com/chasqui-hooks/chasqui/internal/provider/paddle"
	"github.com/chasqui-hooks/chasqui/internal/provider/paypal"
	"github.com/chasqui-hooks/chasqui/internal/provider/razorpay"
	"github.com/chasqui-hooks/chasqui/internal/provider/shopify"
	"github.com/chasqui-hooks/chasqui/internal/provider/square"
	"github.com/chasqui-hooks/chasqui/internal/provider/standard"
	"github.com/chasqui-hooks/chasqui/internal/provider/stripe"
	"github.com/chasqui-hooks/chasqui/internal/provider/token"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// kinds is the catalog, in the order in which people are shown it. A new provider needs a line here.
var kinds = []provider.Kind{
	chasqui.Kind,
	standard.Kind,
	stripe.Kind,
	mercadopago.Kind,
	paypal.Kind,
	adyen.Kind,
	mollie.Kind,
	paddle.Kind,
	razorpay.Kind,
	square.Kind,
	github.Kind,
	shopify.Kind,
	hmac.Kind,
	token.Kind,
}

// Kinds lists the providers that a source can have.
func Kinds() []provider.Kind { return slices.Clone(kinds) }

// KindOf returns the provider of that name, or the zero Kind, which has no settings and no defaults.
func KindOf(name string) provider.Kind {
	for _, k := range kinds {
		if k.Name == name {
			return k
		}
	}
	return provider.Kind{}
}

// knownKind is KindOf for a name that a caller has given.
func knownKind(name string) (provider.Kind, error) {
	if k := KindOf(name); k.Name != "" {
		return k, nil
	}
	return provider.Kind{}, apperr.Invalid("provider", "must be one of %s", strings.Join(Names(), ", "))
}

// Names lists the names of all providers.
func Names() []string { return NamesWhere(func(provider.Kind) bool { return true }) }

// NamesWhere lists the names of the providers that meet a condition.
func NamesWhere(meets func(provider.Kind) bool) (names []string) {
	for _, k := range kinds {
		if meets(k) {
			names = append(names, k.Name)
		}
	}
	return names
}

func namesTaking(setting provider.Setting) []string {
	return NamesWhere(func(k provider.Kind) bool { return k.Takes(setting) })
}

// CatchesUp reports whether a source has a list of events or changes to read.
func CatchesUp(s webhook.SourceSettings) bool { return KindOf(s.Provider).Lists && s.Reconcile != nil }

// Searches reports whether a source can find payments by their reference.
func Searches(s webhook.SourceSettings) bool {
	searches := KindOf(s.Provider).Searches
	return searches != nil && s.Reconcile != nil && searches(*WithDefaults(s).Reconcile)
}

// HelpVariables returns the lists of providers that the tags of flags and of the API's fields name as ${variable},
// so that no help has to be edited for a new provider. Those that take a setting are under, say, ${takes_capture}.
func HelpVariables() map[string]string {
	needsUnits := func(k provider.Kind) bool { return !k.KnowsAPI() && !k.HasNoLookup }
	variables := map[string]string{
		"providers":     sentenceList(Names(), "or"),
		"provider_enum": strings.Join(Names(), ","),
		"needs_units":   sentenceList(NamesWhere(needsUnits), "and"),
	}
	for _, k := range kinds {
		for _, setting := range k.Settings {
			name := "takes_" + strings.ReplaceAll(string(setting), ".", "_")
			variables[name] = sentenceList(namesTaking(setting), "and")
		}
	}
	return variables
}

// sentenceList joins names as in "a, b and c".
func sentenceList(names []string, conjunction string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}
