package catalog

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Limits of settings.
const (
	maxSecret = 4096 // also of a token
	minRate   = 0.001
	maxRate   = 100_000
)

// The limits on a source's reconcile settings.
const (
	MaxList    = 32
	MaxEvery   = webhook.Duration(webhook.Day)
	MaxRecheck = webhook.Duration(730 * webhook.Day)
)

// Validate refuses settings that cannot work, and names the field. The secret may be "" (not set yet).
// No error repeats a value, so none can show a secret or token.
func Validate(s webhook.SourceSettings, secret string) error {
	k, err := knownKind(s.Provider)
	if err != nil {
		return err
	}
	s = WithDefaults(s)
	err = cmp.Or(
		webhook.CheckNote("description", s.Description), checkReading(k, s), checkKeptHeaders(s),
		checkReconcile(s.Reconcile), checkApplicable(k, s),
	)
	if err != nil {
		return err
	}
	if !webhook.IsLine(secret, maxSecret) || strings.TrimSpace(secret) != secret {
		return apperr.Invalid("secret", "must be one line of at most %d bytes, without spaces around it", maxSecret)
	}
	_, err = New(s, secret)
	return err
}

// checkApplicable refuses a setting that the provider would silently ignore.
func checkApplicable(k provider.Kind, s webhook.SourceSettings) error {
	return cmp.Or(
		checkTaken(k, provider.TypeField, s.TypeField != ""),
		checkTaken(k, provider.PaymentIDField, len(s.PaymentIDField) > 0),
		checkTaken(k, provider.HMAC, s.HMAC != nil),
		checkTaken(k, provider.Token, s.Token != nil),
		checkTaken(k, provider.UnsignedHints, s.UnsignedHints),
		checkTaken(k, provider.Capture, s.Capture != ""),
		checkTaken(k, provider.NotificationURL, s.NotificationURL != ""),
		checkTaken(k, provider.CertificateURL, s.CertificateURL != ""),
		checkTaken(k, provider.Settle, webhook.ZeroIfNull(s.Reconcile).Settle != ""),
	)
}

// CheckAccount refuses an account for a provider whose lookups have none.
func CheckAccount(s webhook.SourceSettings, account string) error {
	return checkTaken(KindOf(s.Provider), provider.Account, account != "")
}

func checkTaken(k provider.Kind, setting provider.Setting, isGiven bool) error {
	if !isGiven || k.Takes(setting) {
		return nil
	}
	field, names := string(setting), namesTaking(setting)
	if len(names) == 1 {
		return apperr.Invalid(field, "applies only to the provider %s", names[0])
	}
	return apperr.Invalid(field, "applies only to the providers %s", sentenceList(names, "and"))
}

func checkReading(k provider.Kind, s webhook.SourceSettings) error {
	switch {
	case s.UnsignedHints && k.Takes(provider.UnsignedHints) && s.Reconcile == nil:
		return apperr.Invalid("unsigned_hints", "needs reconcile, since such a request only causes a lookup")
	case s.Capture != "" && s.Capture != webhook.AutomaticCapture && s.Capture != webhook.ManualCapture:
		return apperr.Invalid("capture", "must be automatic or manual")
	case len(s.PaymentIDField) > MaxList:
		return apperr.Invalid("payment_id_field", "must list at most %d paths", MaxList)
	}
	err := provider.CheckPath("type_field", s.TypeField)
	for _, path := range s.PaymentIDField {
		err = cmp.Or(err, provider.CheckPath("payment_id_field", cmp.Or(path, ".")))
	}
	return err
}

func checkReconcile(r *webhook.Reconcile) error {
	if r == nil {
		return nil
	}
	return apperr.Within("reconcile", cmp.Or(
		checkBaseURL(r.BaseURL),
		checkToken(r),
		checkPace(r),
		checkLookupPath(r.LookupPath),
		provider.CheckPath("status_field", r.StatusField),
		checkLists(r),
		checkHeaders(r),
		checkRecheck(r.Recheck),
		checkShape(r),
	))
}

func checkBaseURL(base string) error {
	if base == "" {
		return apperr.Invalid("base_url", "is required for this provider: give the URL of its API")
	}
	parsed, err := webhook.ParseURL("base_url", base)
	if err == nil && (parsed.User != nil || parsed.RawQuery != "" || parsed.ForceQuery) {
		return apperr.Invalid("base_url",
			"cannot have a user, a password or a query: credentials go in token, and a query in lookup_path")
	}
	return err
}

// framingHeaders cannot carry a token: the HTTP client sets or drops them.
var framingHeaders = []string{
	"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "trailer", "accept-encoding",
}

func checkToken(r *webhook.Reconcile) error {
	switch {
	case r.Token == "" && r.OAuth == nil:
		return apperr.Invalid("token", "is required: give a key that may read the provider's payments, or oauth")
	case r.Token != "" && r.OAuth != nil:
		return apperr.Invalid("token", "cannot be used together with oauth; remove one of them")
	case !webhook.IsLine(r.Token, maxSecret) || strings.TrimSpace(r.Token) != r.Token:
		return apperr.Invalid("token", "must be one line of at most %d bytes, without spaces around it", maxSecret)
	case slices.Contains(framingHeaders, strings.ToLower(r.TokenHeader)):
		return apperr.Invalid("token_header", "cannot be a header that frames the request")
	case r.OAuth != nil:
		if err := r.OAuth.Validate(); err != nil {
			return apperr.Within("oauth", err)
		}
	}
	return webhook.CheckHeaderName("token_header", r.TokenHeader)
}

