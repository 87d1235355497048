package store

import (
	"cmp"
	"math"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
)

const selectDeliveries = "SELECT " + deliveryColumns + " FROM deliveries d"

// deliveryRows are deliveries as a query has given them, before they have their queues.
type deliveryRows struct {
	deliveries []*delivery.Delivery
	endpoints  []stamp.Stamp
}

func (rows *deliveryRows) scan(row database.Row) error {
	d := &delivery.Delivery{}
	var endpoint stamp.Stamp
	var at, wait int64
	err := row.Scan(&d.Event, &endpoint, &d.Ahead, &d.Resource, &d.Size, &d.State, &d.Reason, &at, &d.Place, &d.Lease,
		&d.Afterwards, &d.Trigger, &d.Attempts, &d.Progress.Tries, &d.Progress.LastStatus, &d.Progress.Repeats, &wait,
		&d.Figure)
	d.At, d.Wait = micros.Time(at), micros.Duration(wait)
	rows.deliveries, rows.endpoints = append(rows.deliveries, d), append(rows.endpoints, endpoint)
	return err
}

// withQueues loads the queues of some rows, and returns their deliveries ready for the rules.
func (t *Txn) withQueues(rows *deliveryRows) ([]*delivery.Delivery, error) {
	if t.wantQueues(rows.endpoints...) {
		if err := t.Flush(); err != nil {
			return nil, err
		}
	}
	for i, d := range rows.deliveries {
		d.Queue = &t.queue(rows.endpoints[i]).Queue
	}
	return rows.deliveries, nil
}

// fetchDeliveries runs one of the round's queries for deliveries.
func (t *Txn) fetchDeliveries(query database.Bulk, args database.Args) ([]*delivery.Delivery, error) {
	var rows deliveryRows
	if err := t.fetch(rows.scan, query, args); err != nil {
		return nil, err
	}
	return t.withQueues(&rows)
}

// queryDeliveries runs an ordinary query for deliveries. It first writes what the rules have changed so far.
// It returns new values, so the caller must not go on using an older value of the same row.
func (t *Txn) queryDeliveries(query string, args database.Args) ([]*delivery.Delivery, error) {
	t.writeDeliveries()
	var rows deliveryRows
	if err := t.QueryEach(rows.scan, query, args); err != nil {
		return nil, err
	}
	return t.withQueues(&rows)
}

// inState is the condition for one endpoint's deliveries d in a state other than Sending, with the endpoint as $1
// and the state as $2. It follows "FROM deliveries d", and walks them in the order of AsIndexed("d.event").
func (r *Reader) inState() string {
	return r.IndexedBy("deliveries_by_endpoint") + "WHERE d.endpoint = $1 AND d.state = $2 AND d.state <> 'sending'"
}

// nextDeliveries returns the oldest StepSize of an endpoint's deliveries that have their event in a span
// and are in one of the states, which must not include Sending.
func (t *Txn) nextDeliveries(
	endpoint stamp.Stamp, events stamp.Span, states ...delivery.State,
) ([]*delivery.Delivery, error) {
	var args database.Args
	for _, state := range states {
		args.Add(endpoint, state, events.Low, events.High, StepSize)
	}
	event := t.AsIndexed("d.event")
	list, err := t.queryDeliveries(selectDeliveries+t.inState()+" AND "+event+" >= $3 AND "+event+" < $4 ORDER BY "+
		event+" LIMIT $5", args)
	slices.SortFunc(list, func(a, b *delivery.Delivery) int { return cmp.Compare(a.Event, b.Event) })
	return list[:min(len(list), StepSize)], err
}

// deliveriesOfEvents returns all the deliveries of some events.
func (t *Txn) deliveriesOfEvents(events ...stamp.Stamp) ([]*delivery.Delivery, error) {
	return t.queryDeliveries(selectDeliveries+" WHERE d.event = $1 ORDER BY d.endpoint", database.Each(events))
}

// inFlight returns an endpoint's deliveries that are leased, of which its max_in_flight allows at most 1000.
func (t *Txn) inFlight(endpoint stamp.Stamp) ([]*delivery.Delivery, error) {
	t.writeDeliveries()
	return t.fetchDeliveries(selectSending, database.Args{{endpoint, math.MaxInt32}})
}

// saveDeliveries queues the writes of what the rules have changed. Where a delivery of an ordered endpoint has ended,
// it also releases the next one of that resource, which would otherwise stay held for ever.
func (t *Txn) saveDeliveries() error {
	t.writeDeliveries()
	firsts, err := t.fetchDeliveries(selectFirstInOrder, distinctResources(t.Rules.Unblocked))
	t.Rules.Unblocked = nil
	for _, d := range firsts {
		t.Rules.Release(d)
	}
	t.writeDeliveries()
	return err
}

func (t *Txn) writeDeliveries() {
	var created, changed database.Args
	for _, d := range t.Rules.TakeChanged() {
		row := append(make([]any, 0, 18), d.State, d.Reason, micros.Of(d.At), d.Place, d.Lease, d.Afterwards, d.Trigger,
			d.Attempts, d.Progress.Tries, d.Progress.LastStatus, d.Progress.Repeats, d.Wait.Microseconds(), d.Figure,
			d.Event, d.Queue.Endpoint)
		if t.queue(d.Queue.Endpoint).track(d); d.State == delivery.Failed {
			t.noteFailed(d)
		}
		if d.New {
			created, d.New = append(created, append(row, d.Ahead, d.Resource, d.Size)), false
		} else {
			changed = append(changed, row)
		}
	}
	t.apply(updateDeliveries, changed)
	t.apply(insertDeliveries, created)
}
