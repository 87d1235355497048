package console_test

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// markup is in every payload and answer, and must stay text.
const markup = `<img id=injected src=x><script>document.title='injected'</script>`

// world is a server, and a merchant's server that fails until it is mended.
type world struct {
	*servertest.Node
	merchant string
	mended   atomic.Bool
}

func newWorld(t *testing.T, db string, options ...func(*server.Config)) *world {
	w := &world{}
	merchant := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, _ *http.Request) {
		if !w.mended.Load() {
			http.Error(answer, markup, http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(merchant.Close)
	w.merchant = merchant.URL
	w.Node = servertest.Start(t, db, append(options, func(c *server.Config) {
		c.Schedule, c.Policy.TrustTenants = webhook.Schedule{webhook.MinGap}, true
		c.TxTimeout = servertest.Patience
	})...)
	return w
}

// failedPayment gives a tenant the endpoint "shop" and the exhausted event "evt_1" about a payment.
func (w *world) failedPayment(tenant, paymentID string) {
	w.Do(http.MethodPost, tenantPath(tenant, "endpoints"), `{"id":"shop","url":"`+w.merchant+`"}`)
	w.publish(tenant, "evt_1", paymentID, `{"status":"approved","note":"`+markup+`"}`)
	w.await(tenant, "evt_1", webhook.Failed)
}

// tenantPath escapes dots too, which would otherwise be cleaned out of a path.
func tenantPath(tenant string, segments ...string) string {
	return strings.ReplaceAll(client.Tenant(tenant, segments...), ".", "%2E")
}

func (w *world) publish(tenant, id, paymentID, data string) {
	w.Do(http.MethodPost, tenantPath(tenant, "events"),
		`{"id":"`+id+`","type":"payment.approved","resource":{"type":"payment","id":"`+paymentID+
			`","snapshot":true},"data":`+data+`}`)
}

func (w *world) event(tenant, id string) webhook.Event {
	return servertest.Call[webhook.Event](w.Node, http.MethodGet, tenantPath(tenant, "events", id), nil)
}

func (w *world) endpoint(tenant, id string) webhook.Endpoint {
	return servertest.Call[webhook.Endpoint](w.Node, http.MethodGet, tenantPath(tenant, "endpoints", id), nil)
}

func (w *world) await(tenant, id string, status webhook.Status) {
	servertest.Eventually(w.TB, id+" is "+string(status), func() bool { return w.event(tenant, id).Status() == status })
}

func (w *world) audit() []webhook.AuditEntry {
	return servertest.Call[webhook.Page[webhook.AuditEntry]](w.Node, http.MethodGet, "/v1/audit", nil).Data
}

func (w *world) portalLink(tenant string) string {
	return servertest.Call[webhook.PortalLink](w.Node, http.MethodPost, tenantPath(tenant, "portal-links"),
		json.RawMessage("{}")).URL
}

func (w *world) key(tenant string, scope webhook.Scope) webhook.Key {
	return w.NewKey(webhook.Tenant{Env: webhook.Live, ID: tenant}, scope)
}

// visitor keeps cookies and follows redirects, as a browser without scripts does.
type visitor struct {
	tb     testing.TB
	base   string
	client *http.Client
	header http.Header
}

func (w *world) visitor() *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{w.TB, w.URL + "/console/", &http.Client{Jar: jar, Transport: w.API.HTTP.Transport}, http.Header{}}
}

func (w *world) signedIn(key string) *visitor {
	v := w.visitor()
	v.post("sign-in", "key", key).is(http.StatusOK).at("")
	return v
}

func (v *visitor) enter(link string) page {
	_, token, _ := strings.Cut(link, "token=")
	return v.post("enter", "token", token)
}

// unfollowing makes the visitor stop at the first answer.
func (v *visitor) unfollowing() *visitor {
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v
}

func (v *visitor) get(path string) page { return v.do(http.MethodGet, path, "") }

func (v *visitor) post(path string, namesAndValues ...string) page {
	form := url.Values{}
	for i := 0; i < len(namesAndValues); i += 2 {
		form.Set(namesAndValues[i], namesAndValues[i+1])
	}
	return v.do(http.MethodPost, path, form.Encode())
}

func (v *visitor) do(method, path, body string) page {
	v.tb.Helper()
	request, err := http.NewRequest(method, v.base+strings.TrimPrefix(path, "/console/"), strings.NewReader(body))
	servertest.Must(v.tb, err)
	request.Header = v.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := v.client.Do(request)
	servertest.Must(v.tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	servertest.Must(v.tb, err)
	return page{v.tb, response.Request.URL, response.StatusCode, response.Header, string(text)}
}

type page struct {
	tb     testing.TB
	url    *url.URL
	status int
	header http.Header
	html   string
}

func (p page) is(status int) page {
	p.tb.Helper()
	if p.status != status {
		_, main, _ := strings.Cut(p.html, "<main")
		p.tb.Errorf("%s: HTTP %d, want %d\n%.600s", p.url, p.status, status, main)
	}
	return p
}

func (p page) at(name string) page {
	p.tb.Helper()
	if p.url.Path != "/console/"+name {
		p.tb.Errorf("ended at %s, want /console/%s", p.url, name)
	}
	return p
}

func (p page) has(texts ...string) page {
	p.tb.Helper()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(p.html), text) {
			p.tb.Errorf("%s lacks %q", p.url, text)
		}
	}
	return p
}

// lacks looks at the source, so that escaped markup does not count.
func (p page) lacks(texts ...string) page {
	p.tb.Helper()
	for _, text := range texts {
		if strings.Contains(p.html, text) {
			p.tb.Errorf("%s has %q", p.url, text)
		}
	}
	return p
}
