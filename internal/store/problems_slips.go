package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file has the problems of an endpoint that misses events by a slip in its event types or its filter. They go by
// that endpoint alone, since another that takes every event, as for an archive, would otherwise hide them.

// maxExaminedTypes bounds what a tenant's cache remembers, since a publisher can invent any number of types.
const maxExaminedTypes = 256

// noteSlips notes each endpoint that may miss an event's type by mistake. It does so once for each type while the
// tenant's routes stay the same, so that later events pay nothing for it.
func (t *Txn) noteSlips(owner *tenant, eventType string, seq stamp.Stamp) {
	if owner.examinedTypes[eventType] {
		return
	}
	isSelective := false
	for _, r := range owner.routes {
		wants := webhook.MatchesType(r.types, eventType)
		if wants && r.filter != nil || !wants && webhook.MistypedEntry(r.types, eventType) != "" {
			t.noteMishap(mishap{mishapKey: mishapKey{r.endpoint, mishapSlip, eventType}, firstEvent: seq})
		}
		isSelective = isSelective || !wants || r.filter != nil
	}
	if !isSelective {
		return
	}
	if owner.examinedTypes == nil || len(owner.examinedTypes) == maxExaminedTypes {
		owner.examinedTypes = map[string]bool{}
	}
	owner.examinedTypes[eventType] = true
}

// examineAgain makes every node note the slips of an endpoint's tenant anew, once one's row has been removed.
func (t *Txn) examineAgain(endpoint stamp.Stamp) {
	t.Exec("UPDATE tenants SET revision = $2 WHERE ref = (SELECT tenant FROM endpoints WHERE ref = $1)", endpoint,
		t.newStamp(endpoint))
	t.revised |= LaneOf(endpoint)
}

// decideOnSlip returns the kind of problem that a noted endpoint has, with the entry or the field at fault.
func (r *Reader) decideOnSlip(m mishap) (_ webhook.ProblemKind, detail string, err error) {
	var e *Endpoint
	err = r.Query(r.scanEndpoints(func(found *Endpoint) { e = found }), selectEndpoints+"e.ref = $1", m.subject)
	if err != nil || e == nil {
		return harmless, "", err
	}
	if field, err := r.mistypedField(e, m.name); field != "" || err != nil {
		return webhook.ProblemFilterMistyped, field, err
	}
	entry := webhook.MistypedEntry(e.InForce.EventTypes, m.name)
	if entry == "" || webhook.MatchesType(e.InForce.EventTypes, m.name) {
		return harmless, "", nil
	}
	var catalogued int
	err = r.Query(database.Into(&catalogued), "SELECT COUNT(*) FROM event_types WHERE env = $1 AND name IN ($2, $3)",
		m.subject.Env(), entry, m.name)
	if catalogued == 2 { // The operator has listed both types, so both are meant.
		return harmless, "", err
	}
	return webhook.ProblemTypeMistyped, entry, err
}

// searchesForSkipped returns each slip's search for the events of its type that its endpoint has no delivery of.
func (v *survey) searchesForSkipped(list []mishap) (searches []missedSearch, err error) {
	tenants := map[stamp.Stamp]stamp.Stamp{}
	err = v.QueryEach(func(row database.Row) error {
		var endpoint, tenant stamp.Stamp
		err := row.Scan(&endpoint, &tenant)
		tenants[endpoint] = tenant
		return err
	}, "SELECT ref, tenant FROM endpoints WHERE ref = $1", subjectsOf(list, mishapSlip))
	skipped := missedQuery{condition: `length(e.target) = 0
		AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.event = e.seq AND d.endpoint = $5)`}
	for _, m := range list {
		if m.kind == mishapSlip {
			searches = append(searches, missedSearch{skipped, m, tenants[m.subject], m.name, m.subject})
		}
	}
	return searches, err
}

// reportSlip waits for FailingAfter, since whoever is setting the endpoint up may be about to correct it.
func (v *survey) reportSlip(m mishap, found evidence, e missingEndpoint) {
	if found.eventAt.Std().UnixMicro() <= v.cutoff() {
		p := webhook.NewProblem(m.verdict, e.tenant, e.id, m.name, found.eventAt, m.name, m.detail)
		v.add(m.mishapKey, p).Command = recoverCommand(e.tenant, e.id, found.eventAt, "unsent")
	}
}
