package cli

import (
	"net/http"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestHoldAndLift(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, func(c *server.Config) { c.Hold = true })
	_, stdout, stderr := p.run("hold --lift")
	has(t, stdout, "Lifted the hold of live")
	has(t, stderr, "Remove that flag")
	has(t, p.ok("hold --lift"), "were not held")

	has(t, p.fails("hold --tenant acme"), "every tenant")
	has(t, p.ok("hold --reason deploy"), "live are held")
	equal(t, "the reason", *asJSON[webhook.Hold](p.terminalUser, "hold").Reason, "deploy")
	has(t, p.ok("audit"), "hold.place", "hold.lift", "deploy")
}

func TestARecoveryDuringAHoldSaysThatItWaits(t *testing.T) {
	t.Parallel()
	p, merchant := newPlatform(t), servertest.Receive(t, http.StatusOK)
	p.node.Do(http.MethodPut, "/v1/tenants/acme/endpoints/shop", `{"url":"`+merchant.URL+`"}`)
	p.ok("hold")
	p.publish("acme", paid("evt_1", "pay_1"))
	code, _, stderr := p.run("recover shop --since 1h")
	equal(t, "the exit code", code, 0)
	has(t, stderr, "on hold")
	p.ok("hold --lift")
	equal(t, "sent", merchant.Next().ID, "evt_1")
}

func TestATestDuringAHoldIsRefusedUnlessTheHoldSparesItsTenant(t *testing.T) {
	t.Parallel()
	p, receiver := newPlatform(t), servertest.Receive(t, http.StatusOK)
	p.ok("endpoints create --tenant acme --id shop", receiver.URL)
	p.ok("endpoints create --tenant _operator --id alarms", receiver.URL)
	p.ok("hold")
	has(t, p.fails("endpoints test shop --tenant acme"), "on hold")
	has(t, p.ok("endpoints test alarms --tenant _operator"), "delivered")
}

func TestARecoveryOfAllDuringAHoldFailsForWhatLiftingWillNotSend(t *testing.T) {
	t.Parallel()
	p, merchant := newPlatform(t), servertest.Receive(t, http.StatusOK)
	_, _, stderr := p.run("recover --all --since 1h")
	has(t, stderr, "only the environment live")

	p.ok("endpoints create --tenant acme --id shop", merchant.URL)
	p.ok("endpoints create --tenant acme --id off --status disabled", merchant.URL)
	p.ok("hold")
	p.publish("acme", paid("evt_1", "pay_1"))
	has(t, p.fails("recover --all --since 1h"), "not sent", "off of acme")
}
