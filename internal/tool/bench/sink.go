package bench

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

var (
	noContent = []byte("HTTP/1.1 204 No Content\r\n\r\n")
	farewell  = []byte("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
)

// sink is the HTTP server behind every endpoint that does not hang. It notes when each event arrives, and does as
// little else as it can, since it shares the processors with the server under measurement.
type sink struct {
	delay     time.Duration
	hangUp    bool
	listeners []net.Listener
	failure   atomic.Pointer[error]    // why a host stopped taking connections
	rounds    atomic.Pointer[[]*round] // all so far, so that a late repeat is counted too
	serials   int                      // handed out
}

func newSink(delay time.Duration, hangUp bool) *sink {
	s := &sink{delay: delay, hangUp: hangUp}
	s.rounds.Store(new([]*round))
	return s
}

// accept serves a listener until close, and returns its address.
func (s *sink) accept(listener net.Listener) string {
	s.listeners = append(s.listeners, listener)
	go func() {
		conn, err := listener.Accept()
		for ; err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
		if !errors.Is(err, net.ErrClosed) {
			s.failure.Store(&err)
		}
	}()
	return listener.Addr().String()
}

// close stops listening. The connections end with the server.
func (s *sink) close() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
}

// expect returns a new round of so many events.
func (s *sink) expect(count int) *round {
	next := &round{first: s.serials, events: make([]timing, count)}
	s.serials += count
	s.rounds.Store(new(append(slices.Clone(*s.rounds.Load()), next)))
	return next
}

func (s *sink) serve(conn net.Conn) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	var body bytes.Buffer
	for {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body.Reset()
		if _, err := body.ReadFrom(request.Body); err != nil {
			return
		}
		if serial, ok := serialIn(body.Bytes()); ok {
			s.note(serial, time.Now())
		}
		if time.Sleep(s.delay); s.hangUp {
			_, _ = conn.Write(farewell)
			return
		}
		if _, err := conn.Write(noContent); err != nil {
			return
		}
	}
}

func (s *sink) note(serial int, at time.Time) {
	for _, r := range slices.Backward(*s.rounds.Load()) {
		if i := serial - r.first; i >= 0 && i < len(r.events) {
			r.arrive(i, at)
			return
		}
	}
}
