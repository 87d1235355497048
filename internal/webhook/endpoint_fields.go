package webhook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/jsonfield"
)

// Setting is a field of EndpointSettings, with what its tags say.
type Setting struct {
	jsonfield.Field
	Label, Hint string
	Resettable  bool
	// Clearable is set if empty, or false, is a choice and not just a lack of one. An import must be able to
	// tell such a value from a field that it leaves out.
	Clearable bool
}

// Settings describes each field of EndpointSettings, in the order of the type.
var Settings = func() (all []Setting) {
	for _, field := range jsonfield.Of(reflect.TypeFor[EndpointSettings]()) {
		all = append(all, Setting{
			Field: field, Label: field.Tag.Get("label"), Hint: field.Tag.Get("hint"),
			Resettable: field.Tag.Get("reset") != "false",
			Clearable:  field.Tag.Get("required") == "false" || field.Type.Kind() == reflect.Bool,
		})
	}
	return all
}()

// In returns the value that the setting has in some settings.
func (s Setting) In(settings EndpointSettings) reflect.Value {
	return reflect.ValueOf(settings).FieldByIndex(s.Index)
}

// SettingNames returns the names in JSON of the settings that meet a condition.
func SettingNames(meets func(Setting) bool) (names []string) {
	for _, setting := range Settings {
		if meets(setting) {
			names = append(names, setting.Key)
		}
	}
	return names
}

// EndpointFields names all that can be set on an endpoint, which is its settings and its secret.
func EndpointFields() []string { return slices.Clone(endpointFields) }

var endpointFields = slices.Sorted(slices.Values(append(SettingNames(func(Setting) bool { return true }), "secret")))

// or takes from defaults each field that is unset. An empty list is set, since it can mean none, as in a schedule.
func (s EndpointSettings) or(defaults EndpointSettings) EndpointSettings {
	own, fallback := reflect.ValueOf(&s).Elem(), reflect.ValueOf(&defaults).Elem()
	for i := range own.NumField() {
		if own.Field(i).IsZero() {
			own.Field(i).Set(fallback.Field(i))
		}
	}
	return s
}

func checkNames(list string, names, known []string) error {
	for i, name := range names {
		if !slices.Contains(known, name) {
			return apperr.Invalid(fmt.Sprintf("%s[%d]", list, i), "must be one of %s", strings.Join(known, ", "))
		}
	}
	return nil
}

// ChangedFields names the fields that differ between two settings.
func ChangedFields[T any](before, after T) ([]string, error) {
	fields, err := membersOf(before, after)
	if err != nil {
		return nil, err
	}
	changed := maps.Clone(fields[0])
	maps.Copy(changed, fields[1])
	maps.DeleteFunc(changed, func(name string, _ json.RawMessage) bool {
		return bytes.Equal(fields[0][name], fields[1][name])
	})
	return slices.Sorted(maps.Keys(changed)), nil
}

// membersOf returns the fields of two settings by their names in JSON.
func membersOf[T any](first, second T) (members [2]map[string]json.RawMessage, _ error) {
	for i, value := range []T{first, second} {
		text, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(text, &members[i])
		}
		if err != nil {
			return members, err
		}
	}
	return members, nil
}
