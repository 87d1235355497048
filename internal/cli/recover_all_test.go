package cli

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestRecoverAllSucceedsOnlyWhenNothingIsLeft(t *testing.T) {
	t.Parallel()
	p, merchants := newPlatform(t), newShop(t, http.StatusServiceUnavailable)
	p.ok("endpoints create --tenant idle --id shop", merchants.url)
	for _, tenant := range []string{"acme", "bolt", "core"} {
		p.ok("endpoints create --id shop --schedule 1h --tenant "+tenant, merchants.url)
		p.publish(tenant, paid(tenant, "pay_1"))
	}
	servertest.Eventually(t, "all three fail", func() bool {
		return strings.Count(p.ok("endpoints list --failing"), "shop") == 3
	})
	p.ok("endpoints update shop --tenant bolt --status disabled")
	p.ok("endpoints pause shop --tenant core")
	missed := p.ok("endpoints list --missed")
	has(t, missed, "shop acme active 1 1", "bolt disabled", "core paused")
	lacks(t, missed+p.ok("endpoints list --failing"), "idle")
	has(t, p.ok("endpoints show shop --tenant acme"), "Missed 1 delivery")

	const all = "recover --all --since 1d"
	has(t, p.ok(all+" --dry-run"), "Would send 1 delivery to 1 active endpoint",
		"recover again: ENDPOINT TENANT DELIVERIES shop bolt 1", "shop core 1")
	has(t, p.fails(all+" --wait 1ms"), "no progress")
	p.until("events show acme", "(replay) 503")
	merchants.answer(http.StatusOK, "")
	has(t, p.fails(all), "Done: no active endpoint", "not sent: 1 delivery to 1 disabled endpoint (shop of bolt)",
		"1 paused endpoint (shop of core)")
	has(t, merchants.body("acme"), "pay_1")
	has(t, p.fails(all+" --wait 0s"), "shop of bolt")

	p.ok("endpoints resume shop --tenant bolt")
	p.ok("endpoints resume shop --tenant core")
	p.ok(all)
	has(t, merchants.body("bolt")+merchants.body("core"), `"id":"bolt"`, `"id":"core"`)
	has(t, p.ok(all)+p.ok("endpoints list --missed"), "No active endpoint has", "No such endpoints")
}

func TestRecoverAllIsNeverMeantByMistake(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	has(t, p.fails("recover --since 1d"), "name one endpoint, or give --all")
	has(t, p.fails("recover shop --all --since 1d"), "name one endpoint, or give --all")
	has(t, p.fails("recover --all --since 1d --tenant acme"), "every tenant, not only acme")
	has(t, p.with("--key", p.keyOf("acme")).fails("recover --all --since 1d"), "needs an operator key")
}

func TestRecoverIncludesUnsentAndDeliveredEvents(t *testing.T) {
	t.Parallel()
	p, merchant := newPlatform(t), newShop(t, http.StatusOK)
	p.publish("acme", paid("early", "pay_1"))
	p.ok("endpoints create --tenant acme --id shop", merchant.url)
	const one, all = "recover shop --tenant acme --since 1d", "recover --all --since 1d"
	has(t, p.fails(one+" --include everything"), "unsent", "delivered")
	has(t, p.ok(one), "Nothing to recover")
	has(t, p.ok(one+" --include unsent --dry-run"), "Would send 1 delivery", "Never sent before: 1.")
	p.ok(one + " --include unsent")
	has(t, merchant.body("early"), "pay_1")
	has(t, p.ok(all+" --include unsent"), "No active endpoint has a failed, unsent or waiting delivery")

	p.ok("endpoints create --tenant acme --id off", merchant.url)
	p.ok("endpoints update off --tenant acme --status disabled")
	has(t, p.ok(all+" --include delivered --dry-run"), "Delivered before: 1.")
	has(t, p.fails(all+" --include unsent,delivered"), "Done: no active endpoint",
		"not sent: 1 delivery to 1 disabled endpoint (off of acme)")
	has(t, p.ok("audit"), "including unsent and delivered")
}
