package store

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// EndpointConfig is all that has been set on an endpoint, secrets included.
type EndpointConfig struct {
	webhook.EndpointChange
	webhook.Credentials
	ByTenant       bool // a tenant key set the URL
	DisabledReason webhook.DisabledReason
	Retired        []RetiredSecret
	// AsImported names the fields that nothing but an import has changed. A later import can correct
	// those, and would undo someone's work in the others.
	AsImported []string
	// ByImport is set while an import makes the change. It is not stored.
	ByImport bool
	// Moved is set while an import brings the endpoint from another server. It is not stored. The import then gives the
	// retired secrets, and the event types need not be in the catalogue, since they may have outlived their entries.
	Moved bool
}

// Differences names the fields whose values in force differ from those of other settings.
func (c EndpointConfig) Differences(other webhook.EndpointChange, defaults webhook.Defaults) ([]string, error) {
	inForce := func(change webhook.EndpointChange) webhook.EndpointChange {
		if change.EndpointSettings = change.InForce(defaults); len(change.Headers) == 0 {
			change.Headers = nil
		}
		return change
	}
	return webhook.ChangedFields(inForce(c.EndpointChange), inForce(other))
}

// ownFormat returns the name of the endpoint's format, unless that is built in.
func (c EndpointConfig) ownFormat() string {
	if signing.BuiltInFormat(c.Format) != nil {
		return ""
	}
	return c.Format
}

// These columns repeat what queries need of an endpoint's sealed settings.
const (
	plainColumns    = "format, disabled, tls_expires_at, only_reconciled"
	setPlainColumns = "UPDATE endpoints SET format = $1, disabled = $2, tls_expires_at = $3, only_reconciled = $4"
)

// plain returns the values of plainColumns.
func (c EndpointConfig) plain() []any {
	return []any{
		c.ownFormat(), oneIf(c.Status == webhook.Disabled), micros.Of(c.TLSExpiry()),
		oneIf(webhook.TakesOnlyReconciled(c.EventTypes)),
	}
}

// RetiredSecret is a replaced secret that still signs.
type RetiredSecret struct {
	Secret string
	Until  time.Time
}

// Endpoint is an endpoint ready for use. It never changes; a change makes a new one.
type Endpoint struct {
	Ref, TenantRef stamp.Stamp
	ID             string
	Tenant         webhook.Tenant
	CreatedAt      webhook.Time
	Config         EndpointConfig
	InForce        webhook.EndpointSettings // with the server's defaults
	URL            *url.URL
	// Damage is why the stored settings cannot be read, or nil. Config is then a stand-in.
	Damage error

	deleted  bool
	shownURL string
	filter   delivery.Filter
}

// selectEndpoints begins a query for scanEndpoints. A condition on the endpoint e or its tenant t follows.
const selectEndpoints = "SELECT " + endpointColumns + " FROM tenants t, endpoints e WHERE e.tenant = t.ref AND "

// scanEndpoints unseals the rows of selectEndpoints.
func (r *Reader) scanEndpoints(each func(*Endpoint)) database.Scanner {
	return func(row database.Row) error {
		var e Endpoint
		var ahead stamp.Stamp
		var deletedAt int64
		var sealed []byte
		if err := row.Scan(&e.Ref, &ahead, &e.TenantRef, &e.Tenant.ID, &e.ID, &sealed, &deletedAt); err != nil {
			return err
		}
		e.Tenant.Env, e.CreatedAt, e.deleted = e.Ref.Env(), (e.Ref - ahead).Time(), deletedAt != 0
		record, err := unseal[endpointRecord](r.store.vault, e.Ref, sealed)
		config := record.config()
		if isUnreadable(err) {
			e.Damage, config = err, standIn(e.deleted)
		} else if err != nil {
			return unreadableSettings("the endpoint "+e.ID+" of the tenant "+e.Tenant.ID, err)
		}
		ready, err := e.with(config, r.store.options.Defaults)
		if err == nil {
			each(ready)
		}
		return err
	}
}

// selectLiveEndpoint takes the tenant's id, its environment and the endpoint's id.
const selectLiveEndpoint = selectEndpoints + "t.id = $1 AND t.env = $2 AND e.id = $3 AND e.deleted_at = 0"

