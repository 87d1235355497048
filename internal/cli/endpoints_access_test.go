package cli

import (
	"fmt"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
)

func TestEndpointWithTLSAndOAuth(t *testing.T) {
	t.Parallel()
	p, bank, root := newPlatform(t), banktest.NewBank(t), banktest.NewAuthority(t)
	own := root.Issue("shop")
	created := p.typing(own.Key).
		ok("endpoints create --tenant acme --id bank --tls-key - --oauth-client-id chasqui", bank.URL,
			"--tls-ca", fileWith(t, root.Certificate), "--tls-certificate", fileWith(t, own.Certificate),
			"--oauth-token-url", bank.URL+"/token", "--oauth-client-secret", banktest.ClientSecret)
	access := []string{"Trusts CN=root", "Certificate expires", "OAuth chasqui at " + bank.URL}
	has(t, created, access...)
	has(t, p.ok("endpoints test bank"), "200 OK: delivered")

	p.ok("endpoints import --overwrite url", fileWith(t, fmt.Sprintf("tenant,id,url\nacme,bank,%s/new\n", bank.URL)))
	has(t, p.fails("endpoints import --overwrite url", fileWith(t, "tenant,id,url\nacme,bank,http://127.0.0.1:1\n")),
		"tls: is stored for another host")
	has(t, p.ok("endpoints update bank --oauth-scope hooks"), append(access, "/new", "for hooks")...)
	has(t, p.ok("endpoints update bank --oauth-audience urn:bank"), "for hooks", "Audience urn:bank")
	p.ok("endpoints import --overwrite oauth", fileWith(t, fmt.Sprintf(`{"tenant":"acme","id":"bank","url":"%s/new",`+
		`"oauth":{"token_url":"%[1]s/token","client_id":"chasqui","client_secret":"s","audience":"urn:new"}}`,
		bank.URL)))
	has(t, p.ok("endpoints show bank"), "Audience urn:new")

	has(t, p.fails("endpoints update bank --tls-key", fileWith(t, root.Key)), "--tls-key: does not match")
	has(t, p.fails("endpoints update bank --tls-ca", fileWith(t, "")), "--tls-ca: the file is empty")
	has(t, p.fails("endpoints update bank --tls-ca", fileWith(t, "\x30\x82\x00\x01")), "openssl converts DER")
	pasted := p.fails("endpoints update bank", "--tls-key="+own.Key)
	has(t, pasted, "name of a file")
	lacks(t, pasted+created+p.ok("endpoints show bank --json"), "PRIVATE KEY", banktest.ClientSecret)
	lacks(t, p.ok("endpoints update bank --reset tls,oauth"), access...)
}

func TestSourceChangesFromATokenToOAuthAndBack(t *testing.T) {
	t.Parallel()
	p, bank := newPlatform(t), banktest.NewBank(t)
	p.ok("sources create stripe --tenant acme --id psp --reconcile-token first --reconcile-base-url", bank.URL)
	has(t, p.ok("sources update psp --reconcile-oauth-client-id chasqui --reconcile-oauth-client-secret s --reconcile-oauth-token-url", bank.URL+"/token"), "OAuth chasqui")
	has(t, p.fails("sources update psp --reconcile-oauth-token-url nowhere"), "--reconcile-oauth-token-url: must be")
	lacks(t, p.ok("sources update psp --reset reconcile-oauth --reconcile-token second"), "OAuth chasqui")
}

func TestBadEgressProxyIsRefusedWithoutItsPassword(t *testing.T) {
	refusal := local(t).fails("serve --listen 127.0.0.1:0 --egress-proxy ftp://me:hunter2@127.0.0.1:1 --db",
		t.TempDir()+"/chasqui.db")
	has(t, refusal, "--egress-proxy: must begin with")
	lacks(t, refusal, "hunter2")
}
