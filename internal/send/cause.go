package send

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/guard"
)

// Describe says why a request had no answer, in words that a merchant can act on. It never quotes
// the error, which can hold the URL, the operator's addresses or whatever the other side sent.
func Describe(err error, timeout time.Duration) string {
	if blocked, ok := errors.AsType[*guard.BlockedError](err); ok {
		return "blocked address: " + blocked.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "DNS: the host name does not exist"
		}
		return "DNS: the host name could not be resolved"
	}
	if problem := tlsProblem(err); problem != "" {
		return "TLS: " + problem
	}
	switch {
	case timedOut(err):
		return fmt.Sprintf("timeout: no answer within %s", timeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return "refused: nothing is listening at that host and port"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "unreachable: there is no route to the host"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.EADDRNOTAVAIL):
		return "unreachable: the sender has run out of sockets"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), is[*net.OpError](err),
		strings.Contains(err.Error(), "server closed idle connection"): // net/http does not export this one
		return "reset: the connection was closed before an answer came"
	}
	return "protocol: the answer was not valid HTTP, or its headers were over 64 KiB"
}

func tlsProblem(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "the certificate has expired or is not valid yet"
	}
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case is[x509.HostnameError](err):
		return "the certificate is for another host name"
	case is[*tls.CertificateVerificationError](err):
		return "the certificate is not signed by a known authority, or its chain is incomplete"
	case is[tls.RecordHeaderError](err):
		return "that port does not speak TLS; check the URL's scheme and port"
	case alert != nil && alert.Op == "remote error", strings.HasPrefix(err.Error(), "tls: "):
		return "the handshake failed; the server must offer TLS 1.2 or later and ask for no client certificate"
	}
	return ""
}

func timedOut(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
