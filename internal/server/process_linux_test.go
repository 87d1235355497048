package server_test

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// startProcess runs the program on SQLite.
func startProcess(t *testing.T, program string, flags ...string) (*servertest.Process, *servertest.Node) {
	db, address := filepath.Join(t.TempDir(), "chasqui.db"), servertest.FreeAddress(t)
	p := servertest.NewProcess(t, program, "serve", "--db", db, "--listen", address, "--allow-network", "127.0.0.0/8",
		"--schedule", "1h", "--timeout", "1m")
	p.Command = append(p.Command, flags...)
	p.Start()
	p.Await("http://" + address + "/readyz")
	key, err := exec.Command(program, "keys", "create", "--env", "live", "--db", db).Output()
	servertest.Must(t, err)
	api := client.Client{
		URL: "http://" + address, Key: strings.TrimSpace(string(key)),
		HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	}
	return p, &servertest.Node{TB: t, API: api, Server: &server.Server{URL: api.URL}}
}

func TestProcess(t *testing.T) {
	t.Parallel()
	program := servertest.Build(t, "cmd/chasqui")

	t.Run("a crash spends no attempt", func(t *testing.T) { spendsNoAttemptOnACrash(t, program) })

	t.Run("a hang-up and an unread log do not end it", func(t *testing.T) { outlivesItsTerminal(t, program) })

	t.Run("a lack of sockets spends no attempt", func(t *testing.T) {
		p, n := startProcess(t, program)
		merchant := servertest.Receive(t, http.StatusOK)
		n.API.HTTP = &http.Client{Transport: &http.Transport{}} // its one connection stays open
		addEndpoint(n, merchant.URL)
		var usual unix.Rlimit
		servertest.Must(t, unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, nil, &usual))
		id := publish(n, approved)
		awaitAttempts(n, id, 1)
		other := servertest.Receive(t, http.StatusOK) // to which no connection is open
		n.Do(http.MethodPatch, shop+"/endpoints/"+awaitAttempts(n, id, 1).EndpointID, `{"url":"`+other.URL+`"}`)

		servertest.Must(t, unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))
		id = publish(n, approved)
		servertest.Eventually(t, "the log names the cause", func() bool {
			return strings.Contains(p.Log(), "run out of sockets")
		})
		servertest.Must(t, unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, &usual, nil))
		if d := awaitAttempts(n, id, 1); d.Status != webhook.Succeeded || len(d.Attempts) != 1 {
			t.Errorf("got %+v", d)
		}
	})

	t.Run("a full disk gets 503 until there is room", func(t *testing.T) {
		p, n := startProcess(t, program)
		merchant := servertest.Receive(t, http.StatusOK)
		addEndpoint(n, merchant.URL)
		limitFiles := func(size uint64) {
			servertest.Must(t,
				unix.Prlimit(p.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
		}
		limitFiles(2 << 20)
		large := webhook.Publication{Type: "a", Data: []byte(`"` + strings.Repeat("x", 100<<10) + `"`)}
		var accepted []string
		for {
			receipt, err := client.Call[webhook.Receipt](t.Context(), n.API, http.MethodPost, shop+"/events", large)
			if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusServiceUnavailable {
				break
			}
			servertest.Must(t, err)
			if accepted = append(accepted, receipt.ID); len(accepted) > 100 {
				t.Fatal("the disk never fills")
			}
		}
		// One refusal does not show that, since the log can reach the limit first and is then emptied.
		servertest.Eventually(t, "small events have taken the last room", func() bool {
			exchange(n, http.MethodPost, "/v1/tenants/other/events", approved)
			status, _ := exchange(n, http.MethodGet, "/readyz", "")
			return status == http.StatusServiceUnavailable
		})
		expectFull(n)
		limitFiles(unix.RLIM_INFINITY)
		for _, id := range append(accepted, publish(n, approved)) {
			if d := awaitAttempts(n, id, 1); d.Status != webhook.Succeeded {
				t.Errorf("got %+v", d)
			}
		}
		if merchant.Unread() != len(accepted)+1 {
			t.Errorf("%d events were accepted and %d sent", len(accepted)+1, merchant.Unread())
		}
	})
}

func outlivesItsTerminal(t *testing.T, program string) {
	p, n := startProcess(t, program)
	p.Signal(syscall.SIGHUP)
	servertest.Eventually(t, "the log names the signal", func() bool { return strings.Contains(p.Log(), "SIGHUP") })
	p.Kill()
	if ending := p.Ending(); !strings.Contains(ending, syscall.SIGKILL.String()) {
		t.Errorf("it ended with %s", ending)
	}

	reader, writer, err := os.Pipe()
	servertest.Must(t, err)
	defer writer.Close()
	servertest.Must(t, reader.Close())
	unread := exec.CommandContext(t.Context(), program, p.Command[1:]...)
	unread.Env, unread.Stderr = []string{"CHASQUI_MASTER_KEY=" + servertest.MasterKey}, writer
	servertest.Must(t, unread.Start())
	servertest.Eventually(t, "it is ready", func() bool {
		_, err := client.Call[struct{}](t.Context(), n.API, http.MethodGet, "/readyz", nil)
		return err == nil
	})
	servertest.Must(t, unread.Process.Signal(syscall.SIGTERM))
	servertest.Must(t, unread.Wait())
}

func TestDrain(t *testing.T) {
	t.Parallel()
	program := servertest.Build(t, "cmd/chasqui")

	t.Run("a drain ends in a clean stop", func(t *testing.T) {
		p, _ := startProcess(t, program, "--drain", "50ms")
		servertest.Eventually(t, "the start is over", func() bool { return strings.Contains(p.Log(), "listening") })
		p.Signal(syscall.SIGTERM)
		if code := p.Wait(); code != 0 || !strings.Contains(p.Log(), "draining") {
			t.Errorf("exit code %d after:\n%s", code, p.Log())
		}
	})

	t.Run("a draining node serves until a second signal", func(t *testing.T) {
		p, n := startProcess(t, program, "--drain", "1h")
		merchant := servertest.Receive(t, http.StatusOK)
		addEndpoint(n, merchant.URL)
		p.Signal(syscall.SIGTERM)
		servertest.Eventually(t, "the drain begins", func() bool { return strings.Contains(p.Log(), "draining") })
		n.Refused(http.StatusServiceUnavailable, http.MethodGet, "/readyz", nil)
		awaitAttempts(n, publish(n, approved), 1)
		health, err := http.Get(n.URL + "/healthz")
		servertest.Must(t, err)
		defer health.Body.Close()
		if health.StatusCode != http.StatusOK || !health.Close {
			t.Errorf("/healthz answered %d; it closed its connection: %t", health.StatusCode, health.Close)
		}
		p.Signal(syscall.SIGTERM)
		servertest.Eventually(t, "the process ends", func() bool { return !p.Running() })
	})
}

func spendsNoAttemptOnACrash(t *testing.T, program string) {
	p, n := startProcess(t, program)
	merchant := servertest.Receive(t, 0)
	addEndpoint(n, merchant.URL)
	id := publish(n, approved)
	merchant.Next()
	p.Kill()
	merchant.Status.Store(http.StatusOK)
	p.Start()
	p.Await(n.URL + "/readyz")
	if d := awaitAttempts(n, id, 1); d.Status != webhook.Succeeded || d.Attempts[0].Number != 1 {
		t.Errorf("got %+v", d)
	}
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 || strings.Contains(p.Log(), "chq_") {
		t.Errorf("exit code %d after:\n%s", code, p.Log())
	}
}
