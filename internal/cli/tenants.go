package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type tenantsCommand struct {
	connectionFlags
	List   tenantsListCommand   `cmd:"" help:"List the tenants, newest first." example:"chasqui tenants list"`
	Show   tenantsShowCommand   `cmd:"" help:"Show a tenant's name and metadata." example:"chasqui tenants show acme"`
	Put    tenantsPutCommand    `cmd:"" help:"Set a tenant's name or metadata, and create it if it is new. What is not given stays." example:"chasqui tenants put acme --name Acme"`
	Delete tenantsDeleteCommand `cmd:"" help:"Delete a tenant with all that it has, pending deliveries too." example:"chasqui tenants delete acme --yes --reason 'the contract has ended'"`
}

type tenantArgument struct {
	ID string `arg:"" help:"The tenant's id."`
}

func (a tenantArgument) path(context.Context, *session) (string, error) {
	return client.Tenant(a.ID), webhook.TenantSpelling.Check("id", a.ID)
}

type tenantsListCommand struct {
	Search string `placeholder:"TEXT" help:"Only the tenants whose id or name holds this text."`
	pagingFlags
}

func (c *tenantsListCommand) Run(ctx context.Context, s *session) error {
	shown := tenantTable
	if c.Search != "" {
		shown.empty = "No tenant has that in its id or its name."
	}
	return showList(ctx, s, "/v1/tenants", query{"search": c.Search}, c.pagingFlags, shown)
}

type tenantsShowCommand struct{ tenantArgument }

func (c *tenantsShowCommand) Run(ctx context.Context, s *session) error {
	return s.showTenant(callAt[webhook.TenantEntry](ctx, s, http.MethodGet, c, "", nil))
}

type tenantsPutCommand struct {
	tenantArgument
	Name     *string  `placeholder:"TEXT" help:"The merchant's name."`
	Metadata jsonText `placeholder:"JSON" help:"Any object, such as where to write to the merchant; null removes it."`
}

func (c *tenantsPutCommand) Run(ctx context.Context, s *session) error {
	given := struct {
		Name     *string         `json:"name,omitempty"`
		Metadata json.RawMessage `json:"metadata,omitempty"`
	}{c.Name, json.RawMessage(c.Metadata)}
	return s.showTenant(callAt[webhook.TenantEntry](ctx, s, http.MethodPut, c, "", given))
}

var tenantTable = table[webhook.TenantEntry]{
	header: []string{"TENANT", "CREATED", "NAME"},
	cells:  func(e webhook.TenantEntry) []string { return []string{e.ID, e.CreatedAt.String(), excerpt(e.Name)} },
	empty:  "No tenants. One is made when it is first used.",
}

// showTenant prints a tenant that a call returned, or returns the call's error.
func (s *session) showTenant(e webhook.TenantEntry, err error) error {
	if err != nil {
		return err
	}
	return s.show(e, func(t *text) {
		t.field("Tenant", e.ID)
		t.field("Name", e.Name)
		t.field("Metadata", oneLine(e.Metadata))
		t.field("Created", when(&e.CreatedAt))
	})
}

// checkTenantExists tells a mistyped --tenant from one that has nothing to show. A tenant key may not ask, and need not,
// since it is refused for any tenant but its own.
func (s *session) checkTenantExists(ctx context.Context) error {
	if s.tenant == "" {
		return nil
	}
	_, err := get[webhook.TenantEntry](ctx, s, client.Tenant(s.tenant), nil)
	if refusal, refused := errors.AsType[*client.Error](err); refused && refusal.Status == http.StatusForbidden {
		return nil
	}
	return err
}
