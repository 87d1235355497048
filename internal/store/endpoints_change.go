package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// CreateEndpoint adds an endpoint to a tenant, and shows it with its secret. Without an id it gets a new one.
func (s *Store) CreateEndpoint(
	ctx context.Context, act Action, id string, config EndpointConfig,
) (webhook.Endpoint, error) {
	return writeOnce(ctx, s, act, func(t *Txn) (webhook.Endpoint, error) {
		return createEndpoint(t, act, cmp.Or(id, webhook.NewID("ep_")), config)
	})
}

func createEndpoint(t *Txn, act Action, id string, config EndpointConfig) (shown webhook.Endpoint, err error) {
	if err := t.admission(act.Tenant.Env).admitNew(act, &config); err != nil {
		return shown, err
	}
	if act.ByTenant {
		owner, err := t.ensureTenant(act.Tenant)
		if err == nil {
			err = cmp.Or(t.checkRoomForEndpoint(owner, id, true), t.spend(act.Tenant, NewEndpoints))
		}
		if err != nil {
			return shown, err
		}
	}
	e, err := t.addEndpoint(act.Tenant, id, config)
	if err != nil {
		return shown, err
	}
	t.Audit(act, "endpoint.create", id, "")
	shown = describe(e)
	shown.Secret = signing.ForReceiver(config.Secret)
	return shown, nil
}

// EndpointEdit returns the configuration that takes the place of another, which is empty for a new endpoint.
type EndpointEdit func(before EndpointConfig) (EndpointConfig, error)

// UpdateEndpoint replaces an endpoint's configuration with what edit makes of it.
func (s *Store) UpdateEndpoint(
	ctx context.Context, act Action, id string, edit EndpointEdit,
) (webhook.Endpoint, error) {
	_, err := withEndpoint(ctx, s, act, id, func(t *Txn, e *Endpoint) (struct{}, error) {
		return struct{}{}, updateEndpoint(t, act, e, edit)
	})
	if err != nil {
		return webhook.Endpoint{}, err
	}
	return s.Endpoint(ctx, act.Tenant, id)
}

func updateEndpoint(t *Txn, act Action, e *Endpoint, edit EndpointEdit) error {
	config, err := edit(e.Config)
	if err != nil {
		return err
	}
	changed, err := t.admission(act.Tenant.Env).admitChange(act, e, &config)
	if err != nil {
		return err
	}
	detail := strings.Join(changed, ", ") // It shows no value, as some are secret.
	if detail == "status" {
		detail += " " + string(cmp.Or(config.Status, webhook.Active))
	}
	t.Audit(act, "endpoint.update", e.ID, detail)
	if err := cmp.Or(t.noteChange(act, e, config.Status), t.configure(e, config)); err != nil {
		return err
	}
	return afterConfigure(t, e)
}

// PutEndpoint is CreateEndpoint or UpdateEndpoint, as the endpoint is new or not. It also mends a damaged one.
func (s *Store) PutEndpoint(
	ctx context.Context, act Action, id string, edit EndpointEdit,
) (shown webhook.Endpoint, created bool, err error) {
	mend, done := mending{rest: stamp.All(act.Tenant.Env)}, false
	put := func(t *Txn) error {
		e, err := t.endpoint(act.Tenant, id)
		if err == nil && e.Damage != nil {
			done, err = mend.step(t, act, e, edit)
			return err
		}
		if done = true; err == nil {
			return updateEndpoint(t, act, e, edit)
		}
		if created = apperr.CodeOf(err) == apperr.CodeNotFound; !created {
			return err
		}
		config, err := edit(EndpointConfig{})
		if err == nil {
			shown, err = createEndpoint(t, act, id, config)
		}
		return err
	}
	for err == nil && !done {
		err = s.writeAct(ctx, act, put)
	}
	if err == nil && !created {
		shown, err = s.Endpoint(ctx, act.Tenant, id)
		shown.Secret = mend.newSecret
	}
	return shown, created, err
}

// PreviewEndpoint makes the checks of PutEndpoint and stores nothing. Its answer has no secret or key that it would
// generate.
func (s *Store) PreviewEndpoint(
	ctx context.Context, act Action, id string, edit EndpointEdit,
) (shown webhook.Endpoint, created bool, err error) {
	err = s.list(ctx, func(r *Reader) error {
		before, err := r.endpoint(act.Tenant, id)
		if created = apperr.CodeOf(err) == apperr.CodeNotFound; created {
			before = &Endpoint{ID: id, Tenant: act.Tenant}
			if before.TenantRef, err = r.tenantRef(act.Tenant); err == nil {
				err = r.checkRoomForEndpoint(before.TenantRef, id, act.ByTenant)
			}
		}
		isBlank := created || err == nil && before.Damage != nil
		if err == nil {
			err = checkMayReplace(act, before)
		}
		if err != nil {
			return err
		}
		if isBlank {
			before.Config, before.Damage = EndpointConfig{}, nil
		}
		config, err := edit(before.Config)
		admitted := config
		if err == nil && isBlank {
			err = r.admission(act.Tenant.Env).admitNew(act, &admitted)
		} else if err == nil {
			_, err = r.admission(act.Tenant.Env).admitChange(act, before, &admitted)
		}
		if admitted.Secret = config.Secret; err != nil {
			return err
		}
		after, err := before.with(admitted, r.defaults())
		if err == nil {
			shown = describe(after)
		}
		return err
	})
	return shown, created, err
}

