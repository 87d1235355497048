package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// EraseResource erases a resource's state and all of its events, at every origin and under each of a payment's ids.
// It returns how many pending deliveries it has ended. Once the erasure is in the audit log, a job finishes it even
// if the caller has gone.
func (s *Store) EraseResource(
	ctx context.Context, act Action, kind, id string, sourceID *string, force bool,
) (pending int, err error) {
	var tenant stamp.Stamp
	err = s.writeFor(ctx, act, func(t *Txn) (err error) {
		if tenant, err = t.tenantRef(act.Tenant); err != nil {
			return err
		}
		keys, err := markErased(t, resourceKey{Tenant: tenant, Kind: kind, ID: id})
		if err != nil {
			return err
		}
		sources := sourcesOf(keys)
		if err := checkOrigin(kind, id, sources, sourceID); err != nil {
			return err
		}
		for _, key := range keys {
			count, failure := countPending(t, key)
			pending, err = pending+count, cmp.Or(err, failure)
			addErasure(t, key)
		}
		detail := kind
		if named := slices.DeleteFunc(sources, func(source string) bool { return source == "" }); len(named) > 0 {
			detail += " of the source " + strings.Join(named, ", ")
		}
		// Each node caches whether a tenant has erased payments. With the old answer it would not erase later events
		// about this one.
		t.revise()
		return cmp.Or(err, t.auditErasure(act, "resource.erase", id, detail, pending, force))
	})
	if err != nil {
		return 0, err
	}
	return pending, finishJobs(ctx, s, tenant, jobEraseResource)
}

