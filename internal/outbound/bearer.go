package outbound

import (
	"io"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// maxTokens is how many endpoints' and sources' tokens are kept.
	maxTokens = 8192
	// refusalPatience is how long the body of a 401 is read, in the hope of reusing its connection.
	refusalPatience = 100 * time.Millisecond
)

// Grant is all that decides how an endpoint or a source gets its tokens. Its requests share one token until the grant
// changes.
type Grant struct {
	Owner stamp.Stamp
	webhook.OAuth
	Env       webhook.Environment
	ByTenant  bool     // a tenant key set the token URL
	Identity  Identity // for the token server; the zero value is none
	Timeout   time.Duration
	UserAgent string
}

// Bearer adds a token to one goroutine's requests. After a 401 it sends a request once more, if it can get another
// token. A request that has a body must have GetBody. The failure to get a token is a *TokenError.
type Bearer struct {
	// Header takes the bare token, if it is set, in place of Authorization.
	Header string
	// Sent are the tokens that have gone out, which an answer could repeat.
	Sent []string

	source *tokenSource
	next   http.RoundTripper
}

// WithToken returns a transport that passes requests on to next, with a token of the grant.
func (t *Transports) WithToken(grant Grant, next http.RoundTripper) *Bearer {
	return &Bearer{
		next: next, source: t.tokens.get(grant.Owner, grant, func() *tokenSource { return t.newTokenSource(grant) }),
	}
}

// RoundTrip implements http.RoundTripper.
func (b *Bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := b.source.get(request.Context())
	if err != nil {
		return nil, err
	}
	response, err := b.send(request, token)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	renewed, err := b.source.get(request.Context())
	if err == nil && renewed == token {
		return response, nil
	}
	discard(response)
	if err != nil {
		return nil, err
	}
	return b.send(request, renewed)
}

func (b *Bearer) send(request *http.Request, token string) (response *http.Response, err error) {
	if request, err = rewound(request); err != nil {
		return nil, err
	}
	if b.Sent = append(b.Sent, token); b.Header != "" {
		request.Header.Set(b.Header, token)
	} else {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	switch response, err = b.next.RoundTrip(request); {
	case err == nil && response.StatusCode == http.StatusUnauthorized, opensWith(err, "401"):
		b.source.refused(token)
	case err == nil:
		b.source.accepted(token)
	}
	return response, err
}

func discard(response *http.Response) {
	defer time.AfterFunc(refusalPatience, func() { _ = response.Body.Close() }).Stop()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerHeader)
	_ = response.Body.Close()
}
