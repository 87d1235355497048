//go:build unix

package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testdb.Skip(t, program+" is not installed")
		}
	}
}

// The commands run as written in one shell, but for their ports. Where a reader would wait, so does the shell.
func TestPlatformGuideLeadsToAReplayAndAPortal(t *testing.T) {
	t.Parallel()
	needs(t, "curl")
	const merchantListens = `await curl -so /dev/null http://127.0.0.1:9000`
	waits := []string{
		"", merchantListens, "await has evt_1 succeeded", "await has evt_2 failed", "chasqui status || true", "",
		merchantListens + "; await has evt_2 succeeded", "", "wait $SERVER",
	}
	steps := captures("(?s)```sh\n(.*?)```", read(t, "platform/README.md"))
	if len(steps) != len(waits) {
		t.Fatalf("the guide has %d blocks of commands, and the test follows %d", len(steps), len(waits))
	}
	// On a starved machine the replay's short schedule could end before the merchant is back.
	steps[6] = strings.Replace(steps[6], "\n", "\n"+merchantListens+"\n", 1)
	script := `set -E; trap 'kill 0' ERR
		await() { SECONDS=0; until "$@"; do ((SECONDS < 120)); done; }
		has() { chasqui events list --status "$2" | grep "^$1 " >/dev/null; }
	`
	for i, step := range steps {
		script += step + waits[i] + "\n"
	}
	shell := exec.Command("bash", "-ec", strings.NewReplacer(
		"127.0.0.1:8787", servertest.FreeAddress(t), "127.0.0.1:9000", servertest.FreeAddress(t)).Replace(script))
	// With a group of its own, the trap ends only the script's processes.
	shell.Dir, shell.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setpgid: true}
	shell.Env = []string{"PATH=" + filepath.Dir(servertest.Build(t, "cmd/chasqui")) + ":" + os.Getenv("PATH")}
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	for _, text := range []string{
		"evt_1  payment.approved  attempt 1  signature verified  answered 200",
		"refused: nothing is listening at that host and port", "the endpoint shop of acme",
		`"status":"refunded","data":{"id":"pay_1","status":"refunded"}`,
		"evt_2  payment.refunded  attempt 1  signature verified  answered 200", "/console/enter?token=",
	} {
		if !strings.Contains(string(out), text) {
			t.Errorf("the guide did not print %q:\n%s", text, out)
		}
	}
}
