package payment

import (
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
)

const (
	// slowingRun is how many lookups in a row must fail before the whole source slows down.
	slowingRun = 5
	// maxBackoff bounds the wait of a live payment behind a source that has slowed down.
	maxBackoff = 30 * time.Second
)

// Pace spaces a source's requests, over all nodes.
type Pace struct {
	pace.Limiter
	PausedUntil time.Time // as the provider asked with Retry-After
	// Backoff is the gap between requests while the provider is refusing them. 0 leaves it to the rate limit.
	Backoff    time.Duration
	SlowedAt   time.Time
	FailureRun int
}

// requestGap is the time between two requests under a rate limit. Where one commit leases several, a slow commit makes
// them start late and together, in the same second as those that follow. The gap leaves room for them, or the provider
// would count more than the limit in that second.
func requestGap(perSecond float64) time.Duration {
	if gap := pace.Gap(perSecond); gap >= pace.Lookahead {
		return gap
	}
	return pace.Gap((perSecond - 1) / (time.Second + pace.Lookahead).Seconds())
}

func (p *Pace) gap(policy Policy) time.Duration { return max(policy.RequestGap, p.Backoff) }

// Reserve returns when the next request starts. The caller has checked that the pace allows one.
func (p *Pace) Reserve(policy Policy, now time.Time) time.Time { return p.Take(p.gap(policy), now) }

// Requests is how many requests in a row the pace allows now.
func (p *Pace) Requests(policy Policy, now time.Time) int { return p.Room(p.gap(policy), now) }

// ProbeWait returns how long a probe, which is a lookup that a caller waits for, must wait before it tries again for a
// place in the rate limit. It returns 0 if there is a place now. Hinted lookups go first. Otherwise the probe comes
// back a little before the source's worker would reserve the next place, or a backlog of scheduled lookups would take
// every one.
func (p *Pace) ProbeWait(hintsWaiting bool, now time.Time) time.Duration {
	wait := pace.Later(p.NextAt, now).Sub(now)
	switch {
	case hintsWaiting:
		return max(wait, pace.Lookahead)
	case wait > pace.Lookahead:
		return wait - pace.Lookahead*3/4
	}
	return 0
}

// charge delays later requests by the extra HTTP calls that a lookup has made. Only one was reserved for it, so the
// source would otherwise exceed its rate limit.
func (p *Pace) charge(answer Result, policy Policy) {
	if answer.Calls > 1 {
		p.NextAt = p.NextAt.Add(time.Duration(answer.Calls-1) * policy.RequestGap)
	}
}

// slowDown obeys Retry-After. Without one, a 429 or a run of failures doubles the gap between requests.
func (p *Pace) slowDown(answer Result, partOfRun bool, policy Policy, now time.Time) {
	if partOfRun {
		p.FailureRun++
	}
	asked := pace.RetryAfter(answer.Failure.RetryAfter, now)
	p.PausedUntil = pace.Later(p.PausedUntil, now.Add(asked))
	overloaded := answer.Failure.StatusCode == http.StatusTooManyRequests && asked == 0 ||
		partOfRun && p.FailureRun >= slowingRun
	// A request that began before the last slowdown does not cause another. Requests that are in flight together fail
	// together, and would double the gap many times for one refusal.
	if overloaded && !answer.Request.StartAt.Before(p.SlowedAt) {
		longest := min(max(policy.Every, 5*time.Second), maxBackoff)
		p.Backoff, p.SlowedAt = min(max(2*p.Backoff, time.Second), longest), now
		p.NextAt = pace.Later(p.NextAt, now.Add(p.Backoff))
	}
	if asked > 0 {
		p.NextAt = pace.Later(p.NextAt, p.PausedUntil)
	}
}

// speedUp halves the gap with each success, from a second at most, until it is the rate limit's again.
func (p *Pace) speedUp(policy Policy, now time.Time) {
	p.FailureRun = 0
	if p.Backoff == 0 {
		return
	}
	if p.Backoff = min(p.Backoff, time.Second) / 2; p.Backoff <= policy.RequestGap {
		p.Backoff = 0
	}
	p.NextAt = pace.Later(pace.Sooner(p.NextAt, now.Add(p.gap(policy))), p.PausedUntil)
}
