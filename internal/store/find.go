package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxMatches bounds what each query of a search finds.
const maxMatches = 50

// finder looks for one text among the rows of a tenant or of an environment. Its cost follows the sources, and not the
// events.
type finder struct {
	*Reader
	text    string
	tenants stamp.Span
	matches []webhook.Match
}

// Find returns all that has a text as its id or its reference, in a tenant or, if the tenant's id is "", in its whole
// environment. It does not look at the resources that events name, which Events finds.
func (s *Store) Find(ctx context.Context, name webhook.Tenant, text string) ([]webhook.Match, error) {
	f := finder{text: text, tenants: stamp.All(name.Env)}
	err := s.list(ctx, func(r *Reader) error {
		if f.Reader = r; name.ID != "" {
			ref, err := r.tenantRef(name)
			if err != nil || ref == 0 {
				return err
			}
			f.tenants = stamp.Span{Low: ref, High: ref + 1}
		}
		return f.run()
	})
	return f.matches, err
}

func (f *finder) run() error {
	low, high := f.tenants.Low, f.tenants.High
	return cmp.Or(
		f.each(webhook.MatchEvent, "x.source_id, x.id FROM events x"+f.IndexedBy("events_by_id")+"WHERE x.id = $3",
			database.Args{{low, high, f.text}, {low, high, webhook.KeyedEventID(f.text)}}),
		f.add(webhook.MatchPayment,
			"x.source_id, x.id FROM resources x WHERE x.id = $3 AND x.type = 'payment' AND x.seq > 0"),
		f.add(webhook.MatchOrder, "'', x.reference FROM tenant_orders x WHERE x.reference = $3"),
		f.add(webhook.MatchResource,
			"x.source_id, x.id FROM resources x WHERE x.id = $3 AND x.seq > 0 "+
				"AND x.type NOT IN ('payment', '"+orderStateKind+"')"),
		f.add(webhook.MatchPayment, "x.source_id, x.id FROM payments x WHERE x.id = $3 AND x.same_as || '' <> ''"),
		f.add(webhook.MatchPayment,
			"x.id, w.payment_id FROM sources x CROSS JOIN watches w WHERE w.source = x.ref AND w.payment_id = $3"),
		f.add(webhook.MatchPayment, "x.source_id, x.id FROM payments x"+f.IndexedBy("payments_by_given_reference")+
			"WHERE x.given_reference = $3 AND x.given_reference <> '' AND x.reference = '' AND x.same_as || '' = ''"),
		f.add(webhook.MatchEndpoint, "'', x.id FROM endpoints x WHERE x.id = $3 AND x.deleted_at + 0 = 0"),
		f.add(webhook.MatchSource, "x.id, x.id FROM sources x WHERE x.id = $3"),
		f.withinStreams(),
	)
}

// add runs a query and adds its rows to the matches. The query is the text after SELECT, with two columns: the source's
// id and the match's own. It must call its table x, whose column tenant limits the search.
func (f *finder) add(kind webhook.MatchKind, query string) error {
	return f.each(kind, query, database.Args{{f.tenants.Low, f.tenants.High, f.text}})
}

func (f *finder) each(kind webhook.MatchKind, query string, args database.Args) error {
	return f.QueryEach(func(row database.Row) error {
		match := webhook.Match{Kind: kind}
		err := row.Scan(&match.Tenant, &match.SourceID, &match.ID)
		if match.Tenant != "" && !slices.Contains(f.matches, match) {
			f.matches = append(f.matches, match)
		}
		return err
	}, "SELECT COALESCE((SELECT t.id FROM tenants t WHERE t.ref = x.tenant AND t.deleted + 0 = 0), ''), "+query+
		" AND x.tenant + 0 >= $1 AND x.tenant + 0 < $2 LIMIT $4", args.With(maxMatches))
}

// withinStreams finds what is indexed only within a tenant or a source: references, and providers' ids of events.
// A deleted source has only its stream, and one whose payments were all imported has none.
func (f *finder) withinStreams() error {
	var references, events database.Args
	var last stamp.Stamp
	err := f.Query(func(row database.Row) error {
		var tenant stamp.Stamp
		var sourceID string
		err := row.Scan(&tenant, &sourceID)
		if events.Add(tenant, tenant+1, webhook.ProviderEventID(sourceID, f.text)); tenant != last {
			references, last = append(references, []any{tenant, tenant + 1, f.text}), tenant
		}
		return err
	}, `SELECT tenant, source_id FROM streams WHERE tenant >= $1 AND tenant < $2 AND source_id <> ''
		UNION SELECT tenant, id FROM sources WHERE tenant >= $1 AND tenant < $2 ORDER BY tenant`, f.tenants.Low,
		f.tenants.High)
	return cmp.Or(err,
		f.each(webhook.MatchEvent,
			"x.source_id, x.id FROM events x"+f.IndexedBy("events_by_id")+"WHERE x.id = $3", events),
		f.each(webhook.MatchEvent,
			"x.source_id, x.id FROM events x"+f.IndexedBy("events_by_alias")+"WHERE x.alias = $3 AND x.alias <> ''",
			events),
		f.each(webhook.MatchPayment, "x.source_id, x.id FROM payments x"+f.IndexedBy("payments_by_reference")+
			"WHERE x.tenant = $1 AND x.reference = $3 AND x.reference <> ''", references))
}
