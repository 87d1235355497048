package ledger

import (
	"cmp"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// wantLeased gathers the deliveries of some results: from the cache, or else by a query that it queues.
func (t *Txn) wantLeased(results []Result, leased *deliveryRows) {
	var missing database.Args
	for i := range results {
		claim := &results[i].Claim
		endpoint := claim.Endpoint.Ref
		if q := t.lane(endpoint).queues[endpoint]; q != nil && q.leased[claim.event] != nil {
			leased.deliveries, leased.endpoints = append(leased.deliveries, q.leased[claim.event]), append(leased.endpoints, endpoint)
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
	byLease := make(map[stamp.Stamp]*engine.Delivery, len(deliveries))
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
			t.Rules.Postpone(d)
		case result.Started.IsZero():
			t.Rules.Abandon(d)
		default:
			t.Rules.Record(d, engine.Result{
				EventID: claim.EventID, URL: cmp.Or(claim.shownOwnURL, claim.Endpoint.shownURL), AtOwnURL: claim.shownOwnURL != "",
				StartedAt: claim.StartAt.Add(result.Started.Sub(claim.NotBefore)), Duration: result.Duration,
				Answer: result.Answer, Endless: slices.Contains(endless, d.Event),
			})
		}
		delete(byLease, claim.lease)
	}
	t.saveAttempts()
	return t.reportOutcomes()
}

// findEndless returns the events that are about to be exhausted but are a payment's newest payment.reconciled.
func (t *Txn) findEndless(results []Result, byLease map[stamp.Stamp]*engine.Delivery) (events []stamp.Stamp, err error) {
	var args database.Args
	for _, result := range results {
		if d := byLease[result.Claim.lease]; d != nil && d.Resource != "" && !webhook.Succeeds(result.Answer.StatusCode) && d.OnLastAttempt() {
			args.Add(d.Event, webhook.TypeReconciled)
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
		rows.Add(d.Event, d.Queue.Endpoint, a.Number, a.Trigger, a.URL, a.StartedAt.UnixMicro(), a.Duration.Microseconds(),
			answer.StatusCode, answer.Error, reply.Location, reply.Response, sealed)
		observation := Observation{
			tenant: d.Queue.Tenant, Kind: AttemptSucceeded, Duration: a.Duration, Age: a.StartedAt.Add(a.Duration).Sub((d.Event - d.Ahead).Time().Std()),
		}
		if !webhook.Succeeds(answer.StatusCode) {
			observation.Kind, observation.Answered = AttemptFailed, answer.StatusCode != 0
		}
		t.observations = append(t.observations, observation)
	}
	t.apply(insertAttempts, rows)
}

// reportOutcomes tells the operator of failed deliveries, and stores the endpoints that a rule has disabled.
func (t *Txn) reportOutcomes() error {
	for _, failure := range t.Rules.Failures {
		e := t.queue(failure.Queue.Endpoint).endpoint
		notice := webhook.Notice{Tenant: e.Tenant.ID, EndpointID: e.ID, EventID: failure.EventID, Reason: string(failure.Reason)}
		if err := t.addNotice(e.Ref, failure.At, webhook.TypeDeliveryFailed, notice); err != nil {
			return err
		}
	}
	for _, disabled := range t.Rules.Disabled {
		e := t.queue(disabled.Queue.Endpoint).endpoint
		t.Audit(Act{Actor: webhook.Actor{ID: "chasqui", Name: "retry rule"}, Tenant: e.Tenant}, "endpoint.disable", e.ID, string(disabled.Why))
		notice := webhook.Notice{Tenant: e.Tenant.ID, EndpointID: e.ID, Reason: string(disabled.Why)}
		if err := t.addNotice(t.NewStamp(e.Ref), t.Now, webhook.TypeEndpointDisabled, notice); err != nil {
			return err
		}
		config := e.Config
		config.Status, config.DisabledReason = webhook.Disabled, disabled.Why
		if err := t.Configure(e, config); err != nil {
			return err
		}
	}
	return t.reportAlarms()
}
