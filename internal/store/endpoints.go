package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxRetired bounds the old secrets that sign beside the current one.
const maxRetired = 4

// CreateEndpoint adds an endpoint to a tenant. Without an id it gets a new one.
func (s *Store) CreateEndpoint(ctx context.Context, act Act, id string, config EndpointConfig) (webhook.Endpoint, error) {
	id = cmp.Or(id, webhook.NewID("ep_"))
	var ref Stamp
	err := s.write(ctx, laneOfTenant(act.Tenant), func(t *txn) error {
		if err := t.loadTenants(act.Tenant); err != nil {
			return err
		}
		owner := t.tenant(act.Tenant)
		if slices.ContainsFunc(owner.endpoints, func(ref Stamp) bool { return t.lane(ref).endpoints[ref].ID == id }) {
			return &webhook.Error{Code: webhook.CodeConflict, Field: "id", Message: "the tenant has an endpoint " + id + " already; change it with PATCH"}
		}
		if len(owner.endpoints) >= webhook.MaxEndpoints {
			return webhook.Errorf(webhook.CodeInvalid, "a tenant can have at most %d endpoints; delete one first", webhook.MaxEndpoints)
		}
		ref = t.stamp(owner.ref)
		sealed, err := seal(s, ref, config)
		t.Exec("INSERT INTO endpoints (ref, tenant, id, config, deleted_at) VALUES ($1, $2, $3, $4, 0)", ref, owner.ref, id, sealed)
		t.Exec(`INSERT INTO queues (endpoint, tenant, waiting, head_at, slot_at, wake_at, gone, failing_since, last_failure, report_at)
			VALUES ($1, $2, 0, $3, 0, $3, 0, 0, '', 0)`, ref, owner.ref, int64(never))
		t.revise(t.held)
		t.audit(act, "endpoint.create", id, "")
		return err
	})
	created := Endpoint{Ref: ref, ID: id, Tenant: act.Tenant, Config: config, InForce: config.InForce(s.options.Defaults)}
	return created.describe(), err
}

// Endpoint describes one endpoint.
func (s *Store) Endpoint(ctx context.Context, name webhook.Tenant, id string) (shown webhook.Endpoint, err error) {
	err = s.read(ctx, func(r *reader) error {
		shown, err = r.showEndpoint(name, id)
		return err
	})
	return shown, err
}

func (r *reader) showEndpoint(name webhook.Tenant, id string) (webhook.Endpoint, error) {
	e, err := r.endpoint(name, id)
	if err != nil {
		return webhook.Endpoint{}, err
	}
	shown, err := r.showEndpoints(e)
	return shown[0], err
}

// Endpoints lists a tenant's endpoints or, if the tenant's id is "", those of its whole environment.
func (s *Store) Endpoints(ctx context.Context, name webhook.Tenant, paging webhook.Paging) (shown webhook.Page[webhook.Endpoint], err error) {
	page := newPager[*Endpoint](paging)
	err = s.read(ctx, func(r *reader) error {
		each := r.scanEndpoints(func(e *Endpoint) { page.add(e.Ref, e) })
		if err := r.listOwned(each, selectEndpoints+"e.deleted_at = 0", "e", name, paging); err != nil {
			return err
		}
		shown.Next = page.Next
		shown.Data, err = r.showEndpoints(page.Data...)
		return err
	})
	return shown, err
}

// listOwned reads one page, and one row more, of a table whose rows have a ref and a tenant.
func (r *reader) listOwned(each database.Scanner, query, table string, name webhook.Tenant, paging webhook.Paging) error {
	within, err := wholeOf(name.Env).page(paging)
	if err != nil {
		return err
	}
	args := []any{within.low, within.high, paging.Size() + 1}
	if name.ID != "" {
		owner, err := r.tenantRef(name)
		if err != nil {
			return err
		}
		query, args = query+" AND "+table+".tenant = $4", append(args, owner)
	}
	ref := table + ".ref"
	r.Query(each, query+" AND "+ref+" >= $1 AND "+ref+" < $2 ORDER BY "+ref+" DESC LIMIT $3", args...)
	return r.Flush()
}

// withEndpoint runs body on the queue of one of the tenant's endpoints.
func (s *Store) withEndpoint(ctx context.Context, name webhook.Tenant, id string, body func(*txn, *queue) error) error {
	return s.write(ctx, laneOfTenant(name), func(t *txn) error {
		e, err := t.endpoint(name, id)
		if err != nil {
			return err
		}
		if err := t.loadQueues(e.Ref); err != nil {
			return err
		}
		return body(t, t.queue(e.Ref))
	})
}

