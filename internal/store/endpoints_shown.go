package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Endpoint describes one endpoint.
func (s *Store) Endpoint(ctx context.Context, name webhook.Tenant, id string) (shown webhook.Endpoint, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		e, err := r.endpoint(name, id)
		if err != nil {
			return err
		}
		list, err := r.showEndpoints(e)
		shown = list[0]
		return err
	})
	return shown, err
}

// The deliveries that the endpoint e has missed: those that have failed, and those that wait for a retry.
// The second query ends in a comparison with the time.
func (r *Reader) selectMissed() (failed, retrying string) {
	return "SELECT 1 FROM deliveries d" + r.IndexedBy("deliveries_by_endpoint") +
			"WHERE d.endpoint = e.ref AND d.state = 'failed' AND d.state <> 'sending'",
		"SELECT 1 FROM deliveries d" + r.IndexedBy("deliveries_due") +
			"WHERE d.endpoint = e.ref AND d.state = 'waiting' AND d.at > "
}

func (r *Reader) endpointsTable(name webhook.Tenant, filter webhook.EndpointFilter) (ownedTable, error) {
	table := ownedTable{alias: "e"}
	condition := "e.deleted_at = 0"
	if filter.Disabled {
		condition += " AND e.disabled = 1"
	}
	if filter.Failing {
		condition += " AND (SELECT q.failing_since FROM queues q WHERE q.endpoint = e.ref) > 0"
	}
	if filter.Missed {
		clock, err := r.readClock()
		if err != nil {
			return table, err
		}
		if name.ID == "" {
			table.newest = func(within stamp.Span, limit int) ([]stamp.Stamp, error) {
				return r.newestMissed(condition, clock.Now, within, limit)
			}
		} else {
			failed, retrying := r.selectMissed()
			condition, table.args = condition+" AND (EXISTS ("+failed+") OR EXISTS ("+retrying+"$1))",
				[]any{clock.Now.UnixMicro()}
		}
	}
	table.selectRows, table.selectSizes =
		selectEndpoints+condition, "SELECT length(e.config) FROM endpoints e WHERE "+condition
	return table, nil
}

// newestMissed returns the newest endpoints e that have missed a delivery and meet a condition, newest first. It reads
// no healthy endpoint, and only one failed delivery of each of the others.
func (r *Reader) newestMissed(
	condition string, now time.Time, within stamp.Span, limit int,
) (refs []stamp.Stamp, err error) {
	below := func(high string) string {
		return "(SELECT endpoint FROM deliveries" + r.IndexedBy("deliveries_failed") + "WHERE state = 'failed' " +
			"AND endpoint <> 0 AND endpoint >= $1 AND endpoint < " + high + " ORDER BY endpoint DESC LIMIT 1)"
	}
	err = r.Query(database.Collect(&refs), "WITH RECURSIVE failed(endpoint) AS (SELECT "+below("$2")+
		" UNION ALL SELECT "+below("f.endpoint")+" FROM failed f WHERE f.endpoint IS NOT NULL) "+
		"SELECT f.endpoint FROM failed f WHERE (SELECT "+condition+" FROM endpoints e WHERE e.ref = f.endpoint) LIMIT $3",
		within.Low, within.High, limit)
	if err != nil {
		return nil, err
	}
	_, retrying := r.selectMissed()
	err = r.Query(database.Collect(&refs), "SELECT b.endpoint FROM queues b"+r.IndexedBy("queues_backlogged")+
		"WHERE b.waiting > 0 AND b.endpoint >= $1 AND b.endpoint < $2 AND (SELECT "+condition+" AND EXISTS ("+retrying+
		"$4) FROM endpoints e WHERE e.ref = b.endpoint) ORDER BY b.endpoint DESC LIMIT $3",
		within.Low, within.High, limit, now.UnixMicro())
	slices.Sort(refs)
	slices.Reverse(refs)
	return slices.Compact(refs), err
}

