//go:build linux

package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// standIns replace the programs that need root or systemd. systemctl only prints its arguments, and the test then runs
// the units' own command lines.
var standIns = map[string]string{
	"sudo":      `if [ "$1" = -u ]; then shift 2; fi; exec "$@"`,
	"useradd":   "",
	"chown":     "",
	"systemctl": `echo systemctl "$@"`,
}

// machine is a folder that stands for the root of a new machine.
type machine struct {
	t    *testing.T
	root string
}

func newMachine(t *testing.T) machine {
	m := machine{t, t.TempDir()}
	for _, dir := range []string{"/usr/local/bin", "/etc/systemd/system"} {
		servertest.Must(t, os.MkdirAll(m.root+dir, 0o700))
	}
	for name, script := range standIns {
		servertest.Must(t, os.WriteFile(m.root+"/usr/local/bin/"+name, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	return m
}

// moved points a text's system paths into the machine's folder.
func (m machine) moved(text string) string {
	return strings.NewReplacer("/usr/local/", m.root+"/usr/local/", "/etc/", m.root+"/etc/",
		"/var/lib/", m.root+"/var/lib/").Replace(text)
}

// service does what systemd does before it starts an installed unit, and returns a script of the unit's commands
// for a phase, such as ExecStart.
func (m machine) service(name, phase string) (script string) {
	unit := m.moved(read(m.t, m.root+"/etc/systemd/system/"+name+".service"))
	unit = strings.ReplaceAll(unit, "\\\n", " ")
	values := func(key string) []string { return captures(`(?m)^`+key+`=-?(.+)$`, unit) }
	for dir := range strings.FieldsSeq(values("StateDirectory")[0]) {
		servertest.Must(m.t, os.MkdirAll(m.root+"/var/lib/"+dir, 0o700))
	}
	settings := append(values("Environment"), strings.Fields(read(m.t, values("EnvironmentFile")[0]))...)
	var commands []string
	for _, command := range values(phase) {
		commands = append(commands, "env '"+strings.Join(settings, "' '")+"' "+command)
	}
	return strings.NewReplacer("$$", "$", "%%", "%").Replace(strings.Join(commands, " && "))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		testdb.Skip(t, "systemd-analyze is not installed")
	}
	dir, arguments := t.TempDir(), []string{"verify", "--man=no"}
	for _, name := range []string{"chasqui.service", "chasqui-backup.service", "chasqui-backup.timer"} {
		// The check wants each program to exist.
		unit := strings.ReplaceAll(read(t, "../deploy/"+name), "/usr/local/bin/chasqui", "/bin/true")
		servertest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(unit), 0o644))
		arguments = append(arguments, filepath.Join(dir, name))
	}
	// A mistyped setting is only a warning, which names its file.
	if out, err := exec.Command("systemd-analyze", arguments...).CombinedOutput(); err != nil ||
		strings.Contains(string(out), "chasqui") {
		t.Errorf("%v:\n%s", err, out)
	}
}
