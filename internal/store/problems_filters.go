package store

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A filter may name a field that only some events have, so one event without it proves nothing. It is taken for a
// mistake only if none of the latest events of the type has the field, and there is a further sign.

const (
	// latestFiltered is how many of a type's latest events are searched for a field. If there are that many and none
	// has it, no further sign is needed.
	latestFiltered = 100
	// largestFiltered keeps large events out of that search, which runs while a lane is locked.
	largestFiltered = 32 << 10
)

// mistypedField returns a field that an endpoint's filter needs and that the events of a type do not have, or "".
func (r *Reader) mistypedField(e *Endpoint, eventType string) (field string, err error) {
	if len(e.InForce.Filter) == 0 || !webhook.MatchesType(e.InForce.EventTypes, eventType) {
		return "", nil
	}
	latest, err := r.latestData(e.TenantRef, eventType)
	anyHas := func(path []string, alike func(a, b string) bool) bool {
		return slices.ContainsFunc(latest, func(data gjson.Result) bool { return hasPath(data, path, alike) })
	}
	same := func(a, b string) bool { return a == b }
	similar := func(a, b string) bool { return a == b || webhook.LooksMistyped(a, b) }
	for _, c := range e.InForce.Filter {
		// Whoever tests whether a field exists knows that it can be missing, and a lone ne lets such events through.
		if c.Exists != nil || c.Eq == nil && c.In == nil && c.Gt == nil && c.Gte == nil && c.Lt == nil && c.Lte == nil {
			continue
		}
		if path := strings.Split(c.Field, "."); !anyHas(path, same) &&
			(len(latest) == latestFiltered || anyHas(path, similar) || path[0] == "data" && anyHas(path[1:], similar)) {
			return c.Field, err
		}
	}
	return "", err
}

// latestData returns the data of a tenant's latest events of a type.
func (r *Reader) latestData(tenant stamp.Stamp, eventType string) (latest []gjson.Result, err error) {
	var seqs []stamp.Stamp
	err = r.Query(database.Collect(&seqs), "SELECT seq FROM events"+r.IndexedBy("events_by_tenant_type")+
		"WHERE tenant <> 0 AND tenant = $1 AND type = $2 ORDER BY "+r.AsIndexed("seq")+" DESC LIMIT $3", tenant,
		eventType, latestFiltered)
	if err != nil {
		return nil, err
	}
	err = r.QueryEach(func(row database.Row) error {
		var seq stamp.Stamp
		var body []byte
		if err := row.Scan(&seq, &body); err != nil {
			return err
		}
		envelope, err := r.envelope(seq, body)
		if isUnreadable(err) {
			return nil
		}
		latest = append(latest, gjson.Parse(string(envelope.Data)))
		return err
	}, "SELECT seq, body FROM events WHERE seq = $1 AND length(body) <= $2", database.Each(seqs).With(largestFiltered))
	return latest, err
}

// hasPath reports whether the data has a field each of whose names is like that in the path.
func hasPath(data gjson.Result, path []string, alike func(a, b string) bool) (found bool) {
	if len(path) == 0 || data.Type != gjson.JSON {
		return len(path) == 0
	}
	data.ForEach(func(name, member gjson.Result) bool {
		found = alike(name.String(), path[0]) && hasPath(member, path[1:], alike)
		return !found
	})
	return found
}
