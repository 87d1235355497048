package store

import (
	"cmp"
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// CreateSource adds a source to a tenant. Without an id it gets a new one.
func (s *Store) CreateSource(ctx context.Context, act Act, id string, config SourceConfig) (webhook.Source, error) {
	id = cmp.Or(id, webhook.NewID("src_"))
	err := s.write(ctx, allLanes, func(t *txn) error { // the id is unique over all tenants
		taken, err := t.sourceByID(id)
		if err != nil {
			return err
		}
		if taken != nil {
			return &webhook.Error{Code: webhook.CodeConflict, Field: "id", Message: "this server has a source " + id + " already; choose another id"}
		}
		if err := t.loadTenants(act.Tenant); err != nil {
			return err
		}
		owner := t.tenant(act.Tenant).ref
		ref := t.stamp(owner)
		t.Exec("INSERT INTO sources (ref, tenant, id, revision, config) VALUES ($1, $2, $3, 0, $4)", ref, owner, id, []byte{})
		t.Exec("INSERT INTO reconcilers (source, enabled, "+reconcilerColumns+`)
			VALUES ($1, 0, 0, 0, 0, 0, 0, 0, 0, '', 0, 0, '', 0, 0, '', 0, 0, '', 0, 0, 0, 0)`, ref)
		t.Exec("INSERT INTO origins (tenant, source_id) VALUES ($1, $2) ON CONFLICT DO NOTHING", owner, id)
		t.audit(act, "source.create", id, config.Provider)
		return t.configureSource(ref, config)
	})
	if err != nil {
		return webhook.Source{}, err
	}
	return s.Source(ctx, act.Tenant, id)
}

// UpdateSource replaces a source's configuration with what change makes of it at the given time.
// Change also returns what to say of itself in the audit log.
func (s *Store) UpdateSource(ctx context.Context, act Act, id string, change func(SourceConfig, time.Time) (SourceConfig, string, error)) (webhook.Source, error) {
	err := s.withSource(ctx, act.Tenant, id, func(t *txn, source *Source) error {
		config, detail, err := change(source.Config, timeOf(t.now).Std())
		if err != nil {
			return err
		}
		t.audit(act, "source.update", id, detail)
		return t.configureSource(source.Ref, config)
	})
	if err != nil {
		return webhook.Source{}, err
	}
	return s.Source(ctx, act.Tenant, id)
}

// configureSource stores a configuration and tries it at once: it may be the cure for failing lookups.
func (t *txn) configureSource(ref Stamp, config SourceConfig) error {
	sealed, err := seal(t.store, ref, config)
	if err != nil {
		return err
	}
	r, err := t.reconciler(&Source{Ref: ref})
	if err != nil {
		return err
	}
	reconciles := config.Reconcile != nil
	r.Source.Reconfigured(reconciles, catalog.CatchesUp(config.SourceSettings), r.Now)
	if reconciles {
		t.dueSources = append(t.dueSources, ref)
		t.Exec("UPDATE watches INDEXED BY watches_failing SET due_at = $2 WHERE source = $1 AND failures > 0 AND lease = 0 AND due_at > $2 AND due_at <> $3",
			ref, t.now, int64(never))
	}
	t.Exec("UPDATE sources SET config = $2, revision = $3 WHERE ref = $1", ref, sealed, t.stamp(ref))
	t.Exec("UPDATE reconcilers SET enabled = $2 WHERE source = $1", ref, oneIf(reconciles))
	t.revise(laneOf(ref))
	return r.save()
}

// DeleteSource removes a source with its watches. Its events and its payments stay.
func (s *Store) DeleteSource(ctx context.Context, act Act, id string) error {
	return s.withSource(ctx, act.Tenant, id, func(t *txn, source *Source) error {
		for _, table := range []string{"watches", "refusals", "reconcilers"} {
			t.Exec("DELETE FROM "+table+" WHERE source = $1", source.Ref)
		}
		t.Exec("DELETE FROM sources WHERE ref = $1", source.Ref)
		t.revise(t.held)
		t.audit(act, "source.delete", id, "")
		return nil
	})
}

func (s *Store) withSource(ctx context.Context, name webhook.Tenant, id string, body func(*txn, *Source) error) error {
	return s.write(ctx, laneOfTenant(name), func(t *txn) error {
		source, err := t.source(name, id)
		if err != nil {
			return err
		}
		return body(t, source)
	})
}

// FindSource returns the source that has an id, whichever tenant's it is.
func (s *Store) FindSource(ctx context.Context, id string) (source *Source, err error) {
	err = s.read(ctx, func(r *reader) error {
		source, err = r.sourceByID(id)
		return err
	})
	if err == nil && source == nil {
		err = webhook.Errorf(webhook.CodeNotFound, "there is no such source; check the URL")
	}
	return source, err
}

// Source describes one source.
func (s *Store) Source(ctx context.Context, name webhook.Tenant, id string) (shown webhook.Source, err error) {
	err = s.readSources(ctx, func(r *reader) error {
		source, err := r.source(name, id)
		if err != nil {
			return err
		}
		list, err := r.showSources(source)
		if err == nil {
			shown = list[0]
		}
		return err
	})
	return shown, err
}

// Sources lists a tenant's sources or, if the tenant's id is "", those of its whole environment.
func (s *Store) Sources(ctx context.Context, name webhook.Tenant, paging webhook.Paging) (shown webhook.Page[webhook.Source], err error) {
	page := newPager[*Source](paging)
	err = s.readSources(ctx, func(r *reader) error {
		if err := r.listOwned(r.scanSources(func(s *Source) { page.add(s.Ref, s) }), selectSources, "s", name, paging); err != nil {
			return err
		}
		shown.Next = page.Next
		shown.Data, err = r.showSources(page.Data...)
		return err
	})
	return shown, err
}

// readSources first saves this node's refusals, so that whoever has just been refused sees why.
func (s *Store) readSources(ctx context.Context, body func(*reader) error) error {
	if s.tallies.hasRefusals() {
		_ = s.SaveTallies(ctx) // a disk that is full must not stop the reading
	}
	return s.read(ctx, body)
}
