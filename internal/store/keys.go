package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// hashToken needs no salt or stretching, since tokens are random.
func hashToken(token string) []byte {
	hash := sha256.Sum256([]byte(token))
	return hash[:]
}

const selectKeys = "SELECT ref, ahead, id, tenant_id, name, scope, revoked_at, expires_at, used_at " +
	"FROM keys WHERE "

// scanKeys reads any further columns into rest.
func scanKeys(each func(stamp.Stamp, webhook.Key), rest ...any) database.Scanner {
	return func(row database.Row) error {
		var ref stamp.Timed
		var key webhook.Key
		var revokedAt, expiresAt, usedAt int64
		err := row.Scan(append([]any{
			&ref.Stamp, &ref.Ahead, &key.ID, &key.Tenant, &key.Name, &key.Scope, &revokedAt, &expiresAt, &usedAt,
		}, rest...)...)
		key.Environment, key.CreatedAt, key.RevokedAt = ref.Stamp.Env(), ref.Time(), micros.Shown(revokedAt)
		key.ExpiresAt, key.LastUsedAt = micros.Shown(expiresAt), micros.Shown(usedAt)
		each(ref.Stamp, key)
		return err
	}
}

// CreateKey makes a key for the act's tenant, or an operator key if that has no id.
func (s *Store) CreateKey(ctx context.Context, act Action, request webhook.NewKey) (webhook.Key, error) {
	return writeOnce(ctx, s, act, func(t *Txn) (_ webhook.Key, err error) {
		if act.Tenant.ID != "" {
			_, err = t.ensureTenant(act.Tenant)
		}
		return createKey(t, act, request), err
	})
}

const anyKey = "SELECT ref FROM keys LIMIT 1"

// HasHadKey reports whether the database has ever had a key, revoked ones included. It only reads, so that a node can
// start while commits hang, as they do when PostgreSQL's standby is away.
func (s *Store) HasHadKey(ctx context.Context) (bool, error) {
	var existing stamp.Stamp
	err := s.Read(ctx, func(r *Reader) error { return r.Query(database.Into(&existing), anyKey) })
	return existing != 0, err
}

// CreateFirstKey makes an operator key only if the database has never had a key.
func (s *Store) CreateFirstKey(ctx context.Context, act Action, request webhook.NewKey) (key *webhook.Key, err error) {
	var existing stamp.Stamp
	err = s.Write(ctx, LaneOfTenant(act.Tenant), func(t *Txn) error {
		err := t.Query(database.Into(&existing), anyKey) // another node may have been quicker
		if err == nil && existing == 0 {
			key = new(createKey(t, act, request))
		}
		return err
	})
	return key, err
}

func createKey(t *Txn, act Action, request webhook.NewKey) webhook.Key {
	ref := t.newTimedStamp(stamp.Home(act.Tenant))
	key := webhook.Key{
		ID: webhook.NewID("key_"), Name: request.Name, Environment: act.Tenant.Env, Tenant: act.Tenant.ID,
		Scope: cmp.Or(request.Scope, webhook.ScopeFull), CreatedAt: ref.Time(),
		Token: "chq_" + string(act.Tenant.Env) + "_" + rand.Text(),
	}
	detail, expiresAt := "scope "+string(key.Scope), int64(0)
	if request.ExpiresIn != nil {
		expiresAt = t.Now.Add(request.ExpiresIn.Std()).UnixMicro()
		key.ExpiresAt = micros.Shown(expiresAt)
		detail += ", expires at " + key.ExpiresAt.String()
	}
	t.Exec("INSERT INTO keys (ref, ahead, id, hash, tenant_id, name, scope, revoked_at, expires_at) "+
		"VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8)",
		ref.Stamp, ref.Ahead, key.ID, hashToken(key.Token), key.Tenant, key.Name, key.Scope, expiresAt)
	t.Audit(act, "key.create", key.ID, detail)
	return key
}

// Authenticate returns the key of a token. One that has expired is returned too, beside its error.
func (s *Store) Authenticate(ctx context.Context, token string) (webhook.Key, error) {
	if token == "" {
		return webhook.Key{}, errUnknownKey
	}
	return s.checkKey(ctx, "hash = $1", hashToken(token))
}

