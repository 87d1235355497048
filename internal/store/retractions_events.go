package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// This file finds a retraction's events, and has the job that takes them back.

// everyLane stands for a lane's number in a search of all lanes.
const everyLane = -1

// retractedRows bounds the events and deliveries that one step changes.
const retractedRows = 4 * StepSize

// matchedEvent is an event that the search for a retraction has come across.
type matchedEvent struct {
	seq, ahead, tenant  stamp.Stamp
	id, eventType       string
	eligible, retracted bool
}

func (e matchedEvent) wanted() bool { return e.eligible && !e.retracted }

// eachEvent passes on the events in a span that the most selective index finds for the retraction. It stops after the
// oldest limit, unless the retraction names ids. The other conditions only decide whether an event is eligible, so that
// a step cannot read without end in search of one that is.
//
// An event from a source is never eligible. It says what the provider has said, which no deploy here can make wrong,
// and taking a payment.reconciled back would leave the application without a change that no lookup announces again.
// Nor is an order.reconciled, a notice, or an event of a deleted tenant.
func (x retraction) eachEvent(r *Reader, rows stamp.Span, lane, limit int, each func(matchedEvent)) error {
	c, index, seq := &conditions{}, "", r.AsIndexed("e.seq")
	switch {
	case x.IDs != nil:
		index, seq = r.IndexedBy("events_by_id"), "e.seq - 0"
		c.add("e.id = ?", "")
	case x.tenant != 0 && x.Type != "":
		index = r.IndexedBy("events_by_tenant_type")
		c.add("e.tenant <> 0 AND e.tenant = ?", x.tenant)
		c.add("e.type = ?", x.Type)
	case x.tenant != 0:
		index = r.IndexedBy("events_by_origin")
		c.add("e.tenant > 0 AND e.source_id = '' AND e.tenant = ?", x.tenant)
	case x.Type != "":
		index = r.IndexedBy("events_by_type")
		c.add("e.type <> '' AND e.type = ?", x.Type)
	default:
		seq = "e.seq"
	}
	c.add(seq+" >= ?", rows.Low)
	c.add(seq+" < ?", rows.High)
	if lane != everyLane {
		c.add("e.seq % 16 = ?", lane)
	}
	order := ""
	if x.IDs == nil {
		order = " ORDER BY " + seq + " LIMIT " + c.place(limit)
	}
	args := database.Args{c.args}
	if x.IDs != nil {
		args = database.Each(x.IDs).With(c.args[1:]...)
	}
	var found []matchedEvent
	err := r.QueryEach(func(row database.Row) error {
		var e matchedEvent
		var sourceID string
		var takenBy stamp.Stamp
		err := row.Scan(&e.seq, &e.ahead, &e.tenant, &e.id, &e.eventType, &sourceID, &takenBy)
		if err != nil {
			return err
		}
		e.retracted = takenBy != 0
		e.eligible = sourceID == "" && !webhook.IsReconciled(e.eventType) &&
			x.times.Holds(e.seq-e.ahead) && cmp.Or(x.tenant, e.tenant) == e.tenant &&
			cmp.Or(x.Type, e.eventType) == e.eventType
		found = append(found, e)
		return nil
	}, "SELECT e.seq, e.ahead, e.tenant, e.id, e.type, e.source_id, e.retraction FROM events e "+index+
		" WHERE "+c.String()+order, args)
	if err != nil {
		return err
	}
	merchants, err := r.merchantsOf(found)
	for i := 0; err == nil && i < len(found); i++ {
		found[i].eligible = found[i].eligible && merchants[found[i].tenant]
		each(found[i])
	}
	return err
}

