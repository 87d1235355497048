//go:build unix

package docs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

// operator follows one runbook in a shell, beside a server that has the page's tenant, endpoint and source.
type operator struct {
	t        *testing.T
	dir, url string
	env      []string
	steps    []string // the blocks of commands that have yet to run
	server   *servertest.Process
	shop     *servertest.Receiver
	stripe   *providertest.Mock
}

func newOperator(t *testing.T, program, heading string) *operator {
	_, rest, _ := strings.Cut(read(t, "operator/runbooks.md"), "# "+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n#")
	address := servertest.FreeAddress(t)
	o := &operator{
		t: t, dir: t.TempDir(), url: "http://" + address, steps: captures("(?s)```sh\n(.*?)```", text),
		shop: servertest.Receive(t, http.StatusOK), stripe: providertest.Stripe(providertest.Options{}),
	}
	t.Cleanup(func() {
		if len(o.steps) > 0 && !t.Failed() {
			t.Errorf("these steps were not tried: %q", o.steps)
		}
	})
	provider := httptest.NewServer(o.stripe)
	t.Cleanup(provider.Close)
	o.env = []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"), "CHASQUI_URL=" + o.url, "CHASQUI_LISTEN=" + address,
		"CHASQUI_ALLOW_NETWORK=127.0.0.0/8", "CHASQUI_SCHEDULE=1s", "CHASQUI_MASTER_KEY=",
		"SOURCE_SECRET=whsec_the_new_one", "ENDPOINT_SECRET=" + signing.NewSecret(),
	}
	o.set("CHASQUI_KEY", o.run("chasqui keys create --env live 2>/dev/null"))
	o.serve("chasqui serve")
	o.run("chasqui endpoints create --tenant acme --id shop " + o.shop.URL)
	o.run(fmt.Sprintf("chasqui sources create stripe --tenant acme --id stripe --secret %s --reconcile-token %s "+
		"--reconcile-base-url %s", providertest.Secret, providertest.Token, provider.URL))
	o.mark("SINCE")
	return o
}

func (o *operator) set(name, value string) { o.env = append(o.env, name+"="+strings.TrimSpace(value)) }

// mark sets a variable to the present time.
func (o *operator) mark(name string) { o.set(name, time.Now().Format(time.RFC3339Nano)) }

func (o *operator) serve(command string) {
	o.server = servertest.NewProcess(o.t, "bash", "-c", `cd "$0" && exec `+strings.TrimSpace(command), o.dir)
	o.server.Env = o.env
	o.server.Start()
	o.server.Await(o.url + "/readyz")
}

func (o *operator) try(script string) (string, error) {
	shell := exec.CommandContext(o.t.Context(), "bash", "-euc", script)
	shell.Dir, shell.Env = o.dir, o.env
	out, err := shell.CombinedOutput()
	return string(out), err
}

// run runs commands that must succeed and print some texts.
func (o *operator) run(script string, texts ...string) string {
	o.t.Helper()
	out, err := o.try(script)
	if err != nil {
		o.t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	for _, text := range texts {
		if !strings.Contains(out, text) {
			o.t.Fatalf("%s\ndid not print %q:\n%s", script, text, out)
		}
	}
	return out
}

// runKeeping runs commands, and keeps the named variables that they set for the later ones.
func (o *operator) runKeeping(script string, names ...string) string {
	o.t.Helper()
	for _, name := range names {
		script += "printf '\\n%s\\n' " + name + "=$" + name + "\n"
	}
	out := o.run(script)
	for _, name := range names {
		o.set(name, captures(`(?m)^`+name+`=(.+)$`, out)[0])
	}
	return out
}

// refused runs a command that must fail with a text.
func (o *operator) refused(command, text string) {
	o.t.Helper()
	o.run("! "+command, text)
}

// await repeats a command until it prints a text.
func (o *operator) await(command, text string) {
	o.t.Helper()
	servertest.Eventually(o.t, command+" prints "+text, func() bool { return strings.Contains(o.run(command), text) })
}

func (o *operator) nextStep() (commands string) {
	o.t.Helper()
	if len(o.steps) == 0 {
		o.t.Fatal("the runbook has no further commands")
	}
	commands, o.steps = o.steps[0], o.steps[1:]
	return commands
}

// step runs the runbook's next commands as they are written.
func (o *operator) step(texts ...string) string {
	o.t.Helper()
	return o.run(o.nextStep(), texts...)
}

// write makes a file of events, each about the payment whose id follows its own after a colon.
func (o *operator) write(file string, ids ...string) {
	var lines []byte
	for _, id := range ids {
		_, payment, _ := strings.Cut(id, ":")
		lines = fmt.Appendf(lines, `{"id":%q,"type":"payment.approved","resource":{"type":"payment","id":%q,`+
			`"snapshot":true},"data":{"from":%[1]q}}`+"\n", id, payment)
	}
	servertest.Must(o.t, os.WriteFile(filepath.Join(o.dir, file), lines, 0o600))
}

func (o *operator) publish(ids ...string) {
	o.t.Helper()
	o.write("events.jsonl", ids...)
	o.run("chasqui publish events.jsonl --tenant acme")
}

// receives checks that the shop's next webhooks have these texts, one each and in any order.
func (o *operator) receives(texts ...string) {
	o.t.Helper()
	var bodies string
	for range texts {
		bodies += string(o.shop.Next().Body) + "\n"
	}
	for _, text := range texts {
		if !strings.Contains(bodies, text) {
			o.t.Fatalf("the shop did not get %q, but:\n%s", text, bodies)
		}
	}
}

// receivesNoMore checks that nothing has been sent unseen, and that nothing is left to send.
func (o *operator) receivesNoMore() {
	o.t.Helper()
	servertest.Eventually(o.t, "nothing is pending", func() bool {
		return o.run("chasqui events list --status pending --json") == ""
	})
	if o.shop.Unread() > 0 {
		o.t.Fatalf("the shop also got %s", o.shop.Next().Body)
	}
}