// markErased keeps later lookups and events from bringing a payment's data back. It returns the resource at each
// origin that stores anything about it, under each of its ids.
func markErased(t *Txn, resource resourceKey) (keys []resourceKey, err error) {
	add := func(key resourceKey) {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	for ids, i := []string{resource.ID}, 0; i < len(ids); i++ {
		resource.ID = ids[i]
		sources, err := t.sourcesStoring(resource)
		if err != nil {
			return nil, err
		}
		for _, resource.SourceID = range sources {
			if add(resource); resource.Kind != webhook.PaymentResource {
				continue
			}
			records, err := t.paymentIDs(resource)
			if err != nil {
				return nil, err
			}
			for _, record := range records {
				alias := resource
				alias.ID, record.Payment.Erased = record.ID, true
				if add(alias); !slices.Contains(ids, alias.ID) {
					ids = append(ids, alias.ID)
				}
			}
		}
	}
	return keys, nil
}

func sourcesOf(keys []resourceKey) (sources []string) {
	for _, key := range keys {
		sources = append(sources, key.SourceID)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// checkOrigin refuses an erasure that names one source while another source has the id too. Erasing both could destroy
// somebody else's payment, and erasing one would report success while some of the data is still stored.
func checkOrigin(kind, id string, sources []string, named *string) error {
	if len(sources) == 0 || named != nil && !slices.Contains(sources, *named) {
		return notFound(kind, id)
	}
	for _, source := range sources {
		if named != nil && source != *named && source != "" {
			return apperr.Errorf(apperr.CodeConflict, "the source %q knows this id too, so nothing was erased; "+
				"leave out source_id or --source to erase it everywhere", source)
		}
	}
	return nil
}

// endedByErasure is the condition that erasing a resource ends the delivery d of its event e. $4 is the resource's name
// without its source, and $5 is delivery.CommandErase.
//
// Appending an empty text to a column keeps the database from using that column's indexes, so it finds the deliveries
// by their primary key. The empty resource is allowed because the delivery of a webhook that is only filed under the
// payment has none.
const endedByErasure = `d.event = e.seq AND d.resource || '' IN (e.source_id || $4, '')
	AND d.state || '' IN ('waiting', 'held', 'sending') AND d.afterwards <> $5`

func countPending(t *Txn, key resourceKey) (pending int, err error) {
	err = t.Query(database.Into(&pending), "SELECT COUNT(*) FROM events e"+t.IndexedBy("events_by_resource")+
		"CROSS JOIN deliveries d WHERE "+aboutResource+" AND "+endedByErasure,
		key.ID, key.Tenant, key.SourceID, delivery.ResourceName("", key.Kind, key.ID), delivery.CommandErase)
	return pending, cmp.Or(err, t.checkFannedOutAbout(key))
}

// PendingAboutPayment counts the deliveries that erasing a payment would end. Under each of the payment's ids it looks
// at so many of the newest events, of every origin.
func (s *Store) PendingAboutPayment(
	ctx context.Context, name webhook.Tenant, id string, events int,
) (pending int, err error) {
	err = s.list(ctx, func(r *Reader) error {
		tenant, err := r.tenantRef(name)
		for ids, i := []string{id}, 0; err == nil && i < len(ids); i++ {
			var count int
			var related []string
			err = cmp.Or(
				r.Query(database.Into(&count), "SELECT CAST(COALESCE(SUM((SELECT COUNT(*) FROM deliveries d WHERE "+
					endedByErasure+")), 0) AS bigint) FROM (SELECT seq, source_id FROM events"+
					r.IndexedBy("events_by_resource")+"WHERE resource_id = $1 AND resource_id <> '' AND tenant = $2 "+
					"ORDER BY "+r.AsIndexed("seq")+" DESC LIMIT CAST($3 AS bigint)) e", ids[i], tenant, events,
					delivery.ResourceName("", webhook.PaymentResource, ids[i]), delivery.CommandErase),
				r.Query(database.Collect(&related), `SELECT same_as FROM payments
					WHERE id = $1 AND tenant = $2 AND same_as || '' <> ''
					UNION SELECT a.id FROM payments p CROSS JOIN payments a`+r.IndexedBy("payments_by_same_as")+
					`WHERE p.id = $1 AND p.tenant = $2
					AND a.tenant = $2 AND a.source_id = p.source_id AND a.same_as = $1 AND a.same_as <> ''`,
					ids[i], tenant))
			pending += count
			ids = append(ids, slices.DeleteFunc(related, func(id string) bool { return slices.Contains(ids, id) })...)
		}
		return err
	})
	return pending, err
}

func (r *Reader) sourcesStoring(key resourceKey) (sources []string, err error) {
	found := database.Collect(&sources)
	err = r.Query(found, "SELECT source_id FROM resources WHERE id = $1 AND tenant = $2 AND type = $3", key.ID,
		key.Tenant, key.Kind)
	if key.Kind == webhook.OrderResource {
		err = cmp.Or(err, r.Query(found, "SELECT '' FROM tenant_orders"+byOrderKey+
			" UNION SELECT '' FROM resources WHERE id = $1 AND tenant = $2 AND type = $3",
			key.ID, key.Tenant, orderStateKind))
	}
	if key.Kind == webhook.PaymentResource {
		err = cmp.Or(err,
			r.Query(found, "SELECT source_id FROM payments WHERE id = $1 AND tenant = $2", key.ID, key.Tenant),
			r.Query(found, "SELECT s.id FROM sources s CROSS JOIN watches w WHERE s.tenant = $2 "+
				"AND w.source = s.ref AND w.payment_id = $1", key.ID, key.Tenant),
			r.Query(found, "SELECT DISTINCT e.source_id FROM events e"+r.IndexedBy("events_by_resource")+
				"WHERE e.resource_id = $1 AND e.resource_id <> '' AND e.tenant = $2 AND e.source_id <> ''",
				key.ID, key.Tenant))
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

// hasPublishedEvent reports whether the application has published an event about a resource. It reads the bodies, since
// no column has the kind of resource. A damaged body counts as a match, so that an erasure does not miss it.
func (r *Reader) hasPublishedEvent(key resourceKey) (found bool, err error) {
	for within := stamp.All(key.Tenant.Env()); err == nil && !found; {
		var seqs []stamp.Stamp
		if seqs, err = r.eventsAbout(key, within, eventsConsulted); len(seqs) == 0 {
			break
		}
		within.Low = seqs[len(seqs)-1] + 1
		err = r.QueryEach(func(row database.Row) error {
			var seq stamp.Stamp
			var body []byte
			if err := row.Scan(&seq, &body); err != nil {
				return err
			}
			event, err := r.envelope(seq, body)
			if isUnreadable(err) || webhook.ZeroIfNull(event.Resource).Type == key.Kind {
				found, err = true, nil
			}
			return err
		}, "SELECT seq, body FROM events WHERE seq = $1", database.Each(seqs))
	}
	return found, err
}

// addErasure stores the job that erases the state and the events that a resource has now.
func addErasure(t *Txn, key resourceKey) {
	t.AddJob(Job{
		Kind: jobEraseResource, Subject: key.Tenant, Rows: stamp.Span{High: t.newStamp(key.Tenant)},
		Name: delivery.ResourceName(key.SourceID, key.Kind, key.ID),
	})
}

func eraseResource(t *Txn, job *Job) (bool, error) {
	parts := strings.SplitN(job.Name, " ", 3)
	key := resourceKey{Tenant: job.Subject, SourceID: parts[0], Kind: parts[1], ID: parts[2]}
	events, err := t.eventsAbout(key, job.Rows, erasingStep)
	if err != nil {
		return false, err
	}
	rows := 0
	for _, seq := range events {
		if rows >= StepSize {
			return false, nil
		}
		erased, err := t.erase(seq, key.Kind)
		if err != nil {
			return false, err
		}
		rows, job.Rows.Low = rows+erased.Rows, seq+1
	}
	// The state is erased after the events, in every step. Between two steps retention may have removed an event that
	// was not erased yet, and have copied its data to the table states.
	t.eraseState(key, job.Rows.High)
	if key.Kind == webhook.OrderResource {
		t.eraseState(orderResource(key.Tenant, key.ID), job.Rows.High)
	}
	if len(events) == erasingStep {
		return false, nil
	}
	t.eraseFormerStates(key)
	return true, nil
}
