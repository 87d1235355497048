package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A browser's session, and the link that opens one, are tokens that stand for a key for a while,
// with that key's rights or fewer. Both are rows of the table sessions, and end with their key.
type tokenKind string

const (
	linkToken    tokenKind = "link"
	sessionToken tokenKind = "session"
)

var errSessionEnded = apperr.Errorf(apperr.CodeUnauthorized, "this link or session has ended")

func keyOwner(key webhook.Key) webhook.Tenant {
	return webhook.Tenant{Env: key.Environment, ID: key.Tenant}
}

func storeToken(t *Txn, kind tokenKind, token string, rights webhook.Key, life time.Duration) string {
	t.Exec("INSERT INTO sessions (hash, kind, key_id, tenant_id, name, scope, locale, return_url, expires_at) "+
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
		hashToken(token), kind, rights.ID, rights.Tenant, rights.Name, rights.Scope, rights.Link.Locale,
		rights.Link.ReturnURL, t.Now.Add(life).UnixMicro())
	return token
}

func rightsOf(r *Reader, kind tokenKind, token string) (rights webhook.Key, err error) {
	clock, err := r.readClock()
	if err != nil {
		return rights, err
	}
	var link webhook.LinkOptions
	err = r.Query(scanKeys(func(_ stamp.Stamp, key webhook.Key) {
		rights, rights.Link = key, link
	}, &link.Locale, &link.ReturnURL),
		`SELECT k.ref, k.ahead, k.id, s.tenant_id, s.name, s.scope, k.revoked_at, k.expires_at, k.used_at,
			s.locale, s.return_url FROM sessions s CROSS JOIN keys k
		WHERE s.hash = $1 AND s.kind = $2 AND s.expires_at > $3 AND k.id = s.key_id AND k.revoked_at = 0`,
		hashToken(token), kind, clock.Now.UnixMicro())
	if err == nil && rights.ID == "" {
		err = errSessionEnded
	}
	if err = cmp.Or(err, rights.CheckExpiry(clock.Now)); err != nil {
		return webhook.Key{}, err
	}
	r.store.keyUses.note(&rights, clock.Now)
	return rights, nil
}

func (s *Store) findRights(ctx context.Context, kind tokenKind, token string) (rights webhook.Key, err error) {
	err = s.Read(ctx, func(r *Reader) error {
		rights, err = rightsOf(r, kind, token)
		return err
	})
	return rights, err
}

// CreateLink returns a token that can be redeemed once for a session with the given rights.
func (s *Store) CreateLink(
	ctx context.Context, act Action, rights webhook.Key, life time.Duration,
) (token string, expiresAt webhook.Time, err error) {
	type created struct {
		Token     string       `json:"token"`
		ExpiresAt webhook.Time `json:"expires_at"`
	}
	link, err := writeOnce(ctx, s, act, func(t *Txn) (created, error) {
		if detail := "scope " + string(rights.Scope); rights.IsOperator() {
			t.Audit(act, "console_link.create", rights.Name, detail)
		} else {
			t.Audit(act, "portal_link.create", rights.Tenant, detail)
		}
		end := t.Now.Add(life)
		if rights.CheckExpiry(end) != nil {
			end = rights.ExpiresAt.Std()
		}
		return created{storeToken(t, linkToken, rand.Text(), rights, life), webhook.Time(end)}, nil
	})
	return link.Token, link.ExpiresAt, err
}

// Link returns the rights that a link would give, and leaves it unused.
func (s *Store) Link(ctx context.Context, link string) (webhook.Key, error) {
	return s.findRights(ctx, linkToken, link)
}

// RedeemLink uses a link up and returns a session. Its token follows from the link and a secret of the browser's,
// so a browser that asks twice, as on a double click, gets the same session.
func (s *Store) RedeemLink(
	ctx context.Context, link, browserSecret string, life time.Duration,
) (session string, rights webhook.Key, err error) {
	session = hex.EncodeToString(hashToken(link + " " + browserSecret))
	if rights, err = s.Link(ctx, link); err == nil {
		err = s.Write(ctx, LaneOfTenant(keyOwner(rights)), func(t *Txn) error {
			if _, err := rightsOf(&t.Reader, linkToken, link); err != nil { // another request may have been quicker
				return err
			}
			t.Exec("DELETE FROM sessions WHERE hash = $1", hashToken(link))
			storeToken(t, sessionToken, session, rights, life)
			return nil
		})
	}
	if errors.Is(err, errSessionEnded) {
		rights, err = s.Session(ctx, session)
	}
	return session, rights, err
}

// CreateSession returns the token of a session with a key's rights.
func (s *Store) CreateSession(ctx context.Context, key webhook.Key, life time.Duration) (session string, err error) {
	err = s.Write(ctx, LaneOfTenant(keyOwner(key)), func(t *Txn) error {
		session = storeToken(t, sessionToken, rand.Text(), key, life)
		if key.IsOperator() {
			return nil
		}
		return t.spend(keyOwner(key), SignIns)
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
	if apperr.CodeOf(err) == apperr.CodeUnauthorized {
		return nil
	} else if err != nil {
		return err
	}
	return s.Write(ctx, LaneOfTenant(keyOwner(rights)), func(t *Txn) error {
		t.Exec("DELETE FROM sessions WHERE hash = $1", hashToken(session))
		return nil
	})
}
