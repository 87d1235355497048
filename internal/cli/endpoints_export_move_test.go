package cli

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const endpointsEach = 10

// movedTenants have, at the smaller size, just more endpoints than a page lists or two requests import.
var movedTenants = testdb.Size(webhook.MaxLimit/endpointsEach+2, 300)

// merchants receive every endpoint's webhooks under /TENANT/ID, and give tokens at /token.
type merchants struct {
	url     string
	mu      sync.Mutex
	secrets map[string][]string // what each verifies with, newest first
	got     []string
}

var anyTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

func (m *merchants) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if _, secret, _ := r.BasicAuth(); r.URL.Path == "/token" {
		fmt.Fprintf(w, `{"access_token":"for-%s","token_type":"Bearer","expires_in":3600}`, secret)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// These signatures cover the time, so their verdicts are compared. That of the format pago is compared itself.
	for _, prefix := range []string{"Webhook-", "Svix-"} {
		if signature := r.Header.Get(prefix + "Signature"); signature != "" {
			r.Header.Set(prefix+"Signature", judgeSignatures(m.secrets[r.URL.Path], r.Header.Get(prefix+"Id"),
				r.Header.Get(prefix+"Timestamp"), signature, body))
			r.Header.Del(prefix + "Timestamp")
		}
	}
	r.Header.Del("Content-Length")
	m.got = append(m.got, fmt.Sprint(r.URL, r.Header, anyTime.ReplaceAllString(string(body), "TIME")))
}

// judgeSignatures says whether there is a right signature by each secret, and no other.
func judgeSignatures(secrets []string, id, timestamp, header string, body []byte) string {
	seconds, _ := strconv.ParseInt(timestamp, 10, 64)
	if slices.EqualFunc(secrets, strings.Fields(header), func(secret, signature string) bool {
		if public, isPublic := strings.CutPrefix(secret, "whpk_"); isPublic {
			key, _ := base64.StdEncoding.DecodeString(public)
			signed, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(signature, "v1a,"))
			return ed25519.Verify(key, fmt.Appendf(nil, "%s.%s.%s", id, timestamp, body), signed)
		}
		key, _ := signing.SecretKey(secret)
		return signature == signing.Sign(id, time.Unix(seconds, 0), body, key)
	}) {
		return "verified"
	}
	return "forged"
}

// webhooksFrom publishes an event for each tenant, and returns what arrives.
func (m *merchants) webhooksFrom(n *servertest.Node) []string {
	var events []string
	for i := range movedTenants {
		events = append(events, fmt.Sprintf(`{"tenant":"t%d","id":"e1","type":"payment.paid","data":{"n":%[1]d}}`, i))
	}
	n.Do(http.MethodPost, "/v1/events/batch", `{"events":[`+strings.Join(events, ",")+`]}`)
	// Each tenant has one endpoint that is not active, and half of them have one whose filter refuses the event.
	// All of them can take a starved machine longer than one wait lasts.
	for arrived := 0; arrived < movedTenants*(endpointsEach-1)-movedTenants/2; {
		before := arrived
		servertest.Eventually(n.TB, "a further webhook arrives", func() bool {
			m.mu.Lock()
			defer m.mu.Unlock()
			arrived = len(m.got)
			return arrived > before
		})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	got := slices.Sorted(slices.Values(m.got))
	m.got = nil
	return got
}

// variedEndpoints returns a file to import, in which each format meets each other setting.
func (m *merchants) variedEndpoints(t *testing.T) string {
	root := banktest.NewAuthority(t)
	own := root.Issue("client")
	security, err := json.Marshal(webhook.TLS{CA: root.Certificate, Certificate: own.Certificate, Key: own.Key})
	servertest.Must(t, err)
	edge, err := signing.NewFormat(webhook.FormatSettings{Signature: webhook.Signature{Scheme: webhook.SchemeEd25519}})
	servertest.Must(t, err)
	var file strings.Builder
	for i := range movedTenants * endpointsEach {
		tenant, n := i/endpointsEach, i%endpointsEach
		path, format := fmt.Sprintf("/t%d/e%d", tenant, n), []string{"standard", "svix", "pago", "edge"}[(tenant+n)%4]
		secret, address := signing.NewSecret(), m.url+path
		switch format {
		case "pago":
			secret = fmt.Sprintf(" 00%d ñ<", i)
		case "edge":
			secret = edge.NewSecret()
		}
		if m.secrets[path] = []string{signing.ForReceiver(secret)}; n == 0 {
			address = strings.Replace(address, "//", fmt.Sprintf("//me:p%%40%d@", i), 1) + "?token=a%20b&c"
		}
		fmt.Fprintf(&file, `{"tenant":"t%d","id":"e%d","url":%q,"format":%q,"secret":%q,%s}`+"\n", tenant, n, address,
			format, secret, []string{
				`"description":"<b>ñ</b>"`,
				fmt.Sprintf(`"headers":{"X-Api-Key":"key-%d"},"locked":["url","headers"]`, i),
				fmt.Sprintf(`"oauth":{"token_url":"%s/token?k=1","client_id":"c","client_secret":"s%d"}`, m.url, i%7),
				`"tls":` + string(security),
				fmt.Sprintf(`"filter":[{"field":"n","lt":%d}]`, movedTenants/2),
				`"status":"` + []string{"paused", "disabled"}[tenant%2] + `"`,
				`"event_types":["payment.*","gone.type"],"body":"data"`,
				`"schedule":[],"timeout":"57s"`,
				`"ordered":true,"rate_limit":0.5,"max_in_flight":3,"schedule":["1m"]`,
				`"event_types":[]`,
			}[n])
	}
	return fileWith(t, file.String())
}

// merchantsView returns all that the API shows of endpoints and what they depend on, without the times of creation.
func merchantsView(p platform) (view []string) {
	endpoints := asLines[webhook.Endpoint](p.terminalUser, "endpoints list --limit 0")
	slices.SortStableFunc(endpoints, func(a, b webhook.Endpoint) int { return strings.Compare(a.Tenant, b.Tenant) })
	for _, e := range endpoints {
		e.CreatedAt = webhook.Time{}
		text, err := json.Marshal(e)
		servertest.Must(p.t, err)
		view = append(view, string(text))
	}
	named := servertest.Call[webhook.TenantEntry](p.node, http.MethodGet, "/v1/tenants/t1", nil)
	return append(view, p.ok("formats list --json"), p.ok("event-types list --json"), named.Name, string(named.Metadata))
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	equal(t, "the number of "+what, len(got), len(want))
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s differ:\n got %s\nwant %s", what, got[i], want[i])
		}
	}
}

