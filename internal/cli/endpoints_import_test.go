package cli

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/tool/importer"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func platformWithOwnFormat(t *testing.T) platform {
	p := newPlatform(t)
	p.node.Do(http.MethodPut, "/v1/formats/pago",
		`{"default":true,"body":"data","signature":{"scheme":"hmac","header":"X-Pago-Signature"}}`)
	return p
}

func (p platform) endpoints() []webhook.Endpoint {
	return asLines[webhook.Endpoint](p.terminalUser, "endpoints list --limit 0")
}

func TestImportKeepsSecretsAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	p, r := platformWithOwnFormat(t), servertest.Receive(t, http.StatusOK)
	file := fileWith(t, fmt.Sprintf("\uFEFFtenant;url;secret\r\nacme;%s/old;s3cr3t-abc\r\nbolt;%[1]s/b;\r\n", r.URL))
	has(t, p.ok("endpoints import --dry-run", file),
		"Would import 2 endpoints (2 new, 0 changed, 0 unchanged). Nothing was changed.", "line 3: secret: is missing")
	equal(t, "endpoints after a dry run", len(p.endpoints()), 0)

	code, stdout, stderr := p.run("endpoints import", file)
	equal(t, "exit code", code, 0)
	has(t, stdout, "Imported 2 endpoints (2 new, 0 changed, 0 unchanged).")
	lacks(t, stdout+stderr+p.ok("endpoints import --json", file), "s3cr3t-abc",
		strings.TrimSpace(p.ok("endpoints secret imported --tenant bolt")))

	// A corrected URL replaces the old one, and a secret that is left out stays.
	equal(t, "the report", p.typing(`{"url":"`+r.URL+`/new"}`).ok("endpoints import - --tenant acme"),
		"Changed:\n  line 1: url\n\nImported 1 endpoint (0 new, 1 changed, 0 unchanged).\n"+
			"The key's environment is live.\n")
	equal(t, "endpoints", len(p.endpoints()), 2)
	p.publish("acme", paid("evt_1", "pay_1"))
	got, mac := r.Next(), hmac.New(sha256.New, []byte("s3cr3t-abc"))
	mac.Write(got.Body)
	equal(t, "the signature", got.Header.Get("X-Pago-Signature"), fmt.Sprintf("%x", mac.Sum(nil)))
}

func TestImportingAgainUndoesNothingUnlessAsked(t *testing.T) {
	t.Parallel()
	p, r := platformWithOwnFormat(t), servertest.Receive(t, http.StatusOK)
	const main = "/v1/tenants/acme/endpoints/main"
	rows := "tenant,id,url,secret,status,timeout,ordered\nacme,main,URL/a,leaked,active,5s,yes\nacme,old,URL/b,b,,,\nbolt,main,URL/c,c,,,\n"
	p.ok("endpoints import", fileWith(t, strings.ReplaceAll(rows, "URL", r.URL)))
	p.node.Do(http.MethodPatch, main, `{"url":"`+r.URL+`/moved","status":"paused","headers":{"X-Shop":"north"},
		"filter":[{"field":"status","eq":"paid"}],"locked":["url"],"rate_limit":3}`)
	rotated := p.ok("endpoints rotate main --tenant acme")
	p.node.Do(http.MethodDelete, "/v1/tenants/acme/endpoints/old", nil)
	p.node.Do(http.MethodDelete, "/v1/tenants/bolt", nil)
	settings := func() string {
		e := p.endpoint("acme", "main")
		return fmt.Sprint(strings.TrimPrefix(e.URL, r.URL), " ", e.Status, " ", e.Headers, len(e.Filter), e.Locked,
			*e.RateLimit, e.Timeout, e.Ordered)
	}

	corrected := fileWith(t, strings.NewReplacer("URL", r.URL, "5s,yes", "9s,no").Replace(rows))
	has(t, p.ok("endpoints import --dry-run", corrected), "Would change: line 2: ordered, timeout",
		"line 2: secret, status, url; --overwrite secret,status,url", "line 3, line 4: has been deleted")
	equal(t, "after a dry run", settings(), "/moved paused map[X-Shop:xxxxx] 1 [format url] 3 5s true")
	p.ok("endpoints import", corrected)
	equal(t, "after a correction", settings(), "/moved paused map[X-Shop:xxxxx] 1 [format url] 3 9s false")
	equal(t, "the secret", p.ok("endpoints secret main --tenant acme"), rotated)
	equal(t, "endpoints", len(p.endpoints()), 1)

	has(t, p.ok("endpoints import --overwrite url,deleted", corrected), "Changed: line 2: url",
		"(2 new, 1 changed, 0 unchanged)")
	equal(t, "the secret", p.ok("endpoints secret main --tenant acme"), rotated)
	p.ok("endpoints import --overwrite all", corrected)
	equal(t, "after overwriting all", settings(), "/a active map[X-Shop:xxxxx] 1 [format url] 3 9s false")
	equal(t, "the secret", p.ok("endpoints secret main --tenant acme"), "leaked\n")
	has(t, p.fails("endpoints import --overwrite secrets", corrected), "must be one of")

	p.ok("endpoints create --tenant cord --id main " + r.URL)
	has(t, p.typing("id,url\nmain,"+r.URL+"/other").ok("endpoints import - --tenant cord"),
		"line 2: url; --overwrite url")
}

