package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/jobs"
	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/pace"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxRetired bounds the old secrets that sign beside the current one.
const maxRetired = 4

// CreateEndpoint adds an endpoint to a tenant. Without an id it gets a new one.
func (s *Store) CreateEndpoint(ctx context.Context, act ledger.Act, id string, config ledger.EndpointConfig) (shown webhook.Endpoint, err error) {
	id = cmp.Or(id, webhook.NewID("ep_"))
	err = s.Write(ctx, ledger.LaneOfTenant(act.Tenant), func(t *ledger.Txn) error {
		e, err := t.AddEndpoint(act.Tenant, id, config)
		if err != nil {
			return err
		}
		shown = describe(e)
		t.Audit(act, "endpoint.create", id, "")
		return nil
	})
	return shown, err
}

// UpdateEndpoint replaces an endpoint's configuration with what change makes of it.
// Change also returns its description for the audit log.
func (s *Store) UpdateEndpoint(ctx context.Context, act ledger.Act, id string,
	change func(ledger.EndpointConfig) (ledger.EndpointConfig, string, error),
) (webhook.Endpoint, error) {
	err := s.WithEndpoint(ctx, act.Tenant, id, func(t *ledger.Txn, e *ledger.Endpoint) error {
		config, detail, err := change(e.Config)
		if err != nil {
			return err
		}
		if config.Secret != e.Config.Secret {
			config.Retired = nil
		}
		if config.Status != webhook.Disabled {
			config.DisabledReason = ""
		}
		t.Audit(act, "endpoint.update", id, detail)
		if err := t.Configure(e, config); err != nil {
			return err
		}
		return jobs.AfterConfigure(t, e)
	})
	if err != nil {
		return webhook.Endpoint{}, err
	}
	return s.Endpoint(ctx, act.Tenant, id)
}

// DeleteEndpoint forgets an endpoint's URL and secrets, and fails its waiting deliveries.
func (s *Store) DeleteEndpoint(ctx context.Context, act ledger.Act, id string) error {
	return s.WithEndpoint(ctx, act.Tenant, id, func(t *ledger.Txn, e *ledger.Endpoint) error {
		t.Audit(act, "endpoint.delete", id, "")
		if err := t.DeleteEndpoint(e); err != nil {
			return err
		}
		return jobs.AfterConfigure(t, e)
	})
}

// RevealSecret returns an endpoint's secret, and records that it was read.
func (s *Store) RevealSecret(ctx context.Context, act ledger.Act, id string) (secret string, err error) {
	err = s.WithEndpoint(ctx, act.Tenant, id, func(t *ledger.Txn, e *ledger.Endpoint) error {
		secret = e.Config.Secret
		t.Audit(act, "endpoint.read_secret", id, "")
		return nil
	})
	return secret, err
}

// RotateSecret gives an endpoint a new secret. No older one signs after the overlap.
func (s *Store) RotateSecret(ctx context.Context, act ledger.Act, id, secret string, overlap time.Duration) error {
	return s.WithEndpoint(ctx, act.Tenant, id, func(t *ledger.Txn, e *ledger.Endpoint) error {
		config, until := e.Config, t.Now.Add(overlap)
		older := append([]ledger.RetiredSecret{{Secret: config.Secret, Until: until}}, config.Retired...)
		config.Secret, config.Retired = secret, nil
		for _, old := range older[:min(len(older), maxRetired)] {
			if old.Until = pace.Sooner(old.Until, until); old.Until.After(t.Now) {
				config.Retired = append(config.Retired, old)
			}
		}
		t.Audit(act, "endpoint.rotate_secret", id, "overlap "+webhook.Duration(overlap).String())
		return t.Configure(e, config)
	})
}

// Recover counts what an endpoint has missed and, unless it is a dry run, starts sending it again.
func (s *Store) Recover(ctx context.Context, act ledger.Act, id string, request webhook.Recovery) (int, error) {
	var job ledger.Job
	err := s.list(ctx, func(r reader) error { // counting can take long, and so holds no lane
		e, err := r.Endpoint(act.Tenant, id)
		if err == nil && !request.DryRun {
			err = e.CheckOpen()
		}
		if err == nil {
			job, err = jobs.PlanRecovery(r.Reader, e, request)
		}
		return err
	})
	if err != nil || request.DryRun {
		return job.Remaining, err
	}
	return job.Remaining, s.Write(ctx, ledger.LaneOf(job.Subject), func(t *ledger.Txn) error {
		t.Audit(act, "endpoint.recover", id, fmt.Sprintf("%d deliveries since %s", job.Remaining, request.Since))
		return jobs.StartRecovery(t, job)
	})
}
