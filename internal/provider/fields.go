package provider

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// field returns the string or number at a plain path of a JSON body, or "". A number keeps its
// spelling, so ids beyond 2^53 stay exact. For a plain path gjson recurses only as deep as the
// path goes, whatever the body holds.
func field(body []byte, path string) string { return scalar(valueAt(body, path)) }

func isFalse(body []byte, path string) bool { return valueAt(body, path).Raw == "false" }

func valueAt(body []byte, path string) gjson.Result {
	// gjson would otherwise find JSON in the middle of a form or of any other text.
	body = bytes.TrimLeft(body, " \t\r\n\uFEFF")
	if path == "" || len(body) == 0 || body[0] != '{' && body[0] != '[' {
		return gjson.Result{}
	}
	return gjson.GetBytes(body, path)
}

func scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// maxNesting leaves room for a list around events of the deepest nesting that Chasqui accepts.
// The usual validators stop at 10,000 levels, and one such event would block a feed for good.
const maxNesting = 20_000

// wellFormed reports whether body is whole JSON. gjson's check recurses without a limit of its own.
func wellFormed(body []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(body) && depth <= maxNesting; i++ {
		switch c := body[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth == 0 && gjson.ValidBytes(body)
}
