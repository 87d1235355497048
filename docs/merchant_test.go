//go:build unix

package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

// The commands run as written with a tenant key, but for the addresses and the secrets.
func TestMerchantGuideLeadsToARecoveredWebhook(t *testing.T) {
	t.Parallel()
	needs(t, "curl", "python3")
	platform, shop := servertest.FreeAddress(t), servertest.FreeAddress(t)
	_, port, _ := strings.Cut(shop, ":")
	o := &operator{t: t, dir: t.TempDir(), url: "http://" + platform}
	o.env = []string{
		"PATH=" + filepath.Dir(servertest.Build(t, "cmd/chasqui")) + ":" + os.Getenv("PATH"),
		"CHASQUI_URL=" + o.url, "CHASQUI_LISTEN=" + platform, "PORT=" + port,
	}
	// No retry comes within the test, so only the recovery can bring the missed event.
	o.serve("chasqui serve --allow-network 127.0.0.0/8 --trust-tenants --schedule 1h")
	o.set("CHASQUI_KEY", o.run("chasqui keys create --env test --tenant acme"))
	o.steps = captures("(?s)```sh\n(.*?)```", strings.NewReplacer(
		"https://webhooks.example.com", o.url, "https://shop.example", "http://"+shop,
		"chq_test_YOURS", "$CHASQUI_KEY", "whsec_YOURS", "$SECRET",
	).Replace(read(t, "merchant/README.md")))
	servertest.Must(t, os.WriteFile(o.dir+"/receiver.py", []byte(read(t, "merchant/receiver.py")), 0o600))

	// Each step saves its variables for the next, as the merchant's one shell would keep them.
	step := func(texts ...string) string {
		return o.run("touch variables; . ./variables\n"+o.nextStep()+"set | grep -E '^(API|KEY|MINE|SINCE)=' >variables",
			texts...)
	}
	step(`"tenant":"acme"`)
	o.set("SECRET", captures(`"secret":"([^"]+)"`, step(`"id":"shop"`))[0])
	receive := o.nextStep()
	start := func() *servertest.Process {
		receiver := servertest.NewProcess(t, "bash", "-c", `cd "$0" && exec env `+receive, o.dir)
		receiver.Env = o.env
		receiver.Start()
		o.await("curl -s http://"+shop+" -d forged || true", "401")
		return receiver
	}
	const stored = `python3 -c 'import sqlite3; print(*sqlite3.connect("webhooks.db").execute("SELECT id FROM events"))'`

	receiver := start()
	first := captures(`"id":"([^"]+)"`, step())[0]
	o.await("chasqui events list --status succeeded", first)
	receiver.Kill()
	missed := captures(`"id":"([^"]+)"`, step())[0]
	o.await("chasqui events show "+missed, "refused")
	step("refused")
	receiver = start()
	step(`"deliveries":1`)
	o.await("chasqui events list --status succeeded", missed)
	o.run(stored, first, missed)
	o.run("chasqui events replay " + first)
	servertest.Eventually(t, "the replay is a duplicate", func() bool {
		return strings.Contains(receiver.Log(), "duplicate "+first)
	})
	o.refused("chasqui sample paid --secret "+signing.NewSecret()+" --to http://"+shop, "401")
	if len(o.steps) > 0 {
		t.Errorf("these steps were not tried: %q", o.steps)
	}
}
