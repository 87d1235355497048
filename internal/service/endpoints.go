package service

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// CreateEndpoint adds an endpoint. Its answer is the only one that shows the secret.
func (c Caller) CreateEndpoint(
	ctx context.Context, tenant string, request webhook.NewEndpoint,
) (webhook.Endpoint, error) {
	act, err := c.act(Manage, tenant, "")
	if err := cmp.Or(err, checkOwnID(request.ID)); err != nil {
		return webhook.Endpoint{}, err
	}
	config := store.EndpointConfig{EndpointChange: request.EndpointChange}
	if err := c.admit(&config, store.EndpointConfig{}); err != nil {
		return webhook.Endpoint{}, err
	}
	return c.viewEndpoint(c.store.CreateEndpoint(ctx, act, request.ID, config))
}

// PutEndpoint creates or replaces an endpoint, and reports whether it is new. A secret, a format, a status, locks,
// tls or oauth that the caller leaves out stay, since it may not know of them. A dry run stores nothing.
func (c Caller) PutEndpoint(
	ctx context.Context, tenant, id string, given webhook.EndpointChange, dryRun bool,
) (_ webhook.Endpoint, created bool, err error) {
	act, err := c.act(Manage, tenant, "")
	if err := cmp.Or(err, webhook.IDSpelling.Check("id", id)); err != nil {
		return webhook.Endpoint{}, false, err
	}
	return c.putEndpoint(ctx, act, id, dryRun, func(before store.EndpointConfig) (store.EndpointConfig, error) {
		after := before
		after.EndpointChange = given
		after.Secret, after.Format, after.Status =
			cmp.Or(given.Secret, before.Secret), cmp.Or(given.Format, before.Format),
			cmp.Or(given.Status, before.Status)
		if given.Locked == nil {
			after.Locked = before.Locked
		}
		if err := after.KeepAccess(before.EndpointSettings); err != nil {
			return after, err
		}
		err := c.admit(&after, before)
		return after, err
	})
}

func (c Caller) putEndpoint(
	ctx context.Context, act store.Action, id string, dryRun bool, edit store.EndpointEdit,
) (webhook.Endpoint, bool, error) {
	put := c.store.PutEndpoint
	if dryRun {
		put = c.store.PreviewEndpoint
	}
	endpoint, created, err := put(ctx, act, id, edit)
	endpoint, err = c.viewEndpoint(endpoint, err)
	return endpoint, created, err
}

// admit checks the configuration that the caller wants in place of before, fills in what its masks
// stand for, and records what the caller has set.
func (c Caller) admit(after *store.EndpointConfig, before store.EndpointConfig) (err error) {
	byTenant := !c.Key.IsOperator()
	if after.Credentials, err = after.Resolve(before.EndpointSettings, before.Credentials, byTenant); err != nil {
		return err
	}
	if len(after.Headers)+len(before.Headers) == 0 {
		after.Headers = before.Headers // nil and empty must not count as a change
	}
	_, invalidFilter := delivery.NewFilter(after.Filter)
	if err := cmp.Or(after.Validate(), invalidFilter); err != nil {
		return err
	}
	if after.OAuth != nil &&
		(after.OAuth.TokenURL != webhook.ZeroIfNull(before.OAuth).TokenURL ||
			after.TenantTokenURL != before.TenantTokenURL) {
		err = c.checkURL("oauth.token_url", after.OAuth.TokenURL)
	}
	if err != nil || after.URL == before.URL {
		return err
	}
	after.ByTenant = byTenant
	return c.checkURL("url", after.URL)
}

func checkOwnID(id string) error {
	if id == "" {
		return nil
	}
	return webhook.IDSpelling.Check("id", id)
}

func (c Caller) checkURL(field, address string) error {
	parsed, err := webhook.ParseURL(field, address)
	if err != nil {
		return err
	}
	return c.service.policy.Check(field,
		outbound.Target{URL: parsed, Env: c.Key.Environment, ByTenant: !c.Key.IsOperator()})
}

