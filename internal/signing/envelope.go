package signing

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// MaxEnvelope is the size of a format's envelope, in bytes of JSON.
	MaxEnvelope = 4 << 10
	// literalMark begins a text that is sent as it is, and does not name a field.
	literalMark = "="
)

// envelopeInput is what an envelope is filled from.
type envelopeInput struct {
	webhook.Envelope
	tenant string
}

// field writes a part of an event as JSON.
type field func(envelopeInput) ([]byte, error)

func fieldOf[T any](value func(envelopeInput) T) field {
	return func(s envelopeInput) ([]byte, error) { return json.Marshal(value(s)) }
}

func ofResource[T any](value func(*webhook.Resource) *T) field {
	return fieldOf(func(s envelopeInput) *T {
		if s.Resource == nil {
			return nil
		}
		return value(s.Resource)
	})
}

var fields = map[string]field{
	"id":               fieldOf(func(s envelopeInput) string { return s.ID }),
	"type":             fieldOf(func(s envelopeInput) string { return s.Type }),
	"timestamp":        fieldOf(func(s envelopeInput) webhook.Time { return s.Timestamp }),
	"timestamp_unix":   fieldOf(func(s envelopeInput) int64 { return s.Timestamp.Std().Unix() }),
	"tenant":           fieldOf(func(s envelopeInput) string { return s.tenant }),
	"environment":      fieldOf(func(s envelopeInput) webhook.Environment { return s.Environment }),
	"live":             fieldOf(func(s envelopeInput) bool { return s.Environment == webhook.Live }),
	"resource":         fieldOf(func(s envelopeInput) *webhook.Resource { return s.Resource }),
	"resource.id":      ofResource(func(r *webhook.Resource) *string { return &r.ID }),
	"resource.type":    ofResource(func(r *webhook.Resource) *string { return &r.Type }),
	"resource.version": ofResource(func(r *webhook.Resource) *int64 { return r.Version }),
	"resource.status":  ofResource(func(r *webhook.Resource) *string { return webhook.NullIfZero(r.Status) }),
	"order":            fieldOf(func(s envelopeInput) *webhook.Order { return s.Order }),
	"payment":          fieldOf(func(s envelopeInput) *webhook.Payment { return s.Payment }),
	"source":           fieldOf(func(s envelopeInput) *webhook.Origin { return s.Source }),
	"data": func(s envelopeInput) ([]byte, error) {
		if s.Data == nil {
			return json.Marshal(s.DataBase64)
		}
		return s.Data, nil // An encoder would reformat it.
	},
}

// envelope is a body as a list of parts, each some fixed JSON followed by a field, if any.
type envelope []part

type part struct {
	text  string
	field string
}

func newEnvelope(template json.RawMessage) (envelope, error) {
	if len(template) > MaxEnvelope {
		return nil, apperr.Invalid("envelope", "must be at most %d bytes", MaxEnvelope)
	}
	root := gjson.ParseBytes(template)
	if !root.IsObject() {
		return nil, apperr.Invalid("envelope", `must be an object such as {"event": "type", "data": "data"}`)
	}
	e := envelope{{}}
	if err := e.add(root, "envelope"); err != nil {
		return nil, err
	}
	if len(slices.DeleteFunc(slices.Clone(e), func(p part) bool { return p.field != "data" })) > 1 {
		return nil, apperr.Invalid("envelope", "can hold data only once")
	}
	return e, nil
}

func (e *envelope) addText(text string) { (*e)[len(*e)-1].text += text }

// add appends a value of the template. Its path names it in errors.
func (e *envelope) add(value gjson.Result, path string) error {
	switch literal, isLiteral := strings.CutPrefix(value.Str, literalMark); {
	case value.IsObject():
		return e.addMembers(value, path, "{", "}")
	case value.IsArray():
		return e.addMembers(value, path, "[", "]")
	case value.Type != gjson.String:
		e.addText(value.Raw)
	case isLiteral:
		// Unlike json.Marshal, it leaves & < > as they are.
		quoted, err := jsontext.AppendQuote(nil, strings.ToValidUTF8(literal, "\uFFFD"))
		e.addText(string(quoted))
		return err
	case fields[value.Str] == nil:
		return apperr.Invalid(path, "must name one of the fields %s, or be %s and a fixed text",
			strings.Join(slices.Sorted(maps.Keys(fields)), ", "), literalMark)
	default:
		(*e)[len(*e)-1].field = value.Str
		*e = append(*e, part{})
	}
	return nil
}

func (e *envelope) addMembers(container gjson.Result, path, opening, closing string) (err error) {
	var names []string
	e.addText(opening)
	container.ForEach(func(name, value gjson.Result) bool {
		if len(names) > 0 {
			e.addText(",")
		}
		if container.IsObject() {
			e.addText(name.Raw + ":")
		}
		member := path + "." + webhook.ValidText(name.String(), webhook.MaxName)
		if err = e.add(value, member); slices.Contains(names, name.String()) {
			err = apperr.Invalid(member, "is given twice")
		}
		names = append(names, name.String())
		return err == nil
	})
	e.addText(closing)
	return err
}

func (e envelope) write(s envelopeInput) ([]byte, error) {
	body := make([]byte, 0, len(s.Data)+256)
	for _, p := range e {
		if body = append(body, p.text...); p.field != "" {
			value, err := fields[p.field](s)
			if err != nil {
				return nil, err
			}
			body = append(body, value...)
		}
	}
	return body, nil
}
