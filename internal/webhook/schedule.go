package webhook

import "time"

// MaxRetryAfter is the longest wait that a Retry-After header can ask for.
const MaxRetryAfter = Day

// Schedule holds the gaps from the end of one attempt to the start of the next.
type Schedule []Duration

// DefaultSchedule gives seven attempts in 31 h 12 min 30 s.
var DefaultSchedule = Schedule{
	Duration(30 * time.Second), Duration(2 * time.Minute), Duration(10 * time.Minute),
	Duration(time.Hour), Duration(6 * time.Hour), Duration(Day),
}

// Succeeds reports whether a status code is a success.
func Succeeds(statusCode int) bool { return 200 <= statusCode && statusCode <= 299 }
