package ledger

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestClockWatch(t *testing.T) {
	start := time.Unix(1e9, 0)
	var w clockWatch
	for i, c := range []struct {
		name                      string
		database, asked, answered time.Duration
		jump, discounted, lag     time.Duration
	}{
		{name: "the first reading"},
		{name: "drift", database: 103 * time.Second, asked: 100 * time.Second, answered: 100 * time.Second},
		{name: "an answer that a freeze has delayed", database: 113 * time.Second, asked: 110 * time.Second, answered: 200 * time.Second},
		{name: "a wait for a lock", database: 303 * time.Second, asked: 200 * time.Second, answered: 300 * time.Second},
		{"a day ahead", webhook.Day + 403*time.Second, 400 * time.Second, 400 * time.Second, webhook.Day, webhook.Day, webhook.Day},
		{"still there two hours later", 26*time.Hour + 3*time.Second, 2 * time.Hour, 2 * time.Hour, 0, 0, webhook.Day},
		{"right again", 3*time.Hour + 3*time.Second, 3 * time.Hour, 3 * time.Hour, -webhook.Day, 0, 0},
	} {
		clock, jump := w.observe(start.Add(c.database), start.Add(c.asked), start.Add(c.answered))
		if lag := clock.Now.Sub(clock.Earliest()); jump != c.jump || clock.Jump != c.discounted || lag != c.lag {
			t.Errorf("reading %d, %s: it jumped by %v, the rules discount %v and retention %v", i, c.name, jump, clock.Jump, lag)
		}
	}
}
