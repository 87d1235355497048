package store

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A pass is a token that stands for a key, with that key's rights or fewer, for a while.
type passKind string

const (
	linkPass    passKind = "link"
	sessionPass passKind = "session"
)

var errUnknownPass = webhook.Errorf(webhook.CodeUnauthorized, "this link or session has ended")

func keyOwner(key webhook.Key) webhook.Tenant {
	return webhook.Tenant{Env: key.Environment, ID: key.Tenant}
}

func (t *txn) createPass(kind passKind, rights webhook.Key, life time.Duration) string {
	token := rand.Text()
	t.Exec("INSERT INTO passes (hash, kind, key_id, tenant_id, name, scope, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
		hashToken(token), kind, rights.ID, rights.Tenant, rights.Name, rights.Scope, t.now+life.Microseconds())
	return token
}

func (r *reader) pass(kind passKind, token string) (rights webhook.Key, err error) {
	now, err := r.currentTime()
	if err != nil {
		return rights, err
	}
	r.Query(scanKeys(func(_ Stamp, key webhook.Key) { rights = key }),
		`SELECT k.ref, k.id, p.tenant_id, p.name, p.scope, k.revoked_at FROM passes p CROSS JOIN keys k
		WHERE p.hash = $1 AND p.kind = $2 AND p.expires_at > $3 AND k.id = p.key_id AND k.revoked_at = 0`, hashToken(token), kind, now)
	if err = r.Flush(); err == nil && rights.ID == "" {
		err = errUnknownPass
	}
	return rights, err
}

// CreateLink returns a token that can be redeemed once for a session with the given rights.
func (s *Store) CreateLink(ctx context.Context, act Act, rights webhook.Key, life time.Duration) (token string, expiresAt webhook.Time, err error) {
	err = s.write(ctx, laneOfTenant(act.Tenant), func(t *txn) error {
		token, expiresAt = t.createPass(linkPass, rights, life), timeOf(t.now+life.Microseconds())
		t.audit(act, "portal_link.create", act.Tenant.ID, "scope "+string(rights.Scope))
		return nil
	})
	return token, expiresAt, err
}

// RedeemLink uses a link up and returns a session's token.
func (s *Store) RedeemLink(ctx context.Context, link string, life time.Duration) (session string, err error) {
	rights, err := s.findPass(ctx, linkPass, link)
	if err != nil {
		return "", err
	}
	err = s.write(ctx, laneOfTenant(keyOwner(rights)), func(t *txn) error {
		if _, err := t.pass(linkPass, link); err != nil { // another browser may have been quicker
			return err
		}
		t.Exec("DELETE FROM passes WHERE hash = $1", hashToken(link))
		session = t.createPass(sessionPass, rights, life)
		return nil
	})
	return session, err
}

// CreateSession returns the token of a session with a key's rights.
func (s *Store) CreateSession(ctx context.Context, key webhook.Key, life time.Duration) (session string, err error) {
	err = s.write(ctx, laneOfTenant(keyOwner(key)), func(t *txn) error {
		session = t.createPass(sessionPass, key, life)
		return nil
	})
	return session, err
}

// Session returns a session's rights.
func (s *Store) Session(ctx context.Context, session string) (webhook.Key, error) {
	return s.findPass(ctx, sessionPass, session)
}

// EndSession ends a session, if there is one.
func (s *Store) EndSession(ctx context.Context, session string) error {
	rights, err := s.Session(ctx, session)
	if webhook.CodeOf(err) == webhook.CodeUnauthorized {
		return nil
	} else if err != nil {
		return err
	}
	return s.write(ctx, laneOfTenant(keyOwner(rights)), func(t *txn) error {
		t.Exec("DELETE FROM passes WHERE hash = $1", hashToken(session))
		return nil
	})
}

func (s *Store) findPass(ctx context.Context, kind passKind, token string) (rights webhook.Key, err error) {
	err = s.read(ctx, func(r *reader) error {
		rights, err = r.pass(kind, token)
		return err
	})
	return rights, err
}
