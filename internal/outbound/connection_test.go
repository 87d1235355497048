package outbound

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const noContent = "HTTP/1.1 204 No Content\r\n\r\n"

// post makes a request of at most a minute on a new connection, and fails the test unless the answer is 204.
func post(t *testing.T, p *pool, conn net.Conn) *connection {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := &connection{Conn: conn, route: route{dialer: &dialer{pool: p}}, deadline: deadlineOf(ctx)}
	c.reader = bufio.NewReaderSize(c, answerBuffer)
	c.listen()
	response, err := c.exchange(httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil))
	if err != nil {
		t.Fatal(err)
	}
	if response.Body.Close(); response.StatusCode != http.StatusNoContent {
		t.Fatalf("got %d", response.StatusCode)
	}
	return c
}

// answer reads one request, writes the text, and reads no more.
func answer(conn net.Conn, text string) {
	_, _ = http.ReadRequest(bufio.NewReader(conn))
	_, _ = io.WriteString(conn, text)
}

// overTLS runs a test, in a bubble of synctest, with a connection to a server that gives one answer.
func overTLS(t *testing.T, text string, test func(*testing.T, net.Conn)) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		go answer(tls.Server(far, &tls.Config{Certificates: lender.TLS.Certificates}), text)
		test(t, tls.Client(near, &tls.Config{RootCAs: roots, ServerName: "example.com"}))
	})
}

func TestSecondAnswerThatTLSStillHoldsKeepsTheConnectionOutOfThePool(t *testing.T) {
	const start, end = "HTTP/1.1 204 No Content\r\nX-Filler: ", "\r\n\r\n"
	fillsTheBuffer := start + strings.Repeat("a", answerBuffer-len(start+end)) + end
	overTLS(t, fillsTheBuffer+noContent, func(t *testing.T, conn net.Conn) {
		p := newPool(1)
		p.now = func() time.Time {
			t.Error("the next request could have taken it")
			return time.Now()
		}
		post(t, p, conn)
	})
}

func TestRequestDoesNotWaitForTheFarewellOfTLS(t *testing.T) {
	for _, text := range []string{noContent, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"} {
		overTLS(t, text, func(t *testing.T, conn net.Conn) {
			began := time.Now()
			if post(t, newPool(0), conn); time.Since(began) != 0 {
				t.Errorf("%q took %s", text, time.Since(began))
			}
		})
	}
}

func TestContinueLeavesASlowUploadAllOfItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		go func() {
			_, _ = io.WriteString(far, "HTTP/1.1 100 Continue\r\n\r\n")
			time.Sleep(50 * time.Second)
			answer(far, noContent)
		}()
		post(t, newPool(0), near)
	})
}

func TestIdleConnectionCanStillWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		go answer(far, noContent)
		c := post(t, newPool(1), near)
		time.Sleep(idleTimeout - time.Second)
		go func() { _, _ = io.Copy(io.Discard, far) }()
		if _, err := io.WriteString(c.Conn, "new keys"); err != nil {
			t.Error(err)
		}
	})
}

func TestRequestThatHasEndedIsNotSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		d := &dialer{pool: newPool(1)}
		c := &connection{Conn: near, route: route{dialer: d, address: "shop.example:80"}}
		c.reader = bufio.NewReader(c)
		d.pool.keep(c, webhook.Tenant{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "http://shop.example/", nil)
		_, err := d.RoundTrip(request) //nolint:bodyclose // No answer comes.
		if !errors.Is(err, context.Canceled) || d.pool.size() != 1 {
			t.Errorf("got %v, and %d are kept", err, d.pool.size())
		}
	})
}

func TestNameServerThatHangsIsATimeout(t *testing.T) {
	d := newDialer(nil, nil)
	d.tcp.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		<-t.Context().Done()
		return nil, net.ErrClosed
	}}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "http://shop.example/", nil)
	_, err := d.RoundTrip(request) //nolint:bodyclose // No answer comes.
	if cause, _ := diagnose(err, 0); cause != webhook.FailedTimeout {
		t.Errorf("got %v", err)
	}
}
