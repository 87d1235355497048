package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var errUnknownKey = webhook.Errorf(webhook.CodeUnauthorized,
	"the key is missing, unknown or revoked; send Authorization: Bearer with a valid key")

// hashToken needs no salt or stretching, since tokens are random.
func hashToken(token string) []byte {
	hash := sha256.Sum256([]byte(token))
	return hash[:]
}

const selectKeys = "SELECT ref, id, tenant_id, name, scope, revoked_at FROM keys WHERE "

func scanKeys(each func(Stamp, webhook.Key)) database.Scanner {
	return func(row database.Row) error {
		var ref Stamp
		var key webhook.Key
		var revokedAt int64
		err := row.Scan(&ref, &key.ID, &key.Tenant, &key.Name, &key.Scope, &revokedAt)
		key.Environment, key.CreatedAt, key.RevokedAt = ref.env(), ref.time(), timeOrNull(revokedAt)
		each(ref, key)
		return err
	}
}

// CreateKey makes a key for the act's tenant, or an operator key if that has no id.
func (s *Store) CreateKey(ctx context.Context, act Act, request webhook.NewKey) (key webhook.Key, err error) {
	err = s.write(ctx, laneOfTenant(act.Tenant), func(t *txn) error {
		key = t.createKey(act, request)
		if act.Tenant.ID == "" {
			return nil
		}
		// Loading a tenant that exists would unseal its endpoints, and keys are managed without the master key.
		if ref, err := t.tenantRef(act.Tenant); err != nil || ref != 0 {
			return err
		}
		return t.loadTenants(act.Tenant)
	})
	return key, err
}

// CreateFirstKey makes an operator key only if the database has never had a key.
func (s *Store) CreateFirstKey(ctx context.Context, act Act, request webhook.NewKey) (key *webhook.Key, err error) {
	err = s.write(ctx, allLanes, func(t *txn) error {
		var existing Stamp
		t.Query(database.Into(&existing), "SELECT ref FROM keys LIMIT 1")
		err := t.Flush()
		if err == nil && existing == 0 {
			key = new(t.createKey(act, request))
		}
		return err
	})
	return key, err
}

func (t *txn) createKey(act Act, request webhook.NewKey) webhook.Key {
	ref := t.stamp(homeOf(act.Tenant))
	key := webhook.Key{
		ID: webhook.NewID("key_"), Name: request.Name, Environment: act.Tenant.Env, Tenant: act.Tenant.ID,
		Scope: cmp.Or(request.Scope, webhook.ScopeFull), CreatedAt: ref.time(),
		Token: "chq_" + string(act.Tenant.Env) + "_" + rand.Text(),
	}
	t.Exec("INSERT INTO keys (ref, id, hash, tenant_id, name, scope, revoked_at) VALUES ($1, $2, $3, $4, $5, $6, 0)",
		ref, key.ID, hashToken(key.Token), key.Tenant, key.Name, key.Scope)
	t.audit(act, "key.create", key.ID, "scope "+string(key.Scope))
	return key
}

// Authenticate returns the key of a token.
func (s *Store) Authenticate(ctx context.Context, token string) (key webhook.Key, err error) {
	if token != "" {
		err = s.read(ctx, func(r *reader) error {
			r.Query(scanKeys(func(_ Stamp, found webhook.Key) { key = found }), selectKeys+"hash = $1 AND revoked_at = 0", hashToken(token))
			return nil
		})
	}
	if err == nil && key.ID == "" {
		err = errUnknownKey
	}
	return key, err
}

// Keys lists a tenant's keys or, if the tenant's id is "", all those of its environment.
func (s *Store) Keys(ctx context.Context, name webhook.Tenant, paging webhook.Paging) (webhook.Page[webhook.Key], error) {
	const newestFirst = "ref >= $1 AND ref < $2 ORDER BY ref DESC LIMIT $3"
	page := newPager[webhook.Key](paging)
	err := s.read(ctx, func(r *reader) error {
		within, err := wholeOf(name.Env).page(paging)
		if name.ID == "" {
			r.Query(scanKeys(page.add), selectKeys+newestFirst, within.low, within.high, page.limit())
		} else {
			r.Query(scanKeys(page.add), selectKeys+"tenant_id = $4 AND "+newestFirst, within.low, within.high, page.limit(), name.ID)
		}
		return err
	})
	return page.Page, err
}

// RevokeKey ends a key on every node. If the act names a tenant, the key must be that tenant's.
func (s *Store) RevokeKey(ctx context.Context, act Act, id string) error {
	return s.write(ctx, allLanes, func(t *txn) error {
		var key webhook.Key
		t.Query(scanKeys(func(_ Stamp, found webhook.Key) { key = found }), selectKeys+"id = $1", id)
		if err := t.Flush(); err != nil {
			return err
		}
		owner := keyOwner(key)
		if key.ID == "" || act.Tenant.ID != "" && act.Tenant != owner {
			return notFound("key", id)
		}
		if key.RevokedAt == nil {
			t.Exec("UPDATE keys SET revoked_at = $2 WHERE id = $1", id, t.now)
			t.revise(allLanes)
			t.audit(Act{Actor: act.Actor, Tenant: owner}, "key.revoke", id, "")
		}
		return nil
	})
}
