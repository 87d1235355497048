package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/acmetest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// servedAt returns the serial number of the certificate that a visitor accepts at an address, or "".
func servedAt(address string, roots *x509.CertPool) string {
	conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: roots, ServerName: acmetest.Domain})
	if err != nil {
		return ""
	}
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0].SerialNumber.String()
}

func awaitCertificate(t *testing.T, address string, roots *x509.CertPool, besides string) (serial string) {
	t.Helper()
	servertest.Eventually(t, "a new certificate is served", func() bool {
		serial = servedAt(address, roots)
		return serial != "" && serial != besides
	})
	return serial
}

// wantHTTPSProblems lets the node look once, and checks that its problems have these texts, or that there are none.
func wantHTTPSProblems(n *servertest.Node, texts ...string) {
	n.TB.Helper()
	n.RunHTTPS(n.TB.Context())
	servertest.Must(n.TB, n.RunChores(n.TB.Context()))
	type shown struct{ Kind, Message string }
	got := fmt.Sprint(servertest.Call[struct{ Data []shown }](n, http.MethodGet, "/v1/problems", nil).Data)
	if len(texts) == 0 && got != "[]" {
		n.TB.Fatalf("got the problems %s", got)
	}
	for _, text := range texts {
		if !strings.Contains(got, text) {
			n.TB.Fatalf("the problems lack %q: %s", text, got)
		}
	}
}

func wantOrders(t *testing.T, authority *acmetest.Authority, want int) {
	t.Helper()
	if got := authority.Orders(); got != want {
		t.Fatalf("the authority has had %d orders, want %d", got, want)
	}
}

// occupy runs another program at an address.
func occupy(t *testing.T, address string, handler http.Handler) *httptest.Server {
	listener, err := net.Listen("tcp", address)
	servertest.Must(t, err)
	other := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	other.Start()
	t.Cleanup(other.Close)
	return other
}

func TestHTTPSCertificateIsOrderedAtTheStartKeptAndRenewed(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		authority, clock := acmetest.Start(t), newClock()
		clock.set(time.Now())
		n := servertest.Start(t, db, authority.Install, clock.install)
		servertest.Eventually(t, "it orders without a visitor", func() bool { return authority.Orders() == 1 })
		first := awaitCertificate(t, authority.HTTPSAddress, authority.Roots, "")
		visitor := n.As(n.API.Key)
		visitor.API.URL, visitor.API.HTTP = "https://"+acmetest.Domain, authority.Client()
		publish(visitor, approved)
		wantHTTPSProblems(n)

		servertest.Must(t, n.Stop())
		n = servertest.Start(t, db, authority.Install, clock.install)
		if servedAt(authority.HTTPSAddress, authority.Roots) != first {
			t.Fatal("the stored certificate is not served from the start")
		}
		clock.set(time.Now().Add(59 * webhook.Day))
		wantHTTPSProblems(n)
		wantOrders(t, authority, 1)

		// To this clock the new certificate looks as old as the first, and must not be renewed over and over.
		clock.set(time.Now().Add(61 * webhook.Day))
		wantHTTPSProblems(n)
		awaitCertificate(t, authority.HTTPSAddress, authority.Roots, first)
		wantHTTPSProblems(n)
		wantOrders(t, authority, 2)
	})
}

func TestHTTPSNodesShareOneOrderAndEachAnswersItsChallenge(t *testing.T) {
	t.Parallel()
	db, authority, clock := testdb.Database(t), acmetest.Start(t), newClock()
	clock.set(time.Now())
	bothRun := make(chan struct{})
	authority.Intercept(func(http.ResponseWriter) bool {
		select {
		case <-bothRun:
		case <-t.Context().Done():
		}
		return false
	})
	var secure, plain [2]string
	var nodes [2]*servertest.Node
	for i := range nodes {
		secure[i], plain[i] = servertest.FreeAddress(t), servertest.FreeAddress(t)
		nodes[i] = servertest.Start(t, db, authority.Install, clock.install, func(c *server.Config) {
			c.HTTPS.Listen, c.HTTPS.HTTPListen = secure[i], plain[i]
		})
	}
	// Pebble asks three times and needs every answer, so this balancer makes both nodes give one.
	var asked atomic.Int64
	occupy(t, authority.HTTPAddress, &httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", plain[asked.Add(1)%2] },
	})
	close(bothRun)
	serial := ""
	for orders := 1; orders <= 2; orders++ {
		former := serial
		serial = awaitCertificate(t, secure[0], authority.Roots, former)
		if awaitCertificate(t, secure[1], authority.Roots, former) != serial || asked.Load() < 2 {
			t.Fatalf("the nodes serve different certificates, or only %d challenge was sent", asked.Load())
		}
		wantOrders(t, authority, orders)
		clock.set(time.Now().Add(61 * webhook.Day))
	}
}

