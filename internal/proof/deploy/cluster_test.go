package deploy_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

// The nodes' addresses in both proxies' files.
const firstNode, secondNode = "10.0.0.11:8787", "10.0.0.12:8787"

// cluster is two nodes on one database, behind a proxy that ends TLS.
type cluster struct {
	url, key  string
	client    *http.Client
	nodes     [2]*servertest.Process
	addresses [2]string

	// The proxy's address, the folder of its files, and its certificate and key.
	address, folder, certificateFile, keyFile string

	proxy *servertest.Process
	// beforeStop does what the proxy's file tells an operator to do before the first node is stopped.
	beforeStop func()
}

type proxy struct {
	name, program string
	start         func(*cluster, *testing.T)
}

var proxies = []proxy{
	{"nginx", "/usr/sbin/nginx", (*cluster).startNginx},
	{"caddy", "caddy", (*cluster).startCaddy},
}

func behindEachProxy(t *testing.T, test func(*testing.T, *cluster)) {
	for _, p := range proxies {
		t.Run(p.name, func(t *testing.T) { test(t, startCluster(t, p)) })
	}
}

func startCluster(t *testing.T, p proxy) *cluster {
	need(t, p.program)
	c := startNodes(t)
	p.start(c, t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.proxy.Log())
		}
	})
	servertest.Eventually(t, p.name+" answers", func() bool {
		if !c.proxy.Running() {
			t.Fatalf("%s has ended", p.name)
		}
		return c.call(http.MethodGet, "/readyz", "").status == http.StatusOK
	})
	return c
}

func startNodes(t *testing.T) *cluster {
	authority := banktest.NewAuthority(t)
	issued, roots := authority.Issue("proxy"), x509.NewCertPool()
	roots.AddCert(authority.Parsed)
	c := &cluster{
		address: servertest.FreeAddress(t), folder: t.TempDir(), beforeStop: func() {},
		certificateFile: banktest.Save(t, issued.Certificate), keyFile: banktest.Save(t, issued.Key),
		client: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Timeout:       servertest.Patience,
		},
	}
	c.url = "https://" + c.address
	program, db := servertest.Build(t, "cmd/chasqui"), migrated.Postgres(t)
	for i := range c.nodes {
		c.addresses[i] = servertest.FreeAddress(t)
		c.nodes[i] = servertest.NewProcess(t, program, "serve", "--listen", c.addresses[i], "--public-url", c.url,
			"--drain", "5s", "--allow-network", "127.0.0.0/8")
		c.nodes[i].Env = []string{"CHASQUI_DB=" + db}
		c.nodes[i].Start()
		c.nodes[i].Await("http://" + c.addresses[i] + "/readyz")
	}
	c.key = createKey(t, c.nodes[0])
	return c
}

func (c *cluster) call(method, path, body string) answer {
	return send(c.client, method, c.url+path, body, bearer(c.key))
}

func (c *cluster) startNginx(t *testing.T) {
	writeSite := func(first string) {
		write(t, c.folder, "site.conf", shipped(t, "nginx.conf", firstNode, first, secondNode, c.addresses[1],
			"listen 443", "listen "+c.address, "/var/log/nginx", c.folder,
			"/etc/ssl/chasqui/fullchain.pem", c.certificateFile, "/etc/ssl/chasqui/privkey.pem", c.keyFile))
	}
	writeSite(c.addresses[0])
	// Under root, the workers would otherwise run as a user who cannot write large bodies to the test's folder.
	main := write(t, c.folder, "nginx.conf", `daemon off; user root; pid nginx.pid; error_log stderr notice; events {}
		http {
			client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
			uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			include site.conf;
		}`)
	c.proxy = servertest.NewProcess(t, "/usr/sbin/nginx", "-p", c.folder, "-e", "stderr", "-c", main)
	c.proxy.Start()
	t.Cleanup(func() {
		if c.proxy.Running() { // A kill would leave its worker running.
			c.proxy.Signal(syscall.SIGTERM)
			c.proxy.Wait()
		}
	})
	c.beforeStop = func() {
		writeSite(c.addresses[0] + " down")
		c.proxy.Signal(syscall.SIGHUP)
		servertest.Eventually(t, "the old worker has ended", func() bool {
			return strings.Contains(c.proxy.Log(), "SIGCHLD")
		})
	}
}

// startCaddy gives Caddy a certificate and turns its automatic HTTPS off, so that it calls no authority.
func (c *cluster) startCaddy(t *testing.T) {
	file := write(t, c.folder, "Caddyfile", shipped(t, "Caddyfile",
		firstNode, c.addresses[0], secondNode, c.addresses[1], "\n{\n", "\n{\nadmin off\nauto_https off\n",
		"\nhooks.example.com {", fmt.Sprintf("\n%s {\nbind 127.0.0.1\ntls %s %s", c.url, c.certificateFile, c.keyFile)))
	c.proxy = servertest.NewProcess(t, "caddy", "run", "--config", file)
	c.proxy.Env = []string{"XDG_DATA_HOME=" + c.folder, "XDG_CONFIG_HOME=" + c.folder}
	c.proxy.Start()
}

// proxyLogs returns what the proxy has printed, and its log files.
func (c *cluster) proxyLogs(t *testing.T) string {
	files, err := filepath.Glob(filepath.Join(c.folder, "*.log"))
	servertest.Must(t, err)
	logs := []string{c.proxy.Log()}
	for _, file := range files {
		text, err := os.ReadFile(file)
		servertest.Must(t, err)
		logs = append(logs, string(text))
	}
	return strings.Join(logs, "\n")
}