func checkPace(r *webhook.Reconcile) error {
	if r.Every < webhook.MinEvery || r.Every > MaxEvery {
		return apperr.Invalid("every", "must be from %s to 1d", webhook.MinEvery)
	}
	if inRange := r.RateLimit >= minRate && r.RateLimit <= maxRate; !inRange {
		return apperr.Invalid("rate_limit", "must be from %g to %d requests a second", minRate, maxRate)
	}
	return nil
}

func checkLookupPath(route string) error {
	if route == "" {
		return apperr.Invalid("lookup_path", "is required for this provider: give a route such as /v1/payments/{id}")
	}
	path, _, _ := strings.Cut(route, "?")
	segments := strings.Split(path, "/")
	filled := strings.Replace(route, provider.IDPlaceholder, "id", 1)
	if !strings.Contains(path, provider.IDPlaceholder) || strings.ContainsAny(filled, "{}") {
		return apperr.Invalid("lookup_path",
			"must have {id} once in its path, as in /v1/payments/{id} or /orders/{id}.json")
	}
	_, err := url.ParseRequestURI(filled)
	if err != nil || len(route) > webhook.MaxURL || !routeText.MatchString(filled) ||
		strings.HasPrefix(route, "//") || slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return apperr.Invalid("lookup_path",
			"must be a percent-encoded path under base_url of at most %d bytes that begins with one /, without a fragment", webhook.MaxURL)
	}
	return nil
}

// routeText is what net/url sends as it stands. Anything else makes it encode the path anew,
// which would turn an escaped slash in a payment's id into a real one.
var routeText = regexp.MustCompile(`^/[\w\-.~!$&'()*+,;=:@%/?\[\]]*$`)

func checkLists(r *webhook.Reconcile) error {
	switch {
	case len(r.FinalStatuses) == 0 || len(r.FinalStatuses) > MaxList:
		return apperr.Invalid("final_statuses",
			"must list 1 to %d statuses after which a payment needs no more lookups", MaxList)
	case len(r.ChangeFields) > MaxList:
		return apperr.Invalid("change_fields", "must list at most %d paths", MaxList)
	}
	for i, status := range r.FinalStatuses {
		if !provider.IsStatus(status) {
			return apperr.Invalid(fmt.Sprintf("final_statuses[%d]", i), "must be one line of 1 to %d bytes",
				webhook.MaxName)
		}
	}
	for i, path := range r.ChangeFields {
		if err := provider.CheckPath(fmt.Sprintf("change_fields[%d]", i), cmp.Or(path, ".")); err != nil {
			return err
		}
	}
	return nil
}

func checkHeaders(r *webhook.Reconcile) error {
	for name := range r.Headers {
		if strings.EqualFold(name, cmp.Or(r.TokenHeader, "Authorization")) ||
			strings.EqualFold(name, "Accept-Encoding") {
			return apperr.Invalid("headers", "%s is set by the sender; leave it out", name)
		}
	}
	return r.Headers.Validate()
}

func checkRecheck(ages []webhook.Duration) error {
	rising := slices.IsSorted(ages) && len(slices.Compact(slices.Clone(ages))) == len(ages)
	if len(ages) > MaxList || !rising ||
		len(ages) > 0 && (ages[0] < webhook.MinEvery || ages[len(ages)-1] > MaxRecheck) {
		return apperr.Invalid("recheck", `must be at most %d rising ages from %s to 730d, such as ["1h","1d","7d"]`,
			MaxList, webhook.MinEvery)
	}
	return nil
}

func checkShape(r *webhook.Reconcile) error {
	_, knownCurrency := money.Decimals(strings.ToUpper(r.Currency))
	switch {
	case !slices.Contains([]webhook.AmountUnits{"", webhook.MinorUnits, webhook.MajorUnits}, r.AmountUnits):
		return apperr.Invalid("amount_units", "must be minor (1250) or major (12.50)")
	case r.Currency != "" && !knownCurrency:
		return apperr.Invalid("currency", "must be a code of ISO 4217, such as BRL")
	case !slices.Contains([]webhook.SettleUnder{"", webhook.SettleOrders, webhook.SettlePayments}, r.Settle):
		return apperr.Invalid("settle", "must be orders or payments")
	}
	return cmp.Or(
		provider.CheckPath("amount_field", r.AmountField), provider.CheckPath("refunded_field", r.RefundedField),
		provider.CheckPath("currency_field", r.CurrencyField), provider.CheckPath("reference_field", r.ReferenceField),
		checkStates(webhook.ZeroIfNull(r.States)),
	)
}

func checkStates(states webhook.StateMap) error {
	for _, mapping := range states.Mappings() {
		if len(mapping.Statuses) > MaxList {
			return apperr.Invalid("states."+mapping.Name, "must list at most %d statuses", MaxList)
		}
		for i, status := range mapping.Statuses {
			field := fmt.Sprintf("states.%s[%d]", mapping.Name, i)
			if !provider.IsStatus(status) {
				return apperr.Invalid(field, "must be one line of 1 to %d bytes", webhook.MaxName)
			}
			if first, _ := states.Find(status); first.Name != mapping.Name {
				return apperr.Invalid(field, "is under %s too, and a status can have only one state", first.Name)
			}
		}
	}
	return nil
}
