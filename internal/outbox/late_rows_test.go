package outbox_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// An insert with a time stands for a row that was written an hour ago.
const insertOld = "INSERT INTO chasqui_outbox (environment, tenant, event, created_at) VALUES ('live', 'shop', $1, now() - interval '1h')"

func snapshot(payment, status string) string {
	return fmt.Sprintf(`{"type":"a.b","resource":{"type":"payment","id":%q,"snapshot":true,"status":%q},"data":%[2]q}`,
		payment, status)
}

// wantState checks a payment's state, and what a handler has that keeps the highest version.
func wantState(n *servertest.Node, payment, want string) {
	n.TB.Helper()
	handled, highest := "", int64(-1)
	for _, e := range feed(n) {
		if e.Resource.ID == payment && *e.Resource.Version > highest {
			handled, highest = string(e.Data), *e.Resource.Version
		}
	}
	state := servertest.Call[webhook.State](n, http.MethodGet,
		client.Tenant("shop", "resources", "payment", payment), nil)
	if state.Status != want {
		n.TB.Errorf("%s has the status %q, want %q", payment, state.Status, want)
	}
	if want = fmt.Sprintf("%q", want); string(state.Data) != want || handled != want {
		n.TB.Errorf("%s is %s, and %s for a handler; want %s", payment, state.Data, handled, want)
	}
}

func TestMendedRowTakesNoPaymentBack(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, db string) {
		application := newApplication(t)
		n := servertest.Start(t, db, application.Install)
		application.Insert("shop", "!"+snapshot("passed", "paid"), snapshot("passed", "refunded"),
			snapshot("newest", "pending"), "!"+snapshot("newest", "paid"), "!"+snapshot("newest", "refunded"))
		application.Exec(insertOld, "!"+snapshot("by_api", "paid"))
		n.Do(http.MethodPost, client.Tenant("shop", "events"), snapshot("by_api", "refunded"))
		for _, status := range []string{"paid", "refunded"} {
			application.AwaitRead()
			application.Exec(
				"UPDATE chasqui_outbox SET event = ltrim(event, '!'), error = NULL WHERE strpos(event, $1) > 0", status)
		}
		application.AwaitRead()
		for _, payment := range []string{"passed", "newest", "by_api"} {
			wantState(n, payment, "refunded")
		}
		if left := application.Count("true"); left != 0 || len(feed(n)) != 7 {
			t.Errorf("%d rows are left, and the feed has %d events", left, len(feed(n)))
		}

		// These are new rows: after a step back of the clock, after a restore of the serial numbers, and after the API.
		application.Exec(insertOld, snapshot("passed", "disputed"))
		application.AwaitRead()
		application.Exec("ALTER TABLE chasqui_outbox ALTER COLUMN seq RESTART")
		application.Insert("shop", snapshot("newest", "disputed"), snapshot("by_api", "disputed"))
		application.AwaitRead()
		for _, payment := range []string{"passed", "newest", "by_api"} {
			wantState(n, payment, "disputed")
		}
	})
}

func TestOldRowsDoNotBringADeletedTenantBack(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, db string) {
		application := newApplication(t)
		n := servertest.Start(t, db, application.Install)
		application.Exec(insertOld, event(1))
		application.AwaitRead()
		n.Do(http.MethodDelete, client.Tenant("shop"), nil)
		application.Exec(insertOld, event(1))
		application.AwaitRead()
		n.Refused(http.StatusNotFound, http.MethodGet, client.Tenant("shop"), nil)

		application.Insert("shop", event(2))
		application.AwaitRead()
		application.Exec(insertOld, event(1))
		application.Insert("shop", event(3))
		application.AwaitRead()
		wantData(n, "2", "3")
		if refused := application.Count("starts_with(error, 'tenant: was deleted')"); refused != 2 {
			t.Errorf("%d rows have that cause, want 2", refused)
		}
	})
}
