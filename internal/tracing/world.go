package tracing

import (
	"context"
	"strconv"

	"go.opentelemetry.io/otel/trace"

	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// World returns a world whose attempts and requests to providers have spans.
func (t *Tracer) World(inner node.World) node.World {
	if t == nil {
		return inner
	}
	return world{inner, t}
}

type world struct {
	node.World
	tracer *Tracer
}

// call begins the span of something that this node asks of another server.
func (t *Tracer) call(name, traceParent string, tenant webhook.Tenant) (context.Context, trace.Span) {
	ctx, span := t.spans.Start(continuing(context.Background(), traceParent), name,
		trace.WithSpanKind(trace.SpanKindClient))
	setTenant(span, tenant)
	return ctx, span
}

// Send makes the attempt the parent of whatever the receiver does.
func (w world) Send(request outbound.Request, done func(webhook.Answer)) {
	ctx, span := w.tracer.call("attempt", request.TraceParent,
		webhook.Tenant{Env: request.Target.Env, ID: request.Tenant})
	setText(span, eventKey, request.EventID)
	setText(span, endpointKey, request.EndpointID)
	setText(span, hostKey, request.Target.URL.Hostname())
	request.TraceParent = traceParentOf(ctx)
	w.World.Send(request, func(answer webhook.Answer) {
		if answer.StatusCode != 0 {
			setStatus(span, answer.StatusCode)
		} else {
			_, cause := webhook.ReadResult(answer.Error)
			fail(span, string(cause))
		}
		span.End()
		done(answer)
	})
}

// Ask tells the provider nothing of the trace.
func (w world) Ask(request store.ProviderRequest, done func(payment.Result)) {
	name, traceParent, paymentID := "catch-up", "", request.Query.PaymentID
	if request.Query.Search != nil {
		name, paymentID = "search", ""
	} else if request.IsLookup() {
		name, traceParent = "lookup", w.tracer.hints.take(hintedPayment{request.Source.ID, paymentID})
	}
	_, span := w.tracer.call(name, traceParent, request.Source.Tenant)
	setText(span, sourceKey, request.Source.ID)
	setText(span, paymentKey, paymentID)
	w.World.Ask(request, func(answer payment.Result) {
		span.SetAttributes(requestsKey.Int(answer.Calls))
		switch failure := answer.Failure; {
		case failure == nil:
		case failure.StatusCode == 0:
			fail(span, "no_answer")
		case failure.StatusCode/100 == 2:
			fail(span, "unreadable")
		default:
			setStatus(span, failure.StatusCode)
		}
		span.End()
		done(answer)
	})
}

func setStatus(span trace.Span, status int) {
	if span.SetAttributes(statusKey.Int(status)); status/100 != 2 {
		fail(span, strconv.Itoa(status))
	}
}
