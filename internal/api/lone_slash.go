package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// routeLoneSlash finds the route of a path that has a segment %2F, and sets the request's path values. ServeMux takes
// such a segment for a trailing slash and matches no wildcard to it, but a payment's reference can be just that.
func routeLoneSlash(all []route, r *http.Request) (found route, ok bool) {
	segments := strings.Split(r.Method+" "+r.URL.EscapedPath(), "/")
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // EscapedPath is always well escaped.
	}
	if !slices.Contains(segments, "/") {
		return found, false
	}
	isWildcard := func(part string) bool { return strings.HasPrefix(part, "{") }
	matches := func(part, segment string) bool { return part == segment || isWildcard(part) && segment != "" }
	for _, candidate := range all {
		parts := strings.Split(candidate.pattern, "/")
		if !slices.EqualFunc(parts, segments, matches) {
			continue
		}
		for i, part := range parts {
			if isWildcard(part) {
				r.SetPathValue(strings.Trim(part, "{}"), segments[i])
			}
		}
		return candidate, true
	}
	return found, false
}
