package console_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const firstSteps = `id="first-steps"`

// ticks checks which steps the overview has as done.
func (v *visitor) ticks(want string) page {
	v.tb.Helper()
	overview := v.get("").has(firstSteps)
	var done []string
	for _, match := range regexp.MustCompile(`id="step-(\w+)" class="done"`).FindAllStringSubmatch(overview.html, -1) {
		done = append(done, match[1])
	}
	if got := strings.Join(done, " "); got != want {
		v.tb.Errorf("the steps %q are ticked, want %q", got, want)
	}
	return overview
}

func TestFirstStepsAreTickedWhenTheyHaveHappened(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		chat := servertest.Receive(t, http.StatusOK)
		w := newWorld(t, db, func(c *server.Config) { c.AlertURL, _ = url.Parse(chat.URL) })
		operator := w.signedIn(w.API.Key)
		operator.ticks("")
		operator.get("source/new?tenant=shop&provider=stripe").has(`type="hidden" name="tenant"`)
		operator.get("endpoint/new?tenant=shop&event_types=order.reconciled").
			has(`type="hidden" name="tenant"`, `value="order.reconciled"`)
		operator.post("endpoint/new", "tenant", "shop", "url", w.merchant).is(http.StatusOK)
		operator.ticks("endpoint")

		id := servertest.Call[webhook.Page[webhook.Endpoint]](w.Node, http.MethodGet, "/v1/endpoints", nil).Data[0].ID
		sample := operator.post("endpoint/sample?tenant=shop&id=" + id).at("event").has("order_sample_").url.Query().Get("id")
		servertest.Eventually(t, "the sample is refused", func() bool {
			return w.event("shop", sample).Deliveries[0].AttemptCount > 0
		})
		operator.ticks("endpoint")
		w.mended.Store(true)
		w.await("shop", operator.post("endpoint/sample?tenant=shop&id="+id).url.Query().Get("id"), webhook.Succeeded)
		operator.ticks("endpoint order")

		w.Do(http.MethodPost, tenantPath("shop", "sources"), `{"id":"silent","provider":"standard"}`)
		operator.ticks("endpoint order")
		w.Do(http.MethodPatch, tenantPath("shop", "sources", "silent"), `{"secret":"whsec_`+strings.Repeat("A", 32)+`"}`)
		operator.ticks("endpoint order")
		w.Do(http.MethodPatch, tenantPath("shop", "sources", "silent"), `{"reconcile":{"base_url":"`+chat.URL+`",
			"token":"t","amount_units":"minor","lookup_path":"/{id}","status_field":"s","final_statuses":["paid"]}}`)
		operator.ticks("source endpoint order")
		w.receive("shop", "pay_1")
		operator.ticks("source endpoint order heard")

		last := operator.post("first-steps/alert")
		if strings.HasSuffix(db, ".db") {
			operator.ticks("source endpoint order heard alert")
			s, err := store.OpenCurrent(t.Context(), db)
			servertest.Must(t, err)
			defer s.Close()
			servertest.Must(t, s.Reach(t.Context(), store.BackupMade))
			last = operator.ticks("source endpoint order heard alert backup")
		}
		last.has("Your shop is set up")
		operator.get("").lacks(firstSteps)
	})
}

func TestFirstStepsDoNotTickARefusedAlert(t *testing.T) {
	t.Parallel()
	chat := servertest.Receive(t, http.StatusForbidden)
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) {
		c.AlertURL, _ = url.Parse(chat.URL)
	})
	operator := w.signedIn(w.API.Key)
	operator.post("first-steps/alert").is(http.StatusConflict).has("the test alert was not delivered")
	operator.ticks("")
}

func TestFirstStepsDoNotTickWhatCannotWork(t *testing.T) {
	t.Parallel()
	provider := servertest.Receive(t, http.StatusUnauthorized)
	w := newWorld(t, migrated.SQLite(t))
	w.Do(http.MethodPost, tenantPath("shop", "endpoints"), `{"url":"`+w.merchant+`","event_types":["order.reconcile"]}`)
	w.Do(http.MethodPost, tenantPath("shop", "sources"), `{"id":"stripe","provider":"stripe","secret":"whsec_right",
		"reconcile":{"token":"rk_live_wrong","base_url":"`+provider.URL+`"}}`)
	servertest.Eventually(t, "the token is refused", func() bool {
		source := servertest.Call[webhook.Source](w.Node, http.MethodGet, tenantPath("shop", "sources", "stripe"), nil)
		return source.Health.FailingSince != nil
	})
	w.signedIn(w.API.Key).ticks("").has("Add the URL", "See the provider’s set-up")
}

func TestFirstStepsStayOutOfTheWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	operator := w.signedIn(w.API.Key)
	for _, other := range []webhook.Key{w.key("shop", webhook.ScopeFull), w.key("", webhook.ScopeSupport)} {
		v := w.signedIn(other.Token)
		v.get("").lacks(firstSteps)
		v.post("first-steps/put-away").is(http.StatusForbidden)
	}
	operator.ticks("").has("CHASQUI_ALERT_URL")
	tester := w.signedIn(w.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token)
	tester.post("first-steps/put-away").is(http.StatusOK).lacks(firstSteps)

	operator.ticks("")
	w.Do(http.MethodPut, tenantPath("acme"), `{"name":"A platform's first merchant"}`)
	operator.get("").lacks(firstSteps)
}
