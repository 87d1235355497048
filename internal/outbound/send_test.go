package outbound_test

import (
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/ports"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func newSender(t *testing.T, roots *x509.CertPool) outbound.Sender {
	transports := outbound.NewTransports(outbound.AddressPolicy{
		Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
	}, roots, outbound.MaxIdle)
	t.Cleanup(transports.Close)
	return outbound.Sender{Transports: transports, UserAgent: "test"}
}

func requestTo(t *testing.T, address string) outbound.Request {
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return outbound.Request{
		Target: outbound.Target{URL: parsed}, Timeout: time.Minute, EventID: "evt_1",
		Content: signing.Content{Body: []byte("{}"), ContentType: "application/json"},
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func raw(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, text)
			conn.Close()
		}
	}
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func TestCauses(t *testing.T) {
	closed := "http://" + ports.Address(ports.Reserve(t))
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()

	for _, c := range [][2]string{
		{"timeout", serve(t, hang)},
		{"refused", closed},
		{"reset", serve(t, raw(""))},
		{"protocol", serve(t, raw("220 mail ready\r\n\r\n"))},
		{"TLS: the certificate", untrusted.URL},
		{"TLS: that port", strings.Replace(serve(t, hang), "http", "https", 1)},
	} {
		request := requestTo(t, c[1]+"/?token=tok-in-query")
		if c[0] == "timeout" {
			request.Timeout = 50 * time.Millisecond
		}
		got := newSender(t, nil).Send(request)
		if !strings.HasPrefix(got.Error, c[0]) || got.StatusCode != 0 || got.TimedOut != (c[0] == "timeout") ||
			strings.Contains(got.Error, "tok-in") {
			t.Errorf("want %s, got %+v", c[0], got)
		}
	}
	if got := outbound.DescribeFailure(&net.OpError{Err: &net.DNSError{IsNotFound: true, Server: "10.0.0.2"}},
		0); got != "DNS: the host name does not exist" {
		t.Errorf("got %q", got)
	}
}

func TestOddAnswersAreBounded(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"not text": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat("\xff\x00a", 5000))
		},
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("€", 999))
			}
		},
		"stalled": func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, "so far")
			_ = http.NewResponseController(w).Flush()
			hang(w, r)
		},
		"broken off": raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nso far"),
	} {
		got := newSender(t, nil).Send(requestTo(t, serve(t, handler)))
		if got.StatusCode != http.StatusOK || got.Response == "" || len(got.Response) > webhook.MaxResponse ||
			!utf8.ValidString(got.Response) || strings.Contains(got.Response, "\x00") {
			t.Errorf("%s: got %d and %d bytes: %.40q", name, got.StatusCode, len(got.Response), got.Response)
		}
	}
}

func TestRedirectIsShownAndNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	got := newSender(t, nil).
		Send(requestTo(t, serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP)))
	if got.StatusCode != http.StatusTemporaryRedirect || got.Location != elsewhere {
		t.Errorf("got %+v", got)
	}
}

func TestCredentialsAreSentAndNotKept(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "shop" || password != "p@ssword" || r.Header.Get("X-Token") != "Bearer tok-in-header" {
			t.Errorf("got the headers %v", r.Header)
		}
		fmt.Fprint(w, password, " ", r.Header.Get("Authorization"), " tok-in-header")
	})
	request := requestTo(t, strings.Replace(address, "//", "//shop:p%40ssword@", 1))
	request.Headers = webhook.Headers{"x-token": "Bearer tok-in-header"}
	if got := newSender(t, nil).Send(request).Response; got != "xxxxx Basic xxxxx xxxxx" {
		t.Errorf("kept %q", got)
	}
}

func TestTLSConnectionIsReused(t *testing.T) {
	var opened atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("ok", 10000))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	sender := newSender(t, roots)
	for range 10 {
		if got := sender.Send(requestTo(t, server.URL)); got.StatusCode != http.StatusOK {
			t.Fatalf("got %+v", got)
		}
	}
	if opened.Load() != 1 {
		t.Errorf("ten attempts opened %d connections", opened.Load())
	}
}
