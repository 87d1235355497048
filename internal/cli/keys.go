package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// commandLine is the actor of what is done directly in the database.
var commandLine = webhook.Actor{ID: "cli", Name: "command line"}

type keysCommand struct {
	Create keysCreateCommand `cmd:"" help:"Create a key and print it. It cannot be shown again." example:"chasqui keys create --env live --name backend --scope publish"`
	List   keysListCommand   `cmd:"" help:"List the keys." example:"chasqui keys list --env live"`
	Revoke keysRevokeCommand `cmd:"" help:"End a key at once, on every node." example:"chasqui keys revoke key_01jq3v7d8k2m5n9p4r6s0t1w2x"`
}

type keysCreateCommand struct {
	databaseFlag
	Env       webhook.Environment `shared:"" default:"test" enum:"test,live" help:"test or live."`
	Name      string              `placeholder:"TEXT" help:"A name for lists and the audit log."`
	Scope     webhook.Scope       `default:"full" enum:"full,read,support,publish" help:"full, read, support, or for an operator key publish."`
	Tenant    string              `placeholder:"ID" xor:"owner" help:"Make a key for this merchant alone, not an operator's."`
	ExpiresIn *webhook.Duration   `placeholder:"DURATION" help:"How long the key works, such as 90d. By default it does not expire."`
	Shop      bool                `xor:"owner" help:"Make a key for your own shop's application, which puts orders and cannot change sources."`
	jsonFlag
}

func (c *keysCreateCommand) Run(ctx context.Context, streams Streams) error {
	if c.Shop {
		c.Tenant = webhook.ShopTenant
	}
	request := webhook.NewKey{Name: c.Name, Scope: c.Scope, ExpiresIn: c.ExpiresIn}
	if err := cmp.Or(request.Validate(c.Tenant),
		onlyIf(c.Tenant != "", webhook.TenantSpelling.Check("tenant", c.Tenant))); err != nil {
		return err
	}
	s, err := openOrCreate(ctx, c.DB, c.printer(streams))
	if err != nil {
		return err
	}
	defer s.Close()
	key, err := s.CreateKey(ctx,
		store.Action{Actor: commandLine, Tenant: webhook.Tenant{Env: c.Env, ID: c.Tenant}}, request)
	if err != nil {
		return err
	}
	return c.printer(streams).say(key, "%s", key.Token)
}

type keysListCommand struct {
	databaseFlag
	Env    []webhook.Environment `shared:"" default:"live,test" enum:"test,live" placeholder:"ENV" help:"test, live or both."`
	Tenant string                `placeholder:"ID" help:"Only this merchant's keys."`
	jsonFlag
}

var keyTable = table[webhook.Key]{
	header: []string{"KEY", "ENV", "TENANT", "SCOPE", "CREATED", "LAST USED", "EXPIRES", "REVOKED", "NAME"},
	cells: func(k webhook.Key) []string {
		return []string{
			k.ID, string(k.Environment), cmp.Or(k.Tenant, "(operator)"), string(k.Scope), k.CreatedAt.String(),
			relative(k.LastUsedAt), relative(k.ExpiresAt), relative(k.RevokedAt), k.Name,
		}
	},
	empty: "No keys. `chasqui keys create` makes one.",
}

func (c *keysListCommand) Run(ctx context.Context, streams Streams) error {
	s, err := openExisting(ctx, c.DB)
	if err != nil {
		return err
	}
	defer s.Close()
	return showPages(c.printer(streams), func(yield func(webhook.Page[webhook.Key], error) bool) {
		for _, env := range c.Env {
			read := pageReader[webhook.Key](func(after string, size uint) (webhook.Page[webhook.Key], error) {
				return s.Keys(ctx, webhook.Tenant{Env: env, ID: c.Tenant}, webhook.Paging{Limit: int(size), After: after})
			})
			for page, err := range read.pages(everything) {
				page.Next = "" // This command has no --after to offer.
				if !yield(page, err) {
					return
				}
			}
		}
	}, keyTable)
}

type keysRevokeCommand struct {
	ID string `arg:"" help:"The key's id, as the list shows it, or the key itself."`
	databaseFlag
	jsonFlag
}

func (c *keysRevokeCommand) Run(ctx context.Context, streams Streams) error {
	s, err := openExisting(ctx, c.DB)
	if err != nil {
		return err
	}
	defer s.Close()
	id := c.ID
	// The key itself is accepted, since whoever finds a leaked one may not know its id.
	if strings.HasPrefix(id, "chq_") {
		key, err := s.Authenticate(ctx, id)
		switch {
		case errors.Is(err, webhook.ErrKeyExpired): // Revoking it ends the problem that it is still sent.
		case apperr.CodeOf(err) == apperr.CodeUnauthorized:
			return errors.New("that key is not in this database, or is revoked already")
		case err != nil:
			return err
		}
		id = key.ID
	}
	if err := s.RevokeKey(ctx, store.Action{Actor: commandLine}, id); err != nil {
		return err
	}
	return c.printer(streams).say(struct {
		Revoked string `json:"revoked"`
	}{id}, "Revoked %s.", id)
}
