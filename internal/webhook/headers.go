package webhook

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Limits of an endpoint's own headers.
const (
	MaxHeaders     = 20
	MaxHeaderBytes = 8 << 10 // names and values together
)

// Mask stands for a secret value. Sending it back leaves that value as it is.
const Mask = "xxxxx"

// Headers are an endpoint's own request headers.
type Headers map[string]string

// UnmarshalJSON replaces the headers, where a plain map would be merged with and could never lose one.
func (h *Headers) UnmarshalJSON(text []byte) error {
	var given map[string]string
	if json.Unmarshal(text, &given) != nil {
		return errors.New("must be an object whose values are strings")
	}
	*h = given
	return nil
}

var framingHeaders = []string{
	"Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host", "Keep-Alive",
	"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	"Webhook-Id", "Webhook-Signature", "Webhook-Timestamp",
}

func (h Headers) validate() error {
	size, seen := 0, []string{}
	for name, value := range h {
		canonical := http.CanonicalHeaderKey(name)
		size += len(name) + len(value)
		switch {
		case len(h) > MaxHeaders || size > MaxHeaderBytes:
			return Invalid("headers", "must be at most %d, of %d bytes in all", MaxHeaders, MaxHeaderBytes)
		case !httpguts.ValidHeaderFieldName(name):
			return Invalid("headers", "have a name that HTTP does not allow; use letters, digits and -")
		case !httpguts.ValidHeaderFieldValue(value):
			return Invalid("headers", "%s must not hold line breaks or control characters", name)
		case slices.Contains(framingHeaders, canonical):
			return Invalid("headers", "%s is set by Chasqui; leave it out", name)
		case slices.Contains(seen, canonical):
			return Invalid("headers", "%s is given twice", canonical)
		}
		seen = append(seen, canonical)
	}
	return nil
}

// Masked hides the URL's password and the headers' values.
func (s EndpointSettings) Masked() EndpointSettings {
	s.URL = maskURL(s.URL)
	masked := make(Headers, len(s.Headers))
	for name := range s.Headers {
		masked[name] = Mask
	}
	s.Headers = masked
	return s
}

// Unmask puts back the secrets of before wherever s still has their masked form. A password never
// follows the URL to another host, and header values do only if the caller may know them.
func (s *EndpointSettings) Unmask(before EndpointSettings, mayMoveHeaders bool) error {
	moved := originOf(s.URL) != originOf(before.URL)
	for name, value := range s.Headers {
		if secret, had := before.Headers[name]; had && value == Mask {
			if moved && !mayMoveHeaders {
				return Invalid("headers", "the operator set %s for another host; give its value again, or remove it", name)
			}
			s.Headers[name] = secret
		}
	}

	masked := maskURL(before.URL)
	switch user := userOf(s.URL); {
	case s.URL == masked:
		s.URL = before.URL
	case user == "" || user != userOf(masked):
	case moved:
		return Invalid("url", "has a masked password and another host; give the password again")
	default:
		s.URL = strings.Replace(s.URL, user+"@", userOf(before.URL)+"@", 1)
	}
	return nil
}

func userOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.User.String()
}

func maskURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return address
	}
	if password, _ := parsed.User.Password(); password == "" {
		parsed.User = url.User(Mask) // without a password, the user is the credential
	}
	return parsed.Redacted()
}
