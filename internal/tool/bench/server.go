package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/terminal"
	"github.com/chasqui-hooks/chasqui/internal/vault"
)

// child is a server under measurement.
type child struct {
	api     client.Client
	cmd     *exec.Cmd
	logDone chan struct{} // closed when the process has ended
	lastLog string
}

// childEnvironment returns the environment of a server under measurement. It leaves out the user's own CHASQUI_
// variables, so that every run measures the defaults. The database's URL is passed here and not as a flag, because it
// can hold a password, and other users can read a command line.
func childEnvironment(db string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), "CHASQUI_")
	})
	return append(inherited, "CHASQUI_DB="+db,
		"CHASQUI_MASTER_KEY="+cmp.Or(os.Getenv("CHASQUI_MASTER_KEY"), vault.NewKey()))
}

// startNodes creates a key and starts the servers. With an error it still returns those that have started, and the
// caller must stop them.
func startNodes(ctx context.Context, options Options, env []string) (nodes []*child, err error) {
	if options.Retention != 0 {
		env = append(env, "CHASQUI_RETENTION="+options.Retention.String())
	}
	if options.EncryptEvents {
		env = append(env, "CHASQUI_ENCRYPT_EVENTS=true")
	}
	if options.Outbox {
		env = append(env, "CHASQUI_OUTBOX="+options.OutboxDB)
	}
	create := exec.CommandContext(ctx, options.Program, "keys", "create", "--env", "live", "--name", "benchmark")
	create.Env = env
	key, err := create.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, terminal.Safe(string(bytes.TrimSpace(failure.Stderr))))
	}
	if err != nil {
		return nil, fmt.Errorf("create the benchmark's key: %w", err)
	}
	for range options.Nodes {
		node, err := startServer(ctx, options.Program, env, string(bytes.TrimSpace(key)))
		if err != nil {
			return nodes, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func startServer(ctx context.Context, program string, env []string, key string) (*child, error) {
	c := &child{logDone: make(chan struct{})}
	c.api = client.Client{Key: key, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: setUpWorkers}}}
	c.cmd = exec.CommandContext(ctx, program, "serve", "--listen", anyPort, "--allow-network", "127.0.0.1/32",
		"--log-format", "json")
	c.cmd.Env = env
	log, err := c.cmd.StderrPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	listening := make(chan string, 1)
	go c.readLog(log, listening)
	select {
	case c.api.URL = <-listening:
		return c, nil
	case <-c.logDone:
		_, crash := c.stop()
		return nil, crash
	}
}

// readLog passes on the server's URL, and keeps its last line to explain an early end.
func (c *child) readLog(log io.Reader, listening chan<- string) {
	defer close(c.logDone)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		c.lastLog = lines.Text()
		var entry struct{ Msg, URL string }
		if listening != nil && json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			listening <- entry.URL
			listening = nil
		}
	}
}

// stop ends the server, and returns its peak memory in bytes. The error says if it had ended by itself.
func (c *child) stop() (peak int64, err error) {
	c.api.HTTP.CloseIdleConnections()
	select {
	case <-c.logDone:
		err = fmt.Errorf("the server ended early: %s", terminal.Safe(c.lastLog))
	default:
	}
	return peakMemory(c.cmd, func() {
		_ = c.cmd.Process.Kill() // its database is thrown away, and an orderly stop would wait for the hung attempts
		<-c.logDone
		_ = c.cmd.Wait()
	}), err
}
