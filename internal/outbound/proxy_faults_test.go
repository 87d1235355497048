package outbound

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAnswerToConnectSaysWhoseFaultItIs(t *testing.T) {
	for answer, want := range map[string]ProxyFault{
		"403 Forbidden\r\nX-Squid-Error: ERR_ACCESS_DENIED 0":          TargetForbidden,
		"407 Request rejected by proxy\r\nX-Smokescreen-Error: denied": TargetForbidden,
		"302 Found":       TargetForbidden,
		"400 Bad Request": TargetForbidden,
		"502 Bad gateway\r\nX-Smokescreen-Error: failed": TargetUnreachable,
		"407 Who\r\nProxy-Authenticate: Basic":           ProxyUnusable,
		"405 Method Not Allowed":                         ProxyUnusable,
		"429 Too Many Requests":                          ProxyUnusable,
		"501 Not Implemented":                            ProxyUnusable,
	} {
		d := through(t, func(conn net.Conn, _ *http.Request) { fmt.Fprint(conn, "HTTP/1.1 ", answer, "\r\n\r\n") })
		_, err := d.connect(t.Context(), "127.0.0.1:8443")
		if !IsProxyFault(err, want) || d.proxy.outage.last.IsZero() == (want == ProxyUnusable) {
			t.Errorf("%q: got %#v, want the fault %d", answer, err, want)
		}
	}
}

// scripted is a connection from which a fixed text is read, whatever is written.
type scripted struct {
	net.Conn
	replies io.Reader
}

func (s scripted) Read(data []byte) (int, error)  { return s.replies.Read(data) }
func (s scripted) Write(data []byte) (int, error) { return len(data), nil }

func tunnelBySOCKS(replies string) (net.Conn, error) {
	return socks5{}.tunnel(scripted{replies: strings.NewReader(replies)}, netip.MustParseAddrPort("[::1]:443"))
}

func TestSOCKSReplySaysWhoseFaultItIs(t *testing.T) {
	for replies, want := range map[string]ProxyFault{
		"\x05\xff": ProxyUnusable, "\x05\x02": ProxyUnusable, "\x05\x00\x05\x07": ProxyUnusable,
		"\x05\x00\x05\x02": TargetForbidden, "\x05\x00\x05\x05": TargetRefused,
		"\x05\x00\x05\x01": TargetUnreachable, "\x05\x00\x05\x04": TargetUnreachable,
	} {
		if _, err := tunnelBySOCKS(replies); !IsProxyFault(err, want) {
			t.Errorf("%q: got %#v, want the fault %d", replies, err, want)
		}
	}
}

func TestSOCKSTunnelBeginsAfterTheBoundAddress(t *testing.T) {
	for _, address := range []string{"\x01abcd", "\x03\x02ab", "\x04" + strings.Repeat("a", 16)} {
		conn, err := tunnelBySOCKS("\x05\x00\x05\x00\x00" + address + "\x01\xbbhello")
		if err != nil {
			t.Fatal(err)
		}
		if text, _ := io.ReadAll(conn); string(text) != "hello" {
			t.Errorf("after %q the target seems to say %q", address, text)
		}
	}
}

func TestRestGrowsWithTheProxysOutage(t *testing.T) {
	p, now := &Proxy{}, time.Now()
	for i, step := range []struct {
		ago  time.Duration
		err  error
		want time.Duration
	}{
		{time.Hour, errProxyDown, 0},
		{59 * time.Minute, errProxyDown, 0}, // Nothing has confirmed it since.
		{300 * time.Second, errProxyDown, 0},
		{280 * time.Second, errProxyCredentials, 5 * time.Second},
		{270 * time.Second, os.ErrDeadlineExceeded, 5 * time.Second},
		{60 * time.Second, errProxyDown, maxProxyRest},
		{50 * time.Second, errProxyRules, 0},
		{40 * time.Second, errProxyDown, 0},
		{32 * time.Second, errProxyDown, 2 * time.Second},
		{0, nil, 0},
	} {
		if p.outage.note(step.err, now.Add(-step.ago)); p.Rest() != step.want {
			t.Errorf("step %d: the rest is %s, want %s", i, p.Rest(), step.want)
		}
	}
}
