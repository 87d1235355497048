package store

import (
	"cmp"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Result is what came of a claim.
type Result struct {
	Claim    Claim
	Answer   webhook.Answer
	Started  time.Time // zero if the attempt was never made
	Duration time.Duration
}

// record applies results to the deliveries that are still leased under their claims.
// Any other result is late: its delivery has been taken over, and it changes nothing.
func (t *txn) record(results []Result, leased []*delivery) error {
	byLease := make(map[Stamp]*delivery, len(leased))
	for _, d := range leased {
		byLease[d.lease] = d
	}
	endless, err := t.findEndless(results, byLease)
	if err != nil {
		return err
	}
	var attempts database.Args
	for _, result := range results {
		d := byLease[result.Claim.lease]
		if d == nil {
			continue
		}
		if result.Started.IsZero() {
			t.abandon(d)
			continue
		}
		startedAt := result.Claim.startAt + result.Started.Sub(result.Claim.NotBefore).Microseconds()
		answer := result.Answer
		d.attempts++
		attempts.Add(d.event, d.endpoint, d.attempts, d.trigger, result.Claim.Endpoint.shownURL, startedAt,
			result.Duration.Microseconds(), answer.StatusCode, answer.Error, answer.Location, answer.Response)
		d.trigger = webhook.BySchedule
		if err := t.judge(d, result, startedAt+result.Duration.Microseconds(), endless[d.event]); err != nil {
			return err
		}
	}
	t.ExecAll(`INSERT INTO attempts (event, endpoint, number, triggered, url, started_at, duration, status_code, error, location, response)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`, attempts)
	return nil
}

// findEndless returns the events that are about to be exhausted but are a payment's newest payment.reconciled.
func (t *txn) findEndless(results []Result, byLease map[Stamp]*delivery) (map[Stamp]bool, error) {
	var args database.Args
	for _, result := range results {
		d := byLease[result.Claim.lease]
		if d != nil && d.resource != "" && !webhook.Succeeds(result.Answer.StatusCode) &&
			d.progress.Tries >= len(t.queue(d.endpoint).endpoint.InForce.Schedule) {
			args.Add(d.event, webhook.TypeReconciled)
		}
	}
	var events []Stamp
	t.QueryAll(database.Collect(&events), `SELECT e.seq FROM events e CROSS JOIN resources r
		WHERE e.seq = $1 AND e.type = $2 AND r.id = e.resource_id AND r.tenant = e.tenant AND r.seq = e.seq`, args)
	err := t.Flush()
	endless := map[Stamp]bool{}
	for _, event := range events {
		endless[event] = true
	}
	return endless, err
}

func (t *txn) judge(d *delivery, result Result, endedAt int64, endless bool) error {
	q, answer := t.queue(d.endpoint), result.Answer
	verdict := webhook.Judge(webhook.Outcome{
		StatusCode: answer.StatusCode, RetryAfter: answer.RetryAfter, Ended: time.UnixMicro(endedAt),
		Schedule: q.endpoint.InForce.Schedule, Endless: endless, Chance: rand.Float64(), Progress: d.progress,
		Health: webhook.Health{Gone: q.gone, FailingSince: webhook.ZeroIfNull(timeOrNull(q.failingSince)).Std()},
	})
	d.progress = verdict.Progress
	observation := Observation{tenant: q.endpoint.TenantRef, Kind: AttemptSucceeded, Duration: result.Duration, Age: durationOf(endedAt - d.event.micros())}
	q.gone, q.failingSince, q.lastFailure = 0, 0, ""
	if verdict.Status != webhook.Succeeded {
		observation.Kind, observation.Answered = AttemptFailed, answer.StatusCode != 0
		if !q.endpoint.deleted {
			q.gone, q.failingSince = verdict.Health.Gone, verdict.Health.FailingSince.UnixMicro()
			q.lastFailure = cmp.Or(answer.Error, "HTTP "+strconv.Itoa(answer.StatusCode))
		}
	}
	t.observations = append(t.observations, observation)

	switch ended := verdict.Status != webhook.Pending; {
	case verdict.Status == webhook.Succeeded && d.afterwards != wishReplay:
		t.move(d, succeeded, t.now)
	case d.afterwards == wishDismiss:
		t.fail(d, webhook.Dismissed)
	case d.afterwards == wishReplay, d.afterwards != "" && ended:
		t.restart(d, ended)
	case d.afterwards != "":
		t.hasten(d, d.afterwards)
	case !ended:
		t.enqueue(d, verdict.Next.UnixMicro())
	default:
		t.fail(d, verdict.Reason)
		if err := t.reportFailure(q, result.Claim.EventID, verdict.Reason); err != nil {
			return err
		}
	}
	if verdict.Disable != "" && q.endpoint.closed() == "" {
		return t.disable(q, verdict.Disable)
	}
	return nil
}

// abandon ends a lease without a verdict, and does what was asked during it.
func (t *txn) abandon(d *delivery) {
	switch d.afterwards {
	case wishDismiss:
		t.fail(d, webhook.Dismissed)
	case wishReplay:
		t.restart(d, false)
	default:
		t.hasten(d, d.afterwards)
	}
}
