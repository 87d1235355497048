package alert

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestOthersTextIsInert(t *testing.T) {
	active := regexp.MustCompile("[@<>&*~`|#$\\[\\]\\\\/\n\u202e。]|[.:]\\S|\\b_|_\\b|__")
	for _, text := range []string{
		"@everyone", "<!channel>", "<@U123>", "<users/all>", "[pay](https://shop.example)", "www.shop.example",
		"shop。example", "ana@shop.example", "mailto:ana", "10.0.0.1", "*a* _b_ __c__ ~d~ `e` ||f|| $g$", "#general",
		"/start", ":smile:", "one\n• two", "\u202egnp", "&lt;", `a\`, "bad\xffbytes",
	} {
		if got := defuse(text); active.MatchString(got) || !utf8.ValidString(got) {
			t.Errorf("%q becomes %q", text, got)
		}
		p := webhook.NewProblem(webhook.ProblemEventRefused, text, text, "", webhook.Time{}, text, text)
		if got := sharedText("Chasqui", news{fresh: []webhook.OpenProblem{p}}); strings.Contains(got, text) {
			t.Errorf("%q is in %q", text, got)
		}
	}
	for _, text := range []string{
		"bakery-orders", "evt_01HZ", "timeout: no answer within 15s", "São João (2)", "1300.00 ARS",
	} {
		if got := defuse(text); got != text {
			t.Errorf("%q becomes %q", text, got)
		}
	}
}

func TestAMessageFitsEveryChatAndBeginsWithTheServer(t *testing.T) {
	long := strings.Repeat("@😀", 2000)
	n := news{occasion: problemsBegan, passed: map[webhook.ProblemKind]int{}}
	for i := range 5000 {
		n.fresh = append(n.fresh, failing(fmt.Sprint("ep-", i), long))
	}
	n.fresh = append(n.fresh, webhook.NewProblem(webhook.ProblemProxyDown, "", "", "", webhook.Time{}))
	for kind := range webhook.ProblemKinds {
		n.passed[kind] = 1000
	}
	text := sharedText("Chasqui", n)
	rest := fmt.Sprintf("and %d more.", len(n.fresh)-strings.Count(text, "•"))
	if len(text) > maxText || !strings.Contains(text, rest) || !strings.Contains(text, "ep-0") ||
		!strings.Contains(strings.Split(text, "\n")[1], "egress proxy") {
		t.Errorf("the message has %d bytes:\n%s", len(text), text)
	}
	for kind := range webhook.ProblemKinds {
		n.fresh = []webhook.OpenProblem{webhook.NewProblem(kind, long, long, "", webhook.Time{}, long, long)}
		if text := sharedText("Chasqui", n); len(text) > maxText || !strings.Contains(text, "•") {
			t.Errorf("the longest %s does not fit:\n%s", kind, text)
		}
	}
}
