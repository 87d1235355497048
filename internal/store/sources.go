package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// SourceConfig is all that has been set on a source, secrets included.
type SourceConfig struct {
	webhook.SourceChange
	PreviousUntil time.Time // zero if the previous secret has no end
}

// Secrets returns the secrets that a webhook can be signed with at a time.
func (c SourceConfig) Secrets(at time.Time) []string {
	if c.PreviousSecret != "" && (c.PreviousUntil.IsZero() || at.Before(c.PreviousUntil)) {
		return []string{c.Secret, c.PreviousSecret}
	}
	return []string{c.Secret}
}

// Source is a source as it was at one revision.
type Source struct {
	Ref, TenantRef stamp.Stamp
	ID             string
	Tenant         webhook.Tenant
	CreatedAt      webhook.Time // which is where its catch-up begins
	Config         SourceConfig
	InForce        webhook.SourceSettings // with the provider's defaults
	// Damage is set if the stored settings cannot be read. Config is then empty.
	Damage error

	revision int64
}

// SameRevision reports whether nothing about the source has changed between two readings.
func (s *Source) SameRevision(other *Source) bool {
	return s.revision == other.revision && s.Ref == other.Ref
}

// checkReconciles refuses to ask the provider of a source that has no settings for it.
func (s *Source) checkReconciles() error {
	if s.Damage != nil {
		return s.Damage
	}
	if k := catalog.KindOf(s.Config.Provider); k.HasNoLookup {
		return apperr.Errorf(apperr.CodeConflict,
			"the source %s is of %s, which has no lookup; its payments come from its notifications alone",
			s.ID, k.Title)
	}
	if s.Config.Reconcile == nil {
		return apperr.Errorf(apperr.CodeConflict,
			"the source %s has no reconcile settings; "+apperr.RemedyGiveToken, s.ID)
	}
	return nil
}

// selectSources begins a query for scanSources. Further conditions on the source s can follow.
const selectSources = "SELECT s.ref, s.ahead, s.tenant, t.id, s.id, s.revision, s.config " +
	"FROM sources s CROSS JOIN tenants t WHERE t.ref = s.tenant"

// scanSources unseals the rows of selectSources.
func (r *Reader) scanSources(each func(*Source)) database.Scanner {
	return func(row database.Row) error {
		s := &Source{}
		var ahead stamp.Stamp
		var sealed []byte
		if err := row.Scan(&s.Ref, &ahead, &s.TenantRef, &s.Tenant.ID, &s.ID, &s.revision, &sealed); err != nil {
			return err
		}
		record, err := unseal[sourceRecord](r.store.vault, s.Ref, sealed)
		if isUnreadable(err) {
			s.Damage = &webhook.Damage{Cause: err, Message: "the source " + s.ID + " has " + webhook.DamagedSource}
			record = sourceRecord{}
		} else if err != nil {
			return unreadableSettings("the source "+s.ID, err)
		}
		s.Tenant.Env, s.CreatedAt, s.Config = s.Ref.Env(), (s.Ref - ahead).Time(), record.config()
		s.InForce = catalog.WithDefaults(s.Config.SourceSettings)
		each(s)
		return nil
	}
}

// intactSource finds a source for work that needs its settings.
func (r *Reader) intactSource(condition string, key any) (found *Source, err error) {
	err = r.Query(r.scanSources(func(s *Source) { found = s }), selectSources+condition, key)
	if found != nil && found.Damage != nil {
		return nil, damagedSource{found}
	}
	return found, err
}

// sourceByID returns nil if no tenant has the source.
func (r *Reader) sourceByID(id string) (*Source, error) {
	return r.intactSource(" AND s.id = $1", id)
}

// sourceByRef returns nil if the source has been deleted.
func (r *Reader) sourceByRef(ref stamp.Stamp) (*Source, error) {
	return r.intactSource(" AND s.ref = $1", ref)
}

// source finds one of a tenant's sources.
func (r *Reader) source(name webhook.Tenant, id string) (*Source, error) {
	found, err := r.sourceEvenIfDamaged(name, id)
	if err != nil {
		return nil, err
	}
	return found, found.Damage
}

// sourceEvenIfDamaged finds one of a tenant's sources even if its settings cannot be read, so that it can be shown,
// repaired or deleted.
func (r *Reader) sourceEvenIfDamaged(name webhook.Tenant, id string) (found *Source, err error) {
	err = r.Query(r.scanSources(func(s *Source) { found = s }), selectSources+" AND s.id = $1", id)
	if err == nil && (found == nil || found.Tenant != name) {
		return nil, notFound("source", id)
	}
	return found, err
}

// withSource runs body in a transaction that holds the lane of one of a tenant's sources.
func (s *Store) withSource(ctx context.Context, name webhook.Tenant, id string, body func(*Txn, *Source) error) error {
	return s.Write(ctx, LaneOfTenant(name), func(t *Txn) error {
		source, err := t.source(name, id)
		if err != nil {
			return err
		}
		return body(t, source)
	})
}

// changeSource runs body on one of a tenant's sources, unless the request is a repeat (see writeOnce). Unlike
// withSource it accepts a damaged source, so that one can be repaired or deleted.
func (s *Store) changeSource(ctx context.Context, act Action, id string, body func(*Txn, *Source) error) error {
	_, err := writeOnce(ctx, s, act, func(t *Txn) (none struct{}, _ error) {
		source, err := t.sourceEvenIfDamaged(act.Tenant, id)
		if err != nil {
			return none, err
		}
		return none, body(t, source)
	})
	return err
}

