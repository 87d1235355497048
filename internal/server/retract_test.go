package server_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestTenantKeysFindNothingOfARetractedEvent(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		n := servertest.Start(t, db)
		merchant, endpoint := asTenant(n, "shop"), addEndpoint(n, servertest.Receive(t, http.StatusOK).URL)
		n.Do(http.MethodPut, shop, `{"name":"=cmd()"}`)
		awaitAttempts(n, publish(n,
			`{"id":"wrong","type":"a","data":"secret","resource":{"type":"payment","id":"p","snapshot":true}}`), 1)
		const since = `{"since":"2020-01-01T00:00:00Z",`
		for _, rest := range []string{
			`"type":"a"}`, `"reason":"r","ids":[]}`, `"reason":"r","type":""}`, `"reason":"r","tenant":""}`,
		} {
			n.Refused(http.StatusUnprocessableEntity, http.MethodPost, "/v1/retract", since+rest)
		}
		id := servertest.Call[webhook.Retraction](n, http.MethodPost, "/v1/retract", since+`"reason":"r"}`).ID

		event, delivery := shop+"/events/wrong", "/deliveries/"+endpoint.ID
		for _, path := range []string{"", "/body", "/report", delivery + "/body", delivery + "/attempts"} {
			merchant.Refused(http.StatusNotFound, http.MethodGet, event+path, nil)
			if status, text := exchange(n, http.MethodGet, event+path, ""); status != http.StatusOK {
				t.Errorf("%s for the operator: %d %s", path, status, text)
			}
		}
		merchant.Refused(http.StatusNotFound, http.MethodGet, "/v1/payments/p", nil)
		merchant.Refused(http.StatusConflict, http.MethodPost, event+"/replay", `{}`)
		for _, path := range []string{
			"/feed", "/events", "/events?id=wrong", "/events?resource_id=p", "/events?status=succeeded",
			"/events?endpoint_id=" + endpoint.ID, "/events?type=a",
		} {
			status, text := exchange(merchant, http.MethodGet, shop+path, "")
			if status != http.StatusOK || strings.Contains(string(text), "wrong") {
				t.Errorf("%s: %d %s", path, status, text)
			}
		}
		n.Do(http.MethodGet, "/v1/retractions", nil)
		n.Do(http.MethodGet, "/v1/retractions/"+id+"/recipients", nil)
		_, file := exchange(n, http.MethodGet, "/v1/retractions/"+id+"/recipients.csv", "")
		if !strings.Contains(string(file), "\nshop,'=cmd(),"+endpoint.ID+",wrong,a,p,") {
			t.Errorf("the recipients are %s", file)
		}
	})
}
