package console_test

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestRetractingCountsFirstAndNamesWhoMustBeTold(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	operator, merchant := w.signedIn(w.API.Key), w.signedIn(w.key("acme", webhook.ScopeFull).Token)
	const form = "retract?since=2020-01-01T00:00&tenant=acme"
	operator.get("events").has("Retract events")
	operator.get("retract").is(http.StatusOK).lacks("would be retracted")
	operator.get(form).has("1 event would be retracted", `name="max_events" value="1"`)
	merchant.get(form).is(http.StatusForbidden)
	merchant.get("search?q=evt_1").has("pay_1")

	w.publish("acme", "evt_late", "pay_2", "{}")
	operator.post(form, "reason", "deploy", "max_events", "1").is(http.StatusConflict).has("2 events would be retracted")
	operator.post(form, "reason", "deploy", "max_events", "2").has("Events retracted: 2 of 2", "evt_1", "Download CSV")

	id := servertest.Call[webhook.Page[webhook.Retraction]](w.Node, http.MethodGet, "/v1/retractions", nil).Data[0].ID
	operator.get("retraction/recipients?id=" + id).has("acme,,shop,evt_1,")
	operator.get("retraction?id=" + id).lacks("another retraction")
	// The later of two retractions at once ends like this, and its short list must not pass for the whole.
	servertest.Must(t, w.Store.Write(t.Context(), store.LaneOfTenant(webhook.Tenant{Env: webhook.Live}),
		func(txn *store.Txn) error {
			txn.Exec("UPDATE retractions SET retracted = 0")
			return nil
		}))
	operator.get("retraction?id=" + id).has("another retraction")
	operator.get("audit").has("Retracted events", "retraction?id="+id)
	operator.get("event?tenant=acme&id=evt_1").has("has been retracted", id).
		lacks(`popovertarget="replay"`, "a replay sends")
	merchant.get("event?id=evt_1").is(http.StatusNotFound)
	merchant.get("retraction?id=" + id).is(http.StatusForbidden)
	for _, page := range []string{"", "events", "search?q=evt_1", "payment?id=pay_1", "endpoint?id=shop"} {
		merchant.get(page).lacks("id=evt_1")
	}
}
