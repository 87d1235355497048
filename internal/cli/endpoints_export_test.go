package cli

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const movedEndpoint = "/v1/tenants/acme/endpoints/shop"

func TestEndpointExportWithoutSecretsHasNoneAndCreatesNothing(t *testing.T) {
	t.Parallel()
	p, own := newPlatform(t), banktest.NewAuthority(t).Issue("client")
	p.node.Do(http.MethodPut, "/v1/formats/pago", `{"signature":{"scheme":"hmac","header":"X-Pago"}}`)
	p.node.Do(http.MethodPut, movedEndpoint, webhook.EndpointChange{
		Secret: "hush-1", EndpointSettings: webhook.EndpointSettings{
			URL: "https://acme.example/in?t=hush-2", Format: "pago", Headers: webhook.Headers{"X-Key": "hush-3"},
			OAuth: &webhook.OAuth{TokenURL: "https://acme.example/t?k=hush-4", ClientID: "c", ClientSecret: "hush-5"},
			TLS:   &webhook.TLS{Certificate: own.Certificate, Key: own.Key},
		},
	})
	p.ok("endpoints rotate shop --tenant acme --overlap 1h")
	p.ok("endpoints create https://me:hush-6@bolt.example --tenant bolt")
	masked := p.ok("endpoints export")
	lacks(t, masked, "hush", "PRIVATE KEY", "whsec_")
	lacks(t, p.ok("endpoints export --tenant bolt"), "acme")
	has(t, p.typing(masked).ok("endpoints import -"), "2 unchanged")

	empty := newPlatform(t)
	has(t, empty.typing(masked).fails("endpoints import - --skip-bad"), "every endpoint is bad")
	supplied := strings.ReplaceAll(masked, `"carried"`, `"secret":"s","carried"`)
	has(t, empty.typing(supplied).fails("endpoints import -"), "has the mask")

	lacks(t, p.ok("audit --json"), "with secrets")
	has(t, p.ok("endpoints export --secrets"), "hush-1", "hush-4", "hush-6", "PRIVATE KEY")
	has(t, p.ok("audit --json"), "endpoints.export", "2 with secrets", "2 without secrets")
}

func TestEndpointExportIsForItsOwnerAlone(t *testing.T) {
	t.Parallel()
	p, named := newPlatform(t), filepath.Join(t.TempDir(), "endpoints.jsonl")
	p.ok("endpoints create https://acme.example --tenant acme")
	has(t, local(t).with("--url", p.node.URL, "--key", p.keyOf("acme")).fails("endpoints export", named), "operator key")
	left, err := os.ReadDir(filepath.Dir(named))
	servertest.Must(t, err)
	equal(t, "the files after a failure", len(left), 0)

	p.ok("endpoints export --secrets", named)
	has(t, p.fails("endpoints export", named), "exists already")
	redirected, err := os.Create(filepath.Join(t.TempDir(), "out"))
	servertest.Must(t, err)
	defer redirected.Close()
	equal(t, "the exit code", Run(t.Context(), append([]string{"endpoints", "export", "--secrets"}, p.flags...),
		Streams{Out: redirected, Err: io.Discard}), 0)
	for _, path := range []string{named, redirected.Name()} {
		info, err := os.Stat(path)
		servertest.Must(t, err)
		equal(t, "the mode of "+path, info.Mode(), 0o600)
	}
}

func TestEndpointExportKeepsATenantsURLNarrowAndFollowsLaterChanges(t *testing.T) {
	t.Parallel()
	old := newPlatform(t, func(c *server.Config) { c.Policy.TrustTenants = true })
	moved, merchant := newPlatform(t), servertest.Receive(t, http.StatusOK)
	move := func() string { return moved.typing(old.ok("endpoints export --secrets")).ok("endpoints import -") }
	old.node.Do(http.MethodPut, movedEndpoint, `{"url":"`+merchant.URL+`/a","rate_limit":9,"headers":{"X-A":"b"},`+
		`"oauth":{"token_url":"https://acme.example/t","client_id":"c","client_secret":"s"}}`)
	move()
	tenant := old.node.As(old.keyOf("acme"))
	tenant.Do(http.MethodPut, movedEndpoint, `{"url":"`+merchant.URL+`/b","oauth":{}}`)
	tenant.Do(http.MethodPut, movedEndpoint+"2", `{"url":"`+merchant.URL+`/c","headers":{"X-Own":"d"}}`)
	tenant.Do(http.MethodPost, movedEndpoint+"/rotate-secret", nil)
	has(t, move(), "headers, oauth, rate_limit, secret, url")
	equal(t, "the second export", moved.ok("endpoints export --secrets"), old.ok("endpoints export --secrets"))
	for _, id := range []string{"shop", "shop2"} {
		moved.fails("endpoints test --tenant acme", id)
	}
	equal(t, "the webhooks that reached the operator's network", merchant.Unread(), 0)
	moved.node.Do(http.MethodPatch, movedEndpoint, `{"headers":{"X-Operators":"e"}}`)
	tenant.Do(http.MethodPatch, movedEndpoint, `{"url":"https://elsewhere.example"}`)
	has(t, moved.typing(old.ok("endpoints export --secrets")).fails("endpoints import -"), "does not follow the URL")
	tenant.Refused(http.StatusForbidden, http.MethodPut, movedEndpoint+"3/import",
		`{"url":"https://acme.example","carried":{}}`)
}

func TestEndpointExportMeetsDamageAndAnotherFormat(t *testing.T) {
	t.Parallel()
	old, moved := newPlatform(t), newPlatform(t)
	old.node.Do(http.MethodPut, "/v1/formats/pago", `{"default":true,"signature":{"scheme":"hmac","header":"X-A"}}`)
	moved.node.Do(http.MethodPut, "/v1/formats/pago", `{"signature":{"scheme":"hmac","header":"X-B"}}`)
	old.ok("endpoints create https://acme.example/a --tenant acme --id whole")
	old.ok("endpoints create https://acme.example/b --tenant acme --id broken")
	servertest.Must(t, old.node.Store.Write(t.Context(), 0, func(txn *store.Txn) error {
		txn.Exec("UPDATE endpoints SET config = $1 WHERE id = 'broken'", []byte("noise"))
		return nil
	}))
	file := filepath.Join(t.TempDir(), "endpoints.jsonl")
	has(t, old.fails("endpoints export --secrets", file), "1 damaged endpoint: acme/broken")
	_, report, _ := moved.run("endpoints import --skip-bad", file)
	has(t, report, "was damaged", "the server has another pago")
	has(t, moved.ok("endpoints import --skip-bad --overwrite all", file), "1 new")
	equal(t, "the formats", moved.ok("formats list --json"), old.ok("formats list --json"))
}
