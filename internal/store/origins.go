package store

import "github.com/chasqui-hooks/chasqui/internal/database"

// origin is a way by which a tenant gets events: a source or, with no sourceID, publishing.
// A tenant's list is merged from its origins, which spares each received event one index.
type origin struct {
	tenant   Stamp
	sourceID string
}

type origins []origin

// ofOrigin is the condition of events_by_origin.
const ofOrigin = "e.tenant = $1 AND e.source_id = $2 AND e.tenant > 0"

// origins returns those of a tenant, of a source or of both.
func (r *reader) origins(tenant Stamp, sourceID string) (list origins, err error) {
	collect := func(row database.Row) error {
		var o origin
		err := row.Scan(&o.tenant, &o.sourceID)
		list = append(list, o)
		return err
	}
	switch {
	case sourceID == "":
		list = origins{{tenant: tenant}}
		r.Query(collect, "SELECT tenant, source_id FROM origins WHERE tenant = $1", tenant)
	case tenant == 0:
		r.Query(collect, "SELECT tenant, source_id FROM origins WHERE source_id = $1", sourceID)
	default:
		return origins{{tenant, sourceID}}, nil
	}
	err = r.Flush()
	return list, err
}

// with returns a row of arguments for each origin: those of ofOrigin, and then the rest.
func (list origins) with(rest ...any) (args database.Args) {
	for _, o := range list {
		args.Add(append([]any{o.tenant, o.sourceID}, rest...)...)
	}
	return args
}
