package provider

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Limits of settings.
const (
	maxSetting = 256 // bytes of a path, header name, prefix or signed text
	maxURL     = 2048
	maxSecret  = 4096 // also of a token
	maxList    = 32
	minRate    = 0.001
	maxRate    = 100_000
)

// Validate refuses settings that cannot work, and names the field. The secret may be "" (not set yet).
// No error repeats a value, so none can show a secret or token.
func Validate(s webhook.SourceSettings, secret string) error {
	k, err := kindOf(s.Provider)
	if err != nil {
		return err
	}
	s = WithDefaults(s)
	if err := cmp.Or(webhook.CheckNote("description", s.Description), checkReading(k, s), checkKeptHeaders(s), checkReconcile(s.Reconcile)); err != nil {
		return err
	}
	if secret == "" {
		return nil
	}
	if !isLine(secret, maxSecret) || strings.TrimSpace(secret) != secret {
		return webhook.Invalid("secret", "must be one line of at most %d bytes, without spaces around it", maxSecret)
	}
	_, err = k.newReader(s, []string{secret})
	return err
}

func checkReading(k *kind, s webhook.SourceSettings) error {
	switch {
	case !k.fieldsAreSettings && s.TypeField != "":
		return webhook.Invalid("type_field", "applies only to the providers standard and hmac")
	case !k.fieldsAreSettings && s.PaymentIDField != "":
		return webhook.Invalid("payment_id_field", "applies only to the providers standard and hmac")
	case k == &customHMAC:
		if _, err := newScheme(s.HMAC); err != nil {
			return err
		}
	case s.HMAC != nil:
		return webhook.Invalid("hmac", "applies only to the provider hmac")
	}
	return cmp.Or(checkPath("type_field", s.TypeField), checkPath("payment_id_field", s.PaymentIDField))
}

func checkHMAC(h *webhook.HMAC) error {
	switch {
	case h.Header == "":
		return webhook.Invalid("hmac.header", "is required: name the header that holds the signature")
	case h.Encoding != "hex" && h.Encoding != "base64":
		return webhook.Invalid("hmac.encoding", "must be hex or base64")
	case !isLine(h.Prefix, maxSetting) || strings.HasPrefix(h.Prefix, " "):
		return webhook.Invalid("hmac.prefix", "must be one line of at most %d bytes that does not begin with a space", maxSetting)
	case len(h.SignedText) > maxSetting || webhook.CheckNote("", h.SignedText) != nil:
		return webhook.Invalid("hmac.signed_text", "must be text of at most %d bytes", maxSetting)
	case h.IDField != "" && h.IDHeader != "":
		return webhook.Invalid("hmac.id_header", "cannot be set together with id_field: choose one")
	}
	return cmp.Or(
		checkHeaderName("hmac.header", h.Header),
		checkHeaderName("hmac.timestamp_header", h.TimestampHeader),
		checkHeaderName("hmac.id_header", h.IDHeader),
		checkPath("hmac.id_field", h.IDField),
	)
}

func checkReconcile(r *webhook.Reconcile) error {
	if r == nil {
		return nil
	}
	return webhook.Within("reconcile", cmp.Or(
		checkBaseURL(r.BaseURL),
		checkToken(r),
		checkPace(r),
		checkLookupPath(r.LookupPath),
		checkPath("status_field", r.StatusField),
		checkLists(r),
	))
}

func checkBaseURL(base string) error {
	if base == "" {
		return webhook.Invalid("base_url", "is required for this provider: give the URL of its API")
	}
	u, err := url.Parse(base)
	if err != nil || !isLine(base, maxURL) || strings.Contains(base, " ") || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return webhook.Invalid("base_url", "must be an absolute http or https URL of at most %d bytes", maxURL)
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16); err != nil || port == 0 {
		return webhook.Invalid("base_url", "must have a port from 1 to 65535")
	}
	if u.User != nil || strings.ContainsAny(base, "?#") {
		return webhook.Invalid("base_url", "cannot have a user, password, query or fragment: credentials go in token, and a query in lookup_path")
	}
	return nil
}

