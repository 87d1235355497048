package console_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/apitest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// taxID has a length that base64 keeps whole, so it can be found in data_base64 too.
const taxID = "20-31415926-535"

func holdsTaxID(text string) bool {
	return strings.Contains(text, taxID) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(taxID)))
}

// plantedWorld has the tax id in all that a publisher, a provider or a receiver can write, and in an endpoint's
// settings.
type plantedWorld struct {
	*world
	events []string
}

func newPlantedWorld(t *testing.T, db string) plantedWorld {
	w := plantedWorld{world: newWorld(t, db)}
	routes := http.NewServeMux()
	routes.HandleFunc("/hook", func(answer http.ResponseWriter, r *http.Request) {
		http.Redirect(answer, r, "/payers/"+taxID, http.StatusFound)
		_, _ = io.WriteString(answer, taxID)
	})
	routes.HandleFunc("/p/pay_found", func(answer http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(answer, `{"status":"paid","amount":1250,"refunded":%[1]q,"currency":"USD","payer":%[1]q}`, taxID)
	})
	routes.HandleFunc("/garbled", func(answer http.ResponseWriter, _ *http.Request) {
		if connection, _, err := http.NewResponseController(answer).Hijack(); err == nil {
			_, _ = io.WriteString(connection, taxID+" is not HTTP\r\n\r\n")
			_ = connection.Close()
		}
	})
	routes.HandleFunc("/", func(answer http.ResponseWriter, _ *http.Request) {
		http.Error(answer, taxID, http.StatusBadGateway)
	})
	others := httptest.NewServer(routes)
	t.Cleanup(others.Close)

	for id, settings := range map[string]string{
		"shop":    `/echo?payer=%[1]s","headers":{"X-Payer":"%[1]s"}`,
		"moved":   `/hook","filter":[{"field":"payer","eq":"%[1]s"},{"field":"payer","in":["%[1]s"]},{"field":"other","ne":"%[1]s"}]`,
		"garbled": `/garbled?payer=%[1]s"`,
	} {
		w.Do(http.MethodPost, tenantPath("acme", "endpoints"),
			`{"id":"`+id+`","url":"`+others.URL+fmt.Sprintf(settings, taxID)+`}`)
	}
	secret := signing.NewSecret()
	w.Do(http.MethodPost, tenantPath("acme", "sources"),
		`{"id":"in","provider":"standard","keep_headers":["X-Payer"],"secret":"`+secret+`",
		"reconcile":{"token":"`+taxID+`","base_url":"`+others.URL+
			`","amount_units":"minor","lookup_path":"/p/{id}","final_statuses":["paid"]}}`)
	payload := `{"payer":"` + taxID + `"}`
	w.publish("acme", "evt_1", "pay_published", payload)
	w.Do(http.MethodPut, tenantPath("acme", "resources", "order", "order_1"), `{"data":`+payload+`}`)
	w.receive(secret, "json", payload, http.StatusOK)
	w.receive(secret, "bytes", taxID, http.StatusOK)
	w.receive(signing.NewSecret(), taxID, payload, http.StatusUnauthorized)
	for _, id := range []string{"pay_found", "pay_failing"} {
		w.Do(http.MethodPut, tenantPath("acme", "sources", "in", "watches", id), nil)
	}
	servertest.Eventually(t, "each delivery and a lookup have failed", func() bool {
		servertest.Must(t, w.RunChores(t.Context()))
		w.events = nil
		for _, event := range servertest.Call[webhook.Page[webhook.Event]](w.Node, http.MethodGet,
			tenantPath("acme", "events"), nil).Data {
			if !slices.ContainsFunc(event.Deliveries, func(d webhook.Delivery) bool { return d.AttemptCount == 0 }) {
				w.events = append(w.events, event.ID)
			}
		}
		source := servertest.Call[webhook.Source](w.Node, http.MethodGet, tenantPath("acme", "sources", "in"), nil)
		return len(w.events) == 4 && len(source.Refusals) > 0 && source.Reconciliation.LastError != nil
	})
	return w
}

func (w plantedWorld) receive(secret, id, body string, status int) {
	key, err := signing.SecretKey(secret)
	servertest.Must(w.TB, err)
	provider, now := w.visitor(), time.Now()
	provider.base, provider.header = w.URL, http.Header{
		"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		"Webhook-Signature": {signing.Sign(id, now, []byte(body), key)}, "X-Payer": {taxID},
	}
	provider.do(http.MethodPost, "/in/in", body).is(status)
}

