package console

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// fault is one thing that the service has refused.
type fault struct {
	*apperr.Error
	Input string // the form's field
	Line  int    // within that field, from 1; or 0
}

// placed says where in a form the faults of an error are. Unlike apperr.At, it keeps all of those that are joined.
type placed struct {
	error
	input string
	line  int
}

func (p placed) Unwrap() error { return p.error }

func faultsOf(err error) (faults []fault) {
	if several, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range several.Unwrap() {
			faults = append(faults, faultsOf(one)...)
		}
	} else if place, ok := errors.AsType[placed](err); ok {
		for _, f := range faultsOf(place.error) {
			faults = append(faults, fault{f.Error, cmp.Or(place.input, f.Input), cmp.Or(place.line, f.Line)})
		}
	} else if known, ok := errors.AsType[*apperr.Error](err); ok {
		input, _, _ := strings.Cut(known.Field, "[")
		faults = []fault{{Error: known, Input: input}}
	}
	return faults
}

// where returns the faults whose input passes a test. A page without a problem has none.
func (p *problem) where(matches func(input string) bool) []fault {
	if p == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Faults), func(f fault) bool { return !matches(f.Input) })
}

// At returns the faults of some inputs, and of their parts.
func (p *problem) At(inputs ...string) []fault {
	return p.where(func(input string) bool {
		whole, _, _ := strings.Cut(input, ".")
		return slices.Contains(inputs, input) || slices.Contains(inputs, whole)
	})
}

func (p *problem) has(inputs ...string) bool { return len(p.At(inputs...)) > 0 }

// fieldFor returns the name of the field beside which something about a setting is told, or "". That is the setting's
// own field, or else the first of its parts, as for oauth, or else the field that it is a part of.
func fieldFor(fields []formField, setting string) string {
	for _, fits := range []func(formField) bool{
		func(f formField) bool { return f.Name == setting },
		func(f formField) bool { return strings.HasPrefix(f.Name, setting+".") },
		func(f formField) bool { return f.Control != checkboxControl && strings.HasPrefix(setting, f.Name+".") },
	} {
		if i := slices.IndexFunc(fields, fits); i >= 0 {
			return fields[i].Name
		}
	}
	return ""
}

// standIns are valid texts for the fields that cannot be empty. They are only checked, and never saved.
var standIns = map[string]string{
	"url": "https://endpoint.example", "notification_url": "https://inbox.example", "capture": "manual",
	"hmac.header": "X-Signature", "token.header": "X-Token", "reconcile.base_url": "https://provider.example",
	"reconcile.token": "token", "reconcile.lookup_path": "/{id}", "reconcile.final_statuses": "paid",
	"reconcile.oauth.token_url": "https://provider.example", "reconcile.oauth.client_id": "id",
	"reconcile.oauth.client_secret": "secret",
}

// addOtherFaults adds to the faults of a refused form those that check finds, so that all are told at once and not one
// at each try. A check tells only its first fault, so before the next the field at fault is put back as it was, and if
// that is refused too, it gets its stand-in.
func addOtherFaults[T any](faults error, fields []formField, typed, before T, check func(T) error) error {
	stored, tries := textsOf(fields, before), map[string]int{}
	for {
		err := check(typed)
		if apperr.CodeOf(err) != apperr.CodeInvalid {
			return faults
		}
		input := faultsOf(err)[0].Input
		name := fieldFor(fields, input)
		if tries[name] == 0 && !slices.ContainsFunc(faultsOf(faults), func(f fault) bool { return f.Input == input }) {
			faults = errors.Join(faults, err)
		}
		i := slices.IndexFunc(fields, func(f formField) bool { return f.Name == name })
		texts := []string{stored.Get(name), standIns[name]}[tries[name]:]
		if i < 0 || len(texts) == 0 || setField(&typed, fields[i], texts[0]) != nil {
			return faults
		}
		tries[name]++
	}
}