// framingHeaders cannot carry a token: the HTTP client sets or drops them.
var framingHeaders = []string{"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "trailer", "accept-encoding"}

func checkToken(r *webhook.Reconcile) error {
	switch {
	case r.Token == "":
		return webhook.Invalid("token", "is required: give a key that may read the provider's payments")
	case !isLine(r.Token, maxSecret) || strings.TrimSpace(r.Token) != r.Token:
		return webhook.Invalid("token", "must be one line of at most %d bytes, without spaces around it", maxSecret)
	case slices.Contains(framingHeaders, strings.ToLower(r.TokenHeader)):
		return webhook.Invalid("token_header", "cannot be a header that frames the request")
	}
	return checkHeaderName("token_header", r.TokenHeader)
}

func checkPace(r *webhook.Reconcile) error {
	if r.Every < webhook.MinEvery || r.Every.Std() > webhook.Day {
		return webhook.Invalid("every", "must be from %s to 1d", webhook.MinEvery)
	}
	if inRange := r.RateLimit >= minRate && r.RateLimit <= maxRate; !inRange {
		return webhook.Invalid("rate_limit", "must be from %g to %d requests a second", minRate, maxRate)
	}
	return nil
}

func checkLookupPath(route string) error {
	if route == "" {
		return webhook.Invalid("lookup_path", "is required for this provider: give a route such as /v1/payments/{id}")
	}
	path, _, _ := strings.Cut(route, "?")
	segments := strings.Split(path, "/")
	filled := strings.Replace(route, idPlaceholder, "id", 1)
	if !slices.Contains(segments, idPlaceholder) || strings.ContainsAny(filled, "{}") {
		return webhook.Invalid("lookup_path", "must have {id} once, as a whole path segment, as in /v1/payments/{id}")
	}
	_, err := url.ParseRequestURI(filled)
	if err != nil || len(route) > maxURL || !routeText.MatchString(filled) ||
		strings.HasPrefix(route, "//") || slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return webhook.Invalid("lookup_path", "must be a percent-encoded path under base_url of at most %d bytes that begins with one /, without a fragment", maxURL)
	}
	return nil
}

// routeText is what net/url sends as it stands. Anything else makes it encode the path anew,
// which would turn an escaped slash in a payment's id into a real one.
var routeText = regexp.MustCompile(`^/[\w\-.~!$&'()*+,;=:@%/?\[\]]*$`)

func checkLists(r *webhook.Reconcile) error {
	switch {
	case len(r.FinalStatuses) == 0 || len(r.FinalStatuses) > maxList:
		return webhook.Invalid("final_statuses", "must list 1 to %d statuses after which a payment needs no more lookups", maxList)
	case len(r.ChangeFields) > maxList:
		return webhook.Invalid("change_fields", "must list at most %d paths", maxList)
	}
	for i, status := range r.FinalStatuses {
		if !isStatus(status) {
			return webhook.Invalid(fmt.Sprintf("final_statuses[%d]", i), "must be one line of 1 to %d bytes", webhook.MaxName)
		}
	}
	for i, path := range r.ChangeFields {
		if !isPath(path) {
			return invalidPath(fmt.Sprintf("change_fields[%d]", i))
		}
	}
	return nil
}

// plainPath leaves out gjson's queries, wildcards and modifiers, whose cost and depth the body would decide.
var plainPath = regexp.MustCompile(`^(?:[\pL\pN_:-]|\\[.@$/ ])+(?:\.(?:[\pL\pN_:-]|\\[.@$/ ])+)*$`)

func isPath(path string) bool { return len(path) <= maxSetting && plainPath.MatchString(path) }

func checkPath(name, path string) error {
	if path == "" || isPath(path) {
		return nil
	}
	return invalidPath(name)
}

func invalidPath(name string) error {
	return webhook.Invalid(name, "must be names or indexes joined by dots, such as data.items.0.id, of at most %d bytes", maxSetting)
}

func checkHeaderName(name, header string) error {
	if header == "" || len(header) <= maxSetting && httpguts.ValidHeaderFieldName(header) {
		return nil
	}
	return webhook.Invalid(name, "must be the name of a header, such as X-Signature")
}

func isStatus(status string) bool { return status != "" && isLine(status, webhook.MaxName) }

func isLine(text string, limit int) bool {
	return len(text) <= limit && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
