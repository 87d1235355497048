package importer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Run checks a plan and then stores it, unless this is a dry run or an endpoint is bad.
// The report says what was done, also when there is an error.
func (im *Importer) Run(ctx context.Context, plan *Plan) (Report, error) {
	report := newReport(im.key.Environment, im.options.DryRun)
	if err := im.check(ctx, plan); err != nil {
		return report, errors.Join(err, errors.New("stopped while checking; nothing was imported"))
	}
	report.addNotes(plan)
	if report.Bad > 0 && !im.options.SkipBad {
		// The error repeats the first fault, since a script may keep the error and not the report.
		first := report.Faults[0]
		return report, errors.Join(fmt.Errorf("%s: %s", first.Place, first.Message),
			errors.New("nothing was imported; correct the bad endpoints, which the report lists, or leave them out with --skip-bad"))
	}
	if len(plan.goodEntries()) == 0 && report.Bad > 0 {
		return report, errors.New("nothing was imported, since every endpoint is bad")
	}
	if err := im.store(ctx, plan, &report); err != nil {
		return report, errors.Join(err,
			fmt.Errorf("stopped with %d of %d endpoints known to be imported, and perhaps some that were under way; "+
				"it is safe to run the same command again", len(report.Endpoints), len(plan.goodEntries())))
	}
	return report, nil
}

// store writes formats, event types and tenants before the endpoints, which refer to them.
func (im *Importer) store(ctx context.Context, plan *Plan, report *Report) (err error) {
	for name, settings := range plan.formats {
		if err := im.put(ctx, "the format "+name, "/v1/formats/"+name, settings); err != nil {
			return err
		}
	}
	if plan.defaultFormat != "" {
		if err := im.makeDefault(ctx, plan.defaultFormat); err != nil {
			return err
		}
	}
	report.EventTypes, err = oneByOne(ctx, len(plan.eventTypes), "event types imported", func(i int) error {
		name := plan.eventTypes[i].Name
		return im.put(ctx, "the event type "+name, "/v1/event-types/"+url.PathEscape(name),
			plan.eventTypes[i].EventTypeSettings)
	})
	if err != nil {
		return err
	}
	plan.tenants = slices.DeleteFunc(plan.tenants, plan.isDeletedTenant())
	report.Tenants, err = im.options.Each(ctx, len(plan.tenants), "tenants imported", func(i int) error {
		return im.put(ctx, "the tenant "+plan.tenants[i].ID, client.Tenant(plan.tenants[i].ID),
			plan.tenants[i].TenantProfile)
	})
	if err != nil {
		return err
	}
	return im.storeEndpoints(ctx, plan.goodEntries(), report)
}

func (im *Importer) storeEndpoints(ctx context.Context, entries []*entry, report *Report) error {
	var unsent []*entry
	for _, e := range entries {
		if e.done = im.options.DryRun || e.staysDeleted(); !e.done {
			unsent = append(unsent, e)
		}
	}
	// An export has the newest first, and its merchants are to find their endpoints in the same order.
	isExport := len(unsent) > 0 && unsent[0].Carried != nil
	if isExport {
		slices.Reverse(unsent)
	}
	err := im.send(ctx, unsent, pass{
		verb: "imported", settings: (*entry).request, inOrder: isExport,
		took: func(e *entry, outcome webhook.ImportSummary, err error) error {
			if err != nil {
				return fmt.Errorf("%s: %w", e.place, err)
			}
			e.outcome, e.done = outcome, true
			return nil
		},
	})
	for _, e := range entries {
		if e.done {
			report.addEndpoint(e)
		}
	}
	return err
}

// isDeletedTenant returns a test for the tenants whose endpoints all stay deleted. Storing the profile of such a
// tenant would create it again.
func (p *Plan) isDeletedTenant() func(webhook.TenantEntry) bool {
	hasDeleted, hasOthers := map[string]bool{}, map[string]bool{}
	for _, e := range p.goodEntries() {
		if e.staysDeleted() {
			hasDeleted[e.Tenant] = true
		} else {
			hasOthers[e.Tenant] = true
		}
	}
	return func(tenant webhook.TenantEntry) bool { return hasDeleted[tenant.ID] && !hasOthers[tenant.ID] }
}

// put stores one thing, or in a dry run does nothing.
func (im *Importer) put(ctx context.Context, what, path string, body any) error {
	if im.options.DryRun {
		return nil
	}
	if _, err := call[struct{}](ctx, im, http.MethodPut, path, body); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// makeDefault gives a format that the server has to the endpoints that are made from now on.
func (im *Importer) makeDefault(ctx context.Context, name string) error {
	if im.options.DryRun {
		return nil
	}
	format, err := call[webhook.Format](ctx, im, http.MethodGet, "/v1/formats/"+name, nil)
	if err != nil {
		return fmt.Errorf("the format %s: %w", name, err)
	}
	format.FormatSettings.Default = new(true)
	return im.put(ctx, "the format "+name, "/v1/formats/"+name, format.FormatSettings)
}

// hasFormat reports whether the server has a format.
func (im *Importer) hasFormat(ctx context.Context, name string) (bool, error) {
	_, err := call[webhook.Format](ctx, im, http.MethodGet, "/v1/formats/"+name, nil)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}
