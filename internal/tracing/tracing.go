// Package tracing carries an event's W3C trace context from its publish to its attempts, and exports spans by OTLP.
// A span holds ids, counts and named causes, and never text from a payload, an answer, a header or a URL's path.
package tracing

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/chasqui-hooks/chasqui/internal/lib/version"
)

// flushTimeout is how long a collector can hold up a stop. Only tests change it.
var flushTimeout = 2 * time.Second

// Tracer makes a node's spans. A nil one makes none, and still passes a publisher's trace context on.
type Tracer struct {
	spans     trace.Tracer
	provider  *sdk.TracerProvider
	collector *collector
	hints     hints
}

// Start returns the tracer that the OTEL_* variables describe, or nil if they name no collector.
// A mistake in them only gets a warning, since a platform may set them for all its programs, and webhooks must still go
// out.
func Start(log *slog.Logger) *Tracer {
	to, err := readSettings()
	if err != nil {
		log.Warn("traces are not exported", "cause", err)
	}
	if to == nil {
		return nil
	}
	warn := func(err error) { log.Warn("an OTEL_* variable is not followed", "cause", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	// The error is about OTEL_RESOURCE_ATTRIBUTES, which the provider reads again and reports. The rest of the resource
	// is whole.
	node, _ := resource.New(context.Background(),
		resource.WithAttributes(attribute.String("service.name", "chasqui"),
			attribute.String("service.version", version.Number())),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	t := &Tracer{collector: newCollector(*to, log)}
	t.provider = sdk.NewTracerProvider(sdk.WithResource(node), sdk.WithBatcher(t.collector))
	t.spans = t.provider.Tracer("chasqui")
	log.Info("exporting traces", "collector", to.url.Host)
	return t
}

// Stop sends the spans that are waiting, and gives up on a collector that is slow to take them.
func (t *Tracer) Stop() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	t.collector.stopping.Store(true)
	if t.provider.Shutdown(ctx) != nil {
		t.collector.log.Warn("the collector did not take the last spans in time", "waited", flushTimeout.String())
	}
	t.collector.close()
}
