package node

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestChoresRunTogetherOnlyAtTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, began := &Node{Options: Options{World: RealWorld{}, PollEvery: time.Second}}, time.Now()
		var mu sync.Mutex
		var runs [2][]time.Duration
		for i := range runs {
			n.chores = append(n.chores, &chore{every: 2 * time.Second, run: once(func(context.Context) error {
				mu.Lock()
				defer mu.Unlock()
				runs[i] = append(runs[i], time.Since(began))
				return nil
			})})
		}
		n.StartChores()
		<-time.After(5 * time.Second)
		n.StopChores()
		if got := fmt.Sprint(runs); got != "[[0s 2s 4s] [0s 1.5s 3.5s]]" {
			t.Errorf("they ran after %s", got)
		}
	})
}
