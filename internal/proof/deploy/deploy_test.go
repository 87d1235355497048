// Package deploy_test runs the files in deploy/ with the real program, nginx, Caddy and Prometheus.
package deploy_test

import (
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// shipped returns a file of deploy/, in which each old text is replaced by the new one that follows it.
func shipped(t *testing.T, name string, oldAndNew ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("../../../deploy", name))
	servertest.Must(t, err)
	for i := 0; i < len(oldAndNew); i += 2 {
		// A replacement that missed would leave an address that is not the test's own.
		if !strings.Contains(string(content), oldAndNew[i]) {
			t.Fatalf("%s no longer has %q", name, oldAndNew[i])
		}
	}
	return strings.NewReplacer(oldAndNew...).Replace(string(content))
}

func write(t *testing.T, folder, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(folder, name)
	servertest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testdb.Skip(t, program+" is not installed")
	}
}

// answer is a response whose body has been read. A request that got none has the status 0, and the error as its body.
type answer struct {
	status int
	header http.Header
	body   string
}

// send does not fail the test, so that any goroutine can call it.
func send(c *http.Client, method, url, body string, header http.Header) answer {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return answer{body: err.Error()}
	}
	maps.Copy(request.Header, header)
	response, err := c.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func get(url string) answer { return send(http.DefaultClient, http.MethodGet, url, "", nil) }

func (a answer) expect(t *testing.T, status int) answer {
	t.Helper()
	if a.status != status {
		t.Fatalf("got %d, want %d: %.500s", a.status, status, a.body)
	}
	return a
}

func bearer(key string) http.Header { return http.Header{"Authorization": {"Bearer " + key}} }

// createKey runs `chasqui keys create` with a node's variables, as a command in its container would be run.
func createKey(t *testing.T, node *servertest.Process) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), node.Command[0], "keys", "create", "--env", "live")
	command.Env, command.Stderr = append(os.Environ(), node.Env...), t.Output()
	key, err := command.Output()
	servertest.Must(t, err)
	return strings.TrimSpace(string(key))
}
