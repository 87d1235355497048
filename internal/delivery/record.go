package delivery

import (
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// reportGap is the least time between two reports of an endpoint's failed deliveries.
const reportGap = time.Minute

// Result is what came of an attempt.
type Result struct {
	EventID   string
	URL       string // as it is shown, with its secrets masked
	StartedAt time.Time
	Duration  time.Duration
	Answer    webhook.Answer
	Layout    int64 // says how the body was written, for the log
	// AtOwnURL is set if the event was published with a URL of its own, in place of the endpoint's. The answer then
	// does not count towards the endpoint's health, or one bad URL could get a working endpoint disabled.
	AtOwnURL bool
	// Endless is set if the event is its payment's newest payment.reconciled. That is retried for ever, since the
	// receiver would otherwise be left with an outdated state. Finding that out costs a query, so the caller need set
	// it only if WouldFail is true.
	Endless bool
}

// Attempt is one line of the attempt log.
type Attempt struct {
	Result
	Delivery *Delivery
	Number   int
	Trigger  webhook.Trigger
}

// WouldFail reports whether this answer to the attempt in flight would end the delivery, unless it is endless.
func (d *Delivery) WouldFail(statusCode int) bool {
	return !webhook.Succeeds(statusCode) && d.Progress.after(statusCode).reasonToGiveUp(d.Queue.Policy.Schedule) != ""
}

// Record logs an attempt, and applies the retry rule to its delivery and to its endpoint.
// The caller has checked that the attempt's lease is still the delivery's.
func (s *Rules) Record(d *Delivery, result Result) {
	q, answer := d.Queue, result.Answer
	if d.Attempts++; d.Afterwards == CommandErase { // the answer may quote the payload
		result.Answer.Response, result.Answer.Location = "", ""
	}
	s.Recorded = append(s.Recorded, Attempt{Result: result, Delivery: d, Number: d.Attempts, Trigger: d.Trigger})
	if webhook.Succeeds(answer.StatusCode) {
		s.countSuccess(d)
	}

	// An attempt cannot have ended after the moment that records it, unless the clock has stepped back since it began.
	ended := result.StartedAt.Add(result.Duration)
	if ended.After(s.Now.Add(LeaseMargin)) {
		ended = s.Now
	}
	outcome := Outcome{
		StatusCode: answer.StatusCode, RetryAfter: answer.RetryAfter, Ended: ended, Waited: d.Wait,
		Schedule: q.Policy.Schedule, Endless: result.Endless, Chance: s.Random(), Progress: d.Progress,
		Health: q.Health,
		// A refusal by the egress proxy is normally retried until the endpoint is disabled for its failures. An event's
		// own URL does not count towards that and would be retried for ever, so there a refusal uses up the schedule
		// like any other failure.
		Forbidden: answer.Forbidden && !result.AtOwnURL,
	}
	verdict, costsNothing := Judge(outcome), d.isEarly() && !webhook.Succeeds(answer.StatusCode)
	if costsNothing {
		// This was the extra attempt that Hasten caused, so the delivery goes back to the rest of its wait. The failure
		// does not count against the endpoint either: one event that it cannot take would otherwise have it reported as
		// failing again after each recovery.
		verdict = Verdict{Progress: d.Progress}.retryIn(d.Wait, outcome)
	}
	q.adjustThrottle(answer.StatusCode, s.Now)
	d.Trigger, d.Progress = webhook.BySchedule, verdict.Progress
	if result.AtOwnURL || costsNothing {
		verdict.Disable = ""
	} else {
		s.updateHealth(q, verdict, answer)
	}

	if s.finish(d, verdict) {
		s.reportFailure(q, result.EventID, verdict.Reason)
	}
	listed := slices.ContainsFunc(s.Disabled, func(other Disabling) bool { return other.Queue == q })
	if verdict.Disable != "" && q.Policy.Closed() == "" && !listed {
		s.Disabled = append(s.Disabled, Disabling{q, verdict.Disable})
	}
}

func (s *Rules) updateHealth(q *Queue, verdict Verdict, answer webhook.Answer) {
	switch q.Health, q.LastFailure = (Health{}), ""; {
	case verdict.Status == webhook.Succeeded:
		s.endAlarm(q)
	case !q.Policy.Deleted:
		q.Health, q.LastFailure = verdict.Health, webhook.ResultText(answer.StatusCode, answer.Error)
	}
}

// reportFailure reports an endpoint's first failed delivery at once, and further ones a minute after the last report.
func (s *Rules) reportFailure(q *Queue, eventID string, reason webhook.Reason) {
	if !q.ReportAt.After(s.Now) {
		q.ReportAt = pace.Later(q.ReportAt.Add(reportGap), s.Now)
	}
	s.Failures = append(s.Failures, FailureReport{q, eventID, reason, q.ReportAt})
}
