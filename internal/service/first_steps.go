package service

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// FirstSteps says how far a shop has come with setting up its server. The zero value means that there is nothing to
// show.
type FirstSteps struct {
	Shown          bool
	SourceID       string // the shop's newest, or "" while it has none
	SourceReady    bool   // one of its sources can settle a payment
	EndpointID     string // its newest that takes orders, or ""
	SourceHeard    bool
	OrderTaken     bool
	HasChat        bool
	AlertDelivered bool
	// BacksUp is false on PostgreSQL, whose backups are made by other programs and cannot be seen from here.
	BacksUp, BackupMade bool
}

// Done reports whether no step is left.
func (f FirstSteps) Done() bool {
	return f.SourceReady && f.SourceHeard && f.EndpointID != "" && f.OrderTaken && f.AlertDelivered &&
		(f.BackupMade || !f.BacksUp)
}

// FirstSteps returns the steps for an operator who can take them. They are shown until they are put away, the
// environment turns out to be a platform's, or they have been seen once with all done. After that the node remembers
// it, and makes no query for them.
func (c Caller) FirstSteps(ctx context.Context) (FirstSteps, error) {
	env := c.Key.Environment
	if _, ended := c.service.pastFirstSteps.Load(env); ended || !c.Has(Administer) {
		return FirstSteps{}, nil
	}
	reached, err := c.store.Milestones(ctx)
	if err != nil {
		return FirstSteps{}, err
	}
	tenants, err := c.Tenants(ctx, webhook.TenantFilter{Paging: webhook.Paging{Limit: webhook.TenantsToTellAShop}})
	if err != nil {
		return FirstSteps{}, err
	}
	if reached[store.FirstStepsEnded(env)] || !webhook.IsOneShop(tenants.Data) {
		c.service.pastFirstSteps.Store(env, true)
		return FirstSteps{}, nil
	}
	steps := FirstSteps{
		Shown: true, SourceHeard: reached[store.SourceHeard(env)], OrderTaken: reached[store.OrderTaken(env)],
		HasChat: c.service.chat != nil, AlertDelivered: reached[store.AlertDelivered],
		BacksUp: !c.store.Shared(), BackupMade: reached[store.BackupMade],
	}
	if err := c.lookAtShop(ctx, &steps); err != nil {
		return FirstSteps{}, err
	}
	if steps.Done() {
		c.remember(ctx, store.FirstStepsEnded(env))
	}
	return steps, nil
}

// lookAtShop fills in the steps that the shop's sources, endpoints and events show.
func (c Caller) lookAtShop(ctx context.Context, steps *FirstSteps) error {
	newest := webhook.Paging{Limit: 10}
	sources, err := c.Sources(ctx, webhook.ShopTenant, newest)
	if err != nil {
		return err
	}
	for _, source := range sources.Data {
		if steps.SourceID == "" {
			steps.SourceID = source.ID
		}
		steps.SourceReady = steps.SourceReady || canSettle(source)
		if !steps.SourceHeard {
			from := webhook.EventFilter{SourceID: source.ID}
			if steps.SourceHeard, err = c.reachedBy(ctx, from, store.SourceHeard(c.Key.Environment)); err != nil {
				return err
			}
		}
	}
	endpoints, err := c.Endpoints(ctx, webhook.ShopTenant, webhook.EndpointFilter{Paging: newest})
	taker := slices.IndexFunc(endpoints.Data, func(e webhook.Endpoint) bool {
		return webhook.MatchesType(e.EventTypes, webhook.TypeOrderReconciled)
	})
	if err != nil || taker < 0 {
		return err
	}
	if steps.EndpointID = endpoints.Data[taker].ID; !steps.OrderTaken {
		taken := webhook.EventFilter{Type: webhook.TypeOrderReconciled, Status: webhook.Succeeded}
		steps.OrderTaken, err = c.reachedBy(ctx, taken, store.OrderTaken(c.Key.Environment))
	}
	return err
}

// canSettle reports whether a source has its secret, and a token that its provider is not refusing. If any source
// counted, the console would call a shop set up whose orders can never become paid.
func canSettle(source webhook.Source) bool {
	knowsPayments := source.Reconcile != nil || catalog.KindOf(source.Provider).HasNoLookup
	return (source.HasSecret || source.UnsignedHints) && knowsPayments && source.Health.FailingSince == nil
}

// reachedBy reports whether the shop has such an event, and if so records the milestone. Looking when the page is
// shown keeps all of this off the path of an event.
func (c Caller) reachedBy(ctx context.Context, filter webhook.EventFilter, m store.Milestone) (bool, error) {
	filter.Limit = 1
	events, err := c.Events(ctx, webhook.ShopTenant, filter)
	if err != nil || len(events.Data) == 0 {
		return false, err
	}
	c.remember(ctx, m)
	return true, nil
}

// remember ignores an error, because a full disk must not keep anyone from the overview that tells of it. The next
// visit tries again.
func (c Caller) remember(ctx context.Context, m store.Milestone) { _ = c.store.Reach(ctx, m) }

// PutAwayFirstSteps ends the first steps for every operator of the environment.
func (c Caller) PutAwayFirstSteps(ctx context.Context) error {
	if err := c.check(Administer, AllTenants); err != nil {
		return err
	}
	return c.store.Reach(ctx, store.FirstStepsEnded(c.Key.Environment))
}
