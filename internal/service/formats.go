package service

import (
	"cmp"
	"context"
	"reflect"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Formats lists the environment's formats.
func (c Caller) Formats(ctx context.Context) (page webhook.Page[webhook.Format], err error) {
	name, err := c.permitList(Inspect, AllTenants)
	if err == nil {
		page.Data, err = c.store.Formats(ctx, name.Env)
	}
	return page, err
}

// Format returns one format.
func (c Caller) Format(ctx context.Context, name string) (webhook.Format, error) {
	page, err := c.Formats(ctx)
	if err != nil {
		return webhook.Format{}, err
	}
	return store.FormatNamed(page.Data, name)
}

// PutFormat creates or replaces a format, and reports whether it is new.
func (c Caller) PutFormat(
	ctx context.Context, name string, settings webhook.FormatSettings,
) (_ webhook.Format, created bool, err error) {
	act, err := c.actOnAll()
	isDefault := settings.Default
	settings.Default = nil
	f, invalid := signing.NewFormat(settings)
	if err := cmp.Or(err, webhook.IDSpelling.Check("name", name), invalid); err != nil {
		return webhook.Format{}, false, err
	}
	if builtIn := signing.BuiltInFormat(name); builtIn != nil {
		if !reflect.ValueOf(settings).IsZero() && !reflect.DeepEqual(f.Settings, builtIn.Settings) {
			return webhook.Format{}, false, apperr.Errorf(apperr.CodeConflict,
				"the format %s is built in, and takes only default; give yours another name", name)
		}
		f = builtIn
	}
	return c.store.PutFormat(ctx, act, name, f, isDefault)
}

// DeleteFormat removes a format that no endpoint uses.
func (c Caller) DeleteFormat(ctx context.Context, name string) error {
	act, err := c.actOnAll()
	if err := cmp.Or(err, webhook.IDSpelling.Check("name", name)); err != nil {
		return err
	}
	if signing.BuiltInFormat(name) != nil {
		return apperr.Errorf(apperr.CodeConflict, "the format %s is built in, and cannot be deleted", name)
	}
	return c.store.DeleteFormat(ctx, act, name)
}

// EndpointFormat returns the format of one of a tenant's endpoints.
func (c Caller) EndpointFormat(ctx context.Context, tenant, id string) (webhook.Format, error) {
	endpoint, err := c.Endpoint(ctx, tenant, id)
	if err != nil {
		return webhook.Format{}, err
	}
	return c.FormatOf(ctx, endpoint)
}

// FormatOf returns the format of an endpoint that the caller has read, which its receiver must know to verify.
func (c Caller) FormatOf(ctx context.Context, e webhook.Endpoint) (webhook.Format, error) {
	name, err := c.permit(Read, e.Tenant)
	if err != nil {
		return webhook.Format{}, err
	}
	list, err := c.store.Formats(ctx, name.Env)
	if err != nil {
		return webhook.Format{}, err
	}
	return store.FormatNamed(list, e.Format)
}

// Defaults returns the server's values for what an endpoint leaves unset.
func (c Caller) Defaults() webhook.Defaults { return c.store.Defaults() }
