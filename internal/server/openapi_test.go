package server_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/apitest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// stocked is a server that has one of everything that a path can name.
type stocked struct {
	*servertest.Node
	merchant *servertest.Node
	secret   string            // of the source
	paths    *strings.Replacer // fills a described path
	bodies   map[string]string // a valid body, by the id of each operation that needs one
}

func stock(t *testing.T, db string) stocked {
	chat := newChatRig(t)
	n := servertest.Start(t, db, func(c *server.Config) { c.AlertURL = chat.parse(chat.chatURL) })
	receiver := servertest.Receive(t, http.StatusServiceUnavailable)
	s := stocked{
		Node: n, merchant: n.As(n.NewKey(webhook.Tenant{Env: webhook.Live, ID: "shop"}, webhook.ScopeFull).Token),
		secret: signing.NewSecret(),
	}
	reconcile := `"reconcile":{"token":"t","base_url":"` + receiver.URL +
		`","amount_units":"minor","lookup_path":"/p/{id}","final_statuses":["paid"]}`
	s.bodies = map[string]string{
		"publishEvent":       `{"type":"a","data":{},"resource":{"type":"payment","id":"p1","snapshot":true}}`,
		"publishBatch":       `{"events":[` + approved + `]}`,
		"publishMixedBatch":  batchOf(eventOf("shop", "mixed", 1), eventOf("cafe", "mixed", 1)),
		"createEndpoint":     `{"url":"` + receiver.URL + `"}`,
		"recoverEndpoint":    `{"since":"2001-01-01T00:00:00Z"}`,
		"recoverAll":         `{"since":"2001-01-01T00:00:00Z"}`,
		"putEndpoint":        `{"url":"` + receiver.URL + `"}`,
		"putFormat":          `{"signature":{"scheme":"hmac","header":"X-Signature"}}`,
		"retract":            `{"since":"2001-01-01T00:00:00Z","type":"wrong","reason":"r"}`,
		"dismissEvent":       `{"reason":"r"}`,
		"eraseEvent":         `{"reason":"r","force":true}`,
		"eraseResource":      `{"reason":"r","force":true}`,
		"reprocessEvent":     `{"reason":"r"}`,
		"lookUpPayment":      `{"payment_id":"p1"}`,
		"createConsoleLink":  `{"name":"user 7","scope":"support"}`,
		"putOrder":           `{"amount":5000,"currency":"ARS"}`,
		"putOwnOrder":        `{"amount":5000,"currency":"ARS"}`,
		"putResource":        `{"data":{}}`,
		"createSource":       `{"provider":"hmac","hmac":{"header":"X-Signature"},` + reconcile + `}`,
		"importEndpoint":     `{"url":"https://shop.example"}`,
		"importEndpoints":    `{"endpoints":[{"tenant":"shop","id":"many","url":"https://shop.example"}]}`,
		"rotateSourceSecret": `{"secret":"` + s.secret + `"}`,
	}
	n.Do(http.MethodPost, shop+"/endpoints", `{"id":"ep","url":"`+receiver.URL+`"}`)
	n.Do(http.MethodPost, shop+"/sources", `{"id":"psp","provider":"standard","secret":"`+s.secret+`",`+reconcile+`}`)
	_, received := post(n, s.secret, "first", "not JSON", time.Now())
	post(n, signing.NewSecret(), "refused", "{}", time.Now())
	awaitAttempts(n, received.ID, 1)
	receiver.Next()
	publish(n, s.bodies["publishEvent"])
	n.Do(http.MethodPut, shop+"/sources/psp/watches/p1", nil)
	n.Do(http.MethodPut, shop+"/orders/own", s.bodies["putOrder"])
	n.Do(http.MethodPut, "/v1/formats/own", nil)
	n.Do(http.MethodPut, "/v1/event-types/own", nil)
	key := servertest.Call[webhook.Key](n, http.MethodPost, shop+"/keys", nil)
	publish(n, `{"type":"wrong","data":{}}`)
	retraction := servertest.Call[webhook.Retraction](n, http.MethodPost, "/v1/retract", s.bodies["retract"])
	publish(n, `{"type":"wrong","data":{}}`)
	n.Do(http.MethodPost, "/v1/tenants/gone/endpoints", `{"url":"https://gone.example","status":"disabled"}`)
	n.Do(http.MethodPost, "/v1/tenants/gone/events", approved)
	problems := servertest.Call[webhook.Page[webhook.OpenProblem]](n, http.MethodGet, "/v1/problems?tenant=gone", nil)
	s.paths = strings.NewReplacer("problems/{id}", "problems/"+problems.Data[0].ID,
		"{tenant}", "shop", "{type}/{id}/erase", "payment/p1/erase?source_id=psp",
		"endpoints/{id}", "endpoints/ep", "events/{id}", "events/"+received.ID, "sources/{id}", "sources/psp",
		"keys/{id}", "keys/"+key.ID, "{type}/{id}", "payment/p1", "{payment_id}", "p1", "{source_id}", "psp",
		"{endpoint_id}", "ep", "{name}", "own", "{reference}", "own", "retractions/{id}", "retractions/"+retraction.ID)
	return s
}

