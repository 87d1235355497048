package outbound

import (
	"errors"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// AnswerError is an answer that began to come and could not be read as HTTP.
type AnswerError struct {
	Err     error
	Opening string // Its first few bytes.
}

func (e *AnswerError) Error() string { return e.Err.Error() }

func (e *AnswerError) Unwrap() error { return e.Err }

// exchange is one request on one connection.
type exchange struct {
	tenant webhook.Tenant

	// net/http sets these from the goroutine that calls it.
	conn   *watchedConn
	reused bool
	use    int

	written   chan struct{}
	oneIsDone atomic.Bool // of the two things for which letGo waits
}

// run sends the request, and reports whether it met a connection that the server had given up as idle.
func (e *exchange) run(
	transport *http.Transport, request *http.Request,
) (response *http.Response, stale bool, err error) {
	ctx := request.Context()
	e.written = make(chan struct{})
	markWritten := sync.OnceFunc(func() { close(e.written) })
	deadline := deadlineOf(ctx)
	response, err = transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              func(string) { e.conn, e.reused = nil, false },
		GotConn:              e.gotConn,
		PutIdleConn:          e.putIdle,
		WroteRequest:         func(httptrace.WroteRequestInfo) { markWritten() },
		GotFirstResponseByte: func() { e.awaitWritten(deadline) },
	})))
	e.letGo()
	if err == nil {
		// Some servers say 408 as they close an idle connection.
		return response, e.reused && response.StatusCode == http.StatusRequestTimeout && response.Close, nil
	}
	if e.conn != nil {
		if opening := e.conn.takeOpening(); opening != "" {
			return nil, e.reused && isIdleNotice(opening), &AnswerError{err, opening}
		}
	}
	return nil, e.reused && ctx.Err() == nil, err
}

func (e *exchange) gotConn(info httptrace.GotConnInfo) {
	e.conn = info.Conn.(*watchedConn)
	e.use = e.conn.route.dialer.pool.take(e.conn)
	e.reused = info.Reused || e.conn.dropped.Load()
	if info.Reused {
		e.conn.takeOpening() // That was the previous answer's.
	}
}

func (e *exchange) putIdle(refusal error) {
	if refusal == nil {
		e.letGo()
	}
}

// letGo tells the pool of the connection once net/http has both stored it and returned the answer, in either order.
// If the pool closed it between the two, the answer could be lost, and the request would be sent again.
func (e *exchange) letGo() {
	if e.oneIsDone.Swap(true) {
		e.conn.route.dialer.pool.keep(e.conn, e.use, e.tenant)
	}
}

// awaitWritten holds back an answer that came before the whole request had left. Otherwise net/http
// would cut the body short, although a server that says 200 first may still be reading it.
func (e *exchange) awaitWritten(deadline time.Time) {
	select {
	case <-e.written: // This is the rule, and then no timer is needed.
		return
	default:
	}
	select {
	case <-e.written:
	case <-time.After(time.Until(deadline) / 2):
	}
}

func isIdleNotice(opening string) bool {
	return opening == "HTTP/1.1 408 " || opening == "HTTP/1.0 408 "
}

// opensWith401 reports whether an answer that could not be read had that status.
func opensWith401(err error) bool {
	answer, ok := errors.AsType[*AnswerError](err)
	return ok && (answer.Opening == "HTTP/1.1 401 " || answer.Opening == "HTTP/1.0 401 ")
}
