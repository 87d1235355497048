package store

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// PutState sets a resource's state without an event, and returns the state that then holds.
func (s *Store) PutState(
	ctx context.Context, name webhook.Tenant, kind, id string, change webhook.StateChange,
) (state webhook.State, err error) {
	err = s.Write(ctx, LaneOfTenant(name), func(t *Txn) error {
		owner, err := t.ensureTenant(name)
		if err != nil {
			return err
		}
		key := resourceKey{Tenant: owner, Kind: kind, ID: id}
		latest, err := t.putState(key, change, false)
		if err == nil {
			state, err = t.state(key, latest)
		}
		return err
	})
	return state, err
}

// State returns a resource's latest state. With a nil sourceID the resource must be at only one
// source; an empty one stands for the tenant's own, published resource.
func (s *Store) State(
	ctx context.Context, name webhook.Tenant, kind, id string, sourceID *string,
) (state webhook.State, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		state, err = r.findState(name, kind, id, sourceID)
		if apperr.CodeOf(err) != apperr.CodeNotFound || kind != webhook.PaymentResource {
			return err
		}
		target, aliasErr := r.aliasOf(name, id, sourceID)
		if aliasErr == nil && target.ID != "" {
			state, err = r.findState(name, kind, target.ID, &target.SourceID)
		}
		return cmp.Or(aliasErr, err)
	})
	return state, err
}

func (r *Reader) findState(name webhook.Tenant, kind, id string, sourceID *string) (state webhook.State, err error) {
	var keys []resourceKey
	var current snapshot
	err = r.Query(func(row database.Row) error {
		key, found := resourceKey{Kind: kind, ID: id}, snapshot{}
		err := row.Scan(&key.SourceID, &found.Version, &found.Stamp, &found.Ahead)
		if sourceID == nil || *sourceID == key.SourceID {
			keys, current = append(keys, key), found
		}
		return err
	}, `SELECT r.source_id, r.version, r.seq, r.ahead FROM tenants t CROSS JOIN resources r
			WHERE t.id = $1 AND t.env = $2 AND r.id = $3 AND r.tenant = t.ref AND r.type = $4`, name.ID,
		name.Env, id, kind)
	switch {
	case err != nil:
		return state, err
	case len(keys) == 0:
		return state, r.explainMissingState(name, kind, id, sourceID)
	case len(keys) > 1:
		return state, knownAtSeveral(keys[0].SourceID, keys[1].SourceID)
	case current.removed():
		return state, apperr.Errorf(apperr.CodeNotFound,
			"a retraction or retention has removed the state of the %s %.140q, which had the version %d", kind, id,
			current.Version)
	}
	if state, err = r.state(keys[0], current); err == nil && state.SourceID != "" {
		state.Payment, err = r.shapeOf(name, state.SourceID, id)
	}
	return state, err
}

func knownAtSeveral(source, other string) error {
	return apperr.Errorf(apperr.CodeConflict, "this id is known at the sources %q and %q; "+apperr.RemedyNameSource,
		source, other)
}

// eventsConsulted bounds the bodies that are read to learn the type of the resource that they name.
const eventsConsulted = 10

// explainMissingState returns the error for a resource that has no state at the given source, or at any if that is nil.
// If an event or a watch knows the id, the error says why there is no state yet, so that the caller does not look for a
// typing mistake.
func (r *Reader) explainMissingState(name webhook.Tenant, kind, id string, sourceID *string) error {
	sources, err := r.sourcesNaming(name, kind, id)
	if err != nil {
		return err
	}
	for _, source := range sources {
		switch {
		case sourceID != nil && *sourceID != source:
		case source == "":
			return apperr.Errorf(apperr.CodeNotFound,
				`the %s %.140q has events, but no state was published for it: an event sets the state only with "snapshot": true in its resource`, kind, id)
		default:
			return apperr.Errorf(apperr.CodeNotFound,
				"the %s %.140q is known at the source %q, but has no state yet: only a lookup sets it, and that needs a source that reconciles", kind, id, source)
		}
	}
	if len(sources) > 0 {
		return apperr.Errorf(apperr.CodeNotFound,
			"the %s %.140q is known, but not with the source_id %.140q; leave that out", kind, id, *sourceID)
	}
	return notFound("state of the "+kind, id)
}

// sourcesNaming lists the sources of a resource's latest events and of its watches, with "" for a published event.
func (r *Reader) sourcesNaming(name webhook.Tenant, kind, id string) (sources []string, err error) {
	tenant, err := r.tenantRef(name)
	if err != nil || tenant == 0 {
		return nil, err
	}
	filter := webhook.EventFilter{ResourceID: id, Paging: webhook.Paging{Limit: eventsConsulted}, WithoutRetracted: true}
	seqs, err := search{Reader: r, filter: filter, tenant: tenant, within: stamp.All(name.Env)}.run()
	if err != nil {
		return nil, err
	}
	err = r.eachEnvelope(seqs, func(event webhook.Envelope) {
		if webhook.ZeroIfNull(event.Resource).Type == kind {
			sources = append(sources, event.SourceID())
		}
	})
	if err == nil && kind == webhook.PaymentResource {
		err = r.Query(database.Collect(&sources),
			"SELECT s.id FROM sources s CROSS JOIN watches w WHERE s.tenant = $1 AND w.source = s.ref "+
				"AND w.payment_id = $2", tenant, id)
	}
	return sources, err
}

// OtherTypes returns the types, other than payment, under which a tenant has a published state with an id.
func (s *Store) OtherTypes(ctx context.Context, name webhook.Tenant, id string) (types []string, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		tenant, err := r.tenantRef(name)
		if err != nil {
			return err
		}
		return r.Query(database.Collect(&types), `SELECT type FROM resources
			WHERE id = $1 AND tenant = $2 AND type NOT IN ('payment', $4) AND source_id = '' AND seq > 0
			ORDER BY type LIMIT $3`, id, tenant, maxOtherTypes, orderStateKind)
	})
	return types, err
}

// maxOtherTypes bounds the states that one page has to read.
const maxOtherTypes = 5
