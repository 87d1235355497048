package console

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type sourceForm struct {
	ID, NewID, Tenant, Provider string
	Providers                   []string // These are chosen from first, since the provider decides the fields.
	Basic, Advanced             []input
	Shown                       string
	Unfolded                    bool
}

func showSourceForm(v *visit) error {
	if !v.Has(service.Administer) {
		return errForbidden
	}
	hidden, err := v.fingerprintsOf(v.SourceFingerprints)
	if err != nil {
		return err
	}
	form := sourceForm{ID: v.id, NewID: v.field("new_id"), Tenant: cmp.Or(v.field("tenant"), v.tenant)}
	settings := webhook.SourceSettings{Provider: v.query.Get("provider")}
	var warnings []webhook.Warning
	if v.id != "" {
		source, err := v.Source(v.ctx, v.tenant, v.id)
		if err != nil {
			return err
		}
		settings, warnings = source.SourceSettings, source.Warnings
	} else if !slices.Contains(catalog.Names(), settings.Provider) {
		form.Providers = catalog.Names()
		return render(v, "source_form", form)
	}
	form.Provider = settings.Provider
	var inputs []input
	inForce := webhook.SourceChange{SourceSettings: settings}
	inputs, form.Shown = openForm(v, sourceFields(settings.Provider, v.id == ""), inForce).inputs(v, warnings)
	form.Shown = v.withFingerprints(form.Shown, hidden)
	for _, input := range inputs {
		// Lookups have a token or a client, never both.
		if input.Control == passwordControl && settings.Reconcile != nil {
			input.KeepsSecret = (input.Name == "reconcile.token") == (settings.Reconcile.OAuth == nil)
		}
		if input.Advanced {
			form.Advanced = append(form.Advanced, input)
			form.Unfolded = form.Unfolded || input.Invalid() || input.Changed || len(input.Warnings) > 0
		} else {
			form.Basic = append(form.Basic, input)
		}
	}
	return render(v, "source_form", form)
}

// applySourceForm writes what the author has changed into change, and returns the faults of all fields.
func (v *visit) applySourceForm(
	change *webhook.SourceChange, inForce webhook.SourceSettings, hidden service.Fingerprints, isNew bool,
) error {
	hadClient := webhook.ZeroIfNull(webhook.ZeroIfNull(change.Reconcile).OAuth).ClientID != ""
	form := openForm(v, sourceFields(inForce.Provider, isNew), webhook.SourceChange{SourceSettings: inForce})
	faults := errors.Join(form.apply(v, change, setField), form.maskedConflicts(v, hidden))
	change.HMAC = webhook.NullIfZero(webhook.ZeroIfNull(change.HMAC))
	change.Token = webhook.NullIfZero(webhook.ZeroIfNull(change.Token))
	dropEmptyStates(change.Reconcile)
	// The client's secret is never shown and so cannot be emptied. Emptying its id removes the whole client.
	if r := change.Reconcile; r != nil && r.OAuth != nil {
		if hadClient && r.OAuth.ClientID == "" || *r.OAuth == (webhook.OAuth{}) {
			r.OAuth = nil
		}
	}
	return faults
}

// withOtherSourceFaults adds the faults of the other fields to those for which a form has been refused.
func withOtherSourceFaults(faults error, typed webhook.SourceChange, isNew bool) error {
	if !slices.ContainsFunc(faultsOf(faults), func(f fault) bool { return f.Input != "" }) || typed.Provider == "" {
		return faults
	}
	return addOtherFaults(faults, sourceFields(typed.Provider, isNew), typed, webhook.SourceChange{},
		func(change webhook.SourceChange) error { return catalog.Validate(change.SourceSettings, change.Secret) })
}

func createSource(v *visit) error {
	request := webhook.NewSource{ID: v.field("new_id")}
	request.Provider = v.query.Get("provider")
	tenant := cmp.Or(v.field("tenant"), v.tenant)
	faults := errors.Join(webhook.TenantSpelling.Check("tenant", tenant),
		webhook.IDSpelling.Check("id", cmp.Or(request.ID, webhook.NewID("src_"))),
		v.applySourceForm(&request.SourceChange, request.SourceSettings, nil, true))
	if faults != nil {
		return withOtherSourceFaults(faults, request.SourceChange, true)
	}
	source, err := v.CreateSource(v.ctx, tenant, request)
	if err != nil {
		return withOtherSourceFaults(err, request.SourceChange, true)
	}
	return v.done(notice{Kind: "source_created"}, linkTo("source", source.Tenant, source.ID))
}

func editSource(v *visit) error {
	var typed webhook.SourceChange
	_, err := v.EditSource(v.ctx, v.tenant, v.id,
		func(change *webhook.SourceChange, inForce webhook.SourceSettings, hidden service.Fingerprints) error {
			faults := v.applySourceForm(change, inForce, hidden, false)
			typed = *change
			return faults
		})
	if err != nil {
		return withOtherSourceFaults(err, typed, false)
	}
	return v.done(notice{Kind: "source_saved"}, linkTo("source", v.tenant, v.id))
}

func changeSourceSecret(v *visit) error {
	overlap, err := optionalField("overlap", v.field("overlap"), parseDuration)
	if err != nil {
		return err
	}
	request := webhook.SourceRotation{Secret: v.field("secret"), Overlap: overlap}
	if _, err := v.RotateSourceSecret(v.ctx, v.tenant, v.id, request); err != nil {
		return err
	}
	return v.done(notice{Kind: "source_secret"}, linkTo("source", v.tenant, v.id))
}

func dropOldSourceSecret(v *visit) error {
	_, err := v.UpdateSource(v.ctx, v.tenant, v.id, func(change *webhook.SourceChange) error {
		change.PreviousSecret = ""
		return nil
	})
	if err != nil {
		return err
	}
	return v.done(notice{Kind: "old_secret_dropped"}, linkTo("source", v.tenant, v.id))
}
