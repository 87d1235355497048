package tracing_test

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/tracing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	tracing.SetFlushTimeout(servertest.Patience) // Otherwise a stop on a starved machine would drop the last spans.
	testdb.Main(m)
}

const (
	shop     = "/v1/tenants/shop"
	event    = `{"type":"a.b","data":"private-payload"}`
	traceID  = "4bf92f3577b34da6a3ce929d0e0e4736"
	parentID = "00f067aa0ba902b7"
	parent   = "00-" + traceID + "-" + parentID + "-01"
)

// setenv takes pairs of a name, without OTEL_, and a value.
func setenv(t *testing.T, pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv("OTEL_"+pairs[i], pairs[i+1])
	}
}

// span is what a collector has got of a span, with its resource's attributes among its own.
type span struct {
	name, traceID, id, parentID string
	failed                      bool
	attributes                  map[string]string
}

func (s span) header() string { return "00-" + s.traceID + "-" + s.id + "-01" }

func (s span) want(t *testing.T, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := s.attributes[pairs[i]]; got != pairs[i+1] {
			t.Errorf("%s: %s is %q, want %q", s.name, pairs[i], got, pairs[i+1])
		}
	}
}

// collector decodes OTLP over HTTP.
type collector struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	raw      []byte
	spans    []span
}

// newCollector is not started yet. Answer, if there is one, can take the place of its answer to the nth request.
func newCollector(t *testing.T, answer func(n int, w http.ResponseWriter, r *http.Request) (answered bool)) *collector {
	c := &collector{}
	c.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		c.mu.Lock()
		c.requests = append(c.requests, r)
		n := len(c.requests)
		c.mu.Unlock()
		if err != nil || answer != nil && answer(n, w, r) {
			return
		}
		if err := c.decode(r.Header, body); err != nil {
			t.Errorf("the collector cannot read a request: %v", err)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// collect starts a collector, and names it in the environment.
func collect(t *testing.T, answer func(int, http.ResponseWriter, *http.Request) bool) *collector {
	c := newCollector(t, answer)
	c.Start()
	setenv(t, "EXPORTER_OTLP_ENDPOINT", c.URL)
	return c
}

func (c *collector) decode(header http.Header, body []byte) error {
	if header.Get("Content-Encoding") == "gzip" {
		reader, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(reader)
		}
		if err != nil {
			return err
		}
	}
	var data otlp.TracesData
	err := proto.Unmarshal(body, &data)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw = append(c.raw, body...)
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				c.spans = append(c.spans, span{
					s.Name, hex.EncodeToString(s.TraceId), hex.EncodeToString(s.SpanId),
					hex.EncodeToString(s.ParentSpanId), s.Status.GetCode() == otlp.Status_STATUS_CODE_ERROR,
					textsOf(append(s.Attributes, resource.Resource.Attributes...)),
				})
			}
		}
	}
	return err
}

func textsOf(attributes []*common.KeyValue) map[string]string {
	texts := map[string]string{}
	for _, a := range attributes {
		texts[a.Key] = a.Value.GetStringValue()
		if number, ok := a.Value.Value.(*common.AnyValue_IntValue); ok {
			texts[a.Key] = strconv.FormatInt(number.IntValue, 10)
		}
	}
	return texts
}

func (c *collector) asked() []*http.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

// named returns the spans with a name, of which there must be that many.
func (c *collector) named(t *testing.T, name string, count int) (spans []span) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.spans {
		if s.name == name {
			spans = append(spans, s)
		}
	}
	if len(spans) != count {
		t.Fatalf("want %d spans named %s among %+v", count, name, c.spans)
	}
	return spans
}

func (c *collector) wantNoneOf(t *testing.T, secrets ...string) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, secret := range secrets {
		if bytes.Contains(c.raw, []byte(secret)) {
			t.Errorf("the collector has got %q", secret)
		}
	}
}

func quick(c *server.Config) { c.Schedule = servertest.Quick }

func start(t *testing.T, options ...func(*server.Config)) *servertest.Node {
	return servertest.Start(t, filepath.Join(t.TempDir(), "chasqui.db"), options...)
}

func addEndpoint(n *servertest.Node, tenantPath, url string) webhook.Endpoint {
	n.TB.Helper()
	return servertest.Call[webhook.Endpoint](n, http.MethodPost, tenantPath+"/endpoints", `{"url":"`+url+`"}`)
}

// post makes a request with a traceparent header for each of the parents.
func post(n *servertest.Node, status int, path, body string, parents ...string) {
	n.TB.Helper()
	request, err := http.NewRequestWithContext(n.TB.Context(), http.MethodPost, n.URL+path, strings.NewReader(body))
	servertest.Must(n.TB, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + n.API.Key}, "Content-Type": {"application/json"}, "Traceparent": parents,
	}
	exchange(n, status, request)
}

func exchange(n *servertest.Node, status int, request *http.Request) {
	n.TB.Helper()
	response, err := n.API.HTTP.Do(request)
	servertest.Must(n.TB, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != status {
		n.TB.Fatalf("%s: got HTTP %d, want %d: %s", request.URL.Path, response.StatusCode, status, answer)
	}
}

func nextParent(r *servertest.Receiver) string { return r.Next().Header.Get("Traceparent") }
