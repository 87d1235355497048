package webhook

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/width"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
)

// MaxURL is the longest URL that is taken, in bytes.
const MaxURL = 2048

var (
	errURLTooLong = apperr.Errorf(apperr.CodeInvalid, "must be at most %d bytes long, once percent-encoded", MaxURL)
	errURLShape   = invalidURL("must be an http or https URL with a host, such as https://shop.example/webhooks")
	errURLPort    = invalidURL("must have a port from 1 to 65535")

	httpScheme   = regexp.MustCompile(`^(?i)https?://`)
	numericLabel = regexp.MustCompile(`^(?i:\d+|0x[\da-f]+)$`)
	// straySpace matches a space in the host or the query, beside a slash, or before a second URL. Only one inside
	// a segment of the path is likely to be meant.
	straySpace = regexp.MustCompile(`^\w+://[^/]* |\?.* | [/?]|/ | .*://`)
	// unsafeInPath matches what makes net/url encode a path anew, which would turn %2F into /.
	unsafeInPath = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@\[\]%/-]`)
	// unsafeInQuery matches what net/http would send raw in a query, and servers refuse.
	unsafeInQuery = regexp.MustCompile(`[^!-~]|["<>]`)
	// percentSign matches an escape, or a % that starts none, for which many servers drop the whole parameter.
	percentSign = regexp.MustCompile(`%([[:xdigit:]]{2})?`)
)

// ParseURL reads an http or https URL as a person pasted it, and returns it as it is to be stored and called. It
// corrects what can mean only one thing, such as spaces around the URL, and refuses other faults with their cause. The
// error never repeats the URL, which may hold credentials.
func ParseURL(field, text string) (*url.URL, error) {
	parsed, err := parsePasted(strings.TrimFunc(text, isInvisible))
	if err != nil {
		return nil, apperr.At(field, err)
	}
	return parsed, nil
}

func parsePasted(text string) (*url.URL, error) {
	if err := checkURLText(text); err != nil {
		return nil, err
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, causeOfParseError(err)
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, errURLPort
	}
	host, err := asciiHost(parsed.Hostname())
	if err != nil {
		return nil, err
	}
	parsed.Host = strings.Replace(parsed.Host, parsed.Hostname(), host, 1)
	parsed.RawPath = unsafeInPath.ReplaceAllStringFunc(parsed.RawPath, url.PathEscape)
	parsed.RawQuery = percentSign.ReplaceAllStringFunc(parsed.RawQuery, func(escape string) string {
		return "%" + cmp.Or(escape[1:], "25")
	})
	parsed.RawQuery = unsafeInQuery.ReplaceAllStringFunc(parsed.RawQuery, url.QueryEscape)
	if len(parsed.String()) > MaxURL {
		return nil, errURLTooLong
	}
	return parsed, nil
}

// checkURLText refuses text that net/url would accept, but that would not lead where the person who pasted it expects.
func checkURLText(text string) error {
	switch {
	case len(text) > MaxURL:
		return errURLTooLong
	case !utf8.ValidString(text):
		return invalidURL("must be valid UTF-8")
	}
	for _, r := range text {
		switch {
		case r != ' ' && isInvisible(r), unicode.IsControl(r):
			return apperr.Errorf(apperr.CodeInvalid,
				"has an invisible or control character (%U); remove it, or percent-encode it", r)
		case r == unicode.ReplacementChar:
			return invalidURL("has U+FFFD, which stands for a character that was lost in copying; type that one again")
		case r > unicode.MaxASCII && (unicode.IsPunct(r) || width.LookupRune(r).Kind() == width.EastAsianFullwidth):
			return apperr.Errorf(apperr.CodeInvalid,
				"has a typographic character (%U), as word processors write; type the plain one, or percent-encode it",
				r)
		}
	}
	switch scheme := httpScheme.FindString(text); {
	case strings.Contains(text, `\`):
		return invalidURL("has a backslash; write / between the parts of a path, and %5C for the character itself")
	case scheme == "":
		return errURLShape
	case httpScheme.MatchString(text[len(scheme):]):
		return invalidURL("has its scheme twice")
	case strings.Contains(text, " ") && straySpace.MatchString(text): // The pattern alone is slow in an import.
		return invalidURL("has spaces in it; remove them, or write each as %20")
	case strings.Contains(text, "#"):
		return invalidURL(
			"has a #, and what follows that is never sent; remove it, or write it as %23 if it belongs to a password or a token")
	case mask.HasSplitCredentials(text):
		return invalidURL(
			"has an @ after a / or a ?, so its host is unclear; in a user or password write / as %2F and ? as %3F, and elsewhere write @ as %40")
	case strings.ContainsAny(text[len(text)-1:], `">`):
		return invalidURL("ends with a quotation mark or a >; remove it, or percent-encode it")
	}
	return nil
}

func isInvisible(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsSpace(r)
	}
	const brailleBlank = '\u2800'
	return r == brailleBlank ||
		unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Variation_Selector,
			unicode.Other_Default_Ignorable_Code_Point)
}

// causeOfParseError rewords an error of net/url, whose own messages quote the URL with any password in it.
func causeOfParseError(err error) error {
	if _, ok := errors.AsType[url.EscapeError](err); ok {
		return invalidURL("has a % that starts no valid escape; write the character itself as %25")
	}
	switch cause := errors.Unwrap(err).Error(); {
	case strings.Contains(cause, "invalid userinfo"):
		return invalidURL("has a character in its user or password that must be percent-encoded")
	case strings.Contains(cause, "invalid port"):
		return errURLPort
	}
	return errURLShape
}

// asciiHost returns a host as DNS and certificates spell it.
func asciiHost(host string) (string, error) {
	if _, err := netip.ParseAddr(host); err == nil {
		return host, nil
	}
	var err error
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		host, err = idna.Lookup.ToASCII(host)
	}
	switch name := strings.TrimSuffix(host, "."); {
	case err == nil && host == "":
		return "", errURLShape
	case err != nil || !isHostName(name):
		return "", invalidURL(
			"has a host name that DNS does not allow; use letters, digits and hyphens, between single dots")
	case numericLabel.MatchString(name[strings.LastIndexByte(name, '.')+1:]):
		return "", invalidURL(
			"has a host that is neither a name nor an address of four numbers from 0 to 255, without leading zeros")
	}
	return host, nil
}

func isHostName(name string) bool {
	const longestLabel = 63
	for label := range strings.SplitSeq(name, ".") {
		if len(label) > longestLabel || !Spelling("_-").Allows(label) {
			return false
		}
	}
	return true
}

// invalidURL returns a refusal whose message is not a format string, since many of these messages have a percent sign.
func invalidURL(message string) error {
	return &apperr.Error{Code: apperr.CodeInvalid, Message: message}
}

// BasicCredentials returns a URL's user and password as Basic authentication spells them.
func BasicCredentials(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}