// try calls an operation, and returns the server's refusal or nil.
func (s stocked) try(o *apitest.Operation, query, body string) *client.Error {
	caller := s.Node
	if o.OperationID == "getPayment" || o.OperationID == "getFeed" || o.OperationID == "putOwnOrder" {
		caller = s.merchant
	}
	_, err := client.Call[json.RawMessage](s.TB.Context(), caller.API, o.Method, s.paths.Replace(o.Path)+query,
		json.RawMessage(body))
	refusal, refused := errors.AsType[*client.Error](err)
	if !refused {
		servertest.Must(s.TB, err)
	}
	return refusal
}

// operations lists the described operations, with those that erase or delete at the end.
func operations() (all []*apitest.Operation) {
	for _, methods := range apitest.Load().Paths {
		all = slices.AppendSeq(all, maps.Values(methods))
	}
	order := func(o *apitest.Operation) string {
		// A source goes after its watch, and the tenant after all.
		return fmt.Sprint(o.OperationID == "deleteTenant", o.Method == http.MethodDelete,
			o.OperationID == "deleteSource", strings.HasPrefix(o.OperationID, "erase"), o.OperationID)
	}
	slices.SortFunc(all, func(a, b *apitest.Operation) int { return cmp.Compare(order(a), order(b)) })
	return all
}

// The node's client checks each of these exchanges against the description.
func TestEveryOperationSucceedsAsDescribed(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		s := stock(t, db)
		for _, o := range operations() {
			if o.OperationID == "receiveWebhook" {
				if status, _ := post(s.Node, s.secret, "second", "{}", time.Now()); status != http.StatusOK {
					t.Errorf("%s: got %d", o.OperationID, status)
				}
				continue
			}
			if o.OperationID == "getRecipientsCSV" { // Its answer is no JSON.
				if status, _ := exchange(s.Node, o.Method, s.paths.Replace(o.Path), ""); status != http.StatusOK {
					t.Errorf("%s: got %d", o.OperationID, status)
				}
				continue
			}
			if o.RequestBody != nil && o.RequestBody.Required && s.try(o, "", "") == nil {
				t.Errorf("%s is described as needing a body, and needs none", o.OperationID)
			}
			if refusal := s.try(o, "", s.bodies[o.OperationID]); refusal != nil {
				t.Errorf("%s: %v", o.OperationID, refusal)
			}
		}
	})
}

// eachField visits the fields of an operation's JSON body, the nested ones too, by their dotted paths.
func eachField(o *apitest.Operation, visit func(path string, field *apitest.Schema)) {
	var walk func(prefix string, object *apitest.Schema)
	walk = func(prefix string, object *apitest.Schema) {
		properties := apitest.Load().Resolve(object).Properties
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			walk(prefix+name+".", properties[name])
			visit(prefix+name, properties[name])
		}
	}
	if o.RequestBody != nil && o.RequestBody.Content["application/json"].Schema != nil {
		walk("", o.RequestBody.Content["application/json"].Schema)
	}
}

// withField returns a JSON object with the value at a dotted path replaced.
func withField(tb testing.TB, object, path, value string) string {
	members := map[string]json.RawMessage{}
	servertest.Must(tb, json.Unmarshal([]byte(cmp.Or(object, "{}")), &members))
	name, rest, nested := strings.Cut(path, ".")
	if nested {
		value = withField(tb, string(members[name]), rest, value)
	}
	members[name] = json.RawMessage(value)
	text, err := json.Marshal(members)
	servertest.Must(tb, err)
	return string(text)
}

