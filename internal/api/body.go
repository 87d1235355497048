package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// MaxSettings is the largest body of a request that carries no event or state.
const MaxSettings = 64 << 10

// A body is read in stages, and takes its part of a stage's budget only when it has filled the
// stage before. So announcing a large body reserves nothing, and large ones do not hold up smaller ones.
const (
	smallBody  = 32 << 10 // costs about as much as its connection, and needs no budget
	mediumBody = 256 << 10
	stageBytes = 16 << 20

	budgetPatience = 5 * time.Second
	// A body that holds budget must keep coming, by stepBytes within each stepPatience, or a slow sender could hold it for long.
	stepBytes    = 128 << 10
	stepPatience = 2 * time.Second
)

var (
	errBrokenOff = webhook.Errorf(webhook.CodeMalformed, "the body broke off, or came too slowly")
	errCrowded   = webhook.Errorf(webhook.CodeUnavailable, "the server has too many large requests in hand; try again shortly")
)

type stage struct {
	upTo   int64
	budget *semaphore.Weighted
}

// bodyReader reads request bodies within a limit for each and a budget for all.
type bodyReader struct {
	limit  int64
	stages []stage
}

func newBodyReader(limit int64) *bodyReader {
	return &bodyReader{limit, []stage{
		{smallBody, nil},
		{mediumBody, semaphore.NewWeighted(stageBytes)},
		{limit + 1, semaphore.NewWeighted(max(stageBytes, limit+1))},
	}}
}

// heldBody is one request's body, and the budget that it has taken.
type heldBody struct {
	*bodyReader
	response *http.ResponseController
	request  *http.Request
	budget   *semaphore.Weighted
	taken    int64
}

func (b *bodyReader) hold(w http.ResponseWriter, r *http.Request) *heldBody {
	return &heldBody{bodyReader: b, response: http.NewResponseController(w), request: r}
}

func (h *heldBody) release() {
	if h.budget != nil {
		h.budget.Release(h.taken)
		h.budget = nil
	}
}

func (h *heldBody) read() (body []byte, err error) {
	size := h.request.ContentLength
	if size > h.limit {
		return nil, h.tooLarge()
	}
	if size < 0 {
		size = h.limit + 1
	}
	for _, s := range h.stages {
		end := min(size, s.upTo)
		if err := h.take(s.budget, end); err != nil {
			return nil, err
		}
		if body, err = h.fill(body, int(end)); err != nil {
			return nil, err
		}
		if read := int64(len(body)); read < end || read == size {
			break
		}
	}
	if int64(len(body)) > h.limit {
		return nil, h.tooLarge()
	}
	if h.budget != nil {
		_ = h.response.SetReadDeadline(time.Time{}) // or it would cancel the request during its commit
	}
	return body, nil
}

// take exchanges what is held for a part of another budget.
func (h *heldBody) take(budget *semaphore.Weighted, size int64) error {
	if budget == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(h.request.Context(), budgetPatience)
	defer cancel()
	if budget.Acquire(ctx, size) != nil {
		return errCrowded
	}
	h.release()
	h.budget, h.taken = budget, size
	return nil
}

// fill reads until body has the given length, or the request has no more.
func (h *heldBody) fill(body []byte, length int) ([]byte, error) {
	body = slices.Grow(body, length-len(body))
	for renewAt := 0; len(body) < length; {
		if h.budget != nil && len(body) >= renewAt {
			renewAt = len(body) + stepBytes
			_ = h.response.SetReadDeadline(time.Now().Add(stepPatience))
		}
		read, err := h.request.Body.Read(body[len(body):length])
		if body = body[:len(body)+read]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errBrokenOff
		}
	}
	return body, nil
}

func (h *heldBody) tooLarge() error {
	remedy := ""
	if h.limit > MaxSettings { // Only events and states have such a limit, and no tenant key sends those.
		remedy = "; the server's --max-body sets it"
	}
	return webhook.Errorf(webhook.CodeTooLarge, "the body is over this route's limit of %s (%d bytes)%s", humanize.IBytes(uint64(h.limit)), h.limit, remedy)
}
