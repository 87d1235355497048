package webhook

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
)

// ResolveURL returns the URL to store when a caller gives one in place of stored, which is "" for a new
// endpoint. Each mask in it takes the stored value, but never to another host, whoever asks.
func ResolveURL(given, stored string) (string, error) {
	// A URL that is sent back as it was shown is not validated again. It may have been stored under older rules, and
	// the endpoint could then not be changed at all.
	if stored != "" &&
		(given == mask.Password(stored) || given == mask.URL(stored) || given == mask.URLAndPath(stored)) {
		return stored, nil
	}
	parsed, err := ParseURL("url", given)
	if err != nil {
		return "", err
	}
	known, err := url.Parse(stored)
	if err != nil || !sameOrigin(parsed.String(), stored) {
		known = &url.URL{}
	}
	err = cmp.Or(unmaskUser(parsed, known.User), unmaskPath("url", parsed, stored), unmaskQuery(parsed, known.RawQuery))
	if err != nil {
		return "", err
	}
	unmasked := parsed.String()
	if unmasked == given { // This very text has been checked above.
		return given, nil
	}
	if parsed, err = ParseURL("url", unmasked); err != nil {
		return "", err
	}
	return parsed.String(), nil
}

func unmaskUser(given *url.URL, known *url.Userinfo) error {
	password, _ := given.User.Password()
	knownPassword, _ := known.Password()
	switch user := given.User.Username(); {
	case user != Mask && password != Mask:
	case user != Mask && knownPassword != "":
		given.User = url.UserPassword(user, knownPassword)
	case password == "" && known != nil && knownPassword == "":
		// The stored user is itself the credential here. It is restored only if no password is given, because a user
		// that has a password beside it is shown unmasked.
		given.User = known
	default:
		return apperr.Invalid("url",
			"has the mask %s as its user or password, and none is stored for that host; give the real one", Mask)
	}
	return nil
}

// unmaskPath restores the stored path in a URL that was sent back with its path masked. Webhooks would otherwise be
// posted to /xxxxx.
func unmaskPath(field string, given *url.URL, stored string) error {
	if given.Path != mask.Path {
		return nil
	}
	known, err := url.Parse(stored)
	if err != nil || !sameOrigin(given.String(), stored) || known.Path == "" || known.Path == "/" {
		return apperr.Invalid(field,
			"has the mask %s as its path, and none is stored for that host; give the real one", Mask)
	}
	given.Path, given.RawPath = known.Path, known.RawPath
	return nil
}

func unmaskQuery(given *url.URL, knownQuery string) error {
	known := map[string][]string{}
	for parameter := range strings.SplitSeq(knownQuery, "&") {
		if label, value := mask.SplitParameter(parameter); value != "" {
			known[label] = append(known[label], parameter)
		}
	}
	parameters := strings.Split(given.RawQuery, "&")
	seen := map[string]int{} // Parameters that share a name are matched in order.
	for i, parameter := range parameters {
		label, value := mask.SplitParameter(parameter)
		if value == Mask {
			if seen[label] >= len(known[label]) {
				return apperr.Invalid("url",
					"has the mask %s as a query value, and none is stored under that name for that host; give the real one", Mask)
			}
			parameters[i] = known[label][seen[label]]
		}
		if value != "" {
			seen[label]++
		}
	}
	given.RawQuery = strings.Join(parameters, "&")
	return nil
}

// sameOrigin reports whether two URLs have one scheme, host and port, however those are spelt.
func sameOrigin(a, b string) bool {
	origin := func(address string) string {
		parsed, err := url.Parse(address)
		if err != nil {
			return address
		}
		host, _ := asciiHost(parsed.Hostname())
		port := "80"
		if parsed.Scheme == "https" {
			port = "443"
		}
		return parsed.Scheme + " " + strings.ToLower(cmp.Or(host, parsed.Hostname())) + " " +
			cmp.Or(parsed.Port(), port)
	}
	return origin(a) == origin(b)
}
