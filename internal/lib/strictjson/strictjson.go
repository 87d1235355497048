// Package strictjson reads JSON from users, and says in their terms what is wrong with it.
package strictjson

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// options refuse unknown fields, so that a misspelt setting is not silently ignored. They allow repeated names and lone
// surrogate escapes, because those can occur in an event's data, which is passed on as it came.
var options = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFromFunc(limitBatch[webhook.Publication]),
		json.UnmarshalFromFunc(limitBatch[webhook.TenantPublication]))))

var errLongBatch = apperr.Invalid("events", "must hold 1 to %d events, and has more", webhook.MaxBatch)

// limitBatch stops decoding a batch as soon as it has too many events. Checking the length afterwards would let a small
// body of a million empty events fill the memory first.
func limitBatch[Event any](decoder *jsontext.Decoder, _ *Event) error {
	if _, read := decoder.StackIndex(decoder.StackDepth()); read >= webhook.MaxBatch {
		return errLongBatch
	}
	return json.SkipFunc
}

// Decode reads text over what target already holds, and refuses unknown fields.
// A json.RawMessage in target gets its bytes untouched. The error never repeats a value.
func Decode[T any](text []byte, target *T) error {
	if !utf8.Valid(text) {
		return apperr.Errorf(apperr.CodeMalformed, "the JSON is not in UTF-8")
	}
	// JSON's standard lets a reader ignore the byte order mark that Windows editors write.
	err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), target, options)
	if errors.Is(err, errLongBatch) {
		return errLongBatch
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if strings.Contains(syntax.Err.Error(), "max depth") {
			field, _, _ := strings.Cut(fieldAt(syntax.JSONPointer), "[0][0]")
			return &apperr.Error{
				Code: apperr.CodeMalformed, Field: field, Message: "is nested beyond the limit of 10000 levels",
			}
		}
		return apperr.Errorf(apperr.CodeMalformed, "the JSON is malformed at byte %d: %s",
			syntax.ByteOffset, syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.JSONPointer == "" {
			return apperr.Errorf(apperr.CodeMalformed, "the JSON must be an object")
		}
		return apperr.Invalid(fieldAt(semantic.JSONPointer), "%s", complaint(semantic))
	}
	if err != nil {
		return apperr.Errorf(apperr.CodeMalformed, "the JSON is empty or ends too early")
	}
	return nil
}

// fieldAt writes a pointer as in "events[2].type".
func fieldAt(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			path.WriteString("[" + token + "]")
		} else {
			path.WriteString("." + token)
		}
	}
	return webhook.ValidText(strings.TrimPrefix(path.String(), "."), webhook.MaxName)
}

func complaint(e *json.SemanticError) string {
	if errors.Is(e.Err, json.ErrUnknownName) {
		return "is not a field of this request; check its spelling"
	}
	switch e.GoType {
	case reflect.TypeFor[webhook.Time]():
		if errors.Is(e.Err, webhook.ErrNoZone) {
			return webhook.ErrNoZone.Error()
		}
		return "must be an RFC 3339 time such as \"2026-01-31T15:04:05Z\""
	case reflect.TypeFor[webhook.Duration]():
		return "must be a duration such as \"500ms\", \"30s\", \"2m\", \"6h\" or \"7d\""
	}
	switch e.GoType.Kind() {
	case reflect.String:
		return "must be a string"
	case reflect.Bool:
		return "must be true or false"
	case reflect.Int, reflect.Int64:
		// Whoever sent 50.00 and was only asked for a whole number would send 50, which is fifty cents.
		if e.JSONPointer.LastToken() == "amount" {
			return "must be a whole number of minor units, such as 5000 for 50.00 USD"
		}
		return "must be a whole number that fits in 64 bits"
	case reflect.Float64:
		return "must be a number"
	case reflect.Slice:
		return "must be an array"
	case reflect.Map:
		return "must be an object whose values are strings"
	}
	return "must be an object"
}
