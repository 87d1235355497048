package store

import (
	"cmp"
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type resourceKey struct {
	tenant             Stamp
	kind, id, sourceID string
}

func resourceOf(tenant Stamp, head webhook.Head) resourceKey {
	return resourceKey{tenant, head.Resource.Type, head.Resource.ID, head.SourceID()}
}

type snapshot struct {
	version     int64
	seq, stored Stamp // 0 if there is no state, now and in the database
}

// snapshots are the states that a transaction may replace.
type snapshots map[resourceKey]*snapshot

func (s snapshots) want(key resourceKey) { s[key] = &snapshot{} }

// load queues the reading of the wanted states.
func (s snapshots) load(t *txn) {
	var args database.Args
	for key := range s {
		args.Add(key.id, key.tenant, key.kind, key.sourceID)
	}
	t.QueryAll(func(row database.Row) error {
		var key resourceKey
		state := &snapshot{}
		err := row.Scan(&key.id, &key.tenant, &key.kind, &key.sourceID, &state.version, &state.seq)
		state.stored, s[key] = state.seq, state
		return err
	}, "SELECT id, tenant, type, source_id, version, seq FROM resources WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = $4", args)
}

// set makes seq the resource's state, unless the given version is not higher than the state's.
func (s snapshots) set(key resourceKey, given *int64, seq Stamp) (version int64, applied bool) {
	state := s[key]
	version = state.version + 1
	if given != nil {
		version = *given
	}
	if applied = state.seq == 0 || version > state.version; applied {
		state.version, state.seq = version, seq
	}
	return version, applied
}

func (s snapshots) save(t *txn) {
	var created, replaced, outdated database.Args
	for key, state := range s {
		row := []any{key.id, key.tenant, key.kind, key.sourceID, state.version, state.seq}
		switch state.stored {
		case state.seq:
		case 0:
			created.Add(row...)
		default:
			replaced.Add(row...)
			outdated.Add(state.stored)
		}
	}
	t.ExecAll("INSERT INTO resources (id, tenant, type, source_id, version, seq) VALUES ($1, $2, $3, $4, $5, $6)", created)
	t.ExecAll("UPDATE resources SET version = $5, seq = $6 WHERE id = $1 AND tenant = $2 AND type = $3 AND source_id = $4", replaced)
	t.ExecAll("DELETE FROM states WHERE seq = $1", outdated)
}

// PutState sets a resource's state without an event, and returns the state that then holds.
func (s *Store) PutState(ctx context.Context, name webhook.Tenant, kind, id string, change webhook.StateChange) (state webhook.State, err error) {
	err = s.write(ctx, laneOfTenant(name), func(t *txn) error {
		if err := t.loadTenants(name); err != nil {
			return err
		}
		key := resourceKey{tenant: t.tenant(name).ref, kind: kind, id: id}
		current, err := t.putState(key, change)
		if err == nil {
			state, err = t.state(key, current)
		}
		return err
	})
	return state, err
}

func (t *txn) putState(key resourceKey, change webhook.StateChange) (snapshot, error) {
	states := snapshots{}
	states.want(key)
	states.load(t)
	if err := t.Flush(); err != nil {
		return snapshot{}, err
	}
	seq := t.stamp(key.tenant)
	if _, applied := states.set(key, change.Version, seq); applied {
		t.Exec("INSERT INTO states (seq, event_id, data) VALUES ($1, '', $2)", seq, []byte(change.Data))
		states.save(t)
	}
	return *states[key], nil
}

// State returns a resource's latest state. With a nil sourceID the resource must be at only one
// source; an empty one stands for the tenant's own, published resource.
func (s *Store) State(ctx context.Context, name webhook.Tenant, kind, id string, sourceID *string) (state webhook.State, err error) {
	err = s.read(ctx, func(r *reader) error {
		state, err = r.findState(name, kind, id, sourceID)
		if webhook.CodeOf(err) != webhook.CodeNotFound || kind != webhook.PaymentResource {
			return err
		}
		target, aliasErr := r.aliasOf(name, id, sourceID)
		if aliasErr == nil && target.id != "" {
			state, err = r.findState(name, kind, target.id, &target.sourceID)
		}
		return cmp.Or(aliasErr, err)
	})
	return state, err
}

func (r *reader) findState(name webhook.Tenant, kind, id string, sourceID *string) (state webhook.State, err error) {
	var keys []resourceKey
	var current snapshot
	r.Query(func(row database.Row) error {
		key, found := resourceKey{kind: kind, id: id}, snapshot{}
		err := row.Scan(&key.sourceID, &found.version, &found.seq)
		if sourceID == nil || *sourceID == key.sourceID {
			keys, current = append(keys, key), found
		}
		return err
	}, `SELECT r.source_id, r.version, r.seq FROM tenants t CROSS JOIN resources r
			WHERE t.id = $1 AND t.env = $2 AND r.id = $3 AND r.tenant = t.ref AND r.type = $4`, name.ID, name.Env, id, kind)
	switch err := r.Flush(); {
	case err != nil:
		return state, err
	case len(keys) == 0:
		return state, r.explainMissingState(name, kind, id, sourceID)
	case len(keys) > 1:
		return state, webhook.Errorf(webhook.CodeConflict, "this id is known at the sources %q and %q; add ?source_id= with one of them", keys[0].sourceID, keys[1].sourceID)
	}
	if state, err = r.state(keys[0], current); err == nil && state.SourceID != "" {
		state.Payment, err = r.shapeOf(name, state.SourceID, id)
	}
	return state, err
}

func (r *reader) state(key resourceKey, current snapshot) (webhook.State, error) {
	var eventID string
	var body, data []byte
	r.Query(database.Into(&eventID, &body), "SELECT id, body FROM events WHERE seq = $1", current.seq)
	r.Query(database.Into(&eventID, &data), "SELECT event_id, data FROM states WHERE seq = $1", current.seq)
	err := r.Flush()
	if err == nil && body != nil {
		var envelope webhook.Envelope
		envelope, err = webhook.ParseEnvelope(body)
		data = envelope.Data
	}
	return webhook.State{
		ID: key.id, Type: key.kind, SourceID: key.sourceID, Version: current.version,
		UpdatedAt: current.seq.time(), EventID: webhook.NullIfZero(eventID), Data: data,
	}, err
}
