// Package testdb gives tests real databases of both engines.
package testdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/testkit/ports"
)

// ErrNotInstalled means that this machine has no PostgreSQL server programs.
var ErrNotInstalled = errors.New("PostgreSQL's initdb is not installed")

// Cluster is a throwaway server on loopback.
type Cluster struct {
	URL string

	bin, dir  string
	port      int
	portGuard io.Closer
	options   string
}

// NewCluster creates a cluster and starts it. Each setting is a "name=value".
func NewCluster(settings ...string) (*Cluster, error) { return newCluster(os.Getpid(), settings) }

// sweeper waits in the background until the process $1 has ended, then stops the server in the folder $2 and removes
// that. A test that is killed or times out runs no cleanup, and would leave its server running for good. With set -m
// the sweeper gets a process group of its own, so that the signal which ends the tests does not end it too.
const sweeper = `set -m
(
	while kill -0 "$1" && [ -d "$2" ]; do sleep 1; done
	if read -r server <"$2/data/postmaster.pid" && kill -QUIT "$server"; then
		for _ in {1..100}; do [ -f "$2/data/postmaster.pid" ] && sleep 0.1; done
	fi
	rm -rf "$2"
) &`

// newCluster starts a cluster that is removed when the owner's process ends, if nobody has closed it by then.
func newCluster(owner int, settings []string) (*Cluster, error) {
	bin, err := serverPrograms()
	if err != nil {
		return nil, err
	}
	c := &Cluster{bin: bin}
	if c.port, c.portGuard, err = ports.Take(); err != nil {
		return nil, err
	}
	c.URL = URL(c.Address())
	for _, setting := range settings {
		c.options += " -c " + setting
	}
	if c.dir, err = os.MkdirTemp("", "chasqui-pg"); err != nil {
		return nil, errors.Join(err, c.portGuard.Close())
	}
	sweep := exec.CommandContext(context.Background(), "bash", "-c", sweeper, "sweeper", fmt.Sprint(owner), c.dir)
	err = errors.Join(sweep.Run(), c.create())
	if err == nil {
		err = c.Start()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Address is where the server listens.
func (c *Cluster) Address() string { return ports.Address(c.port) }

// URL names the database of a cluster by its address or that of a link. With several, it names whichever is the
// primary.
func URL(addresses ...string) string {
	url := "postgres://postgres@" + strings.Join(addresses, ",") + "/postgres?sslmode=disable"
	if len(addresses) > 1 {
		url += "&target_session_attrs=read-write"
	}
	return url
}

// Start runs the server and waits until it accepts connections.
func (c *Cluster) Start() error {
	options := fmt.Sprintf("-h 127.0.0.1 -p %d -k %s -c max_connections=300%s", c.port, c.dir, c.options)
	return c.run("pg_ctl", "-l", filepath.Join(c.dir, "log"), "-o", options, "-t", "300", "start")
}

// Crash stops the server without a checkpoint, so that Start has to recover.
func (c *Cluster) Crash() error { return c.run("pg_ctl", "-m", "immediate", "stop") }

// Follow replaces a stopped server's data with a copy of a primary's, and starts it as that one's standby.
// The primary knows it as "walreceiver".
func (c *Cluster) Follow(primaryAddress string) error {
	if err := os.RemoveAll(filepath.Join(c.dir, "data")); err != nil {
		return err
	}
	if err := c.run("pg_basebackup", "-d", URL(primaryAddress), "--write-recovery-conf", "--checkpoint=fast",
		"--no-sync", "--no-manifest"); err != nil {
		return err
	}
	return c.Start()
}

// Promote makes a standby a primary.
func (c *Cluster) Promote() error { return c.run("pg_ctl", "-t", "300", "promote") }

// Fence makes a primary read-only, also for the sessions that it has, as the first step of a switchover does.
func (c *Cluster) Fence() error {
	if err := execute(c.URL, "ALTER SYSTEM SET default_transaction_read_only = on"); err != nil {
		return err
	}
	return c.run("pg_ctl", "reload")
}

// Close stops the server, if it runs, and removes its files.
func (c *Cluster) Close() error {
	_, _ = c.Crash(), c.portGuard.Close()
	return os.RemoveAll(c.dir)
}

func (c *Cluster) create() error {
	if os.Geteuid() == 0 {
		if out, err := exec.Command("chown", "postgres", c.dir).CombinedOutput(); err != nil {
			return fmt.Errorf("chown: %w: %s", err, out)
		}
	}
	return c.run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
}

func (c *Cluster) run(program string, args ...string) error {
	line := append([]string{filepath.Join(c.bin, program), "-D", filepath.Join(c.dir, "data")}, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		line = append([]string{"runuser", "-u", "postgres", "--"}, line...)
	}
	cmd := exec.CommandContext(context.Background(), line[0], line[1:]...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return nil
}

// serverPrograms finds the folder of initdb, which Debian keeps off the PATH.
func serverPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path) // the other programs may have no link beside it
		return filepath.Dir(path), err
	}
	out, _ := exec.Command("pg_config", "--bindir").Output()
	path, err := exec.LookPath(filepath.Join(strings.TrimSpace(string(out)), "initdb"))
	if err != nil {
		return "", ErrNotInstalled
	}
	return filepath.Dir(path), nil
}
