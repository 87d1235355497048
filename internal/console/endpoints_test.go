package console_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestEndpointPagesWarnAndKeepQueryValuesFromReaders(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_acme")
		const edit, page = "endpoint/edit?tenant=acme&id=shop", "endpoint?tenant=acme&id=shop"
		operator, address := w.signedIn(w.API.Key), w.endpoint("acme", "shop").URL+"?token=hunter22"
		operator.post(edit, "url", address+"#top").is(http.StatusUnprocessableEntity).has("never sent")
		operator.post(edit, "url", "\u200b"+address).is(http.StatusOK).has(address).lacks("probably cannot work")
		operator.post(edit, "url", address, "timeout", "400ms").is(http.StatusOK).has("probably cannot work", "no time to connect")

		reader := w.signedIn(w.key("acme", webhook.ScopeRead).Token)
		reader.get(page).has("?token=xxxxx")
		for _, path := range tenantPages {
			reader.get(path).is(http.StatusOK).lacks("hunter22")
		}
	})
}

func TestEditingKeepsATypeThatHasASpace(t *testing.T) {
	testdb.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		settings := webhook.EndpointSettings{URL: "http://127.0.0.1/hook", Status: webhook.Paused, EventTypes: []string{"Payment Received"}}
		servertest.Call[webhook.Endpoint](w.Node, http.MethodPost, "/v1/tenants/north/endpoints", webhook.NewEndpoint{
			ID: "bank", EndpointChange: webhook.EndpointChange{EndpointSettings: settings},
		})
		w.signedIn(w.API.Key).post("endpoint/edit?tenant=north&id=bank", "url", settings.URL, "event_types", "Payment Received, a.* b.*").is(http.StatusOK)
		if got := w.endpoint("north", "bank").EventTypes; !slices.Equal(got, []string{"Payment Received", "a.*", "b.*"}) {
			t.Errorf("the types became %q", got)
		}
	})
}
