package cli

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/mask"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	callTimeout = 2 * time.Minute
	pollGap     = 250 * time.Millisecond
)

// connectionFlags are those of every command that uses the API.
type connectionFlags struct {
	URL    string `shared:"" group:"connection" default:"http://127.0.0.1:8787" placeholder:"URL" help:"The Chasqui server."`
	Key    string `shared:"" group:"connection" placeholder:"KEY" help:"An operator's or a tenant's key."`
	Tenant string `shared:"" group:"connection" placeholder:"ID" help:"The merchant. A tenant key needs none, nor does an id that only one tenant has."`
	jsonFlag
}

// session is what a command needs to call the API and to print the results.
type session struct {
	printer
	api    client.Client
	server string // its URL, fit to show
	tenant string // "" for an operator who named none
}

// ProvideSession is called by kong for each command that takes a session.
func (f *connectionFlags) ProvideSession(ctx context.Context, streams Streams) (*session, error) {
	address, err := webhook.ParseURL("--url", f.URL)
	if err != nil {
		return nil, err
	}
	if address.RawQuery != "" || address.ForceQuery {
		return nil, apperr.Invalid("--url", "is the server's address, and takes no query")
	}
	key := strings.TrimSpace(f.Key)
	if !webhook.IDSpelling.Allows(key) {
		return nil, errors.New(
			"set --key or CHASQUI_KEY to a key, which starts with chq_; a merchant gets one from the operator, who makes it with `chasqui keys create`")
	}
	// Following a redirect would turn a POST into a GET, which can succeed without doing anything.
	direct := &http.Client{Timeout: callTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	s := &session{
		printer: f.printer(streams), api: client.Client{URL: address.String(), Key: key, HTTP: direct},
		server: mask.URL(address.String()), tenant: f.Tenant,
	}
	if f.Tenant != "" {
		return s, webhook.TenantSpelling.Check("tenant", f.Tenant)
	}
	own, err := get[webhook.Key](ctx, s, "/v1/key", nil)
	s.tenant = own.Tenant
	return s, err
}

// ownPath returns a path below the session's tenant. It fails if an operator has named no tenant.
func (s *session) ownPath(segments ...string) (string, error) {
	if s.tenant == "" {
		return "", errors.New("name the merchant with --tenant or CHASQUI_TENANT, since this is an operator key")
	}
	return client.Tenant(s.tenant, segments...), nil
}

// listPath returns the path of the tenant's list or, without a tenant, of the list over all tenants.
func (s *session) listPath(list string) string {
	if s.tenant == "" {
		return "/v1/" + list
	}
	return client.Tenant(s.tenant, list)
}

// query holds a request's parameters. Empty ones are left out.
type query map[string]string

func (q query) encode() string {
	values := url.Values{}
	for name, value := range q {
		if value != "" {
			values.Set(name, value)
		}
	}
	return onlyIf(len(values) > 0, "?"+values.Encode())
}

func call[Response any](ctx context.Context, s *session, method, path string, body any) (Response, error) {
	result, err := client.Call[Response](ctx, s.api, method, path, body)
	if err != nil && ctx.Err() != nil {
		return result, errors.New("interrupted while waiting for the server's answer")
	}
	return result, explain(err, s.server)
}

func get[Response any](ctx context.Context, s *session, path string, q query) (Response, error) {
	return call[Response](ctx, s, http.MethodGet, path+q.encode(), nil)
}

// pause waits before the next poll, and reports false if ctx ended first.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollGap):
		return true
	}
}

// waitFor returns after the gap, or once ctx has ended.
func waitFor(ctx context.Context, gap time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(gap):
	}
}

// requestsAtOnce is how many requests a command has open at a time: enough to hide the network's delay, and few enough
// to leave the server room for its other callers.
const requestsAtOnce = 4

// inParallel calls work for each index below total, a few at a time, and reports progress as "3 of 9 <verb>".
// After an error it starts no more, and lets those under way finish, so that done is exact.
func (s *session) inParallel(
	ctx context.Context, total int, verb string, work func(i int) error,
) (done int, err error) {
	return s.manyInParallel(ctx, requestsAtOnce, total, verb, work)
}