// merchantsOf tells for the tenants of some events whether each is neither deleted nor the operator's own. Asking that
// for each event would take as long as reading the events.
func (r *Reader) merchantsOf(events []matchedEvent) (map[stamp.Stamp]bool, error) {
	isMerchant := map[stamp.Stamp]bool{}
	for _, e := range events {
		isMerchant[e.tenant] = false
	}
	ids, err := r.tenantIDs(database.Each(slices.Sorted(maps.Keys(isMerchant))))
	for ref, id := range ids {
		isMerchant[ref] = id != webhook.OperatorTenant && !isDeletedTenant(id)
	}
	return isMerchant, err
}

// retractEvents takes back the oldest of a lane's events that the retraction has not reached yet. An event's mark, the
// end of its deliveries and its resource's state commit together.
func retractEvents(t *Txn, job *Job) (bool, error) {
	x, err := t.retraction(job.Rows.Low.Env(), job.Name)
	if err != nil {
		return false, err
	}
	var found []matchedEvent
	err = x.eachEvent(&t.Reader, job.Rows, job.Subject.Lane(), StepSize,
		func(e matchedEvent) { found = append(found, e) })
	if err != nil || len(found) == 0 {
		return true, err
	}
	slices.SortFunc(found, func(a, b matchedEvent) int { return cmp.Compare(a.seq, b.seq) })
	found = found[:min(len(found), StepSize)]
	wanted := slices.DeleteFunc(slices.Clone(found), func(e matchedEvent) bool { return !e.wanted() })
	taken, err := fitRetraction(t, wanted)
	if err != nil {
		return false, err
	}
	if job.Rows.Low = found[len(found)-1].seq + 1; len(taken) < len(wanted) {
		job.Rows.Low = wanted[len(taken)].seq
	}
	return len(taken) == len(wanted) && len(found) < StepSize, x.takeBack(t, taken)
}

// fitRetraction returns as many of the events as one step can take with their deliveries, and at least one.
func fitRetraction(t *Txn, events []matchedEvent) (seqs []stamp.Stamp, err error) {
	for _, e := range events {
		seqs = append(seqs, e.seq)
	}
	var counts []int
	err = t.QueryEach(database.Collect(&counts), "SELECT COUNT(*) FROM deliveries WHERE event = $1", database.Each(seqs))
	rows := 0
	for i, count := range counts {
		if rows += 1 + count; rows >= retractedRows {
			return seqs[:i+1], err
		}
	}
	return seqs, err
}

func (x retraction) takeBack(t *Txn, seqs []stamp.Stamp) error {
	if len(seqs) == 0 {
		return nil
	}
	database.UseSpareRoom(t.Tx) // Wrong events must be stoppable on a disk that they have filled.
	t.ExecEach("UPDATE events SET retraction = $2 WHERE seq = $1", database.Each(seqs).With(x.ref))
	if err := t.cancelFanOuts(seqs); err != nil {
		return err
	}
	deliveries, err := t.deliveriesOfEvents(seqs...)
	if err != nil {
		return err
	}
	// Only a replay brings a dismissed delivery back, and that checks the mark. One in flight is dismissed when its
	// attempt fails or its lease ends, also if a replay was to follow it.
	for _, d := range deliveries {
		t.Rules.Dismiss(d)
	}
	restored, removed, err := t.restoreStates(seqs)
	t.Exec(`UPDATE retractions SET retracted = retracted + $2, states_restored = states_restored + $3,
		states_removed = states_removed + $4 WHERE ref = $1`, x.ref, len(seqs), restored, removed)
	return err
}

// cancelFanOuts gives up the deliveries that some events of one lane have yet to get.
func (t *Txn) cancelFanOuts(seqs []stamp.Stamp) error {
	l := t.lane(seqs[0])
	if l.fanOuts == 0 {
		return nil
	}
	var canceled []stamp.Stamp
	err := t.QueryEach(database.Collect(&canceled), `DELETE FROM fan_outs
		WHERE event = $1 AND tenant = (SELECT e.tenant FROM events e WHERE e.seq = $1) RETURNING event`,
		database.Each(seqs))
	l.fanOuts -= len(canceled)
	return err
}
