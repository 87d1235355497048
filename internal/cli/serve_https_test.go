package cli

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/acmetest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestHTTPSFlagsAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	// Should a check fail to refuse, the server would still meet nothing outside this test.
	const ports = "serve --listen 127.0.0.1:0 --https-listen 127.0.0.1:0 --http-listen off "
	acme := ports + "--acme-directory https://" + servertest.FreeAddress(t) + "/dir "
	root := banktest.NewAuthority(t)
	files := ports + "--tls-cert " + banktest.Save(t, root.Certificate)
	for command, cause := range map[string]string{
		acme + "--domain https://hooks.shop.example":              "not a URL",
		acme + "--domain hooks.shop.example:443":                  "with a port",
		acme + "--domain 127.0.0.1":                               "not an IP address",
		acme + "--domain ::1":                                     "not an IP address",
		acme + "--domain *.shop.example":                          "not a wildcard",
		acme + "--domain shop":                                    "one full name",
		acme + "--domain a.example,b.example":                     "one full name",
		acme + "--domain a..example":                              "one full name",
		acme:                                                      "--domain",
		acme + "--domain a.example --public-url http://a.example": "must begin with https://",
		acme + "--domain a.example --https-listen 8443":           "address with a port",
		files:                               "needs --tls-key",
		files + " --tls-key " + t.TempDir(): "--tls-key cannot be read",
		files + " --tls-key " + banktest.Save(t, root.Issue("other").Key): "not a whole pair",
	} {
		if got := local(t).fails(command, "--db", t.TempDir()+"/db"); !strings.Contains(got, cause) {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestHTTPSDomainGivesLinksAndSecureCookiesAndKeepsTheLocalPort(t *testing.T) {
	t.Parallel()
	authority, db, address := acmetest.Start(t), t.TempDir()+"/db", servertest.FreeAddress(t)
	key := asJSON[webhook.Key](local(t), "keys create --env live --db "+db)
	serve := servertest.NewProcess(t, servertest.Build(t, "cmd/chasqui"), "serve", "--db", db, "--listen", address,
		"--domain", "Hooks.Shop.Example.")
	serve.Env = authority.Env()
	serve.Start()
	serve.Await("http://" + address + "/readyz")
	link, err := client.Call[struct{ URL string }](t.Context(), client.Client{URL: "http://" + address, Key: key.Token,
		HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}},
		http.MethodPost, "/v1/tenants/shop/portal-links", struct{}{})
	servertest.Must(t, err)
	entrance, form, _ := strings.Cut(link.URL, "?")
	if entrance != "https://"+acmetest.Domain+"/console/enter" {
		t.Fatalf("the link is at %s", entrance)
	}
	visitor := authority.Client()
	visitor.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	var cookies []*http.Cookie
	servertest.Eventually(t, "the link opens over HTTPS", func() bool {
		response, err := visitor.Post(entrance, "application/x-www-form-urlencoded", strings.NewReader(form))
		if err == nil {
			cookies, err = response.Cookies(), response.Body.Close()
		}
		return err == nil
	})
	if len(cookies) == 0 || !cookies[0].Secure {
		t.Errorf("got the cookies %v", cookies)
	}
	serve.Signal(syscall.SIGTERM)
	if serve.Wait() != 0 || strings.Contains(serve.Log(), "ERROR") {
		t.Error(serve.Log())
	}
}
