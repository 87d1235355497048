package console_test

import (
	"net/http"
	"reflect"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestEditingKeepsTLSAndOAuthWithTheirHost(t *testing.T) {
	t.Parallel()
	w, bank, own := newWorld(t, migrated.SQLite(t)), banktest.NewBank(t),
		banktest.NewAuthority(t).Issue("shop")
	w.Do(http.MethodPut, "/v1/tenants/north/endpoints/bank", webhook.EndpointSettings{
		URL: bank.URL, TLS: &webhook.TLS{Certificate: own.Certificate, Key: own.Key}, OAuth: bank.Client(),
	})
	const edit = "endpoint/edit?tenant=north&id=bank"
	merchant, before := w.signedIn(w.key("north", webhook.ScopeFull).Token), w.endpoint("north", "bank")
	merchant.post(edit, "url", bank.URL, "rate_limit", "5").is(http.StatusOK).
		lacks("PRIVATE KEY", banktest.ClientSecret)
	merchant.post(edit, "url", "https://elsewhere.example").is(http.StatusUnprocessableEntity).
		has("was set for another host")
	if after := w.endpoint("north", "bank"); after.RateLimit == nil || !reflect.DeepEqual(after.TLS, before.TLS) ||
		!reflect.DeepEqual(after.OAuth, before.OAuth) {
		t.Errorf("the settings became %+v", after.EndpointSettings)
	}
}

func TestFaultsOfTLSAndOAuthAreToldWithTheOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.signedIn(w.API.Key).post("endpoint/new", "tenant", "acme", "url", "ftp://x", "tls.ca", "no", "tls.key", "no",
		"oauth.token_url", w.merchant).
		is(http.StatusUnprocessableEntity).has("<strong>URL:", "<strong>Certificate authority:",
		"<strong>Client certificate:", "<strong>Client id:")
}

func TestTheFormShowsAndTakesSettingsAsTheyAre(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPut, "/v1/tenants/acme/endpoints/shop",
		`{"url":"`+w.merchant+`","schedule":[],"filter":[{"field":"shop","in":["A&B <x>","\\u0026"]}]}`)
	const edit = "endpoint/edit?tenant=acme&id=shop"
	v := w.signedIn(w.API.Key)
	v.get(edit).has(`value="none"`, `shop in ["A&B <x>","\\u0026"]`)
	v.post(edit, "schedule", "").is(http.StatusOK).lacks("No retries")
	v.post(edit, "schedule", "none").is(http.StatusOK).has("No retries")
	v.post(edit, "oauth.token_url", w.merchant, "oauth.client_id", "a", "oauth.client_secret", "b",
		"oauth.audience", "urn:bank").is(http.StatusOK)
	v.get(edit).has(`value="urn:bank"`)
}
