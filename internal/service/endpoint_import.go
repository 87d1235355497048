package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ImportEndpoint creates an endpoint, or corrects what earlier imports have set. Unless it is asked to, it undoes
// nothing that has happened since: an old file would bring back a leaked secret or a URL that the merchant has left.
func (c Caller) ImportEndpoint(
	ctx context.Context, tenant, id string, request webhook.EndpointImport, dryRun bool,
) (webhook.ImportedEndpoint, error) {
	result := webhook.ImportedEndpoint{ImportEffect: noEffect()}
	act, err := c.act(Manage, tenant, "")
	if err := cmp.Or(err, webhook.IDSpelling.Check("id", id), request.Validate()); err != nil {
		return result, err
	}
	if request.Carried != nil { // A tenant could otherwise pass its URL off as the operator's.
		if err := c.check(Administer, tenant); err != nil {
			return result, err
		}
	}
	deleted, err := c.store.WasDeleted(ctx, act.Tenant, id)
	if err != nil || deleted && !request.Overwrite.Covers(webhook.OverwriteDeleted) {
		return result, err
	}
	endpoint, created, err := c.putEndpoint(ctx, act, id, dryRun, c.importEdit(request, &result.ImportEffect))
	result.Endpoint, result.Created = &endpoint, created
	return result, err
}

// ImportEndpoints is ImportEndpoint for many endpoints, which share their queries and commits. One that cannot be
// imported so gets no outcome, and stops no other.
func (c Caller) ImportEndpoints(
	ctx context.Context, batch webhook.ImportBatch, dryRun bool,
) (answer webhook.ImportedBatch, _ error) {
	if err := c.check(Administer, AllTenants); err != nil {
		return answer, err
	}
	if count := len(batch.Endpoints); count == 0 || count > webhook.MaxImportBatch {
		return answer, apperr.Invalid("endpoints", "must hold 1 to %d endpoints", webhook.MaxImportBatch)
	}
	rows, results := make([]store.ImportRow, len(batch.Endpoints)), make([]webhook.ImportSummary, len(batch.Endpoints))
	var valid []*store.ImportRow
	for i, request := range batch.Endpoints {
		act, err := c.act(Administer, request.Tenant, "")
		if cmp.Or(err, webhook.IDSpelling.Check("id", request.ID), request.Validate()) != nil {
			continue
		}
		results[i].ImportEffect = noEffect()
		rows[i] = store.ImportRow{
			Act: act, ID: request.ID, Edit: c.importEdit(request.EndpointImport, &results[i].ImportEffect),
			Revive: request.Overwrite.Covers(webhook.OverwriteDeleted),
		}
		valid = append(valid, &rows[i])
	}
	// Once a row is stored the caller must learn of it. It meets the error again when it sends the others.
	if err := c.store.ImportEndpoints(ctx, valid, dryRun); err != nil &&
		!slices.ContainsFunc(valid, func(row *store.ImportRow) bool { return row.Done }) {
		return answer, err
	}
	answer.Data = make([]webhook.ImportOutcome, len(rows))
	for i, row := range rows {
		if !row.Done {
			continue
		}
		if row.Shown != nil {
			shown, _ := c.viewEndpoint(*row.Shown, nil) // It only passes on the error that it is given.
			results[i].Endpoint, results[i].Created = new(shown.Summary()), row.Created
		}
		answer.Data[i].Imported = &results[i]
	}
	return answer, nil
}

func noEffect() webhook.ImportEffect {
	return webhook.ImportEffect{Changed: []string{}, Kept: []string{}}
}

// importEdit returns the edit that an import makes, which notes in result the fields that it changes and keeps.
func (c Caller) importEdit(request webhook.EndpointImport, result *webhook.ImportEffect) store.EndpointEdit {
	request = request.KeepingDefaults(c.Defaults())
	return func(before store.EndpointConfig) (after store.EndpointConfig, err error) {
		set := webhook.EndpointFields()
		if isNew := before.URL == ""; isNew {
			after = store.EndpointConfig{EndpointChange: request.EndpointChange, AsImported: webhook.EndpointFields()}
		} else if result.Changed, result.Kept, err = c.splitChanges(request, before); err == nil {
			set = result.Changed
			after, err = withImported(before, request, set)
			err = cmp.Or(err, checkTenantsMove(request, before, after, result.Kept))
		}
		if err == nil {
			err = c.admit(&after, before)
		}
		if request.Carried != nil {
			carryOver(&after, *request.Carried, set)
		}
		return after, err
	}
}

// splitChanges divides the fields in which an import differs from what is stored into those that it may change and
// those that it must keep.
func (c Caller) splitChanges(
	request webhook.EndpointImport, stored store.EndpointConfig,
) (changed, kept []string, err error) {
	given, err := request.Given()
	if err != nil {
		return nil, nil, err
	}
	wanted, err := request.Over(webhook.EndpointChange{EndpointSettings: stored.Masked(), Secret: stored.Secret}, given)
	if err == nil { // The masks are filled in first, or each would count as a changed value.
		_, err = wanted.Resolve(stored.EndpointSettings, stored.Credentials, false)
	}
	if err := cmp.Or(err, wanted.Validate()); err != nil { // A bad value is a fault even in a field that is kept.
		return nil, nil, err
	}
	differing, err := stored.Differences(wanted, c.Defaults())
	changed, kept = []string{}, []string{}
	for _, field := range differing {
		switch {
		case !slices.Contains(given, field):
		case slices.Contains(stored.AsImported, field) || request.Overwrite.Covers(field):
			changed = append(changed, field)
		default:
			kept = append(kept, field)
		}
	}
	return changed, kept, err
}

// withImported returns a configuration that has some fields of an import, and masks for the credentials that stay.
func withImported(
	stored store.EndpointConfig, request webhook.EndpointImport, fields []string,
) (after store.EndpointConfig, err error) {
	after = stored
	after.EndpointSettings, after.ByImport = stored.Masked(), true
	after.AsImported = slices.Compact(slices.Sorted(slices.Values(slices.Concat(stored.AsImported, fields))))
	// KeepAccess puts back what the import does not name, unless that would follow the URL to another host.
	if request.TLS == nil {
		after.TLS = nil
	}
	if request.OAuth == nil {
		after.OAuth = nil
	}
	if after.EndpointChange, err = request.Over(after.EndpointChange, fields); err != nil {
		return after, err
	}
	// An export names these by leaving them out.
	if slices.Contains(fields, "tls") {
		after.TLS = cmp.Or(after.TLS, &webhook.TLS{})
	}
	if slices.Contains(fields, "oauth") {
		after.OAuth = cmp.Or(after.OAuth, &webhook.OAuth{})
	}
	err = after.KeepAccess(stored.EndpointSettings)
	return after, err
}
