package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Source describes one source.
func (s *Store) Source(ctx context.Context, name webhook.Tenant, id string) (shown webhook.Source, err error) {
	err = s.readSources(ctx, func(r *Reader) error {
		source, err := r.sourceEvenIfDamaged(name, id)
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

var sourcesTable = ownedTable{
	alias: "s", selectRows: selectSources, selectSizes: "SELECT length(s.config) FROM sources s WHERE TRUE",
}

// Sources lists a tenant's sources or, if the tenant's id is "", those of its whole environment.
func (s *Store) Sources(
	ctx context.Context, name webhook.Tenant, paging webhook.Paging,
) (shown webhook.Page[webhook.Source], err error) {
	page := newPager[*Source](paging)
	err = s.readSources(ctx, func(r *Reader) error {
		if err := listOwned(r, page, r.scanSources(func(s *Source) { page.add(s.Ref, s) }), sourcesTable, name,
			paging); err != nil {
			return err
		}
		shown.Next = page.Next
		shown.Data, err = r.showSources(page.Data...)
		return err
	})
	return shown, err
}

// readSources first saves this node's refusals, so that whoever has just been refused sees why.
func (s *Store) readSources(ctx context.Context, body func(*Reader) error) error {
	if joinedReader(ctx) == nil && s.hasUnsavedRefusals() {
		// The error is ignored, because a full disk must not keep anyone from reading a source.
		_ = s.SaveTallies(ctx)
	}
	return s.list(ctx, body)
}

// openWatches ends a subquery about the open watches w of the reconciler r.
func (r *Reader) openWatches() string {
	return " FROM watches w" + r.IndexedBy("watches_open") + "WHERE w.source = r.source AND w.open = 1"
}

// unknownProvider is shown for a damaged source, since programs that are made from the API's description refuse "".
const unknownProvider = "standard"

// showSources describes sources for callers, without their secrets and tokens.
func (r *Reader) showSources(sources ...*Source) ([]webhook.Source, error) {
	clock, err := r.readClock()
	if err != nil {
		return nil, err
	}
	problems, err := r.problemsOf(sources)
	if err != nil {
		return nil, err
	}
	shown := make([]webhook.Source, len(sources))
	byRef := map[stamp.Stamp]*webhook.Source{}
	var refs database.Args
	for i, s := range sources {
		shown[i] = webhook.Source{
			ID: s.ID, Tenant: s.Tenant.ID, Path: "/in/" + s.ID, SourceSettings: catalog.WithDefaults(s.InForce),
			HasSecret: s.Config.Secret != "", Rotating: len(s.Config.Secrets(clock.Now)) > 1,
			Health:   showHealth(s.Tenant.ID, s.ID, payment.Health{}, problems),
			Warnings: catalog.Warnings(s.Config.SourceChange, s.Tenant.Env), Refusals: []webhook.Refusal{},
			CreatedAt: s.CreatedAt, LastWebhookAt: timeOrNull(r.store.unsavedAcceptance(s.Ref)),
		}
		if shown[i].Damaged = s.Damage != nil; shown[i].Damaged {
			shown[i].Health.Status = webhook.SourceFailing
			shown[i].Provider, shown[i].Warnings = unknownProvider, []webhook.Warning{{Phrase: webhook.DamagedSource}}
		}
		if shown[i].Rotating {
			shown[i].RotatingUntil = timeOrNull(s.Config.PreviousUntil)
		}
		if shown[i].Reconcile != nil {
			*shown[i].Reconcile = shown[i].Reconcile.Masked()
		}
		byRef[s.Ref] = &shown[i]
		refs.Add(s.Ref)
	}

	if err := r.addTallies(byRef, refs); err != nil {
		return nil, err
	}

	var ref stamp.Stamp
	var open, running, failing int
	var oldest int64
	return shown, r.QueryEach(scanReconcilers(func(state *payment.SourceState) {
		latest, catchUp := state.Latest(), state.CatchUp
		byRef[ref].Health = showHealth(byRef[ref].Tenant, byRef[ref].ID, state.Health, problems)
		byRef[ref].Reconciliation = &webhook.Reconciliation{
			OpenPayments: open, OldestOpenSince: micros.Shown(oldest), SilentChanges: state.SilentChanges,
			CatchesUp: !catchUp.DueAt.IsZero(), LastRunAt: timeOrNull(catchUp.LastRunAt),
			LastError: webhook.NullIfZero(latest.Last), LastErrorAt: timeOrNull(latest.LastAt),
			LastGap: webhook.NullIfZero(catchUp.LastGap), LastGapAt: timeOrNull(catchUp.LastGapAt),
			Running: running > 0 || catchUp.Lease != 0 || pace.IsDue(catchUp.DueAt, clock.Now), FailingLookups: failing,
		}
		if state.PausedUntil.After(clock.Now) {
			byRef[ref].Reconciliation.PausedUntil = timeOrNull(state.PausedUntil)
		}
	}, &ref, &open, &oldest, &running, &failing),
		selectReconcilers+", r.source, (SELECT COUNT(*)"+r.openWatches()+"), COALESCE((SELECT w.since"+r.openWatches()+
			" ORDER BY w.seq LIMIT 1), 0), (SELECT COUNT(*)"+r.openWatches()+
			" AND (w.lease + 0 <> 0 OR w.due_at + 0 <= $2))"+
			" + (SELECT COUNT(*) FROM jobs j WHERE j.subject = r.source AND j.kind IN ($3, $4)), (SELECT COUNT(*) "+
			"FROM watches w"+
			r.IndexedBy("watches_failing")+
			"WHERE w.source = r.source AND w.failures > 0) FROM reconcilers r WHERE r.source = $1 AND r.enabled = 1",
		refs.With(clock.Now.UnixMicro(), jobLookUpOpen, jobLookUpUnsettled))
}

// addTallies gives sources the requests that they have refused, and the time of the last that they have accepted.
func (r *Reader) addTallies(byRef map[stamp.Stamp]*webhook.Source, refs database.Args) error {
	var ref stamp.Stamp
	var at int64
	err := r.QueryEach(func(row database.Row) error {
		var refusal webhook.Refusal
		if err := row.Scan(&ref, &refusal.Cause, &refusal.Count, &at, &refusal.Detail); err != nil {
			return err
		}
		refusal.LastAt = timeOf(at)
		byRef[ref].Refusals = append(byRef[ref].Refusals, refusal)
		return nil
	}, "SELECT source, cause, count, last_at, detail FROM refusals WHERE source = $1 ORDER BY last_at DESC", refs)
	if err != nil {
		return err
	}
	return r.QueryEach(func(row database.Row) error {
		err := row.Scan(&ref, &at)
		if err == nil && at > micros.Of(webhook.ZeroIfNull(byRef[ref].LastWebhookAt).Std()) {
			byRef[ref].LastWebhookAt = micros.Shown(at)
		}
		return err
	}, "SELECT source, accepted_at FROM last_webhooks WHERE source = $1", refs)
}

func timeOrNull(at time.Time) *webhook.Time { return micros.Shown(micros.Of(at)) }

// showHealth returns the health of a source whose requests are going as given, from the problems of its tenant or more.
func showHealth(tenant, sourceID string, requests payment.Health, problems []webhook.OpenProblem) webhook.SourceHealth {
	streak := requests.Oldest()
	shown := webhook.SourceHealth{
		Status: webhook.SourceHealthy, FailingSince: timeOrNull(streak.Since),
		LastFailure: webhook.NullIfZero(streak.Last), Problems: []webhook.OpenProblem{},
		BlockedBy: []webhook.OpenProblem{},
	}
	for _, p := range problems {
		if p.SubjectType == webhook.AboutSource && p.SubjectID == sourceID {
			shown.Status, shown.Problems = webhook.SourceFailing, append(shown.Problems, p)
			shown.FailingSince = cmp.Or(shown.FailingSince, &p.Since)
			shown.LastFailure = cmp.Or(shown.LastFailure, new(p.Message.String()))
		} else if p.Blocks(tenant) {
			shown.BlockedBy = append(shown.BlockedBy, p)
		}
	}
	if len(shown.Problems) == 0 && len(shown.BlockedBy) > 0 {
		shown.Status = webhook.SourceBlocked
	}
	return shown
}

// problemsOf returns the problems of the tenants that have some sources.
func (r *Reader) problemsOf(sources []*Source) ([]webhook.OpenProblem, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	var tenantIDs []string
	for _, s := range sources {
		tenantIDs = append(tenantIDs, s.Tenant.ID)
	}
	return showProblems(r.problemsNear(sources[0].Tenant.Env, tenantIDs))
}

// failingSources lists the first sources that have one of the problems.
func (r *Reader) failingSources(problems []webhook.OpenProblem) ([]webhook.FailingSource, error) {
	list, ids := []webhook.FailingSource{}, []string{}
	for _, p := range problems {
		if p.SubjectType == webhook.AboutSource && len(ids) < maxFailing && !slices.Contains(ids, p.SubjectID) {
			ids = append(ids, p.SubjectID)
		}
	}
	var source webhook.FailingSource
	err := r.QueryEach(scanReconcilers(func(state *payment.SourceState) {
		source.Health = showHealth(source.Tenant, source.ID, state.Health, problems)
		list = append(list, source)
	}, &source.ID, &source.Tenant), selectReconcilers+", s.id, t.id FROM sources s CROSS JOIN reconcilers r "+
		"CROSS JOIN tenants t WHERE s.id = $1 AND r.source = s.ref AND t.ref = s.tenant", database.Each(ids))
	return list, err
}
