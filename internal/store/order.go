package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
)

// On an ordered endpoint, a delivery that comes due out of turn is held: it leaves the index of due
// deliveries and costs nothing until the one before it ends. Deciding this late, and not when the
// event is accepted, lets a change to "ordered" apply to a backlog that is already there.

// release names a resource of an endpoint whose next delivery may have its turn.
type release struct {
	endpoint Stamp
	resource string
}

const selectFirstInOrder = selectDeliveries + `INDEXED BY deliveries_in_order
	WHERE d.endpoint = $1 AND d.resource = $2 AND d.state IN ('waiting', 'held') AND d.resource <> '' ORDER BY d.place LIMIT 1`

// firstInOrder returns the first queued delivery of each of the resources that has one.
func (t *txn) firstInOrder(resources []release) (firsts []*delivery, err error) {
	var args database.Args
	seen := map[release]bool{}
	for _, r := range resources {
		if !seen[r] {
			seen[r] = true
			args.Add(r.endpoint, r.resource)
		}
	}
	t.QueryAll(collectDeliveries(&firsts), selectFirstInOrder, args)
	err = t.Flush()
	return firsts, err
}

func (t *txn) releaseHeld() error {
	firsts, err := t.firstInOrder(t.releases)
	t.releases = nil
	if err != nil {
		return err
	}
	for _, d := range firsts {
		if d.state == held {
			t.move(d, waiting, d.at)
		}
	}
	return nil
}

// holdOutOfTurn holds those of the due deliveries that must wait for another of their resource.
func (t *txn) holdOutOfTurn(candidates []*delivery) error {
	var due []*delivery
	var resources []release
	var endpoints []Stamp
	for _, d := range candidates {
		if d.resource == "" || d.at > t.now || !t.queue(d.endpoint).endpoint.InForce.Ordered {
			continue
		}
		due, resources = append(due, d), append(resources, release{d.endpoint, d.resource})
		if len(endpoints) == 0 || endpoints[len(endpoints)-1] != d.endpoint {
			endpoints = append(endpoints, d.endpoint)
		}
	}
	var busy []*delivery
	t.QueryAll(collectDeliveries(&busy), selectSending, database.Each(endpoints))
	firsts, err := t.firstInOrder(resources)
	if err != nil {
		return err
	}

	turn := map[release]Stamp{}
	for _, d := range append(firsts, busy...) {
		turn[release{d.endpoint, d.resource}] = d.event
	}
	for _, d := range due {
		if turn[release{d.endpoint, d.resource}] != d.event {
			t.move(d, held, d.at)
		}
	}
	return nil
}
