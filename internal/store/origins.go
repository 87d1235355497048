package store

import "github.com/chasqui-hooks/chasqui/internal/database"

// An origin is a way by which a tenant gets events: a source or, with an empty source id, publishing.
// A tenant's list is merged from its origins, which spares each received event one index.

// ofOrigin is the condition of events_by_origin.
const ofOrigin = "e.tenant = $1 AND e.source_id = $2 AND e.tenant > 0"

// origins returns those of a tenant, of a source or of both, each as the arguments of ofOrigin.
func (r *reader) origins(tenant Stamp, sourceID string) (list database.Args, err error) {
	collect := func(row database.Row) error {
		var owner Stamp
		var id string
		err := row.Scan(&owner, &id)
		list.Add(owner, id)
		return err
	}
	switch {
	case sourceID == "":
		list.Add(tenant, "")
		r.Query(collect, "SELECT tenant, source_id FROM origins WHERE tenant = $1", tenant)
	case tenant == 0:
		r.Query(collect, "SELECT tenant, source_id FROM origins WHERE source_id = $1", sourceID)
	default:
		return database.Args{{tenant, sourceID}}, nil
	}
	err = r.Flush()
	return list, err
}
