package webhook

import (
	"strings"
	"testing"
)

func TestEveryProblemIsWorded(t *testing.T) {
	for kind, about := range ProblemKinds {
		p := NewProblem(kind, "shop", "ep", "", Time{}, "100%d", "second", "third")
		text := p.Message.String() + " " + p.Remedy.String()
		if strings.Contains(text, "%!") || strings.Contains(text, "%[") || !strings.HasSuffix(text, ".") {
			t.Errorf("%s: %s", kind, text)
		}
		if about.Subject == AboutEndpoint && (strings.Contains(text, "--") || strings.Contains(text, "hasqui")) {
			t.Errorf("%s is read by merchants, and has advice for operators: %s", kind, text)
		}
	}
}
