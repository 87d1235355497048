// Package acmetest runs Pebble, the ACME authority that Let's Encrypt makes for tests. It has a DNS server of its own,
// in which every name is 127.0.0.1, so nothing leaves loopback.
package acmetest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

// Domain is a name for a server under test. Any other works too.
const Domain = "hooks.shop.example"

// Authority is a running Pebble, which issues certificates for 90 days.
type Authority struct {
	Directory *url.URL
	// Pebble checks challenges at these addresses, which stand for the ports 80 and 443.
	HTTPAddress, HTTPSAddress string
	// Roots verify the directory and all that is issued. A process takes RootsFile as its SSL_CERT_FILE.
	Roots     *x509.CertPool
	RootsFile string

	orders    atomic.Int64
	intercept atomic.Pointer[Interceptor]
	tb        testing.TB
}

// Interceptor sees each new order before Pebble does, and reports whether it has answered in Pebble's place.
type Interceptor func(http.ResponseWriter) (answered bool)

var pebbleProgram, dnsProgram = tool("pebble"), tool("pebble-challtestsrv")

// tool returns a function that builds one of go.mod's tools once, and gives its path in Go's cache.
func tool(name string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path, err := exec.CommandContext(context.Background(), "go", "tool", "-n", name).Output()
		return strings.TrimSpace(string(path)), err
	})
}

// Start runs an authority until the test ends. The working directory must be within this module.
func Start(tb testing.TB) *Authority {
	tb.Helper()
	path, err := pebbleProgram()
	servertest.Must(tb, err)
	a := &Authority{
		HTTPAddress: servertest.FreeAddress(tb), HTTPSAddress: servertest.FreeAddress(tb), Roots: x509.NewCertPool(),
		tb: tb,
	}
	root := banktest.NewAuthority(tb)
	a.Roots.AddCert(root.Parsed)
	own, api, management := root.Issue("pebble"), servertest.FreeAddress(tb), servertest.FreeAddress(tb)
	config := fmt.Sprintf(`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "certificate": %q,
		"privateKey": %q, "httpPort": %s, "tlsPort": %s, "keyAlgorithm": "ecdsa", "retryAfter": {"authz": 1, "order": 1},
		"profiles": {"default": {"validityPeriod": 7776000}}}}`, api, management, banktest.Save(tb, own.Certificate),
		banktest.Save(tb, own.Key), portOf(a.HTTPAddress), portOf(a.HTTPSAddress))
	pebble := servertest.NewProcess(tb, path, "-config", banktest.Save(tb, config), "-dnsserver", startDNS(tb))
	pebble.Env = []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"}
	pebble.Start()

	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: a.Roots.Clone()}, DisableKeepAlives: true}
	a.await(pebble, transport, "https://"+api+"/dir")
	roots := root.Certificate + a.await(pebble, transport, "https://"+management+"/roots/0")
	a.Roots.AppendCertsFromPEM([]byte(roots))
	a.RootsFile = banktest.Save(tb, roots)
	a.startFront(own, api, transport)
	return a
}

func portOf(address string) string { return (&url.URL{Host: address}).Port() }

func (a *Authority) await(pebble *servertest.Process, transport http.RoundTripper, url string) string {
	var body []byte
	servertest.Eventually(a.tb, "Pebble answers", func() bool {
		if !pebble.Running() {
			a.tb.Fatalf("Pebble has ended:\n%s", pebble.Log())
		}
		response, err := (&http.Client{Transport: transport}).Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		return err == nil
	})
	return string(body)
}

// startFront puts a proxy before Pebble, which counts orders and lets a test answer them.
func (a *Authority) startFront(own banktest.Issued, api string, transport http.RoundTripper) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: api})
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/order-plz" {
			a.orders.Add(1)
			if intercept := a.intercept.Load(); intercept != nil && (*intercept)(w) {
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	front.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{own.Parsed.Raw}, PrivateKey: own.Signer}},
	}
	front.StartTLS()
	a.tb.Cleanup(front.Close)
	a.Directory = &url.URL{Scheme: "https", Host: front.Listener.Addr().String(), Path: "/dir"}
}

// startDNS runs the name server as a process of its own. Pebble fails a challenge if a name takes two seconds to
// resolve, and the test's process can be starved for that long.
func startDNS(tb testing.TB) (address string) {
	path, err := dnsProgram()
	servertest.Must(tb, err)
	address = servertest.FreeAddress(tb)
	// The empty flags turn off its other servers, which would listen on every interface, and its answers for IPv6.
	resolver := servertest.NewProcess(tb, path, "-dnsserver", address, "-management", servertest.FreeAddress(tb),
		"-http01=", "-https01=", "-tlsalpn01=", "-doh=", "-defaultIPv6=")
	resolver.Start()
	servertest.Eventually(tb, "the name server listens", func() bool {
		if !resolver.Running() {
			tb.Fatalf("the name server has ended:\n%s", resolver.Log())
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

// Orders is how many certificates have been asked for.
func (a *Authority) Orders() int { return int(a.orders.Load()) }

// Intercept shows every later order to a function.
func (a *Authority) Intercept(intercept Interceptor) { a.intercept.Store(&intercept) }

// Install makes a server in the test's process get the certificate of Domain here.
func (a *Authority) Install(config *server.Config) {
	config.Roots, config.PublicURL = a.Roots, "https://"+Domain
	config.HTTPS = &server.HTTPS{
		Domain: Domain, Directory: a.Directory, Listen: a.HTTPSAddress, HTTPListen: a.HTTPAddress,
	}
}

// Env is what makes `chasqui serve --domain` get its certificate here, and listen where Pebble looks for it.
func (a *Authority) Env() []string {
	return []string{
		"CHASQUI_ACME_DIRECTORY=" + a.Directory.String(), "CHASQUI_HTTPS_LISTEN=" + a.HTTPSAddress,
		"CHASQUI_HTTP_LISTEN=" + a.HTTPAddress, "SSL_CERT_FILE=" + a.RootsFile,
	}
}

// Client returns a visitor that trusts this authority, and finds every https URL at HTTPSAddress.
func (a *Authority) Client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: a.Roots}, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, a.HTTPSAddress)
		},
	}}
}
