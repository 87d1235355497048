package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/service"
)

// A masked value reads the same before and after someone has changed it. So shownField also carries the fingerprint
// that each such setting had when the form was opened, under the setting's name with this suffix.
const fingerprintSuffix = ":masked"

// fingerprintsOf reads those of the page's endpoint or source. It comes before the settings are read, so that a change
// between the two counts as unseen.
func (v *visit) fingerprintsOf(
	read func(ctx context.Context, tenant, id string) (service.Fingerprints, error),
) (service.Fingerprints, error) {
	if v.id == "" {
		return nil, nil
	}
	return read(v.ctx, v.tenant, v.id)
}

// withFingerprints adds to the value of shownField. A form that is shown again keeps those that it came with, except
// where its author has now been told of a conflict.
func (v *visit) withFingerprints(shown string, now service.Fingerprints) string {
	values, _ := url.ParseQuery(shown)
	posted, _ := url.ParseQuery(v.field(shownField))
	for name, fingerprint := range now {
		key := name + fingerprintSuffix
		values.Set(key, cmp.Or(values.Get(key), posted.Get(key), fingerprint))
	}
	return values.Encode()
}

// maskedConflicts returns a fault for each field that the author has changed, and whose masked value someone else has
// changed too. It comes after apply, which has told of those whose text shows the other change.
func (f settingsForm[T]) maskedConflicts(v *visit, now service.Fingerprints) error {
	posted, _ := url.ParseQuery(v.field(shownField))
	var faults []error
	for _, field := range f.fields {
		key := field.Name + fingerprintSuffix
		if !f.changed(field.Name) || !posted.Has(key) || posted.Get(key) == now[field.Name] {
			continue
		}
		v.shown.Set(key, now[field.Name]) // The author is told once, and can then save over it.
		if !v.shown.Has(field.Name) {
			faults = append(faults, apperr.At(field.Name, apperr.Errorf(apperr.CodeConflict,
				"someone else has changed its hidden value meanwhile; save again to replace that")))
		}
	}
	return errors.Join(faults...)
}
