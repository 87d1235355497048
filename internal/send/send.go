// Package send makes one attempt: it signs the event, posts it and reads the answer.
package send

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// maxDrain is how much of an answer is read in the hope of reusing its connection.
	maxDrain = 64 << 10
	// bodyPatience is how long an answer's body may take once its status has decided the attempt.
	bodyPatience = time.Second
	// shortestSecret keeps header values such as "1" from being masked all over an answer.
	shortestSecret = 6
)

// Request is all that one attempt needs.
type Request struct {
	Target      guard.Target
	Headers     webhook.Headers
	Keys        [][]byte
	Timeout     time.Duration
	EventID     string
	Body        []byte
	ContentType string
}

// Sender makes attempts over guarded connections.
type Sender struct {
	Transports *guard.Transports
	UserAgent  string
}

// Send makes the attempt. It has no context, because a stop lets attempts finish.
func (s Sender) Send(r Request) webhook.Answer {
	ctx, cancel := guard.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	response, err := s.Transports.For(r.Target).RoundTrip(s.request(r).WithContext(ctx))
	if err != nil {
		return webhook.Answer{Error: Describe(err, r.Timeout), TimedOut: timedOut(err)}
	}
	defer response.Body.Close()

	answer := webhook.Answer{StatusCode: response.StatusCode, RetryAfter: response.Header.Get("Retry-After")}
	if response.StatusCode/100 == 3 {
		answer.Location = r.keep(response.Header.Get("Location"), webhook.MaxURL)
	}
	// After a 101 the body is the bare connection, which no context can interrupt.
	if response.Body != http.NoBody && response.StatusCode >= http.StatusOK {
		defer time.AfterFunc(bodyPatience, cancel).Stop()
		// A body that breaks off changes nothing, and what came of it is kept.
		text, _ := io.ReadAll(io.LimitReader(response.Body, webhook.MaxResponse+webhook.MaxHeaderBytes))
		_, _ = io.CopyN(io.Discard, response.Body, maxDrain)
		answer.Response = r.keep(string(text), webhook.MaxResponse)
	}
	return answer
}

func (s Sender) request(r Request) *http.Request {
	now := time.Now()
	header := http.Header{
		"Content-Type":      {r.ContentType},
		"User-Agent":        {s.UserAgent},
		"Webhook-Id":        {r.EventID},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		"Webhook-Signature": {webhook.Sign(r.EventID, now, r.Body, r.Keys...)},
	}
	if credentials := r.basicCredentials(); credentials != "" {
		header.Set("Authorization", "Basic "+credentials)
	}
	for name, value := range r.Headers {
		header.Set(name, value)
	}
	body := func() (io.ReadCloser, error) {
		if len(r.Body) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(r.Body)), nil
	}
	request := &http.Request{Method: http.MethodPost, URL: r.Target.URL, Header: header, ContentLength: int64(len(r.Body)), GetBody: body}
	request.Body, _ = body()
	return request
}

func (r Request) basicCredentials() string {
	user := r.Target.URL.User
	if user == nil {
		return ""
	}
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

// keep makes a receiver's text fit to store. Error pages often echo the request, so the endpoint's
// credentials are masked in it.
func (r Request) keep(text string, limit int) string {
	password, _ := r.Target.URL.User.Password()
	secrets := []string{r.basicCredentials(), password}
	for _, key := range r.Keys {
		secrets = append(secrets, base64.StdEncoding.EncodeToString(key))
	}
	for _, value := range r.Headers {
		secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
	}
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, webhook.Mask)
		}
	}
	return webhook.ValidText(text, limit)
}
