package node

import (
	"errors"
	"time"
)

// longestRound is far more than a round takes, even one whose transaction times out.
const longestRound = time.Minute

// CheckWorking returns why the node is not storing events or starting attempts, if it knows of a reason.
func (n *Node) CheckWorking() error {
	if n.poll.failing.Load() {
		return errors.New("the node cannot find due deliveries")
	}
	for _, w := range n.writers {
		w.mu.Lock()
		busy := w.busy
		w.mu.Unlock()
		switch began := w.roundBegan.Load(); {
		case w.cannotRecord.Load():
			return errors.New("the database refuses the results of attempts")
		case busy != 0:
			return errors.New("another transaction has held a lane for long")
		case began != nil && n.World.Now().Sub(*began) > longestRound:
			return errors.New("a commit has been under way for over a minute")
		}
	}
	return nil
}
