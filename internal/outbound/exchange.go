package outbound

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"sync"
)

// AnswerError is an answer that began to come and could not be read as HTTP.
type AnswerError struct {
	Err     error
	Opening string // Its first few bytes.
}

func (e *AnswerError) Error() string { return e.Err.Error() }

func (e *AnswerError) Unwrap() error { return e.Err }

// writers are shared, so that an idle connection holds no buffer for requests.
var writers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

// exchange sends a request, and reads its answer up to the body. The end of the request's context interrupts it.
func (c *connection) exchange(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	detach := context.AfterFunc(ctx, c.abort)
	response, err := c.ask(request)
	if err != nil {
		detach()
		c.abort()
		if err = cmp.Or(ctx.Err(), err); len(c.opening) > 0 {
			err = &AnswerError{err, string(c.opening)}
		}
		return nil, err
	}
	keepAlive := !response.Close && !request.Close && response.StatusCode != http.StatusSwitchingProtocols
	body := &answerBody{ctx: ctx, content: response.Body, release: func(complete bool) {
		switch {
		case !detach() || !complete || c.broken:
			c.abort()
		case keepAlive && c.isQuiet():
			c.route.dialer.pool.keep(c, tenantOf(ctx))
		default:
			go c.Close() // A server that has stopped reading holds up the farewell of TLS for five seconds.
		}
	}}
	if response.Body == http.NoBody {
		body.release(true)
	} else {
		response.Body = body
	}
	return response, nil
}

func (c *connection) ask(request *http.Request) (response *http.Response, err error) {
	writer := writers.Get().(*bufio.Writer)
	writer.Reset(c)
	if err = cmp.Or(request.Write(writer), writer.Flush()); err != nil {
		c.abort() // The request itself is at fault, so no answer will come.
	}
	writers.Put(writer)
	<-c.heard
	for err == nil && (response == nil || isInterim(response.StatusCode)) {
		response, err = http.ReadResponse(c.reader, request)
	}
	if err != nil && c.readable <= 0 {
		err = errHugeHeaders // The line that was cut short may have been taken for a malformed one.
	}
	c.readable = math.MaxInt
	return response, err
}

func isInterim(status int) bool { return status/100 == 1 && status != http.StatusSwitchingProtocols }

// answerBody gives up its connection once it has been read to its end, or closed. Close can interrupt a Read.
type answerBody struct {
	ctx     context.Context
	content io.Reader
	release func(complete bool)
	once    sync.Once
}

func (b *answerBody) Read(data []byte) (int, error) {
	n, err := b.content.Read(data)
	if errors.Is(err, io.EOF) {
		b.once.Do(func() { b.release(true) })
	} else if err != nil {
		err = cmp.Or(b.ctx.Err(), err)
	}
	return n, err
}

func (b *answerBody) Close() error {
	b.once.Do(func() { b.release(false) })
	return nil
}

// isStale reports whether the result of a request on a kept connection shows that the server had given that up as idle.
// Some servers say 408 as they close one.
func isStale(response *http.Response, err error) bool {
	if is[*AnswerError](err) {
		return opensWith(err, "408")
	}
	return err != nil || response.StatusCode == http.StatusRequestTimeout && response.Close
}

// opensWith reports whether an answer that could not be read had a status.
func opensWith(err error, status string) bool {
	answer, ok := errors.AsType[*AnswerError](err)
	return ok && (answer.Opening == "HTTP/1.1 "+status+" " || answer.Opening == "HTTP/1.0 "+status+" ")
}
