package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Events lists a tenant's events or, if the tenant's id is "", those of its whole environment.
func (s *Store) Events(
	ctx context.Context, name webhook.Tenant, filter webhook.EventFilter,
) (page webhook.Page[webhook.Event], err error) {
	page.Data = []webhook.Event{}
	times := stamp.Between(name.Env, filter.Since, filter.Until)
	err = s.list(ctx, func(r *Reader) (err error) {
		q := search{Reader: r, filter: filter, times: times}
		if q.within, err = r.stampsOf(times); err != nil {
			return err
		}
		if q.within, err = q.within.Page(filter.Paging); err != nil {
			return err
		}
		if name.ID != "" {
			if q.tenant, err = r.tenantRef(name); err != nil || q.tenant == 0 {
				return err
			}
		} else if q.amidDeletion, err = r.isDeletingTenant(); err != nil {
			return err
		}
		found, err := q.run()
		if err != nil {
			return err
		}
		seqs, err := r.fitPage(found[:min(len(found), filter.Size())])
		if err != nil {
			return err
		}
		if len(seqs) < len(found) {
			page.Next = seqs[len(seqs)-1].Cursor()
		}
		page.Data, err = r.showEvents(seqs)
		return err
	})
	if damaged, found := errors.AsType[damagedEvent](err); found {
		if filter.Limit = damaged.place; filter.Limit > 0 {
			return s.Events(ctx, name, filter)
		}
		err = s.nameDamage(ctx, damaged)
	}
	return page, err
}

// search walks the index of a filter's most selective condition, newest first, and checks the other
// conditions on the way. So its time follows the size of the page and not that of the table.
type search struct {
	*Reader
	filter       webhook.EventFilter
	tenant       stamp.Stamp // 0 for all
	amidDeletion bool        // some events are those of a deleted tenant
	within       stamp.Span
	times        stamp.Span // the filter's since and until
}

var statesOf = map[webhook.Status][]delivery.State{
	"": {
		delivery.Waiting, delivery.Held, delivery.Sending, delivery.Succeeded, delivery.Failed, delivery.Dismissed,
	},
	webhook.Pending:   {delivery.Waiting, delivery.Held, delivery.Sending},
	webhook.Succeeded: {delivery.Succeeded},
	webhook.Failed:    {delivery.Failed, delivery.Dismissed},
}

func (q search) states() []delivery.State {
	switch f := q.filter; {
	case f.Status == webhook.Failed && f.Dismissed == "only":
		return []delivery.State{delivery.Dismissed}
	case f.Status == webhook.Failed && f.Dismissed == "none":
		return []delivery.State{delivery.Failed}
	}
	return statesOf[q.filter.Status]
}

// run returns the newest matches, one more than fill a page.
func (q search) run() (found []stamp.Stamp, err error) {
	f := q.filter
	switch {
	case f.ID != "" || f.ResourceID != "":
		err = q.walkEvents(&found)
	case f.EndpointID != "" || f.Status != "" && q.tenant != 0:
		err = q.walkEndpoints(&found)
	case f.Status == webhook.Pending || f.Status == webhook.Failed:
		err = q.walkDeliveries(&found, nil)
	case f.Status == webhook.Succeeded && f.Type == "" && f.SourceID == "":
		err = q.walkSucceeded(&found)
	default:
		err = q.walkEvents(&found)
	}
	slices.Sort(found)
	found = slices.Compact(found)
	slices.Reverse(found)
	return found[:min(len(found), f.Size()+1)], err
}

// onTime adds the conditions on a row's time, which is given as a stamp. They matter only where stamps have run ahead
// of the clock.
func (q search) onTime(c *conditions, time string) {
	if !q.filter.Since.IsZero() || !q.filter.Until.IsZero() {
		c.add(time+" >= ?", q.times.Low)
		c.add(time+" < ?", q.times.High)
	}
}

// onEvent adds the conditions on the columns of the event e.
func (q search) onEvent(c *conditions) {
	c.addIfSet("e.id = ?", q.filter.ID)
	c.addIfSet("e.type = ?", q.filter.Type)
	c.addIfSet("e.resource_id = ?", q.filter.ResourceID)
	c.addIfSet("e.source_id = ?", q.filter.SourceID)
	if q.filter.WithoutRetracted {
		c.terms = append(c.terms, "e.retraction + 0 = 0")
	}
	if q.amidDeletion {
		c.terms = append(c.terms, "(SELECT t.deleted FROM tenants t WHERE t.ref = e.tenant) = 0")
	}
}

func (q search) walkEvents(found *[]stamp.Stamp) error {
	f := q.filter
	index, condition, seq := "", "", q.AsIndexed("e.seq")
	switch {
	case f.ID != "":
		// Subtracting 0 keeps the database from choosing an index for its order. Few events share an id, so sorting
		// them is cheap.
		index, seq = "events_by_id", "e.seq - 0"
	case f.ResourceID != "":
		index, condition = "events_by_resource", "e.resource_id <> ''"
	case f.SourceID != "", f.Type == "" && q.tenant != 0:
		return q.walkStreams(found)
	case f.Type != "" && q.tenant != 0:
		index, condition = "events_by_tenant_type", "e.tenant <> 0"
	case f.Type != "":
		index, condition = "events_by_type", "e.type <> ''"
	default:
		seq = "e.seq"
	}
	c := &conditions{}
	if condition != "" {
		c.terms = append(c.terms, condition)
	}
	if q.tenant != 0 {
		c.add("e.tenant = ?", q.tenant)
	}
	query := q.selectEvents(c, index, seq)
	return q.Query(database.Collect(found), query, c.args...)
}

