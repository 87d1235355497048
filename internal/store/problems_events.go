package store

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file has the problems of events that have gone to no endpoint. Most such events are simply not wanted, so only
// those are a problem for which there is a sign that someone is waiting.

// judge decides about the mishaps that are noted without a verdict.
type judge struct {
	// lookalikes has the id of a tenant with endpoints for each tenant without any whose id looks like a slip for that.
	lookalikes map[stamp.Stamp]string
}

const hasEndpoint = "EXISTS (SELECT 1 FROM endpoints e WHERE e.tenant = t.ref AND e.deleted_at + 0 = 0)"

// findLookalikes compares ids with those of all tenants, which is too slow for a transaction that holds a lane.
// A tenant that has a name or a key, or has ever had an endpoint, was made on purpose.
func (j *judge) findLookalikes(r *Reader, pending []mishap) error {
	var tenants database.Args
	for _, m := range pending {
		if m.mishapKey == unroutedKey(m.subject, "", "") {
			tenants.Add(m.subject)
		}
	}
	var strays []stamp.Stamp
	var strayIDs webhook.Lookalikes
	scanTenant := func(each func(stamp.Stamp, string)) database.Scanner {
		return func(row database.Row) error {
			var ref stamp.Stamp
			var id string
			err := row.Scan(&ref, &id)
			each(ref, id)
			return err
		}
	}
	err := r.QueryEach(scanTenant(func(ref stamp.Stamp, id string) {
		strays = append(strays, ref)
		strayIDs.Add(id)
	}),
		`SELECT t.ref, t.id FROM tenants t WHERE t.ref = $1 AND NOT EXISTS (SELECT 1 FROM endpoints WHERE tenant = t.ref)
		AND NOT EXISTS (SELECT 1 FROM tenant_profiles WHERE tenant = t.ref)
		AND NOT EXISTS (SELECT 1 FROM keys WHERE tenant_id = t.id)`, tenants)
	if err != nil || len(strays) == 0 {
		return err
	}
	j.lookalikes = map[stamp.Stamp]string{}
	return r.Query(scanTenant(func(ref stamp.Stamp, id string) {
		for _, place := range strayIDs.Of(id) {
			if stray := strays[place]; stray.Env() == ref.Env() {
				j.lookalikes[stray] = id
			}
		}
	}), "SELECT t.ref, t.id FROM tenants t WHERE "+hasEndpoint+" ORDER BY t.ref")
}

// decide returns the kind of problem that a mishap is, with its detail, or that it is harmless.
func (j *judge) decide(r *Reader, m mishap) (verdict webhook.ProblemKind, detail string, err error) {
	if m.kind == mishapSlip {
		return r.decideOnSlip(m)
	}
	sourceID, eventType := m.stream()
	if sourceID == "" {
		return j.decideOnTenant(r, m.subject)
	}
	var endpoints []*Endpoint
	err = r.Query(r.scanEndpoints(func(e *Endpoint) { endpoints = append(endpoints, e) }),
		selectEndpoints+"e.tenant = $1 AND e.deleted_at = 0", m.subject)
	if err != nil {
		return harmless, "", err
	}
	var paymentID string
	source, err := r.sourceWithoutLookups(m.subject, sourceID)
	if source != nil {
		err = r.Query(database.Into(&paymentID), "SELECT resource_id FROM events WHERE seq = $1", m.firstEvent)
	}
	waits := func(e *Endpoint) bool { return slices.ContainsFunc(e.InForce.EventTypes, webhook.IsReconciled) }
	switch {
	case source != nil && eventType == "":
		return webhook.ProblemWebhooksUnheard, "", err
	case paymentID != "" && slices.ContainsFunc(endpoints, waits):
		return webhook.ProblemNoLookups, "", err
	}
	return harmless, "", err
}

// decideOnTenant judges the events that were published to a tenant without endpoints. That is usually a merchant who
// wants no webhooks.
func (j *judge) decideOnTenant(r *Reader, tenant stamp.Stamp) (_ webhook.ProblemKind, detail string, err error) {
	if meant, found := j.lookalikes[tenant]; found {
		return webhook.ProblemTenantMistyped, meant, nil
	}
	all := stamp.All(tenant.Env())
	err = r.Query(database.Into(&detail), `SELECT t.env FROM tenants t WHERE t.id = (SELECT id FROM tenants WHERE ref = $1)
		AND t.ref <> $1 AND `+hasEndpoint+" AND NOT EXISTS (SELECT 1 FROM endpoints WHERE ref >= $2 AND ref < $3)",
		tenant, all.Low, all.High)
	if detail == "" {
		return harmless, "", err
	}
	return webhook.ProblemWrongEnvironment, detail, err
}

// isUnrouted is the condition that no endpoint has got the event e or will get it. An endpoint that has been deleted
// before it got the event does not count.
const isUnrouted = `NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.event = e.seq
	AND (d.state || '' IN ('succeeded', 'dismissed') OR (SELECT deleted_at FROM endpoints WHERE ref = d.endpoint) = 0))`

// isOfUse is the condition that the event e can still be sent, is not outdated, and has all its deliveries by now.
const isOfUse = `e.withdrawn = 0 AND e.retraction = 0
	AND NOT EXISTS (SELECT 1 FROM fan_outs f WHERE f.tenant = e.tenant AND f.event = e.seq) AND NOT ` + isSuperseded

// searchForUnrouted returns the search for a mishap's events that still have no endpoint, or nil if none can matter.
func (v *survey) searchForUnrouted(m mishap) (*missedSearch, error) {
	sourceID, eventType := m.stream()
	if m.verdict == webhook.ProblemNoLookups { // Turning lookups on settles the payments of the stored webhooks.
		if source, err := v.sourceWithoutLookups(m.subject, sourceID); source == nil {
			return nil, err
		}
	}
	missed, err := v.stillMissed(m)
	search := &missedSearch{mishap: m, tenant: m.subject, walked: eventType, argument: sourceID}
	search.condition = "(e.source_id = $5 OR " + isReconciled + ") AND " + isUnrouted + " AND " + missed
	if eventType == "" {
		search.walked, search.bySource = sourceID, true
	}
	return search, err
}

// reportUnrouted waits for FailingAfter, since whoever is setting a tenant up may add the endpoint next.
func (v *survey) reportUnrouted(m mishap, found evidence, tenant string) error {
	if found.eventAt.Std().UnixMicro() > v.cutoff() {
		return nil
	}
	sourceID, eventType := m.stream()
	report := func(subjectID, detail string) *problem {
		return v.add(m.mishapKey, webhook.NewProblem(m.verdict, tenant, subjectID, "", found.eventAt, detail))
	}
	switch {
	case webhook.IsReconciled(eventType):
		p := report(tenant, found.name)
		return v.Query(v.scanEndpoints(func(e *Endpoint) {
			if webhook.MatchesType(e.InForce.EventTypes, eventType) {
				p.Command = recoverCommand(tenant, e.ID, found.eventAt, "unsent")
			}
		}), selectEndpoints+"e.tenant = $1 AND e.deleted_at = 0 ORDER BY e.ref", m.subject)
	case m.verdict == webhook.ProblemNoLookups:
		return v.reportNoLookups(m.subject, sourceID, found.eventAt.Std().UnixMicro())
	case sourceID != "":
		report(sourceID, "")
	default:
		report(tenant, m.detail)
	}
	return nil
}