func TestImportBeforeThePlatformsFormatPointsToIt(t *testing.T) {
	t.Parallel()
	user := newPlatform(t).typing("tenant,url,secret\nacme,https://acme.example/,s3cr3t-abc")
	_, stdout, _ := user.run("endpoints import -")
	has(t, stdout, "line 2: secret: must be whsec_", "name it with --format", "The key's environment is live.")
}

func TestImportChecksEverythingFirst(t *testing.T) {
	t.Parallel()
	p, r := platformWithOwnFormat(t), servertest.Receive(t, http.StatusOK)
	p.ok("endpoints create --tenant acme --id old " + r.URL)
	file := fileWith(t, strings.ReplaceAll(`tenant,id,url,secret,format
acme,a,URL,hunter22,
bolt,a,shop.example,hunter22,
bolt,b,URL,1.5E+11,
bolt,c,URL,hunter22,standard
bolt,d,URL,hunter22,nothing
cord,,URL/1,hunter22,
cord,,URL/2,hunter22,
dune,a,URL/hook.,hunter22,
dune,a,URL/hook.,hunter22,
echo,a,shop.example,hunter22,
`, "URL", r.URL))
	code, stdout, stderr := p.run("endpoints import", file)
	equal(t, "exit code", code, exitFailure)
	has(t, stdout, "7 bad endpoints:", "line 3, line 11: url: must be", "line 4: secret: is a number",
		"line 5: secret: must be whsec_", "line 6: format:", "line 7: id: is that of line 8",
		"line 8: id: is that of line 7", "line 2: url: is also that of the tenant's endpoint old",
		"line 9: url: ends with punctuation", "line 10: repeats")
	has(t, stderr, "line 3: url: must be", "nothing was imported")
	lacks(t, stdout+stderr, "hunter22", "Imported")
	equal(t, "endpoints", len(p.endpoints()), 1)

	has(t, p.ok("endpoints import --skip-bad", file),
		"Imported 2 endpoints (2 new, 0 changed, 0 unchanged), without the 7 bad ones.")
	equal(t, "endpoints", len(p.endpoints()), 3)

	merchant := local(t).with("--url", p.node.URL, "--key", p.keyOf("dune"))
	_, stdout, _ = merchant.run("endpoints import", file)
	has(t, stdout, "tenant: is not dune")
	has(t, p.fails("endpoints import"), "either a file or --from-svix")
}

func TestImportCountsATenantsEndpointsTogether(t *testing.T) {
	t.Parallel()
	p, r, file := platformWithOwnFormat(t), servertest.Receive(t, http.StatusOK), []string{"id,url,secret"}
	for i := range webhook.MaxEndpoints + 1 {
		file = append(file, fmt.Sprintf("e%d,%s/%[1]d,s", i, r.URL))
	}
	_, stdout, _ := p.typing(strings.Join(file, "\n")).run("endpoints import - --tenant acme")
	has(t, stdout, "1 bad endpoint: line 1002: the tenant would have over 1000 endpoints")
}

func TestImportDoesNotDenyABatchWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	p, r := platformWithOwnFormat(t), servertest.Receive(t, http.StatusOK)
	target, _ := url.Parse(p.node.URL)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPut && request.URL.RawQuery == "" {
			w.WriteHeader(http.StatusInternalServerError)
			w = httptest.NewRecorder()
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
	}))
	defer proxy.Close()
	file := fileWith(t, fmt.Sprintf("tenant,url,secret\nacme,%s,a\nbolt,%[1]s,b\n", r.URL))
	stderr := local(t).with("--url", proxy.URL, "--key", p.node.API.Key).fails("endpoints import", file)
	equal(t, "the endpoints", len(p.endpoints()), 2)
	has(t, stderr, "0 of 2 endpoints known to be imported, and perhaps some that were under way")
}

func TestImportWaitsForABusyServerAndSaysWhereItStopped(t *testing.T) {
	t.Parallel()
	p, r := platformWithOwnFormat(t), servertest.Receive(t, http.StatusOK)
	target, _ := url.Parse(p.node.URL)
	var wasBusy atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch stores := request.Method == http.MethodPut && request.URL.RawQuery == ""; {
		case request.Method == http.MethodPut && !wasBusy.Swap(true):
			w.WriteHeader(http.StatusTooManyRequests)
		case request.URL.Path == "/v1/endpoints/import": // The rows then go one by one.
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case stores && strings.Contains(request.URL.Path, "bolt"):
			w.WriteHeader(http.StatusInternalServerError)
		default:
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
		}
	}))
	defer proxy.Close()
	file := fileWith(t, fmt.Sprintf("tenant,url,secret\nacme,%s,a\nbolt,%[1]s,b\n", r.URL))
	stderr := local(t).with("--url", proxy.URL, "--key", p.node.API.Key).fails("endpoints import", file)
	stored := len(p.endpoints())
	has(t, stderr, "line 3: ", "HTTP 500",
		fmt.Sprintf("stopped with %d of 2 endpoints known to be imported", stored), "safe to run the same command again")
	report := asJSON[importer.Report](p.terminalUser, "endpoints import", file)
	equal(t, "created and replaced", [2]int{report.Created, report.Replaced}, [2]int{2 - stored, stored})
}
