package store

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/settle"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// SourceConfig is a source as it is stored, sealed.
type SourceConfig struct {
	webhook.SourceChange
	PreviousUntil time.Time `json:"previous_until,omitzero"` // zero if the previous secret has no end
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
	Ref     Stamp
	ID      string
	Tenant  webhook.Tenant
	Config  SourceConfig
	InForce webhook.SourceSettings

	tenantRef Stamp
	revision  int64
}

// CreatedAt is where the source's catch-up begins.
func (s *Source) CreatedAt() time.Time { return s.Ref.time().Std() }

// SameRevision reports whether nothing about the source has changed between two readings.
func (s *Source) SameRevision(other *Source) bool {
	return s.revision == other.revision && s.Ref == other.Ref
}

const selectSources = "SELECT s.ref, s.tenant, t.id, s.id, s.revision, s.config FROM sources s CROSS JOIN tenants t WHERE t.ref = s.tenant"

func (r *reader) scanSources(each func(*Source)) database.Scanner {
	return func(row database.Row) error {
		s := &Source{}
		var sealed []byte
		if err := row.Scan(&s.Ref, &s.tenantRef, &s.Tenant.ID, &s.ID, &s.revision, &sealed); err != nil {
			return err
		}
		if err := unseal(r.store, s.Ref, sealed, &s.Config); err != nil {
			return err
		}
		s.Tenant.Env, s.InForce = s.Ref.env(), catalog.WithDefaults(s.Config.SourceSettings)
		each(s)
		return nil
	}
}

// sourceByID returns nil if no tenant has the source.
func (r *reader) sourceByID(id string) (found *Source, err error) {
	r.Query(r.scanSources(func(s *Source) { found = s }), selectSources+" AND s.id = $1", id)
	err = r.Flush()
	return found, err
}

func (r *reader) source(name webhook.Tenant, id string) (*Source, error) {
	found, err := r.sourceByID(id)
	if err == nil && (found == nil || found.Tenant != name) {
		return nil, notFound("source", id)
	}
	return found, err
}

const countOpen = "SELECT COUNT(*) FROM watches w INDEXED BY watches_open WHERE w.source = r.source AND w.open = 1"

// showSources describes sources for callers, without their secrets and tokens.
func (r *reader) showSources(sources ...*Source) ([]webhook.Source, error) {
	now, err := r.currentTime()
	if err != nil {
		return nil, err
	}
	shown := make([]webhook.Source, len(sources))
	byRef := map[Stamp]*webhook.Source{}
	var refs database.Args
	for i, s := range sources {
		shown[i] = webhook.Source{
			ID: s.ID, Tenant: s.Tenant.ID, Path: "/in/" + s.ID, SourceSettings: catalog.WithDefaults(s.InForce),
			HasSecret: s.Config.Secret != "", Rotating: len(s.Config.Secrets(timeOf(now).Std())) > 1,
			Health: webhook.SourceHealth{Status: webhook.SourceHealthy}, Warnings: catalog.Warnings(s.Config.SourceChange, s.Tenant.Env),
			Refusals: []webhook.Refusal{}, CreatedAt: s.Ref.time(),
		}
		if shown[i].Reconcile != nil {
			*shown[i].Reconcile = shown[i].Reconcile.Masked()
		}
		byRef[s.Ref] = &shown[i]
		refs.Add(s.Ref)
	}
	r.QueryAll(func(row database.Row) error {
		var ref Stamp
		var refusal webhook.Refusal
		var lastAt int64
		if err := row.Scan(&ref, &refusal.Cause, &refusal.Count, &lastAt, &refusal.Detail); err != nil {
			return err
		}
		refusal.LastAt = timeOf(lastAt)
		byRef[ref].Refusals = append(byRef[ref].Refusals, refusal)
		return nil
	}, "SELECT source, cause, count, last_at, detail FROM refusals WHERE source = $1 ORDER BY last_at DESC", refs)
	r.QueryAll(func(row database.Row) error {
		var ref Stamp
		var stored reconcilerRow
		var open int
		var oldest int64
		if err := row.Scan(append([]any{&ref, &open, &oldest}, stored.fields()...)...); err != nil {
			return err
		}
		state := stored.source()
		latest := state.Latest()
		byRef[ref].Health = showHealth(state.Health)
		byRef[ref].Reconciliation = &webhook.Reconciliation{
			OpenPayments: open, OldestOpenSince: timeOrNull(oldest), SilentChanges: state.SilentChanges,
			CatchesUp: stored.catchUpAt != never, LastRunAt: timeOrNull(stored.lastRunAt),
			LastError: webhook.NullIfZero(latest.Last), LastErrorAt: timeOrNull(microsOf(latest.LastAt)),
			LastGap: webhook.NullIfZero(stored.lastGap), LastGapAt: timeOrNull(stored.lastGapAt),
		}
		return nil
	}, `SELECT r.source, (`+countOpen+`),
		COALESCE((SELECT w.since FROM watches w INDEXED BY watches_open WHERE w.source = r.source AND w.open = 1 ORDER BY w.seq LIMIT 1), 0),
		`+reconcilerColumns+` FROM reconcilers r WHERE r.source = $1 AND r.enabled = 1`, refs)
	return shown, r.Flush()
}

func showHealth(health settle.Health) webhook.SourceHealth {
	trouble := health.Oldest()
	shown := webhook.SourceHealth{Status: webhook.SourceHealthy, FailingSince: timeOrNull(microsOf(trouble.Since)), LastFailure: webhook.NullIfZero(trouble.Last)}
	if health.Failing {
		shown.Status = webhook.SourceFailing
	}
	return shown
}

// failingSources lists up to limit failing sources of a tenant or, if the tenant's id is "", of its whole environment.
func (r *reader) failingSources(name webhook.Tenant, limit int) ([]webhook.FailingSource, error) {
	list, all := []webhook.FailingSource{}, wholeOf(name.Env)
	r.Query(func(row database.Row) error {
		var source webhook.FailingSource
		var stored reconcilerRow
		err := row.Scan(append([]any{&source.ID, &source.Tenant}, stored.fields()...)...)
		source.Health = showHealth(stored.source().Health)
		list = append(list, source)
		return err
	}, "SELECT s.id, t.id, "+reconcilerColumns+` FROM reconcilers r INDEXED BY reconcilers_failing CROSS JOIN sources s CROSS JOIN tenants t
		WHERE r.failing = 1 AND r.source >= $1 AND r.source < $2 AND s.ref = r.source AND t.ref = s.tenant AND $3 IN ('', t.id)
		ORDER BY r.source LIMIT $4`, all.low, all.high, name.ID, limit)
	err := r.Flush()
	return list, err
}
