package cli

import (
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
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
