package docs

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestTheKindsOfProblemAreListed(t *testing.T) {
	listed := captures("(?m)^(\\| `\\w+` \\| \\w+ \\| \\w+ \\|)", section(t, "reference/problems.md", "Kinds of problem"))
	for kind, about := range webhook.ProblemKinds {
		canAcknowledge := "no"
		if about.IsPast {
			canAcknowledge = "yes"
		}
		if row := fmt.Sprintf("| `%s` | %s | %s |", kind, about.Subject, canAcknowledge); !slices.Contains(listed, row) {
			t.Errorf("problems.md lacks the row %s", row)
		}
	}
	if len(listed) != len(webhook.ProblemKinds) {
		t.Errorf("problems.md lists %d kinds of problem, and there are %d", len(listed), len(webhook.ProblemKinds))
	}
}
