package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// mostNamed is how many candidates an error about an ambiguous id names.
const mostNamed = 5

func someOf(names []string) string {
	return strings.Join(names[:min(len(names), mostNamed)], ", ") + onlyIf(len(names) > mostNamed, " and more")
}

// tenantOf returns the tenant to which something belongs, so that an operator need not give --tenant. That is the
// session's tenant if it has one. Otherwise it reads the list at path, over all tenants, and calls owner for each item,
// which returns the item's tenant, or "" if the item is not the one that is sought. It is an error unless exactly one
// tenant is found.
func tenantOf[T any](
	ctx context.Context, s *session, what, path string, filter query, owner func(T) string,
) (string, error) {
	if s.tenant != "" {
		return s.tenant, nil
	}
	var tenants []string
	for page, err := range pagesAt[T](ctx, s, path, filter).pages(everything) {
		if err != nil {
			return "", err
		}
		for _, item := range page.Data {
			if tenant := owner(item); tenant != "" {
				tenants = append(tenants, tenant)
			}
		}
	}
	slices.Sort(tenants)
	switch tenants = slices.Compact(tenants); len(tenants) {
	case 0:
		return "", fmt.Errorf("found no tenant with the %s; check the id and the key's environment, or add --tenant",
			what)
	case 1:
		return tenants[0], nil
	}
	return "", fmt.Errorf("several tenants have the %s (%s); choose one with --tenant", what, someOf(tenants))
}

type endpointArgument struct {
	Endpoint string `arg:"" help:"The endpoint's id."`
}

func (a endpointArgument) tenant(ctx context.Context, s *session) (string, error) {
	return tenantOf(ctx, s, "endpoint "+a.Endpoint, "/v1/endpoints", nil, func(e webhook.Endpoint) string {
		return onlyIf(e.ID == a.Endpoint, e.Tenant)
	})
}

func (a endpointArgument) path(ctx context.Context, s *session) (string, error) {
	tenant, err := a.tenant(ctx, s)
	return client.Tenant(tenant, "endpoints", a.Endpoint), err
}

type sourceArgument struct {
	Source string `arg:"" help:"The source's id."`
}

func (a sourceArgument) tenant(ctx context.Context, s *session) (string, error) {
	return tenantOf(ctx, s, "source "+a.Source, "/v1/sources", nil, func(found webhook.Source) string {
		return onlyIf(found.ID == a.Source, found.Tenant)
	})
}

func (a sourceArgument) path(ctx context.Context, s *session) (string, error) {
	tenant, err := a.tenant(ctx, s)
	return client.Tenant(tenant, "sources", a.Source), err
}

type eventArgument struct {
	Event string `arg:"" help:"The event's id, or that of a payment which has only one event."`
}

// path finds the event and returns its path. If the argument was a payment's id, it replaces that with the event's id.
func (a *eventArgument) path(ctx context.Context, s *session) (string, error) {
	for _, filter := range []string{"id", "resource_id"} {
		found, err := list[webhook.Event](ctx, s, s.listPath("events"), query{filter: a.Event},
			pagingFlags{Limit: mostNamed + 1})
		if err != nil {
			return "", err
		}
		var names []string
		for _, event := range found.Data {
			names = append(names, event.ID+onlyIf(s.tenant == "", " of "+event.Tenant))
		}
		switch {
		case len(names) == 1:
			a.Event = found.Data[0].ID
			return client.Tenant(found.Data[0].Tenant, "events", a.Event), nil
		case len(names) > 1 && filter == "id":
			return "", fmt.Errorf("several tenants have that event (%s); choose one with --tenant", someOf(names))
		case len(names) > 1:
			return "", fmt.Errorf("%s has several events (newest first: %s); name one of them", a.Event, someOf(names))
		}
	}
	return "", fmt.Errorf("no event has the id %s or is about it; check the id, the tenant and the key's environment",
		a.Event)
}

// locator is an argument that names something on the server.
type locator interface {
	path(context.Context, *session) (string, error)
}

// callAt finds what an argument names, and calls the route at or below it.
func callAt[Response any](
	ctx context.Context, s *session, method string, target locator, below string, body any,
) (result Response, err error) {
	path, err := target.path(ctx, s)
	if err != nil {
		return result, err
	}
	return call[Response](ctx, s, method, path+below, body)
}
