package outbound

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"
)

func TestParseProxyRepeatsNothing(t *testing.T) {
	for _, text := range []string{
		"u:hush@proxy:3128", "ftp://u:hush@proxy:21", "http://u:hush@proxy", "http://u:hush@proxy:0",
		"http://u:hush%zz@proxy:1", "http://u:1/hush@proxy:1", "http://u:1#hush@proxy:1", "http://u:hush@:1",
		"socks5://:hush@proxy:1", "socks5://u:" + strings.Repeat("hush", 64) + "@proxy:1",
	} {
		if _, err := ParseProxy(text); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", text, err)
		}
	}
	proxy, err := ParseProxy(" socks5h://u:hush%2F@[::1]:1080/\n")
	if shown := fmt.Sprintf("%+v", AddressPolicy{Proxy: proxy}); err != nil || strings.Contains(shown, "hush") {
		t.Errorf("%s: %v", shown, err)
	}
}

// through returns a dialer whose proxy passes each request to serve, and to which every name is 127.0.0.1.
func through(t *testing.T, serve func(net.Conn, *http.Request)) *dialer {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					serve(conn, request)
				}
			}()
		}
	}()
	d := newDialer(func(string) error { return nil }, nil)
	d.proxy = &Proxy{address: listener.Addr().String(), protocol: httpConnect{}}
	d.tcp.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go answerLoopback(far)
		return near, nil
	}}
	return d
}

func TestProxyIsAskedForTheAddressThatWasJudged(t *testing.T) {
	d := through(t, func(conn net.Conn, r *http.Request) { fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n", r.RequestURI) })
	conn, err := d.connect(t.Context(), "bank.example.:8443")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if asked, _ := io.ReadAll(conn); string(asked) != "127.0.0.1:8443" {
		t.Errorf("the proxy was asked for %q", asked)
	}
}

func TestCancelledRequestStopsWaitingForTheProxyAndDoesNotBlameIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	d := through(t, func(conn net.Conn, _ *http.Request) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	if _, err := d.connect(ctx, "127.0.0.1:8443"); !errors.Is(err, context.Canceled) || !d.proxy.outage.first.IsZero() {
		t.Errorf("got %v, and an outage since %v", err, d.proxy.outage.first)
	}
}

func TestSilenceIsTheTargetsOnlyIfTheProxyAnswersOtherwise(t *testing.T) {
	hang, hangUp := func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }, func(net.Conn) {}
	answer := func(conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n") }
	// A silence is waited out, and leaves the probe a third of the timeout. The other cases end by themselves.
	const waitedOut, ample = 9 * time.Second, time.Minute
	for name, c := range map[string]struct {
		connect, probe func(net.Conn)
		timeout        time.Duration
		want           error
	}{
		"frozen proxy":            {hang, hang, waitedOut, errProxySilent},
		"balancer without proxy":  {hangUp, hangUp, ample, errProxySilent},
		"target that hangs":       {hang, answer, waitedOut, os.ErrDeadlineExceeded},
		"target that is given up": {hangUp, answer, ample, errProxyDropped},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := through(t, func(conn net.Conn, r *http.Request) {
				if r.Method == http.MethodConnect {
					c.connect(conn)
				} else {
					c.probe(conn)
				}
			})
			ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
			defer cancel()
			_, err := d.connect(ctx, "127.0.0.1:8443")
			if !errors.Is(err, c.want) && (!timedOut(err) || !timedOut(c.want)) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}
