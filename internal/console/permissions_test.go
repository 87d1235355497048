package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The pages and forms of the tenant acme, and those that only an operator has.
var (
	tenantPages = []string{
		"?tenant=acme", "events?tenant=acme", "endpoints?tenant=acme", "endpoint?tenant=acme&id=shop",
		"payment?tenant=acme&id=pay_acme", "event?tenant=acme&id=evt_1", "event/payload?tenant=acme&id=evt_1",
		"event/report?tenant=acme&id=evt_1",
	}
	managingPages = []string{"endpoint/edit?tenant=acme&id=shop", "endpoint/recover?tenant=acme&id=shop"}
	tenantForms   = []string{
		"event/replay?tenant=acme&id=evt_1", "event/dismiss?tenant=acme&id=evt_1",
		"payment/look-up?tenant=acme&id=pay_acme&source_id=in", "endpoint/new?tenant=acme",
		"endpoint/edit?tenant=acme&id=shop", "endpoint/recover?tenant=acme&id=shop",
		"endpoint/status?tenant=acme&id=shop", "endpoint/test?tenant=acme&id=shop",
		"endpoint/secret?tenant=acme&id=shop", "endpoint/rotate?tenant=acme&id=shop",
		"endpoint/delete?tenant=acme&id=shop",
	}
	operatorPages = []string{"tenants", "keys", "audit", "sources", "source?tenant=acme&id=in"}
	operatorForms = []string{
		"event/reprocess?tenant=acme&id=evt_1", "source/reconcile?tenant=acme&id=in", "portal-link?tenant=acme",
		"endpoints/recover",
	}
)

func (v *visitor) expectPages(status int, lists ...[]string) {
	v.tb.Helper()
	for _, list := range lists {
		for _, path := range list {
			if p := v.get(path).is(status); status != http.StatusOK {
				p.html = strings.ReplaceAll(p.html, `placeholder="payment.approved"`, "")
				p.lacks("approved", "whsec_")
			}
		}
	}
}

func (v *visitor) expectForms(status int, lists ...[]string) {
	v.tb.Helper()
	for _, list := range lists {
		for _, path := range list {
			v.post(path, "reason", "why not", "status", "paused", "url", "http://127.0.0.1:1/", "since",
				"2020-01-01T00:00").is(status)
		}
	}
}

func TestEachSessionHasOnlyItsKeysRights(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_acme")
		w.Do(http.MethodPost, tenantPath("acme", "sources"), `{"id":"in","provider":"stripe"}`)
		owner, rival := w.visitor(), w.visitor()
		owner.enter(w.portalLink("acme"))
		rival.enter(w.portalLink("rival"))
		reader, tenantReader :=
			w.signedIn(w.key("", webhook.ScopeRead).Token), w.signedIn(w.key("acme", webhook.ScopeRead).Token)
		tester := w.signedIn(w.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token)
		forged := w.signedIn(w.API.Key)
		audited := len(w.audit())

		stranger := w.visitor().unfollowing()
		stranger.expectPages(http.StatusSeeOther, tenantPages, managingPages, operatorPages)
		stranger.expectForms(http.StatusSeeOther, tenantForms, operatorForms)

		owner.expectPages(http.StatusOK, tenantPages, managingPages)
		owner.expectPages(http.StatusForbidden, operatorPages)
		owner.expectForms(http.StatusForbidden, operatorForms)
		owner.get("").lacks("/console/audit", "/console/sources", "/console/tenants", "portal-link")

		rival.expectPages(http.StatusForbidden, tenantPages, managingPages, operatorPages)
		rival.expectForms(http.StatusForbidden, tenantForms, operatorForms)
		rival.post("endpoint/new", "tenant", "acme", "url", w.merchant).is(http.StatusForbidden)
		for _, id := range []string{"evt_1", "pay_acme", "acme"} {
			rival.get("search?q=" + id).at("search").has("Nothing has this id")
		}
		rival.get("search?tenant=acme&q=pay_acme").is(http.StatusForbidden)

		reader.expectPages(http.StatusOK, operatorPages)
		for _, v := range []*visitor{reader, tenantReader} {
			v.expectPages(http.StatusOK, tenantPages)
			v.expectPages(http.StatusForbidden, managingPages)
			v.expectForms(http.StatusForbidden, tenantForms, operatorForms)
			v.get("event?tenant=acme&id=evt_1").has("Read only").lacks("event/replay", "event/dismiss")
			v.get("endpoint?tenant=acme&id=shop").lacks("endpoint/secret", "endpoint/status")
		}

		tester.get("event?tenant=acme&id=evt_1").is(http.StatusNotFound).has(">Test<")
		tester.get("search?q=pay_acme").has("Nothing has this id")

		for name, value := range map[string]string{"Sec-Fetch-Site": "cross-site", "Origin": "https://other.example"} {
			forged.header = http.Header{name: {value}}
			forged.expectForms(http.StatusForbidden, tenantForms, operatorForms,
				[]string{"sign-in", "sign-out", "enter", "preferences"})
		}

		if entries := w.audit(); len(entries) != audited {
			t.Errorf("a refused request changed something: %+v", entries[0])
		}
	})
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		w := newWorld(t, db)
		w.failedPayment("acme", "pay_acme")
		v := w.signedIn(w.API.Key)
		v.expectPages(http.StatusBadRequest, []string{"search?q=%00", "search?q=%ff", "events?type=%zz"})
		v.expectPages(http.StatusUnprocessableEntity, []string{
			"events?status=lost", "events?since=yesterday", "events?after=!", "audit?after=!", "?tenant=a+b",
			"event?id=evt_1", "endpoint/recover?tenant=acme&id=shop&since=x",
			"endpoint/recover?tenant=acme&id=shop&since=2026-01-02T00:00&until=2026-01-01T00:00",
		})
		v.expectPages(http.StatusNotFound,
			[]string{
				"nowhere", "event?tenant=acme", "payment?tenant=acme", "payment?tenant=acme&id=x", "static/none.css",
			})
		v.expectPages(http.StatusOK,
			[]string{"events?since=0000-01-01T00:00&until=9999-12-31T23:59", "search?q=" + strings.Repeat("x", 9000)})
		v.post("event/dismiss?tenant=acme&id=evt_1", "reason", strings.Repeat("x", 129<<10)).
			is(http.StatusRequestEntityTooLarge)
		v.post("event/dismiss?tenant=acme&id=evt_1", "reason", " ").is(http.StatusUnprocessableEntity).
			has("Give a reason", "Service unavailable")
		v.post("event/reprocess?tenant=acme&id=evt_1", "reason", "again").is(http.StatusConflict).
			has("only an event from a source")
		for field, value := range map[string]string{
			"url": "ftp://x", "tenant": "a b", "event_types": "a*b", "schedule": "soon", "timeout": "2h",
			"max_in_flight": "1.5", "rate_limit": "NaN", "headers": "no colon",
		} {
			v.post("endpoint/new", "tenant", "acme", "url", w.merchant, "description", "typed with care", field, value).
				is(http.StatusUnprocessableEntity).has("typed with care", value, `aria-invalid="true"`)
		}
	})
}
