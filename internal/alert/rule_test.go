package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func failing(id, failure string) webhook.OpenProblem {
	return webhook.NewProblem(webhook.ProblemEndpointFailing, "shop", id, "", webhook.Time{}, failure)
}

func TestWhenToSayWhat(t *testing.T) {
	const day, one, well = 24 * 60, "1 new problem.", "all is well again."
	type look struct {
		minute int
		open   string // one letter for each problem
		says   string // a part of the message, or "" for silence
	}
	for name, looks := range map[string][]look{
		"calm": {{0, "", ""}, {2 * day, "", ""}},
		"begin, remind and end": {
			{0, "ab", "2 new problems."}, {6, "ab", ""}, {day - 1, "ab", ""}, {day, "ab", "reminder of 2"},
			{day + 6, "a", ""}, {day + 7, "", ""}, {day + 12, "", well}, {3 * day, "", ""},
		},
		"a new one waits for the gap": {
			{0, "a", one}, {1, "ab", ""}, {4, "abc", ""}, {5, "abc", "2 new problems, listed first, and 1 older one."},
		},
		"one that flaps is told once": {
			{0, "a", one}, {3, "", ""}, {6, "a", ""}, {7, "", ""}, {11, "", ""}, {12, "a", ""}, {13, "", ""},
			{18, "", well},
		},
		"one that is back after it was over is news": {
			{0, "ab", "2 new"}, {1, "a", ""}, {6, "a", ""}, {7, "ab", "1 new problem, listed first"},
		},
		"one that passes inside the gap is told afterwards": {
			{0, "a", one}, {1, "ab", ""}, {2, "a", ""}, {5, "a", "have ended: endpoint_failing (1)"}, {11, "a", ""},
		},
		"or with the all-clear": {
			{0, "a", one}, {1, "b", ""}, {2, "", ""}, {6, "", ""}, {7, "", well + "\nSince the last"}, {13, "", ""},
		},
		"the gap follows an all-clear too": {{0, "a", one}, {1, "", ""}, {6, "", well}, {7, "a", ""}, {11, "a", one}},
		"the clock is set back":            {{day, "a", one}, {0, "ab", ""}, {5, "ab", "1 new problem"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := rule{settle: gap}, memory{}
			for _, l := range looks {
				now := time.Date(2026, 1, 1, 0, l.minute, 0, 0, time.UTC)
				var open []webhook.OpenProblem
				for _, id := range l.open {
					open = append(open, failing(string(id), "HTTP 503"))
				}
				m = r.observe(decode(m.encode()), open, now)
				said := ""
				if n := r.decide(m, open, now); n.occasion != nothingToSay {
					said, m = sharedText("Chasqui", n), m.told(n, now)
				}
				if (said == "") != (l.says == "") || !strings.Contains(said, l.says) {
					t.Fatalf("at minute %d it says %q, want %q", l.minute, said, l.says)
				}
			}
		})
	}
}
