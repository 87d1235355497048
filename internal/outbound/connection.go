package outbound

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	maxAnswerHeader = 64 << 10
	// answerBuffer is small because answers are, and thousands of connections can be waiting for one.
	answerBuffer = 1 << 10
	// openingSize is enough for a status line up to its code, or the header of a TLS record or an HTTP/2 frame.
	openingSize = len("HTTP/1.1 200 ")
)

var errHugeHeaders = errors.New("the answer's headers were over 64 KiB")

// connection carries one exchange at a time.
type connection struct {
	net.Conn
	route  route
	reader *bufio.Reader

	heard    chan struct{} // closed once the server has sent something or hung up
	opening  []byte        // how the current answer begins, which net/http does not tell when it refuses one
	readable int           // how much more may be read, so that endless headers cannot fill the memory
	broken   bool          // A write has failed.

	// The pool's lock guards these.
	tenant   webhook.Tenant // whose request has left it idle
	deadline time.Time      // of the request that has it; zero while it is idle
}

// listen waits in the background for the server's next byte. On an idle connection that can be no answer, and must not
// pass for that of the next request, so the connection is closed, as it is when the server hangs up or the time is up.
func (c *connection) listen() {
	c.heard, c.opening, c.readable = make(chan struct{}), c.opening[:0], maxAnswerHeader
	go func() {
		defer close(c.heard)
		_, _ = c.reader.Peek(1)
		deadline := c.route.dialer.pool.withdraw(c)
		if deadline.IsZero() {
			_ = c.Close()
			return
		}
		if string(c.opening) == "HTTP/1.1 100 " { // That is no answer yet, and must not cut a slow upload short.
			_, _ = c.reader.Peek(len("HTTP/1.1 100 Continue\r\n\r\n") + 1)
		}
		// A server may answer before it has read a large body. One that says 200 may still be reading, so the rest of
		// the request gets half of the time that is left.
		_ = c.SetWriteDeadline(time.Now().Add(time.Until(deadline) / 2))
	}()
}

// isQuiet reports whether nothing has followed the answer into our buffer or that of TLS. Such bytes would pass for the
// answer of a request that took the connection before listen had seen them.
func (c *connection) isQuiet() bool {
	_ = c.SetReadDeadline(time.Now())
	_, err := c.reader.Peek(1)
	return timedOut(err)
}

func (c *connection) Read(data []byte) (int, error) {
	if c.readable <= 0 {
		return 0, errHugeHeaders
	}
	n, err := c.Conn.Read(data)
	c.readable -= n
	c.opening = append(c.opening, data[:min(n, openingSize-len(c.opening))]...)
	return n, err
}

// Write leaves it to reads to report a broken connection. A server may answer 401 or 413 and close before it has read
// a large body, and that answer counts.
func (c *connection) Write(data []byte) (int, error) {
	if !c.broken {
		_, err := c.Conn.Write(data)
		c.broken = err != nil
	}
	return len(data), nil
}

// abort closes the socket without the farewell of TLS, which would wait for a server that has stopped reading.
func (c *connection) abort() {
	socket := c.Conn
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	_ = socket.Close()
}
