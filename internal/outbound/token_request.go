package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// TokenError is a request that was not made for want of a token. It has either Err or Problem.
type TokenError struct {
	Err     error  // why the token server gave no answer
	Problem string // what was wrong with its answer, in words that quote nothing of it

	status     int
	code       string // It is an error code of tokenAdvice, or empty.
	retryAfter time.Duration
}

func (e *TokenError) Error() string {
	if e.Err != nil {
		return "ask for a token: " + e.Err.Error()
	}
	return e.Problem
}

func (e *TokenError) Unwrap() error { return e.Err }

// IsClientRefused reports whether a request was not made because the token server refuses the OAuth client.
func IsClientRefused(err error) bool {
	token, ok := errors.AsType[*TokenError](err)
	return ok && (token.status == http.StatusUnauthorized || token.status == http.StatusForbidden ||
		token.status == http.StatusBadRequest && token.code != "")
}

// tokenAdvice has the error codes of RFC 6749. No other is repeated, since a server can write a secret there.
var tokenAdvice = map[string]string{
	"access_denied":          "check audience, and that the client is allowed that API",
	"invalid_client":         "check client_id and client_secret",
	"invalid_grant":          "check client_id and client_secret",
	"invalid_request":        "check token_url, scope and audience",
	"invalid_scope":          "check scope",
	"unauthorized_client":    "the client must be allowed the grant client_credentials",
	"unsupported_grant_type": "it must offer the grant client_credentials",
}

// tokenRequester asks one server for one client's tokens, one request at a time.
type tokenRequester struct {
	transports *Transports
	grant      Grant
	// styles are the ways to send the client's secret, with the one that worked last first.
	styles []oauth2.AuthStyle
	// unanswered is the transport's own error, which the library would wrap together with the URL.
	unanswered error
}

func (t *Transports) newTokenSource(grant Grant) *tokenSource {
	requester := &tokenRequester{
		transports: t, grant: grant, styles: []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams},
	}
	return &tokenSource{issue: requester.issue}
}

// issue tries the other style only after a refusal. The library would also do so after a timeout or a 503.
func (r *tokenRequester) issue() (issued, error) {
	ctx, cancel := context.WithTimeout(context.Background(), r.grant.Timeout)
	defer cancel()
	got, failure := r.ask(ctx, r.styles[0])
	if failure == nil {
		return got, nil
	}
	if slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}, failure.status) {
		got, again := r.ask(ctx, r.styles[1])
		if again == nil {
			slices.Reverse(r.styles)
			return got, nil
		}
		if again.Err != nil || again.code == "invalid_scope" { // That code shows that the secret was understood.
			failure = again
		}
	}
	return issued{}, failure
}

func (r *tokenRequester) ask(ctx context.Context, style oauth2.AuthStyle) (issued, *TokenError) {
	client := &http.Client{Transport: r, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	config := clientcredentials.Config{
		TokenURL: r.grant.TokenURL, ClientID: r.grant.ClientID, ClientSecret: r.grant.ClientSecret,
		Scopes: strings.Fields(r.grant.Scope), AuthStyle: style,
	}
	if r.grant.Audience != "" {
		config.EndpointParams = url.Values{"audience": {r.grant.Audience}}
	}
	r.unanswered = nil
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return issued{}, refusalOf(refusal)
	}
	switch {
	case r.unanswered != nil:
		return issued{}, &TokenError{Err: r.unanswered}
	case err != nil && ctx.Err() != nil:
		return issued{}, &TokenError{Err: ctx.Err()}
	case err != nil:
		return issued{}, &TokenError{
			Problem: "the token server's answer is not JSON with an access_token; check token_url",
		}
	case len(token.AccessToken) > webhook.MaxHeaderBytes || !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return issued{}, &TokenError{
			Problem: "the token server's access_token is too long for a header, or has control characters",
		}
	}
	return issued{token.AccessToken, max(time.Until(token.Expiry), 0)}, nil
}

func refusalOf(refusal *oauth2.RetrieveError) *TokenError {
	status := refusal.Response.StatusCode
	problem, code := fmt.Sprint("the token server answered ", status), ""
	switch advice, known := tokenAdvice[refusal.ErrorCode]; {
	case known:
		code = refusal.ErrorCode
		problem += " with " + code + "; " + advice
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		problem += "; " + tokenAdvice["invalid_client"]
	case status/100 == 3:
		problem += "; redirects are not followed, so give the final address as token_url"
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		problem += "; check token_url"
	case status/100 == 2:
		problem += " with an error in place of a token"
	}
	return &TokenError{
		Problem: problem, status: status, code: code,
		retryAfter: pace.RetryAfter(refusal.Response.Header.Get("Retry-After"), time.Now()),
	}
}

// RoundTrip sends the library's request through the guard.
func (r *tokenRequester) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", r.grant.UserAgent)
	target := Target{URL: request.URL, Env: r.grant.Env, ByTenant: r.grant.ByTenant}
	if r.grant.Identity.TLS != (webhook.TLS{}) {
		target.Identity = &r.grant.Identity
	}
	response, err := r.transports.For(target).RoundTrip(request)
	if r.unanswered = err; err != nil {
		return nil, err
	}
	// The library would read JSON that is labelled text/plain as a form, and fail on a broken Location.
	response.Header.Del("Content-Type")
	response.Header.Del("Location")
	return response, nil
}
