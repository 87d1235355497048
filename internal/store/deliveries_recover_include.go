package store

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A recovery can include events that its endpoint never had, or has received. No index of deliveries finds the former,
// and only its body tells whether an event may be sent, so such a recovery walks the events.

// includedBytes is after how much of the events' bodies a step reads no further one.
const includedBytes = 8 << 20

// inclusionsOf returns the name of a request's job. Only jobs of one name are merged, so an inclusion never spreads to
// the span of a request that did not ask for it.
func inclusionsOf(request webhook.Recovery) string {
	var names []string
	for _, kind := range []webhook.Inclusion{webhook.IncludeUnsent, webhook.IncludeDelivered} {
		if request.Includes(kind) {
			names = append(names, string(kind))
		}
	}
	return strings.Join(names, " and ")
}

func (j Job) includes(kind webhook.Inclusion) bool { return strings.Contains(j.Name, string(kind)) }

// pastEvent is an event as a recovery of one endpoint sees it before reading its body.
type pastEvent struct {
	seq                  stamp.Timed
	eventType, sourceID  string
	size, digest, target int // the lengths of those columns
	withdrawn            int
	retraction           stamp.Stamp
	delivery             delivery.Delivery // to the endpoint; without a state if there is none
	postponedTo          []byte            // the endpoints in its row of fan_outs
}

// isTest reports whether the event was made to test one endpoint. What is published has a digest and what is received
// has a source, which leaves tests, orders and the operator's notices.
func (p pastEvent) isTest(tenant webhook.Tenant) bool {
	isNotice := tenant.ID == webhook.OperatorTenant && strings.HasPrefix(p.eventType, "chasqui.") &&
		p.eventType != webhook.TypeTest
	return p.digest == 0 && p.sourceID == "" && !isNotice && !webhook.IsReconciled(p.eventType)
}

// isPostponedTo reports whether a wide fan-out has yet to make the event's delivery to an endpoint.
func (p pastEvent) isPostponedTo(endpoint stamp.Stamp) bool {
	for ref := range slices.Chunk(p.postponedTo, refSize) {
		if stamp.Stamp(binary.BigEndian.Uint64(ref)) == endpoint {
			return true
		}
	}
	return false
}

// mayBeIncluded reports whether a job sends the event to its endpoint, as far as that can be told without the body.
func (p pastEvent) mayBeIncluded(e *Endpoint, job Job) bool {
	switch {
	case p.withdrawn != 0 || p.retraction != 0 || !job.Times.Holds(p.seq.Stamp-p.seq.Ahead):
		return false
	case p.delivery.State != "":
		return p.delivery.State == delivery.Succeeded && job.includes(webhook.IncludeDelivered) &&
			mayResend(job, &p.delivery)
	}
	// The stand-in for damaged settings wants every event, which the real ones may not.
	return job.includes(webhook.IncludeUnsent) && e.Damage == nil && p.target == 0 && !p.isTest(e.Tenant) &&
		webhook.MatchesType(e.InForce.EventTypes, p.eventType) && !p.isPostponedTo(e.Ref)
}

// pastEvents returns the first StepSize events in a job's span that its inclusions can concern. Those are all of the
// tenant's if it includes unsent ones, and otherwise only those that the endpoint has received.
func (r *Reader) pastEvents(e *Endpoint, job Job) (events []pastEvent, err error) {
	var from, seq string
	var args database.Args
	if job.includes(webhook.IncludeUnsent) {
		if args, err = r.streams(e.TenantRef, ""); err != nil {
			return nil, err
		}
		seq = r.AsIndexed("e.seq")
		from = "events e" + r.IndexedBy("events_by_origin") +
			"LEFT JOIN deliveries d ON d.event = e.seq AND d.endpoint = $7 WHERE " + inStream
		args = args.With(job.Rows.Low, job.Rows.High, StepSize, []byte{}, e.Ref)
	} else {
		seq = r.AsIndexed("d.event")
		from = "deliveries d" + r.IndexedBy("deliveries_by_endpoint") + "CROSS JOIN events e " +
			"WHERE d.endpoint = $1 AND d.state = $2 AND d.state <> 'sending' AND e.seq = d.event - 0"
		args.Add(e.Ref, delivery.Succeeded, job.Rows.Low, job.Rows.High, StepSize, []byte{})
	}
	err = r.QueryEach(func(row database.Row) error {
		var p pastEvent
		err := row.Scan(&p.seq.Stamp, &p.seq.Ahead, &p.eventType, &p.sourceID, &p.size, &p.digest, &p.target,
			&p.withdrawn, &p.retraction, &p.delivery.State, &p.delivery.Attempts, &p.postponedTo)
		events = append(events, p)
		return err
	}, `SELECT e.seq, e.ahead, e.type, e.source_id, length(e.body), length(e.digest), length(e.target),
		e.withdrawn, e.retraction, COALESCE(d.state, ''), COALESCE(d.attempts, 0),
		COALESCE(CASE WHEN d.state IS NULL THEN
			(SELECT f.endpoints FROM fan_outs f WHERE f.tenant = e.tenant AND f.event = e.seq) END, $6)
		FROM `+from+" AND "+seq+" >= $3 AND "+seq+" < $4 ORDER BY "+seq+" LIMIT CAST($5 AS bigint)", args)
	slices.SortFunc(events, func(a, b pastEvent) int { return cmp.Compare(a.seq.Stamp, b.seq.Stamp) })
	return events[:min(len(events), StepSize)], err
}

