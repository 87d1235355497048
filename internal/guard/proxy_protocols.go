package guard

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// proxyProtocol is what is said on a new connection to the proxy.
type proxyProtocol interface {
	// tunnel asks for a target. If the proxy gives a reason for a failure, the error is a *ProxyError.
	tunnel(conn net.Conn, target netip.AddrPort) (net.Conn, error)
	// probe succeeds if the proxy replies at all.
	probe(conn net.Conn) error
}

type httpConnect struct{ user *url.Userinfo }

func (h httpConnect) tunnel(conn net.Conn, target netip.AddrPort) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: target.String()}, Header: http.Header{"User-Agent": {"Chasqui"}}}
	if h.user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+webhook.BasicCredentials(h.user))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	answer := bufio.NewReaderSize(io.LimitReader(conn, maxAnswerHeader), answerBuffer)
	response, err := http.ReadResponse(answer, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status/100 == 2:
		early := io.LimitReader(answer, int64(answer.Buffered())) // from a target that speaks first
		return tunnelConn{conn, io.MultiReader(early, conn)}, nil
	case status == http.StatusProxyAuthRequired, status == http.StatusUnauthorized: // tinyproxy says 401 to a wrong password.
		return nil, errProxyCredentials
	case status == http.StatusForbidden:
		return nil, errProxyRules
	case status >= 500 && status != http.StatusNotImplemented:
		return nil, &ProxyError{TargetUnreachable, fmt.Sprintf("could not connect to that host and port (it answered %d)", status)}
	default:
		return nil, &ProxyError{ProxyUnusable, fmt.Sprintf("answers %d to CONNECT", status)}
	}
}

func (httpConnect) probe(conn net.Conn) error {
	return expectReply(conn, "OPTIONS * HTTP/1.0\r\n\r\n", "HTTP/")
}

type tunnelConn struct {
	net.Conn
	reader io.Reader
}

func (c tunnelConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

type socks5 struct{ auth *proxy.Auth }

func newSOCKS5(user *url.Userinfo) (socks5, error) {
	if user == nil {
		return socks5{}, nil
	}
	password, _ := user.Password()
	if user.Username() == "" || max(len(user.Username()), len(password)) > 255 {
		return socks5{}, errors.New("must have a user of 1 to 255 bytes and a password of at most 255, or neither")
	}
	return socks5{&proxy.Auth{User: user.Username(), Password: password}}, nil
}

// socksFailures go by an error's text, because the library does not export its replies.
var socksFailures = []struct {
	text    string
	failure *ProxyError
}{
	{"authentication", errProxyCredentials},
	{"unknown error connection refused", &ProxyError{TargetRefused, "found nothing listening at that host and port"}},
	{"unknown error connection not allowed", errProxyRules},
	{"unknown error command not supported", &ProxyError{ProxyUnusable, "does not take the command CONNECT"}},
	{"unknown error", &ProxyError{TargetUnreachable, "could not connect to that host and port"}},
}

func (s socks5) tunnel(conn net.Conn, target netip.AddrPort) (net.Conn, error) {
	client, err := proxy.SOCKS5("tcp", conn.RemoteAddr().String(), s.auth, openConn{conn})
	if err == nil {
		_, err = client.Dial("tcp", target.String())
	}
	for _, known := range socksFailures {
		if err != nil && strings.Contains(err.Error(), known.text) {
			return nil, known.failure
		}
	}
	return conn, err
}

func (socks5) probe(conn net.Conn) error { return expectReply(conn, "\x05\x02\x00\x02", "\x05") }

// openConn hands the library a connection that is open already.
type openConn struct{ conn net.Conn }

func (o openConn) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func expectReply(conn net.Conn, question, opening string) error {
	if _, err := io.WriteString(conn, question); err != nil {
		return err
	}
	reply := make([]byte, len(opening))
	if _, err := io.ReadFull(conn, reply); err != nil || string(reply) != opening {
		return errProxySilent
	}
	return nil
}
