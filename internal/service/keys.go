package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Lifetimes of browser sessions.
const (
	SessionLife = 12 * time.Hour
	LinkedLife  = 2 * time.Hour // of one that a portal link or a console link opened
)

// CreateKey makes a tenant key. Its answer is the only one that shows the token.
func (c Caller) CreateKey(ctx context.Context, tenant string, request webhook.NewKey) (webhook.Key, error) {
	act, err := c.act(Administer, tenant, "")
	if err := cmp.Or(err, request.Validate(tenant)); err != nil {
		return webhook.Key{}, err
	}
	return c.store.CreateKey(ctx, act, request)
}

// Keys lists the keys of a tenant or, for AllTenants, all of the environment's.
func (c Caller) Keys(
	ctx context.Context, tenant string, paging webhook.Paging,
) (page webhook.Page[webhook.Key], err error) {
	name, err := c.permitList(Inspect, tenant)
	if err != nil {
		return page, err
	}
	return c.store.Keys(ctx, name, paging)
}

// RevokeKey ends one of a tenant's keys.
func (c Caller) RevokeKey(ctx context.Context, tenant, id string) error {
	act, err := c.act(Administer, tenant, "")
	if err != nil {
		return err
	}
	return c.store.RevokeKey(ctx, act, id)
}

// CreatePortalLink returns a token that RedeemLink takes once. The session that it opens has
// a tenant key's rights, and ends if the caller's key is revoked or expires.
func (c Caller) CreatePortalLink(
	ctx context.Context, tenant string, request webhook.NewPortalLink,
) (token string, expiresAt webhook.Time, err error) {
	act, err := c.act(Administer, tenant, "")
	if err := cmp.Or(err, request.Validate(tenant)); err != nil {
		return "", expiresAt, err
	}
	rights := webhook.Key{
		ID: c.Key.ID, Tenant: tenant, Name: cmp.Or(request.Name, "portal"),
		Scope: cmp.Or(request.Scope, webhook.ScopeFull), Link: request.LinkOptions, ExpiresAt: c.Key.ExpiresAt,
	}
	return c.store.CreateLink(ctx, act, rights, cmp.Or(request.ExpiresIn, webhook.DefaultLinkLife).Std())
}

// CreateConsoleLink is CreatePortalLink for a member of staff, whose session has an operator key's rights.
func (c Caller) CreateConsoleLink(
	ctx context.Context, request webhook.NewConsoleLink,
) (token string, expiresAt webhook.Time, err error) {
	act, err := c.actOnAll()
	if err := cmp.Or(err, request.Validate()); err != nil {
		return "", expiresAt, err
	}
	rights := webhook.Key{
		ID: c.Key.ID, Name: request.Name, Scope: request.Scope, Link: request.LinkOptions, ExpiresAt: c.Key.ExpiresAt,
	}
	return c.store.CreateLink(ctx, act, rights, cmp.Or(request.ExpiresIn, webhook.DefaultLinkLife).Std())
}

// Link returns the rights that a portal link or a console link would give, and leaves it unused.
func (s *Service) Link(ctx context.Context, link string) (webhook.Key, error) {
	return s.store.Link(ctx, link)
}

// RedeemLink uses a link up, and returns a session. Only whoever gives the same secret again gets that session again.
func (s *Service) RedeemLink(
	ctx context.Context, link, browserSecret string,
) (session string, rights webhook.Key, err error) {
	if len(browserSecret) < len(rand.Text()) {
		browserSecret = rand.Text()
	}
	return s.store.RedeemLink(ctx, link, browserSecret, LinkedLife)
}

// SignIn returns the token of a session with a key's rights.
func (s *Service) SignIn(ctx context.Context, token string) (session string, err error) {
	caller, err := s.Authenticate(ctx, token)
	if err != nil {
		return "", err
	}
	if err := caller.check(Read, caller.Key.Tenant); err != nil {
		return "", err
	}
	return s.store.CreateSession(ctx, caller.Key, SessionLife)
}

// Resume returns the caller of a session.
func (s *Service) Resume(ctx context.Context, session string) (Caller, error) {
	return s.caller(s.store.Session(ctx, session))
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, session string) error {
	return s.store.EndSession(ctx, session)
}
