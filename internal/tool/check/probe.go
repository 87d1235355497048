package check

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/tool/courier"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A prober makes and sends the requests of one run, and keeps their answers.
type prober struct {
	courier *courier.Courier
	signer  courier.Signer
	recipe  signing.Recipe
	now     func() time.Time

	mu      sync.Mutex
	answers []answer
}

type request struct {
	courier.Request
	id, eventType string
}

// An answer is what came of one request.
type answer struct {
	what      string // the request, as the subject of a sentence
	eventType string
	courier.Answer
}

func (a answer) String() string { return a.what + " got " + a.Answer.String() }

func answered(a answer) bool   { return a.Status != 0 }
func accepted(a answer) bool   { return webhook.Succeeds(a.Status) }
func redirected(a answer) bool { return a.Status/100 == 3 }
func refused(a answer) bool    { return a.Status >= http.StatusBadRequest }
func timedOut(a answer) bool   { return a.TimedOut }

// notLost reports whether this answer is a success, or one after which the sender goes on retrying however often it
// comes. An answer that ends the delivery early loses the event.
func notLost(a answer) bool {
	always := delivery.Progress{LastStatus: a.Status, Repeats: math.MaxInt16}
	verdict := delivery.Judge(delivery.Outcome{
		StatusCode: a.Status, Progress: always, Schedule: webhook.DefaultSchedule,
	})
	return answered(a) && verdict.Status != webhook.Failed
}

// event makes up an unsigned test event of that age, with new ids.
func (p *prober) event(eventType string, age time.Duration) request {
	envelope := webhook.Envelope{Data: json.RawMessage("{}"), Head: webhook.Head{
		ID: webhook.NewID("evt_check_"), Type: eventType, Timestamp: webhook.Time(p.now().Add(-age)),
		Environment: webhook.Test,
	}}
	if eventType != unknownType {
		payment := webhook.Resource{
			Type: webhook.PaymentResource, ID: webhook.NewID("pay_check_"),
			Version: new(webhook.NextVersion(0, p.now())),
		}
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
	return requestOf(envelope)
}

func requestOf(envelope webhook.Envelope) request {
	body, _ := envelope.Bytes() // it holds nothing that can fail to encode
	return request{id: envelope.ID, eventType: envelope.Type, Request: courier.Request{Body: body}}
}

// sign signs with a clock that is ahead by skew.
func (p *prober) sign(r request, skew time.Duration) request {
	return signWith(p.signer, r, p.now().Add(skew))
}

func signWith(signer courier.Signer, r request, at time.Time) request {
	attempt := signing.Attempt{
		EventID: r.id, EventType: r.eventType, Tenant: webhook.Tenant{Env: webhook.Test, ID: "check"}, At: at,
	}
	r.Request, _ = signer.Write(r.Body, attempt, userAgent) // An event that the check has written can be read again.
	return r
}

func (p *prober) send(ctx context.Context, what string, r request) answer {
	got := answer{what: what, eventType: r.eventType, Answer: p.courier.Post(ctx, r.Request)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers = append(p.answers, got)
	return got
}

func (p *prober) sendAtOnce(ctx context.Context, what string, requests []request) []answer {
	answers := make([]answer, len(requests))
	var senders sync.WaitGroup
	for i, r := range requests {
		senders.Go(func() { answers[i] = p.send(ctx, what+" sent at once", r) })
	}
	senders.Wait()
	return answers
}
