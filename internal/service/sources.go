package service

import (
	"cmp"
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// CreateSource adds a source.
func (c Caller) CreateSource(ctx context.Context, tenant string, request webhook.NewSource) (webhook.Source, error) {
	act, err := c.act(Administer, tenant, "")
	if err := cmp.Or(err, checkOwnID(request.ID),
		c.resolveSource(request.SourceChange, webhook.SourceChange{})); err != nil {
		return webhook.Source{}, err
	}
	return c.viewSource(c.store.CreateSource(ctx, act, request.ID,
		store.SourceConfig{SourceChange: request.SourceChange}))
}

// resolveSource checks new settings, and makes their reconcile fit to store in place of the one before.
func (c Caller) resolveSource(after, before webhook.SourceChange) error {
	stored := webhook.ZeroIfNull(before.Reconcile)
	if after.Reconcile != nil {
		if err := after.Reconcile.Resolve(stored); err != nil {
			return apperr.Within("reconcile", err)
		}
	}
	if err := catalog.Validate(after.SourceSettings, after.Secret); err != nil {
		return err
	}
	if err := catalog.Validate(after.SourceSettings, after.PreviousSecret); err != nil {
		return apperr.Invalid("previous_secret", "is not a secret that this provider could have given")
	}
	if err := catalog.CheckUnits(after.SourceSettings, before.SourceSettings); err != nil {
		return err
	}
	if err := catalog.CheckCredentials(after.SourceSettings, before.SourceSettings); err != nil {
		return err
	}
	if client := webhook.ZeroIfNull(after.Reconcile).OAuth; client != nil && client.TokenURL == "" {
		if movesClientSecret(after.SourceSettings, before.SourceSettings) {
			return apperr.Invalid("reconcile.base_url",
				"would take the stored client_secret to another token_url; give a new secret, or set reconcile.oauth.token_url too")
		}
	} else if client != nil && client.TokenURL != webhook.ZeroIfNull(stored.OAuth).TokenURL {
		if err := c.checkURL("reconcile.oauth.token_url", client.TokenURL); err != nil {
			return err
		}
	}
	if after.CertificateURL != "" && after.CertificateURL != before.CertificateURL {
		if err := c.checkURL("certificate_url", after.CertificateURL); err != nil {
			return err
		}
	}
	if address := webhook.ZeroIfNull(after.Reconcile).BaseURL; address != "" && address != stored.BaseURL {
		return c.checkURL("reconcile.base_url", address)
	}
	return nil
}

// movesClientSecret reports whether a token_url that follows base_url would get a secret that was given for another
// one.
func movesClientSecret(after, before webhook.SourceSettings) bool {
	inForce := func(s webhook.SourceSettings) webhook.OAuth {
		return webhook.ZeroIfNull(webhook.ZeroIfNull(catalog.WithDefaults(s).Reconcile).OAuth)
	}
	is, was := inForce(after), inForce(before)
	return is.ClientSecret == was.ClientSecret && is.TokenURL != was.TokenURL &&
		after.Reconcile.BaseURL != before.Reconcile.BaseURL
}

// Source returns one source.
func (c Caller) Source(ctx context.Context, tenant, id string) (webhook.Source, error) {
	name, err := c.permit(Inspect, tenant)
	if err != nil {
		return webhook.Source{}, err
	}
	return c.viewSource(c.store.Source(ctx, name, id))
}

// Sources lists the sources of a tenant or of AllTenants.
func (c Caller) Sources(
	ctx context.Context, tenant string, paging webhook.Paging,
) (page webhook.Page[webhook.Source], err error) {
	name, err := c.permitList(Inspect, tenant)
	if err != nil {
		return page, err
	}
	page, err = c.store.Sources(ctx, name, paging)
	viewEach(page.Data, c.viewSource)
	return page, err
}

// UpdateSource lets edit change a source's settings and secrets.
func (c Caller) UpdateSource(
	ctx context.Context, tenant, id string, edit func(*webhook.SourceChange) error,
) (webhook.Source, error) {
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
func (c Caller) RotateSourceSecret(
	ctx context.Context, tenant, id string, request webhook.SourceRotation,
) (webhook.Source, error) {
	return c.changeSource(ctx, tenant, id, func(config *store.SourceConfig, now time.Time) error {
		overlap, err := webhook.Overlap(request.Overlap)
		if request.Secret == "" {
			return apperr.Invalid("secret", "is required: the provider's new secret")
		}
		// If the request is a repeat, the secret is the new one already. Retiring that would drop the real old secret
		// before its overlap ends, and starting the overlap again would keep the old one valid for too long.
		if until := now.Add(overlap); request.Secret != config.Secret {
			config.Secret, config.PreviousSecret, config.PreviousUntil = request.Secret, config.Secret, until
		} else if config.PreviousUntil.IsZero() || until.Before(config.PreviousUntil) {
			config.PreviousUntil = until
		}
		return err
	})
}

func (c Caller) changeSource(
	ctx context.Context, tenant, id string, edit func(*store.SourceConfig, time.Time) error,
) (webhook.Source, error) {
	act, err := c.act(Administer, tenant, "")
	if err != nil {
		return webhook.Source{}, err
	}
	return c.viewSource(c.store.UpdateSource(ctx, act,
		id, func(before store.SourceConfig, now time.Time) (after store.SourceConfig, detail string, err error) {
			if after, err = deepCopy(before); err != nil {
				return after, "", err
			}
			if err := edit(&after, now); err != nil {
				return after, "", err
			}
			isDamaged := before.Provider == ""
			if isDamaged && after.Provider == "" {
				return after, "", apperr.Errorf(apperr.CodeConflict,
					"the source is damaged; give its provider and all its settings")
			}
			if !isDamaged && after.Provider != before.Provider {
				return after, "", apperr.Invalid("provider", "cannot be changed; create another source")
			}
			if err := c.resolveSource(after.SourceChange, before.SourceChange); err != nil {
				return after, "", err
			}
			detail, err = changedFields(before.SourceChange, after.SourceChange)
			return after, detail, err
		}))
}

// Unsettled counts what may never settle if a source is deleted.
func (c Caller) Unsettled(ctx context.Context, tenant, id string) (store.Unsettled, error) {
	name, err := c.permit(Administer, tenant)
	if err != nil {
		return store.Unsettled{}, err
	}
	return c.store.Unsettled(ctx, name, id)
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
	return c.viewSource(c.store.Source(ctx, act.Tenant, id))
}

// TrySource makes one real request with a source's token, and says what that shows. It stores nothing.
func (c Caller) TrySource(
	ctx context.Context, tenant, sourceID string, request webhook.TrialRequest,
) (webhook.Trial, error) {
	name, err := c.permit(Administer, tenant)
	if err := cmp.Or(err, request.Validate()); err != nil {
		return webhook.Trial{}, err
	}
	source, err := c.store.Source(ctx, name, sourceID)
	if err != nil {
		return webhook.Trial{}, err
	}
	if trial, nothing := node.NothingToAsk(source.SourceSettings); nothing {
		return trial, nil
	}
	plan := node.TrialPlan{Source: source.SourceSettings, Lookup: webhook.LookupRequest(request)}
	if request.PaymentID == "" && !catalog.CatchesUp(plan.Source) {
		if plan.Lookup.PaymentID, err = c.knownPayment(ctx, name, sourceID); err != nil {
			return webhook.Trial{}, err
		}
	}
	return c.service.prober.Try(ctx, name, sourceID, plan)
}

// knownPayment prefers a payment that a lookup has found to one that has only been named. It returns "" if there is
// neither.
func (c Caller) knownPayment(ctx context.Context, name webhook.Tenant, sourceID string) (string, error) {
	newest := webhook.Paging{Limit: 1}
	found, err := c.store.Payments(ctx, name, webhook.PaymentFilter{SourceID: sourceID, Paging: newest})
	if err != nil {
		return "", err
	}
	if len(found.Data) > 0 {
		return found.Data[0].ID, nil
	}
	named, err := c.store.Watches(ctx, name, sourceID, webhook.WatchFilter{Paging: newest})
	if err != nil || len(named.Data) == 0 {
		return "", err
	}
	return named.Data[0].PaymentID, nil
}
