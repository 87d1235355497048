//go:build unix

package faults

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

// cluster is PostgreSQL and the nodes on it.
type cluster struct {
	t     *testing.T
	db    *testdb.Cluster
	nodes [nodeCount]*servertest.Process
	apis  [nodeCount]client.Client
}

func nodeName(node int) string { return fmt.Sprint("node", node) }

func startCluster(t *testing.T) *cluster {
	db, err := testdb.NewCluster("fsync=on")
	testdb.Check(t, err)
	t.Cleanup(func() { servertest.Must(t, db.Close()) })
	c := &cluster{t: t, db: db}

	goFlags := os.Getenv("GOFLAGS")
	for i := range c.nodes {
		// The version is in the User-Agent, so the receiver can tell which node made a request.
		t.Setenv("GOFLAGS", goFlags+" '-ldflags=-s -X=github.com/chasqui-hooks/chasqui/internal/version.number="+nodeName(i)+"'")
		address := servertest.FreeAddress(t)
		c.apis[i].URL = "http://" + address
		c.nodes[i] = servertest.NewProcess(t, servertest.Build(t, "cmd/chasqui"), "serve", "--listen", address, "--db", db.URL,
			"--allow-network", "127.0.0.0/8", "--timeout", attemptTimeout.String(), "--schedule", "100ms,200ms,400ms,1s,2s,4s,8s,8s,8s,8s")
	}
	key, err := exec.CommandContext(t.Context(), c.nodes[0].Command[0], "keys", "create", "--env", "live", "--db", db.URL).Output()
	servertest.Must(t, err)
	for i := range c.nodes {
		c.apis[i].Key = strings.TrimSpace(string(key))
		c.start(i)
	}
	return c
}

// start returns once the node no longer needs the database to stay up.
func (c *cluster) start(node int) {
	process := c.nodes[node]
	before := len(process.Log())
	process.Start()
	servertest.Eventually(c.t, nodeName(node)+" listens", func() bool {
		c.mustRun(node)
		return strings.Contains(process.Log()[before:], "msg=listening")
	})
}

func (c *cluster) mustRun(node int) {
	if process := c.nodes[node]; !process.Running() {
		log := process.Log()
		c.t.Fatalf("%s exited by itself:\n%s", nodeName(node), log[max(0, len(log)-8000):])
	}
}

// suffer carries out a plan, and returns when its last fault is over.
func (c *cluster) suffer(faults []*fault) {
	type step struct {
		at time.Duration
		do func()
	}
	var steps []step
	for _, f := range faults {
		steps = append(steps, step{f.from, func() { c.begin(f) }}, step{f.to, func() { c.end(f) }})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	var previous time.Duration
	for _, s := range steps {
		<-time.After(s.at - previous) // a slow restart postpones the rest, and shortens no fault
		s.do()
		previous = s.at
	}
	for node := range c.nodes {
		c.mustRun(node)
	}
}

func (c *cluster) begin(f *fault) {
	f.began = time.Now()
	switch f.kind {
	case kill:
		c.mustRun(f.target)
		c.nodes[f.target].Kill()
	case freeze:
		c.mustRun(f.target)
		c.nodes[f.target].Signal(syscall.SIGSTOP)
	case crash:
		servertest.Must(c.t, c.db.Crash())
	}
}

func (c *cluster) end(f *fault) {
	switch f.kind {
	case kill:
		c.start(f.target)
	case freeze:
		c.nodes[f.target].Signal(syscall.SIGCONT)
	case crash:
		servertest.Must(c.t, c.db.Start())
	}
	f.ended = time.Now()
}
