package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// shownProblems is how many problems an overview names.
const shownProblems = 20

// Overview sums up delivery for a tenant or for AllTenants.
func (c Caller) Overview(ctx context.Context, tenant string) (webhook.Overview, error) {
	name, err := c.permitList(Read, tenant)
	if err != nil {
		return webhook.Overview{}, err
	}
	overview, err := c.store.Overview(ctx, name)
	viewEach(overview.Failing, c.viewEndpoint)
	if err == nil {
		overview.Problems, err = c.viewProblems(ctx, overview.Problems)
	}
	overview.ProblemCount = len(overview.Problems)
	overview.Problems = overview.Problems[:min(overview.ProblemCount, shownProblems)]
	if !c.Has(Inspect) { // sources are the operator's, and their failures can name its flags
		overview.FailingSources = []webhook.FailingSource{}
	}
	return overview, err
}
