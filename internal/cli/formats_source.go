package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// formatFlags are those of a tool that can work with any format.
type formatFlags struct {
	Format string `placeholder:"NAME" help:"How webhooks are written and signed: standard, which is the default, svix, a file.json, or a format of the server at --url, which needs --key."`
	connectionFlags
}

// loadFormat returns a built-in format, the one in a file, or one of the server's. Only the last needs a key.
func (f *connectionFlags) loadFormat(ctx context.Context, streams Streams, name string) (*signing.Format, error) {
	if builtIn := signing.BuiltInFormat(name); builtIn != nil {
		return builtIn, nil
	}
	read := f.fetchFormat
	if strings.HasSuffix(name, ".json") {
		read = func(ctx context.Context, streams Streams, file string) (webhook.Format, error) {
			return readSettings[webhook.Format](ctx, file, streams.In)
		}
	}
	found, err := read(ctx, streams, name)
	if err != nil {
		return nil, err
	}
	return signing.NewFormat(found.FormatSettings)
}

// fetchFormat asks the server. A tenant key cannot read formats by name, so it goes through an endpoint that has it.
func (f *connectionFlags) fetchFormat(ctx context.Context, streams Streams, name string) (webhook.Format, error) {
	s, err := f.ProvideSession(ctx, streams)
	if err := cmp.Or(webhook.IDSpelling.Check("format", name), err); err != nil {
		return webhook.Format{}, err
	}
	found, err := callAt[webhook.Format](ctx, s, http.MethodGet, formatArgument{name}, "", nil)
	if statusOf(err) != http.StatusForbidden || s.tenant == "" {
		return found, err
	}
	for page, err := range pagesAt[webhook.Endpoint](ctx, s, s.listPath("endpoints"), query{}).pages(everything) {
		if err != nil {
			return webhook.Format{}, err
		}
		for _, e := range page.Data {
			if e.Format == name {
				return get[webhook.Format](ctx, s, client.Tenant(s.tenant, "endpoints", e.ID, "format"), nil)
			}
		}
	}
	return webhook.Format{}, fmt.Errorf(
		"none of your endpoints has the format %s; `chasqui endpoints show` names an endpoint's format", name)
}
