package store

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A browser's session, and the link that opens one, are tokens that stand for a key for a while,
// with that key's rights or fewer. Both are rows of the table sessions, and end with their key.
type tokenKind string

const (
	linkToken    tokenKind = "link"
	sessionToken tokenKind = "session"
)

var errSessionEnded = webhook.Errorf(webhook.CodeUnauthorized, "this link or session has ended")

func keyOwner(key webhook.Key) webhook.Tenant {
	return webhook.Tenant{Env: key.Environment, ID: key.Tenant}
}

func createToken(t *ledger.Txn, kind tokenKind, rights webhook.Key, life time.Duration) string {
	token := rand.Text()
	t.Exec("INSERT INTO sessions (hash, kind, key_id, tenant_id, name, scope, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
		hashToken(token), kind, rights.ID, rights.Tenant, rights.Name, rights.Scope, t.Now.Add(life).UnixMicro())
	return token
}

func rightsOf(r *ledger.Reader, kind tokenKind, token string) (rights webhook.Key, err error) {
	clock, err := r.ReadClock()
	if err != nil {
		return rights, err
	}
	err = r.Query(scanKeys(func(_ stamp.Stamp, key webhook.Key) { rights = key }),
		`SELECT k.ref, k.ahead, k.id, s.tenant_id, s.name, s.scope, k.revoked_at FROM sessions s CROSS JOIN keys k
		WHERE s.hash = $1 AND s.kind = $2 AND s.expires_at > $3 AND k.id = s.key_id AND k.revoked_at = 0`, hashToken(token), kind, clock.Now.UnixMicro())
	if err == nil && rights.ID == "" {
		err = errSessionEnded
	}
	return rights, err
}

func (s *Store) findRights(ctx context.Context, kind tokenKind, token string) (rights webhook.Key, err error) {
	err = s.Read(ctx, func(r *ledger.Reader) error {
		rights, err = rightsOf(r, kind, token)
		return err
	})
	return rights, err
}

// CreateLink returns a token that can be redeemed once for a session with the given rights.
func (s *Store) CreateLink(ctx context.Context, act ledger.Act, rights webhook.Key, life time.Duration) (token string, expiresAt webhook.Time, err error) {
	err = s.Write(ctx, ledger.LaneOfTenant(act.Tenant), func(t *ledger.Txn) error {
		token, expiresAt = createToken(t, linkToken, rights, life), webhook.Time(t.Now.Add(life))
		if detail := "scope " + string(rights.Scope); rights.IsOperator() {
			t.Audit(act, "console_link.create", rights.Name, detail)
		} else {
			t.Audit(act, "portal_link.create", rights.Tenant, detail)
		}
		return nil
	})
	return token, expiresAt, err
}

// RedeemLink uses a link up and returns a session's token.
func (s *Store) RedeemLink(ctx context.Context, link string, life time.Duration) (session string, err error) {
	rights, err := s.findRights(ctx, linkToken, link)
	if err != nil {
		return "", err
	}
	err = s.Write(ctx, ledger.LaneOfTenant(keyOwner(rights)), func(t *ledger.Txn) error {
		if _, err := rightsOf(&t.Reader, linkToken, link); err != nil { // another browser may have been quicker
			return err
		}
		t.Exec("DELETE FROM sessions WHERE hash = $1", hashToken(link))
		session = createToken(t, sessionToken, rights, life)
		return nil
	})
	return session, err
}

// CreateSession returns the token of a session with a key's rights.
func (s *Store) CreateSession(ctx context.Context, key webhook.Key, life time.Duration) (session string, err error) {
	err = s.Write(ctx, ledger.LaneOfTenant(keyOwner(key)), func(t *ledger.Txn) error {
		session = createToken(t, sessionToken, key, life)
		return nil
	})
	return session, err
}

// Session returns a session's rights.
func (s *Store) Session(ctx context.Context, session string) (webhook.Key, error) {
	return s.findRights(ctx, sessionToken, session)
}

// EndSession ends a session, if there is one.
func (s *Store) EndSession(ctx context.Context, session string) error {
	rights, err := s.Session(ctx, session)
	if webhook.CodeOf(err) == webhook.CodeUnauthorized {
		return nil
	} else if err != nil {
		return err
	}
	return s.Write(ctx, ledger.LaneOfTenant(keyOwner(rights)), func(t *ledger.Txn) error {
		t.Exec("DELETE FROM sessions WHERE hash = $1", hashToken(session))
		return nil
	})
}