// Endpoint returns one endpoint.
func (c Caller) Endpoint(ctx context.Context, tenant, id string) (webhook.Endpoint, error) {
	name, err := c.permit(Read, tenant)
	if err != nil {
		return webhook.Endpoint{}, err
	}
	return c.viewEndpoint(c.store.Endpoint(ctx, name, id))
}

// Endpoints lists the endpoints of a tenant or of AllTenants.
func (c Caller) Endpoints(
	ctx context.Context, tenant string, query webhook.EndpointFilter,
) (page webhook.Page[webhook.Endpoint], err error) {
	name, err := c.permitList(Read, tenant)
	if err != nil {
		return page, err
	}
	page, err = c.store.Endpoints(ctx, name, query)
	viewEach(page.Data, c.viewEndpoint)
	return page, err
}

// UpdateEndpoint lets edit change an endpoint's settings, which it sees masked and with nil for a default.
func (c Caller) UpdateEndpoint(
	ctx context.Context, tenant, id string, edit func(*webhook.EndpointChange) error,
) (webhook.Endpoint, error) {
	return c.EditEndpoint(ctx, tenant, id, func(change *webhook.EndpointChange, _ Fingerprints) error {
		return edit(change)
	})
}

// EditEndpoint is UpdateEndpoint for an editor that looks for conflicts. Within the transaction, edit is also given
// the fingerprints of what the masks stand for.
func (c Caller) EditEndpoint(
	ctx context.Context, tenant, id string, edit func(*webhook.EndpointChange, Fingerprints) error,
) (webhook.Endpoint, error) {
	act, err := c.act(Manage, tenant, "")
	if err != nil {
		return webhook.Endpoint{}, err
	}
	return c.viewEndpoint(c.store.UpdateEndpoint(ctx, act, id,
		func(before store.EndpointConfig) (after store.EndpointConfig, err error) {
			if after, err = deepCopy(before); err != nil {
				return after, err
			}
			after.EndpointSettings = after.Masked()
			hidden := c.store.FingerprintEndpoint(act.Tenant, id, before.EndpointSettings)
			if err = edit(&after.EndpointChange, hidden); err == nil {
				err = c.admit(&after, before)
			}
			return after, err
		}))
}

// DeleteEndpoint removes an endpoint, and fails its waiting deliveries.
func (c Caller) DeleteEndpoint(ctx context.Context, tenant, id string) error {
	act, err := c.act(Manage, tenant, "")
	if err != nil {
		return err
	}
	return c.store.DeleteEndpoint(ctx, act, id)
}

// EndpointSecret returns an endpoint's secret. That is audited.
func (c Caller) EndpointSecret(ctx context.Context, tenant, id string) (webhook.SigningSecret, error) {
	act, err := c.act(Manage, tenant, "")
	if err != nil {
		return webhook.SigningSecret{}, err
	}
	return c.store.RevealSecret(ctx, act, id)
}

// RotateSecret gives an endpoint a new secret.
func (c Caller) RotateSecret(
	ctx context.Context, tenant, id string, request webhook.Rotation,
) (webhook.SigningSecret, error) {
	act, err := c.act(Manage, tenant, "")
	_, invalid := webhook.Overlap(request.Overlap)
	if err := cmp.Or(err, invalid); err != nil {
		return webhook.SigningSecret{}, err
	}
	return c.store.RotateSecret(ctx, act, id, request)
}

// SendTest sends one endpoint a chasqui.test or the example of a type, whatever its filters, or a sample order if it
// takes orders.
func (c Caller) SendTest(ctx context.Context, tenant, id string, request webhook.TestRequest) (webhook.Receipt, error) {
	act, err := c.act(Manage, tenant, "")
	if err != nil {
		return webhook.Receipt{}, err
	}
	entry, err := c.testEntry(ctx, request.Type)
	if err != nil {
		return webhook.Receipt{}, err
	}
	return c.store.SendTest(ctx, act, id, entry)
}
