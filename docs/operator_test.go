//go:build linux

package docs

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/acmetest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// administrator follows the operator's guide on a new machine.
type administrator struct {
	*operator
	machine
	chat, monitor *servertest.Receiver
	authorityEnv  []string
	nodes         [2]string // the addresses of the two nodes on PostgreSQL
}

// The commands run as written, but for the addresses, the other parties' URLs and the root of the system's paths.
func newAdministrator(t *testing.T) administrator {
	if _, err := exec.LookPath("curl"); err != nil {
		testdb.Skip(t, "curl is not installed")
	}
	authority, address := acmetest.Start(t), servertest.FreeAddress(t)
	a := administrator{
		operator: &operator{t: t, dir: t.TempDir(), url: "http://" + address}, machine: newMachine(t),
		chat: servertest.Receive(t, http.StatusOK), monitor: servertest.Receive(t, http.StatusOK),
		authorityEnv: authority.Env(), nodes: [2]string{servertest.FreeAddress(t), servertest.FreeAddress(t)},
	}
	a.env = []string{
		"PATH=" + a.root + "/usr/local/bin:" + os.Getenv("PATH"), "CHASQUI_MASTER_KEY=", "CHASQUI_URL=" + a.url,
		"CHASQUI_LISTEN=" + address, "CURL_CA_BUNDLE=" + authority.RootsFile,
		"https_proxy=" + tunnelTo(t, authority.HTTPSAddress), "no_proxy=127.0.0.1",
	}
	a.steps = captures("(?s)```sh\n(.*?)```", strings.NewReplacer(
		"https://hooks.slack.com/services/YOURS", a.chat.URL, "https://monitor.example/ping/YOURS", a.monitor.URL,
		"127.0.0.1:8788", servertest.FreeAddress(t), "10.0.0.11:8787", a.nodes[0], "10.0.0.12:8787", a.nodes[1],
		"postgres://chasqui:PASSWORD@db.internal/chasqui", "$TEST_DB",
	).Replace(a.moved(read(t, "operator/README.md"))))

	// This archive is laid out as those of scripts/release are. That script would compile the whole program anew.
	checkout, err := filepath.Abs("..")
	servertest.Must(t, err)
	a.set("CHECKOUT", checkout)
	a.set("PROGRAM", servertest.Build(t, "cmd/chasqui"))
	a.run(`name=chasqui_v1_linux_amd64; mkdir $name; ln -s "$PROGRAM" "$CHECKOUT/deploy" $name
		tar -chf - $name | gzip -1 > $name.tar.gz; rm -r $name; sha256sum $name.tar.gz > SHA256SUMS`)
	return a
}

// startService stands in for systemd, and waits until the node at the address is ready.
func (a administrator) startService(t *testing.T, address string, env ...string) *servertest.Process {
	process := servertest.NewProcess(t, "bash", "-c", "exec "+a.service("chasqui", "ExecStart"))
	process.Env = slices.Concat(a.env, env)
	process.Start()
	process.Await("http://" + address + "/readyz")
	return process
}

func TestOperatorGuideLeadsToARestoredBackupAndTwoNodes(t *testing.T) {
	a := newAdministrator(t)
	a.step("OK")
	a.step("systemctl enable --now chasqui chasqui-backup.timer")
	server := a.startService(t, strings.TrimPrefix(a.url, "http://"), a.authorityEnv...)
	a.runKeeping(a.nextStep(), "CHASQUI_KEY")
	a.run("chasqui status", "No problems")

	a.step("The chat has taken the test alert")
	if alert := string(a.chat.Next().Body); !strings.Contains(alert, "this is a test") {
		t.Errorf("the chat got %s", alert)
	}
	a.monitor.Next()

	printed := strings.Fields(a.step("systemctl start chasqui-backup"))
	a.run(a.service("chasqui-backup", "ExecStart"))
	a.runKeeping("exec <<<"+printed[len(printed)-1]+"\n"+a.nextStep(), "MASTER_KEY")
	a.run("trap 'kill $DRILL' ERR\n"+a.nextStep(), "server.checked")

	a.set("TEST_DB", testdb.Untouched(t))
	server.Signal(syscall.SIGTERM)
	server.Wait()
	a.runKeeping(a.nextStep(), "DB")
	configure := a.nextStep()
	for _, address := range a.nodes {
		a.run(strings.ReplaceAll(configure, a.nodes[0], address))
		a.startService(t, address)
	}
	if out := a.step(); strings.Count(out, "server.checked") < len(a.nodes) {
		t.Errorf("not every node has the event:\n%s", out)
	}
	if len(a.steps) > 0 {
		t.Errorf("these steps were not tried: %q", a.steps)
	}
}
