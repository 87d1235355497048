package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAnOutageFromTheCommandLine(t *testing.T) {
	t.Parallel()
	migrated.OnBoth(t, func(t *testing.T, db string) {
		p, receiver := platformOn(t, db), newShop(t, 0)
		receiver.answer(http.StatusServiceUnavailable, "down for\nmaintenance")
		secret := asJSON[webhook.Endpoint](p.terminalUser, "endpoints create --tenant acme --id shop",
			receiver.url+"/hooks?token=hunter2").Secret
		p.publish("acme", paid("evt_1", "pay_1"), paid("evt_2", "pay_2"), paid("evt_3", "pay_3"))
		p.until("events list --status pending", "No events")

		merchant := p.with("--key", p.keyOf("acme"))
		has(t, merchant.ok("events list --status failed --since 2d"), "evt_1 acme payment.succeeded pay_1",
			"7 failed (exhausted)")
		has(t, merchant.ok("payments show pay_2"), `State {"status":"paid"}`, ", from evt_2")
		has(t, p.ok("events show pay_1"), "Event evt_1",
			"503 Service Unavailable: the receiver failed; it said “down for maintenance”", "The attempts have run out")
		report := p.ok("events report pay_1")
		has(t, report, "Event evt_1", "Payment pay_1", "Environment live", "503")
		lacks(t, report+p.ok("events report pay_1 --json"), secret, "hunter2", "maintenance", "paid")

		has(t, merchant.fails("recover shop --since 2d"), "3 deliveries failed again", "503")
		receiver.answer(http.StatusOK, "")
		has(t, p.ok("events dismiss evt_3 --reason refunded"), "Dismissed 1 delivery", "from replaying it")
		has(t, merchant.ok("recover shop --since 2d --dry-run"), "Would send 2 deliveries")
		has(t, merchant.ok("recover shop --since 3d --until 2d"), "Nothing to recover")
		equal(t, "before the recovery", receiver.body("evt_1"), "")
		equal(t, "recovered", asJSON[webhook.Affected](merchant, "recover shop --since 2d --reason outage").Deliveries,
			2)
		has(t, receiver.body("evt_1")+receiver.body("evt_2"), `"id":"evt_1"`, `"id":"evt_2"`)
		equal(t, "the dismissed event", receiver.body("evt_3"), "")

		has(t, p.ok("events replay pay_3"), "Replaying evt_3 to 1 endpoint")
		has(t, p.until("events show evt_3", "succeeded\n  POST"), "(replay) 200 OK: delivered")
		has(t, p.fails("events replay evt_3 --skip-delivered"), "delivered already")
		has(t, p.ok("audit"), "event.replay acme evt_3", "endpoint.recover acme shop", "outage", "refunded")
		has(t, merchant.fails("audit"), "needs an operator key")
	})
}

func TestRecoverStopsFollowingWhatDoesNotAdvance(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.ok("endpoints create --tenant acme --id shop --schedule 1h", newShop(t, http.StatusNotFound).url)
	p.publish("acme", paid("evt_1", "pay_1"))
	has(t, p.until("events show evt_1", "404 Not Found"), "nothing at this path", "The next attempt is at", "(in ")
	has(t, p.ok("recover shop --since 1d --wait 0s"), "Sending 1 delivery")
	p.until("events show evt_1", "(replay) 404")

	p.ok("endpoints update shop --schedule 1h,1h,1h")
	p.ok("events replay evt_1")
	p.until("events show evt_1", "\n  3 ")
	has(t, p.fails("recover shop --since 1d --wait 1ms"), "no progress", "the server goes on")
	p.until("events show evt_1", "\n  4 ")

	p.ok("endpoints pause shop")
	code, _, remarks := p.run("recover shop --since 1d")
	equal(t, "exit code", code, 0)
	has(t, remarks, "is paused")
	p.ok("endpoints update shop --status disabled")
	has(t, p.fails("recover shop --since 1d"), "chasqui endpoints resume")
}

func TestAnIDAloneIsEnoughUnlessItIsAmbiguous(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.publish("acme", paid("evt_1", "pay_1"), paid("evt_2", "pay_2"), paid("evt_3", "pay_2"))
	p.publish("bolt", paid("evt_1", "pay_1"))

	has(t, p.ok("events show evt_2"), "Tenant acme", "No endpoint wanted this event")
	has(t, p.ok("payments show pay_2"), "Tenant acme", ", from evt_3", "evt_2", "evt_3")
	has(t, p.fails("events show evt_1"), "evt_1 of acme", "evt_1 of bolt", "--tenant")
	has(t, p.fails("payments show pay_1"), "acme, bolt", "--tenant")
	has(t, p.fails("events replay pay_2"), "several events", "evt_3 of acme, evt_2 of acme")
	has(t, p.fails("events replay evt_2"), "give an --endpoint")
	has(t, p.fails("events show evt_9"), "no event has the id evt_9")
	has(t, p.fails("payments show pay_9"), "found no tenant with the payment pay_9")
	has(t, p.ok("events show evt_1 --tenant bolt"), "Tenant bolt")
	p.publish("bolt", `{"id":"evt_refund","type":"refund.made","resource":{"type":"refund","id":"pay_1"},"data":{}}`)
	shown := p.with("--key", p.keyOf("bolt")).ok("payments show pay_1")
	has(t, shown, "Tenant bolt")
	lacks(t, shown, "evt_refund")
}

func numbered(n int) (events []string) {
	for i := range n {
		events = append(events, fmt.Sprintf(`{"id":"evt_%d","type":"t","data":%d}`, i+1, i+1))
	}
	return events
}

func TestListsFollowPagesUpToTheLimit(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.publish("acme", numbered(1005)...)
	equal(t, "all", len(asLines[webhook.Event](p.terminalUser, "events list --limit 0")), 1005)
	_, first, more := p.run("events list --limit 1002 --json")
	equal(t, "the first part", strings.Count(first, "\n"), 1002)
	_, next, _ := strings.Cut(strings.TrimSpace(more), "--after ")
	equal(t, "the next event", asLines[webhook.Event](p.terminalUser, "events list --after", next)[0].ID, "evt_3")
	_, table, remarks := p.run("events list")
	equal(t, "lines", strings.Count(table, "\n"), 51)
	has(t, remarks, "There are more")
}

func TestTailShowsTheLastEventsAndThenNewOnes(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.publish("acme", numbered(12)...)
	tail := p.start("events tail --tenant acme")
	tail.await("evt_12")
	p.publish("bolt", paid("evt_other", "pay_1"))
	p.publish("acme", paid("evt_new", "pay_1"))
	tail.await("evt_new")
	equal(t, "exit code", tail.stop(), 0)
	has(t, tail.out.String(), "evt_3 t", "evt_new payment.succeeded payment pay_1, version ")
	lacks(t, tail.out.String(), "evt_other")
	equal(t, "times that an event is shown", strings.Count(tail.out.String(), "evt_12"), 1)
}
