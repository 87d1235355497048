package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// smallBody is the size up to which a body costs about as much as its connection, and never waits.
	smallBody = 32 << 10
	// largeBodies is how many bytes of larger bodies are in hand at once.
	largeBodies  = 16 << 20
	bodyPatience = 5 * time.Second
)

// bodyReader reads request bodies within a limit for each and a limit for all.
type bodyReader struct {
	limit  int64
	budget *semaphore.Weighted
}

func newBodyReader(limit int64) *bodyReader {
	return &bodyReader{limit, semaphore.NewWeighted(max(largeBodies, limit))}
}

// read returns the body, and a function to call when it is no longer held. After an error that does nothing.
func (b *bodyReader) read(r *http.Request) (body []byte, release func(), err error) {
	release = func() {}
	size := r.ContentLength
	if size > b.limit {
		return nil, release, b.tooLarge()
	}
	var buffer bytes.Buffer
	if size < 0 { // of unknown length, it is small until it proves otherwise
		if size, err = io.CopyN(&buffer, r.Body, smallBody+1); err == nil {
			size = b.limit
		} else if !errors.Is(err, io.EOF) {
			return nil, release, errBrokenOff
		}
	}
	if size > smallBody {
		ctx, cancel := context.WithTimeout(r.Context(), bodyPatience)
		defer cancel()
		if b.budget.Acquire(ctx, size) != nil {
			return nil, release, webhook.Errorf(webhook.CodeUnavailable, "the server has too many large requests in hand; try again shortly")
		}
		release = func() { b.budget.Release(size) }
	}

	if r.ContentLength >= 0 {
		body = make([]byte, size)
		_, err = io.ReadFull(r.Body, body)
	} else {
		_, err = buffer.ReadFrom(io.LimitReader(r.Body, b.limit+1-int64(buffer.Len())))
		body = buffer.Bytes()
	}
	switch {
	case err != nil:
		err = errBrokenOff
	case int64(len(body)) > b.limit:
		err = b.tooLarge()
	default:
		return body, release, nil
	}
	release()
	return nil, func() {}, err
}

var errBrokenOff = webhook.Errorf(webhook.CodeMalformed, "the body broke off, or took too long to arrive")

func (b *bodyReader) tooLarge() error {
	return webhook.Errorf(webhook.CodeTooLarge, "the body is over the limit of %s (%d bytes), which --max-body sets", humanize.IBytes(uint64(b.limit)), b.limit)
}