func TestHTTPSNeedsNoPlainPort(t *testing.T) {
	t.Parallel()
	authority := acmetest.Start(t)
	servertest.Start(t, t.TempDir()+"/db", authority.Install, func(c *server.Config) { c.HTTPS.HTTPListen = "" })
	awaitCertificate(t, authority.HTTPSAddress, authority.Roots, "")
}

func TestHTTPSDomainThatLeadsElsewhereIsAProblemAndIsTriedSeldom(t *testing.T) {
	t.Parallel()
	db, authority, clock := t.TempDir()+"/db", acmetest.Start(t), newClock()
	clock.set(time.Now())
	elsewhere := occupy(t, authority.HTTPAddress, http.NotFoundHandler())
	astray := func(c *server.Config) { c.HTTPS.HTTPListen = "127.0.0.1:0" }
	n := servertest.Start(t, db, authority.Install, clock.install, astray)
	wantHTTPSProblems(n, "https_down", "DNS points elsewhere", "404")
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	addEndpoint(n, receiver.URL)
	awaitAttempts(n, publish(n, approved), 1)

	servertest.Must(t, n.Stop())
	n = servertest.Start(t, db, authority.Install, clock.install, astray)
	wantHTTPSProblems(n, "https_down")
	wantOrders(t, authority, 1)
	for range 59 {
		clock.set(clock.now().Add(time.Minute))
		n.RunHTTPS(t.Context())
	}
	wantOrders(t, authority, 5)

	// The pause is now 32 minutes, of which 29 have passed. A restart cuts it short.
	servertest.Must(t, n.Stop())
	elsewhere.Close()
	wantHTTPSProblems(servertest.Start(t, db, authority.Install, clock.install))
}

func TestHTTPSRenewalWaitsOutARateLimitAndWarnsOfTheExpiry(t *testing.T) {
	t.Parallel()
	db, authority, clock := t.TempDir()+"/db", acmetest.Start(t), newClock()
	clock.set(time.Now())
	n := servertest.Start(t, db, authority.Install, clock.install)
	first := awaitCertificate(t, authority.HTTPSAddress, authority.Roots, "")
	authority.Intercept(func(w http.ResponseWriter) bool {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, `{"type":"urn:ietf:params:acme:error:rateLimited","detail":"too many\ncertificates"}`)
		return true
	})
	clock.set(time.Now().Add(80 * webhook.Day))
	wantHTTPSProblems(n, "https_expiring")
	clock.set(clock.now().Add(time.Hour))
	wantHTTPSProblems(n, "https_at_risk", "rate limit", "too many certificates")

	servertest.Must(t, n.Stop())
	clock.set(clock.now().Add(22 * time.Hour))
	n = servertest.Start(t, db, authority.Install, clock.install)
	wantHTTPSProblems(n, "https_expiring")
	wantOrders(t, authority, 2)
	if servedAt(authority.HTTPSAddress, authority.Roots) != first {
		t.Fatal("the former certificate is no longer served")
	}
	clock.set(clock.now().Add(10 * webhook.Day))
	wantHTTPSProblems(n, "https_down", "expired")
	wantOrders(t, authority, 3)
}

