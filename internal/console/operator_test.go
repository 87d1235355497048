package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
)

func TestOperatorListsKeepToTheNamedTenant(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	for _, tenant := range []string{"acme", "globex"} {
		w.Do(http.MethodPost, tenantPath(tenant, "endpoints"), `{"id":"till-of-`+tenant+`","url":"`+w.merchant+`"}`)
	}
	v := w.signedIn(w.API.Key)
	v.get("audit").has("till-of-acme", "till-of-globex")
	v.get("audit?tenant=acme").is(http.StatusOK).has("till-of-acme").lacks("globex")
	v.get("tenants?tenant=acme").is(http.StatusOK).lacks("globex")
}
