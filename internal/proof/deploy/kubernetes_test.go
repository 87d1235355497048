package deploy_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"go.yaml.in/yaml/v3"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
}

type container struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Mounts []struct {
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type pod struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Containers   []container
}

func shippedPod(t *testing.T) pod {
	var deployment struct {
		Spec struct{ Template struct{ Spec pod } }
	}
	servertest.Must(t, yaml.Unmarshal([]byte(shipped(t, "kubernetes.yaml")), &deployment))
	return deployment.Spec.Template.Spec
}

// writeSecret makes the files that the manifest's first lines tell an operator to make, for an empty database.
func writeSecret(t *testing.T) (folder string) {
	db, err := pgconn.ParseConfig(testdb.Untouched(t))
	servertest.Must(t, err)
	folder = t.TempDir()
	write(t, folder, "master-key", servertest.MasterKey+"\n")
	write(t, folder, "pg_service.conf", fmt.Sprintf("[chasqui]\nhost=%s\nport=%d\ndbname=%s\nuser=%s\npassword=%s\n",
		db.Host, db.Port, db.Database, db.User, db.Password))
	return folder
}

// start runs the container's command with its ports on loopback and its volume in a folder, and returns the ports'
// URLs by name.
func (c container) start(t *testing.T) (*servertest.Process, map[string]string) {
	urls, moves := map[string]string{}, []string{c.Mounts[0].Path, writeSecret(t)}
	for _, port := range c.Ports {
		address := servertest.FreeAddress(t)
		urls[port.Name], moves = "http://"+address, append(moves, fmt.Sprint(":", port.Number), address)
	}
	moved := strings.NewReplacer(moves...)
	node := servertest.NewProcess(t, servertest.Build(t, "cmd/chasqui"))
	for _, argument := range c.Args {
		node.Command = append(node.Command, moved.Replace(argument))
	}
	node.Env = []string{"CHASQUI_MASTER_KEY="} // The key must come from the manifest's file.
	for _, variable := range c.Env {
		node.Env = append(node.Env, variable.Name+"="+moved.Replace(variable.Value))
	}
	node.Start()
	return node, urls
}

func TestTheManifestsCommandPassesItsProbesAndDrains(t *testing.T) {
	c := shippedPod(t).Containers[0]
	node, urls := c.start(t)
	urlOf := func(p probe) string { return urls[p.HTTPGet.Port] + p.HTTPGet.Path }
	node.Await(urlOf(c.Startup))
	get(urlOf(c.Liveness)).expect(t, http.StatusOK)
	get(urlOf(c.Readiness)).expect(t, http.StatusOK)
	get(urls["metrics"]+"/metrics").expect(t, http.StatusOK)
	key := createKey(t, node)

	node.Signal(syscall.SIGTERM)
	servertest.Eventually(t, "the pod is not ready", func() bool {
		return get(urlOf(c.Readiness)).status == http.StatusServiceUnavailable
	})
	get(urlOf(c.Liveness)).expect(t, http.StatusOK)
	send(http.DefaultClient, http.MethodPost, urls["http"]+shop+"/events", `{"type":"invoice.paid","data":{}}`,
		bearer(key)).expect(t, http.StatusAccepted)
	t.Parallel() // Other tests run while the drain lasts.
	if node.Wait() != 0 {
		t.Errorf("the node failed:\n%s", node.Log())
	}
}

func TestAPodIsNotKilledBeforeItsAttemptsAreRecorded(t *testing.T) {
	const afterDrain = 90 * time.Second // This is what docs/operator/install.md asks for.
	p := shippedPod(t)
	for _, argument := range p.Containers[0].Args {
		if text, found := strings.CutPrefix(argument, "--drain="); found {
			drain, err := time.ParseDuration(text)
			servertest.Must(t, err)
			if grace := time.Duration(p.GraceSeconds) * time.Second; grace < drain+afterDrain {
				t.Errorf("the pod has %s to stop, and needs %s", grace, drain+afterDrain)
			}
			return
		}
	}
	t.Error("the pod does not drain")
}
