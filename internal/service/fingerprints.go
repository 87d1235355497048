package service

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Fingerprints let an editor find out that someone else has changed a masked setting.
type Fingerprints = store.Fingerprints

// EndpointFingerprints are those that EditEndpoint would be given now.
func (c Caller) EndpointFingerprints(ctx context.Context, tenant, id string) (Fingerprints, error) {
	name, err := c.permit(Manage, tenant)
	if err != nil {
		return nil, err
	}
	return c.store.EndpointFingerprints(ctx, name, id)
}

// SourceFingerprints are those that EditSource would be given now.
func (c Caller) SourceFingerprints(ctx context.Context, tenant, id string) (Fingerprints, error) {
	name, err := c.permit(Administer, tenant)
	if err != nil {
		return nil, err
	}
	return c.store.SourceFingerprints(ctx, name, id)
}

// EditSource is UpdateSource for an editor that looks for conflicts. Within the transaction, edit is also given the
// settings as Source shows them, and their fingerprints.
func (c Caller) EditSource(
	ctx context.Context, tenant, id string,
	edit func(change *webhook.SourceChange, shown webhook.SourceSettings, hidden Fingerprints) error,
) (webhook.Source, error) {
	name := webhook.Tenant{Env: c.Key.Environment, ID: tenant}
	return c.UpdateSource(ctx, tenant, id, func(change *webhook.SourceChange) error {
		shown := catalog.WithDefaults(change.SourceSettings)
		if shown.Reconcile != nil {
			shown.Reconcile = new(shown.Reconcile.Masked())
		}
		return edit(change, shown, c.store.FingerprintSource(name, id, change.SourceSettings))
	})
}
