package webhook

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// MaxURL is the longest URL of an endpoint, in bytes.
const MaxURL = 2048

// Validate returns the first fault in the change. Whether the URL may be called is the address guard's matter.
func (c EndpointChange) Validate() error {
	_, urlErr := ParseURL("url", c.URL)
	_, secretErr := SecretKey(c.Secret)
	return cmp.Or(
		urlErr, secretErr, checkFilters(c.EventTypes), c.Schedule.Validate(), c.checkLimits(), c.Headers.validate(),
		oneOf("status", c.Status, Active, Paused, Disabled), oneOf("body", c.Body, BodyEvent, BodyData),
		CheckNote("description", c.Description),
	)
}

// ParseURL reads a URL that Chasqui is to call. Its error never repeats the URL, which may hold a password.
func ParseURL(field, text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || len(text) > MaxURL || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, Invalid(field, "must be an http or https URL with a host, of at most %d bytes", MaxURL)
	}
	if strings.Contains(parsed.RawQuery, " ") || strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) {
		return nil, Invalid(field, "must be text without spaces or control characters; percent-encode them")
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, Invalid(field, "must have a port from 1 to 65535")
	}
	return parsed, nil
}

// Validate checks the number of gaps and their lengths.
func (s Schedule) Validate() error {
	if len(s) > MaxGaps || slices.ContainsFunc(s, func(gap Duration) bool { return gap < MinGap || gap > MaxGap }) {
		return Invalid("schedule", "must have at most %d gaps, each from %s to 7d", MaxGaps, MinGap)
	}
	return nil
}

// CheckTimeout refuses a timeout that an attempt cannot have.
func CheckTimeout(timeout Duration) error {
	if timeout < Duration(time.Millisecond) || timeout > MaxTimeout {
		return Invalid("timeout", "must be from 1ms to 60s")
	}
	return nil
}

func (s EndpointSettings) checkLimits() error {
	switch {
	case s.MaxInFlight != nil && (*s.MaxInFlight < 1 || *s.MaxInFlight > MaxInFlight):
		return Invalid("max_in_flight", "must be from 1 to %d", MaxInFlight)
	case s.RateLimit != nil && (*s.RateLimit < MinRate || *s.RateLimit > MaxRate):
		return Invalid("rate_limit", "must be from %v to %v attempts a second, or null for no limit", MinRate, MaxRate)
	case s.Timeout != nil:
		return CheckTimeout(*s.Timeout)
	}
	return nil
}

func checkFilters(filters []string) error {
	if len(filters) > MaxFilters {
		return Invalid("event_types", "must have at most %d entries", MaxFilters)
	}
	for i, filter := range filters {
		if filter != "*" && !TypeSpelling.Allows(strings.TrimSuffix(filter, "*")) {
			return Invalid(fmt.Sprintf("event_types[%d]", i), "must be a type such as payment.approved, or a prefix such as payment.*")
		}
	}
	return nil
}

// oneOf accepts the given values, and "" for the default.
func oneOf[T ~string](field string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return Invalid(field, "must be one of %q", allowed)
}