// addSource stores a new source.
func (t *Txn) addSource(name webhook.Tenant, id string, config SourceConfig) error {
	owner, err := t.ensureTenant(name)
	if err != nil {
		return err
	}
	// An id is unique over all tenants, and so over all lanes. The table's own constraint settles a race for one.
	ref := t.newTimedStamp(owner)
	var inserted stamp.Stamp
	err = t.Query(database.Into(&inserted), `INSERT INTO sources (ref, ahead, tenant, id, revision, config)
		VALUES ($1, $2, $3, $4, 0, $5)
		ON CONFLICT (id) DO NOTHING RETURNING ref`, ref.Stamp, ref.Ahead, owner, id, []byte{})
	if err != nil {
		return err
	}
	if inserted == 0 {
		return apperr.At("id", apperr.Errorf(apperr.CodeConflict,
			"this server has a source %s already; change it with `update`, or give another account another id", id))
	}
	t.Exec("INSERT INTO reconcilers (source, enabled, "+reconcilerColumns+`)
		VALUES ($1, 0, 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', 0, 0, '', 0, 0, '', 0, 0, 0, 0, 0)`, ref.Stamp)
	t.Exec("INSERT INTO streams (tenant, source_id) VALUES ($1, $2) ON CONFLICT DO NOTHING", owner, id)
	return t.configureSource(&Source{Ref: ref.Stamp, TenantRef: owner, ID: id, Tenant: name}, config)
}

// configureSource stores a source's new configuration, and starts its reconciliation afresh.
func (t *Txn) configureSource(source *Source, config SourceConfig) error {
	sealed, err := seal(t.store.vault, source.Ref, sourceRecordOf(config))
	if err != nil {
		return err
	}
	reconciles := config.Reconcile != nil
	t.Exec("UPDATE sources SET config = $2, revision = $3 WHERE ref = $1", source.Ref, sealed, t.newStamp(source.Ref))
	t.Exec("UPDATE reconcilers SET enabled = $2 WHERE source = $1", source.Ref, oneIf(reconciles))
	// The new settings may have ended the refusals. If not, the next webhook begins that problem anew.
	t.Exec("DELETE FROM mishaps"+byMishapKey, source.Ref, mishapRefused, webhook.ProblemSourceRefusing)
	t.reconsider(source.Ref)
	t.reconsider(source.TenantRef)
	t.revise()
	// Orders may have been put, and even paid, before the source could search for them.
	if catalog.Searches(config.SourceSettings) && !catalog.Searches(source.InForce) {
		if err := startOnOrders(t, source); err != nil {
			return err
		}
	}
	return t.changeSourceState(source, func(state *payment.SourceState) {
		state.Reconfigured(reconciles, catalog.CatchesUp(config.SourceSettings), t.Now)
	})
}

// CreateSource adds a source to a tenant. Without an id it gets a new one.
func (s *Store) CreateSource(ctx context.Context, act Action, id string, config SourceConfig) (webhook.Source, error) {
	id, err := writeOnce(ctx, s, act, func(t *Txn) (string, error) {
		id := cmp.Or(id, webhook.NewID("src_"))
		t.Audit(act, "source.create", id, config.Provider)
		return id, t.addSource(act.Tenant, id, config)
	})
	if err != nil {
		return webhook.Source{}, err
	}
	return s.Source(ctx, act.Tenant, id)
}

// UpdateSource replaces a source's configuration with what change makes of it at the given time.
// Change also returns its description for the audit log.
func (s *Store) UpdateSource(ctx context.Context, act Action, id string,
	change func(SourceConfig, time.Time) (SourceConfig, string, error),
) (webhook.Source, error) {
	err := s.changeSource(ctx, act, id, func(t *Txn, source *Source) error {
		config, detail, err := change(source.Config, t.Now)
		if err != nil {
			return err
		}
		t.Audit(act, "source.update", id, detail)
		if source.Damage != nil {
			if err := t.changeHealth(source, (*payment.Rules).NoteMended); err != nil {
				return err
			}
		}
		if err := t.configureSource(source, config); err != nil {
			return err
		}
		// While lookups were off, or the payment's id was read from another field, webhooks were stored that caused no
		// lookup. Their payments would never settle without this job.
		turnedOn := source.Config.Reconcile == nil && config.Reconcile != nil
		if turnedOn || !slices.Equal(source.Config.PaymentIDField, config.PaymentIDField) {
			if err := startOnUnsettled(t, source); err != nil {
				return err
			}
		}
		// The new settings may have removed the cause of the failures.
		return startOnWatches(t, jobLookUpFailing, source)
	})
	if err != nil {
		return webhook.Source{}, err
	}
	return s.Source(ctx, act.Tenant, id)
}

// ReconcileNow has a source catch up to this moment, and makes its open payments' lookups and its searches due.
func (s *Store) ReconcileNow(ctx context.Context, act Action, id string) error {
	return s.changeSource(ctx, act, id, func(t *Txn, source *Source) error {
		if err := source.checkReconciles(); err != nil {
			return err
		}
		t.Audit(act, "source.reconcile", id, "")
		if err := t.changeSourceState(source, func(state *payment.SourceState) {
			state.CatchUpNow(t.Now)
		}); err != nil {
			return err
		}
		if err := startOnOrders(t, source); err != nil {
			return err
		}
		return startOnWatches(t, jobLookUpOpen, source)
	})
}

// FindSource returns the source that has an id, whichever tenant's it is.
func (s *Store) FindSource(ctx context.Context, id string) (source *Source, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		source, err = r.sourceByID(id)
		return err
	})
	if err == nil && source == nil {
		err = apperr.Errorf(apperr.CodeNotFound, "there is no such source; check the URL")
	}
	return source, s.alarmIfDamaged(ctx, err)
}