// UpdateEndpoint replaces an endpoint's configuration with what change makes of it.
// Change also returns what to say of itself in the audit log.
func (s *Store) UpdateEndpoint(ctx context.Context, act Act, id string, change func(EndpointConfig) (EndpointConfig, string, error)) (webhook.Endpoint, error) {
	err := s.withEndpoint(ctx, act.Tenant, id, func(t *txn, q *queue) error {
		config, detail, err := change(q.endpoint.Config)
		if err != nil {
			return err
		}
		if config.Secret != q.endpoint.Config.Secret {
			config.Retired = nil
		}
		if config.InForce(s.options.Defaults).Status != q.endpoint.InForce.Status {
			config.DisabledReason = ""
			q.gone, q.failingSince, q.lastFailure = 0, 0, ""
		}
		t.audit(act, "endpoint.update", id, detail)
		return t.configure(q, config)
	})
	if err != nil {
		return webhook.Endpoint{}, err
	}
	return s.Endpoint(ctx, act.Tenant, id)
}

// DeleteEndpoint forgets an endpoint's URL and secrets, and fails its waiting deliveries.
func (s *Store) DeleteEndpoint(ctx context.Context, act Act, id string) error {
	return s.withEndpoint(ctx, act.Tenant, id, func(t *txn, q *queue) error {
		gone := *q.endpoint
		gone.deleted = true
		q.endpoint, q.failingSince = &gone, 0
		t.Exec("UPDATE endpoints SET deleted_at = $2 WHERE ref = $1", gone.Ref, t.now)
		t.audit(act, "endpoint.delete", id, "")
		return t.configure(q, EndpointConfig{EndpointChange: webhook.EndpointChange{EndpointSettings: webhook.EndpointSettings{Status: webhook.Disabled}}})
	})
}

// RevealSecret returns an endpoint's secret, and records that it was read.
func (s *Store) RevealSecret(ctx context.Context, act Act, id string) (secret string, err error) {
	err = s.withEndpoint(ctx, act.Tenant, id, func(t *txn, q *queue) error {
		secret = q.endpoint.Config.Secret
		t.audit(act, "endpoint.read_secret", id, "")
		return nil
	})
	return secret, err
}

// RotateSecret gives an endpoint a new secret. No older one signs after the overlap.
func (s *Store) RotateSecret(ctx context.Context, act Act, id, secret string, overlap time.Duration) error {
	return s.withEndpoint(ctx, act.Tenant, id, func(t *txn, q *queue) error {
		config, until := q.endpoint.Config, t.now+overlap.Microseconds()
		older := append([]retiredSecret{{config.Secret, until}}, config.Retired...)
		config.Secret, config.Retired = secret, nil
		for _, old := range older[:min(len(older), maxRetired)] {
			if old.Until = min(old.Until, until); old.Until > t.now {
				config.Retired = append(config.Retired, old)
			}
		}
		t.audit(act, "endpoint.rotate_secret", id, "overlap "+webhook.Duration(overlap).String())
		return t.configure(q, config)
	})
}

// SendTest accepts an event for one endpoint alone.
func (s *Store) SendTest(ctx context.Context, act Act, id string, entry webhook.Entry) (receipt webhook.Receipt, err error) {
	err = s.withEndpoint(ctx, act.Tenant, id, func(t *txn, q *queue) error {
		if q.endpoint.closed() != "" {
			return errDisabled(id)
		}
		submission := &Submission{Tenant: act.Tenant, Entries: []webhook.Entry{entry}, only: q.endpoint.Ref}
		if err := t.submit(submission); err != nil {
			return err
		}
		receipt = submission.Receipts[0]
		t.audit(act, "endpoint.test", id, receipt.ID)
		return nil
	})
	return receipt, err
}

// disable applies one of the rules that give up on an endpoint.
func (t *txn) disable(q *queue, why webhook.DisabledReason) error {
	e := q.endpoint
	config := e.Config
	config.Status, config.DisabledReason = webhook.Disabled, why
	t.audit(Act{Actor: webhook.Actor{ID: "chasqui", Name: "retry rule"}, Tenant: e.Tenant}, "endpoint.disable", e.ID, string(why))
	notice := webhook.Notice{Tenant: e.Tenant.ID, EndpointID: e.ID, Reason: string(why)}
	if err := t.notify(t.stamp(e.Ref), t.now, webhook.TypeEndpointDisabled, notice); err != nil {
		return err
	}
	return t.configure(q, config)
}

// configure stores an endpoint's new configuration and applies it to the deliveries that wait.
func (t *txn) configure(q *queue, config EndpointConfig) error {
	before := q.endpoint
	e, err := before.with(config, t.store.options.Defaults)
	if err != nil {
		return err
	}
	sealed, err := seal(t.store, e.Ref, config)
	if err != nil {
		return err
	}
	t.Exec("UPDATE endpoints SET config = $2 WHERE ref = $1", e.Ref, sealed)
	t.revise(laneOf(e.Ref))
	q.endpoint, t.lane(e.Ref).endpoints[e.Ref] = e, e
	q.slotAt = min(q.slotAt, t.now+e.attemptGap())

	if before.InForce.Ordered && !e.InForce.Ordered && !e.deleted {
		t.Exec("UPDATE deliveries SET state = 'waiting' WHERE endpoint = $1 AND state = 'held' AND state <> 'sending'", e.Ref)
		q.headAt = 0
	}
	if e.closed() != "" && t.budget == nil { // a round drains its queues when it serves them
		return t.drain(q)
	}
	return nil
}
