package receiver

import "time"

// SetClock replaces the inbox's clock.
func (in *Inbox) SetClock(now func() time.Time) { in.now = now }
