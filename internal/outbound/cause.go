package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// DescribeFailure says why a request had no answer, in words that a merchant can act on. It never quotes
// the error, which can hold the URL, the operator's addresses or whatever the other side sent.
func DescribeFailure(err error, timeout time.Duration) string {
	cause, sentence := diagnose(err, timeout)
	return cause.Text(sentence)
}

func diagnose(err error, timeout time.Duration) (cause webhook.FailureCause, sentence string) {
	if token, ok := errors.AsType[*TokenError](err); ok {
		if token.Err == nil {
			return webhook.FailedOAuth, token.Problem
		}
		return webhook.FailedOAuth, "the request for a token failed: " + DescribeFailure(token.Err, timeout)
	}
	if proxy, ok := errors.AsType[*ProxyError](err); ok {
		return proxyCauses[proxy.Fault], proxy.Error()
	}
	if blocked, ok := errors.AsType[*BlockedError](err); ok {
		return webhook.FailedBlocked, blocked.Error()
	}
	if IsLocal(err) {
		return webhook.FailedUnreachable, "the sender has run out of sockets"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return webhook.FailedDNS, "the host name does not exist"
		}
		return webhook.FailedDNS, "the host name could not be resolved"
	}
	if problem := tlsProblem(err); problem != "" {
		return webhook.FailedTLS, problem
	}
	if problem := otherProtocol(err); problem != "" {
		return webhook.FailedProtocol, problem
	}
	switch {
	case timedOut(err):
		return webhook.FailedTimeout, fmt.Sprintf("no answer within %s", timeout)
	case errors.Is(err, syscall.ECONNREFUSED):
		return webhook.FailedRefused, "nothing is listening at that host and port"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH),
		errors.Is(err, syscall.EADDRNOTAVAIL):
		return webhook.FailedUnreachable, "there is no route to the host"
	case disconnected(err):
		return webhook.FailedReset, "the connection was closed before an answer came"
	}
	return webhook.FailedProtocol, httpProblem(err)
}

var proxyCauses = map[ProxyFault]webhook.FailureCause{
	ProxyUnusable:     webhook.FailedUnreachable,
	TargetUnreachable: webhook.FailedUnreachable,
	TargetRefused:     webhook.FailedRefused,
	TargetForbidden:   webhook.FailedBlocked,
}

// IsLocal reports whether a request never left, because this machine had no socket for it or could not use its egress
// proxy.
func IsLocal(err error) bool {
	if IsProxyFault(err, ProxyUnusable) {
		return true
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok { // A DNSError keeps only the text of its cause.
		return strings.Contains(lookup.Err, syscall.EMFILE.Error())
	}
	dial, ok := errors.AsType[*net.OpError](err)
	if !ok || dial.Op != "dial" {
		return false
	}
	if address, ok := dial.Addr.(*net.TCPAddr); ok && errors.Is(err, syscall.EADDRNOTAVAIL) {
		return address.IP.To4() != nil // With IPv4 the local ports are used up. With IPv6 the machine may lack it.
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOBUFS)
}

// describe adds what only the URL can suggest: many TLS servers hang up on plain HTTP without a word.
func (r Request) describe(err error) string {
	cause, sentence := diagnose(err, r.Timeout)
	address := r.Target.URL
	if cause == webhook.FailedReset && address.Scheme == "http" && address.Port() != "" && address.Port() != "80" {
		sentence += "; if that port serves TLS, the URL must begin with https"
	}
	return cause.Text(sentence)
}

func disconnected(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || is[*net.OpError](err)
}

func timedOut(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
