package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestKeysShowTheirExpiryAndAnExpiredOneIsToldSo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	create := func(body string) webhook.Key {
		return servertest.Call[webhook.Key](w.Node, http.MethodPost, tenantPath("acme", "keys"), body)
	}
	w.Refused(http.StatusUnprocessableEntity, http.MethodPost, tenantPath("acme", "keys"), `{"expires_in":"0s"}`)
	lasting, spent := create(`{"name":"<till>","expires_in":"90d"}`), create(`{"expires_in":"1ns"}`)
	v := w.signedIn(w.API.Key)
	v.get("keys").is(http.StatusOK).has(lasting.ID, lasting.ExpiresAt.String(), "No known use", "Does not expire").
		lacks(lasting.Token)
	v.get("keys?tenant=acme").has(spent.ID).lacks("Does not expire")
	v.post("sign-in", "key", spent.Token).is(http.StatusUnauthorized).has("The key has expired")
}
