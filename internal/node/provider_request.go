package node

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const maxErrorText = 500

// ProviderClient makes the requests to providers.
type ProviderClient struct {
	Transports *outbound.Transports
	Timeout    time.Duration // for a whole lookup, however many requests it takes
	UserAgent  string
}

// Ask makes one lookup or reads one page of catch-up.
func (o ProviderClient) Ask(ctx context.Context, request store.ProviderRequest) payment.Result {
	answer := payment.Result{Request: request.Request}
	p, err := catalog.New(request.Source.Config.SourceSettings)
	if err != nil {
		answer.Failure = &payment.Failure{Message: err.Error()}
		return answer
	}

	ctx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	client := &guardedClient{ProviderClient: o, env: request.Source.Tenant.Env}
	authorized := o.withToken(client, request.Source)
	if request.IsLookup() {
		answer.Finding, err = p.Lookup(ctx, authorized, request.Query)
	} else {
		listing := provider.Listing{
			Position: request.Position, Hurried: request.Hurried,
			Created: request.Source.CreatedAt.Std(), Now: request.StartAt,
		}
		answer.Page, err = p.CatchUp(ctx, authorized, listing)
		// A clock that has jumped far ahead makes the position look older than the provider's list reaches, and the
		// step would give up for good what the list still has. So the provider's own clock must confirm a gap.
		if answer.Page.Gap != "" && !client.date.IsZero() && listing.Now.Sub(client.date) > provider.Tolerance {
			listing.Now = client.date
			answer.Page, err = p.CatchUp(ctx, authorized, listing)
		}
	}
	answer.Calls = client.calls
	if failure, ok := errors.AsType[*provider.Failure](err); ok {
		answer.Failure = &payment.Failure{
			Message: webhook.ValidText(failure.Message, maxErrorText), StatusCode: failure.StatusCode,
			RetryAfter: failure.RetryAfter,
		}
	} else if err != nil {
		answer.Failure = &payment.Failure{
			Message: outbound.DescribeFailure(err, o.Timeout),
			Local:   errors.Is(err, context.Canceled) || outbound.IsLocal(err),
		}
		answer.Failure.ClientRefused, answer.Failure.Rest = outbound.IsClientRefused(err), o.Transports.Proxy.Rest()
	}
	return answer
}

// withToken returns a client that adds the source's OAuth token, if it uses one. All of the source's requests share
// that.
func (o ProviderClient) withToken(client *guardedClient, source *store.Source) provider.Doer {
	settings := webhook.ZeroIfNull(source.InForce.Reconcile)
	if settings.OAuth == nil {
		return client
	}
	grant := outbound.Grant{
		Owner: source.Ref, OAuth: *settings.OAuth, Env: client.env, Timeout: o.Timeout, UserAgent: o.UserAgent,
	}
	bearer := o.Transports.WithToken(grant, exchange(client.Do))
	bearer.Header = settings.TokenHeader
	return exchange(bearer.RoundTrip)
}

// exchange joins a provider.Doer and an http.RoundTripper, which differ only in their method's name.
type exchange func(*http.Request) (*http.Response, error)

func (e exchange) Do(request *http.Request) (*http.Response, error) { return e(request) }

func (e exchange) RoundTrip(request *http.Request) (*http.Response, error) { return e(request) }

// Client returns a client for one goroutine's requests to the providers of an environment.
func (o ProviderClient) Client(env webhook.Environment) provider.Doer {
	return &guardedClient{ProviderClient: o, env: env}
}

// guardedClient makes requests under the same address check as deliveries, and follows no redirect.
type guardedClient struct {
	ProviderClient
	env   webhook.Environment
	calls int
	date  time.Time // by the provider's clock, of its last answer; zero if that had no header Date
}

func (c *guardedClient) Do(request *http.Request) (*http.Response, error) {
	c.calls++
	request.Header.Set("User-Agent", c.UserAgent)
	response, err := c.Transports.For(outbound.Target{URL: request.URL, Env: c.env}).RoundTrip(request)
	if err == nil {
		c.date, _ = http.ParseTime(response.Header.Get("Date"))
	}
	return response, err
}
