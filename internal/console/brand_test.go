package console_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// forOperators matches the product's name, a flag, a variable, a call to the API, and the server's own log.
var forOperators = regexp.MustCompile(
	`(?i:chasqui)|[\s>"]--[a-z]+|\b_operator|(GET|PUT|POST|PATCH|DELETE) /|/v1/|[Ii]ts log |node.s log`)

// newTroubledBrand has a merchant with failures, problems and orders, whose deliveries are on hold.
func newTroubledBrand(t *testing.T) (*world, *visitor) {
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) {
		c.Brand, c.FailingAfter = console.Brand{Name: "Pagos del Sur"}, time.Millisecond
	})
	w.Do(http.MethodPut, "/v1/event-types/payment.approved", `{"description":"Paid.","example":{"amount":1}}`)
	w.Do(http.MethodPut, "/v1/formats/pago", pagoFormat)
	w.failedPayment("acme", "pay_1")
	w.Do(http.MethodPut, tenantPath("acme", "endpoints", "paused"),
		`{"url":"`+w.merchant+`","status":"paused","format":"pago","locked":["url"]}`)
	merchant := w.visitor()
	merchant.enter(w.portalLink("acme"))
	test := merchant.post("endpoint/test?id=shop").at("event")
	w.await("acme", test.url.Query().Get("id"), webhook.Failed)
	w.withTill()
	w.order("A-1", webhook.OrderOverpaid, "60000", "70000")
	w.signedIn(w.API.Key).post("hold", "reason", "chasqui serve --hold")
	return w, merchant
}

func TestUnderABrandAMerchantMeetsNeitherChasquiNorAdviceForOperators(t *testing.T) {
	t.Parallel()
	w, merchant := newTroubledBrand(t)
	for _, language := range []string{"en", "es", "pt"} {
		stranger, newcomer := w.visitor(), w.signedIn(w.key("north", webhook.ScopeFull).Token)
		for _, v := range []*visitor{merchant, stranger, newcomer} {
			v.header.Set("Accept-Language", language)
		}
		var pages []page
		for path := range merchant.crawl() {
			if !strings.Contains(path, "/static/") {
				pages = append(pages, merchant.get(path))
			}
		}
		merchant.get("").has(`<html lang="`+language, `id="problems"`, `id="hold"`)
		for name := range strings.FieldsSeq("events event event/report endpoints endpoint endpoint/new endpoint/edit " +
			"endpoint/recover orders order payment event-types") {
			if !slices.ContainsFunc(pages, func(p page) bool { return p.url.Path == "/console/"+name }) {
				t.Errorf("no link leads to %s", name)
			}
		}
		pages = append(pages, merchant.get("problems"), merchant.get("search?q=nothing"), merchant.get("nowhere"),
			merchant.get("sources"), merchant.get("hold"), merchant.post("endpoint/secret?id=shop"),
			merchant.post("endpoint/delete?id=paused"), merchant.post("endpoint/new", "url", "http://10.1.2.3/hook"),
			newcomer.post("endpoint/new", "url", w.merchant, "event_types", "quick.test").
				is(http.StatusUnprocessableEntity),
			merchant.post("endpoint/new", "url", w.merchant, "headers", "Webhook-Id: 1"),
			newcomer.get(""), newcomer.get("endpoints"), newcomer.get("events"), newcomer.get("orders"),
			stranger.get(""), stranger.get("enter?token=spent"), stranger.post("sign-in", "key", "wrong"))
		for _, p := range pages {
			if at := forOperators.FindStringIndex(p.html); at != nil {
				t.Errorf("%s in %s: %s", p.url, language, p.html[max(at[0]-80, 0):min(at[1]+80, len(p.html))])
			}
		}
	}
	operator := w.signedIn(w.API.Key)
	operator.get("").has("chasqui hold --lift")
	operator.get("events").has("chasqui.test")
}