func TestHTTPSPortsInUseAreAProblemUntilTheyAreFree(t *testing.T) {
	t.Parallel()
	authority := acmetest.Start(t)
	plain, secure := occupy(t, authority.HTTPAddress, nil), occupy(t, authority.HTTPSAddress, nil)
	n := servertest.Start(t, t.TempDir()+"/db", authority.Install)
	wantHTTPSProblems(n, "https_down", "--https-listen", "--http-listen", "another program has that port")
	wantOrders(t, authority, 0)
	plain.Close()
	secure.Close()
	// The ports need not be free at once, since a program that another test is starting has a copy of each socket.
	awaitCertificate(t, authority.HTTPSAddress, authority.Roots, "")
	wantHTTPSProblems(n)
}

func forDomain(c *x509.Certificate) { c.DNSNames = []string{acmetest.Domain} }

func startWithFiles(t *testing.T, pair banktest.Issued, more ...func(*server.Config)) (*servertest.Node, server.HTTPS) {
	https := server.HTTPS{
		Listen: servertest.FreeAddress(t), HTTPListen: servertest.FreeAddress(t), Domain: acmetest.Domain,
		CertFile: banktest.Save(t, pair.Certificate), KeyFile: banktest.Save(t, pair.Key),
	}
	options := slices.Concat(more, []func(*server.Config){func(c *server.Config) { c.HTTPS = &https }})
	return servertest.Start(t, t.TempDir()+"/db", options...), https
}

func TestHTTPSFilesAreReadAgainAndABadPairKeepsTheOldOne(t *testing.T) {
	t.Parallel()
	root, roots, clock := banktest.NewAuthority(t), x509.NewCertPool(), newClock()
	clock.set(time.Now())
	roots.AddCert(root.Parsed)
	old, next, other := root.Issue("old", forDomain), root.Issue("next", forDomain), root.Issue("other")
	expired := root.Issue("expired", forDomain, banktest.Until(time.Now().Add(-time.Hour)))
	n, https := startWithFiles(t, old, clock.install)
	write := func(chain, key string) {
		servertest.Must(t, os.WriteFile(https.CertFile, []byte(chain), 0o600))
		servertest.Must(t, os.WriteFile(https.KeyFile, []byte(key), 0o600))
	}
	for _, bad := range []struct{ chain, key, cause string }{
		{next.Certificate + root.Certificate[:200], next.Key, "cut off"},
		{"", "", "not a whole pair"},
		{other.Certificate, other.Key, "not a certificate for"},
		{expired.Certificate, expired.Key, "valid only from"},
		{next.Certificate, old.Key, "does not match"},
	} {
		write(bad.chain, bad.key)
		n.RunHTTPS(t.Context())
		servertest.Must(t, n.RunChores(t.Context()))
		clock.set(clock.now().Add(time.Hour))
		wantHTTPSProblems(n, "https_at_risk", bad.cause)
		if servedAt(https.Listen, roots) != old.Parsed.SerialNumber.String() {
			t.Fatalf("the old certificate is gone after %q", bad.cause)
		}
	}
	write(next.Certificate, next.Key)
	wantHTTPSProblems(n)
	if servedAt(https.Listen, roots) != next.Parsed.SerialNumber.String() {
		t.Fatal("the new certificate is not served")
	}
}

func TestHTTPSPlainPortRedirectsBrowsersAndRefusesPrograms(t *testing.T) {
	t.Parallel()
	n, https := startWithFiles(t, banktest.NewAuthority(t).Issue("shop", forDomain))
	for _, c := range []struct{ method, path, key, location string }{
		{"GET", "/console/?tenant=shop", "", "https://" + https.Listen + "/console/?tenant=shop"},
		{"GET", "/console/", n.API.Key, ""},
		{"GET", "/console/enter?token=secret", "", ""},
		{"GET", "/in/src_1", "", ""},
		{"POST", "/in/src_1", "", ""},
		{"POST", "/console/", "", ""},
		{"POST", shop + "/events", n.API.Key, ""},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, "http://"+https.HTTPListen+c.path, nil)
		servertest.Must(t, err)
		if c.key != "" {
			request.Header.Set("Authorization", "Bearer "+c.key)
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		servertest.Must(t, err)
		servertest.Must(t, response.Body.Close())
		if response.Header.Get("Location") != c.location || (response.StatusCode == http.StatusForbidden) != (c.location == "") {
			t.Errorf("%s %s: got %s to %q", c.method, c.path, response.Status, response.Header.Get("Location"))
		}
	}
}
