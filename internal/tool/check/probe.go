package check

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/send"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxQuote is how many bytes of the receiver's text a report shows.
const maxQuote = 200

// A prober makes and sends the requests of one run, and keeps their answers.
type prober struct {
	url        *url.URL
	signer     signer
	timeout    time.Duration
	now        func() time.Time
	transports *guard.Transports

	mu      sync.Mutex
	answers []answer
}

type request struct {
	id, eventType string
	body          []byte
	at            time.Time
	signature     string
}

// An answer is what came of one request.
type answer struct {
	what      string // the request, as the subject of a sentence
	eventType string
	status    int    // 0 if none came
	text      string // why none came, where a redirect points, or the start of an error page
	took      time.Duration
	timedOut  bool
}

func (a answer) String() string {
	if a.status == 0 {
		return fmt.Sprintf("%s got no answer (%s)", a.what, a.text)
	}
	return strings.TrimSpace(fmt.Sprintf("%s got %d %s", a.what, a.status, a.text))
}

func answered(a answer) bool   { return a.status != 0 }
func accepted(a answer) bool   { return webhook.Succeeds(a.status) }
func redirected(a answer) bool { return a.status/100 == 3 }
func refused(a answer) bool    { return a.status >= http.StatusBadRequest }
func timedOut(a answer) bool   { return a.timedOut }

// notLost reports whether the event was taken, or keeps its attempts however often this answer comes.
func notLost(a answer) bool {
	always := engine.Progress{LastStatus: a.status, Repeats: math.MaxInt16}
	return answered(a) && engine.Judge(engine.Outcome{StatusCode: a.status, Progress: always, Endless: true}).Status != webhook.Failed
}

// event makes up an unsigned test event of that age, with new ids.
func (p *prober) event(eventType string, age time.Duration) request {
	envelope := webhook.Envelope{Data: json.RawMessage("{}"), Head: webhook.Head{
		ID: webhook.NewID("evt_check_"), Type: eventType, Timestamp: webhook.Time(p.now().Add(-age)), Environment: webhook.Test,
	}}
	if eventType != unknownType {
		payment := webhook.Resource{Type: webhook.PaymentResource, ID: webhook.NewID("pay_check_"), Version: new(int64(1))}
		status := "pending"
		switch eventType {
		case "payment.succeeded":
			status = "succeeded"
		case webhook.TypeReconciled:
			payment.Status = status
			envelope.Source = &webhook.Origin{ID: "src_check", Provider: "chasqui"}
		}
		envelope.Resource, envelope.Data = &payment, fmt.Appendf(nil, `{"id":%q,"status":%q}`, payment.ID, status)
	}
	body, _ := envelope.Bytes() // it holds nothing that can fail to encode
	return request{id: envelope.ID, eventType: eventType, body: body}
}

// sign signs with a clock that is ahead by skew.
func (p *prober) sign(r request, skew time.Duration) request {
	r.at = p.now().Add(skew)
	r.signature = p.signer.sign(r)
	return r
}

func (p *prober) send(ctx context.Context, what string, r request) answer {
	ctx, cancel := guard.WithTimeout(ctx, p.timeout)
	defer cancel()
	got := answer{what: what, eventType: r.eventType}
	started := p.now()
	response, err := p.post(ctx, r)
	got.took = p.now().Sub(started)
	if status := send.StatusDespite(err); status != 0 {
		got.status = status
	} else if err != nil {
		got.text, got.timedOut = send.Describe(err, p.timeout), errors.Is(err, context.DeadlineExceeded)
	} else {
		defer response.Body.Close()
		got.status = response.StatusCode
		if target, err := response.Location(); redirected(got) && err == nil {
			got.text = "to " + p.quote(withoutCredentials(target))
		} else if refused(got) {
			defer time.AfterFunc(time.Second, cancel).Stop() // The status has come, so a slow page is not waited for.
			got.text = p.quote(send.ReadText(response))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers = append(p.answers, got)
	return got
}

func (p *prober) post(ctx context.Context, r request) (*http.Response, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Accept", "*/*")
	post.Header.Set("Content-Type", "application/json")
	post.Header.Set("User-Agent", "Chasqui-Check")
	post.Header.Set("Webhook-Id", r.id)
	post.Header.Set("Webhook-Timestamp", strconv.FormatInt(r.at.Unix(), 10))
	if r.signature != "" {
		post.Header.Set("Webhook-Signature", r.signature)
	}
	if p.url.User != nil {
		post.Header.Set("Authorization", "Basic "+webhook.BasicCredentials(p.url.User))
	}
	return p.transports.For(guard.Target{URL: p.url}).RoundTrip(post)
}

// quote shortens the receiver's text. Debug pages echo settings and requests, so credentials are masked first.
func (p *prober) quote(text string) string {
	text = webhook.RequestSecrets{URL: p.url.String(), Keys: [][]byte{p.signer.key}}.MaskText(text, webhook.MaxResponse)
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return strconv.Quote(webhook.ValidText(text, maxQuote))
}
