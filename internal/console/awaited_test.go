package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
)

func TestAWatchWithoutALookupIsListedAndExplained(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPost, tenantPath("acme", "sources"),
		`{"id":"psp","provider":"adyen","capture":"automatic","secret":"`+strings.Repeat("ab", 32)+`"}`)
	w.Do(http.MethodPut, tenantPath("acme", "sources", "psp", "watches", "P1"), `{"reference":"A-17"}`)
	v := w.signedIn(w.API.Key)
	v.get("payments?tenant=acme").has("show=awaited")
	v.get("source?tenant=acme&id=psp&show=awaited").has("A-17", "No payment yet").lacks("give it an API token")
	v.header.Set("Accept-Language", "es")
	v.get("payment?tenant=acme&source_id=psp&id=P1").has(`lang="es">el proveedor no permite consultas`)
}