// idsFor returns all that the world has of the kind that a route is about.
func (w plantedWorld) idsFor(route string) []string {
	resources := []string{"pay_published", "pay_found", "pay_failing", "order_1"}
	switch {
	case strings.Contains(route, "search"):
		return slices.Concat(w.events, resources)
	case strings.Contains(route, "event"):
		return w.events
	case strings.Contains(route, "endpoint"):
		return []string{"shop", "moved", "garbled"}
	case strings.Contains(route, "payment"), strings.Contains(route, "resource"):
		return resources
	}
	return []string{"in"}
}

// leakingOperations calls the described operations that wanted accepts, and returns those that showed the tax id.
func (w plantedWorld) leakingOperations(key string, wanted func(method string) bool) []string {
	leaking := map[string]bool{}
	for _, methods := range apitest.Load().Paths {
		for _, o := range methods {
			if !wanted(o.Method) {
				continue
			}
			paths := map[string]bool{}
			for _, id := range w.idsFor(o.Path) {
				for _, other := range [][]string{{"payment", "shop"}, {"order", "moved"}, {"order", "garbled"}} {
					paths[strings.NewReplacer("{tenant}", "acme", "sources/{id}", "sources/in", "{id}",
						id, "{payment_id}", id, "{type}", other[0], "{endpoint_id}", other[1], "{source_id}", "in",
						"{name}", "standard").Replace(o.Path)] = true
				}
			}
			for path := range paths {
				answer, err := client.Call[json.RawMessage](w.TB.Context(), w.As(key).API, o.Method, path, nil)
				if holdsTaxID(fmt.Sprint(string(answer), err)) {
					leaking[o.OperationID] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(leaking))
}

// leakingPages is the same for the console.
func (w plantedWorld) leakingPages(key string, wanted func(method string) bool) (leaking []string) {
	for _, pattern := range console.Patterns() {
		method, name, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
		if !wanted(method) {
			continue
		}
		v := w.signedIn(key)
		for _, id := range w.idsFor(name) {
			for _, more := range []string{"", "&endpoint_id=moved&source_id=in&show=all"} {
				p := v.do(method, name+"?tenant=acme&id="+id+"&q="+id+more, "")
				if p.status >= http.StatusInternalServerError {
					p.is(http.StatusOK)
				}
				if holdsTaxID(p.html) {
					leaking = append(leaking, name)
				}
			}
		}
	}
	return slices.Compact(leaking)
}

func TestSupportFindsAPlantedTaxIDNowhere(t *testing.T) {
	t.Parallel()
	w := newPlantedWorld(t, migrated.SQLite(t))
	reading, all := func(method string) bool { return method == http.MethodGet }, func(string) bool { return true }

	// The same walk with the scope read shows that the tax id is there to be found.
	reader := w.key("", webhook.ScopeRead).Token
	found := slices.Concat(w.leakingOperations(reader, reading),
		w.leakingOperations(w.key("acme", webhook.ScopeRead).Token, reading), w.leakingPages(reader, reading))
	for name := range strings.FieldsSeq(
		"getEvent listEvents listAllEvents listAttempts listAllAttempts getFeed getTenantFeed getResource getPayment " +
			"getEndpoint listEndpoints event event/payload payment search") {
		if !slices.Contains(found, name) {
			t.Errorf("with the scope read, %s does not show the tax id", name)
		}
	}

	for _, tenant := range []string{"", "acme"} {
		support := w.key(tenant, webhook.ScopeSupport).Token
		if leaking := slices.Concat(w.leakingOperations(support, all), w.leakingPages(support, all)); len(leaking) > 0 {
			t.Errorf("support of %q sees the tax id in %v", tenant, leaking)
		}
		state := servertest.Call[webhook.State](w.As(support), http.MethodGet,
			tenantPath("acme", "resources", "payment", "pay_found"), nil)
		if !state.Hidden || string(state.Data) != "null" || *state.Payment.Amount != 1250 {
			t.Errorf("support sees the state %+v", state)
		}
		feed := servertest.Call[webhook.Page[webhook.FeedEvent]](w.As(support), http.MethodGet,
			tenantPath("acme", "feed"), nil).Data
		if last := feed[len(feed)-1]; !last.Hidden || string(last.Data) != "null" || *last.Payment.Amount != 1250 {
			t.Errorf("support's feed ends with %+v", last)
		}
		w.signedIn(support).get("payment?tenant=acme&id=pay_found").has("12.50 USD", "data is hidden from support").
			lacks("payment/look-up")
	}
}

var offered = regexp.MustCompile(`(?:method="post" action|class="button[^"]*" href)="/console/([a-z/-]+)`)

// offers lists the forms and buttons of a page, without those that every page has.
func (p page) offers() string {
	var names []string
	for _, match := range offered.FindAllStringSubmatch(html.UnescapeString(p.html), -1) {
		if match[1] != "sign-out" && match[1] != "preferences" {
			names = append(names, match[1])
		}
	}
	return strings.Join(names, " ")
}

func TestSupportIsOfferedWhatWorks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_acme")
	w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"in","provider":"stripe"}`)
	const eventPage = "event?tenant=acme&id=evt_1"
	staff, merchant := w.visitor(), w.visitor()
	staff.enter(w.consoleLink(w.API.Key, "user 7", webhook.ScopeSupport))
	merchant.enter(servertest.Call[webhook.PortalLink](w.Node, http.MethodPost, tenantPath("acme", "portal-links"),
		`{"scope":"support"}`).URL)

	staff.expectPages(http.StatusOK, operatorPages)
	merchant.expectPages(http.StatusForbidden, operatorPages)
	for _, v := range []*visitor{merchant, staff} {
		for path, want := range map[string]string{
			eventPage: "event/replay event/dismiss", "endpoints?tenant=acme": "", "?tenant=acme": "problems/acknowledge",
			"endpoint?tenant=acme&id=shop": "endpoint/recover problems/acknowledge",
		} {
			if got := v.get(path).is(http.StatusOK).offers(); got != want {
				t.Errorf("%s offers %q, want %q", path, got, want)
			}
		}
	}
	for _, v := range []*visitor{merchant, staff} { // The staff's dismissal would take the replay from the merchant.
		v.get(eventPage).has("· Support", "The payload is hidden from support.", "The answer is hidden from support.").
			lacks("event/payload", "Read only", webhook.Mask)
		v.get("event/payload?tenant=acme&id=evt_1").is(http.StatusForbidden).has("The payload is hidden from support.")
		v.get("endpoint/recover?tenant=acme&id=shop").is(http.StatusOK)
		for _, form := range slices.Concat(tenantForms, operatorForms) {
			status := http.StatusForbidden
			if name, _, _ := strings.Cut(form, "?"); name == "event/replay" || name == "event/dismiss" ||
				name == "endpoint/recover" || name == "endpoints/recover" && v == staff {
				status = http.StatusOK
			}
			v.expectForms(status, []string{form})
		}
		v.header.Set("Accept-Language", "es")
		v.get(eventPage).has("· Soporte", "El contenido está oculto para soporte.")
	}
	merchant.get(eventPage).has("El operador descartó este evento").lacks("event/replay")
	merchant.expectForms(http.StatusConflict, []string{"event/replay?tenant=acme&id=evt_1"})
}

func TestAnErasedEventOffersNoReplay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_acme")
	head := w.event("acme", "evt_1").Head
	head.Erased, head.Source = true, &webhook.Origin{ID: "in"}
	body, err := webhook.Envelope{Head: head, Data: []byte("null")}.Bytes()
	servertest.Must(t, err)
	servertest.Must(t,
		w.Store.Write(t.Context(), store.LaneOfTenant(webhook.Tenant{Env: webhook.Live, ID: "acme"}),
			func(txn *store.Txn) error {
				txn.Exec("UPDATE events SET body = $1 WHERE id = 'evt_1'", body)
				return nil
			}))
	v := w.signedIn(w.API.Key)
	v.get("event?tenant=acme&id=evt_1").has("The payload has been erased.").
		lacks(`popovertarget="replay"`, "event/replay", "reprocess", "event/payload")
	v.get("event/payload?tenant=acme&id=evt_1").is(http.StatusGone).has("The payload has been erased.")
}