// edgesOf returns the values at a schema's limits as true, and those just beyond them as false.
func edgesOf(s *apitest.Schema, item string) map[string]bool {
	edges := map[string]bool{}
	list := func(length int) string { return "[" + strings.Join(slices.Repeat([]string{item}, length), ",") + "]" }
	if s.Minimum != nil {
		edges[fmt.Sprint(*s.Minimum)], edges[fmt.Sprint(*s.Minimum-1)] = true, false
	}
	if s.Maximum != nil {
		edges[fmt.Sprint(*s.Maximum)], edges[fmt.Sprint(*s.Maximum+1)] = true, false
	}
	if s.MinItems != nil {
		edges[list(*s.MinItems)], edges[list(*s.MinItems-1)] = true, false
	}
	if s.MaxItems != nil {
		edges[list(*s.MaxItems)], edges[list(*s.MaxItems+1)] = true, false
	}
	for _, value := range s.Enum {
		edges[string(value)], edges[`"other"`] = true, false
	}
	return edges
}

func TestDescribedLimitsAreThoseInForce(t *testing.T) {
	t.Parallel()
	s := stock(t, filepath.Join(t.TempDir(), "chasqui.db"))
	for _, o := range operations() {
		expect := func(name, value string, allowed bool, refusal *client.Error) {
			// The description holds for all providers, and cannot say what one of them alone needs or refuses.
			refused := refusal != nil && refusal.Field == name && refusal.Status != http.StatusConflict &&
				!strings.Contains(refusal.Detail, "applies only to the provider") &&
				!strings.Contains(refusal.Detail, "is required for this provider")
			if refused == allowed {
				t.Errorf("%s with %s = %.40s: described as allowed: %t; got %v", o.OperationID, name, value,
					allowed, refusal)
			}
		}
		for _, p := range o.Parameters {
			for value, allowed := range edgesOf(p.Schema, "") {
				expect(p.Name, value, allowed, s.try(o, "?"+p.Name+"="+strings.Trim(value, `"`), ""))
			}
		}
		if o.Method == http.MethodPatch { // it has the same tags as the request that creates
			continue
		}
		eachField(o, func(path string, field *apitest.Schema) {
			item := `"1s"` // passes as a duration, a type, a status and a path
			switch path {
			case "events":
				item = approved
			case "checkouts":
				item = `{"source_id":"psp","id":"p1"}`
			}
			for value, allowed := range edgesOf(field, item) {
				expect(path, value, allowed, s.try(o, "", withField(t, s.bodies[o.OperationID], path, value)))
			}
		})
	}
}

func TestPatchTakesNullWhereDescribed(t *testing.T) {
	t.Parallel()
	s := stock(t, filepath.Join(t.TempDir(), "chasqui.db"))
	// Stripe has a default for each setting of reconcile, and only the provider hmac has the settings of hmac.
	s.Do(http.MethodPost, shop+"/sources", `{"id":"custom","provider":"hmac","hmac":{"header":"X-Signature"}}`)
	s.Do(http.MethodPost, shop+"/sources", `{"id":"fixed","provider":"token","token":{"header":"X-Key"}}`)
	unanswering := servertest.Receive(t, 0).URL
	s.Do(http.MethodPost, shop+"/sources",
		`{"id":"stripe","provider":"stripe","reconcile":{"token":"t","base_url":"`+unanswering+`"}}`)
	for _, o := range operations() {
		if o.Method != http.MethodPatch {
			continue
		}
		eachField(o, func(path string, field *apitest.Schema) {
			target, body := *o, ""
			switch parent, _, nested := strings.Cut(path, "."); {
			case path == "reconcile.base_url": // its default is the real provider, which no test may call
				return
			case path == "reconcile.token": // something must take its place
				target.Path, body = shop+"/sources/stripe",
					`{"reconcile":{"oauth":{"token_url":"`+unanswering+`","client_id":"c","client_secret":"s"}}}`
			case nested && parent == "hmac":
				target.Path = shop + "/sources/custom"
			case nested && parent == "token":
				target.Path = shop + "/sources/fixed"
			case nested && parent == "reconcile":
				target.Path = shop + "/sources/stripe"
			}
			if refusal := s.try(&target, "", withField(t, body, path, "null")); (refusal == nil) != field.Nullable() {
				t.Errorf("%s with %s = null: described as allowed: %t; got %v", o.OperationID, path,
					field.Nullable(), refusal)
			}
		})
	}
}
