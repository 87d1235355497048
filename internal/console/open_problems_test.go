package console_test

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestPagesShowProblemsUntilTheyAreAcknowledged(t *testing.T) {
	t.Parallel()
	const message, calm = "will not be tried again", "Nothing needs attention"
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	operator, merchant := w.signedIn(w.API.Key), w.signedIn(w.key("acme", webhook.ScopeFull).Token)
	for _, path := range []string{"", "problems", "endpoint?tenant=acme&id=shop"} {
		operator.get(path).has(message, "endpoint?id=shop&tenant=acme", "chasqui recover shop").lacks(calm)
		merchant.get(path).has(message, "Acknowledge").lacks("chasqui recover", calm)
	}
	id := regexp.MustCompile(`prb_\w+`).FindString(merchant.get("").html)

	reader, stranger := w.signedIn(w.key("acme", webhook.ScopeRead).Token), w.signedIn(w.key("north", webhook.ScopeFull).Token)
	reader.get("").has(message).lacks("Acknowledge")
	reader.post("problems/acknowledge", "problem", id).is(http.StatusForbidden)
	reader.header.Set("Accept-Language", "es")
	reader.get("").has("La más antigua es la del evento evt_1.")
	stranger.get("").lacks(message)
	stranger.post("problems/acknowledge", "problem", id).is(http.StatusNotFound)

	merchant.post("problems/acknowledge", "problem", id, "reason", "\a").is(http.StatusUnprocessableEntity)
	merchant.post("problems/acknowledge", "problem", id, "reason", "refunded", "back", "/console/problems").
		at("problems").has("The problem is acknowledged", calm)
	operator.get("").has(calm)
	operator.get("audit").has("Acknowledged a problem", "refunded")
}

func TestNothingIsHealthyBesideAProblem(t *testing.T) {
	t.Parallel()
	w := newCardsWorld(t, migrated.SQLite(t))
	v := w.signedIn(w.API.Key)
	v.post("hold")
	v.get("sources").has("Blocked").lacks("Healthy")
	v.get(cardsPage).has("Blocked", "chasqui hold --lift").lacks("Healthy")
}

func TestAMistypedTypeShowsOnItsEndpoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) { c.FailingAfter = time.Millisecond })
	w.Do(http.MethodPost, tenantPath("acme", "endpoints"),
		`{"id":"shop","url":"`+w.merchant+`","event_types":["payment.aproved"]}`)
	w.publish("acme", "evt_1", "pay_1", "{}")
	w.awaitProblems(1)
	v := w.signedIn(w.API.Key)
	v.get("endpoints").has("Needs attention").lacks("Healthy")
	v.get("endpoint?tenant=acme&id=shop").has("Needs attention", "looks mistyped").lacks("Healthy")
}

func TestTheOverviewSaysWhenItListsOnlySome(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t), func(c *server.Config) { c.FailingAfter = time.Millisecond })
	for i := range 26 {
		w.Do(http.MethodPut, tenantPath("acme", "endpoints", "e"+strconv.Itoa(i)),
			`{"url":"`+w.merchant+`","status":"paused"}`)
	}
	w.publish("acme", "evt_1", "pay_1", "{}")
	w.awaitProblems(26)
	v := w.signedIn(w.API.Key)
	v.get("").has(`id="more"`, "All 26 problems")
	v.get("problems").has("is paused", "problems?after=")
	v.get("endpoints/recover?tenant=acme").is(http.StatusOK).lacks(">acme<")
}

func (w *world) awaitProblems(count int) {
	servertest.Eventually(w.TB, "the problems are listed", func() bool {
		return servertest.Call[webhook.Overview](w.Node, http.MethodGet, "/v1/overview", nil).ProblemCount == count
	})
}
