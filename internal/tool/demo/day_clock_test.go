package demo

import (
	"context"
	"testing"
	"time"
)

func TestTheClockDoesNotJumpOverADeliveryThatMovesWhileItLooks(t *testing.T) {
	type state struct {
		wait    time.Duration
		sending bool
	}
	const retry = 30 * time.Second
	due, sending, waiting := state{}, state{historyLength, true}, state{wait: retry}
	for _, c := range []struct {
		states []state // one for each question
		busy   bool
	}{
		{[]state{due, due, sending}, true},
		{[]state{due, waiting, waiting}, true},
		{[]state{sending, sending, waiting}, true},
		{[]state{sending, waiting, waiting}, false},
		{[]state{waiting, waiting, sending}, false},
	} {
		asked := 0
		next := func() state {
			asked++
			return c.states[asked-1]
		}
		wait, busy, err := nextRetry(t.Context(),
			func(context.Context) (time.Duration, error) { return next().wait, nil },
			func(context.Context) (bool, error) { return next().sending, nil })
		if err != nil || busy != c.busy || wait > retry {
			t.Errorf("through %v it would wait %s, busy %t, with the error %v", c.states, wait, busy, err)
		}
	}
}
