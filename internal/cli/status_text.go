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

// sourceState is a source with the problems elsewhere that keep its payments from the application.
type sourceState struct {
	webhook.Source
	BlockedBy []webhook.OpenProblem `json:"blocked_by,omitzero"`
}

func stateOfSource(source webhook.Source, problems []webhook.OpenProblem) sourceState {
	state := sourceState{Source: source}
	for _, p := range problems {
		if p.Blocks(source) {
			state.BlockedBy = append(state.BlockedBy, p)
		}
	}
	return state
}

func statesOfSources(sources []webhook.Source, problems []webhook.OpenProblem) (states []sourceState) {
	for _, source := range sources {
		states = append(states, stateOfSource(source, problems))
	}
	return states
}

func (s sourceState) problems() []webhook.OpenProblem {
	return slices.Concat(s.Health.Problems, s.BlockedBy)
}

// condition is "" for a source without problems that never asks its provider, since nothing is known of it.
func (s sourceState) condition() string {
	if s.Health.Status == webhook.SourceHealthy && len(s.BlockedBy) > 0 {
		return "blocked"
	}
	return onlyIf(s.Reconcile != nil || s.Health.Status != webhook.SourceHealthy, string(s.Health.Status))
}