// DeleteEndpoint forgets an endpoint's URL and secrets, and fails its waiting deliveries.
func (s *Store) DeleteEndpoint(ctx context.Context, act Action, id string) error {
	// A repeat is remembered, or the second click on the console's button would report a failure to delete.
	_, err := writeOnce(ctx, s, act, func(t *Txn) (done struct{}, _ error) {
		e, err := t.endpoint(act.Tenant, id)
		if err == nil {
			err = checkMayReplace(act, e)
		}
		if err != nil {
			return done, err
		}
		// A tenant could otherwise get round the locks by deleting the endpoint and creating it again.
		if act.ByTenant && len(e.InForce.Locked) > 1 {
			return done, apperr.Errorf(apperr.CodeForbidden,
				"the endpoint has locked fields, so only the operator can delete it")
		}
		t.Audit(act, "endpoint.delete", id, "")
		if err := t.deleteEndpoint(e); err != nil {
			return done, err
		}
		return done, afterConfigure(t, e)
	})
	return err
}

// RevealSecret returns an endpoint's secret, and records that it was read.
func (s *Store) RevealSecret(ctx context.Context, act Action, id string) (webhook.SigningSecret, error) {
	return withEndpoint(ctx, s, act, id, func(t *Txn, e *Endpoint) (webhook.SigningSecret, error) {
		f, err := t.format(act.Tenant.Env, e.InForce.Format)
		if err != nil {
			return webhook.SigningSecret{}, err
		}
		t.Audit(act, "endpoint.read_secret", id, "")
		return showSecret(e.Config, f.Settings.Signature.SignsOnce(), t.Now), nil
	})
}

// showSecret returns what a receiver verifies with. If the format carries one signature, that includes the old secret
// during an overlap, since a receiver that was given only the new one would refuse every webhook until it ends.
func showSecret(config EndpointConfig, signsOnce bool, now time.Time) webhook.SigningSecret {
	shown := webhook.SigningSecret{Secret: signing.ForReceiver(config.Secret)}
	if shown.PreviousSecretUntil = overlapEnd(config, now); signsOnce && shown.PreviousSecretUntil != nil {
		shown.PreviousSecret, shown.SignsFrom = soleSigner(config, now), shown.PreviousSecretUntil
	}
	return shown
}

// overlapEnd returns until when an old secret signs, or nil if none does. No retired secret outlasts the first.
func overlapEnd(config EndpointConfig, now time.Time) *webhook.Time {
	if old := config.Retired; len(old) > 0 && old[0].Until.After(now) {
		return timeOrNull(old[0].Until)
	}
	return nil
}

// RotateSecret gives an endpoint a new secret, and returns what its receiver verifies with. No older one signs after
// the overlap.
func (s *Store) RotateSecret(
	ctx context.Context, act Action, id string, request webhook.Rotation,
) (webhook.SigningSecret, error) {
	return withEndpoint(ctx, s, act, id, func(t *Txn, e *Endpoint) (shown webhook.SigningSecret, _ error) {
		f, err := t.format(act.Tenant.Env, e.InForce.Format)
		if err == nil && act.ByTenant {
			err = e.InForce.CheckUnlocked("secret")
		}
		if err != nil {
			return shown, err
		}
		overlap := request.OverlapUnder(f.Settings.Signature)
		config, until := e.Config, t.Now.Add(overlap)
		older := append([]RetiredSecret{{Secret: config.Secret, Until: until}}, config.Retired...)
		if f.Settings.Signature.SignsOnce() && overlap > 0 {
			older = []RetiredSecret{{Secret: soleSigner(config, t.Now), Until: until}}
		}
		config.Secret, config.Retired = f.NewSecret(), nil
		for _, old := range older[:min(len(older), webhook.MaxPreviousSecrets)] {
			if old.Until = pace.Sooner(old.Until, until); old.Until.After(t.Now) {
				config.Retired = append(config.Retired, old)
			}
		}
		t.Audit(act, "endpoint.rotate_secret", id, "overlap "+webhook.Duration(overlap).String())
		return showSecret(config, f.Settings.Signature.SignsOnce(), t.Now), t.configure(e, config)
	})
}

// soleSigner returns the secret that signs now under a format that carries only one signature: the oldest whose overlap
// has not ended. A further rotation keeps that one and drops those in between. They have never signed, so the receiver
// may not have them, and would refuse webhooks that they signed.
func soleSigner(config EndpointConfig, now time.Time) string {
	for _, old := range slices.Backward(config.Retired) {
		if old.Until.After(now) {
			return old.Secret
		}
	}
	return config.Secret
}
