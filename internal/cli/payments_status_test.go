package cli

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestSupportSeesThePublishedStatus(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	about := func(resource string) string {
		return `{"type":"payment.updated","data":1,"resource":{"type":"payment",` + resource + `}}`
	}
	p.publish("acme", about(`"id":"given","snapshot":true,"status":"approved"`), about(`"id":"plain","snapshot":true`),
		about(`"id":"stateless","status":"rejected"`))
	support := p.with("--key", p.node.NewKey(webhook.Tenant{Env: webhook.Live}, webhook.ScopeSupport).Token)
	has(t, support.ok("payments show given"), "Status approved", "State "+hiddenData)
	has(t, support.ok("payments show plain"), "Set by payment.updated")
	has(t, support.ok("payments show stateless"), "Status rejected")

	p.node.Do(http.MethodPut, "/v1/tenants/acme", `{"name":"La Espiga"}`)
	has(t, support.ok("tenants list --search espiga"), "acme")
	has(t, support.ok("tenants list --search trigo"), "No tenant has that")
}
