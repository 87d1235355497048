// Package courier posts webhooks from this machine to a URL that its user chose, for the tools that try a receiver.
package courier

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/echo"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxQuote is how many bytes of the receiver's text an answer keeps.
const maxQuote = 200

// A Courier posts to one URL. It is safe for concurrent use.
type Courier struct {
	Now func() time.Time // times the answers

	url        *url.URL
	timeout    time.Duration
	userAgent  string
	transports *outbound.Transports
}

// A Request is a signed webhook.
type Request struct {
	Header http.Header
	Query  url.Values // beside the URL's own
	Body   []byte
	Key    []byte // that signed it, to be masked in the answer
}

// An Answer is what came of one request.
type Answer struct {
	Status   int    // 0 if none came
	Text     string // why none came, where a redirect points, or the start of an error page
	Took     time.Duration
	TimedOut bool
}

// Accepted reports whether the receiver took the webhook.
func (a Answer) Accepted() bool { return webhook.Succeeds(a.Status) }

// String describes the answer so that it can follow the word "got", as in "got 404" or "got no answer (…)".
func (a Answer) String() string {
	if a.Status == 0 {
		return fmt.Sprintf("no answer (%s)", a.Text)
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s", a.Status, a.Text))
}

// New returns a courier that connects as the server does, but to any address, since its user chooses the URL.
func New(address *url.URL, timeout time.Duration, userAgent string) *Courier {
	anywhere := outbound.AddressPolicy{
		Allowed: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")},
	}
	return &Courier{
		Now: time.Now, url: address, timeout: timeout, userAgent: userAgent,
		transports: outbound.NewTransports(anywhere, nil, outbound.MaxIdle),
	}
}

// Close drops the idle connections.
func (c *Courier) Close() { c.transports.Close() }

// Address is the URL without its user, password and query.
func (c *Courier) Address() string { return withoutCredentials(c.url) }

func withoutCredentials(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath}).String()
}

// Post makes one attempt, and follows no redirect.
func (c *Courier) Post(ctx context.Context, r Request) Answer {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	started := c.Now()
	response, err := c.roundTrip(ctx, r)
	got := Answer{Took: c.Now().Sub(started), Status: outbound.StatusDespite(err)}
	if err != nil {
		if got.Status == 0 {
			got.Text, got.TimedOut = outbound.DescribeFailure(err, c.timeout), errors.Is(err, context.DeadlineExceeded)
		}
		return got
	}
	defer response.Body.Close()
	// The status has come, so a slow page is not waited for. Even a 200's is read, or its connection could not be kept.
	defer time.AfterFunc(time.Second, cancel).Stop()
	page := outbound.ReadText(response)
	got.Status = response.StatusCode
	if target, err := response.Location(); got.Status/100 == 3 && err == nil {
		got.Text = "to " + c.quote(withoutCredentials(target), r)
	} else if got.Status >= http.StatusBadRequest {
		got.Text = c.quote(detailOf(page), r)
	}
	return got
}

func (c *Courier) roundTrip(ctx context.Context, r Request) (*http.Response, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if len(r.Query) > 0 {
		post.URL.RawQuery = strings.TrimPrefix(post.URL.RawQuery+"&"+r.Query.Encode(), "&")
	}
	post.Header.Set("Accept", "*/*")
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", c.userAgent)
	maps.Copy(post.Header, r.Header)
	if c.url.User != nil {
		post.Header.Set("Authorization", "Basic "+webhook.BasicCredentials(c.url.User))
	}
	return c.transports.For(outbound.Target{URL: c.url}).RoundTrip(post)
}

// detailOf returns the detail of an RFC 9457 problem document, and any other text as it is. The quote is short, and the
// fields that come before the detail would fill it.
func detailOf(text string) string {
	var problem struct{ Title, Detail string }
	if json.Unmarshal([]byte(text), &problem) == nil && problem.Title != "" && problem.Detail != "" {
		return problem.Detail
	}
	return text
}

// quote shortens the receiver's text. Debug pages echo settings and requests, so credentials are masked first.
func (c *Courier) quote(text string, r Request) string {
	text = echo.Secrets{URL: c.url.String(), Keys: [][]byte{r.Key}}.MaskText(text, webhook.MaxResponse)
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return strconv.Quote(webhook.ValidText(text, maxQuote))
}
