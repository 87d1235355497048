package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) {
	for _, entry := range os.Environ() { // a developer's own server is none of the tests' business
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "CHASQUI_") &&
			!strings.HasPrefix(name, "CHASQUI_TEST_") {
			_ = os.Unsetenv(name)
		}
	}
	testdb.Main(m)
}

// terminalUser runs commands, each with the same flags at its end.
type terminalUser struct {
	t     *testing.T
	flags []string
	input string
}

func local(t *testing.T) terminalUser { return terminalUser{t: t} }

func (u terminalUser) with(flags ...string) terminalUser {
	u.flags = slices.Concat(u.flags, flags)
	return u
}

func (u terminalUser) typing(input string) terminalUser {
	u.input = input
	return u
}

// run splits the command at spaces; further arguments go as they are.
func (u terminalUser) run(command string, more ...string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = Run(u.t.Context(), slices.Concat(strings.Fields(command), more, u.flags),
		Streams{In: strings.NewReader(u.input), Out: &out, Err: &errs})
	return code, out.String(), errs.String()
}

// ok returns the standard output of a command that must succeed.
func (u terminalUser) ok(command string, more ...string) string {
	u.t.Helper()
	code, stdout, stderr := u.run(command, more...)
	if code != 0 {
		u.t.Fatalf("%s %v: exit %d\n%s%s", command, more, code, stdout, stderr)
	}
	return stdout
}

// fails returns the standard error of a command that must fail.
func (u terminalUser) fails(command string, more ...string) string {
	u.t.Helper()
	code, stdout, stderr := u.run(command, more...)
	if code == 0 {
		u.t.Fatalf("%s %v succeeded:\n%s%s", command, more, stdout, stderr)
	}
	return stderr
}

// until repeats a command until its output holds the text.
func (u terminalUser) until(command, text string) (stdout string) {
	u.t.Helper()
	servertest.Eventually(u.t, command+" shows "+text, func() bool {
		stdout = u.ok(command)
		return strings.Contains(stdout, text)
	})
	return stdout
}

func asJSON[T any](u terminalUser, command string, more ...string) (result T) {
	u.t.Helper()
	servertest.Must(u.t, json.Unmarshal([]byte(u.with("--json").ok(command, more...)), &result))
	return result
}

// asLines reads a list, which has a line for each item.
func asLines[T any](u terminalUser, command string, more ...string) (items []T) {
	u.t.Helper()
	for line := range strings.Lines(u.with("--json").ok(command, more...)) {
		var item T
		servertest.Must(u.t, json.Unmarshal([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

// background is a command that runs until the test ends or stops it.
type background struct {
	t        *testing.T
	out, err servertest.Output
	stop     func() (code int)
}

func (u terminalUser) start(command string) *background {
	ctx, cancel := context.WithCancel(u.t.Context())
	b, exited := &background{t: u.t}, make(chan int)
	go func() {
		exited <- Run(ctx, slices.Concat(strings.Fields(command), u.flags), Streams{Out: &b.out, Err: &b.err})
	}()
	b.stop = sync.OnceValue(func() int {
		cancel()
		return <-exited
	})
	u.t.Cleanup(func() { b.stop() })
	return b
}

func (b *background) await(text string) {
	b.t.Helper()
	servertest.Eventually(b.t, "the command prints "+text, func() bool {
		return strings.Contains(b.out.String()+b.err.String(), text)
	})
}

// platform is a server with the quick schedule. Its user holds an operator key and names no tenant.
type platform struct {
	terminalUser
	node *servertest.Node
}

func newPlatform(t *testing.T, options ...func(*server.Config)) platform {
	return platformOn(t, migrated.SQLite(t), options...)
}

func platformOn(t *testing.T, db string, options ...func(*server.Config)) platform {
	node := servertest.Start(t, db, append(options, func(c *server.Config) {
		c.Schedule, c.TxTimeout = servertest.Quick, servertest.Patience
	})...)
	return platform{local(t).with("--url", node.URL, "--key", node.API.Key), node}
}

func (p platform) keyOf(tenant string) string {
	return p.node.NewKey(webhook.Tenant{Env: webhook.Live, ID: tenant}, webhook.ScopeFull).Token
}

func (p platform) publish(tenant string, events ...string) {
	p.t.Helper()
	p.typing(strings.Join(events, "\n")).ok("publish --tenant " + tenant)
}

func paid(event, payment string) string {
	return `{"id":"` + event +
		`","type":"payment.succeeded","data":{"status":"paid"},"resource":{"type":"payment","id":"` + payment +
		`","snapshot":true}}`
}

// shop is a receiver that answers as it is told, and keeps what it has taken.
type shop struct {
	url    string
	mu     sync.Mutex
	status int
	reply  string
	taken  map[string]string // bodies by event id
}

func newShop(t *testing.T, status int) *shop {
	s := &shop{status: status, taken: map[string]string{}}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		if webhook.Succeeds(s.status) {
			s.taken[r.Header.Get("webhook-id")] = string(body)
		}
		w.WriteHeader(s.status)
		_, _ = io.WriteString(w, s.reply)
	}))
	t.Cleanup(receiver.Close)
	s.url = receiver.URL
	return s
}

func (s *shop) answer(status int, reply string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.reply = status, reply
}

func (s *shop) body(eventID string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken[eventID]
}

// has checks that the output holds each part, however its columns are spaced.
func has(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

func lacks(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(output, part) {
			t.Errorf("%q is in:\n%s", part, output)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "input")
	servertest.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
