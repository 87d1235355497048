package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// writeProblems groups problems by their kind and says each remedy once, so that hundreds stay readable.
func writeProblems(t *text, problems []webhook.OpenProblem) {
	for i, group := range groupByKind(problems) {
		if i > 0 {
			t.line("")
		}
		t.line("%s (%d)", group[0].Kind, len(group))
		for j, p := range group {
			t.line("  %s, since %s", subjectOf(p), when(&p.Since))
			t.line("    %s", p.Message)
			if p.Command != "" {
				t.line("    After the remedy: %s", p.Command)
			}
			if p.CanAcknowledge {
				t.line("    To let it go: chasqui status --acknowledge %s", p.ID)
			}
			if j == len(group)-1 || group[j+1].Remedy.String() != p.Remedy.String() {
				t.line("  Remedy: %s", p.Remedy)
			}
		}
	}
}

// groupByKind puts the smallest groups last, where a long list does not push them off the screen.
func groupByKind(problems []webhook.OpenProblem) (groups [][]webhook.OpenProblem) {
	byKind := map[webhook.ProblemKind][]webhook.OpenProblem{}
	for _, p := range problems {
		byKind[p.Kind] = append(byKind[p.Kind], p)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		groups = append(groups, byKind[kind])
	}
	slices.SortStableFunc(groups, func(a, b []webhook.OpenProblem) int { return len(b) - len(a) })
	return groups
}

func countByKind(problems []webhook.OpenProblem) string {
	var counts []string
	for _, group := range groupByKind(problems) {
		counts = append(counts, fmt.Sprintf("%d %s", len(group), group[0].Kind))
	}
	return strings.Join(counts, ", ")
}

func subjectOf(p webhook.OpenProblem) string {
	isTenants := p.SubjectType == webhook.AboutEndpoint || p.SubjectType == webhook.AboutSource
	return strings.TrimSpace(fmt.Sprintf("the %s %s", p.SubjectType, p.SubjectID)) + onlyIf(isTenants, " of "+p.Tenant)
}

// writeProblemsBelow adds problems to the page about one thing.
func writeProblemsBelow(t *text, problems []webhook.OpenProblem) {
	if len(problems) > 0 {
		t.line("")
		t.line("Problems:")
		writeProblems(t, problems)
	}
}
