package store

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// wantLeased gathers the deliveries of some results: from the cache, or else by a query that it queues.
func (t *Txn) wantLeased(results []Result, leased *deliveryRows) {
	var missing database.Args
	for i := range results {
		claim := &results[i].Claim
		endpoint := claim.Endpoint.Ref
		if q := t.lane(endpoint).queues[endpoint]; q != nil && q.leased[claim.event] != nil {
			leased.deliveries, leased.endpoints =
				append(leased.deliveries, q.leased[claim.event]), append(leased.endpoints, endpoint)
		} else {
			missing.Add(claim.event, endpoint, claim.lease)
		}
	}
	t.Bulk(leased.scan, selectLeased, missing)
}

// record hands the rules each result whose delivery is still leased under its claim.
// Any other result is late: its delivery has been taken over, and it changes nothing.
func (t *Txn) record(results []Result, leased *deliveryRows) error {
	deliveries, err := t.withQueues(leased)
	if err != nil {
		return err
	}
	byLease := make(map[stamp.Stamp]*delivery.Delivery, len(deliveries))
	for _, d := range deliveries {
		byLease[d.Lease] = d
	}
	endless, err := t.findEndless(results, byLease)
	if err != nil {
		return err
	}
	for _, result := range results {
		claim := result.Claim
		switch d := byLease[claim.lease]; {
		case d == nil:
		case result.Answer.Local:
			t.Rules.Postpone(d, result.Answer.Rest)
		case result.Started.IsZero():
			t.Rules.Abandon(d)
		default:
			t.Rules.Record(d, delivery.Result{
				EventID: claim.EventID, URL: cmp.Or(claim.shownOwnURL, claim.Endpoint.shownURL),
				AtOwnURL: claim.shownOwnURL != "", StartedAt: claim.StartAt.Add(result.Started.Sub(claim.NotBefore)),
				Duration: result.Duration, Answer: result.Answer, Layout: int64(result.Layout),
				Endless: slices.Contains(endless, d.Event),
			})
		}
		delete(byLease, claim.lease)
	}
	t.saveAttempts()
	return t.reportOutcomes()
}

// findEndless returns those events whose delivery these results would fail, and that are the newest reconciled
// event of their payment or order. The rules go on retrying them: see delivery.Result.Endless.
func (t *Txn) findEndless(
	results []Result, byLease map[stamp.Stamp]*delivery.Delivery,
) (events []stamp.Stamp, err error) {
	var args database.Args
	for _, result := range results {
		if d := byLease[result.Claim.lease]; d != nil && d.Resource != "" && d.WouldFail(result.Answer.StatusCode) {
			args.Add(d.Event)
		}
	}
	err = t.fetch(database.Collect(&events), selectEndless, args)
	return events, err
}

// saveAttempts queues the new lines of the attempt log.
func (t *Txn) saveAttempts() {
	var rows database.Args
	for _, a := range t.Rules.Recorded {
		d, answer := a.Delivery, a.Answer
		reply, sealed := t.storedReply(d.Event, Reply{answer.Location, answer.Response})
		rows.Add(d.Event, d.Queue.Endpoint, a.Number, a.Trigger, a.URL, a.StartedAt.UnixMicro(),
			a.Duration.Microseconds(), answer.StatusCode, answer.Error, reply.Location, reply.Response,
			sealed, a.Layout)
		observation := Observation{
			tenant: d.Queue.Tenant, Kind: AttemptSucceeded, Duration: a.Duration,
			Age: a.StartedAt.Add(a.Duration).Sub((d.Event - d.Ahead).Time().Std()),
		}
		if !webhook.Succeeds(answer.StatusCode) {
			observation.Kind, observation.Answered = attemptFailed, answer.StatusCode != 0
		} else if answer.Challenged {
			t.noteChallenged(d)
		}
		t.observations = append(t.observations, observation)
	}
	t.apply(insertAttempts, rows)
}

// reportOutcomes tells the operator of failed deliveries, and stores the endpoints that a rule has disabled.
func (t *Txn) reportOutcomes() error {
	for _, failure := range t.Rules.Failures {
		e := t.queue(failure.Queue.Endpoint).endpoint
		notice := webhook.Notice{
			Tenant: e.Tenant.ID, EndpointID: e.ID, EventID: failure.EventID, Reason: string(failure.Reason),
		}
		if err := t.addNotice(e.Ref, failure.At, webhook.TypeDeliveryFailed, notice); err != nil {
			return err
		}
	}
	for _, disabled := range t.Rules.Disabled {
		if err := t.disable(t.queue(disabled.Queue.Endpoint), disabled.Why); err != nil {
			return err
		}
	}
	return t.reportAlarms()
}

// disable closes an endpoint that a rule has given up on, unless it is told of payments. A payment's newest
// event is retried without end, and disabling would fail that event and those of all later payments.
func (t *Txn) disable(q *queue, why webhook.DisabledReason) error {
	e := q.endpoint
	if e.Damage != nil {
		return nil //nolint:nilerr // Storing its stand-in as disabled would hide the damage.
	}
	if awaited, err := t.awaitedBy(e); len(awaited) > 0 || err != nil {
		return err
	}
	t.Audit(Action{Actor: webhook.Actor{ID: "chasqui", Name: "retry rule"}, Tenant: e.Tenant}, "endpoint.disable",
		e.ID, string(why))
	notice := webhook.Notice{Tenant: e.Tenant.ID, EndpointID: e.ID, Reason: string(why)}
	if err := t.addNotice(t.newStamp(e.Ref), t.Now, webhook.TypeEndpointDisabled, notice); err != nil {
		return err
	}
	config := e.Config
	config.Status, config.DisabledReason = webhook.Disabled, why
	q.Disable()
	return t.configure(e, config)
}

// awaitedBy returns the types of reconciled events that an endpoint takes and that its tenant can get.
func (t *Txn) awaitedBy(e *Endpoint) (types []string, err error) {
	hasOrders, err := t.hasOrders(e.TenantRef)
	if takesOrders(e.InForce.EventTypes, hasOrders) {
		types = append(types, webhook.TypeOrderReconciled)
	}
	if err != nil || !webhook.MatchesType(e.InForce.EventTypes, webhook.TypeReconciled) {
		return types, err
	}
	var found int
	err = t.Query(database.Into(&found), "SELECT COALESCE((SELECT 1 FROM payments"+t.IndexedBy("payments_by_change")+
		`WHERE tenant = $1 AND seq > 0 LIMIT 1), (SELECT 1 FROM sources s CROSS JOIN reconcilers r
		WHERE s.tenant = $1 AND r.source = s.ref AND r.enabled = 1 LIMIT 1), 0)`, e.TenantRef)
	if found == 1 {
		types = append(types, webhook.TypeReconciled)
	}
	return types, err
}
