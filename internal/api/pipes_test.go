package api

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"
)

// pipes is a listener whose connections have no buffers, and whose deadlines follow the clock of synctest.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

// servePipes runs an HTTP server, and returns the function that connects to it.
func servePipes(t *testing.T, handler http.HandlerFunc) (dial func() net.Conn) {
	listener, server := make(pipes), &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		synctest.Wait()
	})
	return func() net.Conn {
		near, far := net.Pipe()
		listener <- far
		t.Cleanup(func() { _ = near.Close() })
		return near
	}
}
