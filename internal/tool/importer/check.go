package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// check finds every entry's faults and warnings, and stores nothing.
func (im *Importer) check(ctx context.Context, plan *Plan) error {
	findRepeats(plan.goodEntries())
	for _, e := range plan.goodEntries() {
		if format, added := plan.formats[e.Format]; added {
			e.fail(e.checkSecret(format))
		}
	}
	entries := plan.goodEntries()
	settings := func(e *entry) webhook.EndpointImport { return plan.beforeItsAdditions(e.request()) }
	took := func(e *entry, outcome webhook.ImportSummary, err error) error {
		e.outcome = outcome
		if refusal, ok := errors.AsType[*client.Error](err); ok && isAboutTheInput(err) {
			e.faults = append(e.faults, im.faultOf(e, refusal))
			return nil
		}
		if err != nil || e.staysDeleted() {
			return err
		}
		e.warnings = append(e.warnings, webhook.WarningTexts(e.outcome.Endpoint.Warnings)...)
		if len(settings(e).EventTypes) < len(e.EventTypes) && !slices.Contains(e.outcome.Kept, "event_types") {
			e.outcome.Endpoint.EventTypes = e.EventTypes
			if !e.outcome.Created && !slices.Contains(e.outcome.Changed, "event_types") {
				e.outcome.Changed = append(e.outcome.Changed, "event_types")
			}
		}
		return nil
	}
	if err := im.send(ctx, entries, pass{
		verb: "checked", query: "?dry_run=true", settings: settings, took: took,
	}); err != nil {
		return err
	}
	im.checkNeighbours(slices.DeleteFunc(entries, (*entry).staysDeleted))
	return nil
}

// faultOf says why the server has refused an entry. A merchant's secret cannot be corrected, so if the default format
// refuses it, the likely mistake is that the platform's own format is missing from this environment.
func (im *Importer) faultOf(e *entry, refusal *client.Error) string {
	if refusal.Field == "secret" && e.Format == "" && !im.exists(e.Name) {
		return refusal.Detail + "; the default format asks that, so if you sign in another way, " +
			"describe it with `chasqui formats put` and name it with --format"
	}
	return refusal.Detail
}

func isAboutTheInput(err error) bool {
	return hasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusConflict,
		http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity)
}

// beforeItsAdditions takes out of a change the event types and formats that the plan itself adds. The check runs
// before those are stored, so the server would refuse them as unknown.
func (p *Plan) beforeItsAdditions(change webhook.EndpointImport) webhook.EndpointImport {
	if _, added := p.formats[change.Format]; added {
		change.Format, change.Secret = "", "" // The secret may fit no other format.
	}
	if change.Carried == nil && len(change.EventTypes) <= webhook.MaxFilters {
		change.EventTypes = slices.DeleteFunc(slices.Clone(change.EventTypes), func(name string) bool {
			return !p.knownTypes[name] && slices.ContainsFunc(p.eventTypes, func(added webhook.EventType) bool {
				return added.Name == name
			})
		})
	}
	return change
}

// findRepeats keeps a later entry from silently replacing an earlier one.
func findRepeats(entries []*entry) {
	first := map[Name]*entry{}
	for _, e := range entries {
		earlier, seen := first[e.Name]
		switch {
		case !seen:
			first[e.Name] = e
		case bytes.Equal(asJSON(e.record), asJSON(earlier.record)):
			e.repeated = true
			e.warn("repeats an earlier endpoint, and is imported once")
		default: // Nothing says which of the two is right.
			const remedy = "; give each of a tenant's endpoints an id of its own"
			e.fail(errors.New("id: is that of " + earlier.place + " too, in the same tenant" + remedy))
			if len(earlier.faults) == 0 {
				earlier.fail(errors.New("id: is that of " + e.place + " too, in the same tenant" + remedy))
			}
		}
	}
}

// checkNeighbours finds the faults that concern several endpoints of one tenant, which the server's check of each
// endpoint by itself cannot see.
func (im *Importer) checkNeighbours(entries []*entry) {
	after := map[string]map[string]webhook.EndpointSummary{} // by tenant and id
	put := func(name Name, settings webhook.EndpointSummary) {
		if after[name.Tenant] == nil {
			after[name.Tenant] = map[string]webhook.EndpointSummary{}
		}
		after[name.Tenant][name.ID] = settings
	}
	for name, endpoint := range im.stored {
		put(name, endpoint.Summary())
	}
	for _, e := range entries {
		if e.good() && !im.exists(e.Name) && len(after[e.Tenant]) >= webhook.MaxEndpoints {
			e.fail(fmt.Errorf("the tenant would have over %d endpoints", webhook.MaxEndpoints))
		}
		if e.good() {
			put(e.Name, *e.outcome.Endpoint)
		}
	}
	sharing := byDestination(after)
	for _, e := range entries {
		if !e.good() {
			continue
		}
		if twins := twinsOf(e.ID, sharing[destination{e.Tenant, e.outcome.Endpoint.URL}], after[e.Tenant]); len(twins) > 0 {
			e.warn("url: is also that of the tenant's endpoint %s, so an event can arrive there twice", twins[0])
		}
		if e.Secret == "" && !im.exists(e.Name) && !e.expectsNewKey {
			e.warn("secret: is missing, so the endpoint gets a new one, which its receiver does not know; `chasqui endpoints secret` prints it")
		}
	}
}

type destination struct{ tenant, url string }

// byDestination groups the ids of endpoints, so that each is compared only with those that have its URL.
func byDestination(all map[string]map[string]webhook.EndpointSummary) map[destination][]string {
	ids := map[destination][]string{}
	for tenant, endpoints := range all {
		for id, settings := range endpoints {
			to := destination{tenant, settings.URL}
			ids[to] = append(ids[to], id)
		}
	}
	return ids
}

// twinsOf returns those of the endpoints with the same URL that send some of the same types there.
func twinsOf(id string, sameURL []string, all map[string]webhook.EndpointSummary) (twins []string) {
	own := all[id]
	covers := func(filters, others []string) bool {
		return len(filters) == 0 || slices.ContainsFunc(others, func(name string) bool {
			return webhook.MatchesType(filters, strings.TrimSuffix(name, "*"))
		})
	}
	for _, otherID := range sameURL {
		if other := all[otherID]; otherID != id && own.Status != webhook.Disabled && other.Status != webhook.Disabled &&
			(covers(own.EventTypes, other.EventTypes) || covers(other.EventTypes, own.EventTypes)) {
			twins = append(twins, otherID)
		}
	}
	slices.Sort(twins)
	return twins
}

func (im *Importer) exists(name Name) bool {
	_, stored := im.stored[name]
	return stored
}
