package webhook

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// shortTimeout is about what a new TLS connection to another continent takes.
const shortTimeout = Duration(500 * time.Millisecond)

// doubtfulURLs are signs that a URL was copied wrongly. Each can be meant, so none is refused.
var doubtfulURLs = []struct {
	sign   func(address string) bool
	phrase string
}{
	{endsWithPunctuation, "ends with punctuation, which may belong to the sentence that it was copied from"},
	{matching(`&amp;`, "&"), "has &amp;, which is how HTML writes &"},
	{matching(`(?i)(\{|%7B)\w+(\}|%7D)`, "{", "%7"), "has a placeholder in braces, which is sent as it stands"},
	{
		matching(`^[^?]*/\.\.?(/|\?|$)`, "/."),
		"has . or .. in its path, which is sent as it stands, unlike in a browser",
	},
	{
		matching(`^\w+://[^/?]*/[^?]*([&;]|%3[Ff])\w+(=|%3[Dd])`, "&", ";", "%3"),
		"has parameters in its path; a query starts with ?",
	},
	{hasSecondURL, "has a second URL in its path, as if it was pasted twice"},
	{matching(`\s|%20($|\?)`, " ", "\t", "\n", "\f", "\r", "%20"), "has a space in it, which is sent as %20"},
	{matching(`#`, "#"), "has a #, and what follows that is never sent"},
	{matching(`[:=]`+Mask+`($|[@&])`, Mask), "has the mask xxxxx in place of a secret; give the real one"},
}

// matching returns a test for a pattern, every match of which has one of some clues. Looking for those first is many
// times faster, which counts since every endpoint of a list or an import is tested.
func matching(pattern string, clues ...string) func(string) bool {
	compiled := regexp.MustCompile(pattern)
	return func(text string) bool {
		return slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(text, clue) }) &&
			compiled.MatchString(text)
	}
}

// endsWithPunctuation does not count a bracket or a quotation mark that closes one of the URL's own.
func endsWithPunctuation(address string) bool {
	for _, pair := range []string{"()", "[]", "''"} {
		if rest, closed := strings.CutSuffix(address, pair[1:]); closed {
			return !strings.Contains(rest, pair[:1])
		}
	}
	return strings.TrimRight(address, ".,;:") != address || strings.HasSuffix(address, "%60")
}

var secondURL = regexp.MustCompile(`^\w+://[^?]*[^/?]https?://`)

func hasSecondURL(address string) bool {
	return strings.Count(address, "://") > 1 && secondURL.MatchString(address)
}

// warnings names a field that events are unlikely to have, so that the endpoint would get none of them.
func (c Condition) warnings() []Warning {
	within, underData := strings.CutPrefix(c.Field, "data.")
	switch {
	// The events of Stripe and Square do have data.object within their data.
	case underData && !strings.HasPrefix(within, "object."):
		return []Warning{Warn("filter",
			"paths begin within the event's data, so %s needs a second data inside it; you may mean %s",
			c.Field, within)}
	case strings.ContainsAny(c.Field, ` "'![]<>=`):
		return []Warning{Warn("filter", "all of %q is taken as the name of a field, with its spaces and signs", c.Field)}
	}
	return nil
}

// Warnings names the settings that are valid but probably cannot work. It takes them unmasked, and repeats no secret.
func (s EndpointSettings) Warnings() []Warning {
	warnings := []Warning{}
	for _, doubt := range doubtfulURLs {
		if doubt.sign(s.URL) {
			warnings = append(warnings, Warn("url", doubt.phrase))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if holdsMask(s.Headers[name]) {
			warnings = append(warnings, Warn("headers", "%s is sent as the text %s; give its real value", name, Mask))
		}
		if strings.ContainsFunc(s.Headers[name], func(r rune) bool { return r > unicode.MaxASCII && isInvisible(r) }) {
			warnings = append(warnings,
				Warn("headers", "%s has an invisible character, which is sent with it; type the value again", name))
		}
		if parsed, err := url.Parse(s.URL); err == nil && parsed.User != nil &&
			strings.EqualFold(name, "Authorization") {
			warnings = append(warnings,
				Warn("headers", "%s replaces the URL's user and password, which are not sent", name))
		}
	}
	if slices.ContainsFunc(s.EventTypes, func(filter string) bool { return strings.Contains(filter, " ") }) {
		warnings = append(warnings,
			Warn("event_types",
				"an entry has a space in it, and is taken as one type; give each type as an entry of its own"))
	}
	for _, condition := range s.Filter {
		warnings = append(warnings, condition.warnings()...)
	}
	if s.Timeout != nil && *s.Timeout < shortTimeout {
		warnings = append(warnings,
			Warn("timeout", "under %s leaves a distant server no time to connect and answer", shortTimeout))
	}
	return warnings
}
