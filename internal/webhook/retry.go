package webhook

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The numbers of the retry rule.
const (
	Jitter        = 0.1
	MaxRetryAfter = Day
	MaxFailing    = 5 * Day // of nothing but failures, before an endpoint is disabled
	decisiveRun   = 5       // equal answers in a row that prove a wrong configuration
)

// Schedule holds the gaps from the end of one attempt to the start of the next.
type Schedule []Duration

// DefaultSchedule gives seven attempts in 31 h 12 min 30 s.
var DefaultSchedule = Schedule{
	Duration(30 * time.Second), Duration(2 * time.Minute), Duration(10 * time.Minute),
	Duration(time.Hour), Duration(6 * time.Hour), Duration(Day),
}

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
	Schedule   Schedule
	Endless    bool    // go on at the last gap when the schedule runs out
	Chance     float64 // uniform in [0, 1), for the jitter
	Progress   Progress
	Health     Health
}

// Verdict is what an attempt does to its delivery and its endpoint.
type Verdict struct {
	Status   Status
	Reason   Reason    // if Status is Failed
	Next     time.Time // if Status is Pending
	Disable  DisabledReason
	Progress Progress
	Health   Health
}

// Succeeds reports whether a status code is a success.
func Succeeds(statusCode int) bool { return 200 <= statusCode && statusCode <= 299 }

// Judge is the retry rule.
func Judge(o Outcome) Verdict {
	v := Verdict{Progress: Progress{Tries: o.Progress.Tries + 1, LastStatus: o.StatusCode, Repeats: 1}}
	if o.StatusCode == o.Progress.LastStatus {
		v.Progress.Repeats += o.Progress.Repeats
	}
	if Succeeds(o.StatusCode) {
		v.Status = Succeeded
		return v
	}

	v.Health, v.Disable = o.Health.afterFailure(o.StatusCode, o.Ended)
	v.Status = Failed
	switch {
	case o.StatusCode == http.StatusGone:
		v.Reason = Gone
	case rejects(o.StatusCode) && v.Progress.Repeats >= decisiveRun:
		v.Reason = Rejected
	case v.Progress.Tries > len(o.Schedule) && !o.Endless:
		v.Reason = Exhausted
	default:
		gap := float64(o.Schedule.gapAfter(v.Progress.Tries)) * (1 + Jitter*(2*o.Chance-1))
		v.Status = Pending
		v.Next = o.Ended.Add(max(time.Duration(gap), RetryAfter(o.RetryAfter, o.Ended)))
	}
	return v
}

func (h Health) afterFailure(statusCode int, at time.Time) (Health, DisabledReason) {
	next := Health{FailingSince: h.FailingSince}
	if next.FailingSince.IsZero() {
		next.FailingSince = at
	}
	if statusCode == http.StatusGone {
		next.Gone = h.Gone + 1
	}
	switch {
	case next.Gone >= decisiveRun:
		return next, DisabledGone
	case at.Sub(next.FailingSince) >= MaxFailing:
		return next, DisabledFailing
	}
	return next, ""
}

func (s Schedule) gapAfter(tries int) Duration {
	if len(s) == 0 {
		return DefaultSchedule[len(DefaultSchedule)-1]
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

// RetryAfter returns the wait that a Retry-After header asks for: 0 if it does not parse, at most MaxRetryAfter.
func RetryAfter(header string, now time.Time) time.Duration {
	header = strings.TrimSpace(header)
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, MaxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), MaxRetryAfter)
	}
	return 0
}
