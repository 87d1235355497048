package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The orders of the indexes that lists walk; see the schema.
const (
	listedSeq   = "(e.seq /*pg + 0*/)"
	listedEvent = "(d.event /*pg + 0*/)"
)

// Events lists a tenant's events or, if the tenant's id is "", those of its whole environment.
func (s *Store) Events(ctx context.Context, name webhook.Tenant, filter webhook.EventFilter) (page webhook.Page[webhook.Event], err error) {
	page.Data = []webhook.Event{}
	within, err := spanOf(name.Env, filter.Since, filter.Until).page(filter.Paging)
	if err != nil {
		return page, err
	}
	err = s.read(ctx, func(r *reader) (err error) {
		q := search{reader: r, filter: filter, within: within}
		if name.ID != "" {
			if q.tenant, err = r.tenantRef(name); err != nil || q.tenant == 0 {
				return err
			}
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
			page.Next = seqs[len(seqs)-1].cursor()
		}
		page.Data, err = r.showEvents(seqs)
		return err
	})
	return page, err
}

// search walks the index of a filter's most telling condition, newest first, and checks the other
// conditions on the way. So its time follows the size of the page and not that of the table.
type search struct {
	*reader
	filter webhook.EventFilter
	tenant Stamp // 0 for all
	within span
}

var statesOf = map[webhook.Status][]state{
	"":                {waiting, held, sending, succeeded, failed, dismissed},
	webhook.Pending:   {waiting, held, sending},
	webhook.Succeeded: {succeeded},
	webhook.Failed:    {failed, dismissed},
}

// run returns the newest matches, one more than fill a page.
func (q search) run() (found []Stamp, err error) {
	f := q.filter
	switch {
	case f.ID != "" || f.ResourceID != "":
		err = q.walkEvents(&found)
	case f.EndpointID != "" || f.Status != "" && q.tenant != 0:
		err = q.walkEndpoints(&found)
	case f.Status == webhook.Pending || f.Status == webhook.Failed:
		q.walkDeliveries(&found, nil)
	default:
		err = q.walkEvents(&found)
	}
	if err == nil {
		err = q.Flush()
	}
	slices.Sort(found)
	found = slices.Compact(found)
	slices.Reverse(found)
	return found[:min(len(found), f.Size()+1)], err
}

// onEvent adds the conditions on the columns of the event e.
func (q search) onEvent(c *conditions) {
	c.addIfSet("e.id = ?", q.filter.ID)
	c.addIfSet("e.type = ?", q.filter.Type)
	c.addIfSet("e.resource_id = ?", q.filter.ResourceID)
	c.addIfSet("e.source_id = ?", q.filter.SourceID)
}

func (q search) walkEvents(found *[]Stamp) error {
	f := q.filter
	index, gate, seq := "", "", listedSeq
	switch {
	case f.ID != "":
		index, seq = "events_by_id", "e.seq - 0" // no index has this order, and the few rows are sorted
	case f.ResourceID != "":
		index, gate = "events_by_resource", "e.resource_id <> ''"
	case f.SourceID != "", f.Type == "" && q.tenant != 0:
		return q.walkOrigins(found)
	case f.Type != "" && q.tenant != 0:
		index, gate = "events_by_tenant_type", "e.tenant <> 0"
	case f.Type != "":
		index, gate = "events_by_type", "e.type <> ''"
	default:
		seq = "e.seq"
	}
	c := &conditions{}
	if gate != "" {
		c.terms = append(c.terms, gate)
	}
	if q.tenant != 0 {
		c.add("e.tenant = ?", q.tenant)
	}
	query := q.selectEvents(c, index, seq)
	q.Query(database.Collect(found), query, c.args...)
	return nil
}

// walkOrigins reads a page for each origin that the filter allows.
func (q search) walkOrigins(found *[]Stamp) error {
	origins, err := q.origins(q.tenant, q.filter.SourceID)
	c := &conditions{terms: []string{ofOrigin}, args: make([]any, 2)}
	query := q.selectEvents(c, "events_by_origin", listedSeq)
	q.QueryAll(database.Collect(found), query, origins.With(c.args[2:]...))
	return err
}

// selectEvents adds the filter to the conditions, and returns the query for a page in the order of seq.
func (q search) selectEvents(c *conditions, index, seq string) string {
	f := q.filter
	if index != "" {
		index = "INDEXED BY " + index
	}
	c.add(seq+" >= ?", q.within.low)
	c.add(seq+" < ?", q.within.high)
	q.onEvent(c)
	if f.Status != "" || f.EndpointID != "" {
		var states []string
		for _, s := range statesOf[f.Status] {
			states = append(states, "'"+string(s)+"'")
		}
		// The || hides the state from its indexes, which leaves the primary key.
		c.add(`(SELECT COUNT(*) FROM deliveries d WHERE d.event = e.seq
			AND d.state || '' IN (`+strings.Join(states, ", ")+") AND ? IN ('', "+endpointID+")) > 0", f.EndpointID)
	}
	return fmt.Sprintf("SELECT e.seq FROM events e %s WHERE %s ORDER BY %s DESC LIMIT %s", index, c, seq, c.place(f.Size()+1))
}

func (q search) walkEndpoints(found *[]Stamp) error {
	c := &conditions{}
	c.add("ref + 0 >= ?", wholeOf(q.within.low.env()).low)
	c.add("ref + 0 < ?", wholeOf(q.within.low.env()).high)
	c.addIfSet("id = ?", q.filter.EndpointID)
	if q.tenant != 0 {
		c.add("tenant = ?", q.tenant)
	}
	var endpoints []Stamp
	q.Query(database.Collect(&endpoints), "SELECT ref FROM endpoints WHERE "+c.String(), c.args...)
	err := q.Flush()
	if len(endpoints) > 0 {
		q.walkDeliveries(found, endpoints)
	}
	return err
}

// walkDeliveries reads a page for each state that the filter allows and each endpoint, or all endpoints as one.
func (q search) walkDeliveries(found *[]Stamp, endpoints []Stamp) {
	for _, s := range statesOf[q.filter.Status] {
		c := &conditions{}
		if endpoints != nil {
			c.add("d.endpoint = ?", Stamp(0))
		}
		index, event := "deliveries_by_endpoint", listedEvent
		switch {
		case s == sending:
			index, event, c.terms = "deliveries_sending", "d.event - 0", append(c.terms, "d.state = 'sending'")
		case endpoints == nil:
			index = "deliveries_by_state"
			c.add("d.state = ? AND d.state <> 'sending' AND d.state <> 'succeeded'", s)
		default:
			c.add("d.state = ? AND d.state <> 'sending'", s)
		}
		c.add(event+" >= ?", q.within.low)
		c.add(event+" < ?", q.within.high)

		from, before := "deliveries d INDEXED BY "+index, len(c.terms)
		if q.onEvent(c); len(c.terms) > before {
			from, c.terms = from+" CROSS JOIN events e", append(c.terms, "e.seq = d.event - 0")
		}
		query := fmt.Sprintf("SELECT DISTINCT %[1]s FROM %[2]s WHERE %[3]s ORDER BY %[1]s DESC LIMIT %[4]s", event, from, c, c.place(q.filter.Size()+1))
		if endpoints == nil {
			q.Query(database.Collect(found), query, c.args...)
			continue
		}
		q.QueryAll(database.Collect(found), query, database.Each(endpoints).With(c.args[1:]...))
	}
}
