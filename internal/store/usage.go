package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// UsageQuery asks for a page of an environment's figures.
type UsageQuery struct {
	webhook.UsageFilter
	Env webhook.Environment
	// WithDeleted adds the deleted tenants that had the filter's id. Whoever has that id now must not see them.
	WithDeleted bool
	Retention   time.Duration
}

// Usage returns a month's figures as of the last commit on any node.
func (s *Store) Usage(ctx context.Context, q UsageQuery) (page webhook.UsagePage, _ error) {
	first, err := q.FirstDay()
	if err != nil {
		return page, err
	}
	after, err := parseUsageCursor(q.Env, q.After)
	if err != nil {
		return page, err
	}
	err = s.list(ctx, func(r *Reader) error {
		var start int64
		clock, err := r.readClock()
		if err = cmp.Or(err, r.Query(database.Into(&start), "SELECT at FROM usage_start WHERE id = 0")); err != nil {
			return err
		}
		if first.IsZero() {
			first = monthOf(clock.Now)
		}
		page = webhook.UsagePage{Month: first.Format(webhook.MonthLayout), Data: []webhook.Usage{}}
		kept := firstKeptMonth(clock.Now, q.Retention)
		if since := pace.Later(kept, micros.Time(start)); first.Before(since) {
			page.CompleteSince = timeOrNull(since)
		}
		if first.Before(kept) {
			return nil
		}
		entries, err := r.usageEntries(q, usageDayOf(first).month(), after)
		if err != nil {
			return err
		}
		if len(entries) > q.Size() {
			entries = entries[:q.Size()]
			page.Next = entries[len(entries)-1].cursor()
		}
		page.Data, err = r.showUsage(entries)
		return err
	})
	return page, err
}

func (k usageKey) cursor() string { return k.tenant.Cursor() + "-" + strconv.Itoa(int(k.day)) }

func parseUsageCursor(env webhook.Environment, cursor string) (usageKey, error) {
	if cursor == "" {
		return usageKey{}, nil
	}
	tenant, day, _ := strings.Cut(cursor, "-")
	ref, refErr := stamp.ParseCursor(env, tenant)
	number, err := strconv.Atoi(day)
	if refErr != nil || err != nil {
		return usageKey{}, stamp.BadCursor()
	}
	return usageKey{ref, usageDay(number)}, nil
}

// usageTenants returns the refs that a query is about.
func (r *Reader) usageTenants(q UsageQuery) (spans []stamp.Span, err error) {
	if q.Tenant == "" {
		return []stamp.Span{stamp.All(q.Env)}, nil
	}
	var refs []stamp.Stamp
	err = r.Query(database.Collect(&refs), `SELECT ref FROM tenants WHERE id = $1 AND env = $2
		UNION ALL SELECT ref FROM tenants`+r.IndexedBy("tenants_by_former_id")+
		"WHERE former_id <> '' AND former_id = $3 AND env = $2", q.Tenant, q.Env, q.formerID())
	for _, ref := range refs {
		spans = append(spans, stamp.Span{Low: ref, High: ref + 1})
	}
	return spans, err
}

func (q UsageQuery) formerID() string {
	if q.WithDeleted {
		return q.Tenant
	}
	return ""
}

// usageEntries adds up the rows, batches and recent counts that follow a key. Only a page of them is sure
// to be whole; any further ones show that there is a next page.
func (r *Reader) usageEntries(q UsageQuery, month int64, after usageKey) (entries []usageEntry, _ error) {
	tenants, err := r.usageTenants(q)
	if err != nil {
		return nil, err
	}
	err = r.Query(collectUsage(&entries),
		"SELECT counts FROM usage_batches UNION ALL SELECT recent_usage FROM "+r.laneRows())
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e usageEntry) bool {
		return e.day.month() != month || e.compare(after) <= 0 ||
			!slices.ContainsFunc(tenants, func(span stamp.Span) bool { return span.Holds(e.tenant) })
	})

	var args database.Args
	for _, span := range tenants {
		args.Add(month, max(span.Low, after.tenant), span.High, after.tenant, after.day, q.Size()+1)
	}
	group := "tenant, day"
	if q.Totals {
		group = "tenant"
	}
	err = r.QueryEach(func(row database.Row) error {
		var e usageEntry
		f := e.figures()
		err := row.Scan(&e.tenant, &e.day, f[0], f[1], f[2], f[3], f[4])
		entries = append(entries, e)
		return err
	}, `SELECT tenant, MIN(day), CAST(SUM(accepted) AS bigint), CAST(SUM(pending) AS bigint),
		CAST(SUM(succeeded_at_once) AS bigint), CAST(SUM(succeeded_later) AS bigint), CAST(SUM(failed) AS bigint)
		FROM usage_days WHERE month = $1 AND tenant >= $2 AND tenant < $3 AND (tenant > $4 OR day > $5)
		GROUP BY `+group+" ORDER BY "+group+" LIMIT $6", args)
	if q.Totals {
		for i := range entries {
			entries[i].day = usageDay(month*100 + wholeMonth)
		}
	}
	return sumUsage(entries), err
}

// showUsage gives sorted entries their tenants' ids.
func (r *Reader) showUsage(entries []usageEntry) ([]webhook.Usage, error) {
	var refs []stamp.Stamp
	for _, e := range entries {
		refs = append(refs, e.tenant)
	}
	named := map[stamp.Stamp]webhook.Usage{}
	err := r.QueryEach(func(row database.Row) error {
		var ref stamp.Stamp
		var id, formerID string
		err := row.Scan(&ref, &id, &formerID)
		named[ref] = webhook.Usage{Tenant: cmp.Or(formerID, id), Deleted: isDeletedTenant(id)}
		return err
	}, "SELECT ref, id, former_id FROM tenants WHERE ref = $1", database.Each(slices.Compact(refs)))
	list := make([]webhook.Usage, len(entries))
	for i, e := range entries {
		u := named[e.tenant]
		if e.day%100 != wholeMonth {
			u.Day = e.day.time().Format(time.DateOnly)
		}
		u.Accepted, u.Pending = e.accepted, e.deliveries[delivery.FigurePending]
		u.SucceededAtOnce, u.SucceededLater = e.deliveries[delivery.FigureAtOnce], e.deliveries[delivery.FigureLater]
		u.Failed = e.deliveries[delivery.FigureFailed]
		list[i] = u
	}
	return list, err
}
