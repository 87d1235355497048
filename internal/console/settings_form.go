package console

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/jsonfield"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// formField is one setting of an endpoint or a source in a form. Empty text stands for the setting's default.
type formField struct {
	Name     string // as in the API, such as oauth.client_id, which is also how errors name it
	Choices  []string
	Advanced bool
	Hint     string // It is the key of a word, which goes before the word "hint." + Name.
	notation
	path   jsonfield.Path
	sorted bool // It is a list whose order means nothing, so another order is no change.
}

// fieldOf describes a setting of T from its type and its tags.
func fieldOf[T any](name string) formField {
	path := jsonfield.Find(reflect.TypeFor[T](), name)
	field := formField{Name: name, notation: notationOf(path.Last().ValueType()), path: path}
	if choices := path.Last().Choices(); choices != nil && field.Control == lineControl {
		field.offer(choices...)
	}
	return field
}

// offer makes the field a choice between some values and the default.
func (f *formField) offer(choices ...string) {
	f.Control, f.Choices = selectControl, append([]string{""}, choices...)
}

var withoutLineBreaks = strings.NewReplacer("\r", "", "\n", "")

// tidy makes the same text of what is stored and of what a browser sends back for it. A browser drops the line
// breaks in an input and adds carriage returns in a text area, which would look like changes by the author.
func (f formField) tidy(text string) string {
	if f.sorted {
		text = strings.Join(slices.Compact(slices.Sorted(slices.Values(splitAtCommas(text)))), ", ")
	}
	if f.Control != linesControl {
		text = withoutLineBreaks.Replace(text)
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "\r", ""))
}

func textsOf[T any](fields []formField, settings T) url.Values {
	texts := url.Values{}
	for _, field := range fields {
		text := ""
		if value := field.path.Get(reflect.ValueOf(settings)); !value.IsZero() && field.Control != passwordControl {
			text = field.tidy(field.write(reflect.Indirect(value)))
		}
		texts.Set(field.Name, text)
	}
	return texts
}

// setField changes nothing if the text cannot be read.
func setField[T any](settings *T, field formField, text string) error {
	declared := field.path.Last()
	value := reflect.Zero(declared.Type)
	if text != "" {
		read, err := field.read(text)
		if err != nil {
			return placed{error: err, input: field.Name}
		}
		value = reflect.New(declared.ValueType())
		if value.Elem().Set(read.Convert(declared.ValueType())); declared.Type.Kind() != reflect.Pointer {
			value = value.Elem()
		}
	}
	field.path.Set(reflect.ValueOf(settings).Elem(), value)
	return nil
}

// shownField is a hidden field with a digest of each value that the form had when it was opened. Without it, a
// field that the author has left alone could not be told from one that is meant to undo someone else's change.
const shownField = "shown"

func digest(text string) string {
	hash := sha256.Sum256([]byte(text))
	return hex.EncodeToString(hash[:8])
}

// settingsForm is a form for the settings T, as one request finds it.
type settingsForm[T any] struct {
	fields []formField
	stored url.Values // the settings in force now
	shown  url.Values // digests of the settings in force when the form was opened
	typed  url.Values // A field that was not sent, as a locked one is not, is missing here and stays as it is.
}

// openForm reads what has been posted, if anything has.
func openForm[T any](v *visit, fields []formField, inForce T) settingsForm[T] {
	f := settingsForm[T]{fields: fields, stored: textsOf(fields, inForce), shown: url.Values{}, typed: url.Values{}}
	shown, _ := url.ParseQuery(v.field(shownField))
	for _, field := range fields {
		f.shown.Set(field.Name, digest(f.stored.Get(field.Name)))
		if values, sent := v.r.PostForm[field.Name]; sent {
			// A list can come from several checkboxes. A single checkbox comes with an empty hidden field, since
			// a browser sends nothing for one that is clear.
			values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
			f.typed.Set(field.Name, field.tidy(strings.Join(values, ",")))
			f.shown.Set(field.Name, cmp.Or(shown.Get(field.Name), f.shown.Get(field.Name)))
		}
	}
	return f
}

func (f settingsForm[T]) changed(name string) bool {
	return f.typed.Has(name) && digest(f.typed.Get(name)) != f.shown.Get(name)
}

// apply passes the fields that the author has changed to set, and returns the faults of all of them. The other
// fields keep what someone else has saved meanwhile, and go on following the server's defaults.
func (f settingsForm[T]) apply(v *visit, settings *T, set func(*T, formField, string) error) error {
	var faults []error
	v.shown = url.Values{}
	for _, field := range f.fields {
		switch typed, stored := f.typed.Get(field.Name), f.stored.Get(field.Name); {
		case !f.changed(field.Name):
		case digest(stored) != f.shown.Get(field.Name) && stored != typed:
			v.shown.Set(field.Name, digest(stored)) // The author is told once, and can then save over it.
			faults = append(faults, changedMeanwhile(field.Name, stored))
		default:
			faults = append(faults, set(settings, field, typed))
		}
	}
	return errors.Join(faults...)
}

func changedMeanwhile(field, stored string) error {
	return apperr.At(field,
		apperr.Errorf(apperr.CodeConflict,
			"someone else has changed it to %.200q meanwhile; save again to replace that", stored))
}

// input is a field as the template of that name shows it.
type input struct {
	formField
	Text, Default   string
	Faults          []fault
	Warnings        []webhook.Warning // about what is stored, until something else is typed
	Changed, Locked bool
	KeepsSecret     bool // A secret is stored, and stays if the field is left empty.
}

// Invalid reports whether the field has been refused.
func (i input) Invalid() bool { return len(i.Faults) > 0 }

// inputs returns the fields with what has been typed in them, or else with what is stored, and the value of
// shownField.
func (f settingsForm[T]) inputs(v *visit, warnings []webhook.Warning) (inputs []input, shown string) {
	texts, digests := maps.Clone(f.stored), maps.Clone(f.shown)
	maps.Copy(texts, f.typed)
	maps.Copy(digests, v.shown)
	for _, field := range f.fields {
		isHere := func(setting string) bool { return fieldFor(f.fields, setting) == field.Name }
		in := input{
			formField: field, Text: texts.Get(field.Name), Changed: f.changed(field.Name),
			Faults: v.problem.where(isHere),
		}
		for _, warning := range warnings {
			if !in.Changed && isHere(warning.Field) {
				in.Warnings = append(in.Warnings, warning)
			}
		}
		inputs = append(inputs, in)
	}
	return inputs, digests.Encode()
}
