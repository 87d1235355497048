package send

import (
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// shortestSecret keeps values such as "1" from being masked all over an answer.
const shortestSecret = 6

var (
	parameterValue = regexp.MustCompile(`([?&#][^?&#=]*=)[^&#]*|([?&])[^&#=]+`)
	urlPassword    = regexp.MustCompile(`^([^/?#]*//[^/?#:]*:)[^/?#]*@`)
)

// keep makes a receiver's text fit to store. Error pages often echo the request, so the endpoint's
// credentials are masked in it.
func (r Request) keep(text string, limit int) string {
	for _, secret := range r.secrets() {
		text = strings.ReplaceAll(text, secret, webhook.Mask)
	}
	// A short query value is recognized by the name before it.
	for pair := range strings.SplitSeq(r.Target.URL.RawQuery, "&") {
		if name, value, _ := strings.Cut(pair, "="); value != "" && len(value) < shortestSecret {
			text = strings.ReplaceAll(text, pair, name+"="+webhook.Mask)
		}
	}
	return webhook.ValidText(text, limit)
}

// keepLocation also masks the values that the receiver put in a redirect, which need not parse as a URL.
func (r Request) keepLocation(location string) string {
	location = urlPassword.ReplaceAllString(location, "${1}"+webhook.Mask+"@")
	if i := strings.IndexAny(location, "?#"); i >= 0 {
		location = location[:i] + parameterValue.ReplaceAllString(location[i:], "${1}${2}"+webhook.Mask)
	}
	return r.keep(location, webhook.MaxURL)
}

// secrets lists the endpoint's credentials as a page may spell them. The longest come first,
// since one may hold another.
func (r Request) secrets() (spellings []string) {
	password, _ := r.Target.URL.User.Password()
	values := append(queryValues(r.Target.URL.RawQuery), r.basicCredentials(), password)
	for _, key := range r.Keys {
		values = append(values, base64.StdEncoding.EncodeToString(key))
	}
	for _, value := range r.Headers {
		values = append(values, value, value[strings.LastIndexByte(value, ' ')+1:])
	}
	for _, value := range values {
		if len(value) >= shortestSecret {
			inJSON := strings.ReplaceAll(value, "/", `\/`) // PHP writes it so.
			spellings = append(spellings, value, url.QueryEscape(value), html.EscapeString(value), inJSON)
		}
	}
	slices.SortStableFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(spellings)
}

// queryValues returns each value raw and decoded, with "+" as a space and as itself.
// A parameter without "=" is all value.
func queryValues(query string) (values []string) {
	for pair := range strings.SplitSeq(query, "&") {
		raw := pair[strings.IndexByte(pair, '=')+1:]
		withSpaces, _ := url.QueryUnescape(raw)
		withPluses, _ := url.PathUnescape(raw)
		values = append(values, raw, withSpaces, withPluses)
	}
	return values
}