func TestMovingEndpointsChangesNothingForMerchants(t *testing.T) {
	t.Parallel()
	m := &merchants{secrets: map[string][]string{}}
	receiver := httptest.NewServer(m)
	defer receiver.Close()
	m.url = receiver.URL
	old := newPlatform(t, func(c *server.Config) { c.Timeout = webhook.Duration(50 * time.Second) })
	old.node.Do(http.MethodPut, "/v1/formats/edge", `{"signature":{"scheme":"ed25519"}}`)
	old.node.Do(http.MethodPut, "/v1/formats/pago", `{"default":true,"envelope":{"z":"type","a":"data"},`+
		`"signature":{"scheme":"hmac","header":"X-Pago"},"headers":{"X-Shop":"{tenant}"}}`)
	old.ok("endpoints import", m.variedEndpoints(t))
	for _, name := range []string{"payment.paid", "a.b", "z.y"} { // gone.type is not among them.
		old.node.Do(http.MethodPut, "/v1/event-types/"+name, `{"description":"d","example":{"z":"<","a":1.50}}`)
	}
	old.node.Do(http.MethodPut, "/v1/tenants/t1", `{"name":"Año & Co","metadata":{"email":"a@b.example"}}`)
	for i := range 12 { // Each format has one rotation in its overlap, and then two.
		tenant := fmt.Sprint("t", i%8)
		fresh := servertest.Call[webhook.SigningSecret](old.node, http.MethodPost,
			"/v1/tenants/"+tenant+"/endpoints/e9/rotate-secret", `{"overlap":"1h"}`)
		m.secrets["/"+tenant+"/e9"] = slices.Insert(m.secrets["/"+tenant+"/e9"], 0, fresh.Secret)
	}

	file := filepath.Join(t.TempDir(), "endpoints.jsonl")
	old.ok("endpoints export --secrets", file)
	view, webhooks := merchantsView(old), m.webhooksFrom(old.node)
	lacks(t, strings.Join(webhooks, "\n"), "forged")
	count := humanize.Comma(int64(movedTenants * endpointsEach))
	migrated.OnBoth(t, func(t *testing.T, db string) {
		node := servertest.Start(t, db, func(c *server.Config) {
			c.Timeout, c.TxTimeout = webhook.Duration(time.Minute), servertest.Patience
		})
		moved := platform{local(t).with("--url", node.URL, "--key", node.API.Key), node}
		has(t, moved.ok("endpoints import", file), count+" new")
		sameLines(t, "settings", merchantsView(moved), view)
		has(t, moved.ok("endpoints import", file), count+" unchanged")
		sameLines(t, "webhooks", m.webhooksFrom(node), webhooks)
	})
}
