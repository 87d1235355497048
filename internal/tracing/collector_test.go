package tracing_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/tracing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func makeSpan(t *testing.T, tracer *tracing.Tracer) {
	tracer.Publish(t.Context(), webhook.Tenant{Env: webhook.Live, ID: "shop"}).End(nil, nil)
}

// exportOne makes one span under the environment's settings, stops, and returns the log.
func exportOne(t *testing.T) string {
	var log servertest.Output
	tracer := tracing.Start(log.Logger())
	makeSpan(t, tracer)
	tracer.Stop()
	return log.String()
}

func TestNothingIsExported(t *testing.T) {
	for _, c := range []struct{ name, value, warning string }{
		{"EXPORTER_OTLP_ENDPOINT", "", ""},
		{"SDK_DISABLED", "TRUE", ""},
		{"TRACES_EXPORTER", "none", ""},
		{"TRACES_EXPORTER", "zipkin", "must be otlp or none"},
		{"EXPORTER_OTLP_PROTOCOL", "grpc", "must be http/protobuf"},
		{"EXPORTER_OTLP_TRACES_PROTOCOL", "http/json", "must be http/protobuf"},
		{"EXPORTER_OTLP_ENDPOINT", "private:4318", "must be a URL"},
		{"EXPORTER_OTLP_HEADERS", "Bearer private", "must be name=value"},
		{"EXPORTER_OTLP_HEADERS", "key=private%0A", "must be name=value"},
		{"EXPORTER_OTLP_TRACES_HEADERS", "key=private%", "must be name=value"},
		{"EXPORTER_OTLP_TIMEOUT", "10s", "must be a number of milliseconds"},
		{"EXPORTER_OTLP_COMPRESSION", "zstd", "must be gzip or none"},
		{"EXPORTER_OTLP_CERTIFICATE", "private.pem", "must name a readable file"},
		{"EXPORTER_OTLP_CLIENT_KEY", "private.pem", "must name readable files"},
	} {
		t.Run(c.name+"="+c.value, func(t *testing.T) {
			collect(t, nil)
			setenv(t, c.name, c.value)
			var log servertest.Output
			if tracing.Start(log.Logger()) != nil {
				t.Error("there is a tracer")
			}
			if text := log.String(); c.warning == "" && text != "" || c.warning != "" &&
				!strings.Contains(text, "OTEL_"+c.name+" "+c.warning) || strings.Contains(text, "private") {
				t.Errorf("the log is %q", text)
			}
		})
	}
}

func TestWithoutATracerNothingIsAllocated(t *testing.T) {
	var tracer *tracing.Tracer
	ctx, header, entries := t.Context(), http.Header{}, make([]webhook.Entry, 1)
	if count := testing.AllocsPerRun(100, func() {
		intake := tracer.Publish(tracing.WithParent(ctx, header), webhook.Tenant{})
		intake.Mark(entries)
		intake.End(nil, nil)
		tracer.Receive(webhook.Tenant{}, "source", entries).End(nil, nil)
	}); count != 0 {
		t.Errorf("%v allocations", count)
	}
}

func TestTheVariablesAreFollowed(t *testing.T) {
	c := collect(t, nil)
	setenv(t, "TRACES_EXPORTER", "console, otlp", "EXPORTER_OTLP_PROTOCOL", "http/protobuf", "EXPORTER_OTLP_HEADERS",
		"Authorization=Basic%20a+b== , X-Team=pay,")
	exportOne(t)
	setenv(t, "EXPORTER_OTLP_ENDPOINT", c.URL+"/base/", "SERVICE_NAME", "hooks", "RESOURCE_ATTRIBUTES",
		"region=lima,broken", "EXPORTER_OTLP_COMPRESSION", "gzip")
	if log := exportOne(t); strings.Count(log, "is not followed") != 1 {
		t.Errorf("the log is %q", log)
	}
	setenv(t, "EXPORTER_OTLP_TRACES_ENDPOINT", c.URL+"/own?a=1", "EXPORTER_OTLP_TRACES_HEADERS", "X-Team=traces")
	exportOne(t)

	c.named(t, "publish", 3)[1].want(t, "service.name", "hooks", "region", "lima")
	for i, want := range []string{
		"/v1/traces|Basic a+b==|pay|", "/base/v1/traces|Basic a+b==|pay|gzip", "/own?a=1||traces|gzip",
	} {
		r := c.asked()[i]
		got := strings.Join([]string{
			r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Team"), r.Header.Get("Content-Encoding"),
		}, "|")
		if got != want || r.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("got %s and %v, want %s", got, r.Header, want)
		}
	}
}

