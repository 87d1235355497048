package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

// No index has the delivered events of a whole environment, since every delivery would have to write to it. They are
// usually among the newest events. Beside a backlog they are not, and are found through the index of each endpoint.

// pagesTried is how many pages' worth of the newest events are searched before the endpoints are.
const pagesTried = 10

func (q search) walkSucceeded(found *[]stamp.Stamp) error {
	recent, page := q, q.filter.Size()+1
	err := q.Query(database.Into(&recent.within.Low),
		"SELECT seq FROM events WHERE seq >= $1 AND seq < $2 ORDER BY seq DESC LIMIT 1 OFFSET $3",
		q.within.Low, q.within.High, pagesTried*page)
	if err == nil {
		err = recent.walkEvents(found)
	}
	if err != nil || len(*found) == page || recent.within == q.within {
		return err
	}
	q.within.High = recent.within.Low
	endpoints, err := q.lastToSucceed(page)
	if err != nil || len(endpoints) == 0 {
		return err
	}
	return q.walkDeliveries(found, endpoints)
}

// lastToSucceed returns the endpoints that have the newest matches, and narrows the search to where those are. Once so
// many events are each the newest of some endpoint, no older one can be on the page.
func (q *search) lastToSucceed(count int) (endpoints []stamp.Stamp, err error) {
	c, event := &conditions{}, q.AsIndexed("d.event")
	c.add("d.endpoint = p.ref AND d.state = ? AND d.state <> 'sending'", "succeeded")
	q.onDelivery(c, event)
	from := "deliveries d" + q.IndexedBy("deliveries_by_endpoint")
	all := stamp.All(q.within.Low.Env())
	query := fmt.Sprintf("SELECT p.ref, COALESCE((SELECT d.event FROM %s WHERE %s ORDER BY %s DESC LIMIT 1), 0) "+
		"FROM endpoints p WHERE p.ref >= %s AND p.ref < %s", from, c, event, c.place(all.Low), c.place(all.High))
	byNewest := map[stamp.Stamp][]stamp.Stamp{}
	err = q.Query(func(row database.Row) error {
		var endpoint, newest stamp.Stamp
		err := row.Scan(&endpoint, &newest)
		if newest != 0 {
			byNewest[newest] = append(byNewest[newest], endpoint)
		}
		return err
	}, query, c.args...)
	events := slices.Sorted(maps.Keys(byNewest))
	if len(events) >= count {
		events = events[len(events)-count:]
		q.within.Low = events[0]
	}
	for _, event := range events {
		endpoints = append(endpoints, byNewest[event]...)
	}
	return endpoints, err
}