// walkStreams reads a page for each stream that the filter allows.
func (q search) walkStreams(found *[]stamp.Stamp) error {
	streams, err := q.streams(q.tenant, q.filter.SourceID)
	if err != nil {
		return err
	}
	c := &conditions{terms: []string{inStream}, args: make([]any, 2)}
	query := q.selectEvents(c, "events_by_origin", q.AsIndexed("e.seq"))
	return q.QueryEach(database.Collect(found), query, streams.With(c.args[2:]...))
}

// selectEvents adds the filter to the conditions, and returns the query for a page in the order of seq.
func (q search) selectEvents(c *conditions, index, seq string) string {
	f := q.filter
	if index != "" {
		index = q.IndexedBy(index)
	}
	c.add(seq+" >= ?", q.within.Low)
	c.add(seq+" < ?", q.within.High)
	q.onTime(c, "e.seq - e.ahead")
	q.onEvent(c)
	if f.Status != "" || f.EndpointID != "" {
		var states []string
		for _, s := range q.states() {
			states = append(states, "'"+string(s)+"'")
		}
		// Appending '' to the state keeps the database from using that column's indexes, so it finds the event's
		// deliveries by their primary key.
		c.add(`(SELECT COUNT(*) FROM deliveries d WHERE d.event = e.seq
			AND d.state || '' IN (`+strings.Join(states, ", ")+") AND ? IN ('', "+endpointID+")) > 0", f.EndpointID)
	}
	return fmt.Sprintf("SELECT e.seq FROM events e %s WHERE %s ORDER BY %s DESC LIMIT %s", index, c, seq,
		c.place(f.Size()+1))
}

func (q search) walkEndpoints(found *[]stamp.Stamp) error {
	c := &conditions{}
	c.add("ref + 0 >= ?", stamp.All(q.within.Low.Env()).Low)
	c.add("ref + 0 < ?", stamp.All(q.within.Low.Env()).High)
	c.addIfSet("id = ?", q.filter.EndpointID)
	if q.tenant != 0 {
		c.add("tenant = ?", q.tenant)
	}
	var endpoints []stamp.Stamp
	if err := q.Query(database.Collect(&endpoints), "SELECT ref FROM endpoints WHERE "+c.String(),
		c.args...); err != nil || len(endpoints) == 0 {
		return err
	}
	return q.walkDeliveries(found, endpoints)
}

// walkDeliveries reads a page for each state that the filter allows and each endpoint, or all endpoints as one.
func (q search) walkDeliveries(found *[]stamp.Stamp, endpoints []stamp.Stamp) error {
	for _, s := range q.states() {
		c := &conditions{}
		if endpoints != nil {
			c.add("d.endpoint = ?", stamp.Stamp(0))
		}
		index, event := "deliveries_by_endpoint", q.AsIndexed("d.event")
		switch {
		case s == delivery.Sending:
			index, event, c.terms = "deliveries_sending", "d.event - 0", append(c.terms, "d.state = 'sending'")
		case endpoints == nil:
			index = "deliveries_by_state"
			c.add("d.state = ? AND d.state <> 'sending' AND d.state <> 'succeeded'", s)
		default:
			c.add("d.state = ? AND d.state <> 'sending'", s)
		}
		q.onDelivery(c, event)
		query := fmt.Sprintf("SELECT DISTINCT %[1]s FROM deliveries d%[2]sWHERE %[3]s ORDER BY %[1]s DESC LIMIT %[4]s",
			event, q.IndexedBy(index), c, c.place(q.filter.Size()+1))
		args := database.Args{c.args}
		if endpoints != nil {
			args = database.Each(endpoints).With(c.args[1:]...)
		}
		if err := q.QueryEach(database.Collect(found), query, args); err != nil {
			return err
		}
	}
	return nil
}

// onDelivery adds the filter to the conditions on the delivery d. Those on its event go in a subquery, since
// PostgreSQL would begin a join at the events to get their order, and walk them all.
func (q search) onDelivery(c *conditions, event string) {
	c.add(event+" >= ?", q.within.Low)
	c.add(event+" < ?", q.within.High)
	q.onTime(c, "d.event - d.ahead")
	before := len(c.terms)
	if q.onEvent(c); len(c.terms) > before {
		ofEvent := strings.Join(c.terms[before:], " AND ")
		c.terms = append(c.terms[:before], "(SELECT "+ofEvent+" FROM events e WHERE e.seq = d.event)")
	}
}

// A stream is a tenant's events from one source or, with an empty source id, those that were published to it.
// A tenant's list and feed are merged from its streams, so one index serves both them and the filter by source.

// inStream is the condition of events_by_origin, the index that holds each stream in order.
const inStream = "e.tenant = $1 AND e.source_id = $2 AND e.tenant > 0"

// streams returns the streams of a tenant, of a source or of both, each as the arguments of inStream.
func (r *Reader) streams(tenant stamp.Stamp, sourceID string) (list database.Args, err error) {
	collect := func(row database.Row) error {
		var owner stamp.Stamp
		var id string
		err := row.Scan(&owner, &id)
		list.Add(owner, id)
		return err
	}
	switch {
	case sourceID == "":
		list.Add(tenant, "")
		err = r.Query(collect, "SELECT tenant, source_id FROM streams WHERE tenant = $1", tenant)
	case tenant == 0:
		err = r.Query(collect, "SELECT tenant, source_id FROM streams WHERE source_id = $1", sourceID)
	default:
		list.Add(tenant, sourceID)
	}
	return list, err
}