// Endpoints lists a tenant's endpoints or, if the tenant's id is "", those of its whole environment.
func (s *Store) Endpoints(
	ctx context.Context, name webhook.Tenant, filter webhook.EndpointFilter,
) (shown webhook.Page[webhook.Endpoint], err error) {
	page := newPager[*Endpoint](filter.Paging)
	err = s.list(ctx, func(r *Reader) error {
		table, err := r.endpointsTable(name, filter)
		if err != nil {
			return err
		}
		each := r.scanEndpoints(func(e *Endpoint) { page.add(e.Ref, e) })
		if err := listOwned(r, page, each, table, name, filter.Paging); err != nil {
			return err
		}
		shown.Next = page.Next
		shown.Data, err = r.showEndpoints(page.Data...)
		return err
	})
	return shown, err
}

// describe returns an endpoint as a key that may read secrets sees it, without its health.
func describe(e *Endpoint) webhook.Endpoint {
	shown := webhook.Endpoint{
		ID: e.ID, Tenant: e.Tenant.ID, EndpointSettings: e.InForce.Masked(), DisabledReason: e.Config.DisabledReason,
		CreatedAt: e.CreatedAt, URLByTenant: e.Config.ByTenant, TokenURLByTenant: e.Config.TenantTokenURL,
		PublicKey: signing.PublicKey(e.Config.Secret), CertificateExpiresAt: e.Config.TLS.ExpiresAt(),
		Warnings: append(e.Config.Warnings(), e.Config.TLSWarnings(time.Now())...),
	}
	if shown.Damaged = e.Damage != nil; shown.Damaged {
		shown.Warnings = []webhook.Warning{{Phrase: webhook.DamagedEndpoint}}
	}
	return shown
}

// showEndpoints describes endpoints for callers, with their health.
func (r *Reader) showEndpoints(endpoints ...*Endpoint) ([]webhook.Endpoint, error) {
	shown := make([]webhook.Endpoint, len(endpoints))
	clock, err := r.readClock()
	if err != nil {
		return shown, err
	}
	health := map[stamp.Stamp]*webhook.EndpointHealth{}
	refs := make([]stamp.Stamp, len(endpoints))
	for i, e := range endpoints {
		shown[i], refs[i] = describe(e), e.Ref
		health[e.Ref] = &shown[i].Health
		shown[i].PreviousSecretUntil = overlapEnd(e.Config, clock.Now)
	}
	challenged, err := r.challengedAmong(refs)
	if err != nil {
		return shown, err
	}
	for _, ref := range challenged {
		warned := &shown[slices.Index(refs, ref)]
		warned.Warnings = append(warned.Warnings, webhook.Warn("url",
			"has answered with a firewall's bot challenge, so the receiver has not seen those events"))
	}
	if err := r.queueHealth(refs, func(ref stamp.Stamp, found webhook.EndpointHealth) {
		*health[ref] = found
	}); err != nil {
		return shown, err
	}
	if err := r.countMissed(refs, clock.Now, func(ref stamp.Stamp, failed, retrying int) {
		health[ref].Missed, health[ref].Failed = failed+retrying, failed
	}); err != nil {
		return shown, err
	}
	return shown, r.QueryEach(func(row database.Row) error {
		var ref stamp.Stamp
		var remaining int
		if err := row.Scan(&ref, &remaining); err != nil {
			return err
		}
		health[ref].Recovering += remaining
		return nil
	}, "SELECT subject, remaining FROM jobs WHERE subject = $1 AND kind = $2", database.Each(refs).With(jobRecover))
}

func (r *Reader) countMissed(
	endpoints []stamp.Stamp, now time.Time, each func(ref stamp.Stamp, failed, retrying int),
) error {
	failed, retrying := r.selectMissed()
	count := func(query string) string {
		return fmt.Sprintf("(SELECT COUNT(*) FROM (%s LIMIT %d) counted)", query, webhook.MaxMissed)
	}
	return r.QueryEach(func(row database.Row) error {
		var ref stamp.Stamp
		var ended, waiting int
		err := row.Scan(&ref, &ended, &waiting)
		if err == nil {
			each(ref, ended, waiting)
		}
		return err
	}, "SELECT e.ref, "+count(failed)+", "+count(retrying+"$2")+" FROM endpoints e WHERE e.ref = $1",
		database.Each(endpoints).With(now.UnixMicro()))
}
