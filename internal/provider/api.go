package provider

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const jsonType = "application/json"

// Doer sends one request. It must follow no redirect, or the token could leave base_url.
type Doer interface {
	Do(*http.Request) (*http.Response, error)
}

// Failure is a question to a provider that settled nothing. Its text holds neither the token
// nor anything that the provider wrote.
type Failure struct {
	StatusCode int    // 0 if no request was made
	RetryAfter string // the header as it came
	Message    string
}

func (f *Failure) Error() string { return f.Message }

// api is a provider's API, by the settings in force.
type api struct{ webhook.Reconcile }

// answer is what a provider answered, of any status.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// get requests a route under base_url and reads at most limit bytes of the answer.
func (a *api) get(ctx context.Context, client Doer, route string, limit int64) (answer, error) {
	base, err := url.Parse(a.BaseURL)
	if err != nil {
		return answer{}, &Failure{Message: "reconcile.base_url is not a URL"}
	}
	// String percent-encodes the base's path; otherwise net/url would encode the whole path anew and lose the route's escapes.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base.String(), "/")+route, nil)
	if err != nil {
		return answer{}, &Failure{Message: "reconcile.base_url and reconcile.lookup_path do not make a URL"}
	}
	request.Header.Set("Accept", jsonType)
	request.Header.Set("User-Agent", "Chasqui")
	if a.TokenHeader == "" {
		request.Header.Set("Authorization", "Bearer "+a.Token)
	} else {
		request.Header.Set(a.TokenHeader, a.Token)
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	got := answer{status: response.StatusCode, header: response.Header}
	got.body, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case !got.succeeded(): // the status says more than a broken body does
	case err != nil:
		return answer{}, got.failure("the provider's answer broke off before its end")
	case int64(len(got.body)) > limit:
		return answer{}, got.failure("the provider's answer is larger than %d MiB", limit>>20)
	}
	return got, nil
}

func (a answer) succeeded() bool { return a.status >= 200 && a.status <= 299 }

func (a answer) failure(format string, args ...any) error {
	return &Failure{StatusCode: a.status, RetryAfter: a.header.Get("Retry-After"), Message: fmt.Sprintf(format, args...)}
}

// json returns the body of a successful answer.
func (a answer) json() (gjson.Result, error) {
	switch {
	case !a.succeeded():
		return gjson.Result{}, a.failure("the provider answered %d: %s", a.status, adviceFor(a.status))
	case len(a.body) == 0:
		return gjson.Result{}, a.failure("the provider answered %d with an empty body", a.status)
	case !wellFormed(a.body):
		return gjson.Result{}, a.failure("the provider's answer is not whole JSON: check reconcile.base_url if this goes on")
	}
	return gjson.ParseBytes(a.body), nil
}

// list returns the body of a successful answer and the entries of its array of that name.
func (a answer) list(name string) (gjson.Result, []gjson.Result, error) {
	body, err := a.json()
	if err != nil {
		return body, nil, err
	}
	entries := body.Get(name)
	if !entries.IsArray() {
		return body, nil, a.failure("the provider's answer has no list %q: check reconcile.base_url", name)
	}
	return body, entries.Array(), nil
}

// lag is how far the provider's clock is certainly behind ours, given our time before the request.
func (a answer) lag(now time.Time) time.Duration {
	date, err := http.ParseTime(a.header.Get("Date"))
	if lag := now.Sub(date); err == nil && lag >= time.Second { // Date has no fractions
		return lag
	}
	return 0
}

func adviceFor(status int) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "check reconcile.token and what it may read"
	case status == http.StatusNotFound:
		return "it does not know this payment or route; check that the token is of the right account and mode"
	case status == http.StatusTooManyRequests:
		return "too many requests; lower reconcile.rate_limit if this goes on"
	case status >= 500:
		return "it is failing or overloaded"
	case status >= 300 && status <= 399:
		return "redirects are not followed, so set reconcile.base_url to where the API is"
	default:
		return "check the source's reconcile settings"
	}
}
