package cli

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestOnlyAShopCanLeaveOutItsTenant(t *testing.T) {
	t.Parallel()
	p, handler := newPlatform(t), servertest.Receive(t, http.StatusOK)
	p.ok("endpoints create --id web --event-types order.reconciled " + handler.URL)
	p.ok("endpoints test web --type order.reconciled")
	has(t, string(handler.Next().Body), `"reference":"order_sample_`, `"state":"paid"`)
	has(t, p.ok("orders list"), "No orders")
	p.ok("orders put A-1 --amount 50.00 --currency USD")
	has(t, p.ok("orders list --tenant shop"), "A-1")
	has(t, p.ok("status"), "No problems")

	p.keyOf("acme")
	has(t, p.fails("endpoints create "+handler.URL), "--tenant or CHASQUI_TENANT")
	has(t, p.fails("orders put A-2 --amount 50.00 --currency USD"), "--tenant or CHASQUI_TENANT")
}

func TestAShopsMistakesAreNamed(t *testing.T) {
	t.Parallel()
	p, handler := newPlatform(t), servertest.Receive(t, http.StatusOK)
	p.ok("endpoints create --id web --event-types order.reconcile " + handler.URL)
	has(t, p.fails("endpoints test web --type order.reconciled"), "its event types lack order.reconciled")
	p.ok("endpoints update web --event-types order.*")
	p.ok("endpoints test web --type order.reconciled")

	p.ok("sources create stripe --id stripe")
	has(t, p.fails("sources create stripe --id stripe"), "change it with `update`")
}
