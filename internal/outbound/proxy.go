package outbound

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// Connecting to the proxy and probing it get a third of a request's time, within these bounds. Without the lower
	// one, an endpoint with a tiny timeout would always seem to meet a broken proxy. That is not counted as an attempt,
	// so its deliveries would wait for ever.
	minProxyPatience, proxyPatience = 200 * time.Millisecond, 5 * time.Second
	// minAddressTime is the least that one of a host's addresses gets, as in package net.
	minAddressTime = 2 * time.Second
	// proxyReportGap is the time between two reports of a proxy that cannot be used.
	proxyReportGap = 10 * time.Second
)

// ProxyFault says whose failure a ProxyError is.
type ProxyFault int

// The faults. ProxyUnusable is the proxy's own, and the others are the target's.
const (
	ProxyUnusable ProxyFault = iota
	TargetRefused
	TargetUnreachable
	TargetForbidden
)

// ProxyError is a connection that the egress proxy did not make. Its text has neither the proxy's address nor its
// credentials.
type ProxyError struct {
	Fault ProxyFault
	what  string
}

func (e *ProxyError) Error() string { return "the egress proxy " + e.what }

// IsProxyFault reports whether an error is a ProxyError with that fault.
func IsProxyFault(err error, fault ProxyFault) bool {
	failure, ok := errors.AsType[*ProxyError](err)
	return ok && failure.Fault == fault
}

var (
	errProxyDown        = &ProxyError{ProxyUnusable, "cannot be reached"}
	errProxySilent      = &ProxyError{ProxyUnusable, "does not answer, or not in the protocol that its URL names"}
	errProxyCredentials = &ProxyError{ProxyUnusable, "needs another user and password"}
	errProxyRules       = &ProxyError{TargetForbidden, "has rules that do not allow this connection"}
	errProxyNoRoute     = &ProxyError{TargetUnreachable, "could not connect to that host and port"}
	errProxyDropped     = &ProxyError{TargetUnreachable, "gave up on the host without a reason"}
)

// Proxy is the way out for every connection. It is asked only for addresses that the guard has passed, and never for a
// name.
type Proxy struct {
	address  string
	protocol proxyProtocol

	outage     outage
	probes     singleflight.Group
	reportedAt atomic.Pointer[time.Time]
}

// ParseProxy reads a proxy's URL. Its errors never repeat the URL.
func ParseProxy(text string) (*Proxy, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
		return nil, errors.New(
			"must be http://HOST:PORT or socks5://HOST:PORT, with any USER:PASSWORD@ before the host and percent-encoded")
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
		return nil, errors.New("must have a port from 1 to 65535")
	}
	switch parsed.Scheme {
	case "http":
		return &Proxy{address: parsed.Host, protocol: httpConnect{parsed.User}}, nil
	case "socks5", "socks5h":
		protocol, err := newSOCKS5(parsed.User)
		return &Proxy{address: parsed.Host, protocol: protocol}, err
	}
	return nil, errors.New("must begin with http:// or socks5://")
}

// String leaves out the credentials.
func (p *Proxy) String() string { return p.address }

// DueForReport is true once in a while. A proxy that is down fails every request, and a line in the log for each would
// be a flood.
func (p *Proxy) DueForReport() bool {
	last, now := p.reportedAt.Load(), time.Now()
	return (last == nil || now.Sub(*last) >= proxyReportGap) && p.reportedAt.CompareAndSwap(last, &now)
}

// connectByProxy resolves a name here, and asks the proxy for each address that may be called until one connects.
func (d *dialer) connectByProxy(ctx context.Context, address string) (net.Conn, error) {
	deadline := deadlineOf(ctx)
	sockets, err := d.resolve(ctx, address)
	for i, socket := range sockets {
		left := time.Until(deadline)
		conn, failure := d.proxy.open(ctx, socket, min(left, max(left/time.Duration(len(sockets)-i), minAddressTime)))
		if failure != nil && ctx.Err() != nil { // A request that has ended says nothing about the proxy.
			return nil, ctx.Err()
		}
		if d.proxy.outage.note(failure, time.Now()); failure == nil || IsProxyFault(failure, ProxyUnusable) {
			return conn, failure
		}
		if err = cmp.Or(err, failure); time.Until(deadline) <= 0 {
			break
		}
	}
	return nil, err
}

// resolve returns the addresses of a host that may be called, or else an error. IPv4 comes first, since the fixed
// address for which a proxy is used, and which receivers allow, is mostly an IPv4 one.
func (d *dialer) resolve(ctx context.Context, address string) (allowed []netip.AddrPort, err error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(service, 10, 16)
	if err != nil {
		return nil, err
	}
	found, err := d.tcp.Resolver.LookupNetIP(ctx, "ip", host)
	for _, ip := range found {
		socket := netip.AddrPortFrom(ip.Unmap().WithZone(""), uint16(port))
		if refusal := d.judge(socket.String()); refusal != nil {
			err = refusal
		} else {
			allowed = append(allowed, socket)
		}
	}
	if len(allowed) == 0 {
		return nil, cmp.Or(err, error(&net.DNSError{IsNotFound: true}))
	}
	slices.SortStableFunc(allowed, func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return allowed, nil
}

// open returns a tunnel to a target. It finds out whether the proxy itself is at fault before the time is up. Otherwise
// a silent proxy would look like the target's timeout, and would use up the attempts of every endpoint.
func (p *Proxy) open(ctx context.Context, target netip.AddrPort, limit time.Duration) (net.Conn, error) {
	deadline, patience := time.Now().Add(limit), min(max(limit/3, minProxyPatience), proxyPatience)
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", p.address)
	if err != nil && !time.Now().Before(deadline) {
		return nil, context.DeadlineExceeded
	}
	if err != nil {
		return nil, errProxyDown
	}
	_ = conn.SetDeadline(deadline)
	// If no tunnel comes, either the target or the proxy is silent. A second request that involves no target tells
	// which.
	watch, abandon := context.WithCancel(ctx)
	defer abandon()
	doubt := time.AfterFunc(min(time.Until(deadline)/3, proxyPatience), func() {
		if !p.answers(watch, patience) {
			abandon()
		}
	})
	defer doubt.Stop()
	keep := context.AfterFunc(watch, func() { _ = conn.Close() })
	tunnel, err := p.protocol.tunnel(conn, target)
	if !keep() {
		return nil, errProxySilent
	}
	if err == nil {
		_ = conn.SetDeadline(time.Time{})
		return tunnel, nil
	}
	_ = conn.Close()
	if _, explained := errors.AsType[*ProxyError](err); explained || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, err
	}
	if p.answers(ctx, patience) {
		return nil, errProxyDropped
	}
	return nil, errProxySilent
}

// answers reports whether the proxy replies to a question that involves no target.
func (p *Proxy) answers(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	probe := p.probes.DoChan("", func() (any, error) {
		conn, err := net.DialTimeout("tcp", p.address, proxyPatience)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(proxyPatience))
		return nil, p.protocol.probe(conn)
	})
	select {
	case result := <-probe:
		return result.Err == nil
	case <-ctx.Done():
		return false
	}
}