// endpoint finds an endpoint that has not been deleted.
func (r *Reader) endpoint(name webhook.Tenant, id string) (found *Endpoint, err error) {
	err = r.Query(r.scanEndpoints(func(e *Endpoint) { found = e }), selectLiveEndpoint, name.ID, name.Env, id)
	if err == nil && found == nil {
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
	e.shownURL = mask.URL(config.URL)
	// The URL was checked when it was set, and rules that came later must not stop its deliveries.
	if e.URL, err = url.Parse(config.URL); err != nil {
		return nil, fmt.Errorf("the stored URL of the endpoint %s cannot be read", e.ID)
	}
	e.filter, err = delivery.NewFilter(config.Filter)
	return &e, err
}

func (e *Endpoint) policy() delivery.Policy { return delivery.NewPolicy(e.InForce, e.deleted) }

// checkOpen refuses to send anything to an endpoint that is disabled.
func (e *Endpoint) checkOpen() error {
	if e.policy().Closed() != "" {
		return apperr.Errorf(apperr.CodeConflict, "the endpoint %s is disabled; "+apperr.RemedyResumeEndpoint, e.ID)
	}
	return nil
}

// withEndpoint runs do on one of a tenant's endpoints, unless the request is a repeat (see writeOnce). It refuses a
// damaged endpoint.
func withEndpoint[Answer any](
	ctx context.Context, l *Store, act Action, id string, do func(*Txn, *Endpoint) (Answer, error),
) (Answer, error) {
	return writeOnce(ctx, l, act, func(t *Txn) (none Answer, _ error) {
		e, err := t.endpoint(act.Tenant, id)
		if err == nil {
			err = e.checkIntact()
		}
		if err != nil {
			return none, err
		}
		return do(t, e)
	})
}

// defaults returns the server's values for what an endpoint leaves unset.
func (r *Reader) defaults() webhook.Defaults { return r.store.options.Defaults }

// checkRoomForEndpoint refuses an id that the tenant has used, and one endpoint too many.
func (r *Reader) checkRoomForEndpoint(owner stamp.Stamp, id string, byTenant bool) error {
	var count, namesakes int
	live := " FROM endpoints" + r.IndexedBy("endpoints_live") + "WHERE tenant = $1 AND deleted_at = 0"
	switch err := r.Query(database.Into(&count, &namesakes),
		"SELECT (SELECT COUNT(*)"+live+"), (SELECT COUNT(*)"+live+" AND id = $2)", owner, id); {
	case err != nil:
		return err
	case namesakes > 0:
		return apperr.At("id",
			apperr.Errorf(apperr.CodeConflict,
				"the tenant has an endpoint %s already; "+apperr.RemedyChangeEndpoint, id))
	case byTenant && count >= webhook.MaxEndpointsByTenant:
		return apperr.Errorf(apperr.CodeInvalid,
			"a tenant can give itself at most %d endpoints; delete one first, or ask the operator",
			webhook.MaxEndpointsByTenant)
	case count >= webhook.MaxEndpoints:
		return apperr.Errorf(apperr.CodeInvalid, "a tenant can have at most %d endpoints; delete one first",
			webhook.MaxEndpoints)
	}
	return nil
}

// addEndpoint stores a new endpoint with an empty queue.
func (t *Txn) addEndpoint(name webhook.Tenant, id string, config EndpointConfig) (*Endpoint, error) {
	owner, err := t.ensureTenant(name)
	if err == nil {
		err = t.checkRoomForEndpoint(owner, id, false)
	}
	if err != nil {
		return nil, err
	}
	return t.insertEndpoint(owner, name, id, config)
}

// insertEndpoint is addEndpoint for a caller that has checked that the tenant has room for it.
func (t *Txn) insertEndpoint(
	owner stamp.Stamp, name webhook.Tenant, id string, config EndpointConfig,
) (*Endpoint, error) {
	ref := t.newTimedStamp(owner)
	sealed, err := seal(t.store.vault, ref.Stamp, endpointRecordOf(config))
	if err != nil {
		return nil, err
	}
	t.Exec("INSERT INTO endpoints ("+plainColumns+", ref, ahead, tenant, id, config, deleted_at) "+
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0)",
		append(config.plain(), ref.Stamp, ref.Ahead, owner, id, sealed)...)
	t.Exec(`INSERT INTO queues (endpoint, tenant, waiting, head_at, next_attempt_at, wake_at, gone, failing_since,
		last_failure, report_at)
		VALUES ($1, $2, 0, $3, 0, $3, 0, 0, '', 0)`, ref.Stamp, owner, micros.Never)
	t.reviseRoutes(owner)
	return Endpoint{Ref: ref.Stamp, TenantRef: owner, ID: id, Tenant: name, CreatedAt: ref.Time()}.with(config,
		t.store.options.Defaults)
}

// configure stores an endpoint's new configuration, and applies it to its queue.
func (t *Txn) configure(before *Endpoint, config EndpointConfig) error {
	if _, err := t.loadQueue(before.Ref); err != nil {
		return err
	}
	if !config.ByImport && len(config.AsImported) > 0 {
		changed, err := before.Config.Differences(config.EndpointChange, t.defaults())
		if err != nil {
			return err
		}
		config.AsImported = slices.DeleteFunc(slices.Clone(config.AsImported), func(field string) bool {
			return slices.Contains(changed, field)
		})
	}
	config.ByImport, config.Moved = false, false
	e, err := before.with(config, t.store.options.Defaults)
	if err != nil {
		return err
	}
	e.Damage = nil
	sealed, err := seal(t.store.vault, e.Ref, endpointRecordOf(config))
	if err != nil {
		return err
	}
	t.Exec(setPlainColumns+", config = $6 WHERE ref = $5", append(config.plain(), e.Ref, sealed)...)
	if t.revised |= LaneOf(e.Ref); e.deleted || e.isOperators() != before.isOperators() ||
		!slices.Equal(e.InForce.EventTypes, before.InForce.EventTypes) ||
		!reflect.DeepEqual(e.InForce.Filter, before.InForce.Filter) {
		t.reviseRoutes(e.TenantRef)
		t.reconsider(e.Ref)
	}
	q := t.queue(e.Ref)
	q.endpoint, t.lane(e.Ref).endpoints[e.Ref] = e, e
	q.Reconfigure(e.policy(), t.Now)
	return nil
}

// deleteEndpoint forgets an endpoint's URL and secrets. Its row stays, so that old deliveries can name it.
func (t *Txn) deleteEndpoint(e *Endpoint) error {
	if _, err := t.loadQueue(e.Ref); err != nil {
		return err
	}
	awaited, err := t.awaitedBy(e)
	if err != nil {
		return err
	}
	for _, eventType := range awaited { // What it has not got yet must now go to another endpoint.
		m := unheard(e.TenantRef, eventType, e.Ref)
		m.lastAt = t.Now.UnixMicro() // The events are old, and it is news that they are missed.
		t.noteMishap(m)
	}
	t.forgetMishaps(e.Ref)
	gone := *e
	gone.deleted = true
	t.Exec("UPDATE endpoints SET deleted_at = $2 WHERE ref = $1", e.Ref, t.Now.UnixMicro())
	var config EndpointConfig
	config.Status = webhook.Disabled
	return t.configure(&gone, config)
}
