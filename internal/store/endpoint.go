package store

import (
	"fmt"
	"math"
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// EndpointConfig is an endpoint as it is stored, sealed.
type EndpointConfig struct {
	webhook.EndpointChange
	webhook.Credentials
	ByTenant       bool                   `json:"by_tenant,omitzero"` // a tenant key set the URL
	DisabledReason webhook.DisabledReason `json:"disabled_reason,omitzero"`
	Retired        []retiredSecret        `json:"retired,omitzero"`
}

// retiredSecret is a replaced secret that still signs.
type retiredSecret struct {
	Secret string `json:"secret"`
	Until  int64  `json:"until"`
}

// Endpoint is an endpoint ready for use. It never changes; a change makes a new one.
type Endpoint struct {
	Ref, TenantRef Stamp
	ID             string
	Tenant         webhook.Tenant
	Config         EndpointConfig
	InForce        webhook.EndpointSettings
	URL            *url.URL

	deleted  bool
	shownURL string
	key      []byte
}

const selectEndpoints = "SELECT e.ref, e.tenant, t.id, e.id, e.config, e.deleted_at FROM tenants t, endpoints e WHERE e.tenant = t.ref AND "

func (r *reader) scanEndpoints(each func(*Endpoint)) database.Scanner {
	return func(row database.Row) error {
		var e Endpoint
		var sealed []byte
		var deletedAt int64
		if err := row.Scan(&e.Ref, &e.TenantRef, &e.Tenant.ID, &e.ID, &sealed, &deletedAt); err != nil {
			return err
		}
		e.Tenant.Env, e.deleted = e.Ref.env(), deletedAt != 0
		var config EndpointConfig
		if err := unseal(r.store, e.Ref, sealed, &config); err != nil {
			return err
		}
		ready, err := e.with(config, r.store.options.Defaults)
		if err == nil {
			each(ready)
		}
		return err
	}
}

// endpoint finds an endpoint that has not been deleted.
func (r *reader) endpoint(name webhook.Tenant, id string) (found *Endpoint, err error) {
	r.Query(r.scanEndpoints(func(e *Endpoint) { found = e }),
		selectEndpoints+"t.id = $1 AND t.env = $2 AND e.id = $3 AND e.deleted_at = 0", name.ID, name.Env, id)
	if err = r.Flush(); err == nil && found == nil {
		err = notFound("endpoint", id)
	}
	return found, err
}

// with returns the endpoint under another configuration.
func (e Endpoint) with(config EndpointConfig, defaults webhook.Defaults) (_ *Endpoint, err error) {
	e.Config, e.InForce = config, config.InForce(defaults)
	if e.deleted {
		return &e, nil
	}
	e.shownURL = webhook.MaskURL(config.URL)
	// The URL was checked when it was set, and rules that came later must not stop its deliveries.
	if e.URL, err = url.Parse(config.URL); err != nil {
		return nil, fmt.Errorf("the stored URL of the endpoint %s cannot be read", e.ID)
	}
	e.key, err = webhook.SecretKey(config.Secret)
	return &e, err
}

// closed returns the reason for which the endpoint's deliveries fail unsent, or "".
func (e *Endpoint) closed() webhook.Reason {
	switch {
	case e.deleted:
		return webhook.EndpointDeleted
	case e.InForce.Status == webhook.Disabled:
		return webhook.EndpointDisabled
	}
	return ""
}

// attemptGap is the microseconds between attempts under the rate limit, or 0 without one.
func (e *Endpoint) attemptGap() int64 {
	if e.InForce.RateLimit == nil {
		return 0
	}
	return gapOf(*e.InForce.RateLimit)
}

func gapOf(perSecond float64) int64 { return int64(math.Ceil(1e6 / perSecond)) }

func (e *Endpoint) keysAt(micros int64) [][]byte {
	keys := [][]byte{e.key}
	for _, retired := range e.Config.Retired {
		if key, err := webhook.SecretKey(retired.Secret); err == nil && micros < retired.Until {
			keys = append(keys, key)
		}
	}
	return keys
}

// describe returns the endpoint as a key that may read secrets sees it, without its health.
func (e *Endpoint) describe() webhook.Endpoint {
	return webhook.Endpoint{
		ID: e.ID, Tenant: e.Tenant.ID, EndpointSettings: e.InForce.Masked(), DisabledReason: e.Config.DisabledReason,
		CreatedAt: e.Ref.time(), Warnings: e.Config.Warnings(), URLByTenant: e.Config.ByTenant,
	}
}

// showEndpoints describes endpoints for callers, with their health.
func (r *reader) showEndpoints(endpoints ...*Endpoint) ([]webhook.Endpoint, error) {
	shown := make([]webhook.Endpoint, len(endpoints))
	health := map[Stamp]*webhook.EndpointHealth{}
	var refs database.Args
	for i, e := range endpoints {
		shown[i] = e.describe()
		health[e.Ref] = &shown[i].Health
		refs.Add(e.Ref)
	}
	r.QueryAll(scanQueues(func(ref Stamp, q *queue) {
		*health[ref] = webhook.EndpointHealth{
			Waiting: q.waiting, InFlight: q.inFlight, FailingSince: timeOrNull(q.failingSince), LastFailure: webhook.NullIfZero(q.lastFailure),
		}
	}), selectQueue, refs)
	r.QueryAll(func(row database.Row) error {
		var ref Stamp
		var remaining int
		if err := row.Scan(&ref, &remaining); err != nil {
			return err
		}
		health[ref].Recovering += remaining
		return nil
	}, "SELECT endpoint, remaining FROM recoveries WHERE endpoint = $1", refs)
	return shown, r.Flush()
}