// included is what a job's inclusions add among its next events.
type included struct {
	unsent    []delivery.Event
	delivered map[stamp.Stamp]bool
	end       stamp.Stamp // of the events that were looked at
}

var selectBodiesInOrder = database.Bulk{
	SQLite:   "SELECT seq, body FROM events WHERE seq = ?",
	Postgres: "SELECT seq, body FROM events WHERE seq = ANY($1::bigint[]) ORDER BY seq",
}

// nextIncluded looks at a bounded number of the events that a job has yet to reach.
func (r *Reader) nextIncluded(e *Endpoint, job Job) (included, error) {
	found := included{delivered: map[stamp.Stamp]bool{}, end: job.Rows.High}
	events, err := r.pastEvents(e, job)
	if err != nil {
		return found, err
	}
	if len(events) == StepSize {
		found.end = events[StepSize-1].seq.Stamp + 1
	}
	var seqs database.Args
	candidates, bytes := map[stamp.Stamp]pastEvent{}, 0
	for _, p := range events {
		if bytes >= includedBytes {
			found.end = p.seq.Stamp
			break
		}
		if p.mayBeIncluded(e, job) {
			candidates[p.seq.Stamp], bytes = p, bytes+p.size
			seqs.Add(p.seq.Stamp)
		}
	}
	filter := delivery.NewFilterSet([]delivery.Filter{e.filter})
	err = r.fetch(func(row database.Row) error {
		var seq stamp.Stamp
		var body []byte
		if err := row.Scan(&seq, &body); err != nil {
			return err
		}
		p := candidates[seq]
		envelope, err := r.envelope(seq, body)
		switch {
		case isUnreadable(err): // A damaged event cannot be sent, and must not stop those behind it.
		case err != nil:
			return err
		case storedEvent{Envelope: envelope, Seq: p.seq}.checkSendable() != nil:
		case p.delivery.State == delivery.Succeeded:
			found.delivered[seq] = true
		case e.filter == nil || len(filter.Passing(envelope.Data)) > 0:
			found.unsent = append(found.unsent, delivery.NewEvent(p.seq, envelope.Head, p.size))
		}
		return nil //nolint:nilerr // What cannot be read or sent is left out.
	}, selectBodiesInOrder, seqs)
	return found, err
}

// recoverIncluded is the step of a recovery with inclusions. It takes what was missed along with them, so that all go
// in the order of their events.
func recoverIncluded(t *Txn, job *Job, q *delivery.Queue) (bool, error) {
	e := t.queue(job.Subject).endpoint
	found, err := t.nextIncluded(e, *job)
	if err != nil {
		return false, err
	}
	list, err := t.nextDeliveries(job.Subject, stamp.Span{Low: job.Rows.Low, High: found.end},
		slices.Concat(recoverable, []delivery.State{delivery.Succeeded})...)
	if err != nil {
		return false, err
	}
	// A span of received events can hold any number of missed ones. The step then ends where the list does.
	if len(list) == StepSize && !job.includes(webhook.IncludeUnsent) {
		found.end = list[StepSize-1].Event + 1
		maps.DeleteFunc(found.delivered, func(seq stamp.Stamp, _ bool) bool { return seq >= found.end })
	}
	list = slices.DeleteFunc(list, func(d *delivery.Delivery) bool {
		return d.State == delivery.Succeeded && !found.delivered[d.Event] ||
			!job.Times.Holds(d.Event-d.Ahead) || !mayResend(*job, d)
	})
	for _, event := range found.unsent {
		list = append(list, delivery.NewDelivery(q, event))
	}
	// The request has paid for what it counted. A tenant could get more by widening its filters afterwards.
	if unpaid := min(len(list)-job.Remaining, len(found.unsent)+len(found.delivered)); job.ByTenant && unpaid > 0 {
		if err := t.spendMany(e.Tenant, Inclusions, unpaid); apperr.CodeOf(err) == apperr.CodeRateLimited {
			t.store.options.Log.Warn("a recovery has ended early, because its tenant's allowance is spent",
				"environment", e.Tenant.Env, "tenant", e.Tenant.ID, "endpoint", e.ID)
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	for _, d := range list {
		if d.State.Queued() {
			t.Rules.Resend(d, delivery.CommandRecover)
		} else {
			t.Rules.Restore(d)
		}
	}
	// Remaining stays above 0 while the job runs, or its endpoint would show that it is over after too low a count.
	job.Rows.Low, job.Remaining = found.end, max(job.Remaining-len(list), 1)
	return found.end >= job.Rows.High, nil
}

// payForRecovery takes what a plan's inclusions add from the allowance of a tenant that has asked for it itself.
func (t *Txn) payForRecovery(act Action, plan recoveryPlan) error {
	switch count := plan.Unsent + plan.Delivered; {
	case !act.ByTenant || plan.Name == "":
		return nil
	case count > Inclusions.AtOnce || plan.AtLeast:
		return apperr.Invalid("since",
			"covers more events than a tenant's key can include at once; give a shorter span, or ask the operator")
	default:
		return t.spendMany(act.Tenant, Inclusions, count)
	}
}
