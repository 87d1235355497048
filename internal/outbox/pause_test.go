package outbox

import (
	"testing"
	"time"
)

func TestLooksAreFrequentOnlyWhileRowsCome(t *testing.T) {
	looks := func(from, until time.Duration) (count int) {
		for quiet := from; quiet < until; quiet += pauseAfter(quiet) {
			count++
		}
		return count
	}
	if got := looks(0, 10*time.Millisecond); got < 5 {
		t.Errorf("%d looks in the 10 ms after a row", got)
	}
	if got := looks(0, time.Second); got > 75 {
		t.Errorf("%d looks in the second after a row", got)
	}
	if got := looks(time.Second, 2*time.Second); got > 63 {
		t.Errorf("%d looks in an idle second", got)
	}
}
