package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestEveryPageShowsTheHold(t *testing.T) {
	t.Parallel()
	const banner = "Deliveries are on hold"
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	operator, merchant := w.signedIn(w.API.Key), w.signedIn(w.key("acme", webhook.ScopeFull).Token)
	operator.get("/console/endpoints").has("Hold deliveries").lacks(banner)
	operator.get("/console/hold").has("Nothing is sent to any tenant")
	operator.post("/console/hold", "reason", "\a").is(http.StatusUnprocessableEntity).lacks(banner)
	operator.post("/console/hold", "reason", "a bad deploy "+markup).has(banner)

	for _, page := range []string{"", "events", "endpoints", "event?tenant=acme&id=evt_1", "no-such-page"} {
		operator.get("/console/"+page).has(banner, "a bad deploy", "Lift the hold")
		merchant.get("/console/"+page).has(banner).lacks("a bad deploy", "Lift the hold")
	}
	merchant.get("/console/hold").is(http.StatusForbidden)
	merchant.post("/console/hold/lift").is(http.StatusForbidden)
	operator.post("/console/hold/lift").has("The hold is lifted").lacks(banner)
	operator.get("/console/audit").has("Held all deliveries", "Lifted the hold")
}
