package service

import (
	"cmp"
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// CreateSource adds a source.
func (c Caller) CreateSource(ctx context.Context, tenant string, request webhook.NewSource) (webhook.Source, error) {
	act, err := c.act(Administer, tenant, "")
	if err := cmp.Or(err, checkOwnID(request.ID), c.checkSource(request.SourceChange, webhook.SourceChange{})); err != nil {
		return webhook.Source{}, err
	}
	return c.store.CreateSource(ctx, act, request.ID, store.SourceConfig{SourceChange: request.SourceChange})
}

func (c Caller) checkSource(after, before webhook.SourceChange) error {
	if err := cmp.Or(provider.Validate(after.SourceSettings, after.Secret), webhook.CheckNote("description", after.Description)); err != nil {
		return err
	}
	if provider.Validate(after.SourceSettings, after.PreviousSecret) != nil {
		return webhook.Invalid("previous_secret", "is not a secret that this provider could have given")
	}
	if address := webhook.ZeroIfNull(after.Reconcile).BaseURL; address != "" && address != webhook.ZeroIfNull(before.Reconcile).BaseURL {
		return c.checkURL("reconcile.base_url", address)
	}
	return nil
}

// Source returns one source.
func (c Caller) Source(ctx context.Context, tenant, id string) (webhook.Source, error) {
	name, err := c.permit(Inspect, tenant)
	if err != nil {
		return webhook.Source{}, err
	}
	return c.store.Source(ctx, name, id)
}

// Sources lists the sources of a tenant or of AllTenants.
func (c Caller) Sources(ctx context.Context, tenant string, paging webhook.Paging) (page webhook.Page[webhook.Source], err error) {
	name, err := c.permitList(Inspect, tenant)
	if err != nil {
		return page, err
	}
	return c.store.Sources(ctx, name, paging)
}

// UpdateSource lets edit change a source's settings and secrets.
func (c Caller) UpdateSource(ctx context.Context, tenant, id string, edit func(*webhook.SourceChange) error) (webhook.Source, error) {
	return c.changeSource(ctx, tenant, id, func(config *store.SourceConfig, _ time.Time) error {
		previous := config.PreviousSecret
		err := edit(&config.SourceChange)
		if config.PreviousSecret != previous {
			config.PreviousUntil = time.Time{}
		}
		return err
	})
}

// RotateSourceSecret sets a source's secret, and keeps the old one valid for the overlap.
func (c Caller) RotateSourceSecret(ctx context.Context, tenant, id string, request webhook.SourceRotation) (webhook.Source, error) {
	return c.changeSource(ctx, tenant, id, func(config *store.SourceConfig, now time.Time) error {
		overlap, err := webhook.Overlap(request.Overlap)
		if request.Secret == "" {
			return webhook.Invalid("secret", "is required: the provider's new secret")
		}
		// A repeated request must neither push the old secret out nor give it longer.
		if until := now.Add(overlap); request.Secret != config.Secret {
			config.Secret, config.PreviousSecret, config.PreviousUntil = request.Secret, config.Secret, until
		} else if config.PreviousUntil.IsZero() || until.Before(config.PreviousUntil) {
			config.PreviousUntil = until
		}
		return err
	})
}

func (c Caller) changeSource(ctx context.Context, tenant, id string, edit func(*store.SourceConfig, time.Time) error) (webhook.Source, error) {
	act, err := c.act(Administer, tenant, "")
	if err != nil {
		return webhook.Source{}, err
	}
	return c.store.UpdateSource(ctx, act, id, func(before store.SourceConfig, now time.Time) (after store.SourceConfig, detail string, err error) {
		if after, err = deepCopy(before); err != nil {
			return after, "", err
		}
		if err := edit(&after, now); err != nil {
			return after, "", err
		}
		if after.Provider != before.Provider {
			return after, "", webhook.Invalid("provider", "cannot be changed; create another source")
		}
		detail, err = changedFields(before.SourceChange, after.SourceChange)
		return after, detail, cmp.Or(err, c.checkSource(after.SourceChange, before.SourceChange))
	})
}

// DeleteSource removes a source and its watches.
func (c Caller) DeleteSource(ctx context.Context, tenant, id string) error {
	act, err := c.act(Administer, tenant, "")
	if err != nil {
		return err
	}
	return c.store.DeleteSource(ctx, act, id)
}

// ReconcileNow starts a source's catch-up, and a lookup of each of its open payments.
func (c Caller) ReconcileNow(ctx context.Context, tenant, id string) (webhook.Source, error) {
	act, err := c.act(Administer, tenant, "")
	if err == nil {
		err = c.store.ReconcileNow(ctx, act, id)
	}
	if err != nil {
		return webhook.Source{}, err
	}
	return c.store.Source(ctx, act.Tenant, id)
}

// PutWatch says that the application knows a payment, and wants its real state.
func (c Caller) PutWatch(ctx context.Context, tenant, sourceID, paymentID string) (webhook.Watch, error) {
	name, err := c.permit(Manage, tenant)
	if err := cmp.Or(err, webhook.CheckPaymentID("payment_id", paymentID)); err != nil {
		return webhook.Watch{}, err
	}
	return c.store.PutWatch(ctx, name, sourceID, paymentID)
}

// Watch returns one payment's watch.
func (c Caller) Watch(ctx context.Context, tenant, sourceID, paymentID string) (webhook.Watch, error) {
	name, err := c.permit(Read, tenant)
	if err != nil {
		return webhook.Watch{}, err
	}
	return c.store.Watch(ctx, name, sourceID, paymentID)
}

// Watches lists a source's watches.
func (c Caller) Watches(ctx context.Context, tenant, sourceID string, filter webhook.WatchFilter) (page webhook.Page[webhook.Watch], err error) {
	name, err := c.permit(Read, tenant)
	if err != nil {
		return page, err
	}
	return c.store.Watches(ctx, name, sourceID, filter)
}
