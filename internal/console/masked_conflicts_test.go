package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
)

func TestAnEditorIsToldOfAChangeBehindAMask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.receive("acme", "pay_1")
	w.Do(http.MethodPost, tenantPath("acme", "endpoints"),
		`{"id":"shop","url":"`+w.merchant+`","headers":{"X-Key":"old"},
		"oauth":{"token_url":"`+w.merchant+`/token","client_id":"id","client_secret":"old"}}`)
	v := w.signedIn(w.API.Key)
	withKey := w.merchant + "/token?key=%s"
	for _, c := range []struct{ form, field, value string }{
		{"endpoint/edit" + shopEndpoint, "headers", "X-Key: %s"},
		{"endpoint/edit" + shopEndpoint, "oauth.client_secret", "%s"},
		{"endpoint/edit" + shopEndpoint, "oauth.token_url", withKey},
		{"source/edit?tenant=acme&id=in", "reconcile.token", "%s"},
	} {
		save := func(from page, field, value string) page {
			return v.post(c.form, append(from.hidden("once", "as", "shown"), field, value)...)
		}
		secret := func(by string) string { return fmt.Sprintf(c.value, "secret-of-"+by) }
		if c.field == "oauth.token_url" {
			save(v.get(c.form), c.field, secret("the-start")).is(http.StatusOK)
		}
		first, second := v.get(c.form), v.get(c.form)
		save(first, c.field, secret("first")).is(http.StatusOK)
		save(second, "description", c.field).is(http.StatusOK) // A field that is left alone is no conflict.
		refused := save(second, c.field, secret("second")).is(http.StatusConflict).
			has("someone else has changed its hidden value").lacks("secret-of-first")
		save(refused, c.field, secret("second")).is(http.StatusOK)
	}
}
