package service

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Problems lists what needs a person. A tenant key gets the problems of its own endpoints and orders.
func (c Caller) Problems(ctx context.Context, filter webhook.ProblemFilter) (page webhook.Page[webhook.OpenProblem], _ error) {
	list, err := c.AllProblems(ctx, cmp.Or(filter.Tenant, c.Key.Tenant))
	if _, known := webhook.ProblemKinds[filter.Kind]; err == nil && filter.Kind != "" && !known {
		var kinds []string
		for kind := range maps.Keys(webhook.ProblemKinds) {
			kinds = append(kinds, string(kind))
		}
		slices.Sort(kinds)
		err = apperr.Invalid("kind", "is no kind of problem; the nearest is %s",
			webhook.NearestType(string(filter.Kind), kinds))
	}
	if err != nil {
		return page, err
	}
	list = slices.DeleteFunc(list, func(p webhook.OpenProblem) bool {
		return filter.Kind != "" && p.Kind != filter.Kind
	})
	return store.PageOfProblems(list, filter.Paging)
}

// AllProblems lists those of a tenant or of AllTenants, without pages.
func (c Caller) AllProblems(ctx context.Context, tenant string) ([]webhook.OpenProblem, error) {
	name, err := c.permitList(Read, tenant)
	if err != nil {
		return nil, err
	}
	list, err := c.store.Problems(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.viewProblems(ctx, list)
}

// ProblemsNear lists the problems of some tenants and of the server, for a page that shows what those tenants have.
func (c Caller) ProblemsNear(ctx context.Context, tenants ...string) ([]webhook.OpenProblem, error) {
	for _, tenant := range tenants {
		if _, err := c.permit(Read, tenant); err != nil {
			return nil, err
		}
	}
	list, err := c.store.ProblemsNear(ctx, c.Key.Environment, tenants)
	if err != nil {
		return nil, err
	}
	return c.viewProblems(ctx, list)
}

// viewProblems fits a list of problems to the caller.
func (c Caller) viewProblems(ctx context.Context, list []webhook.OpenProblem) ([]webhook.OpenProblem, error) {
	if c.Key.IsOperator() {
		return list, nil
	}
	list = slices.DeleteFunc(list, func(p webhook.OpenProblem) bool { return !p.ConcernsTenant() })
	for place, p := range list {
		if locked, err := c.isRemedyLocked(ctx, p); err != nil {
			return nil, err
		} else if locked {
			list[place].Remedy, list[place].Command = webhook.Warning{Phrase: webhook.RemedyLocked}, ""
		}
		if p.IsAboutOrders() { // Its details are references and ids, which must stay as they are.
			continue
		}
		for i, value := range p.Message.Values {
			if text, isText := value.(string); isText {
				p.Message.Values[i] = outbound.RewordStored(text, c.audience())
			}
		}
	}
	return list, nil
}

// isRemedyLocked reports whether a tenant's key would be refused the change that a problem's remedy asks for.
func (c Caller) isRemedyLocked(ctx context.Context, p webhook.OpenProblem) (bool, error) {
	settings := webhook.RemedySettings[p.Kind]
	if len(settings) == 0 {
		return false, nil
	}
	e, err := c.Endpoint(ctx, p.Tenant, p.SubjectID)
	if apperr.CodeOf(err) == apperr.CodeNotFound { // It has been deleted since the problems were read.
		return false, nil
	}
	return !slices.ContainsFunc(settings, func(setting string) bool { return e.CheckUnlocked(setting) == nil }), err
}

// Acknowledge ends a problem about past events, and returns it as it was.
func (c Caller) Acknowledge(ctx context.Context, id string, request webhook.Acknowledgement) (webhook.OpenProblem, error) {
	act, err := c.actOnEach(Repair, request.Reason)
	if !c.Key.IsOperator() {
		act, err = c.act(Repair, c.Key.Tenant, request.Reason)
	}
	if err != nil {
		return webhook.OpenProblem{}, err
	}
	act.SeenAt = request.SeenAt.Std()
	p, err := c.store.Acknowledge(ctx, act, id, request.ForGood)
	if err != nil {
		return webhook.OpenProblem{}, err
	}
	shown, err := c.viewProblems(ctx, []webhook.OpenProblem{p})
	if err != nil {
		return webhook.OpenProblem{}, err
	}
	return shown[0], nil
}
