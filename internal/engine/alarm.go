package engine

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/pace"
)

// Alarm tells the operator that an endpoint is failing, or has recovered from that.
type Alarm struct {
	Queue     *Queue
	Recovered bool
	Cause     string // the last failure
}

// CheckFailing sounds the alarm, once, for an endpoint that has had only failures for some time.
// It is called on a timer, because the next attempt can be hours away.
func (s *Step) CheckFailing(q *Queue, after time.Duration) {
	if since := q.Health.FailingSince; !q.Alarmed && !since.IsZero() && pace.IsDue(q.Skip.Began(since).Add(after), s.Now) {
		q.Alarmed, s.Alarms = true, append(s.Alarms, Alarm{Queue: q, Cause: q.LastFailure})
	}
}

// endAlarm follows a success. Nothing else ends an alarm, so a pause does not pass for a recovery.
func (s *Step) endAlarm(q *Queue) {
	if q.Alarmed && !q.Policy.Deleted {
		q.Alarmed, s.Alarms = false, append(s.Alarms, Alarm{Queue: q, Recovered: true})
	}
}
