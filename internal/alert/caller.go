package alert

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const callTimeout = 10 * time.Second

// ParseChatURL reads the URL of a chat. It also refuses those that their service is known to answer with an error,
// which would otherwise show only when there is a problem to tell.
func ParseChatURL(field, text string) (*url.URL, error) {
	address, err := webhook.ParseURL(field, text)
	if err != nil {
		return nil, err
	}
	host, path := strings.ToLower(address.Hostname()), strings.ToLower(strings.TrimSuffix(address.Path, "/"))
	namesChat := strings.HasSuffix(path, "/sendmessage") && address.Query().Get("chat_id") != ""
	switch {
	case host == "api.telegram.org" && !namesChat:
		return nil, apperr.Invalid(field, "must end in /sendMessage?chat_id=ID for Telegram")
	case slices.Contains([]string{"discord.com", "discordapp.com"}, host) && !strings.HasSuffix(path, "/slack"):
		return nil, apperr.Invalid(field, "must have /slack at the end of its path for Discord")
	}
	return address, nil
}

// Caller requests the operator's own URLs. No merchant can set those, so they may be at any address.
type Caller struct {
	direct, proxied *outbound.Transports // proxied is nil without an egress proxy
	userAgent       string
}

// NewCaller returns a caller that keeps no connection, and so needs no closing. The proxy and the roots can be nil.
func NewCaller(proxy *outbound.Proxy, roots *x509.CertPool, userAgent string) Caller {
	c := Caller{direct: outbound.NewOperatorTransports(nil, roots), userAgent: userAgent}
	if proxy != nil {
		c.proxied = outbound.NewOperatorTransports(proxy, roots)
	}
	return c
}

// request is a POST of JSON or, without a body, a GET.
type request struct {
	url  *url.URL
	body []byte
	// needsProxy makes the request fail if the egress proxy is down. Otherwise it is then made directly.
	needsProxy bool
}

// statusError is an answer other than 2xx. It leaves out the body and the Location, which can echo the URL's secret.
type statusError struct {
	status     int
	retryAfter string
}

func (e *statusError) Error() string {
	if e.status >= http.StatusMultipleChoices && e.status < http.StatusBadRequest {
		return fmt.Sprintf("the answer was HTTP %d, and redirects are not followed; give the final URL", e.status)
	}
	return fmt.Sprintf("the answer was HTTP %d", e.status)
}

// askedPause is how long the other side of a failed call has asked to be left alone.
func askedPause(err error, now time.Time) time.Duration {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return min(pace.RetryAfter(refusal.retryAfter, now), longestPause)
	}
	return 0
}

// call tries the egress proxy first, which may be the only way out. If that makes no connection it calls directly,
// since a proxy that is down is itself news, and one that works may refuse a chat inside the operator's network.
// The error never holds the URL.
func (c Caller) call(ctx context.Context, r request) (err error) {
	if c.proxied != nil {
		err = c.callThrough(ctx, c.proxied, r)
	}
	failure, byProxy := errors.AsType[*outbound.ProxyError](err)
	if c.proxied == nil || byProxy && (!r.needsProxy || failure.Fault != outbound.ProxyUnusable) {
		err = c.callThrough(ctx, c.direct, r)
	}
	if _, answered := errors.AsType[*statusError](err); err == nil || answered {
		return err
	}
	return errors.New(outbound.DescribeFailure(err, callTimeout))
}

func (c Caller) callThrough(ctx context.Context, transports *outbound.Transports, r request) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	method, header := http.MethodGet, http.Header{"User-Agent": {c.userAgent}}
	if r.body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	sent, err := http.NewRequestWithContext(ctx, method, r.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	sent.Header = header
	client := http.Client{
		Transport: transports.For(outbound.Target{URL: r.url, Env: webhook.Live}),
		// A redirected POST becomes a GET, whose 200 would pass for a delivered alert.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(sent)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return &statusError{response.StatusCode, response.Header.Get("Retry-After")}
	}
	return nil
}
