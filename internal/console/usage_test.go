package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestUsageShowsTenantsToTheOperatorAndDaysToAMerchant(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	w.publish("globex", "evt_1", "pay_2", "{}")
	w.Do(http.MethodDelete, tenantPath("globex"), nil)
	accepted := w.event("acme", "evt_1").AcceptedAt.String()
	page, day := "usage?month="+accepted[:len("2027-01")], accepted[:len("2027-01-31")]

	operator, merchant := w.signedIn(w.API.Key), w.signedIn(w.key("acme", webhook.ScopeRead).Token)
	operator.get(page).has("tenant=acme", "globex", "Deleted tenant", `"Not delivered">1<`).lacks("complete only")
	operator.get(page+"&tenant=acme").has(day, "Whole month").lacks("globex")
	operator.get("usage?month=2020-01").has("complete only from", "Nothing has been counted")
	operator.get("usage?month=soon").is(http.StatusUnprocessableEntity)
	merchant.get(page).has(day, `"Not delivered">1<`).lacks("globex")
	merchant.get(page + "&tenant=globex").is(http.StatusForbidden)
}