// checkKey finds the key that meets a condition, refuses it if it has ended, and notes that it was sent.
func (s *Store) checkKey(ctx context.Context, condition string, value any) (key webhook.Key, _ error) {
	var now int64
	if err := s.Read(ctx, func(r *Reader) error {
		r.queueNow(&now)
		return r.Query(scanKeys(func(_ stamp.Stamp, found webhook.Key) { key = found }),
			selectKeys+condition+" AND revoked_at = 0", value)
	}); err != nil {
		return webhook.Key{}, err
	}
	if key.ID == "" {
		return key, errUnknownKey
	}
	if err := key.CheckExpiry(micros.Time(now)); err != nil {
		s.keyUses.noteRefusal(key.ID, micros.Time(now))
		return key, err
	}
	s.keyUses.note(&key, micros.Time(now))
	return key, nil
}

// Keys lists a tenant's keys or, if the tenant's id is "", all those of its environment.
func (s *Store) Keys(
	ctx context.Context, name webhook.Tenant, paging webhook.Paging,
) (webhook.Page[webhook.Key], error) {
	const newestFirst = "ref >= $1 AND ref < $2 ORDER BY ref DESC LIMIT $3"
	page := newPager[webhook.Key](paging)
	err := s.list(ctx, func(r *Reader) error {
		within, err := stamp.All(name.Env).Page(paging)
		if err != nil {
			return err
		}
		if name.ID == "" {
			return r.Query(scanKeys(page.add), selectKeys+newestFirst, within.Low, within.High, page.limit())
		}
		return r.Query(scanKeys(page.add), selectKeys+"tenant_id = $4 AND "+newestFirst, within.Low, within.High,
			page.limit(), name.ID)
	})
	return page.Page, err
}

// RevokeKey ends a key on every node. If the act names a tenant, the key must be that tenant's.
func (s *Store) RevokeKey(ctx context.Context, act Action, id string) error {
	var key webhook.Key
	find := func(r *Reader) error {
		return r.Query(scanKeys(func(_ stamp.Stamp, found webhook.Key) { key = found }), selectKeys+"id = $1", id)
	}
	if err := s.Read(ctx, find); err != nil {
		return err
	}
	owner := keyOwner(key)
	if key.ID == "" || act.Tenant.ID != "" && act.Tenant != owner {
		return notFound("key", id)
	}
	// Each lane caches the keys that publish in it, and an operator's key can publish in any. The caches are dropped
	// one lane at a time before the request is answered, since locking all lanes would stop every writer. A job for
	// each lane is stored with the revocation, or a crash in between would leave the key working.
	var lanes int
	if owner.ID == "" {
		lanes = stamp.Lanes
	}
	err := s.Write(ctx, LaneOfTenant(owner), func(t *Txn) error {
		if err := find(&t.Reader); err != nil || key.RevokedAt != nil {
			return err
		}
		t.Exec("UPDATE keys SET revoked_at = $2 WHERE id = $1", id, t.Now.UnixMicro())
		t.revise()
		for lane := range lanes {
			t.AddJob(Job{Kind: jobForgetKeys, Subject: stamp.Stamp(lane)})
		}
		t.Audit(Action{Actor: act.Actor, Tenant: owner}, "key.revoke", id, "")
		return nil
	})
	for lane := 0; err == nil && lane < lanes; lane++ {
		err = s.Write(ctx, 1<<lane, func(t *Txn) error {
			t.revise()
			t.Exec("DELETE FROM jobs WHERE subject = $1 AND kind = $2", lane, jobForgetKeys)
			return nil
		})
	}
	return err
}

// forgetKeys makes every node drop a lane's cached keys. Its job is left to run only if RevokeKey was cut short.
func forgetKeys(t *Txn, _ *Job) (bool, error) {
	t.revise()
	return true, nil
}

// reseal returns the step that puts the settings in a table under the newest data key.
func reseal(table string) jobStep {
	return func(t *Txn, job *Job) (_ bool, err error) {
		job.Rows.Low, err = t.reseal(table, job.Subject.Lane(), job.Rows.Low)
		return job.Rows.Low == 0, err
	}
}