func TestMutualTLS(t *testing.T) {
	c := newCollector(t, nil)
	c.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	c.StartTLS()
	setenv(t, "EXPORTER_OTLP_ENDPOINT", c.URL)
	if log := exportOne(t); !strings.Contains(log, "TLS: ") {
		t.Errorf("without the authority, the log is %q", log)
	}
	write := func(kind string, der []byte) string {
		name := filepath.Join(t.TempDir(), "file.pem")
		servertest.Must(t, os.WriteFile(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return name
	}
	key, err := x509.MarshalPKCS8PrivateKey(c.TLS.Certificates[0].PrivateKey)
	servertest.Must(t, err)
	certificate := write("CERTIFICATE", c.Certificate().Raw)
	setenv(t, "EXPORTER_OTLP_CERTIFICATE", certificate, "EXPORTER_OTLP_CLIENT_CERTIFICATE", certificate,
		"EXPORTER_OTLP_CLIENT_KEY", write("PRIVATE KEY", key))
	exportOne(t)
	c.named(t, "publish", 1)
}

func TestABusyCollectorIsAskedAgain(t *testing.T) {
	c := collect(t, func(n int, w http.ResponseWriter, _ *http.Request) bool {
		if n == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return n == 1
	})
	setenv(t, "BSP_MAX_EXPORT_BATCH_SIZE", "1")
	var log servertest.Output
	tracer := tracing.Start(log.Logger())
	makeSpan(t, tracer)
	servertest.Eventually(t, "the batch is sent again", func() bool { return len(c.asked()) == 2 })
	tracer.Stop()
	if c.named(t, "publish", 1); strings.Contains(log.String(), "WARN") {
		t.Errorf("the log is %q", log.String())
	}
}

func TestAFailingCollectorGetsOneWarningWithoutSecrets(t *testing.T) {
	elsewhere := collect(t, nil)
	for cause, answer := range map[string]http.HandlerFunc{
		"HTTP 401": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Key"), http.StatusUnauthorized)
		},
		"HTTP 307": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"reset: ":  func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		c := collect(t, func(_ int, w http.ResponseWriter, r *http.Request) bool { answer(w, r); return true })
		setenv(t, "EXPORTER_OTLP_TRACES_ENDPOINT",
			strings.Replace(c.URL, "//", "//private:private@", 1)+"/private?private", "EXPORTER_OTLP_HEADERS",
			"Key=private", "BSP_MAX_EXPORT_BATCH_SIZE", "1")
		var log servertest.Output
		tracer := tracing.Start(log.Logger())
		for range 20 {
			makeSpan(t, tracer)
		}
		tracer.Stop()
		if text := log.String(); len(c.asked()) < 20 || strings.Count(text, "WARN") != 1 ||
			!strings.Contains(text, cause) || strings.Contains(text, "private") {
			t.Errorf("after %d requests the log is %q, want one warning with %q", len(c.asked()), text, cause)
		}
	}
	if len(elsewhere.asked()) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestAHungCollectorHoldsUpNeitherDeliveriesNorTheStop(t *testing.T) {
	tracing.SetFlushTimeout(tracing.FlushTimeout)
	t.Cleanup(func() { tracing.SetFlushTimeout(servertest.Patience) })
	c := collect(t, func(_ int, _ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true })
	const hour = "3600000"
	setenv(t, "BSP_MAX_EXPORT_BATCH_SIZE", "1", "BSP_MAX_QUEUE_SIZE", "4", "BSP_EXPORT_TIMEOUT", hour,
		"EXPORTER_OTLP_TIMEOUT", hour)
	var log servertest.Output
	n, r := start(t, func(c *server.Config) { c.Log = log.Logger() }), servertest.Receive(t, http.StatusOK)
	addEndpoint(n, shop, r.URL)
	for range 20 {
		post(n, http.StatusAccepted, shop+"/events", event)
		r.Next()
	}
	began := time.Now()
	servertest.Must(t, n.Stop())
	if took := time.Since(began); took > servertest.Patience || len(c.asked()) != 1 ||
		strings.Count(log.String(), "did not take the last spans") != 1 {
		t.Errorf("the stop took %s after %d requests, and the log is %q", took, len(c.asked()), log.String())
	}
}
