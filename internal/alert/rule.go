// Package alert tells a person about problems: it posts them to a chat, and keeps a heartbeat going while the server
// works. When to say what is decided in rule.go and worded in text.go, neither of which does I/O.
package alert

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// gap is the least time from a message to the next one that has news of problems.
	gap = 5 * time.Minute
	// reminderGap is the time from a message to the reminder that problems still stand.
	reminderGap = 24 * time.Hour
)

// memory is what has been seen and said since all was last well. It is stored as JSON, and so holds no text of users,
// which erasure would have to find.
type memory struct {
	Problems map[string]sighting `json:"problems,omitempty"` // by id
	SentAt   time.Time           `json:"sent_at,omitzero"`
	// NotBefore keeps all nodes silent while one is sending, or while the chat has asked for a pause.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// sighting is a problem that has been seen.
type sighting struct {
	Kind    webhook.ProblemKind `json:"kind"`
	Told    bool                `json:"told,omitzero"`
	EndedAt time.Time           `json:"ended_at,omitzero"`
}

// occasion is why a message is sent.
type occasion int

const (
	nothingToSay occasion = iota
	problemsBegan
	problemsRemain
	allIsWell
)

// news is what a message has to say.
type news struct {
	occasion     occasion
	fresh, older []webhook.OpenProblem
	// passed counts the problems that began and ended before a message could be sent.
	passed map[webhook.ProblemKind]int
}

// rule decides when to say what.
type rule struct {
	// settle is how long a problem must stay away to be over. One that is back sooner is not news, or a receiver that
	// flaps would fill the chat with alarms and all-clears.
	settle time.Duration
}

// observe returns the memory after a look that has found these problems open.
func (r rule) observe(before memory, open []webhook.OpenProblem, now time.Time) memory {
	after := memory{Problems: map[string]sighting{}, SentAt: notAfter(before.SentAt, now)}
	for _, p := range open {
		after.Problems[p.ID] = sighting{Kind: p.Kind, Told: before.Problems[p.ID].Told}
	}
	for id, seen := range before.Problems {
		if _, isOpen := after.Problems[id]; isOpen {
			continue
		}
		if seen.EndedAt.IsZero() || seen.EndedAt.After(now) {
			seen.EndedAt = now
		}
		// The last problems stay until the all-clear has been delivered, since they are the sign that one is owed.
		if !seen.Told || len(open) == 0 || !r.isOver(seen, now) {
			after.Problems[id] = seen
		}
	}
	return after
}

// notAfter keeps a clock that has been set back from prolonging a silence by the whole step.
func notAfter(at, now time.Time) time.Time {
	if at.After(now) {
		return now
	}
	return at
}

func (r rule) isOver(seen sighting, now time.Time) bool {
	return !seen.EndedAt.IsZero() && now.Sub(seen.EndedAt) >= r.settle
}

// decide takes the memory that observe has returned for the same problems.
func (r rule) decide(m memory, open []webhook.OpenProblem, now time.Time) news {
	n := news{passed: map[webhook.ProblemKind]int{}}
	for _, p := range open {
		if m.Problems[p.ID].Told {
			n.older = append(n.older, p)
		} else {
			n.fresh = append(n.fresh, p)
		}
	}
	allOver := len(m.Problems) > 0
	for _, seen := range m.Problems {
		allOver = allOver && r.isOver(seen, now)
		if !seen.Told && !seen.EndedAt.IsZero() {
			n.passed[seen.Kind]++
		}
	}
	hasUntold, silence := len(n.fresh)+len(n.passed) > 0, now.Sub(m.SentAt)
	switch {
	case hasUntold && silence < gap:
	case allOver:
		n.occasion = allIsWell
	case len(open) == 0:
	case hasUntold:
		n.occasion = problemsBegan
	case silence >= reminderGap:
		n.occasion = problemsRemain
	}
	return n
}

// told returns the memory after the chat has taken a message.
func (m memory) told(n news, now time.Time) memory {
	after := memory{Problems: map[string]sighting{}, SentAt: now}
	if n.occasion != allIsWell {
		for id, seen := range m.Problems {
			seen.Told = true
			after.Problems[id] = seen
		}
	}
	return after
}

// isPaused reports whether nothing may be sent yet. No pause is longer than longestPause, so one that seems to be was
// set before the clock went back.
func isPaused(until, now time.Time) bool { return now.Before(until) && until.Sub(now) <= longestPause }
