package servertest

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/ports"
)

// Build compiles a command of this module, such as "cmd/chasqui", and returns the program's path.
// Unlike go build, go run keeps the linked program in Go's cache, so all tests share one until the source changes.
// With -exec it copies the program in place of running it.
func Build(tb testing.TB, command string) string {
	tb.Helper()
	program := filepath.Join(tb.TempDir(), filepath.Base(command))
	build := exec.CommandContext(tb.Context(), "go", "run", "-exec", "cp",
		"github.com/chasqui-hooks/chasqui/"+command, program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("build %s: %v\n%s", command, err, out)
	}
	return program
}

// FreeAddress returns a loopback address at which nothing listens, and which is the test's own until it ends.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	return ports.Address(ports.Reserve(tb))
}

// Process is a program that a test can kill, freeze and start again. Its methods are for one goroutine.
type Process struct {
	Command []string
	Env     []string // beside the test's own and CHASQUI_MASTER_KEY
	LogFile string

	tb     testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewProcess prepares a program that ends with the test at the latest.
func NewProcess(tb testing.TB, command ...string) *Process {
	p := &Process{Command: command, LogFile: filepath.Join(tb.TempDir(), "log"), tb: tb}
	tb.Cleanup(p.Kill)
	return p
}

// Start starts the program and does not wait for it.
func (p *Process) Start() {
	p.tb.Helper()
	log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Must(p.tb, err)
	defer log.Close()
	cmd, exited := exec.CommandContext(context.Background(), p.Command[0], p.Command[1:]...), make(chan struct{})
	cmd.Env = append(append(os.Environ(), "CHASQUI_MASTER_KEY="+MasterKey), p.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	Must(p.tb, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Wait reports the exit code
		close(exited)
	}()
}

// Await waits until a URL of the running program answers 200.
func (p *Process) Await(url string) {
	p.tb.Helper()
	Eventually(p.tb, url+" answers", func() bool {
		if !p.Running() {
			p.tb.Fatalf("%s has ended (%s):\n%s", p.Command[0], p.Ending(), p.Log())
		}
		response, err := http.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

// Running reports whether the program has been started and has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

// Signal sends a signal to the running program.
func (p *Process) Signal(signal os.Signal) {
	p.tb.Helper()
	Must(p.tb, p.cmd.Process.Signal(signal))
}

// Wait waits for the program to exit, and returns its code.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Ending waits for the program to exit, and names its code or the signal that ended it, of which a log has no word.
func (p *Process) Ending() string {
	<-p.exited
	return p.cmd.ProcessState.String()
}

// Kill ends the program as a crash would.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // it may have exited already
		p.Wait()
	}
}

// Log returns all that the program has printed.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogFile)
	return string(text)
}

// PID is the id of the running program.
func (p *Process) PID() int { return p.cmd.Process.Pid }
