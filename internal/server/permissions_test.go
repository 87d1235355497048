package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type describedRoute struct {
	id, method, path string
	query            []string
}

func (r describedRoute) fill(tenant, id string) string {
	path := strings.NewReplacer("{tenant}", tenant, "{type}", "payment").Replace(r.path)
	return regexp.MustCompile(`\{\w+\}`).ReplaceAllLiteralString(path, id)
}

func describedRoutes(n *servertest.Node) (routes []describedRoute) {
	type operation struct {
		OperationID string
		Parameters  []struct{ Name, In string }
	}
	document := servertest.Call[struct {
		Paths map[string]map[string]operation
	}](n, http.MethodGet, "/openapi.json", nil)
	for path, methods := range document.Paths {
		for method, o := range methods {
			r := describedRoute{id: o.OperationID, method: strings.ToUpper(method), path: path}
			for _, parameter := range o.Parameters {
				if parameter.In == "query" {
					r.query = append(r.query, parameter.Name)
				}
			}
			routes = append(routes, r)
		}
	}
	return routes
}

// keysWith says which kinds of key have each right to the tenant shop.
var keysWith = map[service.Right]string{
	service.AnyKey:       "full read support publish own own-read own-support other",
	service.Read:         "full read support own own-read own-support",
	service.ReadPayloads: "full read own own-read",
	service.Repair:       "full support own own-support",
	service.Manage:       "full own",
	service.Inspect:      "full read support",
	service.RepairAll:    "full support",
	service.Administer:   "full",
	service.Publish:      "full publish",
}

// keysThatPass follows from the right that a route names, so the test fails if the service checks another.
func keysThatPass(r describedRoute) []string {
	right, needsKey := api.Rights()[r.id]
	kinds := keysWith[right]
	switch {
	case !needsKey:
		kinds = "nobody revoked " + keysWith[service.AnyKey]
	case r.id == "getPayment" || r.id == "getFeed": // They are about the key's own tenant, and an operator has none.
		kinds = "own own-read own-support other"
	case r.id == "putOwnOrder":
		kinds = "own other"
	// A route that names no tenant reads what all tenants share, or acts on the key's own.
	case (right == service.Read || r.id == "acknowledgeProblem") && !strings.Contains(r.path, "{tenant}"):
		kinds += " other"
	}
	return strings.Fields(kinds)
}

func TestEveryRouteWithEveryKindOfKey(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		key := func(tenant string, scope webhook.Scope) webhook.Key {
			return n.NewKey(webhook.Tenant{Env: webhook.Live, ID: tenant}, scope)
		}
		revoked := key("shop", webhook.ScopeFull)
		// now it is in the cache
		n.As(revoked.Token).Refused(http.StatusForbidden, http.MethodPost, shop+"/events", approved)
		n.Do(http.MethodDelete, shop+"/keys/"+revoked.ID, nil)
		tokens := map[string]string{
			"nobody": "", "revoked": revoked.Token,
			"full": n.API.Key, "read": key("", webhook.ScopeRead).Token, "publish": key("", webhook.ScopePublish).Token,
			"own": key("shop", webhook.ScopeFull).Token, "own-read": key("shop", webhook.ScopeRead).Token,
			"other":   key("other", webhook.ScopeFull).Token,
			"support": key("", webhook.ScopeSupport).Token, "own-support": key("shop", webhook.ScopeSupport).Token,
		}

		for _, r := range describedRoutes(n) {
			kinds := keysThatPass(r)
			if len(kinds) == 0 {
				t.Errorf("nothing says who may call %s", r.id)
			}
			tenant := "shop"
			if r.id == "deleteTenant" { // that would end the other keys
				tenant = "unused"
				n.As(tokens["own"]).Refused(http.StatusForbidden, http.MethodDelete, shop, nil)
			}
			for kind, token := range tokens {
				refusal := http.StatusForbidden
				if kind == "nobody" || kind == "revoked" {
					refusal = http.StatusUnauthorized
				}
				status, text := exchange(n.As(token), r.method, r.fill(tenant, "x"), "")
				// The requests name nothing that exists and have no body, so one that is let in can still be at fault.
				passed := status < http.StatusMultipleChoices ||
					slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity},
						status)
				if passed != slices.Contains(kinds, kind) || !passed && status != refusal {
					t.Errorf("%s with the key %q: %d %.100s", r.id, kind, status, text)
				}
			}
		}
	})
}

func TestNothingIsVisibleAcrossEnvironmentsOrTenants(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		n.Do(http.MethodPost, shop+"/endpoints", `{"id":"marked","url":"https://shop.example","status":"paused"}`)
		n.Do(http.MethodPost, shop+"/sources", `{"id":"marked","provider":"standard"}`)
		n.Do(http.MethodPost, shop+"/keys", `{"name":"marked"}`)
		n.Do(http.MethodPut, "/v1/formats/marked", nil)
		n.Do(http.MethodPut, shop, `{"name":"marked"}`)
		publish(n, `{"id":"marked","type":"a","data":1,"resource":{"type":"payment","id":"marked","snapshot":true}}`)

		test := n.As(n.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token)
		other := n.As(n.NewKey(webhook.Tenant{Env: webhook.Live, ID: "other"}, webhook.ScopeFull).Token)
		for _, r := range describedRoutes(n) {
			if r.id == "probeSource" { // a source's URL is public, and this says only that it exists
				continue
			}
			if r.id == "putFormat" || r.id == "putEventType" { // these would make something of that name
				continue
			}
			for tenant, outsider := range map[string]*servertest.Node{"shop": test, "other": other} {
				status, text := exchange(outsider, r.method, r.fill(tenant, "marked"), "")
				if status == http.StatusInternalServerError ||
					status < 300 && (strings.Contains(string(text), "marked") || strings.Contains(r.path, "id}")) {
					t.Errorf("%s for an outsider: %d %.200s", r.id, status, text)
				}
			}
		}
	})
}
