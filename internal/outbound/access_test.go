package outbound_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/ports"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func withToken(t *testing.T, address, tokenURL string) outbound.Request {
	request := requestTo(t, address)
	request.Grant = &outbound.Grant{
		Owner: 1, OAuth: webhook.OAuth{TokenURL: tokenURL, ClientID: "shop", ClientSecret: "hush+hush/="},
	}
	return request
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/hush")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestTokenFailuresAreNamedAndQuoteNothing(t *testing.T) {
	closed := "http://" + ports.Address(ports.Reserve(t))
	endpoint := serve(t, func(http.ResponseWriter, *http.Request) {
		t.Error("the endpoint was called without a token")
	})
	for _, c := range [][2]string{
		{
			"answered 401 with invalid_client; check client_id",
			serve(t, answering(401, `{"error":"invalid_client","error_description":"hush"}`)),
		},
		{"answered 400 with invalid_scope", serve(t, answering(400, `{"error":"invalid_scope"}`))},
		{"answered 200 with an error", serve(t, answering(200, `{"error":"hush"}`))},
		{"answered 503", serve(t, answering(503, "hush"))},
		{"redirects are not followed", serve(t, answering(307, ""))},
		{"not JSON with an access_token", serve(t, answering(200, "<p>hush"))},
		{"not JSON with an access_token", serve(t, answering(200, `{"token":"hush"}`))},
		{"control characters", serve(t, answering(200, `{"access_token":"hush\r\nA: b"}`))},
		{"answered 101", serve(t, raw("HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"))},
		{"failed: protocol", serve(t, raw("HTTP/1.1 200 OK\r\nbad header\r\n\r\n"))},
		{"failed: refused", closed + "?key=hush"},
	} {
		answer := newSender(t, nil).Send(withToken(t, endpoint, c[1]))
		if answer.StatusCode != 0 || answer.Local || !strings.HasPrefix(answer.Error, "OAuth: ") ||
			!strings.Contains(answer.Error, c[0]) || strings.Contains(answer.Error, "hush") {
			t.Errorf("got %+v, want %s", answer, c[0])
		}
	}
	request := withToken(t, endpoint, serve(t, hang))
	request.Timeout = 50 * time.Millisecond
	if answer := newSender(t, nil).Send(request); !answer.TimedOut ||
		!strings.HasPrefix(answer.Error, "OAuth: the request for a token failed: timeout") {
		t.Errorf("got %+v", answer)
	}
}

func TestServerThatWantsTheSecretInTheFormIsRemembered(t *testing.T) {
	var asked, sent atomic.Int32
	tokens := serve(t, func(w http.ResponseWriter, r *http.Request) {
		number := asked.Add(1)
		if r.PostFormValue("client_secret") != "hush+hush/=" || r.PostFormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"expires_in":"3600","access_token":"token-`+strings.Repeat("i", int(number))+`"}`)
	})
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); sent.Add(1) == 1 || string(body) != "{}" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, "token-ii "+r.Header.Get("Authorization")+" hush+hush/=")
	})
	answer := newSender(t, nil).Send(withToken(t, endpoint, tokens))
	if answer.StatusCode != http.StatusOK || answer.Response != "xxxxx Bearer xxxxx xxxxx" || asked.Load() != 3 {
		t.Errorf("got %+v after %d token requests", answer, asked.Load())
	}
}

func TestClientCertificateFailuresAreNamed(t *testing.T) {
	server, clients := newAuthority(t), banktest.NewAuthority(t)
	known := x509.NewCertPool()
	known.AddCert(clients.Parsed)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		request := requestTo(t,
			server.serve(&tls.Config{
				MaxVersion: version, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: known,
			}))
		for want, client := range map[string]banktest.Issued{
			"":                        clients.Issue("known"),
			"TLS: the server refused": banktest.NewAuthority(t).Issue("unknown"),
			"TLS: the client certificate expired at 20": clients.Issue("old",
				banktest.Until(time.Now().Add(-time.Minute))),
		} {
			request.Target.Identity = &outbound.Identity{
				Owner: 1, TLS: webhook.TLS{Certificate: client.Certificate, Key: client.Key},
			}
			if answer := newSender(t, server.pool()).Send(request); !strings.HasPrefix(answer.Error, want) ||
				(want == "") != (answer.StatusCode == http.StatusOK) {
				t.Errorf("%s: got %+v, want %q", tls.VersionName(version), answer, want)
			}
		}
	}
}
