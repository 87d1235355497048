package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
)

func TestAnEditorIsToldOfAChangeBehindAMask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.receive("acme", "pay_1")
	w.Do(http.MethodPost, tenantPath("acme", "endpoints"),
		`{"id":"shop","url":"`+w.merchant+`","headers":{"X-Key":"old"},
		"oauth":{"token_url":"`+w.merchant+`/token","client_id":"id","client_secret":"old"}}`)
	w.Do(http.MethodPost, tenantPath("acme", "endpoints"), `{"id":"basic","url":"`+w.merchant+`"}`)
	v := w.signedIn(w.API.Key)
	withKey := w.merchant + "/token?key=%s"
	for _, c := range []struct{ form, field, value string }{
		{"endpoint/edit" + shopEndpoint, "headers", "X-Key: %s"},
		{"endpoint/edit" + shopEndpoint, "oauth.client_secret", "%s"},
		{"endpoint/edit" + shopEndpoint, "oauth.token_url", withKey},
		{"endpoint/edit?tenant=acme&id=basic", "url", strings.Replace(w.merchant, "://", "://user:%s@", 1)},
		{"source/edit?tenant=acme&id=in", "reconcile.token", "%s"},
	} {
		save := func(from page, field, value string) page {
			return v.post(c.form, append(from.hidden("once", "as", "shown"), field, value)...)
		}
		secret := func(by string) string { return fmt.Sprintf(c.value, "secret-of-"+by) }
		if strings.HasSuffix(c.field, "url") { // One that gains its mask has a change that can be seen.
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

func TestAnEditorIsToldOfAnotherPrivateKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPost, tenantPath("acme", "endpoints"), `{"id":"shop","url":"https://127.0.0.1:1"}`)
	v, authority := w.signedIn(w.API.Key), banktest.NewAuthority(t)
	const form = "endpoint/edit" + shopEndpoint
	save := func(from page, client banktest.Issued) page {
		return v.post(form,
			append(from.hidden("once", "as", "shown"), "tls.certificate", client.Certificate, "tls.key", client.Key)...)
	}
	save(v.get(form), authority.Issue("old")).is(http.StatusOK)

	first, second := v.get(form), v.get(form)
	theirs, mine := authority.Issue("theirs"), authority.Issue("mine")
	save(first, theirs).is(http.StatusOK)
	refused := save(second, mine).is(http.StatusConflict).
		has("someone else has changed its hidden value", `name="tls.key" aria-invalid="true"`).
		lacks(strings.Split(theirs.Key, "\n")[2][:12])
	save(refused, mine).is(http.StatusOK)
}
