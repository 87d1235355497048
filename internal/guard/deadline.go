package guard

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

type deadlineKey struct{}

// WithTimeout bounds a request together with the connection that is opened for it.
//
// net/http lets a dial and a handshake go on after their request has ended, so a host that hangs
// in either would keep more sockets than the attempts that are counted against it.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	deadline := time.Now().Add(timeout)
	return context.WithDeadline(context.WithValue(ctx, deadlineKey{}, deadline), deadline)
}

// dialer opens connections within the deadline that WithTimeout gave.
type dialer struct{ tls.Dialer }

func (d dialer) within(ctx context.Context) *tls.Dialer {
	bounded := *d.NetDialer
	bounded.Deadline, _ = ctx.Value(deadlineKey{}).(time.Time)
	return &tls.Dialer{NetDialer: &bounded, Config: d.Config}
}

func (d dialer) plain(ctx context.Context, network, address string) (net.Conn, error) {
	return d.within(ctx).NetDialer.DialContext(ctx, network, address)
}

func (d dialer) secure(ctx context.Context, network, address string) (net.Conn, error) {
	return d.within(ctx).DialContext(ctx, network, address)
}
