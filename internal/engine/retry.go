package engine

import (
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/pace"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The numbers of the retry rule.
const (
	Jitter      = 0.1
	MaxFailing  = 5 * webhook.Day // of nothing but failures, before an endpoint is disabled
	decisiveRun = 5               // equal answers in a row that prove a wrong configuration
)

// Progress is what the rule remembers of a delivery. A replay starts it anew.
type Progress struct {
	Tries      int // attempts so far in this schedule
	LastStatus int // 0 if the last attempt had no answer
	Repeats    int // of LastStatus, in a row
}

// Health is what the rule remembers of an endpoint.
type Health struct {
	Gone         int       // answers of 410 in a row
	FailingSince time.Time // zero after a success
}

// Outcome is one finished attempt and all that the rule needs to judge it.
type Outcome struct {
	StatusCode int    // 0 if no answer came
	RetryAfter string // the answer's header
	Ended      time.Time
	Skip       pace.Skip
	Schedule   webhook.Schedule
	Endless    bool    // go on at the last gap when the schedule runs out
	Chance     float64 // uniform in [0, 1), for the jitter
	Progress   Progress
	Health     Health
}

// Verdict is what an attempt does to its delivery and its endpoint.
type Verdict struct {
	Status   webhook.Status
	Reason   webhook.Reason // if Status is Failed
	Next     time.Time      // if Status is Pending
	Wait     time.Duration  // from the end of the attempt to Next
	Disable  webhook.DisabledReason
	Progress Progress
	Health   Health
}

// Judge is the retry rule.
func Judge(o Outcome) Verdict {
	v := Verdict{Progress: Progress{Tries: o.Progress.Tries + 1, LastStatus: o.StatusCode, Repeats: 1}}
	if o.StatusCode == o.Progress.LastStatus {
		v.Progress.Repeats += o.Progress.Repeats
	}
	if webhook.Succeeds(o.StatusCode) {
		v.Status = webhook.Succeeded
		return v
	}

	v.Health, v.Disable = o.Health.afterFailure(o.StatusCode, o.Ended, o.Skip)
	v.Status = webhook.Failed
	switch {
	case o.StatusCode == http.StatusGone:
		v.Reason = webhook.Gone
	case rejects(o.StatusCode) && v.Progress.Repeats >= decisiveRun:
		v.Reason = webhook.Rejected
	case v.Progress.Tries > len(o.Schedule) && !o.Endless:
		v.Reason = webhook.Exhausted
	default:
		gap := float64(gapAfter(o.Schedule, v.Progress.Tries)) * (1 + Jitter*(2*o.Chance-1))
		v.Status = webhook.Pending
		v.Wait = max(time.Duration(gap), pace.RetryAfter(o.RetryAfter, o.Ended))
		v.Next = o.Ended.Add(v.Wait)
	}
	return v
}

func (h Health) afterFailure(statusCode int, at time.Time, skip pace.Skip) (Health, webhook.DisabledReason) {
	next := Health{FailingSince: h.FailingSince}
	if next.FailingSince.IsZero() {
		next.FailingSince = at
	}
	if statusCode == http.StatusGone {
		next.Gone = h.Gone + 1
	}
	switch {
	case next.Gone >= decisiveRun:
		return next, webhook.DisabledGone
	case at.Sub(skip.Began(next.FailingSince)) >= MaxFailing:
		return next, webhook.DisabledFailing
	}
	return next, ""
}

func gapAfter(s webhook.Schedule, tries int) webhook.Duration {
	if len(s) == 0 {
		return webhook.DefaultSchedule[len(webhook.DefaultSchedule)-1]
	}
	return s[min(tries, len(s))-1]
}

// rejects reports whether a status says that the request itself is unacceptable.
func rejects(statusCode int) bool {
	switch statusCode {
	case http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return true
	}
	return false
}
