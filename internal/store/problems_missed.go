package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// missedSearch is for a tenant's first event that a mishap has kept from an endpoint.
type missedSearch struct {
	missedQuery
	mishap   mishap
	tenant   stamp.Stamp
	walked   string // the type of the events to walk, or the id of their source
	argument any    // $5 of the condition
}

// missedQuery is what searches must share to be sent together.
type missedQuery struct {
	bySource  bool
	condition string // on the event e
}

// firstMissed finds the oldest event that is still missed for each mishap of unrouted events or of a slip.
func (v *survey) firstMissed(list []mishap) (map[mishapKey]evidence, error) {
	searches, err := v.searchesForSkipped(list)
	for i := 0; err == nil && i < len(list); i++ {
		if list[i].kind != mishapUnrouted {
			continue
		}
		var search *missedSearch
		if search, err = v.searchForUnrouted(list[i]); search != nil {
			searches = append(searches, *search)
		}
	}
	if err != nil {
		return nil, err
	}
	alike, found := map[missedQuery][]missedSearch{}, map[mishapKey]evidence{}
	for _, search := range searches {
		alike[search.missedQuery] = append(alike[search.missedQuery], search)
	}
	for query, searches := range alike {
		if err := v.searchTogether(query, searches, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// searchTogether adds the evidence of each search to found. Each reads at most StepSize events, since after a recovery
// it would otherwise read every later one. A row names its search by its place in the list.
func (v *survey) searchTogether(query missedQuery, searches []missedSearch, found map[mishapKey]evidence) error {
	events := v.IndexedBy("events_by_tenant_type") + "WHERE tenant <> 0 AND type = $2"
	if query.bySource {
		events = v.IndexedBy("events_by_origin") + "WHERE tenant > 0 AND source_id = $2"
	}
	seq := v.AsIndexed("seq")
	window := " FROM (SELECT seq, ahead, tenant, type, resource_id, source_id, target, withdrawn, retraction " +
		"FROM events" + events + " AND tenant = $1 AND " + seq + " >= $3 ORDER BY " + seq + " LIMIT $4) e"
	var all, fruitless database.Args
	for place, s := range searches {
		all.Add(s.tenant, s.walked, s.mishap.firstEvent, StepSize, s.argument, place)
	}
	err := v.QueryEach(func(row database.Row) error {
		var place int
		var ahead stamp.Stamp
		first := evidence{stands: true}
		err := row.Scan(&place, &first.from, &ahead, &first.name)
		first.eventAt = (first.from - ahead).Time()
		found[searches[place].mishap.mishapKey] = first
		return err
	}, "SELECT CAST($6 AS bigint), e.seq, e.ahead, e.resource_id"+window+
		" WHERE (SELECT "+query.condition+" AND "+isOfUse+") LIMIT 1", all)
	if err != nil {
		return err
	}
	for place, s := range searches {
		if !found[s.mishap.mishapKey].stands {
			fruitless.Add(s.tenant, s.walked, s.mishap.firstEvent, StepSize, place)
		}
	}
	return v.QueryEach(func(row database.Row) error {
		var place, count int
		var next stamp.Stamp
		err := row.Scan(&place, &count, &next)
		found[searches[place].mishap.mishapKey] = evidence{from: next, unfinished: count == StepSize}
		return err
	}, "SELECT CAST($5 AS bigint), COUNT(*), COALESCE(MAX(e.seq), 0) + 1"+window, fruitless)
}
