package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/jobs"
	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// EraseResource erases a resource's state and all of its events, and returns how many pending deliveries it has ended.
// The sourceID is as for State. Once the erasure is in the audit log, a job finishes it even if the caller has gone.
func (s *Store) EraseResource(ctx context.Context, act ledger.Act, kind, id string, sourceID *string, force bool) (pending int, err error) {
	key, err := s.findResource(ctx, act.Tenant, kind, id, sourceID)
	if err != nil {
		return 0, err
	}
	err = s.Write(ctx, ledger.LaneOf(key.Tenant), func(t *ledger.Txn) error {
		keys, err := markErased(t, key)
		for _, key := range keys {
			count, failure := countPending(t, key)
			pending, err = pending+count, cmp.Or(err, failure)
			jobs.AddErasure(t, key)
		}
		detail := kind
		if key.SourceID != "" {
			detail += " of the source " + key.SourceID
		}
		return cmp.Or(err, t.AuditErasure(act, "resource.erase", id, detail, pending, force))
	})
	if err != nil {
		return 0, err
	}
	return pending, jobs.Finish(ctx, s.Ledger, key.Tenant, ledger.EraseResource)
}

// markErased keeps later lookups from storing a source's payment again, and returns the resource under each of its ids.
func markErased(t *ledger.Txn, key ledger.ResourceKey) (keys []ledger.ResourceKey, err error) {
	if key.SourceID == "" {
		return []ledger.ResourceKey{key}, nil
	}
	records, err := t.PaymentIDs(key)
	for _, record := range records {
		key.ID, record.Payment.Erased = record.ID, true
		keys = append(keys, key)
	}
	return keys, err
}

func countPending(t *ledger.Txn, key ledger.ResourceKey) (pending int, err error) {
	name := engine.ResourceName(key.SourceID, key.Kind, key.ID)
	// The || hides the state from its indexes, which leaves the primary key.
	err = t.Query(database.Into(&pending), "SELECT COUNT(*) FROM events e"+t.IndexedBy("events_by_resource")+"CROSS JOIN deliveries d WHERE "+ledger.AboutResource+
		" AND d.event = e.seq AND d.resource = $4 AND d.state || '' IN ('waiting', 'held', 'sending') AND d.afterwards <> $5",
		key.ID, key.Tenant, key.SourceID, name, engine.CommandErase)
	return pending, cmp.Or(err, t.CheckFannedOutAbout(key.Tenant, name))
}

// findResource finds the one source at which anything is stored about a resource. An erasure cannot be undone, so it does not guess between two.
func (s *Store) findResource(ctx context.Context, name webhook.Tenant, kind, id string, sourceID *string) (key ledger.ResourceKey, err error) {
	key = ledger.ResourceKey{Kind: kind, ID: id}
	var sources []string
	err = s.list(ctx, func(r reader) (err error) {
		if key.Tenant, err = r.TenantRef(name); err == nil {
			sources, err = r.sourcesStoring(key)
		}
		return err
	})
	sources = slices.DeleteFunc(sources, func(source string) bool { return sourceID != nil && *sourceID != source })
	switch {
	case err != nil:
	case len(sources) == 0:
		err = ledger.NotFound(kind, id)
	case len(sources) > 1:
		err = knownAtSeveral(sources[0], sources[1])
	default:
		key.SourceID = sources[0]
	}
	return key, err
}

func (r reader) sourcesStoring(key ledger.ResourceKey) (sources []string, err error) {
	found := database.Collect(&sources)
	err = r.Query(found, "SELECT source_id FROM resources WHERE id = $1 AND tenant = $2 AND type = $3", key.ID, key.Tenant, key.Kind)
	if key.Kind == webhook.PaymentResource {
		err = cmp.Or(err,
			r.Query(found, "SELECT source_id FROM payments WHERE id = $1 AND tenant = $2", key.ID, key.Tenant),
			r.Query(found, "SELECT s.id FROM sources s CROSS JOIN watches w WHERE s.tenant = $2 AND w.source = s.ref AND w.payment_id = $1", key.ID, key.Tenant),
			r.Query(found, "SELECT DISTINCT e.source_id FROM events e"+r.IndexedBy("events_by_resource")+
				"WHERE e.resource_id = $1 AND e.resource_id <> '' AND e.tenant = $2 AND e.source_id <> ''", key.ID, key.Tenant))
	}
	if err == nil && !slices.Contains(sources, "") {
		var published bool
		if published, err = r.hasPublishedEvent(key); published {
			sources = append(sources, "")
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources), err
}

// hasPublishedEvent reads bodies, since only they say what kind of resource an event is about. A damaged one may be about any.
func (r reader) hasPublishedEvent(key ledger.ResourceKey) (found bool, err error) {
	for within := stamp.All(key.Tenant.Env()); err == nil && !found; {
		var seqs []stamp.Stamp
		if seqs, err = r.EventsAbout(key, within, eventsConsulted); len(seqs) == 0 {
			break
		}
		within.Low = seqs[len(seqs)-1] + 1
		err = r.QueryEach(func(row database.Row) error {
			var seq stamp.Stamp
			var body []byte
			if err := row.Scan(&seq, &body); err != nil {
				return err
			}
			event, err := r.Envelope(seq, body)
			if ledger.IsUnreadable(err) || webhook.ZeroIfNull(event.Resource).Type == key.Kind {
				found, err = true, nil
			}
			return err
		}, "SELECT seq, body FROM events WHERE seq = $1", database.Each(seqs))
	}
	return found, err
}
