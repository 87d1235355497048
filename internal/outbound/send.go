// Package outbound makes every request that leaves Chasqui. It decides which addresses may be called and enforces
// that when it connects, keeps the connections with their TLS identities, OAuth tokens and proxy, and makes an
// attempt: it signs the event, posts it and reads the answer.
package outbound

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/echo"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// maxDrain is how much of an answer is read in the hope of reusing its connection.
	maxDrain = 64 << 10
	// bodyPatience is how long an answer's body may take once its status has decided the attempt.
	bodyPatience = time.Second
)

// Request is all that one attempt needs.
type Request struct {
	Target          Target
	Headers         webhook.Headers
	Grant           *Grant          // nil sends no token
	Format          *signing.Format // nil means the standard one
	Keys            [][]byte
	Timeout         time.Duration
	EventID, Tenant string
	EndpointID      string
	TraceParent     string // "" sends none
	signing.Content
}

func (r Request) tenant() webhook.Tenant { return webhook.Tenant{Env: r.Target.Env, ID: r.Tenant} }

// Sender makes attempts over guarded connections.
type Sender struct {
	Transports *Transports
	UserAgent  string
}

// Send makes the attempt. It has no context, because a stop lets attempts finish.
func (s Sender) Send(r Request) webhook.Answer {
	ctx, cancel := context.WithTimeout(withTenant(context.Background(), r.tenant()), r.Timeout)
	defer cancel()
	response, tokens, err := s.post(ctx, r)
	if status := StatusDespite(err); status != 0 {
		return webhook.Answer{StatusCode: status}
	}
	if err != nil {
		return s.unanswered(r, err)
	}
	defer response.Body.Close()

	answer := webhook.Answer{StatusCode: response.StatusCode, RetryAfter: response.Header.Get("Retry-After")}
	if response.StatusCode/100 == 3 {
		answer.Location = r.secrets(tokens).MaskLocation(response.Header.Get("Location"))
	}
	if response.Body != http.NoBody {
		defer time.AfterFunc(bodyPatience, cancel).Stop()
		answer.Response = r.secrets(tokens).MaskText(ReadText(response), webhook.MaxResponse)
	}
	answer.Challenged = isChallenge(response.Header, answer.Response)
	return answer
}

func (s Sender) unanswered(r Request, err error) webhook.Answer {
	answer := webhook.Answer{
		Error: r.describe(err), TimedOut: timedOut(err), Local: IsLocal(err),
		Forbidden: IsProxyFault(err, TargetForbidden),
	}
	if proxy := s.Transports.Proxy; IsProxyFault(err, ProxyUnusable) {
		answer.Repeated, answer.Rest = !proxy.DueForReport(), proxy.Rest()
	}
	return answer
}

// post also returns the OAuth tokens that it has sent.
func (s Sender) post(ctx context.Context, r Request) (response *http.Response, tokens []string, err error) {
	transport, request := s.Transports.For(r.Target), s.request(ctx, r)
	if r.Grant == nil {
		response, err = transport.RoundTrip(request)
		return response, nil, err
	}
	grant := *r.Grant
	grant.Timeout, grant.UserAgent = r.Timeout, s.UserAgent
	bearer := s.Transports.WithToken(grant, transport)
	response, err = bearer.RoundTrip(request)
	return response, bearer.Sent, err
}

func (s Sender) request(ctx context.Context, r Request) *http.Request {
	header := http.Header{
		"Accept":       {"*/*"}, // Some firewalls refuse a request without it.
		"Content-Type": {r.ContentType},
		"User-Agent":   {s.UserAgent},
	}
	if r.TraceParent != "" {
		header.Set("Traceparent", r.TraceParent)
	}
	for name, value := range r.ProviderHeaders {
		if header.Get(name) == "" {
			header.Set(name, value)
		}
	}
	if user := r.Target.URL.User; user != nil {
		header.Set("Authorization", "Basic "+webhook.BasicCredentials(user))
	}
	for name, value := range r.Headers {
		header.Set(name, value)
	}
	attempt := signing.Attempt{
		EventID: r.EventID, EventType: r.EventType, Tenant: r.tenant(), At: time.Now(),
	}
	cmp.Or(r.Format, signing.Standard).Sign(header, attempt, r.Body, r.Keys)
	body := func() (io.ReadCloser, error) {
		if len(r.Body) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(r.Body)), nil
	}
	request := &http.Request{
		Method: http.MethodPost, URL: r.Target.URL, Header: header, ContentLength: int64(len(r.Body)), GetBody: body,
	}
	request.Body, _ = body()
	return request.WithContext(ctx)
}

func (r Request) secrets(tokens []string) echo.Secrets {
	secrets := echo.Secrets{URL: r.Target.URL.String(), Headers: r.Headers, Keys: r.Keys}
	if r.Grant != nil {
		secrets.OAuth = append([]string{r.Grant.ClientSecret}, tokens...)
	}
	return secrets
}

// ReadText returns the start of an answer's body, or what came of one that broke off. It reads past
// what is kept, so that a secret which lies across that limit can be masked.
func ReadText(response *http.Response) string {
	var body io.Reader = response.Body
	// Some servers compress although nobody asked them to.
	if strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		inflated, err := gzip.NewReader(io.LimitReader(body, maxDrain))
		if err != nil {
			return ""
		}
		body = inflated
	}
	text, _ := io.ReadAll(io.LimitReader(body, webhook.MaxResponse+webhook.MaxHeaderBytes))
	_, _ = io.CopyN(io.Discard, response.Body, maxDrain)
	return string(text)
}
