package reconcile

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/send"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const maxErrorText = 500

type asker Options

// ask makes one request to a provider.
func (a asker) ask(q store.Question) store.Reply {
	reply := store.Reply{Question: q}
	time.Sleep(time.Until(q.NotBefore))
	if time.Now().After(q.NotAfter) {
		reply.Error = "the node stalled before it could ask"
		return reply
	}
	p, err := provider.New(q.Source.Config.SourceSettings)
	if err != nil {
		reply.Error = err.Error()
		return reply
	}

	ctx, cancel := guard.WithTimeout(context.Background(), a.Timeout)
	defer cancel()
	client := guardedClient{a, q.Source.Tenant.Env}
	if q.PaymentID != "" {
		reply.Finding, err = p.Lookup(ctx, client, q.PaymentID)
	} else {
		reply.Page, err = p.CatchUp(ctx, client, q.Position, q.Source.CreatedAt(), q.At)
	}
	if failure, ok := errors.AsType[*provider.Failure](err); ok {
		reply.Error, reply.RetryAfter = webhook.ValidText(failure.Message, maxErrorText), failure.RetryAfter
	} else if err != nil {
		reply.Error = send.Describe(err, a.Timeout)
	}
	return reply
}

// guardedClient makes requests under the same address check as deliveries, and follows no redirect.
type guardedClient struct {
	asker
	env webhook.Environment
}

func (c guardedClient) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("User-Agent", c.UserAgent)
	response, err := c.Transports.For(guard.Target{URL: request.URL, Env: c.env}).RoundTrip(request)
	if err == nil && response.StatusCode < http.StatusOK { // the body of a 101 ignores the deadline
		err, response.Body = response.Body.Close(), http.NoBody
	}
	return response, err
}
